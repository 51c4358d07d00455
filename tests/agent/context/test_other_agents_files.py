"""A repository that was set up for another agent works as it is."""

import pytest

from acp_server.workspace import front_matter
from tests.support.steps import read, turn


@pytest.mark.parametrize(
    ("line", "value"),
    [
        ("Use when: a tag is due", "Use when: a tag is due"),
        ("[id] [urgency]", "[id] [urgency]"),
        ("[message]", "[message]"),
        ("Fixes #12, *fast*", "Fixes #12, *fast*"),
        ('"Quick" checks', '"Quick" checks'),
        ("'It''s quoted'", "It's quoted"),
        (">\n  Folded: one\n  two", "Folded: one two"),
        ("Goes on\n  below: here", "Goes on below: here"),
        ('\n  - "*.ts"\n  - b/**', "*.ts, b/**"),
    ],
)
def test_a_field_reads_as_it_was_meant(line, value):
    text = f"---\n# why\nField: {line}\nlast: no\n---\nBody"
    assert front_matter.split("a.md", text) == ({"field": value, "last": "no"}, "Body")


async def test_imports_stay_in_the_repository_and_end(editor, model, world):
    world.write(world.folder / "outside.md", "FAR AWAY")
    world.write(".env", "PLAIN=HIDDEN WORDS")
    names = "See @docs/a.md. Ask @alice or me@b.md, not `@b.md`\n```\n@b.md\n```\n@../outside.md @.env"
    world.write("CLAUDE.md", names)
    world.write("b.md", "ONLY QUOTED")
    world.write("docs/a.md", "FIRST RULE @my\\ rules.md")
    world.write("docs/my rules.md", "SECOND RULE @a.md @../CLAUDE.md")
    await turn(session := await editor.new())
    system = model.last.system
    assert (system.count("FIRST RULE"), system.count("SECOND RULE"), system.count("Ask @alice")) == (1, 1, 1)
    assert not any(words in system for words in ("FAR AWAY", "HIDDEN WORDS", "ONLY QUOTED"))
    assert "outside.md was not read" in session.notices and "alice" not in session.notices


async def test_rule_files_serve_until_there_is_an_agents_file(editor, model, world):
    world.write(".claude/CLAUDE.md", "RULE 1")
    world.write(".github/copilot-instructions.md", "RULE 2")
    world.write(".cursor/rules/all.mdc", "---\nglobs:\nalwaysApply: true\n---\nRULE 3")
    world.write(".github/instructions/all.instructions.md", '---\napplyTo: "**"\n---\nRULE 4')
    world.write(".cursor/rules/web/ts.mdc", "---\nglobs: *.ts,*.tsx\nalwaysApply: false\n---\nRULE 5")
    world.write(".cursor/rules/manual.mdc", "---\nalwaysApply: false\n---\nRULE 6")
    await turn(await editor.new())
    assert [n for n in range(1, 7) if f"RULE {n}" in model.last.system] == [1, 2, 3, 4]
    assert "ts.mdc: for *.ts,*.tsx" in model.last.system and "manual" not in model.last.system
    world.write("AGENTS.md", "THE ONE")
    await turn(await editor.new())
    assert "THE ONE" in model.last.system and "RULE" not in model.last.system


async def test_the_repositorys_skills_and_commands_serve_in_a_subfolder(editor, model, world):
    skill = world.write(".claude/skills/ship/SKILL.md", "---\ndescription: When: it is due\n---\nSTEPS")
    world.write(".github/skills/wipe/SKILL.md", "---\ndisable-model-invocation: true\n---\nWipe it")
    world.write(
        ".claude/commands/git/tag.md", "---\nargument-hint: [name] [why]\n---\nTag $1 as $2 for $5.00"
    )
    world.write(".github/prompts/sum.prompt.md", "Run awk '{print $1}' on")
    session = await editor.new(world.write("api/a.py", "").parent)
    world.write("api/v2/AGENTS.md", "@style.md")
    world.write("api/v2/style.md", "NO TABS")
    reads = read(skill) + read(world.write("api/v2/b.py", "b")) + read(world.write(".claude/notes.md", "x"))
    assert await turn(session, reads) == 1, "only the last is outside the root and no skill"
    assert "NO TABS" in model.last.results[1]
    assert "ship: When: it is due" in model.last.system and "wipe" not in model.last.system
    assert "STEPS" in model.last.results[0]
    model.script("One.", "Two.")
    await session.prompt('/git:tag v$2 "the first"')
    await session.prompt("/sum a.txt")
    assert model.last.prompts[-2:] == ["Tag v$2 as the first for $5.00", "Run awk '{print $1}' on\n\na.txt"]
