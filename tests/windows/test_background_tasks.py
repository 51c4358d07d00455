"""Windows has no gateway, and so says that it has no background tasks. Elsewhere they run."""

import sys

from tests.cli.manage.seeding import ok, refused, report

REFUSAL = "Background tasks do not run on Windows"


async def test_a_task_starts_or_is_refused_with_a_reason(model, world, editor):
    model.otherwise = "Done."
    session, prompt = await editor.new(), [{"type": "text", "text": "/background Look here"}]
    reply = await editor.request("session/prompt", sessionId=session.id, prompt=prompt)
    script = await world.arun("chat", "--background", "Look there")
    if sys.platform == "win32":
        assert REFUSAL in str(reply["error"]) and REFUSAL in refused(script)
        assert "does not run on Windows" in refused(world.run("gateway", "status"))
        assert report(world, "tasks") == [] and not model.requests
    else:
        assert "result" in reply and ok(script) and len(report(world, "tasks")) == 2
