"""When a git command only reads. Flags and the repository's settings pass only if they are known."""

import os
import re
import subprocess
from collections.abc import Callable, Mapping, Sequence
from functools import partial

from acp_server.tools.shell.analysis.wrappers import Words
from acp_server.workspace.roots import is_within
from acp_server.workspace.secrets.guard import is_secret

TIMEOUT_SECONDS = 2.0  # for each question to git; after that, the user is asked instead
MAX_SUBMODULES = 32

Git = Callable[..., str]

_SUMMARY = r"--(?:stat(?:=[\d,]+)?|shortstat|numstat|name-only|name-status|no-patch)|-s"
_PATCH = r"-p|-u|--patch|-U\d+|--unified=\d+|--word-diff"
_LOOKS = (
    r"--(?:oneline|graph|decorate(?:=\w+)?|no-decorate|abbrev-commit|no-color|color(?:=\w+)?|date=[\w-]+"
    r"|(?:pretty|format)=(?!.*%[-+ ]?G).*|no-ext-diff|no-textconv|summary)"
)
_CHOICE = (
    r"-n?\d+|-n|-[wbi]|--(?:cached|staged|all|branches|tags|merges|no-merges|first-parent|reverse|follow"
    r"|(?:max-count|skip|since|until|after|before|author|grep|diff-filter)=.*)|--|[^-].*"
)
_HISTORY = f"{_SUMMARY}|{_PATCH}|{_LOOKS}|{_CHOICE}"
_WORDS = {
    "status": r"-[sb]+|-u(?:no|all|normal)?|--(?:short|branch|porcelain(?:=v[12])?|ignored)|--|[^-].*",
    "branch": r"-[arv]+|--(?:list|all|remotes|verbose|show-current|no-color)",
    "rev-parse": r"--(?:abbrev-ref|short|show-toplevel|is-inside-work-tree|verify)|[^-].*",
    "ls-files": r"-[cmod]|--(?:cached|modified|others|deleted|exclude-standard)|--|[^-].*",
    **dict.fromkeys(("diff", "log", "show"), _HISTORY),
}
_HARMLESS_SETTING = re.compile(
    r"""(?x)
      core\.(?:repositoryformatversion|filemode|bare|logallrefupdates|ignorecase|precomposeunicode|symlinks
        |autocrlf|eol|safecrlf|worktree|hookspath|sparsecheckout\w*|untrackedcache|quotepath|longpaths
        |editor|sshcommand)
    | remote\..+\.(?:url|pushurl|fetch|push|tagopt|prune|gh-resolved)
    | submodule\.(?:active|.+\.(?:url|active))
    | extensions\.(?:objectformat|worktreeconfig|refstorage) | (?:commit|tag)\.gpgsign | commit\.template
    | (?:branch|user|pull|push|fetch|rebase|rerere|init|color|advice|gc|maintenance|gui|alias|credential)\..+
    | lfs\.(?:repositoryformatversion|.+\.access) | merge\.(?:ff|conflictstyle) | diff\.(?:algorithm|renames)
    """
)


def is_listed(words: Words) -> bool:
    name, *rest = _without_pager(words) or ("",)
    return name in _WORDS and all(re.fullmatch(_WORDS[name], word) for word in rest)


def only_reads(words: Words, cwd: str, roots: Sequence[str], env: Mapping[str, str]) -> bool:
    name, *rest = _without_pager(words)
    git = partial(_ask, env, cwd)
    try:
        top = _vetted_top(env, cwd, compares_files=name in ("status", "diff", "ls-files"))
        return bool(top) and (not _prints_files(name, rest) or _may_print(git, name, rest, top, roots))
    except (OSError, ValueError, subprocess.SubprocessError):
        return False


def may_be_covered(
    words: Words, place: str, cwd: str, roots: Sequence[str], env: Mapping[str, str], *, vet: bool
) -> bool:
    """Whether a grant may cover this git command. It covers only this repository, and never printing a secret.

    A clone can bring a second repository along as plain files, with settings and hooks of its own.
    """
    name, *rest = _without_pager(words) or ("",)
    git, where = partial(_ask, env, place), ("rev-parse", "--absolute-git-dir")
    try:
        if place != cwd and git(*where) != _ask(env, cwd, *where):
            return False
        if vet and name in (*_WORDS, "blame") and not _vetted_top(env, place, compares_files=True):
            return False
        if name in ("diff", "log", "show") and (_prints_files(name, rest) or not is_listed(words)):
            return _may_print(git, name, rest, _nearest_checkout(place), roots)
    except (OSError, ValueError, subprocess.SubprocessError):
        return False
    return True


