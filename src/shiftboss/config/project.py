"""[projects.NAME]: one git repository."""

import hashlib
import re
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from shiftboss.config.cluster import Labels
from shiftboss.config.environment import Environment
from shiftboss.config.fields import AbsolutePath, Duration, Section
from shiftboss.config.publishing import Publishing
from shiftboss.model.clock import HOUR
from shiftboss.model.home import Home
from shiftboss.model.text import slug


def looks_like_url(text: str) -> bool:
    return bool(re.match(r"(https?|ssh|git|file)://\S|([\w.-]+@)?\w[\w.-]+:(?!:|//)\S", text))


def check_url(url: str) -> str:
    if not (looks_like_url(url) or url.startswith("/")) or not url.isprintable():
        raise ValueError('is not a git URL such as "https://host/me/site.git" or "git@host:me/site.git"')
    if re.match(r"https?://[^/]*@", url) and re.match(r"https?://([^/@]*:|[^/@]{30,}@)", url):
        raise ValueError("holds a password or token. Leave it out, and let git's credential helper supply it")
    return url


def name_in_url(url: str) -> str:
    return slug(re.split("[/:]", url.rstrip("/").removesuffix(".git"))[-1]) or "project"


class Project(Section, Environment, Publishing):
    # With a `url` and no path, our own clone under the home.
    path: AbsolutePath = ""
    url: Annotated[str, AfterValidator(check_url)] | None = None
    # The default branch, where git cannot tell.
    branch: str | None = None
    concurrency: int = Field(2, ge=1)
    max_unreviewed: int = Field(5, ge=1)
    # Only machines with these labels work on it.
    labels: Labels = []
    # A shared backlog is pushed to origin, and work is taken from there.
    backlog: Literal["local", "shared"] = "local"
    backlog_poll: Duration = 30
    claim_lease: Duration = 2 * HOUR

    @model_validator(mode="after")
    def _has_a_place(self) -> Self:
        if not self.path:
            if not self.url:
                raise ValueError("needs a `path` or a `url`")
            folder = f"{name_in_url(self.url)}-{hashlib.sha256(self.url.encode()).hexdigest()[:8]}"
            self.path = str(Home.locate().root / "clones" / folder)
        return self
