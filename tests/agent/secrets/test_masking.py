"""Secrets are known by their value too: masked in all that is stored or sent, and never written back as masks."""

import json
import re
import sqlite3
import zlib
from contextlib import closing
from functools import reduce
from operator import add

import pytest

from tests.support.acp import HOLD, REJECT
from tests.support.model import call
from tests.support.steps import edit, read, shell, turn, write
from tests.support.world import until

TOKEN = "gh" + "p_" + "q7Zk" * 9
PLAIN = "plain" + "words"  # of no shape that could be recognised
MASK = re.compile(r"\[secret:\w+\]")


def stored(world):
    """All in the home, with the store's compressed texts unpacked."""
    with closing(sqlite3.connect(world.home / "state.db")) as db:
        texts = [zlib.decompress(data) for (data,) in db.execute("SELECT data FROM texts")]
    return str(
        [
            texts,
            [path.read_bytes() for path in world.home.rglob("*") if path.is_file()],
        ]
    )


async def published(world):
    exports = [("sessions", "export", "latest", "--format", kind) for kind in ("jsonl", "markdown")]
    runs = [await world.arun(*words) for words in (*exports, ("audit",), ("audit", "--json"))]
    assert [run.stderr for run in runs if run.returncode] == []
    return "".join(run.stdout for run in runs)


async def test_tokens_in_ordinary_files_are_neither_sent_nor_stored(editor, model, world):
    world.write("AGENTS.md", f"Deploy with {TOKEN}.\n")
    world.write("deploy.sh", f'curl -H "token {TOKEN}" https://me:{PLAIN}@example.invalid/\n')
    session = await editor.new()
    await turn(session, call("grep", pattern="curl") + read("deploy.sh") + shell("cat deploy.sh"))
    assert len(model.last.results) == 3
    assert all("curl" in result and MASK.search(result) for result in model.last.results)
    attached = {"type": "resource", "resource": {"uri": "file:///a.sh", "text": f"attached {TOKEN}"}}
    model.script("Seen.")
    await editor.request("session/prompt", sessionId=session.id, prompt=[attached])
    assert "attached [secret:" in model.last.text
    everything = model.last.text + stored(world) + str(editor.received)
    assert not re.findall(f".{{0,80}}(?:{TOKEN}|{PLAIN})", everything)


async def test_a_search_skips_files_that_are_secret_by_name(editor, model, world):
    names = (".envrc", ".env~", "#.env#", ".npmrc.bak", "a.auto.tfvars", ".mcp.json", ".baton/config.toml")
    for name in (*names, "example.tfvars", "notes.txt~"):
        world.write(name, f"# needle {PLAIN if name in names else name}\n")
    await turn(await editor.new(), call("grep", pattern="needle"))
    assert PLAIN not in model.last.text
    assert "needle example.tfvars" in model.last.text and "needle notes.txt~" in model.last.text


async def test_an_allowed_read_shows_all_but_batons_own_key(editor, model, world):
    world.write(".env", f"GITHUB={TOKEN}\nOTHER={PLAIN}\nMINE={model.key}\n")
    assert await turn(await editor.new(), read(".env")) == 1
    assert TOKEN in model.last.results[0] and PLAIN in model.last.results[0]
    assert model.key not in model.last.text + stored(world)
    shared = await published(world)
    assert not [value for value in (TOKEN, PLAIN, model.key) if value in shared]


async def test_values_from_the_environment_and_the_settings_are_masked(launch, model, world):
    values = [f"{PLAIN}-{number}-of-three" for number in range(3)]
    world.write(".env", f"DB_PASSWORD='{values[0]}'\nREGION=north-and-south\n")
    world.write(world.home / "credentials.json", json.dumps({"https://example.invalid": values[1]}))
    world.write("notes.txt", " ".join([*values, "north-and-south"]))
    await turn(await (await launch(env={"DEPLOY_TOKEN": values[2]})).new(), read("notes.txt"))
    assert PLAIN not in model.last.text and "north-and-south" in model.last.text


