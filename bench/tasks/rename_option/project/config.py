import json

DEFAULTS = {"host": "localhost", "timeout": 30, "retries": 2}


def load(text):
    given = json.loads(text)
    if unknown := given.keys() - DEFAULTS.keys():
        raise ValueError(f"unknown settings: {sorted(unknown)}")
    return DEFAULTS | given
