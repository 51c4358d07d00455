"""Real, repetitive source in which some methods vary, so that the text after any merge is known exactly.

A version of the file is a tuple with the last line of each such method, or None where it is left out.
"""

import inspect
import numbers
import re

BODIES = ("raise NotImplementedError", "return NotImplemented", "return self", None)
_METHOD = re.compile(
    r'(    @abstractmethod\n    def .*\n        """.*"""\n        )raise NotImplementedError\n\n'
)


def _pieces():
    source, fixed, heads, position = inspect.getsource(numbers), [], [], 0
    for method in list(_METHOD.finditer(source))[1:16:2]:
        fixed.append(source[position : method.start()])
        heads.append(method[1])
        position = method.end()
    return [*fixed, source[position:]], heads


_FIXED, _HEADS = _pieces()
METHODS = range(len(_HEADS))
START = tuple(BODIES[0] if method % 2 else None for method in METHODS)


def _text(method, body):
    return f"{_HEADS[method]}{body}\n\n" if body else ""


def render(version):
    return "".join(_FIXED[method] + _text(method, version[method]) for method in METHODS) + _FIXED[-1]


def quoted(method, body):
    """The method with enough around it to be found just once."""
    return _FIXED[method] + _text(method, body) + _FIXED[method + 1]


def changed(version, bodies):
    return tuple(bodies.get(method, version[method]) for method in METHODS)


def differing(one, other):
    return {method for method in METHODS if one[method] != other[method]}
