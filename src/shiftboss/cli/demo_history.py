"""Two made-up weeks for the demo's charts. The commits are real; no run made them."""

import random
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path

from shiftboss.git.command import Git
from shiftboss.git.mirror import Mirror
from shiftboss.model.clock import DAY, HOUR, MINUTE
from shiftboss.model.home import Home
from shiftboss.model.text import slug
from shiftboss.model.usage import FIVE_HOURS, WEEK
from shiftboss.model.values import new_uid
from shiftboss.store.database import Row, Store, Tx
from shiftboss.store.tables.accounts import readings
from shiftboss.store.tables.proposals import proposals
from shiftboss.store.tables.work import runs, threads

_DAYS = 14
_REVIEWED = "storefront"


def invent_history(
    home: Home, repositories: Mapping[str, Path], usage: Mapping[str, Sequence[float]], now: float
) -> None:
    store, dice = Store(home.database, lambda: now), random.Random(4)
    steps: list[tuple[float, Callable[[_Past], None]]] = [
        (now - (day + 0.3) * DAY, _Past.digest) for day in range(_DAYS)
    ]
    for project, path in repositories.items():
        listed = Git(path)("log", "--min-parents=1", "--format=%H %P %s")
        log = [line.split(" ", 2) for line in listed.split("\n")]
        Mirror(home.mirror(project)).take(path, log[0][0])
        for number, (commit, base, title) in enumerate(log):
            # The operator left last night. Since then, only what a policy approves has been delivered.
            ago = (14 * HOUR if project == _REVIEWED else 2 * HOUR) + number * dice.uniform(1, 2) * HOUR
            ago += (number / len(log)) ** (1 if project == _REVIEWED else 4) * (_DAYS - 3) * DAY
            payload = {"commit": commit, "base": base, "branch": slug(title)}
            steps.append((now - ago, partial(_Past.ticket, project=project, title=title, payload=payload)))
    with store.write() as tx:
        past = _Past(tx, dice)
        for instant, step in sorted(steps, key=lambda each: each[0]):
            tx.now = instant
            step(past)
        for account, (_, week) in usage.items():
            past.usage(account, week, now)
    store.close()


class _Past:
    def __init__(self, tx: Tx, dice: random.Random) -> None:
        self.tx, self.dice = tx, dice

    def ticket(self, project: str, title: str, payload: dict[str, str]) -> None:
        thread = self._thread("ticket", title, f"{project}-worker", project, "merged")
        for state in ["revised"] * (project == _REVIEWED and self.dice.random() < 0.25) + ["performed"]:
            run = self._run(thread, "work", self.dice.uniform(0.5, 3.2), title)
            gate = self.tx.insert(
                proposals,
                uid=new_uid(),
                thread_id=thread.id,
                run_id=run.id,
                class_name="implement",
                agent=thread.agent,
                project=project,
                title=title,
                summary=title,
                payload=payload,
                state=state,
                check_status="passed",
                check_command="sh check.sh",
                decided_by="operator" if project == _REVIEWED else "policy",
                assessment={"risk": {"level": self.dice.choice(("low", "low", "elevated"))}},
                reason="Add a test for the empty case." if state == "revised" else None,
                decided_at=self.tx.now,
                created_at=self.tx.now,
            )
            kind, verb = ("gate", "Revised") if state == "revised" else ("proposal", "Delivered")
            self.tx.record(f"{kind}.{state}", f"{verb}: {title}", thread, gate=f"g{gate.id}")

    def digest(self) -> None:
        thread = self._thread("beat", "Summarise what changed yesterday", "digest", None, "done")
        self._run(
            thread, "personal", self.dice.uniform(0.1, 0.35), "Two changes were merged, and CI stayed green."
        )

    def usage(self, account: str, week_now: float, now: float) -> None:
        reset = now + 2.5 * DAY
        for day in range(7, 0, -1):
            opened, peak = now - day * DAY + 6 * HOUR, week_now * self.dice.uniform(0.8, 2)
            for step in range(1, 5):
                at = opened + step * HOUR
                ends = reset - WEEK if at < reset - WEEK else reset
                week = week_now * (at - ends + WEEK) / (now - reset + WEEK)
                windows = [
                    {"kind": "five_hour", "used_percent": peak * step / 4, "resets_at": opened + FIVE_HOURS},
                    {"kind": "weekly", "used_percent": week, "resets_at": ends},
                ]
                self.tx.insert(readings, account=account, at=at, windows=windows)

    def _thread(self, kind: str, title: str, agent: str, project: str | None, reason: str) -> Row:
        about = {"kind": kind, "title": title, "agent": agent, "project": project, "reason": reason}
        times = {"created_at": self.tx.now, "updated_at": self.tx.now}
        key = f"{kind}:{project}:{new_uid()}"
        return self.tx.insert(threads, uid=new_uid(), key=key, state="closed", **about, **times)

    def _run(self, thread: Row, account: str, dollars: float, summary: str) -> Row:
        started, tokens = (
            self.tx.now - 5 * dollars * MINUTE,
            int(dollars * self.dice.uniform(60_000, 110_000)),
        )
        return self.tx.insert(
            runs,
            uid=new_uid(),
            thread_id=thread.id,
            agent=thread.agent,
            project=thread.project,
            account=account,
            provider="scripted",
            model="scripted",
            reason=thread.kind,
            cost_usd=round(dollars, 2),
            input_tokens=tokens,
            output_tokens=tokens // 8,
            started_at=started,
            launched_at=started,
            ended_at=self.tx.now,
            status="succeeded",
            summary=summary,
        )
