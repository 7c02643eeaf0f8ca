"""Letting a browser in: a one-time link becomes a cookie that can be revoked. Only hashes are stored."""

import secrets

from shiftboss.fleet.core import Fleet
from shiftboss.model.clock import DAY, MINUTE
from shiftboss.model.values import secret_hash
from shiftboss.store.database import Row, Tx
from shiftboss.store.tables.browsers import browsers

LINK_LIFE = 10 * MINUTE
# Counted from the last visit.
COOKIE_LIFE = 30 * DAY
_SEEN_PRECISION = 5 * MINUTE


def invite(tx: Tx, *, is_remote: bool) -> str:
    """The code of a new link."""
    tx.change(browsers.delete().where(browsers.c.expires_at <= tx.now))
    code = secrets.token_urlsafe(24)
    tx.insert(browsers, secret_hash=secret_hash(code), is_remote=is_remote, expires_at=tx.now + LINK_LIFE)
    return code


def enter(fleet: Fleet, code: str, label: str, *, is_remote: bool) -> str | None:
    """Use up a link. Returns the cookie's value."""
    with fleet.store.write() as tx:
        invited = _find(tx, code, is_remote)
        if not invited or invited.entered_at is not None:
            return None
        cookie = secrets.token_urlsafe(32)
        times = {"entered_at": tx.now, "seen_at": tx.now, "expires_at": tx.now + COOKIE_LIFE}
        tx.update(browsers, invited.id, secret_hash=secret_hash(cookie), label=label, **times)
        tx.record("browser.entered", f"{'Paired' if is_remote else 'Signed in'}: {label}")
        return cookie


def discard_link(fleet: Fleet, code: str, *, is_remote: bool) -> None:
    with fleet.store.write(quiet=True) as tx:
        if (invited := _find(tx, code, is_remote)) and invited.entered_at is None:
            tx.change(browsers.delete().where(browsers.c.id == invited.id))


def recognise(fleet: Fleet, cookie: str, *, is_remote: bool) -> Row | None:
    with fleet.store.read() as tx:
        browser = _find(tx, cookie, is_remote)
    if not browser or browser.entered_at is None:
        return None
    if fleet.clock() - browser.seen_at > _SEEN_PRECISION:
        with fleet.store.write(quiet=True) as tx:
            tx.update(browsers, browser.id, seen_at=tx.now, expires_at=tx.now + COOKIE_LIFE)
    return browser


def _find(tx: Tx, secret: str, is_remote: bool) -> Row | None:
    matching = browsers.select().filter_by(secret_hash=secret_hash(secret), is_remote=is_remote)
    return tx.first(matching.where(browsers.c.expires_at > tx.now))
