"""From an empty fleet to a project and its first agent."""

from shiftboss.model.errors import Refusal
from shiftboss.web.page import Data, View, Visit, page

_CHOICES = ("place", "role", "agent", "account", "model", "cron", "prompt")


@page("/setup")
def setup(visit: Visit) -> View:
    choice = {name: text for name in _CHOICES if (text := visit.query.get(name, "").strip())}
    listing = outlook = problem = None
    # A bad repository is refused in the first step, where it was typed.
    _, bad_place = (
        _attempt(visit, "setup.preview", place=choice["place"]) if "place" in choice else (None, None)
    )
    if "place" in choice and not bad_place:
        outlook, problem = _attempt(visit, "setup.preview", **choice)
    else:
        choice.pop("place", None)
        listing, problem = _attempt(visit, "folders.list", path=visit.query.get("folder"))
    roles = [role for role in visit.call("roles.list")["roles"] if not role["problem"]]
    return View(
        "setup/steps.html",
        choice=choice,
        listing=listing,
        outlook=outlook,
        problem=problem,
        bad_place=bad_place,
        roles=sorted(roles, key=lambda role: role["name"] != "worker"),
    )


@page("/setup/doctor")
def doctor(visit: Visit) -> View:
    """On its own, because it starts each CLI."""
    return View("setup/doctor.html", findings=visit.call("fleet.doctor")["findings"])


def _attempt(visit: Visit, action: str, **params: str | None) -> tuple[Data | None, str | None]:
    """Its result, or else why it was refused."""
    try:
        return visit.call(action, **params), None
    except Refusal as refusal:
        return None, str(refusal)
