import json
import os
import re
import signal

import pytest

from tests.gateway.running import failed
from tests.support.model import Gate, call, fail, say, stall, stop
from tests.support.world import PATIENCE, is_running, wait_until

TOUCH = call("shell", command="touch marker")


def report(done, code=0):
    assert done.returncode == code, done
    return json.loads(done.stdout)


def test_it_prints_the_final_reply_and_its_session_goes_on(chat, world, model):
    world.write("src/a.py", "one = 1\n")
    model.script(say("Looking.") + call("read_file", path="src/a.py"), say("It is ", "one. ✓"))
    words = ["/help", "me", "with", "x" * 70]
    done = chat(*words, cwd=world.root / "src")
    assert (done.returncode, done.stdout, done.stderr) == (0, "It is one. ✓\n", "")
    assert model.last.prompts == [" ".join(words)]
    [(name, *row)] = world.sql("SELECT id, title, source, root FROM sessions")
    assert row == [" ".join(words)[:60], "oneshot", str(world.root)]
    assert re.fullmatch(r"\d{8}_\d{6}_[0-9a-f]{6}", name)

    model.script(call("shell", command="ls"), "Again.")
    done = chat(
        "--json", "--session", name[:-2], "-", stdin="\ufeffmore\n".encode("utf-16-le"), cwd=world.user
    )
    said = report(done)
    assert done.stdout == json.dumps(said, indent=2) + "\n"
    assert said.pop("turn_id")
    assert said.pop("usage")["input_tokens"] > 0
    assert said == {
        "session_id": name,
        "stop_reason": "completed",
        "assistant_text": "Again.",
        "approvals": [],
        "draft": None,
    }
    assert done.stderr == f"↪ restored workspace dir: {world.root}\n"
    assert "src" in model.last.results[0] and "It is one. ✓" in model.last.replies
    assert model.last.prompts[-1].strip() == "more"
    assert not model.asides, "the title is for good"


def test_approvals_are_denied_unless_yes(chat, world, model):
    model.script(TOUCH, call("write_file", path="new.txt", content="x"), "Could not.")
    done = chat("--json", "go")
    said = report(done, 3)
    assert [set(one) for one in said["approvals"]] == [{"id", "kind", "title", "risk", "summary"}] * 2
    assert [one["kind"] for one in said["approvals"]] == ["command", "edit"]
    assert said["assistant_text"] == "Could not."
    assert done.stderr.startswith("✗ Approval required\n\nReason:\n  2 approvals") and "--yes" in done.stderr
    assert not world.exists("marker") and not world.exists("new.txt")

    model.script(call("shell", command='echo "$WHO:$BATON_API_KEY:$PWD" > marker'), "Done.")
    done = chat("--yes", "--source", "cron", "go", env={"WHO": "caller"})
    assert (done.returncode, done.stdout, done.stderr) == (0, "Done.\n", "")
    assert world.read("marker") == f"caller::{world.root}\n"
    assert world.sql("SELECT 1 FROM events WHERE instr(body, ?)", b"approved by baton chat --yes")
    assert world.sql("SELECT title, source FROM sessions ORDER BY title") == [
        ("go", "oneshot"),
        ("go (2)", "cron"),
    ]


def test_yes_stops_at_what_is_guarded_or_forbidden(chat, world, model):
    world.write(".env", "SECRET=hunter2\n")
    world.write(world.home / "roles/careful.toml", 'prompt = "Go slowly."\n[commands]\n"touch" = "deny"\n')
    model.script(call("read_file", path=".env"), TOUCH, call("shell", command="mkdir made"), "Partly.")
    done = chat("--yes", "--json", "--role", "careful", "go")
    assert len(report(done, 3)["approvals"]) == 2 and "guarded" in done.stderr
    assert "hunter2" not in model.last.text
    assert world.exists("made") and not world.exists("marker")


def test_a_role_is_fixed_when_the_session_is_made(chat, world, model):
    role = world.write(
        world.home / "roles/maker.toml",
        '\ufeffprompt = "You make files."\r\nmodel = "other"\r\n[commands]\r\n"touch" = "allow"\r\n',
    )
    model.script("Ready.", TOUCH, "Made.")
    name = report(world.run("--role", "reviewer", "chat", "--role", "Maker", "--json", "hi"))["session_id"]
    role.write_text('prompt = "Changed."\n[tools]\nshell = "deny"\n')
    assert chat("--session", name, "make it").returncode == 0
    assert world.exists("marker")
    assert model.last.model == "other"
    assert "You make files." in model.last.system and "Changed." not in model.last.system

    model.script("Reviewed.")
    assert world.run("--role", "reviewer", "chat", "look").stdout == "Reviewed.\n"
    assert "edit_file" not in model.last.tools and "read_file" in model.last.tools


def test_a_permissive_mode_is_not_inherited_and_plan_mode_is(chat, world, model):
    world.configure('[agent]\nmode = "auto"\n')
    model.script(TOUCH, "No.", call("write_file", path="marker", content=""), "No.")
    name = report(chat("--json", "go"), 3)["session_id"]
    assert chat("--session", name, "go").returncode == 3
    world.configure('[agent]\nmode = "plan"\n')
    model.script(TOUCH, "No.")
    assert chat("--yes", "go").returncode == 3
    assert not world.exists("marker")


def test_limits_are_stop_reasons(chat, world, model):
    world.configure("[agent]\nmax_steps = 1\n")
    model.script(say("Half") + stop("output_limit"), call("glob", pattern="*"), call("glob", pattern="*"))
    said = report(chat("--json", "long"))
    assert (said["stop_reason"], said["assistant_text"]) == ("output_limit", "Half")
    assert report(chat("--json", "busy"))["stop_reason"] == "max_iterations"
    done = chat("busy")
    assert (done.returncode, done.stdout) == (0, "") and "limit" in done.stderr


