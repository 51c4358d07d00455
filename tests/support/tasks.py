"""What the tests of background tasks share."""

from tests.cli.manage.seeding import ok, report
from tests.support.world import wait_until


def start(world, prompt, *steps, **options):
    """The task's id."""
    world.model.script(*steps, marker=prompt)
    return ok(world.run("chat", "--background", "--", prompt, **options)).strip()


def rows(world):
    return {row["sessionId"]: row for row in report(world, "tasks")}


def has(world, session, kind):
    return world.sql("SELECT 1 FROM events WHERE session = ? AND kind = ?", session, kind)


def ended(world, session):
    """Its row, once its turn is over."""
    wait_until(lambda: world.sql("SELECT 1 FROM sessions WHERE id = ? AND NOT in_turn", session), "its end")
    return rows(world)[session]


def worker_pids(world):
    return [int(path.read_text()) for path in world.home.glob("workers/*/gateway.lock")]
