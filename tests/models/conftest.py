import pytest

from acp_server.models import retries
from tests.models.asking import DIALECTS, Asker


@pytest.fixture(params=DIALECTS)
def dialect(request):
    return request.param


@pytest.fixture
async def asker(tmp_path, model, monkeypatch):
    """The client, pointed at the scripted model. Only the length of its pauses is changed."""
    monkeypatch.setattr(retries, "FIRST_BACKOFF", 0.001)
    made = Asker(tmp_path / "home", model, monkeypatch)
    yield made
    await made.models.close()
