import pytest

from tests.gateway.running import Gateway


@pytest.fixture(params=["embedded", "gateway"])
def chat(request, world):
    """Runs `baton chat`. Whatever uses this is tested with and without a gateway."""
    if request.param == "gateway":
        Gateway(world).start()
    yield lambda *words, **options: world.run("chat", *words, **options)
    assert "Traceback" not in world.log
