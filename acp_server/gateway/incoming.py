"""Carrying out what a known user sent: a prompt, a command or the press of a button."""

import asyncio
import re
from collections.abc import Sequence
from contextlib import suppress

from acp_server import events as ev
from acp_server.agent.door import approvals, chats, commands, mailbox, sessions, settings
from acp_server.agent.door.core import Engine, Session
from acp_server.agent.door.handle import Handle
from acp_server.agent.door.views.approval import card_of
from acp_server.errors import BatonError, explained
from acp_server.gateway import outgoing, task_reports
from acp_server.gateway.chat_session import ChatSession
from acp_server.gateway.platforms import IncomingMessage
from acp_server.messages import Block, Text

OWN_COMMANDS = {"sethome": "Make this chat the one that /handoff moves sessions to", "stop": "Stop the turn"}
_NAMES = {*OWN_COMMANDS, "start", *(command.name for command in commands.BUILT_IN)}
_COMMAND = re.compile(r"[/!](\w+)(?:\s+(.*))?", re.DOTALL)  # Slack and Element keep "/" for themselves
_STOP_SECONDS = 10
_COMMAND_SECONDS = 2  # a command that takes longer goes on while the platform's other messages are read


def command_in(text: str) -> tuple[str, str]:
    """The name and argument of one of Baton's commands, or two empty strings."""
    found = _COMMAND.fullmatch(text.strip())
    return (found[1].lower(), found[2] or "") if found and found[1].lower() in _NAMES else ("", "")


async def handle_message(conversation: ChatSession, message: IncomingMessage, lock: asyncio.Lock) -> None:
    """Called with `lock` held. Raises what the user should be told."""
    name, argument = command_in(message.text)
    if name in ("new", "reset"):
        return await _start_afresh(conversation, message, argument, alike=name == "reset")
    if not (name or message.pressed or message.unreadable or message.text.lstrip().startswith("/")):
        return await _prompt(conversation, message, [Text(message.text)])
    # Noted first: after a crash it is better to lose an /undo or an /accept than to do it twice.
    await _add_receipt(conversation.engine, message)
    if message.unreadable:
        await conversation.say(message.unreadable)
    elif message.pressed:
        await _press(conversation, message)
    elif name == "sethome":
        await chats.set_home(conversation.engine, message.chat)
        platform = message.chat.platform
        await conversation.say(
            f"This chat is now the home channel. `/handoff {platform}` moves a session here."
        )
    elif name == "stop":
        if not await _stop(conversation):
            await conversation.say("Nothing is running.")
    else:
        name = "help" if name == "start" else name  # what Telegram sends when a chat is opened
        await _command(conversation, message, f"/{name} {argument}" if name else message.text, lock)
    return None


async def _add_receipt(engine: Engine, message: IncomingMessage) -> None:
    await mailbox.add_receipt(engine, message.chat.platform, message.id)


def _sender(message: IncomingMessage) -> str:
    return f"{message.chat.platform}:{message.user}"


async def _prompt(conversation: ChatSession, message: IncomingMessage, content: Sequence[Block]) -> None:
    """Returns once the prompt is stored. During a turn it steers that turn."""
    engine, handle = conversation.engine, await conversation.current()
    session, state = handle.session, handle.session.state
    if state.waiting and card_of(state.waiting[0].approval).typed_text == "answer":
        await _add_receipt(engine, message)
        given = approvals.typed_under_list(state.waiting[0].approval, message.text)
        await handle.answer(state.waiting[0], given, by=_sender(message))
        return
    prompt_id, task = handle.submit(content, by=_sender(message), origin="chat", steer=True)
    mailbox.add_receipt_with_prompt(session, message.chat.platform, message.id)
    stored = False

    def listen(event: ev.Event) -> None:
        nonlocal stored
        stored |= isinstance(event, ev.TurnStarted | ev.Queued) and event.prompt.id == prompt_id

    def ended(_: object) -> None:
        if not task.cancelled():
            task.exception()  # the chat gets it from the turn's last event
        session.changed.fire()

    task.add_done_callback(ended)
    session.listeners.append(listen)
    try:
        await session.until(lambda: stored or task.done())
    finally:
        session.listeners.remove(listen)
    if not stored:
        await task
    elif state.waiting and prompt_id in state.queue:
        await conversation.say("Noted. An approval comes first: /accept, /reject REASON or /stop.")


