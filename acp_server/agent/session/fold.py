"""How each event changes a session's state. It reads nothing else, so a log always gives the same state."""

from msgspec.structs import replace

from acp_server import events as ev
from acp_server.agent.session import long_results
from acp_server.agent.session.long_results import LongResult
from acp_server.agent.session.state import DraftState, Review, State, Turn
from acp_server.events import Event, Mode
from acp_server.messages import Message, Text, Usage, UserMessage
from acp_server.plans import Delete, Move

_KEPT_OUTPUT, _KEPT_CHECKS, _KEPT_WARNINGS = 8000, 20, 20
_MODE_NOTES: dict[Mode, str] = {
    "plan": "Plan mode is on: edits and most commands are refused. Study the code, then call propose_plan.",
    "draft": "Draft mode is on: your edits, and all that your commands write, go into a private view of the working "
    "folder, which the user reviews when you finish. What commands do to git-ignored files never reaches the user. "
    "Where there is a sandbox, commands have no network, write only "
    "there and in $TMPDIR, and cannot change .git (no stash, checkout or add). Work to the end, and run the "
    "project's checks last, on the final text, with no pipe to hide their exit code.",
    "auto": "Where there is a sandbox, commands write only in the working folder and $TMPDIR, with no network unless "
    "you ask.",
}


def note(text: str) -> UserMessage:
    return UserMessage((Text(f"<note>{text}</note>"),))


def fold(state: State, event: Event) -> None:
    if state.turn and state.turn.open_calls and state.is_drafting:
        state.turn.calls_in_draft = True
    match event:
        case ev.Said(text):
            state.said.append(text)
        case ev.Thought(text):
            state.thought.append(text)
        case ev.Output(call, text):
            state.output[call] = (state.output.get(call, "") + text)[-_KEPT_OUTPUT:]
        case ev.Replied():
            _replied(state, event)
        case ev.ToolEnded():
            _tool_ended(state, event)
        case ev.Spent(usage):
            _spend(state, usage)
        case ev.Masked():
            if long_results.apply(event, state.messages, state.results, state.seen) < state.counted:
                state.counted = 0
        case ev.TurnStarted(prompt):
            state.turn = Turn(prompt, {prompt.id})
            state.reviews = {name: one for name, one in state.reviews.items() if one.approval.is_draft}
            _go_on_from_draft(state, prompt.id)
            state.marks[prompt.id] = (len(state.messages), prompt)
            _tell_folder_and_mode(state)
            _prompted(state, prompt)
        case ev.Steered(prompt) if state.turn:
            state.turn.joined.add(prompt.id)
            _prompted(state, prompt)
        case ev.TurnEnded(stop=stop):
            state.turn = None
            if stop in ("cancelled", "interrupted"):
                _tell(state, f"The turn above was {stop} before you finished.")
            elif stop == "refusal" and event.turn in state.marks:
                # While it stays in the context, all that follows is refused too.
                _start_over(state, state.messages[: state.marks[event.turn][0]])
                _tell(state, "A refused turn was removed here. It may have changed files.")
        case ev.Queued(prompt):
            state.queue[prompt.id] = event
        case ev.Unqueued(prompt_id):
            state.queue.pop(prompt_id, None)
        case ev.CancelAsked(turn) if state.turn and state.turn.prompt.id == turn:
            state.turn.cancel_asked = True
        case ev.TurnMoved(to) if state.turn:
            state.turn.moved = event
            if to in ("queued", "background") and state.turn_mode not in ("draft", "plan"):
                state.turn.prompt = replace(state.turn.prompt, mode="draft")  # nobody watches what it writes
                _tell_folder_and_mode(state)
        case ev.Noted(text):
            _tell(state, text)
        case ev.Proposed(approval, asked):
            state.reviews[approval.id] = Review(approval, asked, state.turn.prompt.id if state.turn else "")
            if approval.is_draft and state.turn:
                state.turn.draft_reviews |= dict.fromkeys(approval.calls, state.reviews[approval.id])
        case ev.Kept(name) if name in state.reviews:
            state.reviews[name].kept = True
        case ev.Drafted():
            _drafted(state, event)
        case ev.Decided() | ev.Begun() | ev.Finished() if review := state.reviews.get(event.approval):
            _item_advanced(state, review, event)
        case ev.Revised() if review := state.reviews.get(event.approval):
            review.take(event)
        case ev.LandingsChecked(followed, known):
            state.landings = {}
            for landing in followed:
                state.landings.setdefault(landing.path, []).append(landing)
            state.seen.update((seen.path, seen) for seen in known)
        case ev.Settled(approval):
            state.reviews.pop(approval, None)
        case ev.Undone(skipped=False):
            # A buffer may be unsaved, the undo's own writes included, and a command must still wait for it.
            written = state.landings if event.approval else {}  # format 1 did not record what an undo wrote
            state.landings = {path: own for path, own in written.items() if own[-1].in_buffer}
            state.seen = {}
        case ev.Imported():
            state.landings, state.seen, state.instructed = {}, {}, None
        case ev.Compacted(summary=summary, kept=kept):
            _start_over(state, [note(f"Earlier in this session:\n{summary}"), *kept])
            state.marks, state.spent = {}, event.spent or state.spent
            state.results = long_results.long_results(state.messages)
            if state.turn:
                _tell_folder_and_mode(state)
        case ev.Rewound(turn) if turn in state.marks:
            start = state.marks[turn][0]
            _start_over(state, state.messages[:start])
            state.marks = {name: mark for name, mark in state.marks.items() if mark[0] < start}
        case _:
            _configure(state, event)


