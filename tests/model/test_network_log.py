import pytest

from shiftboss.model import network_log
from shiftboss.model.network_log import logged_request, recent_requests, redact


@pytest.mark.parametrize(
    ("url", "secret_url", "kept"),
    [
        (
            "https://me:SECRET@example.test/a?page=2&token=SECRET#SECRET",
            False,
            "https://example.test/a?page=2&token=***",
        ),
        ("https://example.test/a?SECRET", False, "https://example.test/a?***"),
        ("https://example.test:8443/hooks/SECRET", True, "https://example.test:8443/***"),
        ("tgram://SECRET/chat", False, "tgram://***"),
        ("SECRET:SECRET", False, "***"),
        ("https://[SECRET", False, "***"),
    ],
)
def test_credentials_in_a_url_are_not_kept(url, secret_url, kept):
    assert redact(url, secret_url=secret_url) == kept


def test_a_failed_request_is_listed_without_its_message(world):
    with logged_request(world.home, "github", "get", "https://example.test/first") as reply:
        reply.status = 304
    with pytest.raises(OSError), logged_request(world.home, "sensor", "GET", "https://example.test/second"):
        raise ConnectionError("SECRET")

    listed = world.call("network.list")["requests"]
    assert [(r["method"], r["status"], r["error"]) for r in listed] == [
        ("GET", None, "ConnectionError"),
        ("GET", 304, None),
    ]
    assert "SECRET" not in (world.home.root / "network.log").read_text()


def test_the_log_is_bounded_and_keeps_the_newest(world, monkeypatch):
    monkeypatch.setattr(network_log, "MAX_BYTES", 1_000)
    for number in range(100):
        with logged_request(world.home, "github", "GET", f"https://example.test/{number}"):
            pass
    numbers = [int(entry["url"].rpartition("/")[2]) for entry in recent_requests(world.home, 100)]
    assert 6 < len(numbers) < 20
    assert numbers == list(range(99, 99 - len(numbers), -1))