def test_runtime_errors_exit_1_with_nothing_on_stdout(chat, world, model):
    world.write(world.home / "roles/broken.toml", "prompt = \n")
    assert "No session 'nope'" in failed(chat("--json", "--session", "nope", "hi"))
    assert "coder" in failed(chat("--role", "nope", "hi"))
    assert "agent cannot" in failed(chat("--yes", "hi", env={"BATON_AGENT": "1"}))
    assert "broken.toml" in failed(chat("--role", "broken", "hi"))
    model.script(fail(400, "the provider says no"))
    assert "the provider says no" in failed(chat("--json", "hi"))

    gone = world.repository("gone")
    model.script("Hello.")
    name = report(chat("--json", "hi", cwd=gone))["session_id"]
    gone.rename(world.folder / "moved")
    done = chat("--session", name, "hi")
    assert (done.returncode, done.stdout) == (1, "") and f"{gone} no longer exists" in done.stderr


@pytest.mark.parametrize(
    "words",
    [
        ["chat"],
        ["chat", " "],
        ["chat", "-"],
        ["chat", "--nope", "hi"],
        ["chat", "--source", "nope", "hi"],
        ["chat", "--session", "", "hi"],
        ["chat", "--role", "coder", "--session", "x", "hi"],
        ["--role", "coder", "chat", "--session", "x", "hi"],
    ],
)
def test_usage_errors_exit_2(world, words):
    failed(world.run(*words, "--json"), 2)
    assert not world.model.requests


def test_stdin_that_is_no_prompt_is_refused(world):
    assert "not text" in failed(world.run("chat", "-", stdin=b"\x89PNG\0\0\0\r"), 2)
    assert "too long" in failed(world.run("chat", "-", stdin="x" * (9 * 2**20)), 2)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_cancels_the_turn_and_keeps_the_session(chat, world, model, number):
    model.script(call("shell", command="echo $$ > pid; exec sleep 600"))
    process = world.start("chat", "--yes", "--json", "wait")
    pid = int(wait_until(lambda: world.exists("pid") and world.read("pid")))
    os.killpg(process.pid, number)
    stdout, stderr = process.communicate(timeout=PATIENCE)
    said = json.loads(stdout)
    assert (process.returncode, said["stop_reason"]) == (130, "cancelled") and said["session_id"] in stderr
    wait_until(lambda: not is_running(pid))
    model.script("Back.")
    assert chat("--session", said["session_id"], "again").stdout == "Back.\n"
    assert model.last.prompts == ["wait", "again"]


def test_the_wait_after_yes_lasts_only_while_the_turn_shows_life(chat, world, model):
    gate = Gate()
    model.script(TOUCH, gate + say("Slow."), marker="thinking")
    model.script(call("shell", command="until [ -e go ]; do sleep 0.2; done"), "Ran.", marker="running")
    model.script(TOUCH, fail(429, headers={"retry-after": "80"}), marker="resting")
    thinking, running = (world.start("chat", "--yes", marker) for marker in ("thinking", "running"))
    wait_until(lambda: gate.reached and len(model.requests) == 3)

    done = chat("--yes", "--json", "resting")
    assert report(done)["stop_reason"] == "continuation_timeout" and report(done)["turn_id"]
    assert re.search(r"⚠ Continuation wait timed out\n\nReason:\n.*\n\nNext:\n", done.stderr)

    gate.open()
    world.write("go", "")
    assert thinking.communicate(timeout=PATIENCE) == ("Slow.\n", "")
    assert running.communicate(timeout=PATIENCE) == ("Ran.\n", "")


def test_many_run_at_once(chat, world, model):
    gates = [Gate() for _ in range(5)]
    for number, gate in enumerate(gates):
        model.script(gate + say(f"reply {number}"), marker=f"job {number}")
    processes = [world.start("chat", f"job {number}") for number in range(5)]
    wait_until(lambda: all(gate.reached for gate in gates))
    for gate in gates:
        gate.open()
    assert [one.communicate(timeout=PATIENCE) for one in processes] == [
        (f"reply {n}\n", "") for n in range(5)
    ]


async def test_it_answers_only_its_own_turns_approvals(chat, world, model, launch):
    model.script(TOUCH, "Left alone.", "From the script.")
    editor = await launch(answer="hold")
    session = await editor.new()
    running = session.start("touch it")
    question = await editor.question()
    process = world.start("chat", "--yes", "--session", session.id, "after you")
    await session.stores("after you")
    question.answer("reject_once")
    await running
    await session.shows("From the script.")
    assert process.communicate(timeout=PATIENCE)[0] == "From the script.\n"
    assert process.returncode == 0 and not world.exists("marker")


async def test_a_turn_cancelled_from_elsewhere_is_an_error(chat, world, model, editor):
    model.script(say("Half") + (held := stall()))
    process = world.start("chat", "go")
    wait_until(lambda: held.reached)
    session = await editor.load(world.sql("SELECT id FROM sessions")[0][0])
    await session.cancel()
    await editor.until(lambda: process.poll() is not None, "chat to end")
    stdout, stderr = process.communicate()
    assert (process.returncode, stdout) == (1, "") and "✗ Stopped" in stderr


def test_its_session_resumes_in_the_terminal(world, model):
    model.script("First.", "Second.")
    name = report(world.run("chat", "--json", "one"))["session_id"]
    done = world.run("--resume", name, stdin="two\n", cwd=world.user)
    assert "Second." in done.stdout and f"restored workspace dir: {world.root}" in done.stderr
    assert model.last.prompts == ["one", "two"]
