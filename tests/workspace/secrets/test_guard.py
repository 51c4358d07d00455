import pytest

from acp_server.workspace.secrets.guard import is_secret, may_be_guarded, runs_by_itself

SECRETS = """.env a/.ENV .env.local .env.production.local .env.test .env.e .env.simple .env-prod prod.env
id_rsa keys/id_ed25519 tls/Server.KEY a.pem .netrc .npmrc .pypirc .aws/credentials .ssh/config .kube/config
.baton/credentials.json .docker/config.json .config/gcloud/a/b.db .git-credentials
terraform.tfstate .ssh/example.env"""
ORDINARY = """.env.example .env.SAMPLE .env.local.template .env.dist example.env
credentials.py secrets.py env.py
src/env/a.py id_rsa.pub keys.ts monkey config config.json environment.yml docs/ssh.md"""


@pytest.mark.parametrize("path", SECRETS.split())
def test_secrets(path):
    assert is_secret(path)
    assert is_secret(f"/srv/app/{path}")
    assert may_be_guarded(path.rpartition("/")[2]) or is_secret(path.rpartition("/")[0] + "/any")


@pytest.mark.parametrize("path", ORDINARY.split())
def test_ordinary_files_are_no_secrets(path):
    assert not is_secret(path)


@pytest.mark.parametrize("path", ["C:\\app\\.env", ".env. ", ".env::$DATA", "a/../.env", "./.env/"])
def test_other_spellings_of_a_secret(path):
    assert is_secret(path)


@pytest.mark.parametrize(
    "path",
    [
        *(".git", "a/.git/hooks/pre-commit", ".GIT/config", "GIT~1/config", ".g\u200cit/config", ".husky/x"),
        *(".baton/config.toml", ".baton/roles/a.toml", ".envrc", "/home/a/.zshrc", ".vscode/tasks.json"),
        *(
            ".vscode/settings.json",
            ".nvim.lua",
            ".claude/settings.local.json",
            ".mcp.json",
            ".zed/tasks.json",
        ),
    ],
)
def test_files_that_run_by_themselves(path):
    assert runs_by_itself(path)


@pytest.mark.parametrize(
    "path",
    [
        *(".gitignore", ".github/CODEOWNERS", "git.py", "src/hooks/use.ts", "settings.json", "AGENTS.md"),
        *(".vscode/extensions.json", "/a/.claude/worktrees/b/main.py", "/a/.baton/scratch/b/package.json"),
    ],
)
def test_files_that_do_not(path):
    assert not runs_by_itself(path)
