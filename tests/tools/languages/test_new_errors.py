"""The errors that an edit causes: marked before its review, and told to the model once."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from acp_server.diagnostics import Diagnostic, added
from acp_server.tools.languages import wire
from acp_server.tools.languages.symbols import occurrences
from tests.support.acp import HOLD, REJECT, with_prelude
from tests.support.model import call
from tests.tools.languages.projects import open_shop, told, use_unruly

BREAK = call("edit_file", path="a.toy", old_text="fine", new_text="BROKEN")
HARMLESS = call("edit_file", path="other.py", old_text="= 1", new_text="= 2")


@pytest.mark.real
async def test_the_hunk_that_breaks_a_caller_is_marked_and_only_what_lands_is_told(model, world, launch):
    shop = open_shop(world)
    editor = await launch(answer=HOLD)
    session = await editor.new()
    model.script(HARMLESS + shop.break_callers(), "Done.")
    turn = session.start("Add a tax")
    assert "Would add an error at till.py:3: " in str((await editor.question()).call)
    assert world.read("cart.py") == shop.files["cart.py"]

    (waiting,) = json.loads((await world.arun("approvals", "list", "--json")).stdout)
    shown = json.loads((await world.arun("approvals", "show", waiting["id"], "--json")).stdout)
    assert {(one["item"], one["path"]) for one in shown["errors"]} == {(1, name) for name in shop.callers}
    await world.arun("approvals", "reject", waiting["id"], "--hunk", "2")
    await world.arun("approvals", "accept", waiting["id"])
    await turn
    assert "= 2" in world.read("other.py") and "New errors" not in model.last.news


@pytest.mark.real
async def test_new_moved_and_deleted_files(model, world, launch):
    open_shop(world)
    editor = await launch()
    session = await editor.new()
    news = await told(
        model,
        session,
        call("write_file", path="tax.py", content="def rate() -> int:\n    return 1\n"),
        call(
            "edit_file", path="other.py", old_text="def count", new_text="import tax\ntax.rate(9)\ndef count"
        ),
    )
    assert "other.py:1" not in str(editor.questions[-1].call), "the module will be there"
    assert "\nother.py:2: " in news and "other.py:1" not in news
    news = await told(model, session, call("move_file", path="report.py", to="summary.py"))
    assert "New errors" not in news, "its old error has moved with it"
    news = await told(model, session, call("delete_file", path="cart.py"))
    assert "\ntill.py:1: " in news and "\nsummary.py:" in news


async def test_a_late_error_is_told_once_at_a_later_step(model, world, launch):
    use_unruly(world, "held", go := world.folder / "go", settings="[languages]\nwait_seconds = 0.05\n")
    session = await (await launch()).new(mode="accept-edits")
    assert "broken" not in await told(model, session, BREAK)
    go.touch()
    # The server takes the check first, so that has ended when the lookup answers.
    news = await told(model, session, call("lookup", what="definition", path="a.toy", symbol="total"))
    await told(model, session, call("read_file", path="a.toy"))
    assert "a.toy:2: It is broken" in news and model.last.text.count("It is broken") == 1


async def test_a_late_error_that_was_mended_meanwhile_is_not_told(model, world, launch):
    use_unruly(world, "held", go := world.folder / "go", settings="[languages]\nwait_seconds = 0.05\n")
    session = await (await launch()).new(mode="accept-edits")
    await told(model, session, BREAK)
    await told(model, session, call("edit_file", path="a.toy", old_text="BROKEN", new_text="mended"))
    go.touch()
    await told(model, session, call("lookup", what="definition", path="a.toy", symbol="total"))
    assert "It is broken" not in model.last.text


async def test_a_syntax_error_is_not_told_twice(model, world, launch):
    use_unruly(world, "none", extension="py")
    news = await told(
        model, await (await launch()).new(), call("write_file", path="a.py", content="BROKEN )\n")
    )
    assert "New syntax error at line 1" in news and "It is broken" not in news


async def test_a_rejected_edit_tells_of_no_errors(model, world, launch):
    use_unruly(world, "none")
    editor = await launch(answer=REJECT)
    news = await told(model, await editor.new(), BREAK)
    assert "a.toy:2: It is broken" in str(editor.questions[-1].call) and "It is broken" not in news


async def test_an_edit_that_no_server_is_for_loads_no_client(model, world, launch):
    use_unruly(world, "none")
    editor = await launch(command=with_prelude("import sys\nsys.modules['pygls'] = None"))
    news = await told(model, await editor.new(), call("write_file", path="a.py", content="x = 1\n"))
    assert news == "Create a.py: applied (1 line)"


errors = st.lists(st.builds(Diagnostic, st.sampled_from("ab"), st.integers(0, 3), st.sampled_from("xy")))


@given(errors, errors, st.integers(0, 5))
def test_only_errors_beyond_the_old_ones_are_new_wherever_their_lines_moved(old, new, shift):
    moved = [Diagnostic(one.path, one.line + shift, one.message) for one in old]
    found = added(old, [*new, *moved])
    assert sorted((one.path, one.message) for one in found) == sorted((one.path, one.message) for one in new)


@given(st.lists(st.sampled_from(["old", " ", "🛒", "é ", "\n", "\r", "\f ", "\u2028"])))
def test_edits_land_on_the_utf16_columns_of_a_name(pieces):
    text = "".join(f"({piece})" if piece == "old" else piece for piece in pieces)
    spans = [wire.Range(at, wire.Position(at.line, at.character + 3)) for at, _ in occurrences(text, "old")]
    edits = [wire.TextEdit(span, "newer") for span in reversed(spans)]
    assert wire.apply_edits(text, edits) == text.replace("old", "newer")
