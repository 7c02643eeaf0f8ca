"""The class `document`: replace one document with the exact text that the operator saw."""

from typing import Any

from shiftboss.delivery.performing import Obsolete
from shiftboss.fleet.core import Fleet
from shiftboss.model.errors import InvalidInput, UnknownTarget
from shiftboss.store.database import Row, Tx
from shiftboss.team.documents.roots import folder_of, require_revision, save
from shiftboss.team.proposing import tell_proposer


class DocumentChange:
    class_name = "document"

    def effect(self, fleet: Fleet, proposal: Row) -> str:
        payload = proposal.payload
        verb = "Replace" if payload["revision"] else "Create"
        return f"{verb} {payload['path']} in the document root {payload['root']}"

    def perform(self, fleet: Fleet, proposal: Row) -> dict[str, Any]:
        payload = proposal.payload
        try:
            save(
                fleet, payload["root"], payload["path"], payload["text"], payload["revision"], proposal.agent
            )
        except (InvalidInput, UnknownTarget) as error:
            raise Obsolete(str(error)) from None
        return {"path": payload["path"]}

    def performed(self, fleet: Fleet, tx: Tx, proposal: Row) -> None:
        tell_proposer(tx, proposal, f"{proposal.payload['path']} is written.")


def refuse_stale_document(fleet: Fleet, tx: Tx, gate: Row, decision: str) -> None:
    if gate.class_name == DocumentChange.class_name and decision == "approved":
        root, path = gate.payload["root"], gate.payload["path"]
        current = folder_of(fleet, root).read(path)
        try:
            if current != gate.payload["text"]:
                require_revision(path, current, gate.payload["revision"])
        except InvalidInput:
            raise InvalidInput(
                f"{path} has changed since g{gate.id} was proposed. Revise or reject it.", category="conflict"
            ) from None
