"""The docs' command lines, put to the real parser and run by a real shell."""

import asyncio
import re
import shlex
import sys

import pytest

from acp_server.cli.main import COMMANDS, parser_for
from acp_server.errors import BatonError
from tests.cli.manage.seeding import ok, report, seed
from tests.docs.pages import PAGES, arguments, prose, shell_lines
from tests.support.acp import HOLD
from tests.support.model import call, say
from tests.support.world import BATON

NOT_RUN = (
    r"^baton setup( +#.*)?$",  # needs a terminal; tests/models
    r"--provider local",  # downloads gigabytes
    r"TELEGRAM_BOT_TOKEN",  # would call Telegram; tests/gateway
    r"\.hermes/",  # needs Hermes; tests/cli/manage
)
PRELUDE = f"""
set -euo pipefail
KEY=a-key
baton() {{ {shlex.quote(BATON)} "$@"; }}
jq() {{ {shlex.quote(sys.executable)} -c 'import json, sys; print(json.load(sys.stdin)[sys.argv[2][1:]])' "$@"; }}
"""


def check(words):
    words = [{"NUMBER": "1", "PLATFORM": "matrix"}.get(word, word) for word in words]
    name = words[0] if words and words[0] in COMMANDS else None
    args = parser_for(name).parse_words(words[1:] if name else words)
    # Any words parse as a prompt, a misspelt subcommand too.
    assert name or not args.prompt or " " in args.prompt[0] or "--" in words, words


def runnable(page):
    return [line for line in shell_lines(PAGES[page]) if not re.search("|".join(NOT_RUN), line)]


@pytest.mark.parametrize("page", PAGES)
def test_the_parser_accepts_every_command_line(page):
    for line in shell_lines(PAGES[page]):
        check(arguments(line))
    for span in re.findall(r"`(baton(?: [^`\n]*)?)`", prose(PAGES[page])):
        try:
            check(arguments(re.sub(r"[][]| \.\.\.", "", span)))
        except BatonError as error:  # a sentence may name a command without its arguments
            assert "required" in error.reason, (span, error.reason)


async def waiting_approvals(world, model, launch):
    """The real ids of an edit of three hunks, a command and a question."""
    world.write("long.txt", "".join(f"line {number}.\n" for number in range(40)))
    edits = [call("edit_file", path="long.txt", old_text=f"line {n}.", new_text="new") for n in (1, 15, 30)]
    model.script(call("read_file", path="long.txt"), edits[0] + edits[1] + edits[2], marker="Edit")
    model.script(call("shell", command="mkdir made"), marker="Make")
    model.script(call("ask_user", question="Which?", choices=["SQLite", "Postgres"]), marker="Choose")
    editor = await launch(answer=HOLD)
    for prompt in ("Edit", "Make", "Choose"):
        (await editor.new()).start(prompt)
        await editor.question()
    found = await asyncio.to_thread(report, world, "approvals", "list")
    return {approval["kind"]: approval["id"] for approval in found}


@pytest.mark.parametrize("page", [page for page in PAGES if runnable(page)])
async def test_the_command_lines_run(page, world, model, launch):
    model.otherwise = say("Done.")
    world.write("a.txt", "before\n")
    world.commit()
    world.write("a.txt", "after\n")
    seed(world, "earlier", "webhook retry", root=world.repository("shop"))
    # No real provider is here to be checked.
    script = re.sub(r"(baton setup .*)", r"\1 --no-check", "\n".join(runnable(page)))
    if "baton approvals" in script:
        ids = await waiting_approvals(world, model, launch)
        if "--always" not in script:  # so that there is a grant to revoke
            ok(await world.arun("approvals", "accept", ids["command"], "--always"))
        samples = {"ID": "edit", "3fa9": "edit", "77c0": "command", "b215": "question"}
        script = re.sub(rf"\b({'|'.join(samples)})\b", lambda found: ids[samples[found[0]]], script)
        script = re.sub(r"revoke \w+", "revoke 1", script)
    done = await asyncio.to_thread(world.execute, "bash", "-xc", PRELUDE + script)
    assert done.returncode == 0, done.stderr
