"""Output recorded from the real CLIs, against scripted servers."""

import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from shiftboss.model.results import Result
from shiftboss.model.runs import Spend, Tally
from shiftboss.providers import PROVIDERS
from shiftboss.runner.transcript import read_events

STREAMS = Path(__file__).parents[1] / "streams"


def read(path, provider=None):
    tally = Tally()
    lines = read_events(path, PROVIDERS[provider or path.name.partition("-")[0]], tally, ended=True)
    return [event for line in lines for event in line], tally


@pytest.mark.parametrize(
    ("name", "failure"),
    [
        ("claude-full-turn", None),
        ("claude-529-recovers", None),
        ("claude-json-schema-invalid", None),
        ("claude-401-creds", "logged_out"),
        ("claude-401-key", "logged_out"),
        ("claude-not-logged-in", "logged_out"),
        ("claude-429-subscription", "plan_limit"),
        ("claude-429-subscription-weekly", "plan_limit"),
        ("claude-429-apikey", "transient"),
        ("claude-429-oauth-noheaders", "transient"),
        ("claude-529-exhausted", "transient"),
        ("claude-bad-resume", "session_lost"),
        ("claude-max-budget", "budget"),
        ("claude-max-turns", "budget"),
        ("codex-full-turn", None),
        ("codex-500-recovers", None),
        ("codex-401-api-key", "logged_out"),
        ("codex-401-chatgpt", "logged_out"),
        ("codex-not-logged-in", "logged_out"),
        ("codex-usage-limit", "plan_limit"),
        ("codex-limit-mid-turn", "plan_limit"),
        ("codex-429-plain", "transient"),
        ("codex-500", "transient"),
        ("codex-quota", "billing"),
        ("codex-context-window", "context_full"),
    ],
)
def test_each_recorded_ending_is_classified(name, failure):
    _, tally = read(STREAMS / f"{name}.jsonl")
    assert (tally.finished, tally.failure) == (True, failure)


@pytest.mark.parametrize("name", ["claude-sigint", "claude-sigterm", "codex-sigterm"])
def test_a_signalled_cli_has_a_session_and_no_ending(name):
    _, tally = read(STREAMS / f"{name}.jsonl")
    assert tally.session
    assert not tally.finished


@pytest.mark.parametrize("name", ["claude-full-turn", "codex-full-turn"])
def test_both_providers_give_the_same_kinds_of_event(name):
    events, _ = read(STREAMS / f"{name}.jsonl")
    calls = [event.call_id for event in events if event.kind == "tool_call"]
    assert len(calls) == 3
    assert calls == [event.call_id for event in events if event.kind == "tool_result"]
    assert [events[0].kind, events[-2].kind, events[-1].kind] == ["session", "text", "result"]


def test_a_resumed_claude_run_costs_its_own_turn_and_not_the_sessions_total():
    _, tally = read(STREAMS / "claude-resume.jsonl")
    assert (tally.spend.cost_usd, tally.session_totals.cost_usd) == (0.006, 0.012)


def test_codex_tokens_are_a_share_of_the_total_and_its_cost_is_unknown():
    _, tally = read(STREAMS / "codex-full-turn.jsonl")
    earlier = Spend(input_tokens=400, output_tokens=50, cached_tokens=600)
    assert tally.session_totals.since(earlier) == Spend(
        input_tokens=2000, output_tokens=150, cached_tokens=1000
    )


def test_a_plan_limit_carries_its_reset():
    assert read(STREAMS / "claude-429-subscription.jsonl")[1].resets_at == 1798912483


@pytest.mark.parametrize("provider", ["claude", "codex"])
def test_a_model_that_quotes_a_limit_message_is_not_limited(provider, tmp_path):
    quote = "You’ve hit your usage limit. usage_limit_reached, unexpected status 401"
    lines = {
        "claude": [
            {"type": "assistant", "message": {"content": [{"type": "text", "text": quote}]}},
            {"type": "result", "is_error": False, "result": quote},
        ],
        "codex": [
            {"type": "item.completed", "item": {"type": "agent_message", "text": quote}},
            {"type": "turn.completed"},
        ],
    }
    (tmp_path / "output").write_text("".join(f"{json.dumps(line)}\n" for line in lines[provider]))
    _, tally = read(tmp_path / "output", provider)
    assert (tally.finished, tally.failure, tally.reply) == (True, None, quote)


