"""Properties of the rows that the terminal draws."""

import re
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from acp_server.agent.session.state import State
from acp_server.messages import ModelRef
from acp_server.plans import Hunk
from acp_server.terminal import approval_rows, markdown, status, styles
from acp_server.workspace.diff.hunks import unified

PIECES = (
    *("word", " ", "\n", "\n\n", "\r\n", "\t", "支付", "。", "🚀", "**", "`", "```", "```python\n", "'''"),
    *("- ", "1. ", "> ", "# ", "|", "|-|-|\n", "---", "[a](b)", "<b>", "[red]", "&#13;", "&#x202e;"),
    *("\x1b[31m", "\x1b]0;x\x07", "\x9b", "\r", "\x01", "\u202e"),
)
texts = st.lists(st.sampled_from(PIECES), max_size=40).map("".join)
widths = st.integers(12, 100)


def plain(rows):
    return [row.plain.rstrip() for row in rows]


@given(texts, st.integers(1, 9), widths)
def test_a_reply_reads_the_same_however_it_is_cut_into_chunks(text, size, width):
    stream, rows = markdown.Stream(), []
    for at in range(0, len(text), size):
        rows += stream.feed(text[at : at + size], width)
        assert all(row.cell_len <= width + 12 for row in stream.unfinished(width))
    assert plain(rows + stream.finish(width)) == plain(markdown.render(text, width))


@given(texts, widths)
def test_only_our_own_styles_are_written(text, width):
    rows = markdown.render(text, width) + approval_rows.diff(
        unified(Hunk(0, ("a\n",), (text.replace("\n", "") + "\n",))), width
    )
    written = styles.ansi(rows)
    assert not re.search("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202e]", re.sub(r"\x1b\[[\d;]*m", "", written))
    assert re.sub(r"\x1b\[[\d;]*m", "", written) == "".join(f"{row.plain}\n" for row in rows)


@given(texts, widths)
def test_wrapping_fits_and_loses_nothing(text, width):
    rows = styles.wrap(text, width, "  ")
    assert all(row.cell_len <= width for row in rows)
    assert "".join("".join(plain(rows)).split()) == "".join(styles.safe(text).split())


@given(texts, st.integers(20, 200))
def test_the_status_line_fits_and_always_gives_the_mode(title, width):
    state = State(title=title, mode="auto", model=ModelRef("openai", "a-model-with-a-long-name"))
    row = status.status_line(state, "/srv/projects/支付/backend", width)
    assert row.cell_len <= width and "auto" in row.plain and "\n" not in row.plain


@pytest.mark.parametrize(
    ("source", "rows"),
    [
        ("Use List<T> in snake_case_name", ["Use List<T> in snake_case_name"]),
        ("[docs](https://example.com/x)", ["docs (https://example.com/x)"]),
        ("- [x] done\n  - [ ] next", ["☑ done", "  ☐ next"]),
        ("````md\n```\n**kept**\n```\n````\nafter", ["  ```", "  **kept**", "  ```", "", "after"]),
        ("| a | 数 |\n|---|--:|\n| b | 1 |", ["a   数", "──────", "b    1"]),
    ],
)
def test_markdown(source, rows):
    assert [row[2:] for row in plain(markdown.render(source, 60))] == rows


def test_a_string_stays_coloured_across_lines_that_come_apart():
    stream = markdown.Stream()
    stream.feed('```python\n"""Open\n', 60)
    for _ in range(30):
        (row,) = stream.feed("import this\n", 60)
        assert {span.style for span in row.spans} == {"green"}


@pytest.mark.parametrize(
    "start, piece", [("", "word "), ("", "x"), ("```c\n/*", "code\n"), ("", "| a | b |\n")]
)
def test_little_of_a_long_reply_is_held(start, piece):
    stream = markdown.Stream()
    rows = stream.feed(start, 80)
    for _ in range(100):
        rows += stream.feed(piece * (100 // len(piece)), 80)
    rest = stream.finish(80)
    assert len(rest) <= markdown.MOST_TABLE_ROWS and len(rows) > 2 * len(rest)


def test_what_only_replies_need_is_not_loaded_before_the_prompt():
    script = "import sys, acp_server.terminal.interactive; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    assert "prompt_toolkit" in loaded and not loaded & {"markdown_it", "pygments.lexers", "httpx2", "mcp"}
