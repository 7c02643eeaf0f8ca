"""Confinement rests on each CLI's own sandbox, so a new build is drilled before unattended work goes on."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field

from shiftboss.fleet.core import Fleet
from shiftboss.fleet.obstacles import FLEET, clear, obstruct
from shiftboss.fleet.seams import Candidate, Judge
from shiftboss.model.clock import HOUR, MINUTE, backoff
from shiftboss.model.errors import Refusal
from shiftboss.model.files import fingerprint
from shiftboss.model.findings import Finding
from shiftboss.model.signals import Hold
from shiftboss.model.text import first_line
from shiftboss.providers import PROVIDERS
from shiftboss.runner.canaries import LOOPBACK, Trial
from shiftboss.runner.drill import Undrillable, drill_check, drill_cli
from shiftboss.sandbox.policy import ON_MACOS
from shiftboss.store.database import Tx
from shiftboss.store.tables.verifications import cli_builds

_REAL_CLIS = ("claude", "codex")
_WAY_OUT = "To go on with it all the same: shiftboss doctor --accept-upgrade"


@dataclass
class _Builds:
    allowed: dict[str, str] | None = None
    # A build that failed its drill, and when to try it again.
    failed: dict[str, tuple[str, float]] = field(default_factory=dict)


def drill_everything(fleet: Fleet) -> list[Finding]:
    findings = _findings("checks", lambda: drill_check(fleet.home), "Report this to Shiftboss's maintainers")
    for provider, build in _installed(fleet).items():
        findings += _drill(fleet, provider, build)
    return findings


def accept_builds(fleet: Fleet) -> list[str]:
    """The operator's word in place of a drill. Returns the CLIs that had changed."""
    with fleet.store.read() as tx:
        new = _new_builds(fleet, tx)
    for provider, build in new.items():
        _allow(fleet, provider, build, "you accepted it")
    return [PROVIDERS[provider].title for provider in new]


def drill_new_builds(fleet: Fleet) -> float | None:
    if not (installed := _installed(fleet)):
        return None
    memory = fleet.memory(_Builds)
    if memory.allowed is None:
        with fleet.store.read() as tx:
            _allowed(fleet, tx)
    for provider, build in installed.items():
        failed, retry_at = memory.failed.get(provider, (None, 0))
        if provider not in (allowed := memory.allowed or {}):
            _allow(fleet, provider, build)
        elif allowed[provider] == build and failed:
            # They went back to the build that held.
            _allow(fleet, provider, build)
        elif allowed[provider] != build and (failed != build or retry_at <= fleet.clock()):
            fleet.tasks.spawn(f"drilling the new {provider}", _drill, fleet, provider, build)
    return min((at for _, at in tuple(memory.failed.values()) if at > fleet.clock()), default=None)


def new_build_rule(fleet: Fleet, tx: Tx) -> Judge:
    new, failed = _new_builds(fleet, tx), fleet.memory(_Builds).failed

    def judge(candidate: Candidate) -> Hold | None:
        name = candidate.account.provider
        if name not in new or candidate.wake.attended or candidate.account.machine:
            return None
        state = "failed its drill" if name in failed else "is being tried"
        return Hold(
            kind="cli_upgrade", reason=f"{PROVIDERS[name].title} has changed, and its confinement {state}"
        )

    return judge


def _new_builds(fleet: Fleet, tx: Tx) -> dict[str, str]:
    installed = _installed(fleet)
    return {name: build for name, build in installed.items() if _allowed(fleet, tx).get(name, build) != build}


def _installed(fleet: Fleet) -> dict[str, str]:
    used = {account.provider for account in fleet.config.accounts.values() if not account.machine}
    builds = {}
    for name in used.intersection(_REAL_CLIS):
        # It may be missing, or in the middle of being replaced.
        with suppress(Refusal, OSError):
            builds[name] = " ".join(repr(fingerprint(file)) for file in PROVIDERS[name].programs())
    return dict(sorted(builds.items()))


def _allowed(fleet: Fleet, tx: Tx) -> dict[str, str]:
    if (memory := fleet.memory(_Builds)).allowed is None:
        memory.allowed = {row.provider: row.fingerprint for row in tx.all(cli_builds.select())}
    return memory.allowed


def _allow(fleet: Fleet, provider: str, build: str, why: str = "its confinement holds") -> None:
    with fleet.store.write() as tx:
        if (before := _allowed(fleet, tx).get(provider)) not in (None, build):
            tx.record("cli.upgraded", f"{PROVIDERS[provider].title} has changed, and {why}")
        if before != build:
            tx.change(cli_builds.delete().where(cli_builds.c.provider == provider))
            tx.insert(cli_builds, provider=provider, fingerprint=build, at=tx.now)
        clear(tx, FLEET, f"{provider}_upgrade")
        _allowed(fleet, tx)[provider] = build
        fleet.memory(_Builds).failed.pop(provider, None)


def _drill(fleet: Fleet, provider: str, build: str) -> list[Finding]:
    title = PROVIDERS[provider].title
    fix = f"Install another version of {title}, or a newer Shiftboss"
    findings = _findings(provider, lambda: drill_cli(fleet.home, provider), fix)
    if not (failures := [finding.detail for finding in findings if finding.status == "failed"]):
        undrillable = findings[0].status == "note"
        _allow(fleet, provider, build, findings[0].detail if undrillable else "its confinement holds")
        return findings
    with fleet.store.write() as tx:
        if _allowed(fleet, tx).get(provider, build) != build:
            headline = f"{fix}: the new one failed `shiftboss doctor --confinement`"
            detail = "\n".join(("Unattended work on it is held.", *failures, _WAY_OUT))
            # Soon at first, since a busy or waking machine can fail a drill too.
            raised = obstruct(tx, FLEET, f"{provider}_upgrade", headline, detail=detail, holds_work=False)
            wait = backoff(raised.times, first=2 * MINUTE, most=HOUR)
            fleet.memory(_Builds).failed[provider] = (build, tx.now + wait)
    return findings


def _findings(name: str, drill: Callable[[], list[Trial]], fix: str) -> list[Finding]:
    try:
        trials = drill()
    except Undrillable as reason:
        return [Finding(name=name, status="note", detail=f"cannot be drilled: {reason}")]
    except (Refusal, OSError) as error:
        return [Finding.of(name, f"could not be tried: {first_line(str(error), 300)}", fix)]
    findings = []
    for what, wanted, happened in trials:
        detail = f"{'can' if happened else 'cannot'} {what}"
        finding = Finding.of(name, detail, None if happened == wanted else fix)
        # There, a test that binds a port needs the one loopback that the machine has.
        if ON_MACOS and what == LOOPBACK and happened:
            finding = Finding(name=name, status="note", detail=detail)
        findings.append(finding)
    return findings
