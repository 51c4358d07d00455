import warnings
from pathlib import Path

import client
import config

with warnings.catch_warnings(record=True) as caught:
    warnings.simplefilter("always")
    new = config.load('{"timeout_seconds": 5}')
    assert not caught
    assert config.load('{"timeout": 5}') == new == {"host": "localhost", "timeout_seconds": 5, "retries": 2}
    assert [warning.category for warning in caught] == [DeprecationWarning]
    assert config.load('{"timeout_seconds": 5, "timeout": 9}') == new
assert client.socket_options(new)["timeout"] == 5 and client.longest_wait(new) == 15
assert "timeout_seconds" in Path("README.md").read_text()
