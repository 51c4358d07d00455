"""Putting a question to the user. It is stored and answered like any approval."""

from typing import Annotated

from msgspec import Meta, Struct

from acp_server.plans import Ask
from acp_server.text import shorten
from acp_server.tools.tool import Need, Tool, ToolContext, ToolOutput, describe


class AskUser(Struct):
    """Ask the user to decide something that you cannot find out. Offer choices where you can."""

    question: str
    choices: Annotated[tuple[str, ...], Meta(max_length=8)] = ()


def _need(_: ToolContext, arguments: AskUser) -> Need:
    item = Ask(arguments.question, arguments.choices)
    return Need("question", shorten(arguments.question, 100), arguments.question, (item,), always_ask=True)


async def _run(context: ToolContext, _: AskUser) -> ToolOutput:
    return ToolOutput(f"The user answered: {context.answer}")


TOOL = Tool(
    describe("ask_user", AskUser),
    AskUser,
    "other",
    title=lambda arguments: f"Ask: {arguments.question}",
    need=_need,
    run=_run,
)
