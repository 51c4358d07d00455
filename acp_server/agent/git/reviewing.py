"""Having a fresh context, which can only read, look over the draft or the branch."""

import os
from typing import Annotated, Literal

from msgspec import Meta, Struct

from acp_server import events as ev
from acp_server.agent.approvals import standalone
from acp_server.agent.approvals.plan_text import plan_text
from acp_server.agent.git.repository import Repository
from acp_server.agent.tools import research, subagents
from acp_server.agent.turn import queue, toolset
from acp_server.agent.turn.run_context import RunContext
from acp_server.errors import BatonError
from acp_server.messages import Attachment, Text
from acp_server.plans import file_of
from acp_server.text import Texts, lines_of, shorten
from acp_server.tools.tool import Tool, ToolContext, ToolOutput, describe
from acp_server.workspace.roots import is_within
from acp_server.workspace.secrets.guard import is_secret

LONGEST_DIFF, MOST_FINDINGS = 100_000, 100
_MAIN_BRANCHES = ("origin/HEAD", "main", "master")
_PROMPT = (
    "You review a change that someone else made, and change nothing. Read the code around it. Call report_finding "
    "for each fault, and leave out matters of taste. End with your verdict in a sentence or two."
)


class ReportFinding(Struct):
    """Pin a fault to its line, numbered as read_file shows it. Say what shows the fault, and the fix."""

    path: str
    line: Annotated[int, Meta(ge=1)]
    message: str
    severity: Literal["error", "warning"] = "warning"


async def change_to_review(run: RunContext, base: str) -> tuple[str, str]:
    """A name for the change, and its diff. Secret files are left out."""
    if run.state.draft.files and not base and (review := await standalone.offer_draft(run, ask=False)):
        items = review.approval.items
        numbers = [n for n in review.undecided if not is_secret(file_of(items[n]))]
        return "the draft", await plan_text(run.session, review, numbers)
    git = await Repository.around(run.state.root, run.environment)
    git = git._replace(top=run.state.root)  # the reviewer reads only in the root, and names files from there
    name, fork = await _fork_point(git, base)
    plain = ("diff", "--relative", "--no-ext-diff", "--no-textconv", "--no-color", "--no-renames")
    secret = filter(is_secret, await git.names(*plain, "--name-only", "-z", fork))
    diff = await git.run(*plain, fork, "--", *(f":(exclude,literal){path}" for path in secret))
    untracked = await git.names("ls-files", "-z", "--others", "--exclude-standard")
    listed = "".join(f"New file, to be read: {path}\n" for path in untracked if not is_secret(path))
    return f"the changes since {name}", diff.decode(errors="replace") + listed


async def _fork_point(git: Repository, base: str) -> tuple[str, str]:
    """Where the branch began: a name for the user, and what to compare with."""
    if not (base or await git.commit_id("HEAD")):
        return "the repository was made", await git.line("hash-object", "-t", "tree", "--stdin")
    for name in (base,) if base else (*_MAIN_BRANCHES, "HEAD"):
        if (commit := await git.commit_id(name)) and (
            fork := await git.line("merge-base", commit, "HEAD", fine=(0, 1))
        ):
            return name, fork
    reason = "git does not know it, or it shares no history with this branch"
    raise BatonError(f"Cannot compare with {base!r}", reason, "name a branch", "usage")


async def review(run: RunContext, subject: str, diff: str) -> tuple[list[ev.Finding], str]:
    """The findings, the worst first, and the verdict. They are stored with the reviewer's own session."""
    findings: list[ev.Finding] = []
    texts = Texts()

    async def report(context: ToolContext, given: ReportFinding) -> ToolOutput:
        path = os.path.realpath(os.path.join(context.cwd, given.path))
        is_readable = is_within(path, [run.state.workspace, *context.roots]) and not is_secret(path)
        if not (is_readable and (snapshot := await context.files.read(path))):
            raise BatonError(f"{given.path} is no file of this project", next="name one that has the fault")
        if given.line > (count := max(len(lines_of(snapshot.text)), 1)):
            raise BatonError(f"{given.path} has only {count} lines", next="read it, and give the right line")
        if len(findings) >= MOST_FINDINGS:
            raise BatonError(f"The limit is {MOST_FINDINGS} findings", next="give your verdict")
        name = texts.keep(snapshot.text)
        findings.append(ev.Finding(path, given.line, name, given.severity, shorten(given.message, 2000)))
        return ToolOutput("Noted.")

    spec = describe("report_finding", ReportFinding)
    child, surface = subagents.new(
        run, f"Review of {subject}", research.reader(run, toolset.NAMES, _PROMPT), "plan"
    )
    surface.tools = (Tool(spec, ReportFinding, "think", lambda given: f"Finding in {given.path}", report),)
    surface.draft = run.draft if run.state.draft.files else None
    cut = " The diff is cut short; read the other files yourself." if len(diff) > LONGEST_DIFF else ""
    content = (Text(f"Review {subject}.{cut}"), Attachment("review:diff", diff[:LONGEST_DIFF]))
    try:
        verdict = await subagents.ask(run.engine, queue.run_within, child, surface, content)
    finally:
        await run.session.append(ev.Spent(child.state.spent, by_subagent=True))
    findings.sort(key=lambda finding: finding.severity != "error")
    await child.append(ev.Reviewed(tuple(findings)), texts=texts)
    return findings, verdict.text
