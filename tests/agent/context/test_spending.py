import json

import pytest

from tests.support.model import call, say, usage
from tests.support.steps import turn

PRICE = "[providers.openai]\nprice = { input = 10, output = 100 }\n"
LOOK = call("glob", pattern="*")


async def test_every_report_gives_tokens_and_cost_and_a_summary_counts(launch, model, world):
    world.configure(PRICE)
    model.script(LOOK + usage(10_000, 100), say("Done. " * 900) + usage(20_000, 900))
    report = json.loads((await world.arun("chat", "--json", "Go.")).stdout)
    spent = {"input_tokens": 30_000, "output_tokens": 1000, "cached_tokens": 0, "cost": pytest.approx(0.4)}
    assert report["usage"] == spent
    stats = json.loads((await world.arun("sessions", "stats", "--json")).stdout)
    assert {name: stats[name] for name in spent} == spent
    assert "$0.40" in (await world.arun("sessions", "stats")).stdout

    model.aside(say("Notes.") + usage(5000, 500), marker="notes from which")
    model.script(say("Yes.") + usage(0, 0))
    await world.arun("--resume", report["session_id"], stdin="More.\n/compress\n")
    editor = await launch()
    session = await editor.load(report["session_id"])
    assert "35,000 tokens in (0% cached), 1,500 out, $0.50" in (await session.prompt("/status")).text
    model.script(say("Yes.") + usage(10_000, 0))
    update = (await session.prompt("Again.")).of("usage_update")[-1]
    assert update["cost"] == {"amount": pytest.approx(0.6), "currency": "USD"}


def test_a_hosted_model_is_priced_from_the_table_and_an_unknown_one_is_not(model, world):
    costs = []
    for name in ("claude-sonnet-4-5", "scripted"):
        model.script(say("Done.") + usage(100_000, 10_000))
        costs.append(
            json.loads(world.run("chat", "--json", "Go.", env={"BATON_MODEL": name}).stdout)["usage"]["cost"]
        )
    assert costs == [pytest.approx(0.45), None]


@pytest.mark.parametrize("budget", ["budget_usd = 0.25", "budget_tokens = 25000"])
def test_a_budget_stops_the_turn_between_steps_and_the_next_prompt_goes_on(model, world, budget):
    world.configure(f"[agent]\n{budget}\n{PRICE}")
    model.script(*(call("glob", pattern=f"{n}*") + usage(10_000, 10) for n in range(3)))
    done = world.run("chat", "--json", "Go.")
    report = json.loads(done.stdout)
    assert report["stop_reason"] == "budget" and "budget" in done.stderr and len(model.requests) == 3
    model.script("Finished.")
    assert world.run("chat", "--session", report["session_id"], "Go on.").stdout == "Finished.\n"


async def test_sub_agents_count_towards_the_budget_but_once_in_the_totals(editor, model, world):
    world.configure("[agent]\nbudget_tokens = 5000\n")
    model.script(say("Found it.") + usage(9000, 0), marker="Find the parser")
    model.script(call("research", task="Find the parser") + usage(1000, 0))
    assert (await (await editor.new()).prompt("Go.")).stop == "max_turn_requests"
    assert world.sql("SELECT total(input_tokens) FROM sessions") == [(10_000,)]


async def test_a_budget_in_dollars_is_not_ignored_for_a_model_without_a_price(editor, model, world):
    world.configure("[agent]\nbudget_usd = 1\n")
    await turn(await editor.new(), LOOK)
    assert len(model.requests) == 1
