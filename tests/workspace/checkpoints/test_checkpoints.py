import asyncio
import os
import random
import subprocess
import sys
from pathlib import Path

import pytest

from acp_server.errors import BatonError
from acp_server.text import digest
from acp_server.workspace.checkpoints import repository, scan, watch
from acp_server.workspace.checkpoints.repository import CheckpointChange, Checkpoints
from acp_server.workspace.files import times

COMMIT = "git init -q; git add -A; git commit -qm all --allow-empty"
# Git reads a file again if it is as new as the index, which would hide a wrongly borrowed entry.
SETTLE = "find . -name .git -prune -o -type f -exec touch -d 2001-01-01 {} +; git status"


@pytest.fixture
def kept(root, user):
    return Checkpoints(user / "state", str(root))


@pytest.fixture
def effect(kept, root, sh):
    async def of(script):
        before = await kept.take()
        sh(script)
        changes = await kept.changes(before, await kept.take())
        return {
            Path(change.path).relative_to(root).as_posix(): (change.before, change.after)
            for change in changes
        }

    return of


@pytest.mark.parametrize("setup", ["true", "git init -q", COMMIT, f"{COMMIT}; git gc -q"])
async def test_every_kind_of_change(setup, kept, root, sh):
    sh(f"echo 1 | tee edited gone private run same; ln -s same link; {setup}")
    before = await kept.take()
    assert await kept.take() == before
    sh("echo 2 > edited; rm gone; chmod +x run; chmod 600 private")
    sh("ln -sf run link; mkdir d; printf '\\0\\xff' > 'd/né w'")
    assert await kept.changes(before, await kept.take()) == [
        CheckpointChange(f"{root}/d", None, b"", 0, 0o40755),
        CheckpointChange(f"{root}/d/né w", None, b"\0\xff", 0, 0o100644),
        CheckpointChange(f"{root}/edited", b"1\n", b"2\n", 0o100644, 0o100644),
        CheckpointChange(f"{root}/gone", b"1\n", None, 0o100644, 0),
        CheckpointChange(f"{root}/link", b"same", b"run", 0o120777, 0o120777),
        CheckpointChange(f"{root}/private", b"1\n", b"1\n", 0o100644, 0o100600),
        CheckpointChange(f"{root}/run", b"1\n", b"1\n", 0o100644, 0o100755),
    ]


@pytest.mark.parametrize(
    "setup",
    [
        f"git init -q; git config core.autocrlf true; {COMMIT}",
        f"echo '* text eol=crlf ident' > .gitattributes; {COMMIT}",
        f"git init -q; git config filter.x.clean 'tr a b'; echo 'f filter=x' > .gitattributes; {COMMIT}",
        f"cp f g; tr a b < g > f; {COMMIT}; git update-index --assume-unchanged f; cp g f",
        f"cp f g; tr a b < g > f; {COMMIT}; git update-index --skip-worktree f; cp g f",
        f"cp f g; tr a b < g > f; {COMMIT}; cp g f",
        f"{COMMIT}; git update-index --split-index",
        f"git init -q --object-format=sha256; {COMMIT}",
        "git init -q; git add -N f",
    ],
)
async def test_bytes_are_exact_whatever_git_would_make_of_them(setup, effect, root, sh):
    (root / "f").write_bytes(data := b"a $Id: 1 $\r\nb\r\n" * 400)
    sh(f"{setup}; {SETTLE}")
    assert await effect("printf 'c\\r\\n' > f") == {"f": (data, b"c\r\n")}


async def test_the_repository_is_neither_changed_nor_obeyed(effect, root, user, sh):
    sh(f"echo 1 > a; {COMMIT}; echo 2 > a; git stash -q; echo '* filter=x' > .gitattributes")
    trap = f"'touch {user}/sprung; cat'"
    sh(f"git config core.fsmonitor {trap}; git config --global core.fsmonitor {trap}")
    listing = "find .git -type f -exec cksum {} + | sort"
    before = sh(listing)
    assert await effect("echo 3 > a") == {"a": (b"1\n", b"3\n")}
    assert sh(listing) == before
    assert not (user / "sprung").exists()


