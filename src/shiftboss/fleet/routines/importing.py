"""Convert a custode roster (routines.toml) into sections of fleet.toml, and name what cannot come along."""

from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

from pydantic import ValidationError

from shiftboss.config.agent import MAX_ORDERS, Agent
from shiftboss.config.fields import check_name
from shiftboss.config.fleet import RESERVED_NAMES, UNMETERED, Config
from shiftboss.config.toml_text import read_toml
from shiftboss.config.triggers import check_cron, duration
from shiftboss.fleet.routines.cadence import next_cron
from shiftboss.fleet.routines.sensors.protocol import kind_named
from shiftboss.git.repository import Repository
from shiftboss.model.clock import DAY
from shiftboss.model.errors import InvalidInput, Refusal
from shiftboss.model.text import slug
from shiftboss.model.values import explain

Entry = dict[str, Any]

_UTC = ZoneInfo("UTC")
_INSTANTS_COMPARED = 200
_GROUPS = ("routines", "profiles", "sensors")
_BUILT_IN_PROFILES = ("caretaker", "backlog_worker", "specialist", "steward", "tutor")
_WITH_CI_SENSOR = ("backlog_worker", "specialist", "steward")
_ROLES = {"backlog_worker": "worker", "caretaker": "manager", "repo_caretaker": "steward"}
_RENAMED = {
    **{key: key for key in ("model", "effort", "prompt", "max_turns", "on_note")},
    "max_budget_usd": "max_dollars",
    "daily_budget_usd": "daily_dollars",
    "daily_budget_tokens": "daily_tokens",
}
_NO_EQUIVALENT = {
    "tags": "agents have no tags. Policy belongs to the project",
    "workspace": "the notebook starts empty, and those files stay where they are",
    "agent": "a run loads none of the CLI's own agent definitions. Put its text in `orders`",
    "mcp": "every run has its role's tools, and no other MCP server",
    "hermetic": "every run is confined, and loads no settings of yours",
    "extra_allowed_tools": "the sandbox decides what a run may do, not a list of tools",
    "approved_args": "approval never lifts the sandbox. The daemon performs what you approve",
    "sensors": "add the sensors that you want as [sensors.NAME]",
}
_SENSOR_KINDS = {
    "CiStatus": "failing-pulls",
    "ContributorSearch": "new-contributors",
    "ReleaseReady": "release-due",
    "Deadman": "deadman",
}


@dataclass
class Conversion:
    # Tables to add, by group and name.
    sections: dict[str, dict[str, Entry]] = field(
        default_factory=lambda: {group: {} for group in ("accounts", "projects", "agents", "sensors")}
    )
    # Where in the roster, and why.
    left_behind: list[tuple[str, str]] = field(default_factory=list)


def convert(text: str, folder: Path, config: Config, roles: list[str], now: float) -> Conversion:
    """`folder` is where the roster's relative paths start. Nothing that fleet.toml has already is changed."""
    return _Converter(_read(text), folder, config, roles, now).convert()


def _read(text: str) -> Entry:
    try:
        roster = read_toml(text)
    except ValueError as error:
        raise InvalidInput(f"The roster is not valid TOML: {error}") from None
    for group in _GROUPS:
        entries = roster.setdefault(group, [])
        if not isinstance(entries, list) or not all(isinstance(entry, dict) for entry in entries):
            raise InvalidInput(f"{group}: write each one as [[{group}]], with double brackets.")
    if not roster["routines"] and not roster["sensors"]:
        raise InvalidInput("The file has no [[routines]] and no [[sensors]], so there is nothing to import.")
    return roster


