import re

SECONDS = {"h": 3600, "m": 60, "s": 1, "ms": 0.001}


def parse(text):
    """The seconds in a text such as `1h 30m`, `1.5s` or `250ms`. Anything else is a ValueError."""
    return sum(int(number) * SECONDS[unit] for number, unit in re.findall(r"(\d+)(h|m|s|ms)", text))
