"""A checkpoint's contents, with the secrets in ordinary files sealed as they are in the store."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from acp_server.store.objects import Objects
from acp_server.workspace.secrets.masking import Secrets


class SealedObjects(Objects):
    """Latin-1 gives each byte a character of its own, so any bytes come back exactly."""

    def __init__(self, path: Path, secrets: Callable[[], Secrets]) -> None:
        super().__init__(path)
        self._secrets = cache(secrets)  # read once a transaction, and only if it moves any bytes

    @contextmanager
    def transaction(self) -> Iterator[None]:
        self._secrets.cache_clear()
        with super().transaction():
            yield

    def put(self, name: str, data: bytes) -> None:
        secrets = self._secrets().only_keys() if b"\0" in data else self._secrets()
        super().put(name, secrets.seal(data.decode("latin-1")).encode("latin-1"))

    def get(self, name: str) -> bytes | None:
        data = super().get(name)
        return data and self._secrets().unseal(data.decode("latin-1")).encode("latin-1")