@pytest.mark.parametrize("tool", ["edit_file", "write_file"])
async def test_a_change_that_quotes_a_mask_keeps_the_real_value_and_can_be_undone(tool, editor, model, world):
    before = f'a = "{TOKEN}"\nb = "{model.key}"\nc = "[sealed:{"0" * 12}:00]"\n'
    path = world.write("keys.py", before)
    session = await editor.new(mode="accept-edits")
    await turn(session, read("keys.py"))
    shown = re.sub(r"(?m)^\d+\t", "", model.last.results[0])
    assert len(MASK.findall(shown)) == 2
    world.write("keys.py", before := before + "typed = 1\n")
    wanted = shown.replace("a =", "first =").replace("b =", "second =")
    await turn(session, edit("keys.py", shown, wanted) if tool == "edit_file" else write("keys.py", wanted))
    assert path.read_text() == before.replace("a =", "first =").replace("b =", "second =")
    assert TOKEN not in model.last.text + stored(world) and model.key not in stored(world)
    await session.prompt("/undo")
    assert path.read_text() == before


async def test_a_mask_that_stands_for_nothing_there_is_refused(editor, model, world):
    path = world.write("keys.py", f'a = "{TOKEN}"\n')
    session = await editor.new(mode="auto")
    await turn(session, read("keys.py"))
    mask = MASK.findall(model.last.results[0])[0]
    steps = write("other.py", mask), write("keys.py", mask[:-3] + "]"), shell(f"echo '{mask}' > keys.py")
    await turn(session, reduce(add, steps))
    assert all("hides a secret" in result for result in model.last.results)
    assert path.read_text() == f'a = "{TOKEN}"\n' and not (world.root / "other.py").exists()


async def test_a_rejected_overwrite_of_env_leaves_no_value_behind(editor, model, world):
    world.write(".env", f"PIN=x91q\nWORD={PLAIN}\n# was: {PLAIN}\nKEPT=y82r\n")
    editor.answer = REJECT
    assert await turn(await editor.new(), write(".env", "DEBUG=1\n")) == 1
    shared = await published(world)
    assert "-WORD=[secret:" in shared
    assert not [value for value in ("x91q", PLAIN, "y82r") if value in shared + stored(world)]


async def test_what_an_older_release_stored_is_masked_on_its_way_out(editor, model, world):
    text = f"PIN=x91q\nWORD={PLAIN}\n"
    world.write(".env", text)
    editor.answer = REJECT
    await turn(await editor.new(), write(".env", "DEBUG=1\n"))
    with closing(sqlite3.connect(world.home / "state.db")) as db, db:
        event = json.loads(db.execute("SELECT body FROM events WHERE kind = 'proposed'").fetchone()[0])
        event["approval"]["items"][0]["hunk"]["old"] = text.splitlines(keepends=True)
        event["approval"]["summary"] += model.key
        db.execute("UPDATE events SET body = ? WHERE kind = 'proposed'", (json.dumps(event).encode(),))
        db.execute("UPDATE texts SET data = ?", (zlib.compress(text.encode()),))
    shared = await published(world)
    assert not [value for value in ("x91q", PLAIN, model.key) if value in shared]
    await world.arun("sessions", "export", "latest", "--output", str(file := world.folder / "a.jsonl"))
    imported = await world.arun("--profile", "other", "sessions", "import", str(file))
    assert "Imported 1 session" in imported.stdout, imported.stderr


async def test_git_history_shows_no_value_of_a_committed_env(editor, model, world):
    for value in (PLAIN, "x91q"):
        world.write(".env", f"WORD={PLAIN}\n" + "SAME=y82r\n" * 5 + f"LAST={value}\n")
        world.write("z.txt", f"public={value[0]}\n")
        world.commit()
    steps = shell("git log -p"), shell("git log -p --oneline --color=always"), shell("git log -p --graph")
    assert await turn(await editor.new(mode="auto"), reduce(add, steps)) == 0
    assert all("public=x" in result and "LAST=" in result for result in model.last.results)
    assert not [value for value in ("x91q", PLAIN, "y82r") if value in model.last.text]


