"""A title for a new session, written in the background by the auxiliary model."""

import logging

from acp_server.agent.context.spending import priced
from acp_server.agent.turn.run_context import RunContext
from acp_server.errors import BatonError
from acp_server.events import Origin, Spent, Titled
from acp_server.messages import Text, UserMessage, typed_text
from acp_server.models.providers import auxiliary_model, require_owner
from acp_server.models.request import Request

log = logging.getLogger(__name__)
_SYSTEM = "Write a title of 3 to 7 words for this coding session, in the user's language. Reply with the title alone."


def write_in_background(run: RunContext) -> None:
    if not run.state.title and run.state.marks and not run.session.title_requested:
        run.session.title_requested = True
        _, prompt = next(iter(run.state.marks.values()))
        exchange = f"User: {typed_text(prompt.content)[:1500]}\n\nAgent: {run.state.answer[:500]}"
        run.engine.tasks.start(_write(run, exchange, prompt.origin))


async def _write(run: RunContext, exchange: str, origin: Origin | None) -> None:
    assert run.state.model
    try:
        model = auxiliary_model(run.engine.home, run.settings, run.state.model)
        require_owner(origin, model)
        request = Request(_SYSTEM, [UserMessage((Text(exchange),))])
        completion = await run.engine.models.ask(run.settings, model, request, lambda _: None)
        line = completion.reply.text.rpartition("</think>")[2].strip().partition("\n")[0]
        words = line.removeprefix("Title:").strip(" \"'`*#.").split()
        spent = Spent(await priced(run, completion.usage, model))
        await run.session.append(spent, Titled(" ".join(words[:7]), "model"))
    except BatonError as error:
        log.info("no title for session %s: %s", run.session.id, error)
