import pytest

from shiftboss.cli.client import ensure_daemon
from tests.support.workers import Worker, accepts, free_port
from tests.support.world import eventually


@pytest.fixture
def hire(world, postgres):
    """A coordinator on PostgreSQL with no account of its own. Calling this gives it connected workers."""
    port, workers = free_port(), []
    world.configure(
        database=postgres.new_database(), cluster={"url": f"http://127.0.0.1:{port}", "silent_after": 6}
    )
    world.project(concurrency=8, max_unreviewed=1000)

    def hire(*names, **options):
        ensure_daemon()
        eventually(lambda: accepts(port))
        new = [Worker(world, name, **options) for name in names]
        workers.extend(new)
        world.configure(accounts={"scripted": None})
        for worker in new:
            worker.join()
        eventually(lambda: all(worker.online() for worker in new))
        return new

    yield hire
    for worker in workers:
        worker.close()
