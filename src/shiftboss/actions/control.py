"""Pause and resume work, and stop the daemon."""

from shiftboss.actions.registry import OPERATOR, Caller, Nothing, action
from shiftboss.fleet.core import Fleet
from shiftboss.fleet.obstacles import FLEET, clear, obstruct, try_again_now
from shiftboss.model.errors import UnknownTarget
from shiftboss.model.values import Value


class Target(Value):
    # An agent, a project or an account. Without one, the whole fleet.
    name: str | None = None


class Changed(Value):
    subject: str
    changed: bool


@action("fleet.pause", callers=[OPERATOR], writes=True)
def pause(fleet: Fleet, caller: Caller, params: Target) -> Changed:
    """Start no new runs. Live ones finish."""
    subject = _subjects(fleet, params.name)[0]
    headline = (
        f"{params.name or 'The fleet'} is paused. Go on with: shiftboss resume {params.name or ''}".strip()
    )
    with fleet.store.write() as tx:
        stored = obstruct(tx, subject, "paused", headline, needs_operator=False)
    return Changed(subject=subject, changed=stored.times == 1)


@action("fleet.resume", callers=[OPERATOR], writes=True)
def resume(fleet: Fleet, caller: Caller, params: Target) -> Changed:
    """End a pause, and try again at once whatever was waiting for you to repair it."""
    subjects = _subjects(fleet, params.name)
    with fleet.store.write() as tx:
        for subject in subjects:
            clear(tx, subject, "paused")
            try_again_now(tx, subject if params.name else None)
        return Changed(subject=subjects[0], changed=tx.changed)


@action("daemon.drain", callers=[OPERATOR], writes=True)
def drain(fleet: Fleet, caller: Caller, params: Nothing) -> Nothing:
    """Let live runs and checks finish, then stop the daemon."""
    fleet.draining = True
    fleet.stirred.set()
    return Nothing()


@action("daemon.stop", callers=[OPERATOR], writes=True)
def stop(fleet: Fleet, caller: Caller, params: Nothing) -> Nothing:
    """Stop the daemon. Live runs go on, and the next daemon adopts them."""
    fleet.stopping.set()
    fleet.stirred.set()
    return Nothing()


def _subjects(fleet: Fleet, name: str | None) -> list[str]:
    if not name:
        return [FLEET]
    config = fleet.config
    groups = {
        "agent": config.agents.keys(),
        "project": config.projects.keys(),
        "account": config.accounts.keys(),
    }
    if subjects := [f"{group}:{name}" for group, names in groups.items() if name in names]:
        return subjects
    raise UnknownTarget(f"There is no agent, project or account called {name[:80]!r}.")
