"""Seeded mutations of what users and clients hand to Baton. Each is taken or refused by name; none crashes."""

import json
from random import Random

import pytest

from acp_server import config
from acp_server.acp import extensions
from acp_server.agent.context import roles, skills
from acp_server.agent.transfer.importing import import_file
from acp_server.errors import BatonError
from tests.cli.manage.seeding import in_store, ok
from tests.faults.test_fixture import restore
from tests.support.model import call

SETTINGS = b"""[model]\nprovider = "mine"\nname = "m"\neffort = "low"
[providers.mine]\ndialect = "openai"\nbase_url = "http://127.0.0.1:1/v1"\ncontext_window = 9000\nheaders = {a = "b"}
[network]\nretries = 1\nstall_seconds = 2.5\n[agent]\nmode = "plan"\n[mcp.git]\ncommand = "x"\nargs = ["a"]
[gateway.telegram]\nallow = [1, "two"]\n"""
ROLE = b'description = "Mine"\nprompt = """\nBe brief.\n"""\n[tools]\n'
ROLE += b'shell = "deny"\n"*" = "ask"\n[commands]\n"git push" = "deny"\n'
SKILL = b"---\nname: ship\ndescription: >\n  Ship it\nargument-hint: [version]\n---\n# Ship\nRun $ARGUMENTS\n"
SPLINTERS = (
    *(
        b"\0",
        b"\xff",
        b"\xef\xbb\xbf",
        b"\xed\xa0\xbd",
        b"\r",
        b"\n",
        b"\t",
        b'"',
        b"'",
        b"\\",
        b"[",
        b"]",
        b"{",
        b"}",
    ),
    *(
        b"=",
        b":",
        b",",
        b".",
        b"-",
        b"#",
        b"*",
        b"&",
        b"!!",
        b"? ",
        b"---\n",
        b"null",
        b"true",
        b"nan",
        b"inf",
    ),
    *(
        b"9" * 5000,
        b"1e999",
        b"1979-05-27",
        b'"\\ud83d"',
        b'"\\U00110000"',
        b"\\u0000",
        b"[[a]]\n",
        b"%YAML 9\n",
    ),
)
ODD = (None, True, -1, 2**63, 1e300, "", "\0", "../..", "x" * 5000, [], [None], [[0]], {}, {"type": "text"})


def mutated(random, data):
    for _ in range(random.randint(1, 3)):
        start = random.randrange(len(data) + 1)
        if random.random() < 0.5:  # a whole value, which still parses more often than not
            start = max(data.find(b"= ", start), data.find(b": ", start), -2) + 2
            end = data.find(b"\n", start)
        else:
            end = start + random.choice((0, 0, 1, 8))
        data = data[:start] + random.choice((b"", data[start : start + 20], *SPLINTERS)) + data[end:]
    return data


def with_an_odd_part(random, value):
    if not (isinstance(value, dict | list) and value) or random.random() < 0.1:
        return random.choice(ODD)
    copy, key = value.copy(), random.choice(list(value) if isinstance(value, dict) else range(len(value)))
    copy[key] = with_an_odd_part(random, value[key])
    return copy


@pytest.mark.parametrize(
    ("name", "sample", "load"),
    [
        ("config.toml", SETTINGS, config.load_settings),
        ("roles/mine.toml", ROLE, lambda home: roles.load(home, "mine")),
    ],
    ids=["settings", "role"],
)
def test_settings_and_roles(world, name, sample, load):
    path, random, taken = world.write(world.home / name, sample), Random(1), 0
    load(world.home)
    for _ in range(1500):
        path.write_bytes(mutated(random, sample))
        try:
            load(world.home)
            taken += 1
        except BatonError as error:
            assert str(path) in str(error)
    assert 0 < taken < 1500


def test_skills(world):
    path, random, taken = world.write(".agents/skills/ship/SKILL.md", SKILL), Random(1), 0
    for _ in range(1500):
        path.write_bytes(data := mutated(random, SKILL))
        found, problems = skills.discover(world.home, str(world.root))
        assert len(found) + len(problems) == 1 and all(str(path) in one for one in problems), data
        skills.listing(found).encode()  # half a character would spoil every request
        taken += len(found)
    assert 0 < taken < 1500


