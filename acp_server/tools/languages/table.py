"""The language servers that Baton knows, and finding those that are installed."""

import os
import shutil
from collections.abc import Iterator, Mapping
from typing import Any

from msgspec import Struct, field
from msgspec.structs import replace

from acp_server.errors import BatonError
from acp_server.settings import LanguageSettings

ONLY_VARIABLE = "BATON_LANGUAGE_SERVERS"
_PROJECT_PROGRAMS = (".venv/bin", ".venv/Scripts", "venv/bin", "venv/Scripts", "node_modules/.bin")

_PYTHON = (".py", ".pyi")
_PYTHON_PROJECT = ("pyproject.toml", "ty.toml", "pyrightconfig.json", "uv.lock")
# Where LSP's name for a language is not the file's extension.
_LANGUAGE_IDS = {
    **dict.fromkeys(_PYTHON, "python"),
    **dict.fromkeys((".ts", ".mts", ".cts"), "typescript"),
    **dict.fromkeys((".js", ".mjs", ".cjs"), "javascript"),
    **dict.fromkeys((".cc", ".cxx", ".h", ".hh", ".hpp", ".hxx"), "cpp"),
    ".tsx": "typescriptreact",
    ".jsx": "javascriptreact",
    ".rs": "rust",
    ".rb": "ruby",
    ".cs": "csharp",
}


class KnownServer(Struct, frozen=True):
    name: str
    command: tuple[str, ...]
    extensions: tuple[str, ...]
    install: str = ""
    project_files: tuple[str, ...] = ()  # it is told when these change, as it is of source files
    options: dict[str, Any] = field(default_factory=dict)  # LSP's `initializationOptions`
    environment: dict[str, str] = field(default_factory=dict)
    # The codes of "no such module", where the server looks for modules on the disk alone.
    missing_module: tuple[str, ...] = ()
    needs_files: bool = False  # it imports no document that is not a file too, so it may get a `ServerView`
    reports_status: bool = False  # it says when it has loaded the project, by `experimental/serverStatus`
    listed_message: str = ""  # matches what it logs once it has found the project's files


# Where two serve one language, the first that is installed and starts is used.
# The options and variables keep servers from downloading, and from answering before they know the project.
KNOWN = (
    KnownServer(
        "ty",
        ("ty", "server"),
        _PYTHON,
        "pip install ty",
        _PYTHON_PROJECT,
        missing_module=("import-not-found", "unresolved-import"),
        needs_files=True,
    ),
    *(
        KnownServer(
            name,
            (f"{name}-langserver", "--stdio"),
            _PYTHON,
            f"pip install {name}",
            _PYTHON_PROJECT,
            missing_module=("reportMissingImports",),
            listed_message=r"Found \d+ source file|No source files found",
            needs_files=True,
        )
        for name in ("basedpyright", "pyright")
    ),
    KnownServer(
        "typescript-language-server",
        ("typescript-language-server", "--stdio"),
        (".ts", ".tsx", ".mts", ".cts", ".js", ".jsx", ".mjs", ".cjs"),
        "npm install -g typescript-language-server typescript",
        options={"disableAutomaticTypingAcquisition": True, "tsserver": {"useSyntaxServer": "never"}},
        missing_module=("2307",),
    ),
    KnownServer(
        "rust-analyzer",
        ("rust-analyzer",),
        (".rs",),
        "rustup component add rust-analyzer",
        ("Cargo.toml", "Cargo.lock"),
        options={"checkOnSave": False, "cachePriming": {"enable": False}},
        environment={"CARGO_NET_OFFLINE": "true", "RUSTUP_AUTO_INSTALL": "0"},
        reports_status=True,
    ),
    KnownServer(
        "gopls",
        ("gopls",),
        (".go",),
        "go install golang.org/x/tools/gopls@latest",
        ("go.mod", "go.sum", "go.work"),
        options={"pullDiagnostics": True},
        environment={"GOPROXY": "off"},
    ),
    KnownServer(
        "clangd",
        ("clangd", "--use-dirty-headers", "--log=error", "--limit-references=0", "--rename-file-limit=0"),
        (".c", ".h", ".cc", ".cpp", ".cxx", ".hh", ".hpp", ".hxx"),
        "install clangd with your package manager",
        ("compile_commands.json", "compile_flags.txt"),
        missing_module=("pp_file_not_found",),
    ),
)


def language_id(path: str) -> str:
    extension = os.path.splitext(path)[1]
    return _LANGUAGE_IDS.get(extension, extension[1:])


def enabled(settings: LanguageSettings, environment: Mapping[str, str]) -> list[KnownServer]:
    """The known servers, with the user's settings applied. The user's own servers come first."""
    built_in = {known.name: known for known in KNOWN}
    own = {name: KnownServer(name, (name,), ()) for name in settings.servers if name not in built_in}
    only, table = environment.get(ONLY_VARIABLE), []
    for name, known in (own | built_in).items() if settings.enabled else ():
        if given := settings.servers.get(name):
            known = replace(
                known,
                command=given.command or known.command,
                extensions=tuple("." + one.lstrip(".") for one in given.extensions) or known.extensions,
                options=known.options | given.options,
            )
        if (given is None or given.enabled) and (only is None or name in only.split(",")):
            table.append(known)
    return table


def located(known: KnownServer, root: str, environment: Mapping[str, str]) -> KnownServer | None:
    """With its program's full path. The project's own comes first, as it suits the project's version."""
    folders = [os.path.join(root, folder) for folder in _PROJECT_PROGRAMS]
    folders += filter(os.path.isabs, os.get_exec_path(environment))
    name = os.path.expanduser(known.command[0])
    program = shutil.which(
        os.path.join(root, name) if os.path.dirname(name) else name, path=os.pathsep.join(folders)
    )
    return replace(known, command=(program, *known.command[1:])) if program else None


def installed_for(
    path: str, root: str, settings: LanguageSettings, environment: Mapping[str, str]
) -> Iterator[KnownServer]:
    for known in enabled(settings, environment):
        if path.endswith(known.extensions) and (found := located(known, root, environment)):
            yield found


def no_server(path: str, settings: LanguageSettings, environment: Mapping[str, str]) -> BatonError:
    kind = f"{os.path.splitext(path)[1] or os.path.basename(path)} files"
    if wanted := [known for known in enabled(settings, environment) if path.endswith(known.extensions)]:
        advice = wanted[0].install or f"install {wanted[0].command[0]}"
        return BatonError(
            f"No language server for {kind} is installed", next=f"use grep; the user can add one: {advice}"
        )
    if any(path.endswith(known.extensions) for known in KNOWN):
        return BatonError(f"Language servers for {kind} are switched off", next="use grep")
    return BatonError(
        f"No language server is known for {kind}",
        next="use grep; the user can name one under [languages.servers] in config.toml",
    )
