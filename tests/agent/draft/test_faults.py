"""Whatever goes wrong, the root is untouched, and the draft is whole or says what it lost."""

import json

import pytest
from acp import RequestError

from tests.cli.manage.seeding import ok, report
from tests.faults.test_disk import SmallDisk
from tests.support.acp import ALLOW, HOLD, REJECT
from tests.support.drafts import BODY, BOTH, FIRST, LAST, READ, answer, offered, told, tree
from tests.support.model import Gate
from tests.support.steps import edit, read, shell, turn, write
from tests.support.world import until

TOKEN = "ghp_" + "Zq7x" * 9


def other_branch(world):
    """It has its own last line, lacks b.py, and has a c.py."""
    world.git("checkout", "-qb", "other")
    world.write("a.py", BODY.replace("last = 1", "last = 99"))
    world.path("b.py").unlink()
    world.write("c.py", "theirs\n")
    world.commit()
    world.git("checkout", "-q", "main")


@pytest.mark.parametrize("meanwhile", ["a command", "compaction", "a fork"])
async def test_what_a_checkout_displaces_comes_back_with_the_branch(session, launch, world, meanwhile):
    other_branch(world)
    await turn(session, READ + read("b.py"), FIRST + LAST + edit("b.py", "1", "2") + write("c.py"))
    world.git("checkout", "-q", "other")
    heard = await told(session, shell("cat a.py c.py"))
    assert all(part in heard for part in ("first = 2", "last = 99", "theirs", "Their text stays"))
    review = offered(world)  # a.py and c.py are there to settle, and b.py is not
    assert sum("conflict" in item["text"] for item in review["items"]) == 2
    assert [warning.partition(":")[0] for warning in review["warnings"] if "set aside" in warning] == ["b.py"]
    if meanwhile == "compaction":
        await session.prompt("/compress")
        await session.editor.kill()
        session = await (await launch(answer=REJECT)).load(session.id)
    elif meanwhile == "a fork":
        await session.prompt("/fork")
    world.git("checkout", "-q", "main")
    assert "is back" in await told(session, READ)
    await session.prompt("/accept")
    assert [world.read(name) for name in ("a.py", "b.py", "c.py")] == [BOTH, "other = 2\n", "new\n"]


async def test_a_draft_accepted_on_the_wrong_branch_is_not_lost(session, world):
    other_branch(world)
    await turn(session, READ, LAST)
    world.git("checkout", "-q", "other")
    await session.prompt("/accept")
    await session.shows("set aside")
    assert world.git("status", "--porcelain") == ""
    world.git("checkout", "-q", "main")
    await turn(session)
    await session.prompt("/accept")
    assert world.read("a.py") == BODY.replace("last = 1", "last = 2")


async def test_what_was_set_aside_goes_with_a_rejected_draft(session, world):
    other_branch(world)
    await turn(session, READ, LAST, write("d.py"))
    world.git("checkout", "-q", "other")
    await turn(session)
    await session.prompt("/reject")
    world.git("checkout", "-q", "main")
    assert await turn(session, READ) == 0 and report(world, "approvals", "list") == []


async def test_rejecting_a_hunk_that_the_user_has_typed_leaves_their_text(session, model, world):
    await turn(session, READ, FIRST + LAST)
    world.write("a.py", mine := BODY.replace("last = 1", "last = 2"))
    model.script(READ, (gate := Gate()) + READ, "Done.")
    running = session.start("More.")
    await until(lambda: gate.reached)
    await world.arun("approvals", "reject", offered(world)["id"], "--hunk", 2)
    gate.open()
    await running
    await session.prompt("/accept")
    assert world.read("a.py") == mine.replace("first = 1", "first = 2")


@pytest.mark.parametrize("step", [READ, FIRST, shell("cat a.py")], ids=["read", "edit", "command"])
async def test_a_root_that_is_renamed_during_a_turn(session, model, world, step):
    model.script(READ, LAST, (gate := Gate()) + step, "Done.")
    running = session.start("Go.")
    await until(lambda: gate.reached)
    before, renamed = tree(world.root), world.root.rename(world.folder / "renamed")
    gate.open()
    await until(running.done)
    running.exception()
    assert "folder is gone" in session.notices and not world.root.exists() and tree(renamed) == before
    renamed.rename(world.root)
    await turn(session)
    await session.prompt("/accept")
    assert world.read("a.py") == BODY.replace("last = 1", "last = 2")


async def test_a_command_that_a_kill_cuts_off_is_named(launch, model, world):
    editor, before = await launch(answer=REJECT), tree(world.root)
    session = await editor.new(mode="draft")
    await turn(session, READ, LAST)
    model.script(shell("echo half > c.py; echo began; sleep 60"))
    session.start("Go.")
    await session.stores("began\\n")
    await editor.kill()
    session = await (await launch(answer=REJECT)).load(session.id)
    heard = await told(session, shell("tail -n1 a.py"))
    assert "may lack what `echo half" in heard and "last = 2" in heard and tree(world.root) == before
    assert "may lack what `echo half" in offered(world)["warnings"][0]


async def test_what_a_background_command_writes_after_the_turn_is_kept_or_named(launch, world):
    editor = await launch(answer=REJECT)
    session = await editor.new(mode="draft")
    late = "until [ -e ../go ]; do sleep .02; done; echo late > c.py; echo wrote; sleep 60"
    await turn(session, READ, LAST, shell(late, background=True))
    world.write(world.folder / "go", "")
    await until(lambda: list((world.home / "drafts").rglob("c.py")))
    await session.close()
    session = await (await launch(answer=REJECT)).load(session.id)
    assert "\tlate" in await told(session, read("c.py"))


