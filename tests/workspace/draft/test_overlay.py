import asyncio
import os
import random
import stat
import subprocess
from pathlib import Path

import pytest

from acp_server.tools.sandbox import launch
from acp_server.tools.sandbox.guarded_files import GuardedFiles
from acp_server.workspace.draft import changes, layer
from acp_server.workspace.draft import overlay as overlays
from acp_server.workspace.draft.overlay import Overlay
from acp_server.workspace.files.contents import Content

TREE = "find . -path ./.git -prune -o -printf '%p %y %m %l\\n' -type f -exec cksum {} + | sort"


def outside(folder, command):
    done = subprocess.run(["bash", "-c", command], cwd=folder, capture_output=True, text=True, timeout=60)
    return done.stdout + done.stderr


class Draft:
    """Keeps what commands wrote and shows it again, as the engine does."""

    def __init__(self, top, session):
        self.root, self.home, self.scratch = top / "the, root:", top / "home", top / f"scratch-{session}"
        self.overlay, self.contents = Overlay(self.home, session, str(self.root)), {}
        self.guarded = GuardedFiles()

    async def show(self):
        await self.overlay.show({str(self.root / name): one for name, one in self.contents.items()})

    def argv(self, command):
        roots, mount = [str(self.root)], self.overlay.mount
        place = launch.Sharing(mount.namespace, mount.view)
        box = launch.Sandbox(self.guarded, roots, roots, self.home, self.scratch, self.home / "logs", place)
        return box.wrap(["bash", "-c", command], str(self.root))

    async def run(self, command):
        await self.show()
        done = await asyncio.to_thread(subprocess.run, self.argv(command), capture_output=True, text=True)
        self.written = await self.overlay.written()
        self.changed = {os.path.relpath(path, self.root): one for path, one in self.written.changes.items()}
        self.contents |= self.changed
        return done.stdout + done.stderr


@pytest.fixture
async def drafts(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "user"))
    made = []

    def make(session="one"):
        made.append(Draft(tmp_path, session))
        return made[-1]

    (root := make().root).mkdir()
    outside(
        root,
        "git init -q; mkdir -p src/deep build; echo a > a; echo b > src/b; echo c > src/deep/c; echo o > src/x.o;"
        "echo old > build/old; echo t > build/tracked; printf 'build/\\n*.o\\n' > .gitignore; ln -s src link;"
        "git add -A; git add -f build/tracked",
    )
    yield make
    for one in made:
        await one.overlay.close()


@pytest.fixture
def draft(drafts):
    return drafts()


def file(text, mode=0o644):
    return Content(text.encode(), stat.S_IFREG | mode)


async def test_what_a_command_writes_is_reported_and_the_root_is_untouched(draft):
    assert overlays.why_unavailable(draft.home, str(draft.root)) == ""
    before = outside(draft.root, TREE)
    said = await draft.run(
        "umask 22; chmod 755 a; printf '\\0\\1' > bin; ln -s /etc out; touch .gitignore build/new y.o; echo 2 > "
        "build/tracked; rm -r src; echo now a file > src; rm link; mkdir link; echo 1 > link/b; : > .envrc"
    )
    assert said == ""
    assert draft.changed == {
        "a": file("a\n", 0o755),
        "bin": file("\0\1"),
        "out": Content(b"/etc", stat.S_IFLNK),
        "build/tracked": file("2\n"),
        "src": file("now a file\n"),
        **dict.fromkeys(["src/b", "src/deep", "src/deep/c"]),
        "link": Content(b"", stat.S_IFDIR | 0o755),
        "link/b": file("1\n"),
        ".envrc": file(""),
    }
    assert await draft.run("cat src link/b; ls build") == "now a file\n1\nnew\nold\ntracked\n"
    assert draft.changed == {} and outside(draft.root, TREE) == before


