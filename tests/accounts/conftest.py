import json
import os

import pytest

from tests.accounts.helpers import stand_in


@pytest.fixture
def fake_claude(root):
    """A `claude` that keeps its login in its home, and logs how it was started."""
    source = f"""
import json, os, pathlib, sys
home = pathlib.Path(os.environ.get("CLAUDE_CONFIG_DIR") or os.path.expanduser("~/.claude"))
login = home / ".credentials.json"
with open({str(root / "claude-calls")!r}, "a") as log:
    print(json.dumps({{"argv": sys.argv[1:], "env": dict(os.environ), "pid": os.getpid()}}), file=log)
if sys.argv[1:3] == ["auth", "login"] and "--email" in sys.argv:
    login.write_text(sys.argv[-1])
elif sys.argv[1:3] == ["auth", "status"]:
    known = {{"email": login.read_text(), "subscriptionType": "max"}} if login.exists() else {{}}
    print(json.dumps({{"loggedIn": login.exists(), **known}}))
elif "--input-format" in sys.argv and (home / "limits.json").exists():
    answer = {{"subscription_type": "max", "rate_limits": json.loads((home / "limits.json").read_text())}}
    print(json.dumps({{"type": "control_response", "response": {{"request_id": "get_usage", "response": answer}}}}))
else:
    sys.exit(17)
"""
    os.environ["SHIFTBOSS_CLAUDE_BIN"] = str(stand_in(root / "bin", "claude", source))
    return lambda: [json.loads(line) for line in (root / "claude-calls").read_text().splitlines()]
