"""What a server says to a lookup, as a few lines for the model."""

from acp_server.text import plural, shorten
from acp_server.tools.languages import outline, symbols
from acp_server.tools.languages.pool import project_of
from acp_server.tools.languages.project import Project
from acp_server.tools.languages.symbols import Found, Site
from acp_server.tools.tool import ToolContext
from acp_server.workspace.roots import relative

MOST_ROWS = 100
_SEVERITIES = {1: "error", 2: "warning"}


async def look_up(context: ToolContext, what: str, path: str, symbol: str, line: int) -> str:
    async with project_of(context, path) as project:
        if what == "outline":
            text = await project.begin(path)
            found = await symbols.symbols_of(project, path)
            return outline.render(context, text, [(one.depth, one.named_at, one.last) for one in found])
        if what == "diagnostics":
            return await _diagnostics(project, path)
        answer = _definition if what == "definition" else _references
        return await answer(project, await symbols.find(project, path, symbol, line))


async def _definition(project: Project, found: Found) -> str:
    rows = await _rows(project, found.definitions)
    return "\n".join(rows) or f"{project.server.known.name} finds no definition of {found.name}."


async def _references(project: Project, found: Found) -> str:
    doubt = await symbols.open_users(project, found.name)
    places = await symbols.references(project, found.place)
    files = plural(len({place.path for place in places}), "file")
    rows = [f"{plural(len(places), 'reference')} to {found.name} in {files}:", *await _rows(project, places)]
    rows = rows if places else [f"{project.server.known.name} finds no references to {found.name}."]
    return "\n".join(rows) + (f"\n[There may be more: {doubt}.]" if doubt else "")


async def _rows(project: Project, places: list[Site]) -> list[str]:
    lines = list(dict.fromkeys((place.path, place.position.line) for place in places))
    await project.read(path for path, _ in lines[:MOST_ROWS])
    return [*(project.row(*line) for line in lines[:MOST_ROWS]), *_rest(len(lines))]


def _rest(count: int) -> list[str]:
    return [f"[{MOST_ROWS} of {count} lines]"] if count > MOST_ROWS else []


async def _diagnostics(project: Project, path: str) -> str:
    await project.begin(path)
    context, name = project.context, relative(path, project.context.cwd)
    found = sorted(
        (one.severity or 1, one.range.start.line + 1, shorten(context.secrets.mask(one.summary), 500))
        for one in (await project.server.diagnostics([path]))[path]
        if (one.severity or 1) in _SEVERITIES
    )
    rows = [
        f"{name}:{line}: {_SEVERITIES[severity]}: {message}" for severity, line, message in found[:MOST_ROWS]
    ]
    return (
        "\n".join(rows + _rest(len(found)))
        or f"{project.server.known.name} finds no errors or warnings in {name}."
    )
