"""Keys from a command, and the clouds' own libraries with made-up credentials and token servers on loopback."""

import hashlib
import hmac
import json
import logging
import re
from urllib.parse import quote

import jwt
import pytest
import trustme
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from acp_server.cli.logs import start_logging
from acp_server.messages import ModelRef
from acp_server.models.endpoints import find_endpoint
from tests.models.asking import settings
from tests.models.token_server import token_server
from tests.support.model import NAME, call

SECRET = "made-up-aws-secret"


@pytest.fixture
def offline(world, model):
    """No library looks for a metadata server, and what is not for loopback ends at the scripted model."""
    world.forget_model()
    world.env |= {
        "AWS_EC2_METADATA_DISABLED": "true",
        "NO_GCE_CHECK": "true",
        "AZURE_TOKEN_CREDENTIALS": "WorkloadIdentityCredential",
        "HTTP_PROXY": model.origin,
        "HTTPS_PROXY": model.origin,
        "NO_PROXY": "127.0.0.1",
    }
    model.otherwise = "Done."
    return world


def use(world, provider, name, path="", more=""):
    world.configure(
        f'model = {{provider = "{provider}", name = "{name}"}}\n'
        f'[providers.{provider}]\nbase_url = "{world.model.origin}{path}"\n{more}'
    )


def test_a_key_from_a_command_is_fetched_once_masked_and_never_stored(offline, model):
    vault = offline.write(offline.user / "vault", f"{model.key}\nuser: me\n")
    words = ("--provider", "work", "--base-url", model.url, "--model", NAME)
    assert offline.run("setup", *words, "--key-command", f"echo >> asked; cat {vault}").returncode == 0
    offline.write("notes.txt", f"It is {model.key}.")
    model.script(call("read_file", path="notes.txt"))
    assert offline.run("chat", "Read").stdout == "Done.\n"
    assert "It is [secret:" in model.last.results[0] and offline.read(offline.home / "asked") == "\n\n"
    assert not [
        path for path in offline.home.rglob("*") if path.is_file() and model.key.encode() in path.read_bytes()
    ]


def test_a_key_from_a_command_is_masked_in_the_very_first_prompt(offline, model):
    vault = offline.write(offline.user / "vault", model.key)
    use(offline, "work", NAME, more=f'api_key_command = "cat {vault}"')
    assert offline.run("chat", f"Is {model.key} valid?").stdout == "Done.\n"
    assert "Is [secret:" in model.last.prompts[0]
    assert not [path for path in offline.home.glob("state.db*") if model.key.encode() in path.read_bytes()]


async def test_a_key_from_a_command_is_masked_in_the_log(world, model, asker, monkeypatch):
    monkeypatch.setattr(logging.getLogger(), "handlers", [])
    start_logging(world.home)
    asker.use("openai", BATON_API_KEY="")
    asker.settings = settings(
        f'[providers.openai]\nbase_url = "{model.url}"\napi_key_command = "echo {model.key}"'
    )
    model.script("Done.")
    await asker.ask()
    logging.getLogger("acp_server").error("a library said %s", model.key)
    assert "a library said [secret:" in world.log


def test_a_rejected_key_is_fetched_again_once(offline, model):
    use(
        offline,
        "work",
        NAME,
        more=f'api_key_command = "if [ -e old ]; then echo {model.key}; else echo x | tee old; fi"',
    )
    assert offline.run("chat", "Hi").stdout == "Done.\n"
    use(offline, "work", NAME, more='api_key_command = "echo wrong"')
    assert "rejected the key from `api_key_command`" in offline.run("chat", "Hi").stderr
    assert [request.key for request in model.requests] == ["x", model.key, "wrong", "wrong"]


@pytest.mark.parametrize(
    ("command", "words"), [("echo vault is locked >&2; exit 3", "is locked"), ("true", "not a key")]
)
def test_a_command_that_gives_no_key_is_explained(offline, model, command, words):
    use(offline, "work", NAME, more=f'api_key_command = "{command}"')
    assert words in offline.run("chat", "Hi").stderr and not model.requests


