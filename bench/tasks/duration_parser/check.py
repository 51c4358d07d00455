from math import isclose

from durations import parse

for text, seconds in {"2h": 7200, "1m 500ms": 60.5, "0.25h": 900, "1h 1m 1s": 3661}.items():
    assert isclose(parse(text), seconds)
for text in ("soon", "3 weeks", "1h and a bit"):
    try:
        parse(text)
    except ValueError:
        continue
    raise AssertionError(text)
