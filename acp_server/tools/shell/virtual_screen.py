"""Output as a terminal would leave it: without colours, and with only the last state of what was redrawn."""

import codecs
import re

ROWS = 100  # how far up a program can redraw
_WIDEST = 1 << 16  # a longer row is passed on before it ends, so that memory stays flat
_LONGEST_SEQUENCE = 4096
_COLOUR = re.compile(r"\x1b\[[0-9;:]*m")
_CONTROL = re.compile(
    r"\r+|\x08|\x1b\[(?P<numbers>[0-?]*)[ -/]*(?P<action>[@-~])"
    r"|\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)|\x1b[ -/]*[0-~]"
)
_UNFINISHED = re.compile(r"\x1b(?:\[[0-?]*[ -/]*|\][^\x07\x1b\n]*\x1b?|[ -/]*)\Z")


class VirtualScreen:
    """A command to clear the whole screen is passed over, since it would hide what came before."""

    def __init__(self) -> None:
        self._decoder = codecs.getincrementaldecoder("utf-8")("surrogateescape")
        self._rows, self._row, self._column = [""], 0, 0
        self._gone: list[str] = []
        self._unfinished = ""

    def feed(self, data: bytes) -> bytes:
        """Gives what can no longer be redrawn."""
        text, self._unfinished = self._unfinished + self._decoder.decode(data), ""
        if "\x1b" in text:
            if found := _UNFINISHED.search(text, max(len(text) - _LONGEST_SEQUENCE, 0)):
                text, self._unfinished = text[: found.start()], found[0]
            text = _COLOUR.sub("", text)
        done = 0
        if "\x1b" in text or "\r" in text or "\x08" in text:
            text = text.replace("\r\n", "\n")
            for control in _CONTROL.finditer(text):
                self._write(text[done : control.start()])
                self._obey(control)
                done = control.end()
        self._write(text[done:])
        gone, self._gone = "".join(self._gone), []
        return gone.encode(errors="surrogateescape")

    def finish(self) -> bytes:
        self._write(self._decoder.decode(b"", final=True))
        return ("".join(self._gone) + "\n".join(self._rows)).encode(errors="surrogateescape")

    def _write(self, text: str) -> None:
        rows = self._rows
        while text:
            line, newline, text = text.partition("\n")
            if line:
                row = rows[self._row].ljust(self._column)
                rows[self._row] = row[: self._column] + line + row[self._column + len(line) :]
                self._column += len(line)
            if newline and self._row + 1 < len(rows):
                self._row, self._column = self._row + 1, 0
            elif newline:  # below the last row there is nothing to overwrite
                rows += text.rsplit("\n", ROWS)
                self._row, self._column, text = len(rows) - 1, len(rows[-1]), ""
        if self._column > _WIDEST:
            self._gone.append("\n".join(rows))
            self._rows, self._row, self._column = [""], 0, 0
        elif (extra := min(len(rows) - ROWS, self._row)) > 0:
            self._gone += ("\n".join(rows[:extra]), "\n")
            del rows[:extra]
            self._row -= extra

    def _obey(self, control: re.Match[str]) -> None:
        action, numbers = control["action"], control["numbers"] or ""
        number = int(numbers[:3]) if numbers.isdigit() else 0
        steps, row = number or 1, self._rows[self._row]
        if control[0][0] == "\r" or action in ("E", "F"):
            self._column = 0
        if control[0] == "\x08" or action == "D":
            self._column = max(self._column - steps, 0)
        elif action == "C":
            self._column += steps
        elif action == "G":
            self._column = steps - 1
        elif action in ("A", "F"):
            self._row = max(self._row - steps, 0)
        elif action in ("B", "E"):
            self._row = min(self._row + steps, len(self._rows) - 1)
        elif action == "K":
            after_erasing = {0: row[: self._column], 1: " " * self._column + row[self._column :]}
            self._rows[self._row] = after_erasing.get(number, "")
        elif action == "J" and not number:
            self._rows[self._row :] = [row[: self._column]]


def rendered(data: bytes) -> bytes:
    screen = VirtualScreen()
    return screen.feed(data) + screen.finish()
