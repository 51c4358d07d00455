"""Run the tasks with the model that Baton is set up for, and print success, tokens and cost.

This spends money, and approves the model's commands unseen. They start in a scratch folder, but are not confined to it.
"""

import json
import shutil
import subprocess
import sys
import time
from argparse import ArgumentParser
from pathlib import Path
from tempfile import TemporaryDirectory

HERE = Path(__file__).parent
TASKS = sorted(prompt.parent.name for prompt in HERE.glob("*/prompt.md"))
CHECK_SECONDS = 60


def attempt(task, model):
    with TemporaryDirectory(prefix="baton-task-") as scratch:
        root = shutil.copytree(HERE / task / "project", Path(scratch) / task)
        command = [sys.executable, "-m", "acp_server", "chat", "--yes", "--json", "--source", "batch"]
        command += ["--model", model] if model else []
        began = time.monotonic()
        done = subprocess.run(
            [*command, "-"], input=(HERE / task / "prompt.md").read_bytes(), cwd=root, stdout=subprocess.PIPE
        )
        if not done.stdout:
            sys.exit(f"{task} could not be run")  # Baton has said why
        seconds, report = time.monotonic() - began, json.loads(done.stdout)
        return {"task": task, "passed": passes(task, root), "seconds": seconds, **report["usage"]}


def passes(task, root):
    check = (HERE / task / "check.py").read_bytes()
    try:
        done = subprocess.run(
            [sys.executable, "-"], input=check, cwd=root, capture_output=True, timeout=CHECK_SECONDS
        )
    except subprocess.TimeoutExpired:
        return False
    return done.returncode == 0


def row(name, attempts):
    def total(key):
        return sum(one[key] for one in attempts)

    cost = "unknown" if any(one["cost"] is None for one in attempts) else f"${total('cost'):.3f}"
    cached = total("cached_tokens") / max(total("input_tokens"), 1)
    return (
        f"| {name} | {total('passed')} of {len(attempts)} | {total('input_tokens'):,} | {cached:.0%} "
        f"| {total('output_tokens'):,} | {cost} | {total('seconds'):.0f} |"
    )


def main():
    parser = ArgumentParser(prog="python -m bench.tasks", description=__doc__)
    parser.add_argument("tasks", nargs="*", metavar="TASK", help=f"any of {', '.join(TASKS)}; all by default")
    parser.add_argument("--model", help="as for `baton chat`")
    parser.add_argument("--runs", type=int, default=1, help="how often to try each task")
    args = parser.parse_args()
    if unknown := set(args.tasks) - set(TASKS):
        parser.error(f"there is no task {min(unknown)}")
    print(
        "| Task | Passed | Tokens in | Cached | Tokens out | Cost | Seconds |\n|---|--:|--:|--:|--:|--:|--:|"
    )
    every = []
    for task in args.tasks or TASKS:
        attempts = [attempt(task, args.model) for _ in range(args.runs)]
        print(row(task, attempts), flush=True)
        every += attempts
    print(row("all", every))


if __name__ == "__main__":
    main()