async def test_what_is_no_longer_given_goes_and_ignored_files_stay_for_the_next_process(drafts):
    first = drafts()
    first.contents = {"a": Content(None, known_text="unsaved\n"), "build/given": file("x"), "src/b": None}
    assert await first.run("cat a; rm -r src build/old; echo 1 > build/made; echo 1 > new") == "unsaved\n"
    await first.overlay.close()
    second = drafts()
    source = {
        name: second.overlay.source(str(second.root / name)) for name in ("a", "build/old", "build/made")
    }
    assert source["a"] == str(second.root / "a") and source["build/old"] == ""
    assert Path(source["build/made"]).read_text() == "1\n"
    assert await second.run("cat a src/b src/deep/c; ls . build") == (
        "a\nb\nc\n.:\na\nbuild\nlink\nsrc\n\nbuild:\nmade\ntracked\n"
    )
    assert second.changed == {}


async def test_a_build_tool_notices_a_return_to_the_users_older_file(draft):
    build = "[ build/out -nt a ] || cp a build/out; cat build/out"
    draft.contents = {"a": file("drafted\n")}
    assert await draft.run(build) == "drafted\n"
    draft.contents = {}
    assert await draft.run(build) == "a\n"
    outside(draft.root, "echo saved > a")
    assert await draft.run("cat a") == "saved\n" and draft.changed == {}


async def test_a_running_command_sees_what_the_user_and_the_draft_change(draft):
    draft.contents = {"src/deep/c": file("drafted\n")}
    await draft.show()
    script = (
        "exec 3<a 4<src/deep/c; while read -r; do echo $(cat a new src/b src/deep/c 2>&-); done < ../pipe"
    )
    os.mkfifo(pipe := draft.root.parent / "pipe")
    server = subprocess.Popen(draft.argv(script), stdout=subprocess.PIPE)
    with draft.overlay.in_use(), server, open(pipe, "wb", buffering=0) as ask:

        async def seen():
            assert (await draft.overlay.written()).changes == {}
            await draft.show()
            ask.write(b"\n")
            return server.stdout.readline()

        assert await seen() == b"a b drafted\n"
        outside(draft.root, "echo A > t; mv t a; echo N > new; echo B > t; mv t src/b")
        assert await seen() == b"A N B drafted\n"
        draft.contents = {"new": None}
        assert await seen() == b"A B c\n"
        draft.contents = {}
        outside(draft.root, "rm a; echo C > src/deep/c")
        assert await seen() == b"N B C\n"


async def test_a_write_by_a_running_command_is_not_undone_before_it_was_reported(draft):
    draft.contents = {"a": file("drafted\n")}
    await draft.show()
    with draft.overlay.in_use():
        subprocess.run(draft.argv("echo late | tee a > new; rm src/b"), check=True)
        await draft.show()
        written = await draft.overlay.written()
    assert {Path(path).name: one and one.data for path, one in written.changes.items()} == {
        "a": b"late\n",
        "new": b"late\n",
        "b": None,
    }


async def test_a_folder_made_again_still_shows_what_the_user_adds(draft):
    await draft.run("rm -r src; mkdir -p src/deep empty; echo b > src/b")
    assert set(draft.changed) == {"src/deep/c", "empty"}
    del draft.contents["empty"]
    outside(draft.root, "touch src/deep/added")
    assert await draft.run("find src empty | sort") == "empty\nsrc\nsrc/b\nsrc/deep\nsrc/deep/added\n"


async def test_what_is_past_the_limits_is_named_and_removed(draft, monkeypatch):
    monkeypatch.setattr(changes, "MOST_FILES", 50)
    await draft.run("truncate -s 10G big; mkfifo pipe; mkdir -p many/a; touch many/a/{1..60}; echo 2 > a")
    assert set(draft.changed) == {"a"}
    assert sorted(draft.written.lost) == [
        "60 new files in many/ (0 MB; the limit is 50 files or 512 MB at once)",
        "big (10 GB; the limit is 64 MB)",
        "pipe (a socket, pipe or device)",
    ]
    assert await draft.run("ls") == "a\nbuild\nlink\nsrc\n" and not draft.written.lost


