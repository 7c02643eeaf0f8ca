"""The top-level keys of fleet.toml for GitHub."""

from urllib.parse import urlsplit

from pydantic import Field, field_validator

from shiftboss.config.fields import Duration, Table
from shiftboss.model.clock import MINUTE


class GitHubSettings(Table):
    api_url: str = "https://api.github.com"
    poll_every: Duration = MINUTE

    @field_validator("api_url")
    @classmethod
    def _safe_for_a_token(cls, url: str) -> str:
        parts = urlsplit(url.strip())
        local = parts.scheme == "http" and parts.hostname in ("127.0.0.1", "localhost", "::1")
        if not parts.hostname or parts.username or not (parts.scheme == "https" or local):
            raise ValueError('is not an address such as "https://github.example.com/api/v3"')
        return url.strip().rstrip("/")

    @property
    def host(self) -> str:
        """The host that remotes name."""
        return (urlsplit(self.api_url).hostname or "").removeprefix("api.")


class Forge(Table):
    github: GitHubSettings = Field(default_factory=GitHubSettings)