class _Converter:
    def __init__(self, roster: Entry, folder: Path, config: Config, roles: list[str], now: float) -> None:
        self.roster, self.folder, self.config, self.roles, self.now = roster, folder, config, roles, now
        self.result = Conversion()
        self.added = self.result.sections
        self.profiles = {str(profile.get("name")): profile for profile in roster["profiles"]}
        # By the roster's id: the agent's name and project.
        self.agents: dict[str, tuple[str, str | None]] = {}
        self.projects_by_repo: dict[str, str] = {}
        self.wanting_ci: list[str] = []

    def convert(self) -> Conversion:
        for key in sorted(self.roster.keys() - _GROUPS):
            self.leave(key, "not part of a roster")
        for number, routine in enumerate(self.roster["routines"], start=1):
            self.routine(dict(routine), number)
        for number, sensor in enumerate(self.roster["sensors"], start=1):
            self.sensor(dict(sensor), number)
        for known_as in self.wanting_ci:
            name, sensors = self.agents[known_as][0], self.added["sensors"].values()
            if not any(s["kind"] == _SENSOR_KINDS["CiStatus"] and name in s["notify"] for s in sensors):
                self.leave(f"routines.{known_as}.profile", self.about_implied_sensor(name))
        for name in sorted(self.profiles.keys() - {str(r.get("profile")) for r in self.roster["routines"]}):
            self.leave(f"profiles.{name}", "no routine uses it")
        if any("cron" in agent for agent in self.added["agents"].values()) and not self.config.timezone:
            self.leave(
                "time zone", f"a roster has none, so schedules run in {self.config.zone}. Set `timezone`"
            )
        return self.result

    def leave(self, where: str, reason: str) -> None:
        self.result.left_behind.append((where, reason))

    def about_implied_sensor(self, agent: str) -> str:
        if self.added["agents"][agent]["role"] == "worker":
            return "its CI sensor is not needed: a red check goes back to its ticket by itself"
        return (
            f'its CI sensor is not added. For one: kind = "{_SENSOR_KINDS["CiStatus"]}", notify = "{agent}"'
        )

    def name_for(self, group: str, known_as: object, number: int) -> str | None:
        where = f"{'routines' if group == 'agents' else group}.{known_as or number}"
        try:
            name = check_name(str(known_as or ""))
        except ValueError:
            if not (name := slug(str(known_as or ""))):
                self.leave(where, "it has no usable id")
                return None
            self.leave(f"{where}.id", f"not a usable name, so it is called {name}")
        if group == "agents" and name.lower() in RESERVED_NAMES:
            name += "-agent"
            self.leave(f"{where}.id", f"a reserved name, so it is called {name}")
        existing = getattr(self.config, group).get(name)
        if name in self.added[group] or (existing and not getattr(existing, "implied", False)):
            self.leave(where, f"there is a [{group}.{name}] already, which stays as it is")
            if existing and group == "agents":
                self.agents[str(known_as)] = name, existing.project
            return None
        return name

    def routine(self, own: Entry, number: int) -> None:
        known_as = own.pop("id", None)
        if not (name := self.name_for("agents", known_as, number)):
            return
        where, profile = f"routines.{known_as}", str(own.pop("profile", ""))
        keys = {key: value for key, value in self.inherited(profile, where).items() if key != "name"} | own
        if (provider := keys.pop("provider", "claude")) not in ("claude", "codex"):
            self.leave(where, f"there is no provider {provider!r}")
            return
        agent: Entry = {"role": self.role(str(keys.pop("role", "assistant")), where)}
        if project := self.project(keys.pop("working_dir", None), keys.pop("repo", None), where):
            agent["project"] = project
        elif agent["role"] == "worker":
            agent["routines"] = []
        agent["accounts"] = self.accounts(provider)
        if cron := self.cron(keys.pop("cron", "manual"), where):
            if agent["role"] == "worker" and not keys.get("prompt"):
                if "cron" in own or profile in self.profiles:
                    self.leave(f"{where}.cron", "a worker starts when a ticket is queued, and idles for free")
            else:
                agent["cron"] = cron
        if orders := self.orders(keys, where):
            keys["orders"] = orders
        for key, value in keys.items():
            self.carry(agent, key, value, f"{where}.{key}", provider)
        self.added["agents"][name] = agent
        self.agents[str(known_as)] = name, project
        if project and profile in _WITH_CI_SENSOR and profile not in self.profiles:
            self.wanting_ci.append(str(known_as))

    def inherited(self, profile: str, where: str) -> Entry:
        """A built-in profile becomes our role of that kind, with that role's own models and limits."""
        if profile in self.profiles:
            return dict(self.profiles[profile])
        if profile in _BUILT_IN_PROFILES:
            return {"role": profile, "cron": "@daily"}
        if profile:
            self.leave(f"{where}.profile", f"the roster does not define {profile!r}")
        return {}

    def role(self, theirs: str, where: str) -> str:
        for name in (theirs, theirs.strip().lower()):
            if (role := _ROLES.get(name, name)) in self.roles:
                return role
        self.leave(f"{where}.role", f"there is no role {theirs!r}, so it is an assistant. Give it a `prompt`")
        return "assistant"

    def cron(self, theirs: object, where: str) -> str | None:
        try:
            return None if str(theirs).strip().lower() == "manual" else check_cron(str(theirs))
        except ValueError as error:
            reason = "nothing runs because the daemon starts" if theirs == "@reboot" else error
            self.leave(f"{where}.cron", f"{reason}. It runs only when you ask")
            return None

    def accounts(self, provider: str) -> list[str]:
        if names := [a.name for a in self.config.accounts.values() if a.provider == provider]:
            return names
        name = provider if provider not in self.config.accounts else f"{provider}-default"
        self.added["accounts"][name] = {"provider": provider}
        return [name]

    def project(self, directory: object, repo: object, where: str) -> str | None:
        if not directory:
            if repo and str(repo) not in self.projects_by_repo:
                self.leave(f"{where}.repo", f"no working_dir says where {repo} is checked out. Set `project`")
            return self.projects_by_repo.get(str(repo))
        try:
            place = self.folder / Path(str(directory)).expanduser()
            if not place.is_dir():
                raise Refusal("not a directory")
            path = str(Repository.around(place).path)
        except (Refusal, OSError, RuntimeError, ValueError):
            self.leave(
                f"{where}.working_dir", f"{directory} is not a git repository here, so it has no project"
            )
            return None
        known = {project.path: name for name, project in self.config.projects.items()}
        known |= {table["path"]: name for name, table in self.added["projects"].items()}
        if not (name := known.get(path)):
            stem = slug(Path(path).name) or "project"
            name = next(
                n
                for n in (stem, *(f"{stem}-{i}" for i in range(2, len(known) + 3)))
                if n not in known.values()
            )
            self.added["projects"][name] = {"path": path}
        if repo:
            self.projects_by_repo[str(repo)] = name
        return name

    def orders(self, keys: Entry, where: str) -> str:
        texts = [str(keys.pop("system_prompt", ""))]
        if file := keys.pop("system_prompt_file", None):
            try:
                with (self.folder / Path(str(file)).expanduser()).open(encoding="utf-8-sig") as opened:
                    texts.append(opened.read(MAX_ORDERS + 1))
            except (OSError, RuntimeError, ValueError) as error:
                self.leave(
                    f"{where}.system_prompt_file",
                    f"{file} cannot be read: {getattr(error, 'strerror', error)}",
                )
        orders = "\n\n".join(filter(None, texts))
        if len(orders) > MAX_ORDERS:
            self.leave(
                f"{where}.system_prompt", f"it is over {MAX_ORDERS:,} characters. Make it a role of its own"
            )
            return ""
        return orders.strip()

    def carry(self, agent: Entry, key: str, value: Any, where: str, provider: str) -> None:
        ours = {**_RENAMED, "orders": "orders", "timeout_ms": "timeout"}.get(key)
        if not ours:
            if value not in (False, [], {}) or key not in _NO_EQUIVALENT:
                self.leave(where, _NO_EQUIVALENT.get(key, "unknown key"))
            return
        if provider in UNMETERED and ours in ("max_dollars", "daily_dollars", "max_turns"):
            self.leave(where, f"{provider} cannot honour it. The role's daily_tokens limits it instead")
            return
        if key == "timeout_ms" and isinstance(value, str) and value.isdecimal():
            value = float(value)
        if key == "timeout_ms" and isinstance(value, int | float) and 0 < value < 1e12:
            value = duration(max(value / 1000, 1))
        try:
            Agent.model_validate({ours: value})
        except ValidationError as error:
            self.leave(where, explain(error).removeprefix(f"{ours}: "))
        else:
            agent[ours] = value

    def sensor(self, keys: Entry, number: int) -> None:
        known_as = keys.pop("id", None)
        if not (name := self.name_for("sensors", known_as, number)):
            return
        where, module = f"sensors.{known_as}", str(keys.pop("module", "")).rpartition(".")[2]
        try:
            kind = kind_named(_SENSOR_KINDS[module]).name
        except (KeyError, ValueError):
            self.leave(where, f'there is no sensor like {module!r}. Try kind = "url", "feed" or "command"')
            return
        notify, args = keys.pop("notify", []), keys.pop("args", {})
        ids = [str(each) for each in (notify if isinstance(notify, list) else [notify])]
        for missing in (each for each in ids if each not in self.agents):
            self.leave(f"{where}.notify", f"there is no routine {missing!r}")
        told = [self.agents[each] for each in ids if each in self.agents]
        args = dict(args) if isinstance(args, dict) else {}
        sensor: Entry = {"kind": kind, "notify": [agent for agent, _ in told]}
        if kind != "deadman":
            repo = args.pop("repo", None)
            project = self.projects_by_repo.get(str(repo)) if repo else next((p for _, p in told if p), None)
            if not project:
                self.leave(where, f"it needs a project for {repo or 'its repository'}")
                return
            sensor["project"] = project
        if not (every := self.interval(keys.pop("cron", "manual"), where)):
            return
        sensor["every"] = every
        for key in (*keys, *(f"args.{key}" for key in args)):
            self.leave(f"{where}.{key}", "this kind of sensor has no such option")
        self.added["sensors"][name] = sensor

    def interval(self, cron: object, where: str) -> str | None:
        """The usual gap between a schedule's instants."""
        try:
            expression, instants = check_cron(str(cron)), [self.now]
        except ValueError:
            self.leave(where, f"a sensor polls at an interval, and {cron!r} gives none")
            return None
        while len(instants) < _INSTANTS_COMPARED and (
            len(instants) < 3 or instants[-1] < self.now + 365 * DAY
        ):
            instants.append(next_cron(expression, _UTC, instants[-1]))
        gaps = sorted(later - earlier for earlier, later in pairwise(instants[1:]))
        every = duration(min(gaps[len(gaps) // 2], 365 * DAY))
        if gaps[0] != gaps[-1]:
            self.leave(f"{where}.cron", f"a sensor polls around the clock, here every {every}")
        return every
