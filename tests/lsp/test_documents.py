"""Our copy of a document, and the edits made to it, in each position encoding."""

import os
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from lsprotocol import types

from acp_server.lsp.documents import Document, path_of
from acp_server.lsp.folders import Folders
from acp_server.lsp.text_edits import text_edits
from acp_server.workspace.diff.hunks import diff, with_lf
from tests.lsp.editor import File

ENCODINGS = st.sampled_from(["utf-8", "utf-16", "utf-32"])
LETTERS = ["a", "é", "漢", "🙂", "\f", "\u2028", "\x85", "\n", "\n", "\n"]
TEXTS = st.lists(st.sampled_from(LETTERS), max_size=14).map("".join)


def pair(tmp_path_factory, encoding, text):
    path = tmp_path_factory.getbasetemp() / "absent.py"
    file = File(SimpleNamespace(encoding=encoding, manner=""), path, text)
    return file, Document(file.uri, str(path), 0, text, encoding)


def partial(start, end, text):
    return types.TextDocumentContentChangePartial(
        types.Range(types.Position(*start), types.Position(*end)), text
    )


@given(ENCODINGS, st.sampled_from(["\n", "\r\n"]), TEXTS, st.data())
def test_our_copy_stays_equal_to_the_editors(tmp_path_factory, encoding, ending, text, data):
    file, document = pair(tmp_path_factory, encoding, text.replace("\n", ending))
    for typed in data.draw(st.lists(TEXTS, max_size=6)):
        places = st.sampled_from([n for n in range(len(file.text) + 1) if not file.text[:n].endswith("\r")])
        start, end = sorted((data.draw(places), data.draw(places)))
        typed = typed.replace("\n", ending)
        document.change(partial(file.position(start).values(), file.position(end).values(), typed))
        file.splice(start, end, typed, send=False)
        assert "".join(document.lines) == file.text and document.text == with_lf(file.text)


@given(ENCODINGS, st.sampled_from(["\n", "\r\n"]), TEXTS, TEXTS)
def test_edits_turn_one_text_into_another(tmp_path_factory, encoding, ending, before, after):
    file, document = pair(tmp_path_factory, encoding, before.replace("\n", ending))
    for edit in reversed(text_edits(document, diff(before, after))):
        ends = ({"line": end.line, "character": end.character} for end in (edit.range.start, edit.range.end))
        file.splice(*map(file.offset, ends), edit.new_text, send=False)
    assert file.text == after.replace("\n", ending if "\n" in before else "\n")


def test_positions_past_the_end_mean_the_end(tmp_path_factory):
    _, document = pair(tmp_path_factory, "utf-16", "a\r\nb")
    document.change(partial((0, 99), (0, 99), "!"))
    document.change(partial((7, 0), (9, 0), "?"))
    assert document.text == "a!\nb?"


def test_a_bom_that_the_editor_kept_stays(tmp_path_factory):
    _, document = pair(tmp_path_factory, "utf-16", "\ufeffa\nb\n")
    (edit,) = text_edits(document, diff(document.text, "A\nb\n"))
    document.change(types.TextDocumentContentChangePartial(edit.range, edit.new_text))
    assert document.lines == ["\ufeffA\n", "b\n"]


def test_addresses():
    assert (
        path_of("file:///a%20b/%C3%A9%23.py")
        == path_of("file:///a b/é#.py")
        == os.path.normpath("/a b/é#.py")
    )
    assert [path_of(uri) for uri in ("untitled:1", "file:///a%00", "file://[", "")] == [None] * 4


@pytest.mark.parametrize("spelling", [str, str.lower, lambda drive: drive.lower().replace(":", "%3A")])
def test_an_unopened_file_is_addressed_as_the_editor_spells_its_folder(tmp_path, spelling):
    """Editors differ over a Windows drive letter, and to some another spelling is another file."""
    root = tmp_path.resolve()
    folder = root.as_uri().replace(root.drive, spelling(root.drive), 1)
    folders = Folders()
    folders.add(folder + "/")
    assert folders.uri_for(str(root / "src" / "é #1.py")) == f"{folder}/src/%C3%A9%20%231.py"