async def test_tracked_secrets_break_neither_git_nor_npm_in_the_sandbox(editor, model, world):
    world.write(".npmrc", f"engine-strict=true\n//example.invalid/:_authToken={PLAIN}\n")
    for name in (".env", "sub/.npmrc", "a.js"):
        world.write(name, "fund=false\n")
    world.commit()
    world.write("a.js", "changed\n")
    world.write("show.sh", "cat .npmrc sub/.npmrc\n")
    steps = shell("git diff && git status -suno && expr 1 + 1"), shell("sh show.sh")
    assert await turn(await editor.new(mode="auto"), reduce(add, steps)) == 0
    assert model.last.results[0].endswith("+changed\n M a.js\n2") and "npmrc" not in model.last.results[0]
    assert model.last.results[1] == "engine-strict=true\nfund=false"


@pytest.mark.parametrize("key_lost", [False, True])
async def test_a_change_that_waits_through_a_restart_never_lands_as_a_mask(key_lost, launch, model, world):
    path = world.write("keys.py", f'a = "{TOKEN}"\n')
    editor = await launch(answer=HOLD)
    session = await editor.new()
    await turn(session, read("keys.py"))
    mask = MASK.findall(model.last.results[0])[0]
    model.script(edit("keys.py", f'a = "{mask}"', f'b = "{mask}"'), "Done.")
    waiting = session.start("Go.")
    await editor.question()
    await editor.kill()
    waiting.cancel()
    [approval] = json.loads((await world.arun("approvals", "list", "--json")).stdout)
    assert TOKEN not in str(approval) + stored(world)
    if key_lost:
        (world.home / "seal.key").unlink()
    await world.arun("approvals", "accept", approval["id"])
    assert path.read_text() == ("a" if key_lost else "b") + f' = "{TOKEN}"\n'


async def test_an_export_with_masks_is_still_known_as_the_same_session(editor, model, world):
    model.script("Noted.")
    await (await editor.new()).prompt(f"Use {TOKEN}")
    assert TOKEN in model.last.text
    await world.arun("sessions", "export", "latest", "--output", str(file := world.folder / "a.jsonl"))
    assert TOKEN not in file.read_text()
    assert "already here" in (await world.arun("sessions", "import", str(file))).stdout


async def test_long_and_background_output_is_masked_in_its_files_too(editor, model, world):
    world.write("token.txt", TOKEN)
    halves = "head -c 9 token.txt; sleep 0.1; tail -c +10 token.txt; echo"
    await turn(await editor.new(), shell(f"seq 9000; {halves}; seq 9000") + shell(halves, background=True))
    logs = [path.read_text() for path in (world.home / "output").rglob("*.log")]
    assert len(logs) == 2 and all(MASK.search(log) for log in logs)
    assert TOKEN[9:] not in str([logs, editor.received, model.last.text])


async def test_a_committed_value_is_masked_without_the_heading_of_its_patch(editor, model, world):
    world.write("api/.env", f"DB={PLAIN}-and-more\n")
    world.commit()
    world.write("api/.env", "DB=\n")
    world.commit()
    await turn(
        await editor.new(mode="auto"), shell("git log -p | grep DB= | cat") + shell("git grep DB= HEAD~")
    )
    assert all(MASK.search(result) for result in model.last.results) and PLAIN not in model.last.text


async def test_a_checkpoint_holds_no_key_yet_brings_it_back(editor, model, world):
    (path := world.root / "notes.txt").write_bytes(data := f"é {model.key} {TOKEN}\r\n".encode("latin-1"))
    session = await editor.new(mode="auto")
    await turn(session, shell("rm notes.txt"))
    assert not path.exists() and model.key not in stored(world)
    await session.prompt("/undo")
    await until(path.exists)
    assert path.read_bytes() == data and model.key not in stored(world) and TOKEN not in stored(world)


async def test_the_key_in_a_utf_16_file_is_masked_in_a_commands_output(editor, model, world):
    world.write("settings.ini", f"key={model.key}\r\n".encode("utf-16"))
    await turn(await editor.new(), shell("cat settings.ini; touch made"))
    assert MASK.search(model.last.news) and model.key not in model.last.news.replace("\0", "")
    assert model.key not in stored(world).replace("\\x00", "").replace("\\\\u0000", "")
