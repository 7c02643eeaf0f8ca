"""See what the advisors suggest, and apply or dismiss it."""

from shiftboss.actions.registry import OPERATOR, OUTSIDE, Caller, Nothing, action
from shiftboss.fleet.core import Fleet
from shiftboss.model.values import Instant, Value
from shiftboss.store.tables.team import suggestions as stored
from shiftboss.team.advisors import suggestions
from shiftboss.team.fields import SuggestionId
from shiftboss.team.roster import Change


class SuggestionView(Value):
    id: SuggestionId
    advisor: str
    subject: str
    headline: str
    evidence: str
    changes: list[Change]
    workflow: str | None
    state: str
    reason: str | None
    outcome: str | None
    created_at: Instant


class Suggestions(Value):
    suggestions: list[SuggestionView]


class OneSuggestion(Value):
    suggestion: SuggestionId


class Dismissal(OneSuggestion):
    reason: suggestions.Reason = "not_now"


@action("suggestions.list", callers=[OPERATOR, OUTSIDE], writes=False)
def list_suggestions(fleet: Fleet, caller: Caller, params: Nothing) -> Suggestions:
    """The open suggestions, then earlier ones with their outcomes."""
    shown = stored.select().where((stored.c.state != "superseded") | stored.c.decided_at.is_not(None))
    with fleet.store.read() as tx:
        rows = tx.all(shown.order_by(stored.c.state != "open", stored.c.id.desc()).limit(100))
    return Suggestions(suggestions=[SuggestionView.model_validate(row) for row in rows])


@action("suggestions.refresh", callers=[OPERATOR], writes=True)
def refresh(fleet: Fleet, caller: Caller, params: Nothing) -> Suggestions:
    """Consult the advisors now. They use no model."""
    suggestions.refresh(fleet)
    return list_suggestions(fleet, caller, params)


@action("suggestions.apply", callers=[OPERATOR], writes=True)
def apply(fleet: Fleet, caller: Caller, params: OneSuggestion) -> SuggestionView:
    """Make the suggested change to fleet.toml, and watch what follows for three days."""
    return SuggestionView.model_validate(suggestions.apply(fleet, params.suggestion, caller.name))


@action("suggestions.dismiss", callers=[OPERATOR], writes=True)
def dismiss(fleet: Fleet, caller: Caller, params: Dismissal) -> SuggestionView:
    """Turn a suggestion down. The reason says how long its advisor keeps quiet."""
    with fleet.store.write() as tx:
        return SuggestionView.model_validate(suggestions.dismiss(tx, params.suggestion, params.reason))
