"""The user's own command is run once, with the text as data."""

import json

from tests.support.model import call, fail
from tests.support.steps import turn, write
from tests.support.tasks import ended, start
from tests.support.world import until, wait_until


def settings(world):
    script = f'echo "$BATON_STATE|$1|$2" >> {world.folder}/called'
    return f"[notify]\ncommand = {json.dumps(['sh', '-c', script, 'sh'])}\n"


def called(world):
    return world.read(world.folder / "called").splitlines() if world.exists(world.folder / "called") else []


def test_each_thing_that_a_task_needs_is_told_once(world):
    world.configure(settings(world))
    ended(world, start(world, "-$(touch sprung)", write("c.py"), "Done."))
    wait_until(lambda: called(world))
    ended(world, start(world, "Doomed", fail(400)))
    wait_until(lambda: len(called(world)) == 2)
    start(world, "Curious", call("ask_user", question="Which one?"))
    wait_until(lambda: len(called(world)) == 3)
    assert called(world)[:2] == [
        "ready|Baton is ready for review|“-$(touch sprung)”: 1 file",
        "failed|Baton could not finish|“Doomed”",
    ]
    assert called(world)[2].startswith("waiting|Baton needs an answer|“Curious”")
    assert not list(world.folder.rglob("sprung"))


async def test_a_workspaces_command_needs_trust_and_a_user_who_is_there_is_not_called(editor, world):
    world.configure(settings(world))
    session = await editor.new()
    await turn(session, write("c.py"))
    world.configure("[notify]\nafter_seconds = 0\n")
    world.write(".baton/config.toml", settings(world))
    await turn(session)
    await session.prompt("/trust")
    await session.prompt("/title Trusted")
    await turn(session)
    assert await until(lambda: called(world)) == ["done|Baton has finished|“Trusted”"]