async def test_objects_are_borrowed_and_outlive_the_repository(effect, user, sh):
    data = sh(f"seq 2000 | tee a; {COMMIT}; git gc -q").encode()
    loose = sh("seq 3000 | tee b; git add b").encode()
    assert await effect("true") == {}
    assert [pack.stat().st_nlink for pack in user.glob("state/checkpoints/*/objects/pack/*.pack")] == [2]
    assert await effect("rm -rf .git a b") == {"a": (data, None), "b": (loose, None)}


async def test_what_is_left_out(effect, sh, user, monkeypatch):
    monkeypatch.setattr(scan, "MAX_FILE_BYTES", 100)
    sh(f"echo '*.log' > .gitignore; echo 1 > .npmrc; {COMMIT}; echo local > .git/info/exclude")
    sh("echo '*.swp' > ~/ignore; git config --global core.excludesFile '~/ignore'")
    script = (
        "mkdir node_modules; echo private | tee a.log .env .npmrc local a.swp node_modules/a; seq 99 > big"
    )
    assert await effect(f"{script}; mkfifo pipe") == {}
    stored = [file.read_bytes() for file in user.glob("state/checkpoints/*/objects.db*")]
    assert stored and not any(b"private" in data for data in stored)


async def test_a_file_that_comes_into_view_was_not_created(effect, sh, monkeypatch):
    monkeypatch.setattr(scan, "MAX_FILE_BYTES", 100)
    sh("mkdir data; echo 1 | tee data/a b.log grows; printf 'data/\\n*.log' > .gitignore; seq 99 > shrinks")
    assert list(await effect("rm .gitignore; echo 1 > shrinks; seq 99 > grows")) == [".gitignore"]


async def test_nested_repositories(effect, sh):
    sh(f"mkdir -p in/ner; echo 1 | tee in/a in/ner/b; (cd in/ner; {COMMIT}); (cd in; {COMMIT}); {COMMIT}")
    assert await effect("echo 2 > in/a; rm in/ner/b; git init -q new; echo 3 > new/c; git init -q empty") == {
        "empty": (None, b""),
        "new": (None, b""),
        "in/a": (b"1\n", b"2\n"),
        "in/ner/b": (b"1\n", None),
        "new/c": (None, b"3\n"),
    }


async def test_a_root_below_the_top_obeys_the_ignore_files_above(root, user, sh):
    sh("git init -q; mkdir app; printf '*.log\\n/app/out/\\n/a\\n' > .gitignore")
    kept = Checkpoints(user / "state", str(root / "app"))
    before = await kept.take()
    sh("mkdir app/out; touch app/a app/b.log app/out/c beside")
    assert [change.path for change in await kept.changes(before, await kept.take())] == [str(root / "app/a")]


async def test_a_home_inside_the_root_is_left_out(root):
    kept = Checkpoints(root / "my [home]", str(root))
    assert await kept.take() == await kept.take()


@pytest.mark.parametrize("watched", [True, False])
async def test_random_work_is_recorded_exactly(watched, kept, root, user, sh, monkeypatch):
    def state():
        found = {}
        for top, folders, files in os.walk(root):
            for path in (Path(top, name) for name in folders + files):
                mode = path.lstat().st_mode
                data = (
                    os.fsencode(os.readlink(path))
                    if path.is_symlink()
                    else b""
                    if path.is_dir()
                    else path.read_bytes()
                )
                found[str(path)] = (data, mode)
        return found

    if not watched:
        monkeypatch.setattr(watch, "_LOCAL", ())
        monkeypatch.setattr(times, "_CLOCK_STEP", 20_000_000)  # so that some files go unread
    chance = random.Random(3)
    names = ["a", "b", "a/b", "a/a", "b/a/b", "'-c *'", "$'d\\n\\xff'", "':(top)e'"]
    steps = ["echo {2} > ./{0}", "echo {2} > ./{0}", "rm -r ./{0}", "mkdir -p ./{0}", "mv ./{0} ./{1}"]
    steps += ["rm -rf ./{0}; ln -s {2} ./{0}", "rm -rf ./{0}; mkdir -p ./{0}; echo {2} > ./{0}/b"]
    steps += [
        "chmod 7{2}0 ./{0}",
        "ln ./{0} ./{1}",
        "rm -rf ./{0}; ln -s b ./{0}",
        "mv ./{0} x; mv ./{1} ./{0}",
    ]
    takers = [kept, kept, Checkpoints(user / "state", str(root))]
    name, old = await kept.take(), state()
    for _ in range(100):
        script = (
            step.format(*chance.sample(names, 2), chance.randrange(8)) for step in chance.choices(steps, k=4)
        )
        sh(f"set +e; {'; '.join(script)}; true")
        following, new = await chance.choice(takers).take(), state()
        found = {
            change.path: ((change.before, change.mode_before), (change.after, change.mode_after))
            for change in await kept.changes(name, following)
        }
        both = {path: (old.get(path, (None, 0)), new.get(path, (None, 0))) for path in old | new}
        assert found == {path: pair for path, pair in both.items() if pair[0] != pair[1]}
        name, old = following, new


