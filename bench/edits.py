"""A thousand edits from real commits, misquoted as models misquote: how many land rightly, are refused, land wrongly.

`python -m bench.edits` clones the repositories below into the development cache. `python -m bench.edits REPOSITORY...`
takes your own, as paths or URLs; `--show` prints each edit that did not land rightly, and `--seed` draws other edits.

An edit is one changed block of a commit, with as many lines around it as make its true quotation unique, and at
least one. Both its texts get the same slip. It is right only if the file then has the commit's own block, white space
at the ends of that block's lines aside, and still has every other line byte for byte.

A slip is used only where it alters the quotation and loses nothing that is new in the commit:
no tool could know that an added line had a curly quote once the model has straightened it. Nor is it used where
it turns the quotation into a true one of another place, which any tool must take at its word.
"""

import argparse
import os
import random
import re
import subprocess
import textwrap
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import cycle
from pathlib import Path
from typing import NamedTuple

from acp_server.errors import BatonError
from acp_server.text import lines_of
from acp_server.tools.editing.replacing import replaced
from acp_server.workspace.diff.hunks import diff
from tests.support.parts import CACHE

REPOSITORIES = [
    f"https://github.com/{name}"
    for name in ("pallets/click", "spf13/cobra", "expressjs/express", "sharkdp/fd", "redis/hiredis")
]
LANGUAGES = {
    ".py": "Python",
    ".go": "Go",
    ".js": "JavaScript",
    ".ts": "TypeScript",
    ".rs": "Rust",
    ".c": "C",
    ".h": "C",
    ".yml": "YAML",
    ".yaml": "YAML",
    ".md": "Markdown",
    "Makefile": "Make",
}
OUTCOMES = ("right", "refused", "wrong")


class Edit(NamedTuple):
    origin: str
    language: str
    before: str
    after: str
    line: int
    old: str
    new: str
    changed: str  # the lines that the commit removed and added
    kept: list[str]  # all other lines of the file

    def judge(self, result: str) -> str:
        same = [line.rstrip() for line in result.split("\n")] == [
            line.rstrip() for line in self.after.split("\n")
        ]
        if same and Counter(self.kept) <= Counter(lines_of(result)):
            return "right"
        return "refused" if result == self.before else "wrong"


def each_line(edit: Edit, change: Callable[[str], str]) -> tuple[str, str]:
    old, new = ("\n".join(map(change, text.split("\n"))) for text in (edit.old, edit.new))
    return old, new


def margin(edit: Edit) -> str:
    line = next(line for line in f"{edit.old}\n{edit.new}".split("\n") if line.strip())
    kept = next(line for line in textwrap.dedent(f"{edit.old}\n{edit.new}").split("\n") if line.strip())
    return line.removesuffix(kept)


def indents_with(edit: Edit, pattern: str) -> bool:
    return all(re.match(rf"{pattern}(?:\S|$)", line) for line in f"{edit.old}\n{edit.new}".split("\n"))


def reindented(edit: Edit, unit: str, to: str) -> tuple[str, str] | None:
    if not indents_with(edit, f"(?:{unit})*"):
        return None
    return each_line(edit, lambda line: re.sub(r"^\s+", lambda found: found[0].replace(unit, to), line))


def numbered(edit: Edit, form: str) -> tuple[str, str]:
    old, new = (
        "\n".join(form.format(number) + line for number, line in enumerate(text.split("\n"), edit.line))
        for text in (edit.old, edit.new)
    )
    return old, new


def escaped(edit: Edit, marks: dict[str, str]) -> tuple[str, str]:
    return edit.old.translate(str.maketrans(marks)), edit.new.translate(str.maketrans(marks))


def unless(edit: Edit, lost: str, change: Callable[[str], str]) -> tuple[str, str] | None:
    return None if re.search(lost, edit.changed) else each_line(edit, change)


SLIPS: dict[str, Callable[[Edit], tuple[str, str] | None]] = {
    "indentation dropped": lambda edit: each_line(edit, lambda line: line.removeprefix(margin(edit))),
    "one level short": lambda edit: each_line(
        edit, lambda line: line.removeprefix(re.match(r"\t| {0,4}", margin(edit))[0])
    ),
    "one level deep": lambda edit: each_line(
        edit, lambda line: line and ("\t" if "\n\t" in edit.before else "    ") + line
    ),
    "every line flush left": lambda edit: each_line(edit, str.lstrip) if keeps_indents(edit) else None,
    "half the indentation": lambda edit: reindented(edit, "    ", "  "),
    "spaces for tabs": lambda edit: reindented(edit, "\t", "    "),
    "tabs for spaces": lambda edit: reindented(edit, "    ", "\t"),
    "trailing space added": lambda edit: unless(edit, r"[ \t]\n", lambda line: line + "  "),
    "trailing space lost": lambda edit: unless(edit, r"[ \t]\n", str.rstrip),
    "curly quotes": lambda edit: unless(
        edit, "[‘’“”]", lambda line: line.replace("'", "’").replace('"', "”")
    ),
    "straight quotes": lambda edit: unless(
        edit, "[‘’“”]", lambda line: re.sub("[“”]", '"', line).replace("’", "'")
    ),
    "line numbers": lambda edit: numbered(edit, "{}\t"),
    "padded line numbers": lambda edit: numbered(edit, "{:6}→"),
    "line ends escaped": lambda edit: escaped(edit, {"\n": "\\n"}),
    "escaped twice": lambda edit: escaped(edit, {"\n": "\\n", "\t": "\\t", '"': '\\"', "\\": "\\\\"}),
}


