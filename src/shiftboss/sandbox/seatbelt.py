"""The policy as a profile for sandbox-exec, on macOS."""

import json
from collections.abc import Iterable
from pathlib import Path

from shiftboss.sandbox.policy import Policy

_BASE = """(version 1)
(deny default)
(allow process-exec process-fork sysctl-read ipc-posix-sem ipc-posix-shm pseudo-tty file-read*)
(allow signal process-info* (target same-sandbox))
(allow file-write* file-ioctl (literal "/dev/null") (literal "/dev/zero") (literal "/dev/ptmx")
  (subpath "/dev/fd") (regex #"^/dev/ttys"))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo")
  (global-name "com.apple.system.notification_center") (global-name "com.apple.logd"))
(allow network-bind network-inbound (local ip "localhost:*"))
(allow network-outbound (remote ip "localhost:*"))"""

_NETWORK = """(allow network-outbound (remote ip) (literal "/private/var/run/mDNSResponder"))
(allow system-socket)
(allow mach-lookup (global-name "com.apple.trustd.agent")
  (global-name "com.apple.SystemConfiguration.configd")
  (global-name "com.apple.SystemConfiguration.DNSConfiguration"))"""


def wrap(policy: Policy, argv: list[str]) -> list[str]:
    # A later rule overrides an earlier one. Metadata stays readable, so that paths resolve.
    rules = [
        _BASE,
        _rule("deny file-read-data file-read-xattr", policy.hidden),
        _rule("allow file-read-data file-read-xattr", (*policy.readable, *policy.writable)),
        _rule("allow file-write* network-bind network-outbound", policy.writable),
        _rule("deny file-write*", policy.pinned),
        _rule("deny file-write-unlink", {path.parent for path in policy.pinned}, match="literal"),
        _NETWORK if policy.open_network else "",
    ]
    return ["/usr/bin/sandbox-exec", "-p", "\n".join(filter(None, rules)), *argv]


def _rule(operations: str, paths: Iterable[Path], match: str = "subpath") -> str:
    filters = " ".join(f"({match} {json.dumps(str(path), ensure_ascii=False)})" for path in paths)
    # Without a filter, a rule would cover every path.
    return f"({operations} {filters})" if filters else ""
