"""Code intelligence with ty, in a project where 30 files use one function."""

import os
import time
from statistics import median

from acp_server.tools.languages import table, wire
from acp_server.tools.languages.server import RunningServer
from bench.agent import Agent, Figures, agent, in_fresh_worlds, ms_since
from tests.support.model import Step, call
from tests.support.world import World
from tests.tools.languages.projects import use_server

_USERS = [f"shop/user_{number}.py" for number in range(29)]
_BYTES_A_TOKEN = 4


def _fill(world: World) -> None:
    use_server(world, "ty", "[agent]\nmode = 'accept-edits'\n")
    world.write("shop/__init__.py", "")
    world.write(
        "shop/cart.py", "def total(prices: list[int]) -> int:\n    return sum(prices)\n\n\nRATE = 0\n"
    )
    for number, name in enumerate(_USERS):
        world.write(
            name, f"from shop.cart import total\n\n\ndef due() -> int:\n    return total([{number}])\n"
        )
    world.commit()


async def _turn(world: World, one: Agent, session: str, *steps: Step) -> float:
    world.model.script(*steps, "Done.")
    return await one.prompt(session)


async def _server_alone(world: World) -> Figures:
    known = table.located(table.KNOWN[0], str(world.root), world.env)
    server, path = RunningServer(known, str(world.root), None), str(world.path(_USERS[0]))
    await server.connection.start(known.command, str(world.root), os.environ)
    await server.initialize()
    server.show({path: world.read(path)}, ())
    params, figures = wire.at(path, wire.Position(4, 11)) | {"context": {"includeDeclaration": True}}, {}
    for what in ("definition", "references"):
        times = []
        for _ in range(15):
            start = time.perf_counter()
            await server.connection.request(f"textDocument/{what}", params, list)
            times.append(ms_since(start))
        figures[f"{what}, ty alone, ms"] = median(times)
    await server.connection.close()
    return figures


async def _lookups(world: World) -> Figures:
    _fill(world)
    async with agent(world) as one:
        session = await one.open(world.root)
        steps = {"read_file": call("read_file", path=_USERS[0])}
        await _turn(world, one, session, steps["read_file"])
        memory = one.memory_mb()
        for what in ("definition", "references"):
            steps[what] = call("lookup", what=what, path=_USERS[0], symbol="total", line=5)
        figures = {"a turn with the first lookup, ms": await _turn(world, one, session, steps["definition"])}
        figures["Baton's memory for the client, MB"] = one.memory_mb() - memory
        times: dict[str, list[float]] = {name: [] for name in steps}
        for _ in range(15):
            for name, step in steps.items():
                times[name].append(await _turn(world, one, session, step))
        figures |= {f"a turn with one {name}, ms": median(own) for name, own in times.items()}
        for name, step in steps.items():  # which other programs on the machine do not inflate
            cpu = one.cpu_seconds()
            for _ in range(40):
                await _turn(world, one, await one.open(world.root), step)
            figures[f"a new session with one {name}, ms of Baton's CPU"] = (one.cpu_seconds() - cpu) * 25
        edits = [
            call("edit_file", path="shop/cart.py", old_text=f"= {n}", new_text=f"= {n + 1}") for n in range(5)
        ]
        checked = [await _turn(world, one, session, edit) for edit in edits]
        figures["a turn with an edit, checked in 30 files, ms"] = median(checked)
    return figures | await _server_alone(world)


async def _rename(world: World, name: str, *replies: list[Step]) -> Figures:
    _fill(world)
    async with agent(world) as one:
        session = await one.open(world.root)
        await _turn(world, one, session)
        before = len(world.model.last.text)
        took = await _turn(world, one, session, *(sum(calls[1:], calls[0]) for calls in replies))
    assert all("total" not in world.read(path) for path in (*_USERS, "shop/cart.py"))
    return {
        f"rename by {name}: calls": sum(map(len, replies)),
        f"rename by {name}: tokens added, estimated": (len(world.model.last.text) - before) / _BYTES_A_TOKEN,
        f"rename by {name}: ms, from cold": took,
    }


async def _by_symbol(world: World) -> Figures:
    return await _rename(
        world, "rename_symbol", [call("rename_symbol", path="shop/cart.py", symbol="total", to="amount")]
    )


async def _by_text(world: World) -> Figures:
    """At its cheapest: one search, then one edit a file, with no file read."""
    edits = [
        call("edit_file", path=path, old_text="total", new_text="amount", replace_all=True)
        for path in (*_USERS, "shop/cart.py")
    ]
    return await _rename(world, "grep and edit_file", [call("grep", pattern=r"\btotal\b")], edits)


def measure() -> Figures:
    return in_fresh_worlds(_lookups, _by_symbol, _by_text)
