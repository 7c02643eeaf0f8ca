"""A stateful GitHub on loopback, over real bare repositories. `description.py` judges every exchange."""

import hashlib
import itertools
import json
import subprocess
import threading
import traceback
from collections import defaultdict
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple
from urllib.parse import parse_qsl, urlencode, urlsplit

from shiftboss.model.clock import iso
from tests.github.description import Operation
from tests.support.repos import git

TOKEN = "made-up-github-token"
VIEWER = "operator"


class Request(NamedTuple):
    method: str
    path: str
    status: int


class Refused(Exception):
    def __init__(self, status, message):
        self.status, self.message = status, message


class Dropped(Exception):
    """The connection closes without an answer."""


def job(name="tests", conclusion="success", log="", annotation=None, **more):
    """A job of GitHub Actions. Without a conclusion it is still running."""
    status = "completed" if conclusion else "in_progress"
    return {
        "name": name,
        "status": status,
        "conclusion": conclusion,
        "log": log,
        "annotation": annotation,
    } | more


class FakeRepository:
    """Its public attributes are the state that a test arranges and looks at."""

    def __init__(self, hub, name):
        self.hub, self.name = hub, name
        self.bare, self.url = hub.folder / f"{name}.git", f"{hub.url}/{name}"
        self.items, self.comments, self.reviews, self.line_comments = (
            {},
            *(defaultdict(list) for _ in range(3)),
        )
        self.permissions = {VIEWER: "admin", "maintainer": "write", "member": "read"}
        self.releases, self.protected, self.allows = [], False, {"squash", "merge"}
        # Rules of a ruleset; a `mergeable_state` to give instead of the true one; routes closed to the token.
        self.rules, self.merge_state, self.forbidden = [], None, ()
        # Each takes a commit.
        self.jobs = self.statuses = self.workflows = lambda commit: []
        self._jobs, self._conflicts = {}, {}

    # What people do.

    def open_issue(self, title, body="", by="maintainer", labels=()):
        number = len(self.items) + 1
        self.items[number] = {"number": number, "title": title, "body": body, "by": by, "state": "open"}
        self.change(number, labels=list(labels))
        return number

    def open_pull(self, title, branch, by="maintainer", body="", base="main", draft=False, source=None):
        number = self.open_issue(title, body, by)
        self.items[number] |= {
            "branch": branch,
            "base": base,
            "draft": draft,
            "source": source or self,
            "merged": None,
        }
        return number

    def change(self, number, **changes):
        if changes.get("state") == "closed" and "branch" in self.items[number]:
            changes["last_head"] = self.head(number)
        self.items[number] |= changes | {"updated_at": iso(self.hub.clock() + next(self.hub.ids) / 1000)}

    def say(self, number, body, by="maintainer", where=None, **more):
        remark = {"id": next(self.hub.ids), "body": body, "user": {"login": by}, **more}
        remark["html_url"] = f"{self.url}/issues/{number}#{remark['id']}"
        (self.comments if where is None else where)[number].append(remark)
        self.change(number)
        return remark

    def review(self, number, state, body="", by="maintainer"):
        return self.say(number, body, by, self.reviews, state=state)

    def commit(self, files, branch="main", message="Someone's change"):
        """Straight onto a branch, which starts from main if it is new."""
        parent = self.tips().get(branch) or self.tip()
        script = f"commit refs/heads/{branch}\ncommitter Other <other@example.invalid> {next(self.hub.ids)} +0000\n"
        script += f"data {len(message.encode())}\n{message}\nfrom {parent}\n"
        script += "".join(
            f"M 644 inline {path}\ndata {len(text.encode())}\n{text}\n" for path, text in files.items()
        )
        git(self.bare, "fast-import", "--quiet", input=script)
        return self.tip(branch)

    def transfer(self, name):
        """The old name goes on working, as GitHub's redirects make it."""
        self.hub.repositories[name] = self
        self.name, self.url = name, f"{self.hub.url}/{name}"

    def merge(self, number):
        item = self.items[number]
        tree = git(self.bare, "merge-tree", "--write-tree", item["base"], self._fetched_head(number))
        merged = git(self.bare, "commit-tree", "-p", item["base"], "-m", f"{item['title']} (#{number})", tree)
        git(self.bare, "update-ref", f"refs/heads/{item['base']}", merged)
        self.change(number, state="closed", merged=merged)
        return merged

    # What a test looks at.

    def tips(self):
        heads = self.bare / "refs/heads"
        loose = {
            str(ref.relative_to(heads)): ref
            for ref in heads.rglob("*")
            if ref.is_file() and ref.suffix != ".lock"
        }
        return {name: ref.read_text().strip() for name, ref in loose.items()}

    def tip(self, branch="main"):
        return self.tips()[branch]

    def head(self, number):
        item = self.items[number]
        return item.get("last_head") or item["source"].tip(item["branch"])

    def read(self, path, commit="main"):
        shown = subprocess.run(
            ["git", "-C", self.bare, "show", f"{commit}:{path}"], capture_output=True, text=True
        )
        return shown.stdout

    @property
    def pulls(self):
        return [item for item in self.items.values() if "branch" in item]

    # The routes.

    def answer(self, method, route, at, query, body):
        number = int(at.get("pull_number") or at.get("issue_number") or 0)
        if number and (
            number not in self.items or ("pull_number" in at and "branch" not in self.items[number])
        ):
            raise Refused(404, "Not Found")
        match method, route.split("/")[1:]:
            case "GET", []:
                flags = {
                    "allow_squash_merge": "squash" in self.allows,
                    "allow_merge_commit": "merge" in self.allows,
                }
                return 200, {"full_name": self.name, "default_branch": "main", **flags}
            case "GET", ["collaborators", *_]:
                return 200, {"permission": self.permissions.get(at["username"], "none")}
            case "GET", ["git", *_]:
                return 200, {"object": {"sha": self.tip(at["ref"].removeprefix("heads/"))}}
            case "GET", ["rules", *_]:
                return 200, self.rules
            case "GET", ["releases"]:
                return 200, self.releases[::-1]
            case "GET", ["compare", _]:
                return 200, self._comparison(*at["basehead"].split("..."))
            case "GET", ["commits", _, "check-runs"]:
                return 200, {"check_runs": [self._check_run(each) for each in self.jobs(at["ref"])]}
            case "GET", ["commits", _, "status"]:
                # Like GitHub, which calls a commit without statuses pending.
                return 200, {"state": "pending", "statuses": self.statuses(at["ref"])}
            case "GET", ["actions", "runs"]:
                usual = {"created_at": iso(0), "event": "pull_request", "name": "CI", "check_suite_id": 1}
                return 200, {"workflow_runs": [usual | each for each in self.workflows(query["head_sha"])]}
            case "GET", ["check-runs", *_]:
                return 200, [
                    {"annotation_level": "failure", "message": self._jobs[at["check_run_id"]]["annotation"]}
                ]
            case "GET", ["actions", "jobs", *_]:
                return 302, self._jobs[at["job_id"]]["log"]
            case "GET", ["issues"]:
                return 200, [self._issue(item) for item in self._listed(self.items.values(), query)]
            case "POST", ["issues"]:
                return 201, self._issue(self.items[self.open_issue(by=VIEWER, **body)])
            case "GET", ["issues", _]:
                return 200, self._issue(self.items[number])
            case "GET", ["issues", _, "comments"]:
                return 200, self.comments[number]
            case "POST", ["issues", _, "comments"]:
                return 201, self.say(number, body["body"], VIEWER)
            case "GET", ["pulls"]:
                return 200, [self._pull_outline(item) for item in self._listed(self.pulls, query)]
            case "POST", ["pulls"]:
                return 201, self._pull(self._create_pull(**body))
            case "GET", ["pulls", _]:
                return 200, self._pull(number)
            case "GET", ["pulls", _, "comments"]:
                return 200, self.line_comments[number]
            case "GET", ["pulls", _, "files"]:
                return 200, self._files(number)
            case "GET", ["pulls", _, "reviews"]:
                return 200, self.reviews[number]
            case "POST", ["pulls", _, "reviews"]:
                states = {
                    "APPROVE": "APPROVED",
                    "REQUEST_CHANGES": "CHANGES_REQUESTED",
                    "COMMENT": "COMMENTED",
                }
                return 200, self.review(number, states[body["event"]], body["body"], VIEWER)
            case "PUT", ["pulls", _, "merge"]:
                return 200, {"merged": True, "sha": self._merge_pinned(number, **body)}

    def diff(self, number, *options):
        return git(
            self.bare, "diff", "-M", *options, f"{self.items[number]['base']}...{self._fetched_head(number)}"
        )

    def _fetched_head(self, number):
        if (source := self.items[number]["source"]) is not self:
            git(self.bare, "fetch", "--quiet", str(source.bare), self.head(number))
        return self.head(number)

    def _listed(self, items, query):
        def fits(item):
            owner = item.get("source", self).name.partition("/")[0]
            return (
                query["state"] in ("all", item["state"])
                and query.get("head") in (None, f"{owner}:{item.get('branch')}")
                and query.get("labels") in (None, *item["labels"])
                and item["updated_at"] >= query.get("since", "")
            )

        order = "updated_at" if query.get("sort") == "updated" else "number"
        return sorted(
            filter(fits, items), key=lambda item: item[order], reverse=query.get("direction") != "asc"
        )

    def _common(self, item, kind):
        same = {key: item[key] for key in ("number", "title", "body", "state", "updated_at")}
        labels = [{"name": label} for label in item["labels"]]
        association = "NONE" if item["by"] not in self.permissions else "MEMBER"
        url = f"{self.url}/{kind}/{item['number']}"
        return same | {
            "user": {"login": item["by"]},
            "labels": labels,
            "html_url": url,
            "author_association": association,
        }

    def _issue(self, item):
        marker = {"pull_request": {}} if "branch" in item else {}
        return self._common(item, "issues") | {"comments": len(self.comments[item["number"]]), **marker}

    def _pull_outline(self, item):
        head = {"sha": self.head(item["number"]), "ref": item["branch"], "label": item["branch"]}
        base = {"ref": item["base"], "repo": {"pushed_at": self.tip(item["base"])}}
        about = {
            "node_id": f"{self.name}#{item['number']}",
            "draft": item["draft"],
            "head": head,
            "base": base,
        }
        return self._common(item, "pull") | about

    def _pull(self, number):
        item = self.items[number]
        conflicts, files = self._merge_facts(number)
        state = (
            "dirty" if conflicts else "draft" if item["draft"] else "blocked" if self.protected else "clean"
        )
        state = self.merge_state or state
        mergeable = None if state == "unknown" else not conflicts
        merging = {"merged": bool(item["merged"]), "mergeable": mergeable, "mergeable_state": state}
        return (
            self._pull_outline(item)
            | merging
            | {"merge_commit_sha": item["merged"], "changed_files": len(files)}
        )

    def _merge_facts(self, number):
        key = self.tip(self.items[number]["base"]), self.head(number)
        if key not in self._conflicts:
            command = [
                "git",
                "-C",
                self.bare,
                "merge-tree",
                "--write-tree",
                key[0],
                self._fetched_head(number),
            ]
            self._conflicts[key] = (
                subprocess.run(command, capture_output=True).returncode,
                self._files(number),
            )
        return self._conflicts[key]

    def _files(self, number):
        rows = (line.split("\t")[1:] for line in self.diff(number, "--name-status").splitlines())
        return [{"filename": row[-1]} | ({"previous_filename": row[0]} if row[1:] else {}) for row in rows]

    def _comparison(self, base, head):
        subjects = git(self.bare, "log", "--reverse", "--format=%s", f"{base}..{head}").splitlines()
        return {"ahead_by": len(subjects), "commits": [{"commit": {"message": each}} for each in subjects]}

    def _check_run(self, given):
        key = str(int(hashlib.sha1(repr(given).encode()).hexdigest()[:8], 16))
        self._jobs[key] = given
        output = {"annotations_count": int(bool(given["annotation"])), "summary": given.get("summary")}
        run = {name: given.get(name) for name in ("name", "status", "conclusion", "started_at")}
        made_by = {
            "app": {"slug": given.get("app", "github-actions")},
            "check_suite": {"id": given.get("suite", 1)},
        }
        return run | made_by | {"id": int(key), "output": output}

    def _create_pull(self, title, body, head, base, draft):
        owner, _, branch = head.partition(":")
        source = self.hub.repositories[f"{owner}/{self.name.partition('/')[2]}"]
        if not source.name.startswith(f"{owner}/") or branch not in source.tips() or base not in self.tips():
            raise Refused(422, "Validation Failed")
        if self._listed(self.pulls, {"state": "open", "head": head}):
            raise Refused(422, f"A pull request already exists for {head}.")
        return self.open_pull(title, branch, VIEWER, body, base, draft, source)

    def _merge_pinned(self, number, sha, merge_method):
        item = self.items[number]
        if sha != self.head(number):
            raise Refused(409, "Head branch was modified. Review and try the merge again.")
        if (
            item["state"] != "open"
            or item["draft"]
            or merge_method not in self.allows
            or self._merge_facts(number)[0]
        ):
            raise Refused(405, "Pull Request is not mergeable")
        item["method"] = merge_method
        return self.merge(number)


