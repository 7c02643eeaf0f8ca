"""Who may use the dashboard."""

from urllib.parse import urlencode

from pydantic import Field

from shiftboss.actions.registry import OPERATOR, Caller, Nothing, action
from shiftboss.fleet.browsers import LINK_LIFE, invite
from shiftboss.fleet.core import Fleet
from shiftboss.model.errors import Unavailable, UnknownTarget
from shiftboss.model.values import Instant, Value
from shiftboss.store.tables.browsers import browsers


class Invitation(Value):
    # Through public_url, for another device.
    phone: bool = False
    page: str = Field("/", pattern=r"^/", max_length=500)


class Link(Value):
    url: str
    expires_at: Instant
    # For a phone: the link as a QR code, in rows of "0" and "1".
    qr: list[str] | None


class Browser(Value):
    id: int
    label: str
    is_remote: bool
    entered_at: Instant
    seen_at: Instant


class Browsers(Value):
    browsers: list[Browser]
    public_url: str | None


class Revocation(Value):
    # Without one: every browser, and every unused link.
    browser: int | None = Field(None, ge=0, lt=2**31)


class Revoked(Value):
    revoked: int


@action("browsers.link", callers=[OPERATOR], writes=True)
def link(fleet: Fleet, caller: Caller, params: Invitation) -> Link:
    """A link that lets one browser into the dashboard, once, within ten minutes."""
    if not fleet.url:
        raise Unavailable("The daemon is not running. Start it with: shiftboss up")
    if params.phone and not fleet.config.public_url:
        raise Unavailable(
            f"A phone needs an HTTPS proxy to {fleet.url}, such as `tailscale serve`. "
            f"Put its address in {fleet.home.config} as public_url."
        )
    with fleet.store.write() as tx:
        query = {"code": invite(tx, is_remote=params.phone)}
    query |= {"next": params.page} if params.page != "/" else {}
    origin = fleet.config.public_url if params.phone else fleet.url
    url = f"{origin}/enter?{urlencode(query)}"
    return Link(url=url, expires_at=tx.now + LINK_LIFE, qr=_qr_code(url) if params.phone else None)


@action("browsers.list", callers=[OPERATOR], writes=False)
def list_browsers(fleet: Fleet, caller: Caller, params: Nothing) -> Browsers:
    """The browsers that are signed in to the dashboard."""
    with fleet.store.read() as tx:
        signed_in = browsers.c.entered_at.is_not(None), browsers.c.expires_at > tx.now
        rows = tx.all(browsers.select().where(*signed_in).order_by(browsers.c.id))
    return Browsers(
        browsers=[Browser.model_validate(row) for row in rows], public_url=fleet.config.public_url
    )


@action("browsers.revoke", callers=[OPERATOR], writes=True)
def revoke(fleet: Fleet, caller: Caller, params: Revocation) -> Revoked:
    """Sign one browser out, or all of them."""
    with fleet.store.write() as tx:
        chosen = [row for row in tx.all(browsers.select()) if params.browser in (None, row.id)]
        if params.browser is not None and not chosen:
            raise UnknownTarget(f"There is no browser {params.browser}. `shiftboss browsers` lists them.")
        tx.change(browsers.delete().where(browsers.c.id.in_([row.id for row in chosen])))
        labels = [row.label for row in chosen if row.label]
        for label in labels:
            tx.record("browser.revoked", f"Signed out: {label}")
    return Revoked(revoked=len(labels))


def _qr_code(url: str) -> list[str]:
    import segno

    return ["".join(map(str, row)) for row in segno.make(url, micro=False).matrix_iter()]
