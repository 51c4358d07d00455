import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from acp_server.tools.shell.virtual_screen import VirtualScreen, rendered
from tests.support.steps import shell, turn


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        (b"\x1b[1;32mok\x1b[0m\x1b(B\r\n", b"ok\n"),
        (b"10%\r55%\r100%\n", b"100%\n"),
        (b"loading\rdone", b"doneing"),
        (b"loading\r\x1b[Kdone", b"done"),
        (b"a: 1\nb: 1\n\x1b[2A\x1b[2Ka: 2\n\x1b[2Kb: 2\n", b"a: 2\nb: 2\n"),
        (b"wait -\x08\\\x08|\x08.", b"wait ."),
        (b"\x1b]8;;http://a.example\x1b\\link\x1b]8;;\x07", b"link"),
        (b"error\n\x1b[2J\x1b[Hagain", b"error\nagain"),
        (b"\xff\xe5\x90\x88\r", b"\xff\xe5\x90\x88"),
    ],
)
def test_output_is_what_a_terminal_would_leave(written, shown):
    assert rendered(written) == shown


PIECES = [b"ab", b"\n", b"\r", b"\r\n", b"\x08", b"\x1b[31m", b"\x1b[K", b"\x1b[2A", b"\x1b[J", "合".encode()]


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=40).map(b"".join), st.integers(1, 7))
def test_it_does_not_matter_where_a_pipe_splits_the_output(written, size):
    screen = VirtualScreen()
    pieces = [screen.feed(written[at : at + size]) for at in range(0, len(written), size)]
    assert b"".join(pieces) + screen.finish() == rendered(written)


async def test_a_line_between_progress_bars_reaches_the_model(editor, model):
    bar = r"printf '\r\033[K\033[36m%d of 4000\033[0m' $(seq 4000); echo"
    await turn(await editor.new(), shell(f"{bar}; echo 'warning: no licence'; {bar}"))
    assert model.last.results == ["4000 of 4000\nwarning: no licence\n4000 of 4000"]
