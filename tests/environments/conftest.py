import pytest

from tests.sandbox.canaries import Listener


@pytest.fixture
def registry():
    """Not on 127.0.0.1, which programs reach without their proxy."""
    with Listener("127.0.0.2", routes={}) as listener:
        yield listener
