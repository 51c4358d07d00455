"""From a name to the place that a server wants. Models name symbols; they do not count columns."""

import asyncio
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from acp_server.errors import BatonError
from acp_server.tools.languages import wire
from acp_server.tools.languages.project import Project, whole_words
from acp_server.tools.languages.wire import DocumentSymbol, Location, Position
from acp_server.workspace.roots import relative

MOST_OCCURRENCES = 50  # whose meanings are compared
MOST_OPENED = 300
_INDEXING_SECONDS = 10
_FUNCTIONS = (6, 9, 12)  # LSP's kinds for a method, a constructor and a function
_WORD = re.compile(r"[\w$]+")


class Site(NamedTuple):
    path: str
    position: Position


class Symbol(NamedTuple):
    names: tuple[str, ...]  # from the outermost container to its own
    first: int  # lines, from 0
    last: int
    named_at: int
    depth: int


class Found(NamedTuple):
    name: str
    place: Site
    definitions: list[Site]


async def symbols_of(project: Project, path: str) -> list[Symbol]:
    """A file's symbols, without those that are local to a function."""

    def walk(symbols: Iterable[DocumentSymbol], above: tuple[str, ...], depth: int) -> Iterator[Symbol]:
        for one in symbols:
            if span := one.range or (one.location and one.location.range):
                names = (*above, *_WORD.findall(f"{one.container_name or ''} {one.name}"))
                named_at = (one.selection_range or span).start.line
                yield Symbol(names, span.start.line, span.end.line, named_at, depth)
                if one.kind not in _FUNCTIONS:
                    yield from walk(one.children or (), names, depth + 1)

    found = await project.request("textDocument/documentSymbol", wire.document(path), list[DocumentSymbol])
    return [symbol for symbol in walk(found or (), (), 0) if symbol.names]


def _places(found: list[Location] | Location | None) -> list[Site]:
    locations = [found] if isinstance(found, Location) else found or []
    paths = {uri: wire.path_of(uri) for uri in {one.uri for one in locations}}
    return sorted({Site(paths[one.uri], one.range.start) for one in locations})


async def _definitions(project: Project, place: Site) -> list[Site]:
    shape: type[list[Location] | Location] = list[Location] | Location  # type: ignore[assignment]
    return _places(await project.request("textDocument/definition", wire.at(*place), shape))


async def references(project: Project, place: Site) -> list[Site]:
    params = wire.at(*place) | {"context": {"includeDeclaration": True}}
    return _places(await project.request("textDocument/references", params, list[Location]))


def occurrences(text: str, name: str) -> Iterator[tuple[Position, str]]:
    """Each position of the name, with the text before it on its line."""
    pattern = whole_words([name])
    for number, line in enumerate(wire.split_lines(text)):
        if name in line:
            for match in pattern.finditer(line):
                yield Position(number, wire.width(before := line[: match.start()])), before


async def find(project: Project, path: str, symbol: str, line: int) -> Found:
    """The one thing that `symbol`, such as `total` or `Cart.total`, means in the file or on its `line`."""
    text, shown = await project.begin(path), relative(path, project.context.cwd)
    if not (words := _WORD.findall(symbol.removesuffix("()"))):
        raise BatonError("No symbol was named", next="give a name such as `total` or `Cart.total`")
    *outer, name = words
    everywhere = list(occurrences(text, name))
    if not everywhere:
        raise BatonError(f"{name} does not occur in {shown}", next="name a file that defines or uses it")
    if not (candidates := [one for one in everywhere if line in (0, one[0].line + 1)]):
        lines = ", ".join(dict.fromkeys(str(position.line + 1) for position, _ in everywhere[:20]))
        raise BatonError(f"{name} is not on line {line} of {shown}", next=f"give one of the lines {lines}")
    if outer:
        declared = {
            one.named_at for one in await symbols_of(project, path) if one.names[-2:] == (outer[-1], name)
        }
        qualified = re.compile(rf"(?<!\w){re.escape(outer[-1])}(?:\.|::|->)\Z")
        narrowed = [one for one in candidates if qualified.search(one[1])]
        narrowed = narrowed or [one for one in candidates if one[0].line in declared][:1]
        if not narrowed and not line:
            raise BatonError(
                f"{symbol} is not written or defined so in {shown}", next=f"give {name} and its line"
            )
        candidates = narrowed or candidates
    places = [Site(path, position) for position, _ in candidates[:MOST_OCCURRENCES]]
    answers = await asyncio.gather(*(_definitions(project, place) for place in places))
    meanings = _meanings(Found(name, *pair) for pair in zip(places, answers, strict=True) if pair[1])
    if len(meanings) > 1 and len({one.place.position.line for one in meanings}) > 1:
        rows = "\n".join(project.row(path, one.place.position.line) for one in meanings[:10])
        raise BatonError(
            f"{name} names several things in {shown}. Give the line of the one you mean:\n{rows}"
        )
    if len(meanings) > 1:
        raise BatonError(
            f"{name} names several things on line {meanings[0].place.position.line + 1} of {shown}",
            next=f"give what stands before it too, as in `owner.{name}`, or another line",
        )
    return meanings[0] if meanings else Found(name, places[0], [])


def _meanings(found: Iterable[Found]) -> list[Found]:
    """One occurrence for each distinct symbol. Two are the same if they lead to each other or to one definition."""
    groups: list[tuple[Found, set[Site]]] = []
    for one in found:
        linked = {one.place, *one.definitions}
        joined = [group for group in groups if group[1] & linked]
        groups = [group for group in groups if not group[1] & linked]
        groups.append((joined[0][0] if joined else one, linked.union(*(places for _, places in joined))))
    return sorted(first for first, _ in groups)


async def open_users(project: Project, name: str) -> str:
    """Have the server know every file that could use `name`. Returns why it may not, or nothing.

    A server that has only just started answers from the files that it has read so far, as if that were all.
    """
    paths = await project.mentioning([name])
    await project.show(opened := paths[:MOST_OPENED])
    await project.server.digest([path for path in opened if project.texts.get(path) is not None])
    if not await project.server.settle(min(_INDEXING_SECONDS, project.context.languages.timeout_seconds / 2)):
        return f"{project.server.known.name} is still reading the project"
    if len(paths) > MOST_OPENED:
        return f"{len(paths)} files hold that word, and the server was shown only {MOST_OPENED}"
    unread = [relative(path, project.context.cwd) for path in paths if path not in project.texts]
    return f"the server was not shown {', '.join(unread[:5])}, too large or not text" if unread else ""
