"""Where everything lives under SHIFTBOSS_HOME."""

import os
from pathlib import Path


class Home:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.config = root / "fleet.toml"
        self.last_good_config = root / "fleet.last-good.toml"
        self.database = root / "shiftboss.db"
        self.operator_token = root / "operator.token"
        self.daemon_lock = root / "daemon.lock"
        self.daemon_address = root / "daemon.json"
        self.daemon_log = root / "daemon.log"

    @classmethod
    def locate(cls) -> "Home":
        root = os.environ.get("SHIFTBOSS_HOME")
        if not root:
            import platformdirs

            root = platformdirs.user_data_dir("shiftboss")
        # Sandboxes match resolved paths.
        return cls(Path(root).expanduser().resolve())

    def create(self) -> None:
        self.root.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.root.chmod(0o700)

    def mirror(self, project: str) -> Path:
        return self.root / "mirrors" / f"{project}.git"

    def cache(self, project: str) -> Path:
        return self.root / "caches" / project

    def checkout(self, uid: str) -> Path:
        return self.root / "checkouts" / uid

    def run(self, uid: str) -> Path:
        return self.root / "runs" / uid

    def job(self, uid: str) -> Path:
        return self.root / "jobs" / uid
