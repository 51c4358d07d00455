import pytest

from tests.support.model import NAME
from tests.support.steps import read, turn


def listing(**fields):
    return {"/v1/models": {"data": [{"id": "other", "max_model_len": 99_999}, {"id": NAME, **fields}]}}


SERVERS = {
    "vllm": listing(owned_by="vllm", max_model_len=6144),
    "llama.cpp": listing(owned_by="llamacpp", meta={"n_ctx_train": 40960})
    | {"/props": {"default_generation_settings": {"n_ctx": 6144}}},
    "ollama": listing(owned_by="library")
    | {"/api/ps": {"models": [{"name": f"{NAME}:latest", "context_length": 6144}]}},
    "lmstudio": listing(owned_by="organization_owner")
    | {
        "/api/v0/models": {"data": [{"id": NAME, "max_context_length": 40960, "loaded_context_length": 6144}]}
    },
}


@pytest.mark.parametrize("server", SERVERS)
async def test_results_are_sized_to_the_window_that_the_server_reports(editor, model, world, server):
    model.pages = SERVERS[server]
    world.write("a.txt", "a line of some length\n" * 1500)
    session = await editor.new()
    await turn(session, read("a.txt"))
    assert len(model.last.data) < 6144 * 4 and "a line of" in model.last.results[0]
    assert "of 6,144 tokens" in (await session.prompt("/status")).text
    assert len(world.sql("SELECT 1 FROM events WHERE kind = 'notice' AND instr(body, 'only 6,144')")) == 1


async def test_an_answer_that_makes_no_sense_leaves_the_usual_window(editor, model):
    model.pages = listing(owned_by="library", max_model_len="many") | {"/api/ps": {"models": [3, None]}}
    session = await editor.new()
    await turn(session)
    assert "of 128,000 tokens" in (await session.prompt("/status")).text
