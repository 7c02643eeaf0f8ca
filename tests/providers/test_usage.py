import os

import pytest

from shiftboss.model.errors import Unavailable
from shiftboss.model.specs import Login
from shiftboss.providers import brief_process, claude_usage, codex_usage
from shiftboss.providers.usage import read_usage
from tests.accounts.helpers import stand_in

RESET = "2038-01-06T03:16:27.000123+00:00"


def uses(reading):
    return {window.kind: window.used_percent for window in reading.windows}


def test_claudes_windows_are_read_in_each_of_their_forms():
    def window(percent):
        return {"utilization": percent, "resets_at": RESET}

    limits = {
        "five_hour": {"utilization": 0, "resets_at": None},
        "seven_day": window(1),
        "seven_day_sonnet": window(3),
        "seven_day_opus": None,
        "seven_day_cowork": window(100),
        "model_scoped": [{"display_name": "Opus 5", **window(4)}, {"display_name": "Haiku", **window(None)}],
        "limits": [
            {"kind": "weekly_all", "percent": 2, "resets_at": RESET},
            {"kind": "weekly_scoped", "percent": 5, "scope": {"model": {"display_name": "Fable"}}},
            {"kind": "weekly_scoped", "percent": 100, "scope": {"surface": {"display_name": "Design"}}},
        ],
        "extra_usage": {"is_enabled": True, "utilization": 50},
    }
    reading = claude_usage.reading_of({"rate_limits": limits})
    assert uses(reading) == {
        "five_hour": 0,
        "weekly": 2,
        "weekly:sonnet": 3,
        "weekly:opus": 4,
        "weekly:fable": 5,
    }
    assert reading.can_overspend


@pytest.mark.parametrize(
    ("minutes", "kind"), [(299, "five_hour"), (10080, "weekly"), (43800, "monthly"), (60, "60m")]
)
def test_codexs_windows_are_known_by_their_length_not_their_place(minutes, kind):
    def limit(percent):
        return {"primary": {"usedPercent": percent, "windowDurationMins": minutes}, "secondary": None}

    by_id = {"codex": limit("7"), "codex_other": limit(9.5) | {"limitName": "GPT-Spark"}}
    reading = codex_usage.reading_of({"rateLimits": limit("7"), "rateLimitsByLimitId": by_id})
    assert uses(reading) == {kind: 7, f"{kind}:gpt-spark": 9.5}


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("import time; time.sleep(60)", "did not answer"),
        ("print('Update available'); print([1])", "did not answer"),
        ('print(\'{"type": "control_response", "response": 3}\')', "unknown form"),
    ],
)
def test_a_cli_that_hangs_or_babbles_gives_no_reading(root, monkeypatch, source, cause):
    monkeypatch.setattr(brief_process, "TIMEOUT", 0.2 if "sleep" in source else 60)
    os.environ["SHIFTBOSS_CLAUDE_BIN"] = str(stand_in(root, "claude", source))
    with pytest.raises(Unavailable, match=cause):
        read_usage(Login(provider="claude"))
