"""From an empty fleet to a project and its first agent."""

from shiftboss.model.errors import Refusal
from shiftboss.web.page import View, Visit, page

_CHOICES = ("place", "role", "agent", "account", "model", "cron", "prompt")


@page("/setup")
def setup(visit: Visit) -> View:
    choice = {name: text for name in _CHOICES if (text := visit.query.get(name, "").strip())}
    listing = outlook = problem = None
    try:
        if "place" in choice:
            outlook = visit.call("setup.preview", **choice)
        else:
            listing = visit.call("folders.list", path=visit.query.get("folder"))
    except Refusal as refusal:
        problem = str(refusal)
    roles = [role for role in visit.call("roles.list")["roles"] if not role["problem"]]
    return View(
        "setup/steps.html",
        choice=choice,
        listing=listing,
        outlook=outlook,
        problem=problem,
        roles=sorted(roles, key=lambda role: role["name"] != "worker"),
    )


@page("/setup/doctor")
def doctor(visit: Visit) -> View:
    """On its own, because it starts each CLI."""
    return View("setup/doctor.html", findings=visit.call("fleet.doctor")["findings"])
