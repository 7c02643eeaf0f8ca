"""Notifications through Apprise. It runs in a process of its own, so its 20 MiB do not stay in the daemon."""

import json
import re
import subprocess
import sys

from shiftboss.model.errors import InvalidInput, Unavailable

_TIMEOUT = 60
_UNKNOWN_ADDRESS = 3


def check_address(url: str) -> None:
    _in_child({"url": url})


def push(url: str, title: str, body: str) -> None:
    _in_child({"url": url, "title": _inert(title), "body": _inert(body)})


def _inert(text: str) -> str:
    """Chat services would make links and mentions of an agent's words."""
    return re.sub(r"@(?=everyone|here|channel|all)", "@ ", text).replace("<", "‹").replace(">", "›")


def _in_child(request: dict[str, str]) -> None:
    # The address is a credential: it goes by stdin, and nothing that the child prints is passed on.
    try:
        status = subprocess.run(
            [sys.executable, "-P", "-m", __name__],
            input=json.dumps(request).encode(),
            capture_output=True,
            timeout=_TIMEOUT,
        ).returncode
    except subprocess.TimeoutExpired:
        raise Unavailable(f"The service did not answer within {_TIMEOUT} s.") from None
    if status == _UNKNOWN_ADDRESS:
        raise InvalidInput("That is not an Apprise address, such as ntfys://ntfy.sh/TOPIC or mailtos://…")
    if status:
        raise Unavailable("The service could not be reached, or refused the message. Check its address.")


def _child() -> int:
    import apprise

    request = json.load(sys.stdin)
    service = apprise.Apprise(
        asset=apprise.AppriseAsset(app_id="Shiftboss", image_url_mask="", image_url_logo="")
    )
    if not service.add([request["url"]]):
        return _UNKNOWN_ADDRESS
    if "body" not in request:
        return 0
    return (
        0 if service.notify(request["body"], request["title"], body_format=apprise.NotifyFormat.TEXT) else 1
    )


if __name__ == "__main__":
    sys.exit(_child())