@pytest.mark.parametrize(
    ("command", "name"),
    [("cat /dev/urandom > big.bin", "big.bin"), ("mkdir build; split -b 20k /dev/zero build/", "build")],
)
async def test_a_command_that_fills_the_disk(launch, world, command, name):
    disk, before = SmallDisk(), tree(world.root)
    session = await (await disk.mount(launch, world.home, answer=REJECT)).new(mode="draft")
    await turn(session, READ, LAST)
    heard = await told(session, shell(f"echo kept > c.py; {command}"), shell("tail -n1 a.py; cat c.py"))
    assert "last = 2\nkept" in heard and "the disk is full" in heard and tree(world.root) == before
    assert name in session.notices
    await session.prompt("/accept")
    assert "last = 2" in world.read("a.py") and world.read("c.py") == "kept\n" and not world.exists(name)


async def test_what_a_command_wrote_waits_until_the_store_has_room(launch, model, world):
    disk = SmallDisk()
    session = await (await disk.mount(launch, world.home, answer=REJECT)).new(mode="draft")
    await turn(session, READ, LAST)
    model.script(shell("echo kept > c.py; echo began; until [ -e ../go ]; do sleep .02; done"))
    running = session.start("Go.")
    await until(lambda: list((disk.folder / "drafts").rglob("c.py")))
    disk.fill()
    world.write(world.folder / "go", "")
    with pytest.raises(RequestError, match="disk"):
        await running
    disk.free()
    assert "last = 2\nkept" in await told(session, shell("tail -n1 a.py; cat c.py"))


async def test_a_file_that_the_user_makes_a_folder_and_the_other_way_round(session, world):
    world.write("pkg/m.py", "m = 1\n")
    await turn(session, READ + read("b.py"), LAST + edit("b.py", "1", "2") + write("pkg/new.py"))
    world.execute("bash", "-ec", "rm b.py; mkdir b.py; echo in > b.py/in; rm -r pkg; echo flat > pkg")
    before = tree(world.root)
    heard = await told(session, shell("cat b.py/in pkg"))
    assert "in\nflat" in heard and "b.py" in session.notices and "pkg/new.py" in session.notices
    await session.prompt("/accept")
    assert {name for name, now in tree(world.root).items() if before.get(name) != now} == {"a.py"}


async def test_a_folder_that_the_user_links_out_of_the_root_is_not_written(session, world):
    world.write("pkg/m.py", "m = 1\n")
    await turn(session, read("pkg/m.py"), edit("pkg/m.py", "1", "2") + write("pkg/new.py"))
    outside = world.path("pkg").rename(world.folder / "outside")
    world.path("pkg").symlink_to(outside)
    before = tree(outside)
    await session.prompt("/accept")
    await session.shows("a link now leads")
    await turn(session, shell("ls pkg"))
    assert tree(outside) == before


async def test_secrets_stay_out_of_the_store_and_exports_and_masks_out_of_files(session, launch, world):
    world.write("a.py", held := BODY.replace("def step_1", f"KEY = '{TOKEN}'\ndef step_1"))
    world.write("token", TOKEN)
    copy = 'echo "COPY = $(cat token)" | tee -a b.py > c.py; sed -i "1i # $(cat token)" a.py'
    world.write("make.sh", f"{copy}; printf '\\0key' > id.p12")
    await turn(session, READ, LAST, shell("sh make.sh"), shell(f"test {TOKEN} | cat"))
    exported = ok(world.run("sessions", "export", "--format", "jsonl", session.id))
    lines = [line for line in exported.splitlines() if TOKEN in line]
    assert not lines and TOKEN not in json.dumps(report(world, "approvals", "list"))
    assert TOKEN not in str(world.sql("SELECT body FROM events WHERE kind IN ('proposed', 'drafted')"))
    await session.close()
    ok(world.run("sessions", "delete", "--yes", session.id))
    ok(world.run("sessions", "import", "-", stdin=exported))
    again, before = await (await launch()).load(session.id), tree(world.root)
    await until(lambda: report(world, "approvals", "list"))
    assert sum("held a secret" in warning for warning in offered(world)["warnings"]) == 4
    await again.prompt("/accept")
    assert world.read("a.py") == held.replace("last = 1", "last = 2")
    assert {name for name, now in tree(world.root).items() if before.get(name) != now} == {"a.py"}


async def test_a_command_stays_in_the_draft_that_ends_while_it_waits(launch, model, world):
    editor = await launch(answer=REJECT)
    session = await editor.new(mode="draft")
    await turn(session, READ, LAST)
    await session.set_mode("ask")
    editor.answer, before = HOLD, tree(world.root)
    model.script(shell("echo made > c.py", network=True), "Done.")
    running = session.start("Go.")
    (question,) = await until(lambda: editor.questions[1:])
    (draft,) = (one for one in report(world, "approvals", "list") if one["kind"] == "edit")
    await world.arun("approvals", "reject", draft["id"])
    await session.shows("was rejected")
    editor.answer = REJECT
    question.answer(ALLOW)
    await running
    assert tree(world.root) == before and "+made" in offered(world)["items"][0]["text"]


async def test_a_waiting_review_says_when_its_files_have_changed_since_its_checks(session, world):
    def shown():
        return ok(world.run("approvals", "show", offered(world)["id"]))

    await turn(session, READ, FIRST + LAST, shell("python3 a.py"))
    world.write("a.py", BODY)
    assert "Ran on this text" in shown()
    world.write("a.py", BODY.replace("step_2", "mine"))
    assert "has changed since python3 a.py" in shown() and not offered(world)["checks"][0]["current"]
    await turn(session, shell("python3 a.py"))
    assert "Ran on this text" in shown()
    answer(world, "accept", 1)
    assert "has changed since python3 a.py" in shown()
