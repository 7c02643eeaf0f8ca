import pytest

from tests.sandbox.canaries import Canaries


@pytest.fixture
def canaries(world):
    with Canaries(world) as made:
        yield made
