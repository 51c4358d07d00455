"""A chat app keeps what it is sent, so a plan goes there without its secrets."""

from tests.gateway.apps import on
from tests.support.model import call


@on("matrix")
async def test_a_change_to_env_is_asked_about_without_its_old_values(world, model, app, gateway):
    chat = await app.chat()
    model.script(
        call("write_file", path=str(world.write(".env", "PIN=x91q\n")), content="PIN=new\n"), "Done."
    )
    await chat.say("reset it")
    await chat.question()
    assert "-PIN=[secret:" in chat.text and "+PIN=new" in chat.text and "x91q" not in chat.text
