"""Carrying out what a known user sent: a prompt, a command or the press of a button."""

import asyncio
import re
import sqlite3
from collections.abc import Sequence
from contextlib import suppress

from acp_server import events as ev
from acp_server.agent import commands
from acp_server.agent.approvals import answering
from acp_server.agent.engine import Surface
from acp_server.agent.session import lifecycle
from acp_server.agent.session.session import Session
from acp_server.agent.turn import queue
from acp_server.errors import BatonError, explained
from acp_server.gateway import outgoing
from acp_server.gateway.chat_session import Attendance, ChatSession
from acp_server.gateway.platforms import Message
from acp_server.messages import Block, Text
from acp_server.store.gateway import mail, routes

OWN_COMMANDS = {"sethome": "Make this chat the one that /handoff moves sessions to", "stop": "Stop the turn"}
_NAMES = {*OWN_COMMANDS, "start", *(command.name for command in commands.BUILT_IN)}
_COMMAND = re.compile(r"[/!](\w+)(?:\s+(.*))?", re.DOTALL)  # Slack and Element keep "/" for themselves
_STOP_SECONDS = 10
_PATIENCE_SECONDS = 2  # a command that takes longer goes on while the platform's other messages are read


def command_in(text: str) -> tuple[str, str]:
    """The name and argument of one of Baton's commands, or two empty strings."""
    found = _COMMAND.fullmatch(text.strip())
    return (found[1].lower(), found[2] or "") if found and found[1].lower() in _NAMES else ("", "")


async def handle_message(conversation: ChatSession, message: Message, lock: asyncio.Lock) -> None:
    """Called with `lock` held. Raises what the user should be told."""
    name, argument = command_in(message.text)
    if name in ("new", "reset"):
        return await _start_afresh(conversation, message, argument, alike=name == "reset")
    if not (name or message.pressed or message.unreadable or message.text.lstrip().startswith("/")):
        return await _prompt(conversation, message, [Text(message.text)])
    # Noted first: after a crash it is better to lose an /undo or an /accept than to do it twice.
    await conversation.engine.store.write(_heard, message)
    if message.unreadable:
        await conversation.say(message.unreadable)
    elif message.pressed:
        await _press(conversation, message)
    elif name == "sethome":
        await conversation.engine.store.write(routes.set_home, message.chat)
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


def _heard(db: sqlite3.Connection, message: Message) -> None:
    mail.note_heard(db, message.chat.platform, message.id)


def _sender(message: Message) -> Surface:
    return Surface(f"{message.chat.platform}:{message.user}", source=message.chat.platform)


async def _prompt(conversation: ChatSession, message: Message, content: Sequence[Block]) -> None:
    """Returns once the prompt is stored. During a turn it steers that turn."""
    engine, attending = conversation.engine, await conversation.present()
    session, state = attending.session, attending.session.state
    if state.waiting and state.waiting[0].approval.kind == "question":
        await engine.store.write(_heard, message)
        given = answering.typed_under_list(state.waiting[0].approval, message.text)
        await answering.answer(engine, session, _sender(message), state.waiting[0], given)
        return
    prompt = queue.new_prompt(engine, _sender(message), content)
    session.along_with.append(lambda db: _heard(db, message))
    task = attending.prompts[prompt.id] = queue.submit(engine, session, attending.surface, prompt, steer=True)
    stored = False

    def listen(event: ev.Event) -> None:
        nonlocal stored
        stored |= isinstance(event, ev.TurnStarted | ev.Queued) and event.prompt.id == prompt.id

    def forget(_: object) -> None:
        del attending.prompts[prompt.id]
        if not task.cancelled():
            task.exception()  # the chat gets it from the turn's last event
        session.changed.fire()

    task.add_done_callback(forget)
    session.listeners.append(listen)
    try:
        await session.until(lambda: stored or task.done())
    finally:
        session.listeners.remove(listen)
    if not stored:
        await task
    elif state.waiting and prompt.id in state.queue:
        await conversation.say("Noted. An approval comes first: /accept, /reject REASON or /stop.")


async def _press(conversation: ChatSession, message: Message) -> None:
    name, _, chosen = message.pressed.partition(" ")
    await conversation.relay()
    session = conversation.attending.session if conversation.attending else None
    review = session.state.reviews.get(name) if session else None
    if not (session and review):
        reason = "its turn is over, or its session has left this chat"
        raise BatonError("That question is no longer open", reason, "nothing; this answer changed nothing")
    given = answering.chosen(review.approval, chosen)
    await answering.answer(conversation.engine, session, _sender(message), review, given)


async def _stop(conversation: ChatSession) -> bool:
    """Whether there was a turn to stop."""
    await conversation.relay()
    if not (attending := conversation.attending) or not (turn := attending.session.state.turn):
        return False
    session = attending.session
    attending.drop_queued()
    await queue.cancel(conversation.engine, session, attending.surface)
    with suppress(TimeoutError):
        async with asyncio.timeout(_STOP_SECONDS):
            await session.until(lambda: session.state.turn is not turn)
    await conversation.relay()
    return True


async def _start_afresh(conversation: ChatSession, message: Message, title: str, *, alike: bool) -> None:
    """Unlike at a desk, the new session does not stay in the old one's folder: a chat begins it."""
    chat, session = conversation.chat, conversation.new_session()
    if title:
        await lifecycle.set_title(session, title)
    await _stop(conversation)
    if alike and conversation.attending:
        lifecycle.take_after(session, conversation.attending.session)
    said = f"Started {'afresh' if alike else 'a new session'} in `{session.state.root}`."

    def write(db: sqlite3.Connection) -> None:
        _heard(db, message)
        routes.start_afresh(db, chat)
        mail.add(db, chat, outgoing.posts(chat.platform, said))

    await conversation.engine.store.write(write)
    conversation.attend(session)


async def _command(conversation: ChatSession, message: Message, text: str, lock: asyncio.Lock) -> None:
    engine, attending = conversation.engine, await conversation.present()
    work = commands.interpret(engine, attending.session, _sender(message), [Text(text)])
    task = engine.tasks.start(work, logged=False)

    async def finish() -> None:
        outcome = await task
        if outcome.prompt:
            await _prompt(conversation, message, outcome.prompt)
        elif outcome.switch_to:
            await _switch(conversation, attending, outcome.switch_to, outcome.text)
        elif outcome.text:
            own = "".join(f"- `/{name}`: {about}\n" for name, about in OWN_COMMANDS.items())
            await conversation.say(own * text.startswith("/help ") + outcome.text)

    async def finish_later() -> None:
        await asyncio.wait([task])
        async with lock:
            try:
                await finish()
            except Exception as error:
                await conversation.say(outgoing.error_text(explained(error)))

    await asyncio.wait([task], timeout=_PATIENCE_SECONDS)
    if task.done():
        await finish()
    else:
        engine.tasks.start(finish_later())


async def _switch(conversation: ChatSession, attending: Attendance, target: Session, said: str) -> None:
    if target is not attending.session:
        if attending.session.state.turn:
            raise BatonError(
                "Cannot switch sessions now", "a turn is unfinished", "wait for it, or send /stop"
            )
        await conversation.adopt(target)
    await conversation.say(f"{said}\n\n{outgoing.recap(target)}")