async def test_more_changes_than_the_watcher_can_queue(kept, root, sh):
    sh("echo 1 > last")
    before = await kept.take()
    with (root / "a").open("wb", 0) as one, (root / "b").open("wb", 0) as other:
        for _ in range(10_000):
            one.write(b"a")
            other.write(b"b")
    (root / "last").write_text("2")
    assert await kept.touched(before, await kept.take()) == [str(root / name) for name in ("a", "b", "last")]


async def test_a_write_by_another_name_and_a_replaced_root(effect, root, user, sh):
    sh(f"echo 1 > a; ln a {user}/other")
    assert await effect(f"echo 2 > {user}/other") == {"a": (b"1\n", b"2\n")}
    assert await effect(f"mv '{root}' {user}/old; mkdir '{root}'") == {"a": (b"2\n", None)}


async def test_tracked_files_in_ignored_folders(effect, sh):
    sh("mkdir -p out/deep; echo 1 | tee out/deep/a out/b late.log; printf 'out/\\n*.log' > .gitignore")
    sh(f"git init -q; git add -f out/deep/a; {COMMIT}")
    assert await effect("echo 2 | tee out/deep/a out/b late.log") == {"out/deep/a": (b"1\n", b"2\n")}
    sh("git add -f late.log")
    assert await effect("echo 3 > late.log") == {"late.log": (b"2\n", b"3\n")}


async def test_what_is_not_kept_is_named(kept, root, sh, monkeypatch):
    monkeypatch.setattr(scan, "MAX_FILE_BYTES", 100)
    sh("mkdir -p out/deep still; echo 1 | tee out/deep/a still/a .env grows; seq 99 > big")
    sh("printf 'out\\nstill\\n*.log' > .gitignore")
    before = await kept.take()
    sh("echo 22 | tee out/deep/a .env new.log; rm big; seq 99 > grows; mkdir __pycache__ still/__pycache__")
    after = await kept.take()
    assert await kept.changes(before, after) == []
    assert await kept.unrecorded(before, after) == [
        (str(root / ".env"), "changed", "it may hold secrets"),
        (str(root / "big"), "removed", "it is too large"),
        (str(root / "grows"), "changed", "it is too large"),
        (str(root / "new.log"), "created", "it is ignored"),
        (str(root / "out"), "changed", "it is ignored"),
    ]


async def test_checkpoints_of_the_first_release_never_widen_a_mode(kept, root, user, sh):
    folder = user / "state/checkpoints" / digest(ascii(str(root)))
    sh(f"git init -q --bare {folder}; mkdir {folder}/refs/kept; echo 1 | tee edited gone run; chmod 750 run")

    def commit(left_out):
        git = f"git --git-dir {folder} --work-tree ."
        name = sh(f"{git} add -A; {git} commit-tree -m '{left_out}' $({git} write-tree)").strip()
        (folder / "refs/kept" / name).write_text(name)
        return name

    before = commit('["big"]')
    sh("echo 2 > edited; chmod 640 edited run; rm gone")
    after = commit("[]")
    assert await kept.changes(before, after) == [
        CheckpointChange(f"{root}/edited", b"1\n", b"2\n", 0o100640, 0o100640),
        CheckpointChange(f"{root}/gone", b"1\n", None, 0o100600, 0),
        CheckpointChange(f"{root}/run", b"1\n", b"1\n", 0o100740, 0o100640),
    ]
    assert [one[:2] for one in await kept.unrecorded(before, after)] == [(f"{root}/big", "removed")]


