"""A PostgreSQL database belongs to one home, because that home holds its runs' files."""

import socket

from shiftboss.model.errors import Unavailable
from shiftboss.model.files import write_atomically
from shiftboss.model.home import Home
from shiftboss.model.values import new_uid
from shiftboss.store.database import Store
from shiftboss.store.tables.machines import coordinator


def claim_database(home: Home, store: Store) -> None:
    """With the home's own lock, this allows one coordinator, whether or not the first is running just now."""
    if store.engine.name == "sqlite":
        return
    mark = home.root / "home.id"
    if not mark.exists():
        write_atomically(mark, new_uid(), durable=True)
    # A copy of the home, in another place, is another home.
    home_id = f"{mark.read_text()}:{mark.stat().st_ino}"
    with store.write() as tx:
        owner = tx.find(coordinator) or tx.insert(
            coordinator, home_id=home_id, description=f"{socket.gethostname()}:{home.root}"
        )
    if owner.home_id != home_id:
        raise Unavailable(
            f"This database already has a coordinator: {owner.description}. To add this machine, run "
            "`shiftboss worker`. To replace that coordinator, stop it and run: shiftboss db adopt"
        )


def release_database(store: Store) -> None:
    with store.write() as tx:
        tx.change(coordinator.delete())
