"""What a command's card says besides the command."""

import msgspec
import pytest

from acp_server import events as ev
from acp_server.agent.door.views.approval import card_of
from acp_server.plans import Approval, RunCommand
from tests.support.model import call


async def test_it_says_where_the_command_runs_and_why_it_is_guarded(editor, model, world):
    world.write("api/.env", "")
    model.script(call("shell", command="cat .env", workdir="api"), "Done.")
    await (await editor.new()).prompt("Look")
    ((body,),) = world.sql("SELECT body FROM events WHERE kind = 'proposed'")
    card = card_of(msgspec.json.decode(body, type=ev.Proposed).approval)
    assert card.notes == ("(in api)", "(guarded: .env may hold secrets)")


@pytest.mark.parametrize(
    ("summary", "notes"), [("make", ()), ("make\n(outside the sandbox)", ("make", "(outside the sandbox)"))]
)
def test_one_that_was_stored_with_only_a_summary_loses_nothing(summary, notes):
    approval = Approval("a", "command", "Run make", "medium", summary, ("c",), (RunCommand("make", "/shop"),))
    assert card_of(approval).notes == notes
