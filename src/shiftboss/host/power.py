"""Keep this machine from idling into sleep, and tell whether it is a laptop."""

import logging
import threading
from typing import Literal

log = logging.getLogger(__name__)

# Work that is over by then is not worth loading a library for.
_PATIENCE = 5.0


class Inhibitor:
    """The hold ends with this process. It does not outlast a closed lid, or an order to sleep."""

    def __init__(self, patience: float = _PATIENCE) -> None:
        self.patience = patience
        # Whether the system has granted it.
        self.active = False
        self._release: threading.Event | None = None

    @property
    def wanted(self) -> bool:
        return self._release is not None

    def want(self, awake: bool) -> None:
        if awake and not self._release:
            self._release = threading.Event()
            threading.Thread(target=self._hold, args=(self._release,), name="awake", daemon=True).start()
        elif not awake and self._release:
            self._release.set()
            self._release = None

    def _hold(self, release: threading.Event) -> None:
        if release.wait(self.patience):
            return
        from wakepy import keep

        with keep.running(on_fail="pass") as mode:
            self.active = bool(mode.active)
            if not self.active:
                log.debug("Nothing here offers to keep the machine awake")
            release.wait()
        self.active = False


def power_source() -> Literal["battery", "mains"] | None:
    """None for a machine without a battery, which has no lid either."""
    import psutil

    battery = psutil.sensors_battery()
    return None if battery is None else "battery" if battery.power_plugged is False else "mains"
