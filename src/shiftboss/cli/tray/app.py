"""The tray's icon and menu. Whatever can be slow runs off the interface's thread."""

import math
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QObject, QTimer, Signal
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QApplication, QMenu, QSystemTrayIcon

from shiftboss.cli.client import call
from shiftboss.cli.glance import Glance, line
from shiftboss.cli.output import Data
from shiftboss.cli.tray.icon import ring
from shiftboss.cli.usage_text import absence, window_text
from shiftboss.host.terminal import open_terminal
from shiftboss.model.errors import Refusal, Unavailable
from shiftboss.model.home import Home
from shiftboss.model.text import plain

_LOOK_EVERY_MS = 30_000
_LONGEST_OPEN = 20


class Tray(QObject):
    _seen = Signal(object, object)
    said = Signal(str)

    def __init__(self) -> None:
        super().__init__()
        self.menu, self.icon = QMenu(), QSystemTrayIcon(ring(None))
        self.icon.setContextMenu(self.menu)
        self._seen.connect(self._show)
        self.said.connect(self._say)
        self._opened_at = -math.inf
        self.menu.aboutToShow.connect(self._opened)
        self.menu.aboutToHide.connect(self._closed)
        self._timer = QTimer(self, interval=_LOOK_EVERY_MS)
        self._timer.timeout.connect(self.look)
        self._timer.start()
        self._entry(self.menu, "Quit", None).triggered.connect(QApplication.quit)

    def look(self) -> None:
        self.do(lambda: None)

    def do(self, work: Callable[[], object]) -> None:
        """Work that returns text has it shown. Either way the menu is then brought up to date."""

        def in_background() -> None:
            try:
                if isinstance(answer := work(), str):
                    self.said.emit(answer)
            except Refusal as refusal:
                self.said.emit(str(refusal))
            try:
                self._seen.emit(
                    Glance(call("fleet.status"), call("usage.show")["accounts"]), call("schedule.show")
                )
            except Refusal as refusal:
                self._seen.emit(None, str(refusal))

        threading.Thread(target=in_background, daemon=True).start()

    def _opened(self) -> None:
        self._opened_at = time.monotonic()
        # Only an open menu counts as someone watching: the icon alone starts no CLI.
        self.do(partial(call, "usage.show", watching=True))

    def _closed(self) -> None:
        self._opened_at = -math.inf
        self.look()

    def _say(self, text: str) -> None:
        self.icon.showMessage("Shiftboss", plain(text).replace("<", "‹"))

    def _show(self, glance: Glance | None, schedule: Data) -> None:
        if glance is None:
            self.icon.setIcon(ring(None))
            self.icon.setToolTip(f"Shiftboss: {schedule}")
            return
        best = next((account for account in glance.accounts if account["recommended"]), None)
        self.icon.setIcon(
            ring(_fullest([best] if best else glance.accounts), len(glance.signals("needs_you")))
        )
        self.icon.setToolTip(f"Shiftboss: {line(glance)}")
        # Rebuilding would close it under the pointer. A menu that the desktop draws may never say it closed.
        if not self.menu.isVisible() and time.monotonic() > self._opened_at + _LONGEST_OPEN:
            self._fill(glance, schedule)

    def _fill(self, glance: Glance, schedule: Data) -> None:
        menu = self.menu
        menu.clear()
        for old in menu.findChildren(QMenu):
            old.deleteLater()
        open_dashboard = partial(_shiftboss, "open", quiet=True)
        self._entry(menu, glance.summary.capitalize(), None).setEnabled(False)
        for headline in glance.headlines():
            self._entry(menu, headline, open_dashboard)
        for account in glance.accounts:
            menu.addSeparator()
            self._add_account(account)
        menu.addSeparator()
        self._entry(menu, "Open the dashboard", open_dashboard)
        self._entry(menu, "Refresh usage", partial(call, "usage.refresh", force=True))
        self._switch(
            "Pause", glance.paused, partial(call, "fleet.resume" if glance.paused else "fleet.pause")
        )
        self._switch(
            "Planned pings", schedule["pingsOn"], partial(call, "schedule.set", pings=not schedule["pingsOn"])
        )
        self._switch(
            "Wake from sleep", schedule["wake"], partial(call, "schedule.set", wake=not schedule["wake"])
        )
        menu.addSeparator()
        self._entry(menu, "Quit", None).triggered.connect(QApplication.quit)

    def _add_account(self, account: Data) -> None:
        name = account["id"]
        own = self.menu.addMenu(f"{name} ({account['provider']})")
        self._entry(own, "Terminal as this account", partial(open_terminal, _command("run", name)))
        self._entry(own, "Log in", partial(open_terminal, _command("account", "login", name)))
        if account["billing"] == "subscription":
            self._entry(own, "Test ping", partial(_shiftboss, "ping", name))
        for window in account["windows"]:
            row = self._entry(self.menu, window_text(window), partial(call, "usage.refresh", account=name))
            row.setIcon(ring(window["usedPercent"]))
            row.setIconVisibleInMenu(True)
        if not account["windows"]:
            self._entry(self.menu, absence(account), None).setEnabled(False)

    def _switch(self, label: str, on: bool, work: Callable[[], object]) -> None:
        entry = self._entry(self.menu, label, work)
        entry.setCheckable(True)
        entry.setChecked(on)

    def _entry(self, menu: QMenu, label: str, work: Callable[[], object] | None) -> QAction:
        entry = menu.addAction(label.replace("&", "&&"))
        if work:
            entry.triggered.connect(lambda: self.do(work))
        return entry


def run_tray() -> None:
    application = QApplication(["shiftboss"])
    application.setQuitOnLastWindowClosed(False)
    if not QSystemTrayIcon.isSystemTrayAvailable():
        raise Unavailable("This desktop has no system tray. For a bar, see: shiftboss status --format")
    # Python's own handler would never get a turn while Qt waits.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    tray = Tray()
    tray.look()
    tray.icon.show()
    application.exec()


def _fullest(accounts: list[Data]) -> float | None:
    return max((window["usedPercent"] for account in accounts for window in account["windows"]), default=None)


def _command(*arguments: str) -> list[str]:
    """A terminal window does not inherit our environment."""
    return [
        "env",
        f"SHIFTBOSS_HOME={Home.locate().root}",
        sys.executable,
        "-P",
        "-m",
        "shiftboss",
        *arguments,
    ]


def _shiftboss(*arguments: str, quiet: bool = False) -> str | None:
    done = subprocess.run(_command(*arguments), stdin=subprocess.DEVNULL, capture_output=True, text=True)
    return (done.stderr or done.stdout).strip() if done.returncode or not quiet else None