def _configure(state: State, event: Event) -> None:
    match event:
        case ev.Started():
            state.source, state.parent = event.source, event.parent
            # A script may use this source too, but has no parent. A fork takes its surface's source.
            state.is_subagent = event.source == "tool" and bool(event.parent)
            state.root, state.workspace, state.mode = event.root, event.workspace, event.mode
        case ev.RoleSet(role):
            state.role = role
        case ev.Moved(root, workspace):
            state.root, state.workspace = root, workspace
        case ev.DirectoriesSet(directories):
            state.directories = directories
        case ev.ModeSet(mode):
            state.mode = mode
        case ev.ModelSet(model):
            state.model, state.window = model, 0
        case ev.Instructed():
            state.instructed = event
        case ev.Titled(title):
            state.title = title
        case ev.Planned(steps):
            state.plan = steps


def _prompted(state: State, prompt: ev.Prompt) -> None:
    state.queue.pop(prompt.id, None)
    state.messages.append(UserMessage(prompt.content))
    state.answer = ""


def _replied(state: State, event: ev.Replied) -> None:
    reply = event.reply
    state.said, state.thought = [], []
    state.answer += reply.text
    if reply.text or reply.calls:
        state.messages.append(reply)
    state.call_ids.update(call.id for call in reply.calls)
    state.window = event.window or state.window
    if event.usage:
        _spend(state, event.usage)
    if event.usage and event.usage.input:
        state.used, state.counted = event.usage.input + event.usage.output, len(state.messages)
    if state.turn:
        state.turn.steps += 1
        state.turn.calls_in_draft = False
        state.turn.open_calls = {call.id: call for call in reply.calls}


def _spend(state: State, usage: Usage) -> None:
    state.spent += usage
    if state.turn:
        state.turn.spent += usage


def _tool_ended(state: State, event: ev.ToolEnded) -> None:
    if (
        state.turn
        and long_results.is_long(event.result)
        and (call := state.turn.open_calls.get(event.result.call))
    ):
        state.results[call.id] = LongResult(len(state.messages), call, event.result, event.seen)
    state.messages.append(event.result)
    state.seen.update((seen.path, seen) for seen in event.seen)
    state.output.pop(event.result.call, None)
    state.answer = ""
    if state.turn:
        state.turn.open_calls.pop(event.result.call, None)
    _tell(state)


def _item_advanced(state: State, review: Review, event: ev.Decided | ev.Begun | ev.Finished) -> None:
    review.take(event)
    if isinstance(event, ev.Decided):
        was_asked_now = review.asked and not review.kept
        if state.turn and event.verdict == "rejected" and review.changes_files and was_asked_now:
            state.turn.edit_rejected = True
    elif isinstance(event, ev.Finished) and event.result == "done" and review.begun:
        begun = review.begun.get(event.items[0])
        if begun and (landing := begun.landing):
            earlier = state.landings.pop(landing.path, [])
            if landing.after:
                state.landings[landing.path] = [*earlier, landing] if landing.before else [landing]
        if isinstance(item := review.approval.items[event.items[0]], Delete | Move):
            state.landings.pop(item.path, None)


def _go_on_from_draft(state: State, turn: str) -> None:
    for review in state.reviews.values():
        review.kept = True
    if not state.draft.files:
        state.draft.checks = state.draft.warnings = ()
    if state.draft.files or state.draft.aside:
        state.draft_before[turn] = state.draft.restated()


def _drafted(state: State, event: ev.Drafted) -> None:
    if event.whole:
        state.draft = DraftState()
    draft = state.draft
    for path in event.dropped:
        draft.files.pop(path, None)
    draft.files.update((file.path, file) for file in event.files)
    for path in event.released:
        draft.aside.pop(path, None)
    for file in event.aside:
        draft.aside[file.path] = (*draft.aside.get(file.path, ()), file)
    again = {check.command for check in event.checks}
    draft.checks = (*(one for one in draft.checks if one.command not in again), *event.checks)[-_KEPT_CHECKS:]
    draft.warnings = tuple(dict.fromkeys((*draft.warnings, *event.warnings)))[-_KEPT_WARNINGS:]
    if review := state.reviews.get(event.approval):
        review.taken_in.update(event.items)
        review.revisions_taken_in = max(review.revisions_taken_in, event.revisions)


def _tell(state: State, *notes: str) -> None:
    """Add notes for the model. They are held back while a call is open, since its result must come next."""
    state.held_notes += notes
    if not (state.turn and state.turn.open_calls):
        state.messages += map(note, state.held_notes)
        state.held_notes = []


def _tell_folder_and_mode(state: State) -> None:
    """Folder and mode go in notes, so that changing them leaves the system prompt cacheable."""
    others = f" You may also work in: {', '.join(state.directories)}" if state.directories else ""
    folders, mode = f"Your working folder is now {state.cwd}.{others}", _MODE_NOTES.get(state.turn_mode, "")
    if state.is_subagent:  # its role says that it only reads, and it has no plan to propose
        mode = ""
    if folders != state.told[0]:
        _tell(state, folders)
    if mode != state.told[1]:
        _tell(state, mode or "The usual mode is back: edits and commands go to the user for approval.")
    state.told = (folders, mode)


def _start_over(state: State, messages: list[Message]) -> None:
    state.messages, state.seen, state.told = messages, {}, ("", "")
    state.used = state.counted = 0
    state.results = {call: long for call, long in state.results.items() if long.index < len(messages)}
    state.call_ids.update(call.id for message in messages for call in getattr(message, "calls", ()))
