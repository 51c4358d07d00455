"""Finding out whether a provider works, for `baton setup` and `baton doctor`."""

from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from acp_server.events import Notice, Said, Thought
from acp_server.messages import Message, ModelRef, Text, ToolResult, ToolSpec, UserMessage
from acp_server.models.client import Models
from acp_server.models.discovery import listing_near, with_alternatives
from acp_server.models.endpoints import Endpoint, has_model_list
from acp_server.models.request import NoSuchModel, Request
from acp_server.settings import Settings

MOST_CHARACTERS = 2000  # of text in place of the call; a small model may never stop

_WORD = {"type": "object", "properties": {"word": {"type": "string"}}, "required": ["word"]}
_CHECK = ToolSpec("check_connection", "Shows that tool calls work.", _WORD)
_PROMPT = UserMessage((Text(f"Call {_CHECK.name} with the word `ready`, then reply with that word."),))


class _HeardEnough(Exception):
    pass


async def try_model(
    home: Path, settings: Settings, endpoint: Endpoint, model: ModelRef, tools: Sequence[ToolSpec]
) -> list[str]:
    """Have the model call a tool and read its result, with a turn's settings. No call is run.

    Raises if the provider refuses either request, and otherwise gives what the user should know. It also renews the
    saved list of models.
    """
    doubts: list[str] = []
    heard = 0

    def listen(delta: Said | Thought | Notice) -> None:
        nonlocal heard
        if isinstance(delta, Notice):
            doubts.append(delta.text)
        elif isinstance(delta, Said) and ((heard := heard + len(delta.text)) > MOST_CHARACTERS or not tools):
            raise _HeardEnough

    once, models = replace(settings, network=replace(settings.network, retries=0)), Models(home)
    messages: list[Message] = [_PROMPT]
    request = (
        Request("You are a coding agent.", messages, (*tools, _CHECK), "check")
        if tools
        else Request("", messages)
    )
    try:
        reply = (await models.ask_at(once, endpoint, model, request, listen)).reply
        if reply.calls:
            messages += (reply, *(ToolResult(call.id, "It works.") for call in reply.calls))
            await models.ask_at(once, endpoint, model, request, listen)
    except _HeardEnough:
        pass
    except NoSuchModel as error:
        raise with_alternatives(error, model, await listing_near(models, settings, endpoint)) from None
    finally:
        await models.close()
    if has_model_list(settings, endpoint.provider):
        await listing_near(models, settings, endpoint)
    if tools and len(messages) == 1:
        doubts.append(
            f"{model} did not call a tool when asked to, so it may be unable to read or edit files."
        )
    return list(dict.fromkeys(doubts))