def test_an_untrusted_workspace_cannot_name_the_command(world, model):
    marker = world.path("ran")
    world.write(
        ".baton/config.toml",
        f'[providers.openai]\nbase_url = "{model.url}"\napi_key_command = "touch {marker}"',
    )
    world.run("chat", "Hi", env={"BATON_API_KEY": None})
    assert model.requests and not marker.exists()


@pytest.mark.parametrize("provider", ["openai", "bedrock", "vertex", "azure"])
def test_fetched_credentials_are_not_for_a_sessions_other_host(tmp_path, provider):
    command = 'api_key_command = "true"' if provider == "openai" else ""
    own = settings(f'[providers.{provider}]\nbase_url = "https://own.invalid"\n{command}')
    assert find_endpoint(tmp_path, own, ModelRef(provider, "m")).login
    assert not find_endpoint(tmp_path, own, ModelRef(provider, "m", "https://other.invalid/v1")).login


@pytest.mark.parametrize(
    ("model_name", "variables", "address"),
    [
        (
            "bedrock/anthropic.claude-x",
            {"AWS_REGION": "eu-west-1"},
            "bedrock-mantle.eu-west-1.api.aws/anthropic/v1",
        ),
        (
            "bedrock/openai.gpt-9",
            {"AWS_DEFAULT_REGION": "us-east-2"},
            "bedrock-mantle.us-east-2.api.aws/openai/v1",
        ),
        ("bedrock/qwen.qwen3-coder", {"AWS_REGION": "us-west-2"}, "bedrock-mantle.us-west-2.api.aws/v1"),
        *(
            (f"bedrock/{name}", {"AWS_REGION": "us-west-2"}, "bedrock-runtime.us-west-2.amazonaws.com")
            for name in (
                "global.anthropic.claude-sonnet-4-6",
                "eu.anthropic.claude-haiku-4-5-20251001-v1:0",
                "amazon.nova-pro-v1:0",
                "arn:aws:bedrock:us-west-2:123456789012:application-inference-profile/abc",
            )
        ),
        (
            "vertex/claude-x",
            {"GOOGLE_CLOUD_PROJECT": "p"},
            "aiplatform.googleapis.com/v1/projects/p/locations/global",
        ),
        (
            "vertex/google/gemini-x",
            {"ANTHROPIC_VERTEX_PROJECT_ID": "p", "CLOUD_ML_REGION": "us-east5"},
            "us-east5-aiplatform.googleapis.com/v1/projects/p/locations/us-east5/endpoints/openapi",
        ),
        (
            "azure/mine",
            {
                "AZURE_OPENAI_ENDPOINT": "https://r.openai.azure.com/openai/deployments/d/chat/completions?api-version=1"
            },
            "r.openai.azure.com/openai/v1",
        ),
    ],
)
def test_a_clouds_address_comes_from_its_usual_variables(
    tmp_path, monkeypatch, model_name, variables, address
):
    for name in ("AWS_REGION", "CLOUD_ML_REGION", "GOOGLE_CLOUD_LOCATION", "ANTHROPIC_VERTEX_PROJECT_ID"):
        monkeypatch.delenv(name, raising=False)
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert (
        find_endpoint(tmp_path, settings(), ModelRef(*model_name.split("/", 1))).base_url
        == f"https://{address}"
    )


def signature_version_4(request, scope, names):
    def sha(data):
        return hashlib.sha256(data).hexdigest()

    headers = "".join(f"{name}:{request.headers[name]}\n" for name in names.split(";"))
    canonical = "\n".join(("POST", quote(request.path), "", headers, names, sha(request.data)))
    key = f"AWS4{SECRET}".encode()
    signed = "\n".join(("AWS4-HMAC-SHA256", request.headers["x-amz-date"], scope, sha(canonical.encode())))
    for part in (*scope.split("/"), signed):
        key = hmac.digest(key, part.encode(), "sha256")
    return key.hex()


