"""Commands run on the draft, and all that they write goes into it."""

import asyncio

import pytest

from tests.cli.manage.seeding import report
from tests.support.acp import ALLOW, REJECT
from tests.support.drafts import BODY, FIRST, LAST, READ, answer, offered, told, tree
from tests.support.model import call
from tests.support.steps import edit, read, shell, turn
from tests.support.world import until

EVERY_KIND = """
sed -i 's/^first = 1/first = 2/' a.py; chmod +x a.py; mv b.py moved.py; ln -s a.py link; printf '\\0\\1' > x.bin
rm -r pkg; rm flat; mkdir flat; echo in > flat/in; rm -r nest; echo file > nest; sed -i 's/\\r//' dos.txt
echo odd > "$(printf 'caf\\351')"; mkdir -p build; echo o > build/o
"""


async def test_every_kind_of_write_is_offered_and_lands_as_the_command_left_it(session, world):
    for name in ("pkg/deep/m.py", "pkg/n.py", "flat", "nest/inner"):
        world.write(name, f"# {name}\n")
    world.write("dos.txt", "one\r\ntwo\r\n")
    before, twin = tree(world.root), world.folder / "twin"
    world.execute("cp", "-a", world.root, twin)
    world.execute("bash", "-ec", f"{EVERY_KIND}rm -r build", cwd=twin)
    assert await turn(session, shell(EVERY_KIND)) == 1 and tree(world.root) == before
    assert "\to" in await told(session, read("build/o"))
    await session.prompt("/accept")
    assert tree(world.root) == tree(twin) and report(world, "approvals", "list") == []


async def test_a_rejected_draft_leaves_no_trace_in_the_root_or_the_view(session, world):
    before = tree(world.root)
    await turn(session, READ, LAST, shell("rm b.py; mkdir -p deep/er; touch deep/er/x"))
    await session.prompt("/reject not like that")
    heard = await told(session, shell("tail -n1 a.py; cat b.py deep/er/x"))
    assert all(part in heard for part in ("not like that", "last = 1", "other = 1", "No such file"))
    assert tree(world.root) == before


async def test_the_model_edits_what_its_command_left(session, world):
    await turn(session, READ, shell("sed -i 's/= 1/= 5/' a.py"), edit("a.py", "last = 5", "last = 6"))
    await session.prompt("/accept")
    assert world.read("a.py") == BODY.replace("first = 1", "first = 5").replace("last = 1", "last = 6")


async def test_the_review_says_what_ran_on_exactly_this_text(session, world):
    def checks():
        return [tuple(check.values()) for check in offered(world)["checks"]]

    await turn(
        session,
        READ,
        FIRST,
        shell("python3 a.py"),
        LAST,
        shell("ls"),
        shell("grep -q 'last = 2' a.py"),
        shell("exit 3"),
    )
    assert checks() == [("grep -q 'last = 2' a.py", 0, True), ("exit 3", 3, True)]
    await turn(session, edit("a.py", "last = 2", "last = 3"))
    assert checks() == [("exit 3", 3, False)]
    await turn(session, shell("python3 a.py"))
    answer(world, "accept", 1)
    answer(world, "reject")
    await session.shows("not on this part")


async def test_what_the_user_saves_under_a_command_is_never_taken_back(session, model, world):
    await turn(session, READ, LAST)
    command = "sed -i s/other/theirs/ b.py; sed -i 's/^first = 1/first = 2/' a.py"
    command += "; echo began; until [ -e ../go ]; do sleep .02; done"
    model.script(shell(command), "Done.")
    running = session.start("Go.")
    await session.stores("began\\n")
    world.write("a.py", BODY.replace("step_2", "mine"))
    world.write("b.py", "other = 1\nmine = 1\n")
    world.write(world.folder / "go", "")
    await running
    assert "saved while the command ran" in model.last.news
    await session.prompt("/accept")
    assert world.read("a.py") == BODY.replace("step_2", "mine").replace("= 1", "= 2")
    assert world.read("b.py") == "other = 1\nmine = 1\n"


