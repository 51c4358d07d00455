"""A store that is damaged, another program's or from a newer version, met by each command."""

import json
import re
from random import Random

import pytest
from acp import RequestError

from acp_server.store import schema
from tests.cli.manage.seeding import ids, ok, refused, seed
from tests.lsp.editor import Editor as LspEditor
from tests.support.model import call

COMMANDS = (("chat", "Hi"), ("-c",), ("sessions", "list"), ("approvals", "list"), ("gateway", "run"))


def not_a_database(world, path):
    path.write_bytes(b"\0" * 100 + path.read_bytes()[100:])
    return "doctor --repair"


def cut_short(world, path):
    path.write_bytes(path.read_bytes()[:8192])
    return "doctor --repair"


def newer(world, path):
    world.sql("PRAGMA user_version = 2000")
    return "upgrade Baton"


def foreign(world, path):
    world.sql("PRAGMA application_id = 7")
    return "another program"


@pytest.mark.parametrize("spoil", [not_a_database, cut_short, newer, foreign])
async def test_every_surface_says_what_is_wrong_and_changes_no_byte(world, model, launch, spoil):
    seed(world, "s")
    advice = spoil(world, path := world.home / "state.db")
    before = path.read_bytes()
    for words in COMMANDS:
        assert advice in refused(await world.arun(*words)), words
    with pytest.raises(RequestError, match=advice):
        await (await (await launch()).new()).prompt("Hi")
    editor = await LspEditor(world).start()
    try:
        editor.open("a.py", "x = 1\n")
        await editor.says(advice)
    finally:
        await editor.close()
    editor.verify()
    assert advice in (await world.arun("doctor")).stdout
    assert path.read_bytes() == before and not model.requests


def test_an_unreadable_event_is_named_as_damage(world):
    seed(world, "s")
    world.sql("UPDATE events SET body = CAST('{\"type\":\"repl' AS BLOB) WHERE kind = 'replied'")
    for words in (("chat", "--session", "s", "Hi"), ("sessions", "show", "s"), ("sessions", "export", "s")):
        done = world.run(*words)
        assert done.returncode == 1 and "doctor --repair" in done.stderr, done


@pytest.mark.parametrize("number", range(4))
def test_doctor_saves_what_random_damage_leaves(world, model, number):
    for n in range(20):
        seed(world, f"s{n}", f"prompt {n} " + "filler " * 300)
    data, random = bytearray((path := world.home / "state.db").read_bytes()), Random(number)
    start = data.index(b"prompt %d " % random.randrange(20), len(data) // 2) // 4096 * 4096
    data[start : start + 2048] = random.randbytes(2048)
    path.write_bytes(data)
    model.otherwise = "Fine."
    assert "✗ Store" in world.run("doctor").stdout
    done = world.run("doctor", "--repair")
    assert done.returncode == 0, done
    assert world.path(re.search(r"kept as (.*)", done.stdout)[1]).read_bytes() == data
    kept = ids(world, "list")
    assert len(kept) >= 18
    reply = json.loads(ok(world.run("chat", "--json", "--session", kept[0], "Go on")))
    assert reply["assistant_text"] == "Fine."


async def test_an_editor_is_heard_again_once_the_store_works(world, model):
    seed(world, "s")
    world.write("a.txt", "saved\n")
    world.sql("PRAGMA user_version = 2000")
    editor = await LspEditor(world).start()
    try:
        (file := editor.open("a.txt")).type("saved", "typed")
        await editor.says("newer Baton")
        world.sql(f"PRAGMA user_version = {schema.VERSION}")
        await editor.holds(file, unsaved=True)
        model.script(
            call("read_file", path="a.txt"), call("edit_file", path="a.txt", old_text="typed", new_text="new")
        )
        model.script("Done.")
        ok(await world.arun("chat", "--yes", "Edit"))
        assert (file.text, world.read("a.txt")) == ("new\n", "saved\n")
    finally:
        await editor.close()
    editor.verify()
