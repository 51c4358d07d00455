"""What the docs show is accepted, and what Baton accepts is in the docs."""

import json
import re
import tomllib

import pytest
from msgspec import inspect

from acp_server.agent.commands import BUILT_IN
from acp_server.agent.context import roles
from acp_server.agent.turn import toolset
from acp_server.cli.main import COMMANDS
from acp_server.config import load_settings
from acp_server.gateway import incoming
from acp_server.settings import Settings
from acp_server.terminal.menus import OWN_COMMANDS
from tests.docs.pages import PAGES, blocks, prose

SPANS = [span for text in PAGES.values() for span in re.findall(r"`([^`\n]+)`", prose(text))]


def examples(language):
    return [
        pytest.param(block, id=f"{page}-{number}")
        for page, text in PAGES.items()
        for number, block in enumerate(blocks(text, language), 1)
    ]


def setting_names(shape):
    if isinstance(shape, inspect.StructType):
        for field in shape.fields:
            yield field.encode_name
            yield from setting_names(field.type)
    elif isinstance(shape, inspect.DictType):
        yield from setting_names(shape.value_type)
    elif isinstance(shape, inspect.UnionType):
        for member in shape.types:
            yield from setting_names(member)


@pytest.mark.parametrize("example", examples("toml"))
def test_a_toml_example_is_accepted(example, tmp_path):
    if "[language-server." in example:  # Helix's own file, which tests/lsp gives to Helix
        assert tomllib.loads(example)["language-server"]["baton"] == {"command": "baton", "args": ["lsp"]}
    elif role := re.match(r"# \S*roles/(\w+)\.toml", example):
        (tmp_path / "roles").mkdir()
        (tmp_path / "roles" / f"{role[1]}.toml").write_text(example, encoding="utf-8")
        assert roles.load(tmp_path, role[1]).prompt == tomllib.loads(example)["prompt"]
    else:
        (tmp_path / "config.toml").write_text(example, encoding="utf-8")
        assert isinstance(load_settings(tmp_path), Settings)


@pytest.mark.parametrize("example", examples("json"))
def test_a_json_example_is_an_object(example):
    assert isinstance(json.loads(example), dict)


def test_every_setting_is_named():
    keys = [re.sub("[=#].*", "", block) for text in PAGES.values() for block in blocks(text, "toml")]
    named = set(re.findall(r"\w+", " ".join([*keys, *SPANS])))
    assert set(setting_names(inspect.type_info(Settings))) - named == set()


def test_every_slash_command_is_named():
    names = {command.name for command in (*BUILT_IN, *OWN_COMMANDS)} | incoming.OWN_COMMANDS.keys()
    assert {f"/{name}" for name in names} - {span.split()[0] for span in SPANS if span.strip()} == set()


def test_every_subcommand_and_tool_is_named():
    assert COMMANDS.keys() - set(re.findall(r"\bbaton (\w+)", " ".join(PAGES.values()))) == set()
    assert set(toolset.NAMES) - set(SPANS) == set()
