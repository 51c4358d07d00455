"""How an ACP editor is shown a draft."""

from tests.support.acp import ALLOW, DISMISS, REJECT
from tests.support.sample_draft import CHECKED, capitals, change, drafting
from tests.support.steps import turn, write
from tests.support.world import until


def edit_rows(session):
    """Each with whether an editor would draw it as a change to a file."""
    return [
        (call["title"], call["status"], any(part["type"] == "diff" for part in call["content"]))
        for call in session.calls
        if call.get("kind") == "edit"
    ]


async def test_its_rows_come_to_rest_and_replay_alike(launch, world):
    editor = await launch(answer=REJECT)
    session = await editor.new(mode="draft")
    assert await turn(session, write(".vscode/tasks.json"), *drafting(world, 1)) == 1
    said = editor.questions[0].call["content"][0]["content"]["text"]
    assert CHECKED in said and ".vscode/tasks.json: guarded" in said
    assert edit_rows(session)[1:] == [
        ("Edit a.py (in the draft)", "completed", False),
        ("Draft: changes to 2 files (kept for later)", "completed", False),
    ]
    await turn(session, change(9))
    await session.set_mode("ask")
    await session.shows("The draft goes on")
    editor.answer = ALLOW
    await session.prompt("/draft")
    assert capitals(world) == [1, 9]
    reviews = [row for row in edit_rows(session) if row[0].startswith("Draft")]
    replaced = ("Draft: changes to 2 files (replaced)", "completed", False)
    assert reviews == [replaced, replaced, ("Draft: changes to 2 files (applied)", "completed", True)]
    assert edit_rows(await (await launch()).load(session.id)) == edit_rows(session)


async def test_a_dismissed_review_rests_and_is_asked_again_on_resume(launch, world):
    session = await (await launch(answer=DISMISS)).new(mode="draft")
    await turn(session, *drafting(world, 1))
    assert edit_rows(session)[-1] == ("Draft: Edit a.py (kept for later)", "completed", False)
    await session.editor.kill()
    again = await (await launch(answer=ALLOW)).resume(session.id)
    await until(lambda: edit_rows(again) == [("Draft: Edit a.py (applied)", "completed", True)])
    assert capitals(world) == [1]


async def test_an_edit_is_not_offered_into_a_draft_and_there_may_be_none(launch):
    editor = await launch()
    session = await editor.new()
    await turn(session, write("a"))
    assert "Go on in a draft" not in [option.name for option in editor.questions[0].options]
    assert "has no draft" in (await session.prompt("/draft")).text
