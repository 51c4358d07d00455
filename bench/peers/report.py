"""Give each agent each workload, then print the tables and draw the chart."""

import asyncio
import sys
import tempfile
from pathlib import Path

from bench.agent import Figures, rounded
from bench.chart import chart
from bench.peers import projects, workloads
from bench.peers.agents import AGENTS
from bench.peers.model import PacedModel

_CHART = Path(__file__).parents[2] / "docs/images/speed.svg"
_CHARTED = (
    workloads.FIRST_COMMAND,
    workloads.LATER_COMMANDS,
    workloads.FIRST_TOKEN,
    workloads.HISTORY,
    workloads.BILL,
    workloads.MEMORY,
)
_PATIENCE_SECONDS = 180


def _table(rows: dict[str, Figures], labels: list[str]) -> str:
    lines = [["", *labels, "Baton ÷ best other"], ["---", *["--:"] * (len(labels) + 1)]]
    for title, figures in rows.items():
        others = [figure for label, figure in figures.items() if label != "Baton"]
        ratio = f"{figures['Baton'] / min(others):.2f}" if others and "Baton" in figures else ""
        lines.append([title, *(rounded(figures[one]) if one in figures else "" for one in labels), ratio])
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def compare(names: list[str]) -> None:
    products = [AGENTS[name] for name in names]
    rows: dict[str, Figures] = {}
    failed = False
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch, PacedModel() as model:
        folder = Path(scratch).resolve()
        large = projects.repository(folder / "large", projects.large())
        for name, product in zip(names, products, strict=True):
            desk = workloads.Desk(product, model, folder / name, large)
            for workload in (workloads.conversation, workloads.waiting, workloads.spending):
                print(f"{product.label}: {workload.__name__}", file=sys.stderr)
                try:
                    figures = asyncio.run(asyncio.wait_for(workload(desk), _PATIENCE_SECONDS))
                except Exception as error:  # the other figures are still worth having
                    print(f"  failed: {error!r}", file=sys.stderr)
                    figures, failed = {}, True
                for title, figure in figures.items():
                    rows.setdefault(title, {})[product.label] = figure
        model.shutdown()
    print(_table(rows, [product.label for product in products]))
    print("\n| Agent | npm package |\n|---|---|")
    print(*(f"| {one.label} | `{one.package}` |" for one in products if one.package), sep="\n")
    if failed:
        sys.exit("A workload failed, so the chart is left as it was")
    if set(names) == AGENTS.keys():
        _CHART.write_text(chart({title: rows[title] for title in _CHARTED}))
        print(f"Drew {_CHART}", file=sys.stderr)