class FakeGitHub:
    def __init__(self, folder, clock):
        self.folder, self.clock = folder, clock
        self.repositories, self.requests, self.faults = {}, [], []
        self.tokens, self.ids = {TOKEN}, itertools.count(1)
        # Requests that counted against the primary rate limit.
        self.spent = 0
        # Called with the method and the path before and after a request takes effect. They may raise.
        self.before = self.after = lambda method, path: None
        self.download_headers = []
        self._interruptions, self._downloads, self._replies = [], {}, {}
        self._lock = threading.RLock()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), type("Handler", (_Handler,), {"hub": self}))
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        self.api_url = f"{self.url}/api/v3"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()
        assert not self.faults, self.faults[0]

    def create(self, name, source):
        """A repository that starts with the main branch of a local one."""
        self.repositories[name] = made = FakeRepository(self, name)
        made.bare.mkdir(parents=True)
        git(made.bare, "init", "--quiet", "--bare", "--template=", "--initial-branch=main")
        git(made.bare, "fetch", "--quiet", str(source), "main:main")
        return made

    def interrupt(self, status, headers=None, message="Trouble", times=1, **more):
        """Answer the next requests with this instead."""
        self._interruptions += [(status, headers or {}, {"message": message, **more})] * times

    def writes(self):
        return [
            f"{each.method} {each.path}"
            for each in self.requests
            if each.method != "GET" and each.status < 300
        ]

    def respond(self, method, target, headers, body):
        parts = urlsplit(target)
        path, query = parts.path.removeprefix("/api/v3"), dict(parse_qsl(parts.query))
        if path in self._downloads:
            self.download_headers.append(headers)
            return 200, {"Content-Type": "text/plain"}, self._downloads[path]
        with self._lock:
            try:
                status, extra, reply = self._authorised(method, path, query, headers, body)
            except Refused as refusal:
                status, extra, reply = refusal.status, {}, {"message": refusal.message}
            if status == 200 and method == "GET":
                extra["ETag"] = f'W/"{hashlib.sha1(str(reply).encode()).hexdigest()}"'
                if headers.get("If-None-Match") == extra["ETag"]:
                    status, extra, reply = 304, {"ETag": extra["ETag"]}, ""
            self.spent += status != 304
            self.requests.append(Request(method, path, status))
        return status, extra, reply

    def _authorised(self, method, path, query, headers, body):
        assert headers["User-Agent"].startswith("shiftboss/") and headers["X-GitHub-Api-Version"]
        if headers.get("Authorization", "").removeprefix("Bearer ") not in self.tokens:
            raise Refused(401, "Bad credentials")
        if self._interruptions:
            return self._interruptions.pop(0)
        self.before(method, path)
        answer = (
            self._graphql(body) if path == "/api/graphql" else self._rest(method, path, query, headers, body)
        )
        self.after(method, path)
        return answer

    def _graphql(self, body):
        assert "markPullRequestReadyForReview(input: {pullRequestId: $id})" in body["query"]
        name, _, number = body["variables"]["id"].partition("#")
        self.repositories[name].change(int(number), draft=False)
        return 200, {}, {"data": {"markPullRequestReadyForReview": {"clientMutationId": None}}}

    def _rest(self, method, path, query, headers, body):
        operation, extra = Operation(method, path), {}
        operation.check_request(query, body)
        at, route = operation.arguments, operation.route[1].removeprefix("/repos/{owner}/{repo}")
        if not (repository := self.repositories.get(f"{at['owner']}/{at['repo']}")):
            raise Refused(404, "Not Found")
        if route.endswith(repository.forbidden):
            raise Refused(403, "Resource not accessible by personal access token")
        if headers["Accept"].endswith(".diff"):
            return 200, {"Content-Type": "text/plain"}, repository.diff(int(at["pull_number"]))
        try:
            status, facts = repository.answer(method, route, at, query, body)
        except Refused as refusal:
            operation.check_refusal(refusal.status)
            raise
        if status == 302:
            self._downloads[location := f"/storage/{next(self.ids)}"] = facts
            return 302, {"Location": f"{self.url}{location}?signature=made-up"}, ""
        size, page = int(query.get("per_page", 30)), int(query.get("page", 1))
        wrapped = isinstance(facts, dict) and next(
            (key for key in ("check_runs", "statuses") if key in facts), None
        )
        if isinstance(whole := facts[wrapped] if wrapped else facts, list):
            part = whole[(page - 1) * size : page * size]
            facts = facts | {wrapped: part} if wrapped else part
            if len(whole) > page * size:
                extra["Link"] = f'<{self.api_url}{path}?{urlencode(query | {"page": page + 1})}>; rel="next"'
        if (key := (operation.route, repr(facts))) not in self._replies:
            self._replies[key] = json.dumps(operation.reply(status, facts))
        return status, extra, self._replies[key]


class _Handler(BaseHTTPRequestHandler):
    def handle_any(self):
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        try:
            status, headers, reply = self.hub.respond(
                self.command, self.path, self.headers, sent and json.loads(sent)
            )
        except Dropped:
            return
        except Exception:
            self.hub.faults.append(traceback.format_exc()[-3000:])
            status, headers, reply = 500, {}, "{}"
        data = (reply if isinstance(reply, str) else json.dumps(reply)).encode()
        self.send_response(status)
        for name, value in (
            {"Content-Type": "application/json", "Content-Length": len(data)} | headers
        ).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)

    do_GET = do_POST = do_PUT = handle_any

    def log_message(self, *_):
        pass