async def test_a_damaged_or_dropped_store_is_started_again(kept, effect, root, user, sh):
    sh("echo 1 > a")
    await kept.take()
    other = Checkpoints(user / "state", str(root))
    await other.drop()
    assert await effect("echo 2 > a") == {"a": (b"1\n", b"2\n")}
    sh(f"cd {user}/state/checkpoints/*/; rm objects.db*; seq 999 > objects.db")
    assert await effect("echo 3 > a") == {"a": (b"2\n", b"3\n")}


async def test_several_processes_at_once(kept, root, user, sh):
    sh(f"echo 1 > a; {COMMIT}")
    code = """import asyncio, os, pathlib, sys
from acp_server.workspace.checkpoints.repository import Checkpoints
kept, mine = Checkpoints(pathlib.Path(sys.argv[1]), sys.argv[2]), os.path.join(sys.argv[2], str(os.getpid()))
for turn in range(5):
    before = asyncio.run(kept.take())
    pathlib.Path(mine).write_text(str(turn))
    changes = asyncio.run(kept.changes(before, asyncio.run(kept.take())))
    assert [change.after for change in changes if change.path == mine] == [b"%d" % turn]"""
    workers = [subprocess.Popen([sys.executable, "-c", code, user / "state", root]) for _ in range(4)]
    assert [worker.wait() for worker in workers] == [0] * 4


async def test_a_cancelled_or_killed_take_spoils_nothing(kept, effect, user, sh):
    sh(f"echo 1 > a; {COMMIT}")
    for moment in range(0, 40, 4):
        taking = asyncio.create_task(kept.take())
        await asyncio.sleep(moment / 1000)
        taking.cancel()
        await asyncio.wait([taking])
    await kept.take()
    assert await effect("echo 2 > a") == {"a": (b"1\n", b"2\n")}


async def test_roots_that_are_too_big_are_refused(kept, user, sh, monkeypatch):
    for root in (str(user), user.anchor):
        with pytest.raises(BatonError, match="too big"):
            await Checkpoints(user / "state", root).take()
    monkeypatch.setattr(scan, "MAX_NEW_FILES", 2)
    sh("touch a b c")
    with pytest.raises(BatonError, match="over 2 new files"):
        await kept.take()


async def test_old_checkpoints_are_forgotten_with_their_files(kept, user, sh, monkeypatch):
    monkeypatch.setattr(repository, "MAX_KEPT", 2)
    names = []
    for text in ("the oldest", "newer", "newest"):
        sh(f"echo {text} > a; sleep 0.02")
        names.append(await kept.take())
    await kept.forget_old()
    with pytest.raises(BatonError, match="gone"):
        await kept.changes(*names[:2])
    assert [change.before for change in await kept.changes(*names[1:])] == [b"newer\n"]
    stored = next(user.glob("state/checkpoints/*/objects.db")).read_bytes()
    assert b"newer\n" in stored and b"the oldest\n" not in stored


async def test_unused_and_dropped_roots_leave_nothing(kept, user):
    (user / "other").mkdir()
    await Checkpoints(user / "state", str(user / "other")).take()
    os.utime(next(user.glob("state/checkpoints/*/HEAD")).parent, (0, 0))
    await kept.take()
    await kept.forget_old()
    assert len(list(user.glob("state/checkpoints/*/HEAD"))) == 1
    await kept.drop()
    assert {path.suffix for path in (user / "state/checkpoints").iterdir()} <= {".lock"}


async def test_little_is_copied_before_a_command_needs_it(kept, effect, user, sh, monkeypatch):
    monkeypatch.setattr(scan, "MAX_BYTES_AHEAD", 1)
    sh("echo 1 > a")
    await kept.prepare()
    assert not list(user.glob("state/checkpoints/*/refs/kept/*"))
    assert await effect("echo 2 > a") == {"a": (b"1\n", b"2\n")}
