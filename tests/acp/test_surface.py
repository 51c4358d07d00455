"""The rest of ACP version 1: all that `initialize` advertises works."""

import base64

import pytest
from acp import RequestError
from acp import schema as sdk

from tests.support.acp import REJECT
from tests.support.model import NAME, ScriptedModel, call, say, stall, think
from tests.support.world import until

PICTURE = base64.b64encode(b"\x89PNG\r\n\x1a\n" + bytes(20)).decode()


def option(options, name):
    return next(found for found in options if found.id == name)


async def test_a_client_of_a_later_version_is_offered_version_one(editor):
    reply = (await editor.request("initialize", protocolVersion=7))["result"]
    assert (reply["protocolVersion"], reply["agentInfo"]["name"]) == (1, "baton")
    assert {"list", "resume", "close", "delete"} <= reply["agentCapabilities"]["sessionCapabilities"].keys()
    assert "terminal" not in [method.get("type") for method in reply["authMethods"]]  # it did not offer one


async def test_set_up_status_and_logout(model, world, launch):
    world.forget_model()
    editor = await launch()
    [method] = editor.initialized.auth_methods
    assert (await editor.sdk.auth_status()).state == "unauthenticated"
    for attempt in (editor.new(), editor.sdk.authenticate(method_id=method.id)):
        with pytest.raises(RequestError, match="baton setup") as refused:
            await attempt
        assert refused.value.code == RequestError.auth_required().code

    provider = f'[providers.mine]\nbase_url = "{model.url}"\napi_key_env = "UNSET_KEY"'
    world.configure(f'[model]\nprovider = "mine"\nname = "{NAME}"\n{provider}')
    keys = world.write(world.home / "credentials.json", f'{{"{model.url}": "{model.key}"}}')
    await editor.sdk.authenticate(method_id=method.id)
    assert (await editor.sdk.auth_status()).state == "authenticated"
    model.script("Hello.")
    assert (await (await editor.new()).prompt("Hi")).text == "Hello."

    await editor.sdk.logout()
    assert (await editor.sdk.auth_status()).state == "unauthenticated" and not keys.exists()


async def test_load_replays_before_its_reply_and_resume_replays_nothing(model, launch):
    model.script(think("Hmm.") + say("One."), "Two.", "Three.")
    session = await (await launch()).new()
    await session.prompt("first")
    await session.prompt("second")
    loaded = await (await launch()).load(session.id)
    said = [u["content"]["text"] for u in loaded.updates if u["sessionUpdate"].endswith("_chunk")]
    assert said == ["first", "Hmm.", "One.", "second", "Two."]
    resumed = await (await launch()).resume(session.id)
    await resumed.prompt("third")
    assert (resumed.typed, resumed.text) == ("", "Three.") and model.last.replies == ["One.", "Two."]


async def test_the_list_is_paged_newest_first_and_steady_while_it_grows(model, editor):
    async def add():
        session = await editor.new()
        await session.prompt("Hi")
        return session.id

    model.otherwise = "Hello."
    ids = [await add() for _ in range(53)]
    first = await editor.sdk.list_sessions()
    await add()
    rest = await editor.sdk.list_sessions(cursor=first.next_cursor)
    assert first.next_cursor and not rest.next_cursor
    assert [session.session_id for session in first.sessions + rest.sessions] == ids[::-1]


async def test_close_cancels_the_turn_and_keeps_the_session(model, editor):
    model.script(say("Working") + stall(), "Back.")
    session = await editor.new()
    running = session.start("Go")
    await session.shows("Working")
    await session.close()
    assert (await running).stop == "cancelled"
    with pytest.raises(RequestError, match=session.id):
        await session.prompt("Again")
    assert (await (await editor.resume(session.id)).prompt("Again")).text == "Back."


async def test_delete_leaves_nothing_and_a_follower_cannot_bring_it_back(model, world, launch):
    editor = await launch()
    model.script("Hello.")
    session = await editor.new()
    await session.prompt("A confidential phrase")
    follower = await (await launch()).resume(session.id)
    for _ in range(2):
        await editor.sdk.delete_session(session_id=session.id)
    for attempt in (editor.load(session.id), follower.prompt("Still there?")):
        with pytest.raises(RequestError, match=session.id):
            await attempt
    assert await editor.sessions() == []
    await follower.editor.quit()
    await editor.quit()
    assert not [path for path in world.home.glob("state.db*") if b"confidential" in path.read_bytes()]


async def test_every_change_of_mode_is_sent_and_the_last_is_kept(model, launch):
    editor = await launch()
    session = await editor.new()
    assert session.opened.modes.current_mode_id == "ask"
    assert [mode.id for mode in session.opened.modes.available_modes] == [
        "ask",
        "accept-edits",
        "auto",
        "draft",
        "plan",
    ]
    await session.set_mode("auto")
    reply = await editor.sdk.set_config_option(session_id=session.id, config_id="mode", value="accept-edits")
    assert option(reply.config_options, "mode").current_value == "accept-edits"
    model.script("Hello.")
    await session.prompt("/mode plan")
    await session.prompt("Hi")
    assert [u["currentModeId"] for u in session.of("current_mode_update")] == ["auto", "accept-edits", "plan"]
    assert (await (await launch()).load(session.id)).opened.modes.current_mode_id == "plan"


