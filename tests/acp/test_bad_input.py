"""Each mistake gets an error that names its cause; the server stays up and the session is intact."""

import asyncio
import json
import re

import pytest
from acp import RequestError

from tests.support.model import TITLE, fail

PARSE, INVALID, NO_METHOD, BAD_PARAMS, AUTH, NOT_FOUND = -32700, -32600, -32601, -32602, -32000, -32002


@pytest.fixture
async def session(model, editor):
    """A session with one exchange, which must be able to go on from it after the test."""
    model.script("Hello.")
    made = await editor.new()
    await made.prompt("Remember this")
    await made.latest("session_info_update")
    yield made
    model.script("Still here.")
    assert (await made.prompt("And now?")).text == "Still here."
    assert "Remember this" in model.last.prompts[0] and model.last.replies == ["Hello."]
    assert [found.title for found in await editor.sessions()] == [TITLE]


async def test_lines_that_are_no_message(editor, session):
    lines = {
        b'{"jsonrpc": ': PARSE,
        b"\xff\xfe": PARSE,
        b"[" * 100_000: PARSE,
        b"[]": INVALID,
        b"7": INVALID,
        b"{}": INVALID,
        b'{"jsonrpc": "2.0", "id": {}, "method": "session/list"}': INVALID,
        b"x" * (65 << 20): INVALID,
    }
    for line, code in lines.items():
        await editor.write(b"\r\n" + line + b"\n")
        assert (await editor.response(None))["error"]["code"] == code, line[:40]


async def test_stray_notifications_and_responses_get_no_reply(editor, session):
    before = len(editor.received)
    await editor.write(
        b'{"jsonrpc": "2.0", "method": "no/such"}\n'
        b'{"jsonrpc": "2.0", "method": "session/cancel", "params": {"sessionId": "nope"}}\n'
        b'{"jsonrpc": "2.0", "method": "$/cancel_request", "params": {"requestId": 99}}\n'
        b'{"jsonrpc": "2.0", "id": 99, "result": {}}\n'
    )
    await editor.sessions()
    assert len(editor.received) == before + 1


async def test_requests_that_are_wrong(world, editor, session):
    here, ours, nope = (
        {"cwd": str(world.root), "mcpServers": []},
        {"sessionId": session.id},
        {"sessionId": "nope"},
    )
    audio = {"type": "audio", "data": "", "mimeType": "audio/wav"}
    mistakes = [
        ("no/such", {}, NO_METHOD, "no/such"),
        ("_baton/no_such", {}, NO_METHOD, "no_such"),
        ("authenticate", {"methodId": "magic"}, BAD_PARAMS, "magic"),
        ("session/new", {"mcpServers": []}, BAD_PARAMS, "cwd"),
        ("session/new", here | {"cwd": 7}, BAD_PARAMS, "cwd"),
        ("session/new", here | {"cwd": "project"}, BAD_PARAMS, "absolute"),
        ("session/new", here | {"cwd": "/a\0b"}, BAD_PARAMS, ""),
        ("session/new", here | {"cwd": str(world.path("absent"))}, BAD_PARAMS, "absent"),
        ("session/new", here | {"cwd": str(world.write("a-file", ""))}, BAD_PARAMS, "a-file"),
        ("session/new", here | {"additionalDirectories": ["lib"]}, BAD_PARAMS, "absolute"),
        ("session/load", here | nope, NOT_FOUND, "nope"),
        ("session/resume", here | nope, NOT_FOUND, "nope"),
        ("session/load", here | ours | {"cwd": "."}, BAD_PARAMS, "absolute"),
        ("session/list", {"cursor": "made up"}, BAD_PARAMS, "cursor"),
        ("session/list", {"cwd": "."}, BAD_PARAMS, "absolute"),
        ("session/prompt", nope | {"prompt": []}, NOT_FOUND, "nope"),
        ("session/prompt", ours, BAD_PARAMS, "prompt"),
        ("session/prompt", ours | {"prompt": []}, BAD_PARAMS, "empty"),
        ("session/prompt", ours | {"prompt": [{"type": "text", "text": " \n"}]}, BAD_PARAMS, "empty"),
        ("session/prompt", ours | {"prompt": [audio]}, BAD_PARAMS, "audio"),
        ("session/set_mode", ours | {"modeId": "yolo"}, BAD_PARAMS, "yolo"),
        ("session/set_config_option", ours | {"configId": "hue", "value": "red"}, BAD_PARAMS, "hue"),
        ("session/set_title", nope | {"title": "x"}, NOT_FOUND, "nope"),
    ]
    poor = []
    for method, params, code, word in mistakes:
        error = (await editor.request(method, **params)).get("error", {})
        if error.get("code") != code or word not in error["message"]:
            poor.append((method, params, error))
    assert poor == []


async def test_a_large_prompt_and_half_an_emoji_get_through(model, editor):
    model.script("Read.")
    session = await editor.new()
    text = "word " * 60_000 + "\0\ud83d"
    reply = await editor.request(
        "session/prompt", sessionId=session.id, prompt=[{"type": "text", "text": text}]
    )
    assert reply["result"]["stopReason"] == "end_turn" and text[:-1] in model.last.prompts[-1]


