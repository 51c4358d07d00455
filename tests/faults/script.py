"""The files that the harness works on, and the model that edits them.

Every prompt, edit, command and typed line carries a name that is used once, so each can be counted later.
"""

import itertools
import re

from tests.support.model import call, drop, say, think

FILES = ("open.txt", "shared.txt", "other.txt")  # every session edits all; an editor has the first open
SLOTS = 12
ORIGINAL = [f"{word} {slot}" for slot in range(SLOTS) for word in ("slot", "below", "middle", "above")]
RUNS = "runs"  # a folder, in which each command adds its name to a file of its own
PROMPT, EDIT, COMMAND = (re.compile(rf"{kind}-\d+\b") for kind in ("prompt", "edit", "command"))
LAST = "Only answer."


def lines_of(edit):
    return f"{edit} begins\n{edit} ends\n"


class Script:
    """The step for any request: a few edits and commands for each prompt, and then an answer."""

    def __init__(self, random, heard):
        self._random, self._heard, self._numbers = random, heard, itertools.count(1)

    def __call__(self, request):
        latest = request.prompts[-1] if request.prompts else ""  # compaction may have taken it
        self._heard.update(names := PROMPT.findall(latest))
        opening = say(f"On {names[-1]}." if names else "Going on.", " Wait", " for it.", pause=0.004)
        if LAST in latest:
            return opening
        steps = (self._edits, self._command, self._both, self._new_file, self._read, drop, say)
        (step,) = self._random.choices(steps, (8, 4, 2, 1, 2, 0.3, 7))
        return think("Hm.") + opening + step()

    def _edits(self):
        places = self._random.sample(list(itertools.product(FILES, range(SLOTS))), self._random.randint(1, 5))
        step = say()
        for path, slot in places:
            anchor = f"slot {slot}\n"
            step += call(
                "edit_file", path=path, old_text=anchor, new_text=anchor + lines_of(self._name("edit"))
            )
        return step

    def _command(self):
        linger = self._random.choice(("", "", " && sleep 0.1"))
        name = self._name("command")
        return call("shell", command=f"mkdir -p {RUNS} && echo {name} >> {RUNS}/{name}.log{linger}")

    def _both(self):
        return self._edits() + self._command()

    def _new_file(self):
        name = self._name("edit")
        return call("write_file", path=f"new/{name}.txt", content=lines_of(name))

    def _read(self):
        return call("read_file", path=self._random.choice(FILES))

    def _name(self, kind):
        return f"{kind}-{next(self._numbers)}"
