import os

from acp_server.workspace.files import times
from acp_server.workspace.files.recent_reads import RecentReads


def test_kept_bytes_serve_only_while_the_file_is_untouched(tmp_path, monkeypatch):
    monkeypatch.setattr(times, "_CLOCK_STEP", -(10**9))  # as if the files were old
    same, replaced, removed = paths = [str(tmp_path / name) for name in "abc"]
    for name in "abc":
        (tmp_path / name).write_text("one")
    reads = RecentReads()
    before = reads.contents(paths)

    was = os.stat(replaced)
    (tmp_path / "new").write_text("two")
    os.utime(tmp_path / "new", ns=(was.st_atime_ns, was.st_mtime_ns))
    os.replace(tmp_path / "new", replaced)
    os.unlink(removed)
    after = reads.contents(paths)
    assert after == {same: b"one", replaced: b"two"}
    assert after[same] is before[same]


def test_a_file_that_was_just_written_is_read_again(tmp_path):
    (path := tmp_path / "a").write_text("one")
    reads = RecentReads()
    for text in ("two", "six", "ten"):
        path.write_text(text)
        assert reads.contents([str(path)]) == {str(path): text.encode()}
