"""One repository on GitHub. Every route that Shiftboss uses is here or in `ci.py`."""

from collections.abc import Iterator
from itertools import islice
from typing import Any
from urllib.parse import quote

from shiftboss.github.client import PAGE_SIZE, Client, Json

_MARK_READY = (
    "mutation($id: ID!) { markPullRequestReadyForReview(input: {pullRequestId: $id}) { clientMutationId } }"
)
_MERGE_METHODS = {
    "squash": "allow_squash_merge",
    "merge": "allow_merge_commit",
    "rebase": "allow_rebase_merge",
}


def author_of(item: Json) -> str:
    """A deleted account has no login."""
    return (item.get("user") or {}).get("login") or "ghost"


def labels_of(item: Json) -> list[str]:
    return [label if isinstance(label, str) else label["name"] for label in item.get("labels", [])]


class Repo:
    def __init__(self, client: Client, name: str) -> None:
        self.client = client
        self.name = name
        self.path = f"/repos/{name}"
        # For the life of this object, which is one poll or one write.
        self._writers: dict[str, bool] = {}

    def about(self) -> Json:
        return self._one("")

    def current_name(self) -> str:
        """Another than `name` once it has been renamed or transferred."""
        name: str = self.about()["full_name"]
        return name

    def rules(self, branch: str) -> list[Json]:
        """Those of rulesets. Older servers and some plans have none to ask for."""
        path = f"{self.path}/rules/branches/{quote(branch, safe='')}"
        return self.client.get_if_present(path, per_page=PAGE_SIZE) or []

    def merge_method(self, branch: str) -> str:
        """The first that both the repository and the branch's rules allow."""
        about = self.about()
        # A token that may not see these settings gets none of them.
        methods = [method for method, flag in _MERGE_METHODS.items() if about.get(flag) is not False]
        for rule in self.rules(branch):
            if rule["type"] == "required_linear_history":
                methods = [method for method in methods if method != "merge"]
            elif allowed := (rule.get("parameters") or {}).get("allowed_merge_methods"):
                methods = [method for method in methods if method in allowed]
        return next(iter(methods), "squash")

    def can_write(self, login: str) -> bool:
        """Asked outright: an author's association also calls someone who may only read a member."""
        if login not in self._writers:
            path = f"{self.path}/collaborators/{quote(login, safe='')}/permission"
            permission = (self.client.get_if_present(path) or {}).get("permission")
            self._writers[login] = permission in ("admin", "maintain", "write")
        return self._writers[login]

    def pulls(self, state: str = "open", **query: str) -> Iterator[Json]:
        return self.client.each(f"{self.path}/pulls", state=state, **query)

    def pull(self, number: int) -> Json:
        return self._one(f"/pulls/{number}")

    def pull_diff(self, number: int) -> str:
        return self.client.get_text(f"{self.path}/pulls/{number}", "application/vnd.github.diff")

    def pull_files(self, number: int) -> list[Json]:
        return list(self.client.each(f"{self.path}/pulls/{number}/files"))

    def reviews(self, number: int) -> list[Json]:
        return list(self.client.each(f"{self.path}/pulls/{number}/reviews"))

    def review_comments(self, number: int) -> list[Json]:
        return list(self.client.each(f"{self.path}/pulls/{number}/comments"))

    def issues(self, state: str = "open", **query: str) -> Iterator[Json]:
        """Newest first, and without the pull requests that GitHub lists among them."""
        return (issue for issue in self.issues_and_pulls(state, **query) if "pull_request" not in issue)

    def issues_and_pulls(self, state: str, **query: str) -> Iterator[Json]:
        return self.client.each(f"{self.path}/issues", state=state, **query)

    def issue(self, number: int) -> Json:
        return self._one(f"/issues/{number}")

    def comments(self, number: int) -> list[Json]:
        return list(self.client.each(f"{self.path}/issues/{number}/comments"))

    def latest_release(self) -> Json | None:
        """From the list, since the route for the latest costs rate limit each time there is none."""
        releases = islice(self.client.each(f"{self.path}/releases"), 300)
        return next((each for each in releases if not each["draft"] and not each["prerelease"]), None)

    def tip(self, branch: str) -> str:
        sha: str = self._one(f"/git/ref/heads/{quote(branch)}")["object"]["sha"]
        return sha

    def compare(self, base: str, head: str) -> Json:
        return self._one(f"/compare/{quote(base)}...{quote(head)}", per_page=30)

    def open_pull(self, *, title: str, body: str, head: str, base: str, draft: bool) -> Json:
        return self._write("POST", "/pulls", title=title, body=body, head=head, base=base, draft=draft)

    def merge(self, number: int, head: str, method: str) -> Json:
        """GitHub answers 409 unless the pull request is still at `head`."""
        return self._write("PUT", f"/pulls/{number}/merge", sha=head, merge_method=method)

    def mark_ready(self, pull: Json) -> None:
        self.client.mutate(_MARK_READY, id=pull["node_id"])

    def comment(self, number: int, body: str) -> Json:
        return self._write("POST", f"/issues/{number}/comments", body=body)

    def review(self, number: int, head: str, event: str, body: str) -> Json:
        return self._write("POST", f"/pulls/{number}/reviews", commit_id=head, event=event, body=body)

    def file_issue(self, title: str, body: str, labels: list[str]) -> Json:
        return self._write("POST", "/issues", title=title, body=body, labels=labels)

    def _one(self, path: str, **query: int) -> Json:
        found: Json = self.client.get(self.path + path, **query)
        return found

    def _write(self, method: str, path: str, **body: Any) -> Json:
        made: Json = self.client.send(method, self.path + path, body)
        return made
