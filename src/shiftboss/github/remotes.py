"""What a git remote's address says about where it is."""

import re
from typing import NamedTuple

_URL = re.compile(r"(?!file:)[a-z+]+://(?:[^/]*@)?([^/:]+)(?::\d*)?/+(.+)", re.IGNORECASE)
_SCP = re.compile(r"(?:[^/@]+@)?([^/:]+):(?!//)/?(.+)")


class Remote(NamedTuple):
    host: str
    path: str

    def repository_on(self, host: str) -> str | None:
        """owner/name, if this is that GitHub. `github.com-work` is the usual alias for a second SSH key."""
        here = self.host in (host, f"ssh.{host}", f"www.{host}") or re.fullmatch(
            rf"{re.escape(host)}[-_][\w-]+", self.host
        )
        return self.path if here and re.fullmatch(r"[\w-][\w.-]*/[\w.-]*[\w-]", self.path) else None


def parse_remote(address: str) -> Remote | None:
    """None for a path on this machine."""
    match = _URL.fullmatch(address.strip()) or _SCP.fullmatch(address.strip())
    return Remote(match[1].lower(), match[2].rstrip("/").removesuffix(".git")) if match else None