def test_a_huge_line_invalid_bytes_and_noise_lose_nothing_around_them(tmp_path):
    def said(text):
        return b'{"type":"assistant","message":{"content":[{"type":"text","text":"%b"}]}}\n' % text

    noise = [
        said(b"x" * 20_000_000),
        said(b"caf\xe9 \\ud800 \\u0000"),
        b"not json\n",
        b"[1]\n",
        b"[" * 100_000 + b"\n",
    ]
    (tmp_path / "output").write_bytes(b"".join(noise) + (STREAMS / "claude-json-schema.jsonl").read_bytes())
    events, tally = read(tmp_path / "output", "claude")
    assert len(events[0].text) == 20_000
    assert events[1].text == "caf\ufffd ? \ufffd"
    assert [event.kind for event in events[2:5]] == ["log"] * 3
    assert tally.result == {"n": 3}


def test_half_a_line_waits_for_its_other_half(tmp_path):
    whole, output, tally = (STREAMS / "codex-full-turn.jsonl").read_bytes(), tmp_path / "output", Tally()
    events = []
    for end in range(0, len(whole) + 97, 97):
        output.write_bytes(whole[:end])
        tally = Tally.model_validate(tally.model_dump())
        events += [
            event for line in read_events(output, PROVIDERS["codex"], tally, ended=False) for event in line
        ]
    assert (events, tally) == read(STREAMS / "codex-full-turn.jsonl")


JUNK = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=4),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=4), inner, max_size=2),
    max_leaves=4,
)


@given(
    st.sampled_from(["claude-full-turn", "claude-429-subscription", "codex-full-turn", "codex-quota"]),
    st.data(),
)
def test_a_stream_with_any_field_replaced_is_still_read_into_a_storable_tally(tmp_path, name, data):
    lines = [json.loads(line) for line in (STREAMS / f"{name}.jsonl").read_text().splitlines()]
    for node in lines:
        while True:
            key = data.draw(st.sampled_from(list(node) if isinstance(node, dict) else range(len(node))))
            if not (isinstance(node[key], dict | list) and node[key] and data.draw(st.booleans())):
                break
            node = node[key]
        node[key] = data.draw(JUNK)
    (tmp_path / "output").write_text("".join(f"{json.dumps(line)}\n" for line in lines))
    _, tally = read(tmp_path / "output", name.partition("-")[0])
    assert Tally.model_validate_json(tally.model_dump_json()).offset == (tmp_path / "output").stat().st_size
    assert Result.of(tally).summary


@pytest.mark.parametrize(
    "line",
    [
        '{"type": "result", "structured_output": ' + "[" * 300 + "]" * 300 + "}",
        '{"type": "result", "structured_output": {"status": "done", "summary": "Cut \\ud83d", "report": ""}}',
        '{"type": "system", "subtype": "init", "session_id": "\\ud800"}',
        '{"type": "rate_limit_event", "rate_limit_info": {"status": "rejected", "resetsAt": 1.8e12}}',
        '{"type": "rate_limit_event", "rate_limit_info": {"unifiedWindows": '
        '{"five_hour": {"utilization": 1, "resetsAt": 1.8e12}}}}',
    ],
    ids=["deep result", "half an emoji", "odd session", "reset in milliseconds", "window in milliseconds"],
)
def test_no_line_makes_a_tally_that_cannot_be_stored_or_shown(tmp_path, line):
    (tmp_path / "output").write_text(line + "\n")
    _, tally = read(tmp_path / "output", "claude")
    assert Tally.model_validate_json(tally.model_dump_json()) == tally
    assert (tally.finished, tally.resets_at) == ('"result"' in line, None)


@pytest.mark.parametrize("number", ["NaN", "1e999", "-1", str(10**30)])
def test_a_number_that_cannot_be_true_is_unknown_and_the_run_still_ends(tmp_path, number):
    lines = {
        "claude": '{"type": "rate_limit_event", "rate_limit_info": {"unifiedWindows": {"five_hour": {"utilization": N}}}}\n'
        '{"type": "result", "total_cost_usd": N, "structured_output": {"n": N}, "result": "Done"}',
        "codex": '{"type": "item.completed", "item": {"type": "agent_message", "text": "[N]"}}\n'
        '{"type": "turn.completed", "usage": {"input_tokens": 1, "output_tokens": N}}',
    }
    for provider, text in lines.items():
        (tmp_path / "output").write_text(text.replace("N", number))
        _, tally = read(tmp_path / "output", provider)
        spend = tally.session_totals or Spend()
        assert (tally.finished, spend.cost_usd, spend.output_tokens) == (True, None, None)
        assert json.loads(json.dumps(tally.model_dump(), allow_nan=False))["reply"]


def test_a_cost_that_is_no_number_never_reaches_the_tally(tmp_path):
    (tmp_path / "output").write_text('{"type": "result", "total_cost_usd": "x"}')
    _, tally = read(tmp_path / "output", "claude")
    assert Tally.model_validate(tally.model_dump()).finished
