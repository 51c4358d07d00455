"""/review finds what a branch has changed. tests/lsp has the findings on their lines."""

from tests.agent.tasks.test_commit import refusal
from tests.support.model import call

FINDING = call("report_finding", path="c.py", line=1, message="Too low.")


async def test_a_root_that_is_a_subfolder_is_reviewed_by_its_own_names(editor, world, model):
    world.write("pkg/c.py", "size = 1\n")
    world.write("pkg/.env", "PASSWORD=old\n")
    world.commit()
    for name, text in {
        "pkg/c.py": "size = 0\n",
        "pkg/.env": "PASSWORD=new\n",
        "pkg/d.py": "",
        "b.py": "",
    }.items():
        world.write(name, text)
    session = await editor.new(cwd=world.root / "pkg")
    model.script(FINDING, "One fault.")
    assert "`c.py:1` warning" in (await session.prompt("/review")).text
    sent = model.last.text
    assert (
        "+++ b/c.py" in sent and "to be read: d.py" in sent and "b.py" not in sent and "PASSWORD" not in sent
    )
    assert "Cannot compare with 'mian'" in await refusal(session, "/review mian")


async def test_a_branch_with_no_commit_or_no_shared_history_is_reviewed_too(editor, world, model):
    world.git("checkout", "-q", "--orphan", "fresh")
    session = await editor.new()
    model.script("Fine.", "Fine.")
    await session.prompt("/review")
    assert "+other = 1" in model.last.text
    world.write("c.py", "size = 1\n")
    world.commit()
    world.write("c.py", "size = 0\n")
    assert "since HEAD" in (await session.prompt("/review")).text and "+size = 0" in model.last.text