def runs_nothing(cwd: str, env: Mapping[str, str]) -> bool:
    """Whether adding and committing here start no program that a sandboxed command could have written.

    That takes harmless settings, no hooks, and no second repository waiting to be added with its own.
    """
    try:
        if not (top := _vetted_top(env, cwd, compares_files=True)):
            return False
        asked = _ask(env, top, "rev-parse", "--git-common-dir", "--git-path", "hooks").splitlines()
        own, hooks = (os.path.realpath(os.path.join(top, path)) for path in asked)
        names = os.listdir(hooks) if os.path.exists(hooks) else []
        if not is_within(hooks, [own]) or not all(name.endswith(".sample") for name in names):
            return False
        return "/\0" not in _ask(env, top, "ls-files", "-z", "--others", "--exclude-standard")
    except (OSError, ValueError, subprocess.SubprocessError):
        return False


def _without_pager(words: Words) -> Words:
    return words[1:] if words[:1] == ("--no-pager",) else words


def _ask(env: Mapping[str, str], cwd: str, *words: str, feed: str = "") -> str:
    done = subprocess.run(
        ["git", *words], cwd=cwd, env=env, input=feed.encode(), capture_output=True, timeout=TIMEOUT_SECONDS
    )
    done.check_returncode()
    return os.fsdecode(done.stdout)


def _vetted_top(env: Mapping[str, str], cwd: str, compares_files: bool) -> str:
    """The top of the work tree, if neither this repository nor a submodule can make git run anything."""
    tops: list[str] = []
    todo = [cwd]
    while todo:
        folder = todo.pop()
        git = partial(_ask, env, folder)
        listed = git("config", "--list", "--name-only", "--show-scope", "-z").split("\0")
        for origin, key in zip(listed[::2], listed[1::2], strict=False):
            if origin in ("local", "worktree") and not _HARMLESS_SETTING.fullmatch(key):
                return ""
        top, hook = git("rev-parse", "--show-toplevel", "--git-path", "hooks/post-index-change").splitlines()
        tops.append(top := os.path.realpath(top))
        # `git diff` refreshes the index, which fires that hook.
        if top != _nearest_checkout(folder) or os.path.lexists(os.path.join(folder, hook)):
            return ""
        if compares_files:
            links = re.findall("\x00160000 [^\t]*\t([^\0]*)", "\0" + _ask(env, top, "ls-files", "-sz"))
            inner = (os.path.realpath(os.path.join(top, link)) for link in links)
            todo += [path for path in inner if os.path.lexists(os.path.join(path, ".git"))]
        if len(tops) + len(todo) > MAX_SUBMODULES + 1:
            return ""
    return tops[0]


def _nearest_checkout(folder: str) -> str:
    while not os.path.lexists(os.path.join(folder, ".git")) and folder != os.path.dirname(folder):
        folder = os.path.dirname(folder)
    return folder


def _prints_files(name: str, rest: Sequence[str]) -> bool:
    options = rest[: rest.index("--")] if "--" in rest else rest
    patch, summary = (any(re.fullmatch(kind, word) for word in options) for kind in (_PATCH, _SUMMARY))
    if name == "show":  # which prints a file that it is given whatever the options
        return patch or not summary or any(word[0] != "-" and word != "HEAD" for word in options)
    return (name in ("diff", "log") and patch) or (name == "diff" and not summary)


def _may_print(git: Git, name: str, rest: Sequence[str], top: str, roots: Sequence[str]) -> bool:
    """Whether every file whose text would be shown is inside the roots and no secret."""
    cut = rest.index("--") if "--" in rest else len(rest)
    chosen = [word for word in rest[:cut] if not re.fullmatch(f"{_SUMMARY}|{_PATCH}|{_LOOKS}", word)]
    operands = [word for word in chosen if not word.startswith("-")]
    if any(":" in word for word in operands):  # REVISION:PATH
        paths = [part for word in operands for part in word.split(":")[1:]]
        whole = name == "show" and is_within(top, roots) and all(":" in word for word in operands)
        return (
            whole
            and all(re.match(r"[\w~^/.-]+:", word) for word in operands)
            and not any(map(is_secret, paths))
        )
    # A file or folder given by its hash has no name to judge.
    ends = "".join(
        f"{end.lstrip('^')}^{{}}\n" for word in operands for end in re.split(r"\.{2,3}", word) if end
    )
    if ends and {"blob", "tree"} & set(
        git("cat-file", "--batch-check=%(objecttype)", feed=ends).splitlines()
    ):
        return False
    listing = git(name, "--name-status", "-z", "--no-relative", "--format=", *chosen, *rest[cut:])
    shown = {path for path in listing.split("\0") if not re.fullmatch(r"\n*[A-Z]{0,2}\d*", path)}
    return all(
        not is_secret(path) and is_within(os.path.normpath(os.path.join(top, path)), roots) for path in shown
    )