async def _press(conversation: ChatSession, message: IncomingMessage) -> None:
    name, _, chosen = message.pressed.partition(" ")
    await conversation.relay()
    handle = conversation.handle
    review = handle.session.state.reviews.get(name) if handle else None
    if not (handle and review):
        if await task_reports.answer(conversation.engine, message.chat, name, chosen, _sender(message)):
            return
        reason = "its turn is over, or its session has left this chat"
        raise BatonError("That question is no longer open", reason, "nothing; this answer changed nothing")
    given = approvals.chosen(review.approval, chosen)
    await handle.answer(review, given, by=_sender(message))


async def _stop(conversation: ChatSession) -> bool:
    """Whether there was a turn to stop."""
    await conversation.relay()
    if not (handle := conversation.handle) or not (turn := handle.session.state.turn):
        return False
    session = handle.session
    handle.drop_queued()
    await handle.cancel()
    with suppress(TimeoutError):
        async with asyncio.timeout(_STOP_SECONDS):
            await session.until(lambda: session.state.turn is not turn)
    await conversation.relay()
    return True


async def _start_afresh(
    conversation: ChatSession, message: IncomingMessage, title: str, *, alike: bool
) -> None:
    """The new session is in the chat's own folder, even if the old one was handed off from another."""
    chat, session = conversation.chat, conversation.new_session()
    if title:
        await settings.set_title(session, title)
    await _stop(conversation)
    if alike and conversation.handle:
        sessions.copy_settings(session, conversation.handle.session)
    said = f"Started {'afresh' if alike else 'a new session'} in `{session.state.root}`."
    await chats.start_afresh(conversation.engine, chat, message.id, outgoing.posts(chat.platform, said))
    conversation.attach(session)


async def _command(
    conversation: ChatSession, message: IncomingMessage, text: str, lock: asyncio.Lock
) -> None:
    engine, handle = conversation.engine, await conversation.current()
    work = handle.interpret([Text(text)], by=_sender(message))
    task = engine.tasks.start(work, logged=False)

    async def finish() -> None:
        outcome = await task
        if outcome.prompt:
            await _prompt(conversation, message, outcome.prompt)
        elif outcome.switch_to:
            await _switch(conversation, handle, outcome.switch_to, outcome.text)
        elif outcome.task:
            await conversation.say(f"Started `{outcome.task}` in the background. It will report here.")
            await task_reports.begin(engine, message.chat, outcome.task)
        elif outcome.text:
            own = "".join(f"- `/{name}`: {about}\n" for name, about in OWN_COMMANDS.items())
            await conversation.say(own + outcome.text if text.startswith("/help ") else outcome.text)

    async def finish_later() -> None:
        await asyncio.wait([task])
        async with lock:
            try:
                await finish()
            except Exception as error:
                await conversation.say(outgoing.error_text(explained(error)))

    await asyncio.wait([task], timeout=_COMMAND_SECONDS)
    if task.done():
        await finish()
    else:
        engine.tasks.start(finish_later())


async def _switch(conversation: ChatSession, handle: Handle, target: Session, said: str) -> None:
    if target is not handle.session:
        if handle.session.state.turn:
            raise BatonError(
                "Cannot switch sessions now", "a turn is unfinished", "wait for it, or send /stop"
            )
        await conversation.adopt(target)
    await conversation.say(f"{said}\n\n{outgoing.recap(target)}")
