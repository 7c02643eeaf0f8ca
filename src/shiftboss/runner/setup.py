"""Make a checkout and run the project's set-up in it, without an agent's code ever meeting a secret."""

import hashlib
import os
import re
from dataclasses import replace
from pathlib import Path

from shiftboss.git.checkout import copy_in, create_checkout, remove_copies, switch_checkout
from shiftboss.git.mirror import Mirror
from shiftboss.model.errors import Refusal
from shiftboss.model.files import locked, remove_tree, write_atomically
from shiftboss.model.specs import Source, Workspace
from shiftboss.runner.jobs import JobResult, Jobs
from shiftboss.runner.process import Process
from shiftboss.sandbox.caches import SHARE_CACHE, agents_cache, setup_cache
from shiftboss.sandbox.policy import Policy, for_trusted_setup

ON_THE_BASE = (
    "Set-up needs the network or its secrets, so it ran on the base commit, and any dependency that this "
    "commit adds is missing. Public registries can be allowed with the project's `domains`."
)
PROBE = "-probe"
_PIP = re.compile(r"(?<!uv )pip3? install(?!.*--no-index)")
_SHORTEST_SECRET = 8
_LARGEST_SETTINGS_FILE = 2**16


class SetupFailed(Refusal):
    """On the operator's own commit, so the environment is at fault."""


class CommitBreaksSetup(SetupFailed):
    pass