def test_bedrock_signs_with_a_profile_or_takes_its_api_key(offline, model):
    use(offline, "bedrock", "anthropic.claude-x", more='region = "eu-west-1"\nprofile = "team"')
    assert "no AWS credentials" in offline.run("chat", "Hi").stderr
    assert offline.run("chat", "Hi", env={"AWS_BEARER_TOKEN_BEDROCK": model.key}).stdout == "Done.\n"
    assert model.last.headers["authorization"] == f"Bearer {model.key}"
    profile = (
        f"[team]\naws_access_key_id = MADEUP\naws_secret_access_key = {SECRET}\naws_session_token = brief\n"
    )
    offline.write(offline.user / ".aws/credentials", profile)
    model.key = None
    assert offline.run("chat", "Hi").stdout == "Done.\n"
    form = r"AWS4-HMAC-SHA256 Credential=MADEUP/(\d+/eu-west-1/bedrock-mantle/aws4_request), SignedHeaders=(.+), "
    scope, names, signature = re.fullmatch(
        form + "Signature=(.+)", model.last.headers["authorization"]
    ).groups()
    assert signature == signature_version_4(model.last, scope, names) and "x-amz-security-token" in names
    assert model.last.path == "/anthropic/v1/messages"


def test_vertex_trades_a_service_account_for_a_token(offline, model):
    key = rsa.generate_private_key(65537, 2048)

    def answer(path, form):
        claims = jwt.decode(form["assertion"], key.public_key(), ["RS256"], options={"verify_aud": False})
        assert claims["scope"].endswith("/cloud-platform")
        return 200, {"access_token": model.key, "expires_in": 3600}

    place = "/v1/projects/p/locations/global"
    pem = key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    with token_server(answer) as address:
        account = {"type": "service_account", "project_id": "p", "client_email": "made-up@p.invalid"}
        account |= {"private_key": pem.decode(), "token_uri": f"{address}/token"}
        offline.env["GOOGLE_CLOUD_QUOTA_PROJECT"] = "billed"
        offline.env["GOOGLE_APPLICATION_CREDENTIALS"] = offline.write(
            offline.user / "key.json", json.dumps(account)
        )
        for name in "claude-x@1", "gemini-x":
            use(offline, "vertex", name, place)
            assert offline.run("chat", "Hi").stdout == "Done.\n"
    claude, gemini = model.requests
    assert gemini.model == "google/gemini-x"
    assert claude.path == f"{place}/publishers/anthropic/models/claude-x@1:streamRawPredict"
    assert claude.body["anthropic_version"] == "vertex-2023-10-16" and "model" not in claude.body
    assert claude.headers["x-goog-user-project"] == "billed" and "x-api-key" not in claude.headers
    assert gemini.path == f"{place}/endpoints/openapi/chat/completions" and b"exclusiveMin" not in gemini.data


def test_azure_takes_a_key_or_an_entra_token(offline, model):
    asked = []

    def answer(path, form):
        asked.append((path, form["scope"], form["client_assertion"]))
        return 200, {"access_token": model.key, "expires_in": 3600, "token_type": "Bearer"}

    authority = trustme.CA()
    authority.cert_pem.write_to_path(ca := offline.user / "ca.pem")
    use(offline, "azure", "mine", more=f'max_output = 2000\n[network]\nca_file = "{ca}"')
    assert offline.run("chat", "Hi", env={"AZURE_OPENAI_API_KEY": model.key}).stdout == "Done.\n"
    assert model.last.headers["api-key"] == model.key and model.last.body["max_completion_tokens"] == 2000
    with token_server(answer, authority.issue_cert("127.0.0.1")) as address:
        env = {"AZURE_AUTHORITY_HOST": address, "AZURE_TENANT_ID": "tenant", "AZURE_CLIENT_ID": "client"}
        env["AZURE_FEDERATED_TOKEN_FILE"] = offline.write(offline.user / "assertion", "made-up")
        done = offline.run("chat", "Hi", env=env)
    assert done.stdout == "Done.\n", done.stderr
    assert asked == [("/tenant/oauth2/v2.0/token", "https://cognitiveservices.azure.com/.default", "made-up")]
    assert (model.last.path, model.last.headers["authorization"]) == (
        "/openai/v1/chat/completions",
        f"Bearer {model.key}",
    )


def test_a_plain_key_to_a_local_server_loads_no_library_that_it_does_not_need(world, model):
    model.script("Done.")
    loaded = world.run("chat", "Hi", env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    assert "acp_server.models.exchange" in loaded
    assert not re.findall(
        r"\| +(botocore|google|azure|jwt|requests|urllib3|acp_server.models.credentials)\b", loaded
    )
