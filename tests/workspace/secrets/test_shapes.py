"""What counts as a secret by its look, and that masks and seals hold wherever a text is cut."""

import argparse
import base64
import random
from pathlib import Path

import pytest

from acp_server.tools.shell.masked_output import MaskedOutput
from acp_server.workspace.secrets.masking import Secrets

BODY = "Zq7k" * 10
KNOWN = "held-" + "by-baton-0123456789-to-the-end"
KEY_LINES = base64.encodebytes(random.Random(1).randbytes(190)).decode().split()
PEM = "\n".join(["-----BEGIN RSA PRIVATE" + " KEY-----", *KEY_LINES, "-----END RSA PRIVATE" + " KEY-----"])
PATCH = (
    f"diff --git a/.env b/.env\nindex 1..2\n--- a/.env\n+++ b/.env\n@@ -1 +1 @@ A={BODY}\n-B={BODY}\n+{BODY}"
)
SAMPLES = [
    *(
        f"key = '{prefix}{BODY}'"
        for prefix in ("ghp_", "sk-", "sk-ant-api03-", "glpat-", "xoxb-1", "AIza", "hf_")
    ),
    *(f"{before}npm_{BODY}" for before in ("-", "a\\n", "\x1b[31m", "x%3D", "é ")),
    f"eyJ{BODY}.eyJ{BODY}.{BODY}",
    f"postgres://me:{BODY[:8]}@db/x",
    f"https://{BODY}@example.invalid/a.git",
    f"Authorization: Bearer {BODY}",
    f"aws_secret_access_key = {BODY}",
    f"/bot123456789:AA{BODY}/getMe",
    f"cut off: {KNOWN[:25]}",
    PEM,
    PEM.replace("\n", "\\n"),
    PEM.replace("\n", "\n+"),
    PATCH,
]


@pytest.fixture
def secrets(tmp_path):
    return Secrets(tmp_path, (KNOWN,))


def leaks(text):
    return [part for part in (BODY[:8], KNOWN[:10], *(line[2:12] for line in KEY_LINES)) if part in text]


@pytest.mark.parametrize("text", SAMPLES, ids=range(len(SAMPLES)))
def test_a_secret_is_masked_on_its_own_line_and_comes_back_from_its_seal(text, secrets):
    masked, sealed = secrets.mask(text), secrets.seal(text)
    assert leaks(text) and not leaks(masked + sealed)
    assert masked.count("\n") == text.count("\n") and secrets.mask(masked) == masked
    assert secrets.unseal(sealed) == text and secrets.unseal(secrets.seal(sealed)) == sealed


def test_ordinary_code_is_left_alone(secrets):
    texts = [path.read_text("utf-8") for path in Path(argparse.__file__).parent.glob("[a-f]*.py")]
    texts += [
        "task-runner-configuration-2024-a1b2c3d4e5f6a7b8c9 sk-fading-circle-animation-delay-12",
        "https://user:password@host ssh://git@host:22/a https://a:${TOKEN}@b http://localhost:3000/@vite/client",
        f'if "{PEM[:31]}" in text:\n    return load_private_key_from_text(text, password)',
        PATCH.replace(".env", "env.py"),
    ]
    assert [text[:80] for text in texts if secrets.mask(text) != text] == []


def test_output_is_masked_wherever_its_chunks_end(secrets):
    text = "".join(f"{sample}\nand so on ✓\n" for sample in SAMPLES)
    for seed in range(30):
        chance, out, data = random.Random(seed), [], text.encode()
        stream = MaskedOutput(secrets, out.append)
        while data:
            stream.add(data[: (size := chance.randint(1, 1 + seed * 5))])
            data = data[size:]
        stream.close()
        shown = b"".join(out).decode()
        assert not leaks(shown) and shown.count("\nand so on ✓\n") == len(SAMPLES), (seed, shown)


def test_output_without_a_line_end_shows_at_once_and_unchanged(secrets):
    out = []
    MaskedOutput(secrets, out.append).add(b"\xff collecting ....")
    assert out == [b"\xff collecting ...."]
