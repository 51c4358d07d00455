"""Telling a chat what becomes of the tasks that `/background` began there, and taking its answers to them."""

import logging

from acp_server import events as ev
from acp_server.agent.door import approvals, chats, task_reports, tasks
from acp_server.agent.door.chat_values import Chat, Post
from acp_server.agent.door.core import Engine, Review, Session, Surface
from acp_server.agent.door.handle import Handle
from acp_server.agent.door.task_reports import Report
from acp_server.agent.door.views.ending import ending_of
from acp_server.errors import BatonError
from acp_server.gateway import outgoing

log = logging.getLogger(__name__)
_KINDS = ("turn_started", "proposed", "decided", "finished", "turn_ended")


class TaskReports:
    """One platform's. Its caller holds the platform's lock."""

    def __init__(self, engine: Engine, platform: str) -> None:
        self._engine, self._platform = engine, platform
        self._held_open: list[Session] = []  # so that only their news is read next time

    async def relay(self) -> None:
        opened = []
        for report in await task_reports.of(self._engine, self._platform):
            try:
                opened.append(session := await self._engine.open(report.session))
                await _relay(self._engine, report, session)
            except BatonError as error:  # one task's trouble must not silence the others
                if error.kind == "not_found":
                    await task_reports.advance(self._engine, report, (), {}, is_last=True)
                else:
                    log.warning("cannot report on task %s: %s", report.session, error)
        self._held_open = opened


async def begin(engine: Engine, chat: Chat, session_id: str) -> None:
    await task_reports.advance(engine, Report(chat, session_id), (), {})


async def answer(engine: Engine, chat: Chat, approval: str, option: str, by: str) -> bool:
    """False unless one of this chat's tasks has that question."""
    for report in await task_reports.of(engine, chat.platform):
        if report.chat != chat:
            continue
        session, surface = await engine.open(report.session), Surface(by, source=chat.platform)
        if review := session.state.reviews.get(approval):
            handle = Handle(engine, session, surface)
            was_parked = session.state.turn and not session.is_running()
            items = await handle.answer(review, approvals.chosen(review.approval, option))
            # In a task of its own, as it may wait for an editor.
            engine.tasks.start(_carry_out(handle, review, items, go_on=bool(was_parked)))
            return True
    return False


async def _carry_out(handle: Handle, review: Review, items: tuple[int, ...], *, go_on: bool) -> None:
    await handle.wait_until_applied(review, items)
    if go_on and handle.session.state.turn:
        await tasks.go_on(handle.engine, handle.session, handle.surface)


async def _relay(engine: Engine, report: Report, session: Session) -> None:
    chat, state = report.chat, session.state
    await tasks.close_if_killed(engine, session, Surface(chat.platform))
    last, posts, outcomes = session.cursor, list[Post](), dict[str, str]()
    is_over = not (state.turn or state.open_reviews or state.to_settle or state.draft.files)
    events = await chats.events_between(session, report.told, last, _KINDS) if last > report.told else []
    if await task_reports.is_in_a_chat(engine, session.id):
        events, is_over = [], True
    for event in events:
        match event:
            case ev.TurnStarted(prompt) if chats.takes_back(prompt, chat):
                is_over = True
                break
            case ev.Proposed(approval) if approval.calls and (review := _undecided(session, approval.id)):
                how = f"To answer in your own words, first send `/resume {session.id}`."
                posts += outgoing.posts(chat.platform, f"{_headline(session, 'waiting')} {how}")
                posts += await outgoing.question(chat.platform, session, review)
            case ev.Decided() if not _undecided(session, event.approval):
                outcomes[event.approval] = outgoing.outcome(event, state.reviews.get(event.approval))
            case ev.Finished():
                posts += outgoing.posts(chat.platform, outgoing.words(event, session))
            case ev.TurnEnded() if event.stop != "cancelled":
                posts += await _ending(chat.platform, session, event)
    if events or is_over:
        await task_reports.advance(engine, report._replace(told=last), posts, outcomes, is_last=is_over)


def _undecided(session: Session, approval: str) -> Review | None:
    return review if (review := session.state.reviews.get(approval)) and review.undecided else None


def _headline(session: Session, reason: str) -> str:
    alert = tasks.alert_for(session, reason)
    return f"**Task {alert.name} {alert.headline}.**" if alert else ""


async def _ending(platform: str, session: Session, ended: ev.TurnEnded) -> list[Post]:
    is_done, ending = ended.stop == "completed", ending_of(ended)
    parts = (
        _headline(session, "done" if is_done else "failed"),
        ending.text if ending else session.state.answer,
        "" if is_done else f"`/resume {session.id}` brings it here.",
    )
    posts = outgoing.posts(platform, "\n\n".join(filter(None, parts)))
    if (draft := session.state.draft_review) and draft.undecided:
        posts += await outgoing.question(platform, session, draft)
    return posts