class Setup:
    """Each step has a folder of its own, so a second call goes on where a dead daemon left off."""

    def __init__(self, jobs: Jobs, workspace: Workspace, folder: Path) -> None:
        assert workspace.source
        self.jobs, self.workspace, self.source, self.folder = jobs, workspace, workspace.source, folder
        self.directory = jobs.home.checkout(workspace.uid)
        self.mirror = Mirror(jobs.home.mirror(self.source.project))
        self.base = self.source.model_copy(update={"commit": self.source.trusted or self.source.commit})

    def run(self, *, network: bool = False) -> str | None:
        """Set up the commit itself if that can be done safely. Returns a note if it could not."""
        self._require_files("copy", self.source.copies)
        if not self.source.setup:
            create_checkout(self.directory, self.mirror, self.source)
            return None
        if self.base.commit == self.source.commit:
            self._trusted("base")
            return None
        reach = repr((self.source.setup, self.workspace.access.domains, network))
        digest = hashlib.sha256(reach.encode()).hexdigest()[:16]
        needs_trust = self.jobs.home.cache(self.source.project) / f"needs-trust-{digest}"
        # pip asks its index even for what it has cached.
        offline = not network and not self.workspace.access.domains
        hopeless = needs_trust.exists() or (offline and _PIP.search(self.source.setup))
        if self._begun("commit") or not (hopeless or self._begun("base")):
            if self._untrusted("commit", network).passed:
                return None
            # The cache was cold, or the commit broke set-up, or set-up never works this way. The base tells.
            self._trusted("base", share_all=True)
            if self._works_untrusted_on_base(network):
                if (again := self._untrusted("again", network)).passed:
                    return None
                raise CommitBreaksSetup(f"$ {self.source.setup}\n{again.log}")
            if not Process(self.folder).stop_requested:
                write_atomically(needs_trust, "")
        self.run_on_base()
        return ON_THE_BASE

    def run_on_base(self) -> None:
        """Set up the operator's commit, and then move to the agent's. None of the agent's code runs."""
        self._require_files("copy", self.source.copies)
        if self.source.setup:
            # After "again", the checkout that the step "base" made is gone.
            self._trusted("fallback" if self._begun("again") else "base")
        create_checkout(self.directory, self.mirror, self.source)
        if self.source.setup and not (switched := self.folder / "switched").exists():
            switch_checkout(self.directory, self.mirror, self.source)
            write_atomically(switched, "")

    def _trusted(self, step: str, *, share_all: bool = False) -> None:
        if (done := self.folder / f"{step}.done").exists():
            return
        secrets = self.source.secrets
        inner = [name for name in secrets.files if not name.startswith("/")]
        if self._start_afresh(step, self.base):
            self._require_secrets()
            remove_copies(self.directory, inner)
            copy_in(self.directory, self.source, inner)
        result = self.jobs.run(
            self.folder / step,
            self.workspace,
            self.source.setup or ":",
            timeout=self.source.setup_timeout,
            adjust=lambda policy: for_trusted_setup(policy, self.jobs.home, self.source),
        )
        values = [
            value for name in secrets.variables if len(value := os.getenv(name, "")) >= _SHORTEST_SECRET
        ]
        if not result.passed:
            remove_tree(self.directory)
            log = result.log
            for value in values:
                log = log.replace(value, "[secret]")
            raise SetupFailed(f"$ {self.source.setup}\n{log}")
        remove_copies(self.directory, [*inner, *self._files_holding(values)])
        if inner or values:
            # Brings back the commit's own version of what was just removed.
            switch_checkout(self.directory, self.mirror, self.base)
        self._share_cache(step, share_all)
        write_atomically(done, "")

    def _untrusted(self, step: str, network: bool) -> JobResult:
        self._start_afresh(step, self.source)
        command, timeout = self.source.setup or ":", self.source.setup_timeout
        return self.jobs.run(self.folder / step, self.workspace, command, timeout=timeout, network=network)

    def _works_untrusted_on_base(self, network: bool) -> bool:
        aside = self.workspace.model_copy(update={"uid": self.workspace.uid + PROBE, "source": self.base})
        probe = Setup(self.jobs, aside, self.folder)
        passed = probe._untrusted("probe", network).passed
        remove_tree(probe.directory)
        return passed

    def _begun(self, step: str) -> bool:
        return Process(self.folder / step).begun

    def _start_afresh(self, step: str, source: Source) -> bool:
        if self._begun(step):
            return False
        remove_tree(self.directory)
        create_checkout(self.directory, self.mirror, source)
        return True

    def _require_secrets(self) -> None:
        for name in self.source.secrets.variables:
            if name not in os.environ:
                raise SetupFailed(
                    f"setup_env names {name}, which the daemon's environment lacks. "
                    "Export it, then run: shiftboss down && shiftboss up"
                )
        self._require_files("setup_files", self.source.secrets.files)

    def _require_files(self, key: str, names: list[str]) -> None:
        for file in (Path(self.source.origin or "", name) for name in names):
            if not file.exists():
                raise SetupFailed(f"{key} names {file}, which does not exist.")

    def _files_holding(self, values: list[str]) -> list[str]:
        """Set-up commands often write their token into a file such as .npmrc."""
        return [
            file.name
            for file in (self.directory.iterdir() if values else ())
            if file.is_file() and file.name not in self.source.copies
            if file.stat().st_size < _LARGEST_SETTINGS_FILE
            if any(os.fsencode(value) in file.read_bytes() for value in values)
        ]

    def _share_cache(self, step: str, everything: bool) -> None:
        own, shared = (cache(self.jobs.home, self.source.project) for cache in (setup_cache, agents_cache))
        if not any(own.iterdir()):
            return

        def only_the_caches(policy: Policy) -> Policy:
            return replace(policy.showing(own), directory=own, writable=(shared,), pinned=(), domains=())

        with locked(own.with_suffix(".lock")):
            stamp, next_stamp = own / ".shared", own.with_suffix(".stamp")
            write_atomically(next_stamp, "")
            since = "" if everything or not stamp.exists() else "yes"
            copied = self.jobs.run(
                self.folder / f"{step}-share",
                self.workspace,
                SHARE_CACHE,
                timeout=self.source.setup_timeout,
                env={"FROM": str(own), "TO": str(shared), "SINCE": since},
                adjust=only_the_caches,
            )
            # A failure only makes the agents' cache colder.
            if copied.passed:
                next_stamp.replace(stamp)
