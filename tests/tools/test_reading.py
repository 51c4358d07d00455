"""Notebooks, PDFs, folders, long lines, searches across lines, and waiting for a job."""

import json
import re
from io import BytesIO

import pytest
from pypdf import PdfWriter
from pypdf.generic import ContentStream, DictionaryObject, NameObject

from acp_server.tools.documents import notebook
from tests.support.model import call
from tests.support.steps import edit, read, shell, turn, write

PLOT = {
    "output_type": "display_data",
    "metadata": {},
    "data": {"image/png": "QUJD" * 900, "text/plain": ["<Plot>"]},
}
BOOK = {
    "cells": [
        {"cell_type": "markdown", "id": "intro", "metadata": {}, "source": "# Café"},
        {
            "cell_type": "code",
            "id": "sum",
            "metadata": {"x": 1.5},
            "outputs": [PLOT],
            "source": ["a = 1\n", 'b = "é"'],
        },
    ],
    "nbformat": 4,
    "nbformat_minor": 5,
}


async def test_a_notebook_is_read_and_edited_as_cells(model, world, editor):
    raw = json.dumps(BOOK, indent=1).replace("1.5", "1.50")
    world.write("n.ipynb", raw)
    session = await editor.new()
    await turn(
        session, read("n.ipynb"), edit("n.ipynb", 'a = 1\nb = "', 'a = 2\nb = "'), write("n.ipynb", "a = 3")
    )
    shown, _, refused = model.last.all_results
    assert '3\t<code cell sum>\n4\ta = 1\n5\tb = "é"' in shown and "<Plot> [image/png]" in shown
    assert "QUJD" not in shown and "not a notebook" in refused
    assert world.read("n.ipynb") == raw.replace("a = 1", "a = 2")
    await turn(session, edit("n.ipynb", "<markdown cell intro>\n# Café\n", "<code cell>\nimport os\n"))
    added, kept = json.loads(world.read("n.ipynb"))["cells"]
    assert (added["source"], added["outputs"], kept["outputs"]) == (["import os"], [], [PLOT]) and added["id"]
    await turn(session, write("new.ipynb", "<code cell>\nx\n<markdown cell>\ny\n"))
    assert [cell["source"] for cell in json.loads(world.read("new.ipynb"))["cells"]] == [["x"], ["y"]]


@pytest.mark.parametrize("style", [{}, {"indent": 2, "ensure_ascii": False}, {"indent": "\t"}])
def test_a_notebook_keeps_its_layout(style):
    raw = json.dumps(BOOK, **style)
    book = notebook.parse("n.ipynb", raw)
    assert notebook.with_text(book, book.text.replace("a = 1", "a = 2")) == raw.replace("a = 1", "a = 2")


def pdf_of(*pages):
    writer, file = PdfWriter(), BytesIO()
    font = {"/Type": "/Font", "/Subtype": "/Type1", "/BaseFont": "/Helvetica"}
    font = DictionaryObject({NameObject(key): NameObject(value) for key, value in font.items()})
    for text in pages:
        page, stream = writer.add_blank_page(200, 200), ContentStream(None, writer)
        page["/Resources"][NameObject("/Font")] = DictionaryObject({NameObject("/F"): font})
        stream.set_data(f"BT /F 12 Tf 10 100 Td ({text}) Tj ET".encode())
        page.replace_contents(stream)
    writer.write(file)
    return file.getvalue()


async def test_a_pdf_is_read_as_text(model, world, editor):
    world.write("spec.pdf", pdf_of("First rule", "", "Last rule"))
    world.write("broken.pdf", b"%PDF-1.7\n")
    await turn(await editor.new(), read("spec.pdf") + read("spec.pdf", limit=1) + read("broken.pdf"))
    whole, start, broken = model.last.results
    assert re.search(r"(?s)First rule.*may be a scan.*page 3 of 3.*Last rule", whole)
    assert "1 more pages" in start and "offset=2" in start and "as a PDF" in broken


async def test_a_folder_is_listed_and_a_long_line_read_to_its_end(model, world, editor):
    world.write("src/deep/a.py", "")
    world.write("src/min.js", "short\n" + "x" * 4000 + "the end\nnext\n")
    await turn(
        await editor.new(), read("src") + read("src/min.js") + read("src/min.js", offset=2, column=4001)
    )
    listed, cut, rest = model.last.results
    assert listed == "deep/\nmin.js" and "offset=2, column=4001" in cut and rest == "2\tthe end\n3\tnext\n"


async def test_a_search_can_span_lines_whatever_their_ends(model, world, editor):
    world.write("a.py", b"try:\r\n    x()\r\nexcept E:\r\n    pass\r\n")
    await turn(
        await editor.new(),
        call("grep", pattern=r"except [^\n]*:\n +pass")
        + call("grep", pattern="try.*pass", multiline=True, files_only=True)
        + call("grep", pattern="try.*pass"),
    )
    assert model.last.results == ["a.py:3:except E:\na.py:4:    pass", "a.py", "No matches."]


async def test_a_job_can_be_waited_for_until_it_is_ready(model, editor):
    def wait(**arguments):
        return lambda request: call("job_output", job=request.all_results[0].split()[1], **arguments)

    server = r"until [ -e go ]; do sleep .05; done; printf 'Listening \033[1mon\033[0m 80\n'; sleep 100"
    steps = wait(until="listening on", wait=0.1), write("go"), wait(until="listening on")
    await turn(await editor.new(), shell(server, background=True), *steps)
    _, early, _, ready = model.last.all_results
    assert "has not printed" in early and "is running" in ready and "has printed" in ready
