"""Servers that fail, and what keeps one from doing harm. The turn always goes on."""

import pytest

from tests.support.acp import REJECT, with_prelude
from tests.support.model import call
from tests.tools.languages.projects import open_shop, told, use_unruly

DEFINITION = call("lookup", what="definition", path="a.toy", symbol="total")
RENAME = call("rename_symbol", path="a.toy", symbol="total", to="amount")
NO_SANDBOX = with_prelude(
    "import acp_server.workspace.draft.namespace as it\nit.SYSTEM_PATH = '/no/such/folder'"
)


@pytest.mark.parametrize(
    ("fault", "result"),
    [
        ("stillborn", "unruly has stopped: no toolchain"),
        ("crash", "unruly has stopped: out of luck"),
        ("flood", "unruly was stopped: it sent far too much"),
        ("malformed", "unruly gave a malformed answer"),
    ],
)
async def test_a_failing_server_gets_a_clear_result(model, world, launch, fault, result):
    use_unruly(world, fault)
    assert result in await told(model, await (await launch()).new(), DEFINITION)


async def test_a_silent_server_is_given_up(model, world, launch):
    use_unruly(world, "silent", settings="[languages]\ntimeout_seconds = 0.5\n")
    assert "did not answer within 0.5 s" in await told(model, await (await launch()).new(), DEFINITION)


async def test_edits_land_though_the_server_crashes_and_that_is_said_once(model, world, launch):
    use_unruly(world, "crash")
    session = await (await launch()).new(mode="accept-edits")
    for old, new in ("fine", "one"), ("one", "two"):
        await told(model, session, call("edit_file", path="a.toy", old_text=old, new_text=new))
    assert world.read("a.toy") == "total\ntwo\n" and model.last.text.count("was not checked") == 1


@pytest.mark.real
async def test_a_server_that_does_not_start_gives_way_to_the_next(model, world, launch):
    open_shop(world)
    use_unruly(world, "stillborn", extension="py")
    asked = call("lookup", what="definition", path="till.py", symbol="total")
    assert "cart.py:1: " in await told(model, await (await launch()).new(), asked)


@pytest.mark.parametrize(
    ("name", "reason"),
    [("../b.toy", "is outside the workspace"), (".env", "secrets"), ("node_modules/b.toy", "a library")],
)
async def test_a_rename_that_reaches_too_far_changes_nothing(model, world, launch, name, reason):
    use_unruly(world, "none", other := world.write(name, "total\n").resolve())
    news = await told(model, await (await launch()).new(), RENAME)
    assert "Nothing was renamed" in news and reason in news
    assert world.read("a.toy") == "total\nfine\n" and world.read(other) == "total\n"


async def test_a_rename_says_that_it_may_not_be_whole(model, world, launch):
    use_unruly(world, "busy", settings="[languages]\ntimeout_seconds = 8\nwait_seconds = 0\n")
    world.write("missed.toy", "use total\n")
    editor = await launch()
    news = await told(model, await editor.new(), RENAME)
    assert "may be incomplete: unruly is still reading" in news and "missed.toy:1: use total" in news
    assert "may be incomplete" in str(editor.questions[-1].call)


async def test_a_server_neither_writes_in_the_project_nor_reads_its_secrets(model, world, launch):
    use_unruly(world, "nosy")
    world.write(".env", "COLOUR=blue\n")
    editor = await launch()
    news = await told(model, await editor.new(), call("lookup", what="diagnostics", path="a.toy"))
    assert "write refused, read refused" in news and not world.exists("made") and not editor.questions


async def test_with_no_sandbox_a_server_runs_only_once_it_is_allowed(model, world, launch):
    use_unruly(world, "nosy")
    editor = await launch(command=NO_SANDBOX, answer=REJECT)
    edit = call("edit_file", path="a.toy", old_text="fine", new_text="good")
    news = await told(model, await editor.new(mode="accept-edits"), edit, RENAME, DEFINITION)
    assert "needs the user's permission" in news and "rejected by the user" in news
    assert len(editor.questions) == 1 and not world.exists("made")

    editor = await launch(command=NO_SANDBOX, answer="allow_always")
    assert (await told(model, await editor.new(), DEFINITION, DEFINITION)).count("a.toy:1: total") == 2
    assert len(editor.questions) == 1 and world.exists("made")

    editor = await launch(command=NO_SANDBOX, answer=REJECT)
    await told(model, await editor.new(mode="accept-edits"), RENAME)
    assert world.read("a.toy") == "amount\ngood\n" and not editor.questions
