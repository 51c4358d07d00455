import sys
from pathlib import Path

from tests.support.model import say, usage
from tests.support.steps import edit

PROJECT = Path(__file__).parents[3]


def test_the_runner_passes_the_task_that_was_solved_and_fails_those_that_were_not(model, world):
    world.configure("[providers.openai]\nprice = { input = 10, output = 100 }\n")
    payments = edit("invoices.py", "(self.payments[-1] if self.payments else 0)", "sum(self.payments)")
    model.script(payments + edit("reminders.py", ">=", ">") + usage(3000, 100), marker="reminder")
    model.otherwise = say("All fixed.") + usage(1000, 0)
    done = world.execute(sys.executable, "-m", "bench.tasks", cwd=PROJECT)
    assert "| overdue_invoices | 1 of 1 | 4,000 | 0% | 100 | $0.050 |" in done.stdout, done.stderr
    assert "| all | 1 of 4 | 7,000 | 0% | 100 | $0.080 |" in done.stdout
