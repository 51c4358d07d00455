import pytest

from tests.support.drafts import BODY


@pytest.fixture(autouse=True)
def _project(world):
    world.write("a.py", BODY)
    world.write("b.py", "other = 1\n")
    world.commit()