async def test_a_bad_setting_is_named_until_it_is_mended(world, editor, session):
    mistakes = {
        "[agent]\nmax_stepz = 3": "agent.max_steps",
        "[agnet]": "`agent`",
        '[agent]\nmode = "yolo"': "accept-edits",
        '[agent]\nmax_steps = "many"': "agent.max_steps",
        "[agent\n": "line 1",
    }
    for text, named in mistakes.items():
        path = world.configure(text)
        for attempt in (editor.new(), session.prompt("Hi")):
            with pytest.raises(RequestError) as refused:
                await attempt
            assert named in str(refused.value) and str(path) in str(refused.value)
    path.unlink()


async def test_a_server_started_with_a_bad_setting_can_still_say_so(world, launch):
    world.configure("[agent]\nmax_stepz = 3")
    with pytest.raises(RequestError, match="max_stepz"):
        await (await launch()).new()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
async def test_settings_as_windows_saves_them(world, launch, encoding):
    world.configure('# réglages\r\n[agent]\r\nmode = "plan"\r\n'.encode(encoding))
    assert (await (await launch()).new()).opened.modes.current_mode_id == "plan"


async def test_a_wrong_key_is_named_and_not_shown(model, session):
    right, model.key = model.key, "another-key"
    with pytest.raises(RequestError, match="BATON_API_KEY") as refused:
        await session.prompt("Hi")
    assert refused.value.code == AUTH
    model.key = right
    model.script(fail(401, f"Incorrect API key provided: {right}"))
    with pytest.raises(RequestError) as refused:
        await session.prompt("Hi")
    assert right not in f"{refused.value} {refused.value.data}"


async def test_a_dead_provider_is_named_and_the_prompt_is_kept(model, world, launch):
    world.configure("[network]\nretries = 0")
    model.close()
    session = await (await launch()).new()
    with pytest.raises(RequestError, match=r"127\.0\.0\.1"):
        await session.prompt("Do not lose this")
    assert (await (await launch()).load(session.id)).typed == "Do not lose this"


@pytest.mark.parametrize("fault", ["damaged", "not-a-folder"])
async def test_a_home_that_cannot_be_used_is_named_and_left_alone(world, launch, fault):
    path = world.write(world.home / "state.db" if fault == "damaged" else world.home, "not a database " * 99)
    editor = await launch()
    with pytest.raises(RequestError, match=re.escape(str(path))):
        await (await editor.new()).prompt("Hi")
    assert world.read(path) == "not a database " * 99


def spoiled(value):
    """`value` with one of its parts replaced by something odd, in every way."""
    yield from (None, True, -1, 10**30, "", "\0", "\ud83d", "/" + "x" * 5000, [], [None], {})
    parts = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for key, part in parts:
        for odd in spoiled(part):
            yield value | {key: odd} if isinstance(value, dict) else [*value[:key], odd, *value[key + 1 :]]


async def test_no_field_of_any_request_can_cause_an_internal_error(model, world, editor):
    model.otherwise = "Hello."
    session = await editor.new()
    await session.prompt("Hi")
    ours, text = {"sessionId": session.id}, {"type": "text", "text": "Hi"}
    here = {"cwd": str(world.root), "mcpServers": [], "additionalDirectories": [str(world.user)]}
    here |= {"systemPrompt": {"mode": "append", "content": [text]}, "_meta": {"baton": {"repin": False}}}
    blocks = [
        {"type": "image", "mimeType": "image/png", "data": "AAAA"},
        {"type": "resource_link", "name": "a", "uri": "file:///a"},
        {"type": "resource", "resource": {"uri": "file:///a", "blob": "AAAA", "mimeType": "image/png"}},
    ]
    requests = [
        ("session/new", here),
        ("session/resume", here | ours),
        ("session/list", {"cwd": str(world.root), "cursor": "1 a"}),
        *(("session/prompt", ours | {"prompt": [block]}) for block in (text, *blocks)),
        ("session/set_mode", ours | {"modeId": "ask"}),
        ("session/set_config_option", ours | {"configId": "role", "value": "none"}),
        ("session/set_title", ours | {"title": "A title"}),
        ("session/delete", {"sessionId": "nope"}),
        ("initialize", {"protocolVersion": 1, "clientCapabilities": {"fs": {}}, "clientInfo": {"name": "a"}}),
    ]
    crashes = []
    for method, valid in requests:
        replies = [
            (params, editor.request(method, **params))
            for params in spoiled(valid)
            if isinstance(params, dict)
        ]
        for (params, _), reply in zip(replies, await asyncio.gather(*(r for _, r in replies)), strict=True):
            if "unexpected" in reply.get("error", {}).get("message", ""):
                crashes.append((method, str(params)[:200], reply["error"]["message"][:200]))
    assert crashes == []
    assert (await (await editor.load(session.id)).prompt("Again")).stop == "end_turn"


def test_requests_piped_in_are_answered_before_the_exit(world):
    requests = [("initialize", {"protocolVersion": 1}), ("session/list", {})]
    lines = [{"jsonrpc": "2.0", "id": n, "method": m, "params": p} for n, (m, p) in enumerate(requests)]
    done = world.run("acp", stdin="\ufeff" + "\r\n".join(map(json.dumps, lines)))
    replies = [json.loads(line) for line in done.stdout.splitlines()]
    assert done.returncode == 0 and [reply["id"] for reply in replies if "result" in reply] == [0, 1]


@pytest.mark.parametrize("data", ["not base64!", "AAAA"])
async def test_a_false_image_is_refused_before_it_can_spoil_the_session(editor, world, data):
    session = await editor.new()
    image = {"type": "image", "mimeType": "image/png", "data": data}
    reply = await editor.request("session/prompt", sessionId=session.id, prompt=[image])
    assert "PNG, JPEG" in reply["error"]["message"] and not await editor.sessions()
