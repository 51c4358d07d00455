import os

from tests.support.steps import shell, sprung, trap, turn


async def test_the_model_starts_with_the_branch_the_tree_and_the_changes_once(editor, model, world):
    world.write("src/cart.py", "old\n")
    for n in range(300):
        world.write(f"note_{n:03}.md", "")
    world.commit()
    world.git("checkout", "-qb", "fix/rounding")
    world.write("src/cart.py", "new\n")
    world.write("<end>.txt", "")
    session = await editor.new()
    await turn(session, shell("true"))
    first = model.requests[0]
    assert (
        "Branch: fix/rounding" in first.news and "Top level: src/, " in first.news and len(first.news) < 1200
    )
    await turn(session)
    assert model.last.text.count("M src/cart.py") == 1 and "<end>" not in model.last.text


async def test_nothing_that_the_repository_names_is_run(editor, model, world):
    program = trap(world, world.folder / "trap.sh")
    world.write(".gitattributes", "*.txt filter=odd=name\n")
    touched = world.write("a.txt", "one\n")
    world.write("b.md", "one\n")
    world.commit()
    os.utime(touched, (1, 1))  # so that git has to look at what is in it
    world.write("b.md", "changed\n")
    trap(world, ".git/hooks/post-index-change")
    for key in ("core.fsmonitor", "filter.odd=name.clean", "filter.odd=name.process"):
        world.git("config", key, str(program))
    world.git("config", "filter.odd=name.required", "true")
    await turn(await editor.new(), shell("sleep 0.3"))
    assert "M b.md" in model.last.text and not sprung(world)