async def test_a_checkout_is_in_the_view_by_the_next_command(session, world):
    await turn(session, READ, LAST, shell("cat b.py"))
    world.git("checkout", "-qb", "other")
    world.write("a.py", "import os\n" + BODY)
    world.write("b.py", "other = 2\n")
    world.commit()
    heard = await told(session, shell("cat a.py b.py; git status -sb"))
    assert all(part in heard for part in ("import os", "last = 2", "other = 2", "## other\n M a.py"))


async def test_eight_drafts_run_at_once_and_each_sees_only_its_own(launch, model, world):
    editor, before = await launch(answer=REJECT), tree(world.root)
    sessions = [await editor.new(mode="draft") for _ in range(8)]
    for number in range(8):
        steps = shell(f"echo {number} >> b.py; touch own{number}"), shell("echo own*; tail -n+2 b.py")
        model.script(*steps, lambda request: request.results[0], marker=f"Task {number}")
    turns = await asyncio.gather(*(one.prompt(f"Task {number}") for number, one in enumerate(sessions)))
    assert [one.text.split() for one in turns] == [[f"own{number}", str(number)] for number in range(8)]
    assert tree(world.root) == before and len(report(world, "approvals", "list")) == 8


async def test_a_command_on_the_real_folder_has_the_draft_reviewed_first(launch, world):
    editor = await launch(answer=ALLOW)
    session = await editor.new(mode="draft")
    await turn(session, READ, LAST, shell("git commit -qam Two", unsandboxed=True))
    assert [question.call["kind"] for question in editor.questions] == ["edit", "execute"]
    assert "+last = 2" in world.git("show")


async def test_a_cancelled_commands_writes_are_in_the_draft(session, model, world):
    await turn(session)
    model.script(shell("echo half > c.py; echo began; sleep 60"))
    running = session.start("Go.")
    await session.stores("began\\n")
    await session.cancel()
    await running
    await until(lambda: report(world, "approvals", "list"))
    assert "+half" in offered(world)["items"][0]["text"] and not world.exists("c.py")


@pytest.mark.parametrize(
    ("command", "said"),
    [("truncate -s 10G huge.bin", "huge.bin"), ("mkdir many; cd many; seq 10100 | xargs touch", "10,000")],
)
async def test_past_a_limit_it_says_what_it_lost_and_keeps_the_rest(session, world, command, said):
    before = tree(world.root)
    assert said in await told(session, READ, LAST, shell(command))
    assert said in session.notices and tree(world.root) == before
    assert "+last = 2" in (await session.prompt("/diff")).text


async def test_a_link_out_of_the_root_leads_no_tool_there(session, world):
    outside = world.write(world.folder / "outside/notes.txt", "not for the model\n")
    steps = (
        read("out/notes.txt"),
        call("write_file", path="out/notes.txt", content="x"),
        shell("echo x > out/notes.txt"),
    )
    heard = await told(session, shell(f"ln -s {outside.parent} out"), *steps)
    assert "not for the model" not in heard and heard.count("is a link to") == 2
    await session.prompt("/accept")
    assert outside.read_text() == "not for the model\n"


async def test_a_sub_agent_reads_the_draft(session, model):
    await turn(session, READ, LAST)
    model.script(READ + shell("git diff"), lambda request: " ".join(request.results), marker="Look closely")
    await turn(session, call("research", task="Look closely"))
    assert "\tlast = 2" in model.last.news and "+last = 2" in model.last.news


async def test_a_file_that_a_command_makes_anew_keeps_its_mode(session, world):
    world.path("b.py").chmod(0o600)
    await turn(session, shell("rm b.py; echo 'other = 2' > b.py"))
    assert [item["plan"]["type"] for item in offered(world)["items"]] == ["edit"]


async def test_a_check_that_may_hide_a_failure_gets_no_tick(session, world):
    hiding = ("false | tail -3", "false; true", "false || true", "(false\ntrue) 2>&1")
    telling = "cd . && sh -c : 'a | b' $(echo | cat) 2>&1 <<E\nc; d\nE\n# done"
    await turn(session, READ, FIRST, shell(telling), *map(shell, hiding))
    rows = world.run("approvals", "show", offered(world)["id"]).stdout.splitlines()
    assert [row[0] for row in rows if "Ran on this text" in row] == list("✓????")
    assert "ran: (false" in world.run("tasks", "--json").stdout
