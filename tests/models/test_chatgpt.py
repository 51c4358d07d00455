"""Sign in with ChatGPT, against a server on loopback that keeps to OpenAI's flow for open-source clients."""

import asyncio
import base64
import hashlib
import json
import time
import urllib.error
import urllib.request
from subprocess import PIPE
from urllib.parse import parse_qsl, urlencode, urlsplit

import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import rsa
from msgspec.structs import replace

from acp_server.errors import BatonError
from acp_server.models.credentials import chatgpt
from acp_server.models.credentials.chatgpt_sign_in import sign_in
from acp_server.models.keys import store_account, stored_account
from acp_server.settings import NetworkSettings
from tests.models.token_server import token_server
from tests.support.model import NAME, call, raw

DIRECT = NetworkSettings()
KEY = rsa.generate_private_key(65537, 2048)
browser = urllib.request.build_opener(urllib.request.ProxyHandler({}))


class OpenAI:
    def __init__(self, model):
        self.model, self.address, self.issued, self.revoked = model, "", 0, []
        self.callback, self.claims, self.granted, self.signer = {"code": "code"}, {}, {}, KEY

    def approve(self, url):
        """What the user does in the browser."""
        self.query = query = dict(parse_qsl(urlsplit(url).query))
        is_new = query["client_id"] == "dynamic_agent_client"
        assert is_new == ("agent_name_hint" in query) and query["ext_agent_host_id"].startswith("urn:uuid:")
        assert urlsplit(query["redirect_uri"]).hostname == "127.0.0.1"
        with pytest.raises(urllib.error.HTTPError):  # a tab left from an earlier try
            browser.open(f"{query['redirect_uri']}?state=old&code=old")
        answer = self.callback | {"state": query["state"]} | ({"client_id": "oaiapp_1"} if is_new else {})
        browser.open(f"{query['redirect_uri']}?{urlencode(answer)}").close()

    def answer(self, path, form):
        if path == "/.well-known/openid-configuration":
            names = ("authorization_endpoint", "token_endpoint", "revocation_endpoint", "jwks_uri")
            return 200, {"issuer": self.address} | {name: f"{self.address}/{name}" for name in names}
        if path == "/jwks_uri":
            return 200, {
                "keys": [jwt.algorithms.RSAAlgorithm.to_jwk(KEY.public_key(), as_dict=True) | {"kid": "k"}]
            }
        assert form["client_id"] == "oaiapp_1" and "client_secret" not in form
        if path == "/revocation_endpoint":
            self.revoked.append(form["token"])
            return 200, {}
        assert form["resource"] == self.query["resource"] == "https://api.openai.com/v1"
        if form["grant_type"] == "authorization_code":
            challenge = base64.urlsafe_b64encode(hashlib.sha256(form["code_verifier"].encode()).digest())
            assert challenge.decode().rstrip("=") == self.query["code_challenge"]
            assert (form["code"], form["redirect_uri"]) == ("code", self.query["redirect_uri"])
        elif form["refresh_token"] != f"refresh-token-{self.issued}":
            return 400, {"error": "refresh_token_reused"}
        self.issued += 1
        self.model.key = f"access-token-{self.issued}"
        claims = {"iss": self.address, "aud": "oaiapp_1", "sub": "me", "exp": time.time() + 99}
        claims |= {"nonce": self.query["nonce"], "email": "me@example.com"} | self.claims
        return 200, {
            "access_token": self.model.key,
            "refresh_token": f"refresh-token-{self.issued}",
            "id_token": jwt.encode(claims, self.signer, "RS256", {"kid": "k"}),
            "expires_in": 3600,
            "scope": self.query["scope"],
        } | self.granted

    async def sign_in(self, home):
        visits = []

        def show(url):
            visits.append(asyncio.create_task(asyncio.to_thread(self.approve, url)))

        try:
            return await sign_in(home, DIRECT, self.address, self.model.url, show, anew=False)
        finally:
            await asyncio.gather(*visits)


