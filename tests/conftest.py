import os

import pytest
from hypothesis import HealthCheck, settings

from tests.support.postgres import Postgres
from tests.support.real_clis import RealClaude, RealCodex
from tests.support.world import World, scratch_environment

settings.register_profile(
    "quick", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")

# Read now, because each test's environment is made from scratch.
DATABASE = os.environ.get("SHIFTBOSS_TEST_DATABASE") or "sqlite"
if DATABASE not in ("sqlite", "postgresql"):
    raise pytest.UsageError(f"SHIFTBOSS_TEST_DATABASE is sqlite or postgresql, not {DATABASE!r}")


@pytest.fixture(autouse=True)
def root(tmp_path_factory):
    """Every test gets an environment from scratch, and paths with a space and an accent in them."""
    root = tmp_path_factory.mktemp("t").resolve() / "é x"
    with scratch_environment(root):
        yield root


@pytest.fixture
def world(root, request):
    world = World(root)
    either = "any_database" in request.fixturenames
    if (request.getfixturevalue("any_database") if either else DATABASE) == "postgresql":
        world.configure(database=request.getfixturevalue("postgres").new_database())
    yield world
    world.close()


@pytest.fixture
def claude(world):
    cli = RealClaude(world)
    with cli.server:
        yield cli


@pytest.fixture
def codex(world):
    cli = RealCodex(world)
    with cli.server:
        yield cli


@pytest.fixture(params=["claude", "codex"])
def real(request):
    """Each real CLI in turn."""
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="session")
def postgres():
    server = Postgres()
    yield server
    server.close()


@pytest.fixture(params=["sqlite", "postgresql"])
def any_database(request):
    """Runs the test once with its world on each database."""
    return request.param
