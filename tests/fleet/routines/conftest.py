import pytest

from tests.support.scheduling import InstantRuns


@pytest.fixture
def instant(world):
    return InstantRuns(world)