@pytest.fixture
def openai(model):
    server = OpenAI(model)
    with token_server(server.answer) as server.address:
        yield server


def test_from_signing_in_to_signing_out(world, model, openai):
    world.forget_model()
    world.env["BROWSER"] = "true"
    world.configure(
        f'[providers.chatgpt]\nbase_url = "{model.url}"\nauth_url = "{openai.address}"\nmax_output = 5000'
    )
    model.listing = {
        "models": [{"slug": "hidden", "visibility": "hide"}, {"slug": NAME, "visibility": "list"}]
    }
    setup = world.start("setup", "--provider", "chatgpt", stdout=PIPE, text=True)
    openai.approve(next(line for line in setup.stdout if line.startswith("http")).strip())
    assert f"will use chatgpt/{NAME}" in setup.stdout.read() and setup.wait() == 0
    assert (world.home / "chatgpt/credentials.json").stat().st_mode & 0o777 == 0o600

    world.write("notes.txt", "refresh-token-2 access-token-2")
    model.key = "withdrawn"
    model.script(call("read_file", path="notes.txt"), "Done.")
    assert world.run("chat", "Read").stdout == "Done.\n"
    body = model.last.body
    assert [tool["type"] for tool in body["tools"]] == ["namespace"] and "max_output_tokens" not in body
    assert (body["store"], body["stream"]) == (False, True) and "-token-" not in model.last.results[0]

    model.script(
        raw(json.dumps({"error": {"code": "subscription_sharing_usage_limit_exceeded"}}), status=429)
    )
    assert "chatgpt.com/settings/usage" in world.run("chat", "More").stderr
    assert world.run("setup", "--sign-out").returncode == 0 and openai.revoked == ["refresh-token-2"]
    env = {"BATON_API_KEY": model.key}
    assert "not signed in" in world.run("chat", "Hi", env=env).stderr


async def test_the_demo_runs_on_the_sign_in_and_leaves_it_working(world, model, openai):
    world.forget_model()
    world.configure(
        f'[model]\nprovider = "chatgpt"\nname = "{NAME}"\n[providers.chatgpt]\nbase_url = "{model.url}"'
    )
    store_account(world.home, replace(await openai.sign_in(world.home), expires=0))
    model.script("I give up.", "Hello.")
    done = await world.arun("demo")
    assert "The test still fails" in done.stderr and model.requests, done.stderr
    assert stored_account(world.home).refresh_token == f"refresh-token-{openai.issued}"
    assert (await world.arun("chat", "Hi")).stdout == "Hello.\n"


async def test_a_token_is_renewed_once_and_a_later_sign_in_keeps_the_registration(tmp_path, openai):
    first = await openai.sign_in(tmp_path)
    store_account(tmp_path, replace(first, expires=0))
    grants = await asyncio.gather(*(chatgpt.fetch(tmp_path, DIRECT, "") for _ in range(3)))
    assert {grant.key for grant in grants} == {"access-token-2"}
    store_account(tmp_path, replace(first, expires=0))
    with pytest.raises(BatonError, match="baton setup"):
        await chatgpt.fetch(tmp_path, DIRECT, "")
    assert not stored_account(tmp_path).refresh_token
    await openai.sign_in(tmp_path)
    assert (openai.query["client_id"], openai.query["ext_agent_host_id"]) == ("oaiapp_1", first.host_id)


@pytest.mark.parametrize(
    "fault",
    [
        {"callback": {"error": "access_denied"}},
        {"claims": {"nonce": "another"}},
        {"claims": {"aud": "another"}},
        {"claims": {"exp": 1}},
        {"signer": rsa.generate_private_key(65537, 2048)},
        {"granted": {"scope": "openid email"}},
    ],
)
async def test_a_sign_in_that_does_not_hold_stores_no_token(tmp_path, openai, fault):
    vars(openai).update(fault)
    with pytest.raises(BatonError) as caught:
        await openai.sign_in(tmp_path)
    assert caught.value.kind == "auth" and not stored_account(tmp_path).access_token
