"""The fleet: what every feature and action is handed."""

import threading
import time
from collections.abc import Callable
from typing import Any, TypeVar

from shiftboss.config.file import ConfigFile
from shiftboss.config.fleet import Config
from shiftboss.fleet.seams import Parts
from shiftboss.fleet.tasks import Tasks
from shiftboss.model.clock import Clock
from shiftboss.model.home import Home
from shiftboss.runner.jobs import Jobs
from shiftboss.runner.machine import Machine, ThisMachine
from shiftboss.runner.runner import Runner
from shiftboss.store.database import Store
from shiftboss.store.tables.machines import machines

T = TypeVar("T")


class Fleet:
    def __init__(self, home: Home, parts: Parts, clock: Clock = time.time) -> None:
        home.create()
        self.home = home
        self.parts = parts
        self.clock = clock
        self.kinds = {kind.name: kind for kind in parts.thread_kinds}
        self.performers = {performer.class_name: performer for performer in parts.performers}
        self.config_file = ConfigFile(home)
        self.database = self.config.database
        self.store = Store(self.database or home.database, clock)
        self.jobs = Jobs(home, lambda: self.config.max_jobs)
        self.runner = Runner(self.jobs)
        # Set whenever the reconcilers may have something to do.
        self.stirred = threading.Event()
        self.store.listeners.append(self.stirred.set)
        self.tasks = Tasks(clock, self.stirred.set)
        # Where the daemon listens. None in a command that runs without one.
        self.url: str | None = None
        self.draining = False
        self.stopping = threading.Event()
        self._memory: dict[object, Any] = {}

    @property
    def config(self) -> Config:
        return self.config_file.current

    def machine(self, name: str | None) -> Machine:
        """None is this machine."""
        return self.parts.transports[0](self, name) if name else ThisMachine(self.runner)

    def machine_for(self, project: str) -> Machine:
        """For a project's jobs that belong to no run: this machine, unless it lacks the project's labels."""
        cluster, labels = self.config.cluster, self.config.projects[project].labels
        if name := cluster.machine_with(labels):
            with self.store.read() as tx:
                online = tx.all(machines.select().where(machines.c.online).order_by(machines.c.id))
            name = next((each.name for each in online if cluster.has_labels(each.name, labels)), name)
        return self.machine(name)

    def refresh_config(self) -> None:
        if self.config_file.refresh():
            self.stirred.set()

    def memory(self, kind: Callable[[], T]) -> T:
        """A feature's cache, one per fleet. It is lost on a restart, so it is never the truth."""
        if kind not in self._memory:
            self._memory.setdefault(kind, kind())
        remembered: T = self._memory[kind]
        return remembered
