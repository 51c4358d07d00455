"""Which paths are guarded: secrets, and files that run or grant something by themselves.

Only the text of a path is judged, so callers pass it both as given and with its links resolved.
"""

import os
import re
from functools import cache

from acp_server.workspace.roots import is_within

_SAMPLE = re.compile(
    r"/(?:\.env[^/]*{0}|[^/]*{0}\.(?:env|tfvars))\Z".format("(?:example|sample|template|dist|defaults)")
)
_SECRETS = (
    *(".env", ".env[._-]*", "*.env", ".dev.vars", ".dev.vars.*", ".flaskenv", ".envrc", ".envrc.*"),
    *("*.tfvars", "*.tfvars.json", ".terraformrc", ".secrets", ".authinfo", ".dockercfg", "kubeconfig"),
    *(".mcp.json", ".{cursor,vscode}/mcp.json", ".claude.json", "claude_desktop_config.json"),
    ".baton/config.toml",
    *("id_{rsa,dsa,ecdsa,ed25519,ecdsa_sk,ed25519_sk}", "ssh_host_*_key"),
    *("?*.{pem,key,p8,p12,pfx,ppk,jks,keystore,kdbx}", "*.tfstate", "*.tfstate.backup"),
    *(".netrc", "_netrc", ".npmrc", ".pypirc", ".pgpass", ".my.cnf", ".htpasswd", ".git-credentials"),
    *(".vault-token", ".s3cfg", ".boto", "credentials.json", ".credentials.json", "credentials.tfrc.json"),
    *("secrets.{json,toml,yaml,yml}", "client_secret*.json", "service[-_]account*.json"),
    *(".ssh", ".ssh/**", ".gnupg", ".gnupg/**", ".password-store", ".password-store/**"),
    *(".aws/credentials", ".aws/{sso,cli}/**", ".azure/*token*", ".config/gcloud/**", ".kube/config"),
    *(".docker/config.json", ".config/gh/hosts.yml", ".config/git/credentials", ".config/rclone/rclone.conf"),
    *(".cargo/credentials", ".cargo/credentials.toml", ".gem/credentials", "huggingface/token"),
    *(".codex/auth.json", "opencode/auth.json", ".local/share/keyrings/**", "proc/**/environ"),
    *(".{bash,zsh,psql,mysql}_history", ".mozilla/**", ".config/{google-chrome,chromium}/**"),
)
# A root may lie beneath an agent's folder (a worktree, a chat's scratch), so those are not guarded whole.
_AGENTS = ".{baton,claude,codex,cursor,gemini,opencode,windsurf}"
_SELF_RUNNING = (
    *(".git", ".git/**", ".gitconfig", ".config/git/**", ".hg", ".hg/**"),
    *(".{husky,githooks,git-hooks}", ".{husky,githooks,git-hooks}/**"),
    *(".pre-commit-config.{yaml,yml}", "{lefthook,.lefthook}*.{yml,yaml,toml,json}"),
    *(_AGENTS, f"{_AGENTS}/*.{{toml,json,db}}", f"{_AGENTS}/{{roles,hooks,agents,plugin,plugins}}/**"),
    *(".baton/{commands,skills}/**", ".baton/profiles/*/*.{toml,json,db}", ".baton/profiles/*/roles/**"),
    *(".mcp.json", ".claude.json", "opencode.{json,jsonc}", ".aider.conf.yml"),
    *(".envrc", "{mise,.mise}.toml", "{mise,.mise}.local.toml", ".ripgreprc", ".gdbinit", ".lldbinit"),
    *(".{bashrc,bash_profile,bash_login,bash_logout,bash_aliases,profile}", ".config/fish/**"),
    *(".{zshrc,zshenv,zprofile,zlogin,zlogout,cshrc,tcshrc,kshrc}", "*powershell_profile.ps1"),
    *(".vscode", ".vscode/{tasks,settings,launch,mcp}.json", "*.code-workspace"),
    *(".{zed,helix,devcontainer}", ".{zed,helix,devcontainer}/**", ".devcontainer.json"),
    *(".idea/{workspace,watchertasks,startup}.xml", ".idea/runconfigurations/**"),
    *(".{nvim.lua,nvimrc,exrc,vimrc,lazy.lua,dir-locals.el}", ".config/{autostart,systemd}/**"),
    "library/launchagents/**",
)

# What editors and people call a copy of a file: `.env~`, `#.env#`, `.npmrc.bak`, `.secrets.yml.swp`.
_COPY = r"(?:~|#|\.~\d+~|\.(?:bak|backup|old|orig|save|sw[op]))+\Z"
_COPY_ENDS = ("~", "#", ".bak", ".backup", ".old", ".orig", ".save", ".swo", ".swp")

_AS_REGEX = {"**": ".+", "*": "[^/]*", "?": "[^/]", "{": "(?:", ",": "|", "}": ")", ".": r"\."}


def is_secret(path: str) -> bool:
    path = _normalized(path)
    return any(_matcher(_SECRETS).search(_SAMPLE.sub("/sample", one)) for one in _with_originals(path))


def is_private(path: str, home: str) -> bool:
    """Whether the model needs permission to read it.

    That holds for a secret, a link to one, and all of the home except skills and chats' roots.
    """
    real = os.path.realpath(path)
    readable = [os.path.join(home, name) for name in ("skills", "workspaces")]
    return is_secret(path) or is_secret(real) or (is_within(real, [home]) and not is_within(real, readable))


def runs_by_itself(path: str) -> bool:
    """Whether changing this path makes something run, or grants something, with no further question."""
    return bool(_matcher(_SELF_RUNNING).search(_normalized(path)))


def may_be_guarded(name: str) -> bool:
    """A cheap first test for a tree walk. False means that the file is not guarded, unless its whole folder is."""
    name = name.lower()
    return name.endswith(_COPY_ENDS) or bool(_names().match("/" + name))


def _with_originals(path: str) -> tuple[str, ...]:
    if not path.endswith(_COPY_ENDS):
        return (path,)
    folder, _, name = re.sub(_COPY, "", path).rpartition("/")
    return path, f"{folder}/{name}", f"{folder}/{name[1:] if name.startswith(('#', '.')) else name}"


@cache
def _names() -> re.Pattern[str]:
    last = (glob.rpartition("/")[2] for glob in (*_SECRETS, *_SELF_RUNNING))
    return _matcher(tuple(name for name in last if name != "**"))


@cache
def _matcher(globs: tuple[str, ...]) -> re.Pattern[str]:
    either = re.sub(r"\*\*|[*?{,}.]", lambda found: _AS_REGEX[found[0]], "|".join(globs))
    return re.compile(f"/(?:{either})\\Z", re.DOTALL)


def _normalized(path: str) -> str:
    """One form for all the names that some file system treats as the same."""
    path = "/" + os.path.normpath(path).replace("\\", "/").casefold()
    # Windows drops a stream's name and trailing dots and spaces; HFS+ drops invisible characters.
    if not path.isascii() or "::" in path:
        path = re.sub(r"::\$\w+|[\u200c-\u200f\u202a-\u202e\u206a-\u206f\ufeff]", "", path)
    return re.sub(r"[. ](?<![. ]{2})[. ]*+(?=/|\Z)", "", path).replace("/git~1", "/.git")