async def test_packages_that_the_root_lacks_are_told_once(draft):
    outside(draft.root, "mkdir -p node_modules/had")
    site = ".venv/lib/python3.12/site-packages"
    await draft.run(f"mkdir -p node_modules/{{left-pad,had/x,.bin}} {site}/requests{{,-2.0.dist-info}}")
    assert draft.written.packages == [".venv: requests", "node_modules/left-pad"] and not draft.changed
    await draft.run("true")
    assert draft.written.packages == []


async def test_guarded_files_and_other_drafts_are_out_of_reach(drafts):
    one, other = drafts("one"), drafts("other")
    outside(one.root, "echo private | tee .env > .envrc; echo 1 > mise.toml")
    await other.run("echo private > build/theirs")
    one.contents = {".envrc": None}
    said = await one.run(
        f"cat .env build/theirs; grep -r private {one.home}; git add a; echo 2 > mise.toml; ls -A"
    )
    assert "private" not in said and said.count("Read-only") == 2 and ".envrc" not in said
    assert one.changed == {}


async def test_a_folder_without_git_gets_none_and_its_caches_are_left_out(draft):
    outside(draft.root, "rm -rf .git .gitignore")
    await draft.run(
        "git init; mkdir target __pycache__ .vscode; touch target/a __pycache__/b .vscode/tasks.json"
    )
    assert set(draft.changed) == {".vscode", ".vscode/tasks.json"}
    assert sorted(os.listdir(draft.root)) == ["a", "build", "link", "src"]


async def test_links_that_lead_out_are_never_followed(draft, tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out/secret").write_text("private")
    await draft.run(f"ln -s {tmp_path}/out way; ln -s {tmp_path}/out build/way")
    assert draft.overlay.source(path := str(draft.root / "build/way/secret")) in ("", path)
    draft.contents = {"way/x": file("1"), "build/way/x": file("2")}
    assert await draft.run("cat way/x build/way/x") == "12"
    assert os.listdir(tmp_path / "out") == ["secret"]


async def test_two_openings_of_a_session_share_no_layer_and_deleting_it_clears_both(drafts):
    one, same = drafts(), drafts()
    await one.run("mkdir -p build/a/b; chmod 0 build/a/b build/a")
    assert await same.run("ls build") == "old\ntracked\n"
    await same.overlay.close()
    overlays.remove(one.home, "one")
    layer.clear_old(one.home)
    assert await one.run("ls build") == "a\nold\ntracked\n"
    await one.overlay.close()
    overlays.remove(one.home, "one")
    assert os.listdir(one.home / "drafts") == []


async def test_a_save_is_told_from_one_before_the_command(draft):
    outside(draft.root, "echo before > a")
    await draft.run("sleep .02")
    assert (draft.root / "a").stat().st_ctime_ns < draft.written.since_ns


@pytest.mark.parametrize("seed", range(int(os.environ.get("DRAFT_SEEDS", "2"))))
async def test_the_view_is_what_the_same_commands_make_of_a_copy(seed, drafts, tmp_path):
    draft, pick = drafts(), random.Random(seed)
    outside(draft.root, f"rm -r build src/x.o link; cp -a . {tmp_path}/copy")
    start = outside(draft.root, TREE)
    names = ["a", "n", "src", "src/b", "src/deep", "src/deep/c", "n/m", "a/z"]
    steps = [
        *("echo {n} > {0}", "echo {n} >> {0}", "rm -rf {0}", "rm -rf {0}; mkdir -p {0}", "mkdir -p {0}"),
        *("chmod 755 {0}", "rm -rf {1}; cp -r {0} {1}", "rm -rf {0}; ln -s /nowhere/{n} {0}"),
    ]
    for number in range(8):
        line = "; ".join(pick.choice(steps).format(*pick.sample(names, 2), n=number) for _ in range(3))
        outside(tmp_path / "copy", line)
        await draft.run(line)
        if pick.random() < 0.3:  # all must follow from the contents alone
            await draft.overlay.close()
            overlays.remove(draft.home, "one")
        assert await draft.run(TREE) == outside(tmp_path / "copy", TREE), line
        assert draft.changed == {}
    draft.contents = {}
    await draft.overlay.close()
    assert await draft.run(TREE) == start == outside(draft.root, TREE)