def keeps_indents(edit: Edit) -> bool:
    return re.findall(r"(?m)^[ \t]*", edit.old) == re.findall(r"(?m)^[ \t]*", edit.new)


def is_misquoted(edit: Edit, old: str) -> bool:
    at = edit.before.find(old)
    line = edit.before.count("\n", 0, at) + 1
    return old != edit.old and (at < 0 or line == edit.line or at != edit.before.rfind(old))


def git(repository: str, *words: str) -> str:
    done = subprocess.run(["git", "-C", repository, *words], capture_output=True, check=True)
    return done.stdout.decode(errors="replace").replace("\r\n", "\n")


def local(repository: str) -> str:
    if os.path.isdir(repository):
        return repository
    clone = CACHE / "edits" / re.sub(r"\W+", "-", repository)
    if not clone.exists():
        subprocess.run(["git", "clone", "--quiet", "--bare", "--", repository, clone], check=True)
    return str(clone)


def edits_in(repository: str, chance: random.Random) -> Iterator[Edit]:
    """One from each changed file of each commit, in random order."""
    log = git(
        repository,
        "log",
        "--no-merges",
        "--no-renames",
        "--diff-filter=M",
        "--raw",
        "--no-abbrev",
        "--format=",
    )
    versions = re.findall(r"(?m)^:100\d+ 100\d+ (\w+) (\w+) M\t(.+)", log)
    chance.shuffle(versions)
    for old_blob, new_blob, name in versions:
        if not (language := LANGUAGES.get(Path(name).suffix or Path(name).name)):
            continue
        before, after = (git(repository, "cat-file", "blob", blob) for blob in (old_blob, new_blob))
        if not (hunks := [hunk for hunk in diff(before, after) if len(hunk.old) + len(hunk.new) <= 60]):
            continue
        hunk, lines = chance.choice(hunks), lines_of(before)
        for around in range(chance.randint(1, 3), 12):
            first = max(hunk.start - around, 0)
            above, below = "".join(lines[first : hunk.start]), "".join(lines[hunk.end : hunk.end + around])
            old, new = ((above + "".join(own) + below).removesuffix("\n") for own in (hunk.old, hunk.new))
            if old.strip() and old != new and before.find(old) == before.rfind(old):
                kept = lines[: hunk.start] + lines[hunk.end :]
                origin, changed = f"{name} {old_blob[:10]}", "".join(hunk.old + hunk.new)
                yield Edit(
                    origin, language, before, before.replace(old, new), first + 1, old, new, changed, kept
                )
                break


def outcomes(repositories: list[str], count: int, seed: int, show: bool) -> Iterator[tuple[str, str, str]]:
    """The slip, the language and the outcome of each edit. Each takes the least used slip that suits it."""
    chance, used = random.Random(seed), Counter[str]()
    sources = cycle([edits_in(local(repository), chance) for repository in repositories])
    exhausted = 0
    while used.total() < count and exhausted < len(repositories):
        edit = next(next(sources), None)
        exhausted = 0 if edit else exhausted + 1
        for slip in sorted(SLIPS, key=used.__getitem__) if edit else ():
            if (texts := SLIPS[slip](edit)) and is_misquoted(edit, texts[0]):
                used[slip] += 1
                try:
                    result = replaced(edit.before, *texts, name=edit.origin)
                    outcome = edit.judge(result)
                    detail = diff(edit.after, result)
                except BatonError as error:
                    outcome, detail = "refused", error.summary.partition("\n")[0]
                if show and outcome != "right":
                    print(f"{outcome}, {slip}, {edit.origin}: {detail}\n  {texts[0]!r}\n  {texts[1]!r}")
                yield slip, edit.language, outcome
                break


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repositories", nargs="*", default=REPOSITORIES)
    parser.add_argument("--count", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--show", action="store_true")
    found = list(outcomes(**vars(parser.parse_args())))
    counts = Counter((row, outcome) for slip, language, outcome in found for row in (slip, language, "All"))
    print(f"| | {' | '.join(OUTCOMES)} |\n|---|--:|--:|--:|")
    for row in (*SLIPS, *sorted({language for _, language, _ in found}), "All"):
        print(f"| {row} | {' | '.join(str(counts[row, outcome]) for outcome in OUTCOMES)} |")
    return 1 if counts["All", "wrong"] else 0


if __name__ == "__main__":
    raise SystemExit(main())
