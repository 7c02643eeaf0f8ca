"""Requests to GitHub's API: conditional, paged, and under one backoff that every caller shares."""

import json
import logging
import threading
import zlib
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import urlencode, urljoin

from shiftboss import __version__
from shiftboss.github.errors import Cause, Declined, NotNow
from shiftboss.github.token import tokens_for
from shiftboss.model.clock import HOUR, MINUTE, Clock, backoff
from shiftboss.model.home import Home
from shiftboss.model.network_log import logged_request
from shiftboss.model.text import first_line

if TYPE_CHECKING:
    import httpx2

Json = dict[str, Any]

PAGE_SIZE = 100
_JSON = "application/vnd.github+json"
_CACHE_BYTES = 16 * 1024 * 1024
_TIMEOUT = 30
_MAX_REDIRECTS = 3


class _Page(NamedTuple):
    etag: str
    # Compressed, since GitHub's lists repeat themselves some twenty times over.
    body: bytes
    next_url: str | None


class Client:
    def __init__(self, api_url: str, host: str, home: Home, clock: Clock) -> None:
        self.api_url = api_url
        self.host = host
        self._home = home
        self._clock = clock
        self._token: str | None = None
        self._wait: NotNow | None = None
        self._failures = 0
        self._lock = threading.Lock()
        self._pages: OrderedDict[tuple[str, str], _Page] = OrderedDict()
        self._cached_bytes = 0
        self._absent_until: dict[str, float] = {}

    @property
    def trouble(self) -> NotNow | None:
        """What the last request ran into, until one gets through."""
        return self._wait

    def has_token(self) -> bool:
        self._token = self._token or next(tokens_for(self.host), None)
        return self._token is not None

    def try_again_now(self) -> None:
        """The operator may have mended the login or the network. A rate limit has to be sat out."""
        if self._wait and self._wait.cause != "rate_limit":
            self._wait.until = self._clock()

    def get(self, path: str, **query: str | int) -> Any:
        return json.loads(self._page(self._url(path, query), _JSON)[0])

    def get_text(self, path: str, accept: str) -> str:
        return self._page(self._url(path, {}), accept)[0].decode(errors="replace")

    def get_if_present(self, path: str, **query: str | int) -> Any:
        """None for what is missing or closed to this token. Refusals cost rate limit, so they are remembered."""
        if self._absent_until.get(path, 0) > self._clock():
            return None
        try:
            return self.get(path, **query)
        except Declined:
            self._absent_until[path] = self._clock() + HOUR
            return None

    def each(self, path: str, inside: str | None = None, **query: str | int) -> Iterator[Json]:
        """Every item of a list, a page at a time. `inside` is the key of a list that comes wrapped."""
        query["per_page"], number = PAGE_SIZE, 1
        url: str | None = self._url(path, query)
        while url:
            body, url, unchanged = self._page(url, _JSON)
            items = json.loads(body)[inside] if inside else json.loads(body)
            yield from items
            number += 1
            # An ETag covers a page's items, not whether another page has appeared behind it.
            if not url and unchanged and len(items) == PAGE_SIZE:
                url = self._url(path, query | {"page": number})

    def send(self, method: str, path: str, body: Json) -> Any:
        """Never repeated here: only the caller can look whether a write has happened."""
        return self._request(method, self._url(path, {}), body=body).json()

    def mutate(self, mutation: str, **variables: str) -> None:
        url = f"{self.api_url.removesuffix('/v3')}/graphql"
        answer = self._request("POST", url, body={"query": mutation, "variables": variables}).json()
        if errors := answer.get("errors"):
            if errors[0].get("type") in ("RATE_LIMIT", "RATE_LIMITED"):
                raise self._back_off("GitHub's rate limit is used up", "rate_limit", first=MINUTE)
            raise Declined(f"GitHub refused: {errors[0].get('message')}", 422)

    def tail(self, path: str, limit: int) -> str:
        """The end of a download, which GitHub hands over to a storage host that must not see the token."""
        import httpx2

        answer = self._request("GET", self._url(path, {}))
        end = answer.content
        if answer.is_redirect:
            url, end = answer.headers["location"], b""
            try:
                with (
                    logged_request(self._home, "github", "GET", url, secret_url=True) as logged,
                    self._http.stream("GET", url) as download,
                ):
                    logged.status = download.status_code
                    for chunk in download.raise_for_status().iter_bytes():
                        end = (end + chunk)[-limit:]
            except httpx2.HTTPError as error:
                raise Declined(f"The download failed ({type(error).__name__})", 404) from None
        return end[-limit:].decode("utf-8-sig", "replace")

    @cached_property
    def _http(self) -> "httpx2.Client":
        import httpx2

        # It would log every address, and that of a download is a credential.
        logging.getLogger("httpx2").setLevel(logging.WARNING)
        return httpx2.Client(timeout=_TIMEOUT, headers={"User-Agent": f"shiftboss/{__version__}"})

    def _url(self, path: str, query: dict[str, str | int]) -> str:
        return f"{self.api_url}{path}{'?' if query else ''}{urlencode(query)}"

    def _is_ours(self, url: str) -> bool:
        return url.startswith(f"{self.api_url}/")

    def _page(self, url: str, accept: str) -> tuple[bytes, str | None, bool]:
        """The body, the next page, and whether it is unchanged, which costs no rate limit."""
        known = self._pages.get((url, accept))
        answer = self._request(
            "GET", url, {"Accept": accept} | ({"If-None-Match": known.etag} if known else {})
        )
        if known and answer.status_code == 304:
            self._remember((url, accept), known)
            return zlib.decompress(known.body), known.next_url, True
        if answer.is_redirect or (accept == _JSON and "json" not in answer.headers.get("content-type", "")):
            raise self._back_off(f"{self.api_url} did not answer as GitHub's API does", "outage", first=15)
        following = answer.links.get("next", {}).get("url")
        if following and not self._is_ours(following):
            raise Declined(f"GitHub's next page is not under {self.api_url}. Correct github.api_url.", 400)
        if etag := answer.headers.get("etag"):
            self._remember((url, accept), _Page(etag, zlib.compress(answer.content, 1), following))
        return answer.content, following, False

    def _remember(self, key: tuple[str, str], page: _Page) -> None:
        with self._lock:
            if old := self._pages.pop(key, None):
                self._cached_bytes -= len(old.body)
            self._pages[key] = page
            self._cached_bytes += len(page.body)
            while self._cached_bytes > _CACHE_BYTES:
                self._cached_bytes -= len(self._pages.popitem(last=False)[1].body)

    def _request(
        self, method: str, url: str, headers: dict[str, str] | None = None, body: Json | None = None
    ) -> "httpx2.Response":
        if (wait := self._wait) and wait.until > self._clock():
            raise NotNow(str(wait), wait.cause, wait.until)
        tried = set()
        for token in self._tokens():
            if token in tried:
                continue
            tried.add(token)
            answer = self._exchange(
                method, url, {"Authorization": f"Bearer {token}", **(headers or {})}, body
            )
            if answer.status_code != 401:
                self._token = token
                self._judge(answer)
                return answer
        self._token = None
        problem = "GitHub no longer accepts your token" if tried else "There is no GitHub token"
        host = "" if self.host == "github.com" else f" --hostname {self.host}"
        raise self._back_off(f"Run `gh auth login{host}`: {problem}", "login", first=MINUTE)

    def _tokens(self) -> Iterator[str]:
        if self._token:
            yield self._token
        yield from tokens_for(self.host)

    def _exchange(
        self, method: str, url: str, headers: dict[str, str], body: Json | None
    ) -> "httpx2.Response":
        import httpx2

        headers = {"Accept": _JSON, "X-GitHub-Api-Version": "2022-11-28"} | headers
        for _ in range(_MAX_REDIRECTS):
            try:
                with logged_request(self._home, "github", method, url) as logged:
                    answer = self._http.request(method, url, headers=headers, json=body)
                    logged.status = answer.status_code
            except httpx2.HTTPError as error:
                problem = f"GitHub cannot be reached ({type(error).__name__})"
                raise self._back_off(problem, "outage", first=15) from None
            # A repository that was renamed answers with its new address.
            url = urljoin(url, answer.headers.get("location", ""))
            if not (answer.has_redirect_location and self._is_ours(url)):
                break
        return answer

    def _judge(self, answer: "httpx2.Response") -> None:
        status, headers = answer.status_code, answer.headers
        if status >= 500:
            raise self._back_off(f"GitHub answered {status}", "outage", first=15)
        message = _explanation(answer) if status >= 400 else ""
        if status in (403, 429):
            limited = "GitHub's rate limit is used up"
            if (seconds := headers.get("retry-after", "")).isdigit():
                raise self._back_off(limited, "rate_limit", first=int(seconds), exactly=True)
            if headers.get("x-ratelimit-remaining") == "0":
                left = float(headers.get("x-ratelimit-reset", 0)) - self._clock()
                raise self._back_off(limited, "rate_limit", first=min(max(left, MINUTE), HOUR), exactly=True)
            if status == 429 or "rate limit" in message.lower():
                raise self._back_off(limited, "rate_limit", first=MINUTE)
        # An answer that was on its way when another request was told to wait does not end that wait.
        if not self._wait or self._wait.until <= self._clock():
            self._wait, self._failures = None, 0
        if status == 403:
            # The operator may log in again with wider access.
            self._token = None
        if status >= 400:
            raise Declined(f"GitHub answered {status} for {answer.url.path}: {message}", status)

    def _back_off(self, message: str, cause: Cause, *, first: float, exactly: bool = False) -> NotNow:
        self._failures += 1
        seconds = first if exactly else backoff(self._failures, first=first, most=10 * MINUTE)
        self._wait = wait = NotNow(message, cause, self._clock() + seconds)
        return wait


def _explanation(answer: "httpx2.Response") -> str:
    with suppress(ValueError, KeyError, TypeError):
        body = answer.json()
        details = [
            error
            if isinstance(error, str)
            else error.get("message") or f"{error['field']} is {error['code']}"
            for error in body.get("errors", [])
        ]
        return first_line(": ".join([body["message"], *details]), 400)
    return first_line(answer.text, 200)
