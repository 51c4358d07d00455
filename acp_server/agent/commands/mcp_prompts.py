"""What MCP servers add to a prompt: `/server:prompt` and `@server:uri`."""

import re
from collections.abc import Sequence

from acp_server.agent.commands import CommandCall
from acp_server.agent.session.session import scratch_folder
from acp_server.agent.tools.mcp_tools import servers_of
from acp_server.errors import BatonError
from acp_server.messages import Attachment, Block, Text
from acp_server.tools.mcp.results import output_of

MOST_MENTIONS = 20
_MENTION = r"(?<![^\s(])@([\w.-]+):(\S+)"


async def prompt(call: CommandCall, name: str) -> tuple[Block, ...]:
    """Fetch a server's prompt; empty if none has this name.

    Words fill its arguments in order, and the last takes the rest.
    """
    servers = await servers_of(call.engine, call.session, call.surface)
    if (server := next((one for one in servers if name in one.prompts), None)) is None:
        return ()
    listed = server.prompts[name]
    wanted = listed.arguments or []
    words = [quoted or bare for quoted, bare in re.findall(r'"([^"]*)"|(\S+)', call.argument)]
    if wanted and len(words) > len(wanted):
        words[len(wanted) - 1 :] = [" ".join(words[len(wanted) - 1 :]) if wanted[1:] else call.argument]
    given = {one.name: word for one, word in zip(wanted, words, strict=False)}
    if missing := [one.name for one in wanted if one.required and one.name not in given]:
        usage = f"run `/{name} {' '.join(one.name.upper() for one in wanted)}`"
        raise BatonError(
            f"/{name} needs {', '.join(missing)}", "nothing was sent to the model", usage, "usage"
        )
    result = await server.ask(lambda client: client.get_prompt(listed.name, given))
    blocks = [message.content for message in result.messages]
    output = output_of(blocks, scratch_folder(call.engine.home, call.session.id), call.session.secrets)
    return Text(output.text if wanted else f"{output.text}\n\n{call.argument}".rstrip()), *output.images


async def mentioned(call: CommandCall, content: Sequence[Block]) -> list[Block]:
    """The resources that the typed text names."""
    servers = {one.handle: one for one in await servers_of(call.engine, call.session, call.surface)}
    typed = " ".join(block.text for block in content if isinstance(block, Text))
    blocks: list[Block] = []
    for name, word in list(dict.fromkeys(re.findall(_MENTION, typed)))[:MOST_MENTIONS]:
        if server := servers.get(name.lower()):
            uri = word if any(str(one.uri) == word for one in server.resources) else word.rstrip(".,;:!?)'\"")
            contents = await server.read(uri)
            output = output_of(
                contents, scratch_folder(call.engine.home, call.session.id), call.session.secrets
            )
            blocks += (Attachment(f"{server.handle}:{uri}", output.text), *output.images)
    return blocks
