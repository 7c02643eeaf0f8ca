from concurrent.futures import ThreadPoolExecutor

import pytest
import sqlalchemy as sa

from shiftboss.fleet.threads import finish, open_thread, wake
from shiftboss.model.errors import Unavailable
from shiftboss.store.tables.conditions import feed
from shiftboss.store.tables.work import runs, threads, wakes


@pytest.fixture
def store(world, any_database):
    return world.fleet.store


def add_run(tx, thread, uid):
    names = dict.fromkeys(("agent", "account", "provider", "reason"), "x")
    return tx.insert(runs, uid=uid, thread_id=thread.id, started_at=tx.now, **names)


def test_the_schema_allows_one_live_run_per_thread(store):
    with store.write() as tx:
        thread = open_thread(tx, "ticket", "key", "Title")
        tx.update(runs, add_run(tx, thread, "a").id, status="failed")
        add_run(tx, thread, "b")
    with pytest.raises(sa.exc.IntegrityError), store.write() as tx:
        add_run(tx, thread, "c")


def test_a_change_and_its_feed_event_fall_together(store):
    with pytest.raises(ZeroDivisionError), store.write() as tx:
        tx.record("thread.opened", "Opened", open_thread(tx, "ticket", "key", "Title"))
        raise ZeroDivisionError
    with store.read() as tx:
        assert (tx.find(threads), tx.find(feed)) == (None, None)


def test_a_key_names_one_open_thread_and_is_free_once_that_has_closed(store):
    with store.write() as tx:
        first = open_thread(tx, "ticket", "key", "Title")
        finish(tx, first, "dismissed")
        assert open_thread(tx, "ticket", "key", "Title").id == first.id
        tx.update(threads, first.id, state="closed")
        assert open_thread(tx, "ticket", "key", "Title").id != first.id


def test_wakes_of_one_thread_merge(store):
    with store.write() as tx:
        thread = open_thread(tx, "ticket", "key", "Title")
        wake(tx, thread.id, "late", not_before=tx.now + 60, not_after=tx.now + 600, attended=True)
        wake(tx, thread.id, "soon", not_before=tx.now + 5, not_after=tx.now + 100)
        (merged,) = tx.all(wakes.select())
    assert (merged.reason, merged.not_before, merged.not_after, merged.attended) == (
        "soon",
        tx.now + 5,
        tx.now + 600,
        True,
    )


def test_writers_that_read_first_lose_no_update(store):
    with store.write() as tx:
        thread = open_thread(tx, "ticket", "key", "Title")

    def increment(_):
        with store.write() as tx:
            tx.update(threads, thread.id, attempts=tx.get(threads, thread.id).attempts + 1)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(increment, range(40)))
    with store.read() as tx:
        assert tx.get(threads, thread.id).attempts == 40


def test_any_text_can_be_stored(store):
    with store.write() as tx:
        thread = open_thread(
            tx, "ticket", "key", "a\x00b\ud800'; DROP TABLE runs; --", data={"text": "\x00é"}
        )
    assert (thread.title, thread.data) == ("a\ufffdb?'; DROP TABLE runs; --", {"text": "\x00é"})


def test_a_database_from_a_newer_version_is_refused(world, store):
    with store.write() as tx:
        tx.connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    world.restart()
    with pytest.raises(Unavailable, match="newer Shiftboss"):
        world.call("fleet.status")
