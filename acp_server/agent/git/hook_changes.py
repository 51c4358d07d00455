"""What the user's git hooks do to a commit's files. A formatter's work belongs in it, and the user's lines do not."""

from collections.abc import Mapping
from typing import NamedTuple

from acp_server import events as ev
from acp_server.agent.git.repository import Blob, Repository
from acp_server.text import Texts
from acp_server.workspace.files import contents
from acp_server.workspace.files.contents import Content
from acp_server.workspace.files.merge import merge
from acp_server.workspace.secrets.guard import is_secret


class BeforeHooks(NamedTuple):
    git: Repository  # with the commit's own index
    tree: Mapping[str, Blob]  # that is to be committed
    changes: Mapping[str, Content | None]
    on_disk: Mapping[str, Content | None]  # the files of `changes`, with the user's lines
    differing: frozenset[str]  # the files that have something of the user's


async def look(git: Repository, changes: Mapping[str, Content | None]) -> BeforeHooks:
    differing = await git.names("ls-files", "-z", "--modified", "--deleted", "--others", "--exclude-standard")
    on_disk = {name: contents.on_disk(git.path_of(name)) for name in changes}
    return BeforeHooks(git, await git.staged(), changes, on_disk, frozenset(differing))


async def without_the_users(before: BeforeHooks, made: Mapping[str, Blob]) -> dict[str, Blob | None]:
    """What must be put right in a commit's tree, if a hook ran `git add` on files that have changes of the user's."""
    git, wanted = before.git, before.tree
    names = {name for name in before.differing if wanted.get(name) != made.get(name)}
    shared = names & before.changes.keys()
    ours, staged = await git.contents(wanted, shared), await git.contents(made, shared)
    mended = {
        name: merge(before.on_disk[name], staged.get(name), ours.get(name)).content
        for name in shared
        # Some hooks set the user's lines aside themselves.
        if merge(before.on_disk[name], ours.get(name), staged.get(name)).outcome != "present"
    }
    return {name: wanted.get(name) for name in names - shared} | await git.stored(mended)


def left_in_files(before: BeforeHooks) -> tuple[tuple[ev.Landing, ...], dict[str, str]]:
    """What hooks that refused a commit have made of its changes, and the texts that those name."""
    landings, texts = list[ev.Landing](), Texts()
    for name, ours in before.changes.items():
        path = before.git.path_of(name)
        new = merge(before.on_disk[name], contents.on_disk(path), ours).content
        if (
            not (ours and new)
            or ours.text is None
            or new.text is None
            or ours.text == new.text
            or is_secret(path)
        ):
            continue
        landings.append(ev.Landing(path, texts.keep(ours.text), texts.keep(new.text)))
    return tuple(landings), texts