def test_imports(world):
    restore(world)
    lines = ok(world.run("sessions", "export", "--format", "jsonl", "Every kind of event")).splitlines()
    random, path, home, taken = Random(1), world.folder / "in.jsonl", world.folder / "other", 0

    async def import_each(store):
        nonlocal taken
        for number in range(250):
            parts = [json.loads(line) for line in lines]
            parts[0]["id"], at, to = (
                f"s{number}",
                random.randrange(len(parts)),
                random.randrange(1, len(parts)),
            )
            if random.random() < 0.3:
                parts.insert(to, parts.pop(at))
            else:
                parts[at] = with_an_odd_part(random, parts[at])
            path.write_text("".join(f"{json.dumps(part)}\n" for part in parts))
            try:
                taken += len(await import_file(store, str(path), lambda *_: None))
            except BatonError as error:
                assert "Cannot import" in error.summary

    in_store(home, import_each)
    assert 0 < taken < 250
    for words in (("audit",), ("sessions", "list", "--limit", 250), ("sessions", "export", "--all")):
        ok(world.run("--home", home, *words))


def test_acp_framing(world):
    random, lines = Random(1), []
    sample = b'{"jsonrpc": "2.0", "id": 1, "method": "session/list", "params": {"cursor": "1 a"}}'
    for _ in range(3000):
        odd = json.dumps(with_an_odd_part(random, json.loads(sample))).encode()
        lines.append(random.choice((odd, mutated(random, sample), random.randbytes(40))))
    server = world.start("acp", encoding=None)
    last = b'\n{"jsonrpc":"2.0","id":"last","method":"initialize","params":{"protocolVersion":1}}\n'
    output, errors = server.communicate(b"\n".join(lines) + last)
    replies = [json.loads(line) for line in output.splitlines()]
    assert (server.returncode, errors, world.log) == (0, b"", "")
    assert all(reply.keys() in ({"jsonrpc", "id", "result"}, {"jsonrpc", "id", "error"}) for reply in replies)
    assert any(reply["id"] == "last" and "result" in reply for reply in replies)


async def test_the_parameters_of_batons_own_methods(world, model, editor):
    model.script(call("write_file", path="a.txt", content="a"), "Done.")
    model.otherwise = "Hello."
    await (session := await editor.new()).prompt("Write it")
    ((approval,),) = world.sql("SELECT id FROM approvals")
    ours, here = {"sessionId": session.id}, {"cwd": str(world.root)}
    extras = {
        "steer": True,
        "mode": "ask",
        "environment": {"A": "b"},
        "unattended": {"approve": False, "reason": ""},
    }
    valid = {
        "_baton/answer": {"approvalId": approval, "option": "accept", "items": [0], "reason": "", "text": ""},
        "_baton/sessions": here | {"query": "write", "limit": 5},
        "_baton/find": here | {"name": "latest"},
        "_baton/pin": ours | {"pinned": True},
        "_baton/unqueue": ours | {"promptId": "a"},
        "_baton/files": here | {"query": "a"},
        "_baton/hunk": {"approvalId": approval, "item": 0},
        "_baton/comment": {"approvalId": approval, "item": 0, "text": "Shorter"},
        "_baton/changes": ours | {"turn": ""},
        "_baton/tasks": here,
        "_baton/task": ours | {"action": "stop"},
        "_baton/run_task": {"session": session.id, "by": "test", "environment": {}, "mcp": {}, "content": []},
        "_baton/refresh_options": ours,
        "_baton/providers": {"_meta": {}},
        "session/new": here
        | {"_meta": {"baton": {"source": "acp", "role": "coder", "model": "m", "title": "T"}}},
        "session/prompt": ours | {"prompt": [{"type": "text", "text": "Hi"}], "_meta": {"baton": extras}},
    }
    assert valid.keys() >= extensions.REQUESTS.keys()
    random = Random(1)
    for method in list(valid) * 40:
        if isinstance(params := with_an_odd_part(random, valid[method]), dict):
            assert "unexpectedly" not in str(await editor.request(method, **params)), (method, params)
