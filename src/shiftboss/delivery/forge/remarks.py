"""What people have said on a pull request, and how anyone's words are put into a prompt."""

from collections.abc import Collection
from typing import NamedTuple

from shiftboss.fleet.core import Fleet
from shiftboss.github.client import Json
from shiftboss.github.repo import Repo, author_of
from shiftboss.model.text import clip, plain
from shiftboss.store.tables.proposals import proposals

_CHARACTERS_EACH = 4_000
_INSIDERS = ("OWNER", "MEMBER", "COLLABORATOR")


class Remarks(NamedTuple):
    # Of everything new, whoever wrote it.
    keys: list[str]
    # What of that came from people with write access.
    texts: list[str]
    changes_requested: bool


def quoted(text: str, limit: int) -> str:
    """Every line is marked, so none can pass for ours, and nothing in it is invisible."""
    return "\n".join(f"> {line}".rstrip() for line in plain(clip(text.strip(), limit)).splitlines())


def same_text(one: str | None, other: str | None) -> bool:
    """GitHub may change line endings and trim the ends."""
    return (one or "").split() == (other or "").split()


def read_remarks(fleet: Fleet, repo: Repo, number: int, heard: Collection[str], *, upstream: bool) -> Remarks:
    """Our own comments carry the operator's name, so they are told apart by their text."""
    said = proposals.select().where(
        proposals.c.state.in_(("approved", "performed")),
        proposals.c.class_name.in_(("comment", "review")),
        proposals.c.payload["repository"].as_string() == repo.name,
        proposals.c.payload["number"].as_integer() == number,
    )
    with fleet.store.read() as tx:
        our_texts = [each.payload["body"] for each in tx.all(said)]

    def counts(remark: Json) -> bool:
        # GitHub tells permissions only to those who can write. Upstream, every answer passes a gate anyway.
        return (upstream and remark.get("author_association") in _INSIDERS) or repo.can_write(
            author_of(remark)
        )

    reviews = [review for review in repo.reviews(number) if review["state"] != "PENDING"]
    found = {f"comment:{each['id']}": (each, "wrote") for each in repo.comments(number)}
    # An approval's words are thanks, not work.
    found |= {f"review:{each['id']}": (each, "reviewed") for each in reviews if each["state"] != "APPROVED"}
    found |= {f"line:{each['id']}": (each, _on_line(each)) for each in repo.review_comments(number)}
    new = {key: remark for key, remark in found.items() if key not in heard}
    texts = [
        f"{author_of(remark)} {verb}:\n{quoted(remark['body'], _CHARACTERS_EACH)}"
        for remark, verb in new.values()
        if remark.get("body")
        and not any(same_text(remark["body"], ours) for ours in our_texts)
        and counts(remark)
    ]
    verdicts = {author_of(review): review for review in reviews if review["state"] != "COMMENTED"}
    objects = any(review["state"] == "CHANGES_REQUESTED" and counts(review) for review in verdicts.values())
    return Remarks(list(new), texts, objects)


def _on_line(comment: Json) -> str:
    line = comment.get("line") or comment.get("original_line")
    return f"wrote on {plain(comment['path'])}{f':{line}' if line else ''}"