async def test_an_approved_plan_leaves_plan_mode(model, world, editor):
    model.script(
        call("propose_plan", plan="Write a.txt"), call("write_file", path="a.txt", content=""), "Done."
    )
    turn = await (await editor.new(mode="plan")).prompt("Plan it")
    assert "Write a.txt" in str(editor.questions[0].call) and world.exists("a.txt")
    assert turn.of("current_mode_update")[-1]["currentModeId"] != "plan"


async def test_switching_provider_keeps_the_talk_and_withholds_the_reasoning_and_the_key(
    model, world, launch
):
    with ScriptedModel(key="the-other-key") as other:
        provider = f'dialect = "responses"\nbase_url = "{other.url}"\napi_key_env = "OTHER"\nmodels = ["big"]'
        world.configure(f"[providers.other]\n{provider}")
        world.use("anthropic")
        world.env["OTHER"] = other.key
        model.script(think("Private musing") + call("glob", pattern="*"), "One.")
        other.script("Two.", "Three.")
        editor = await launch()
        session = await editor.new()
        await session.prompt("first")
        assert "other/big" in [
            choice.value for choice in option(session.opened.config_options, "model").options
        ]
        await editor.sdk.set_config_option(session_id=session.id, config_id="model", value="other/big")
        assert (await session.prompt("second")).text == "Two."
        assert (other.last.model, other.last.replies[-1]) == ("big", "One.")
        assert b"Private musing" not in other.last.data and model.key not in str(other.last.headers)
        assert (await (await (await launch()).resume(session.id)).prompt("third")).text == "Three."
    other.verify()


@pytest.mark.parametrize(("mode", "keeps_ours"), [("append", True), ("override", False)])
async def test_the_clients_system_prompt(model, launch, mode, keeps_ours):
    model.otherwise = "Arr."
    prompt = sdk.SystemPrompt(mode=mode, content=[{"type": "text", "text": "Speak like a pirate."}])
    session = await (await launch()).new(system_prompt=prompt)
    await session.prompt("Hi")
    assert (
        "Speak like a pirate." in model.last.system and ("You are Baton" in model.last.system) == keeps_ours
    )
    await (await (await launch()).resume(session.id)).prompt("Again")
    assert model.last.system == model.requests[0].system


async def test_an_additional_directory_counts_as_inside_until_it_is_left_out(model, world, launch):
    extra = world.write(world.folder / "library/notes.txt", "shared words\n").parent
    editor = await launch(answer=REJECT)
    model.script(*[call("read_file", path=str(extra / "notes.txt")), "Done."] * 2)
    session = await editor.new(additional_directories=[str(extra)])
    await session.prompt("Read it")
    assert "shared words" in model.last.results[0] and not editor.questions
    assert str(extra) in model.requests[0].text
    assert (await editor.sessions())[0].additional_directories == [str(extra)]
    await (await editor.resume(session.id)).prompt("Again")
    assert len(editor.questions) == 1


@pytest.mark.parametrize("dialect", ["openai", "anthropic", "responses"])
async def test_images_and_context_reach_the_model(model, world, launch, dialect):
    world.use(dialect)
    world.write("shot.png", base64.b64decode(PICTURE))
    model.script(call("read_file", path="shot.png") + call("glob", pattern="*"), "Seen.")
    await (await (await launch()).new()).prompt(
        "Look",
        {"type": "image", "mimeType": "image/png", "data": PICTURE},
        {"type": "resource", "resource": {"uri": "file:///selection.py", "text": "selected = True"}},
        {"type": "resource_link", "name": "notes", "uri": world.write("notes.md", "").as_uri()},
    )
    assert model.last.images == [PICTURE, PICTURE]
    assert all(part in model.last.prompts[0] for part in ("selection.py", "selected = True", "notes.md"))


async def test_the_plan_is_shown_and_loaded_again(model, launch):
    steps = [{"content": "Read", "status": "completed"}, {"content": "Fix", "status": "in_progress"}]
    model.script(call("update_plan", steps=steps), "Done.")
    session = await (await launch()).new()
    await session.prompt("Go")
    for view in (session, await (await launch()).load(session.id)):
        assert [
            {key: e[key] for key in ("content", "status")} for e in view.of("plan")[-1]["entries"]
        ] == steps


async def test_a_client_that_offers_nothing_gets_only_the_baseline(model, world, launch):
    editor = await launch(capabilities={"session": None, "auth": {}})
    world.configure("[agent]\nmax_steps = 2")
    world.write("a.txt", "old\n")
    model.script(call("read_file", path="a.txt"), call("write_file", path="a.txt", content="new\n"))
    session = await editor.new()
    await session.prompt("Go")
    await until(lambda: "limit" in session.text, "the notice, as text")
    assert {m["method"] for m in editor.received if "method" in m} == {
        "session/update",
        "session/request_permission",
    }
    assert not session.of("notice") and world.read("a.txt") == "new\n"
