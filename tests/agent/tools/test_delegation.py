"""Sub-agents, questions to the user and background commands."""

import json
from functools import partial

from acp.client.connection import ClientSideConnection

from tests.support.acp import HOLD, Editor
from tests.support.model import Gate, call, say
from tests.support.world import is_running, until


async def test_sub_agents_run_in_parallel_as_children(editor, model, world):
    one, two = Gate(), Gate()
    model.script(one + say("Report one."), marker="TASK-1")
    model.script(two + say("Report two."), marker="TASK-2")
    model.script(call("research", task="TASK-1") + call("research", task="TASK-2"), "Both in.")
    session = await editor.new()
    running = session.start("Study.")
    await until(lambda: one.reached and two.reached)
    one.open()
    two.open()
    await running
    assert model.last.results == ["Report one.", "Report two."]
    assert world.sql("SELECT source, parent FROM sessions WHERE parent != ''") == [("tool", session.id)] * 2
    assert len(await editor.sessions()) == 1
    await editor.sdk.delete_session(session_id=session.id)
    assert not world.sql("SELECT 1 FROM sessions")


async def test_a_sub_agent_has_no_more_rights_than_its_parent(editor, model, world):
    world.write(world.home / "roles/blind.toml", '[tools]\ngrep = "deny"\n')
    world.write(".env", "TOKEN=hush\n")
    tries = call("write_file", path="a", content="x") + call("shell", command="touch b")
    model.script(tries + call("read_file", path=".env"), "I could not.", marker="TASK")
    model.script(call("research", task="TASK"), "Done.")
    await (await editor.new(mode="auto", baton={"role": "blind"})).prompt("Study.")
    child = model.requests[-2]
    assert not {"grep", "write_file", "research", "ask_user"} & set(child.tools) and "glob" in child.tools
    assert not (world.exists("a") or world.exists("b") or editor.questions) and "hush" not in child.text


async def test_cancelling_stops_the_sub_agent_and_its_parent(editor, model, world):
    model.script(gate := Gate(), marker="TASK")
    model.script(call("research", task="TASK"))
    session = await editor.new()
    running = session.start("Study.")
    await until(lambda: gate.reached)
    await session.cancel()
    assert (await running).stop == "cancelled" and world.sql("SELECT sum(in_turn) FROM sessions") == [(0,)]


async def test_a_question_outlives_its_process_and_is_answered_from_another(launch, model):
    first = await launch(answer=HOLD)
    session = await first.new()
    model.script(
        call("ask_user", question="Which database?", choices=["SQLite", "Postgres"]), "Postgres it is."
    )
    session.start("Set it up.")
    assert [option.name for option in (await first.question()).options] == ["SQLite", "Postgres", "Skip"]
    await first.kill()
    await (await (await launch(answer="choice-1")).load(session.id)).shows("Postgres it is.")
    assert model.last.results == ["The user answered: Postgres"]


async def test_a_question_is_a_form_where_the_client_offers_one(launch, model, monkeypatch):
    asked = []

    async def create_elicitation(self, message, **_):
        asked.append(message)
        return {"action": "accept", "content": {"answer": "DuckDB, really"}}

    # The Python SDK still counts as unstable what the schema has made stable.
    connection = partial(ClientSideConnection, use_unstable_protocol=True)
    monkeypatch.setattr("tests.support.acp.ClientSideConnection", connection)
    monkeypatch.setattr(Editor, "create_elicitation", create_elicitation, raising=False)
    editor = await launch(capabilities={"elicitation": {"form": {}}})
    model.script(call("ask_user", question="Which database?", choices=["SQLite"]), "Fine.")
    await (await editor.new()).prompt("Set it up.")
    assert asked == ["Which database?"] and model.last.results == ["The user answered: DuckDB, really"]


async def test_a_background_command_is_read_later_and_ends_with_baton(editor, model, world):
    server = "echo $$ > pid; echo listening; while [ ! -e go ]; do sleep 0.02; done; echo served; touch said; sleep 300"
    session = await editor.new()
    model.script(call("shell", command=server, background=True), "Started.")
    await session.prompt("Serve.")
    job = model.last.results[0].split()[1]
    assert "is running" in model.last.results[0]
    world.write("go", "")
    await until(lambda: world.exists("said"))
    model.script(
        call("job_output", json.dumps({"job": job, "wait": 0.2})) + call("job_output", job="nope"), "Seen."
    )
    await session.prompt("Look.")
    assert "served" in model.last.results[0] and "No job" in model.last.results[1]
    assert sum("listening" in result for result in model.last.all_results) == 1
    assert await editor.quit() == 0
    await until(lambda: not is_running(int(world.read("pid"))), seconds=5)


async def test_a_background_command_can_be_stopped(editor, model, world):
    def stop_it(request):
        return call("job_output", job=request.results[0].split()[1], stop=True)

    model.script(call("shell", command="echo $$ > pid; sleep 300", background=True), stop_it, "Stopped.")
    await (await editor.new()).prompt("Serve.")
    assert "was stopped" in model.last.results[0]
    await until(lambda: not is_running(int(world.read("pid"))), seconds=5)
