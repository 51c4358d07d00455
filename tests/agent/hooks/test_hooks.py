import json

import pytest

from tests.support.acp import REJECT
from tests.support.steps import edit, read, shell, turn, write

FORMAT = """[hooks]
after_edit = { files = "*.py", command = 'tidy=$(tr -s " " <"$BATON_FILE"); echo "$tidy" >"$BATON_FILE"' }
"""


async def test_formatting_is_known_to_the_model_and_to_undo(editor, model, world):
    world.configure(FORMAT)
    world.write("a.py", before := "one = 1\n\n\n\nfar  =  0\n")
    session, odd = await editor.new(mode="accept-edits"), "-x $(touch sprung) ';.py"
    steps = edit("a.py", "one = 1", "one   =   2") + write(odd, "a   b\n") + write("c.txt", "a   b\n")
    await turn(session, read("a.py"), steps, edit("a.py", "far = 0", "far = 9"))
    assert "-one   =   2\n+one = 2" in model.last.text and "+far = 0" in model.last.text
    assert world.read("a.py") == "one = 2\n\n\n\nfar = 9\n" and not world.exists("sprung")
    assert (world.read(odd), world.read("c.txt")) == ("a b\n", "a   b\n")
    await session.prompt("/undo")
    assert world.read("a.py") == before and not world.exists(odd)


async def test_in_a_draft_it_formats_before_the_review(launch, model, world):
    world.configure(FORMAT + "turn_end = 'grep -q \"one = 2\" a.py && grep -q turn_end'")
    world.write("a.py", "one = 1\n")
    session = await (await launch(answer=REJECT)).new(mode="draft")
    await turn(session, read("a.py"), edit("a.py", "one = 1", "one   =   2"))
    assert world.read("a.py") == "one = 1\n" and "+one = 2" in model.last.text
    await session.prompt("/accept")
    assert world.read("a.py") == "one = 2\n"


async def test_nothing_is_written_under_an_unsaved_buffer(launch, world):
    world.configure(FORMAT)
    path = world.write("a.py", "one  =  1\n")
    session = await (await launch(buffers={str(path): "one  =  1\n"}, saves=False)).new()
    await turn(session, read("a.py"), edit("a.py", "1", "2"))
    assert world.read("a.py") == "one  =  1\n" and "unsaved changes" in session.notices


async def test_a_call_is_refused_before_anyone_is_asked(editor, model, world):
    world.configure("""[hooks]
        before_tool = [
          { tools = "shell", command = "if grep -q deploy; then echo Not on Fridays; exit 2; fi" },
          { tools = "*_file", files = "gen/**", command = "no-such-guard" },
        ]
        after_tool = { tools = "shell", command = "cat >>calls.json; echo Mind the logs; false" }
    """)
    calls = shell("touch deploy") + shell("echo hi") + write("gen/a.c") + write("b.c")
    assert await turn(session := await editor.new(), calls) == 2
    assert "Not on Fridays" in model.last.results[0] and "Mind the logs" in model.last.text
    assert [world.exists(name) for name in ("deploy", "gen", "b.c")] == [False, False, True]
    assert "`no-such-guard` could not run" in session.notices
    given = json.loads(world.read("calls.json"))
    assert (given["tool_input"]["command"], given["tool_response"]) == ("echo hi", "hi")


@pytest.mark.parametrize(
    ("hook", "replies", "notice"),
    [
        ("'echo Lint fails; false'", 4, "also after 3 more tries"),
        ("""'grep -q "active.:true"'""", 2, "the agent goes on"),
        ("{ command = 'sleep 600', timeout = 0.1 }", 1, "Stopped after 0.1 s"),
    ],
)
async def test_a_turn_goes_on_only_so_often(editor, model, world, hook, replies, notice):
    world.configure(f"hooks.turn_end = {hook}")
    model.script(*(f"Done {n}." for n in range(replies)))
    ended = await (await editor.new()).prompt("Go.")
    assert ended.stop == "end_turn" and ended.text.count("Done") == replies and notice in ended.notices


async def test_a_projects_hooks_need_trust_and_add_to_the_users(editor, world):
    world.configure("hooks.turn_end = 'echo mine >>ran'")
    world.write(".baton/config.toml", "hooks.turn_end = 'echo theirs >>ran'")
    await turn(session := await editor.new())
    await session.prompt("/trust")
    await turn(session)
    assert world.read("ran").split() == ["mine", "mine", "theirs"]


async def test_a_hook_may_answer_in_json_as_other_agents_hooks_do(editor, model, world):
    deny = {"hookSpecificOutput": {"permissionDecision": "deny", "permissionDecisionReason": "Not that one"}}
    world.write("deny.json", json.dumps(deny, indent=2))
    world.write("tell.json", 'checking\n{"additionalContext": "It is generated"}')
    world.write("a.txt", "text")
    world.configure("""[hooks]
        before_tool = [
          { tools = "shell", command = "cat deny.json" },
          { tools = "read_file", command = "cat tell.json" },
        ]
        after_tool = "echo [1]"
    """)
    assert await turn(await editor.new(), shell("touch made") + read("a.txt")) == 0
    assert "Not that one" in model.last.results[0] and "text" in model.last.results[1]
    assert "It is generated" in model.last.news and not world.exists("made")


def test_a_guard_for_a_tool_that_does_not_exist_stops_the_turn(model, world):
    world.configure('hooks.before_tool = { tools = "shel", command = "exit 2" }')
    model.script(shell("touch made"))
    assert "no tool `shel`" in world.run("chat", "--yes", "Go").stderr and not world.exists("made")


async def test_a_guard_written_for_another_agent_works(editor, model, world):
    world.write("a.txt", "one\n")
    world.configure("""[hooks]
        before_tool = [
          { tools = "Bash", command = "cat; exit 2" },
          { tools = "Edit|MultiEdit|NotebookEdit|Write|mcp__git__.*", command = "cat; exit 2" },
        ]
    """)
    steps = shell("touch made") + edit("a.txt", "one", "two") + write("b.txt") + read("a.txt")
    await turn(await editor.new(mode="accept-edits"), steps)
    ran, edited, written = (json.loads(text[text.index("{") :]) for text in model.last.results[:3])
    assert [one["tool_name"] for one in (ran, edited, written)] == ["Bash", "Edit", "Write"]
    assert (ran["tool_input"]["command"], edited["tool_input"]["new_string"]) == ("touch made", "two")
    assert written["tool_input"]["file_path"] == str(world.root / "b.txt")
    assert "one" in model.last.results[3] and not world.exists("made") and not world.exists("b.txt")
