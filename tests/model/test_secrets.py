import pytest

from shiftboss.model.secrets import Secret, find_secrets, redact

# Made up, and put together here so that no scanner takes this file for a leak.
RANDOM = "q7Zk2LmP9xVb4TnR8cWd3HsJ6fYg1AeU5oKiB0vN"


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        (f"GH_TOKEN=ghp_{RANDOM[:36]}", "GitHub token"),
        (f"key: 'sk-ant-api03-{RANDOM}'", "Anthropic key"),
        (f"Bearer sk-proj-{RANDOM}", "OpenAI key"),
        ("id = AKIA" + RANDOM[:16].upper(), "AWS access key"),
        (f"//registry.npmjs.org/:_authToken=npm_{RANDOM[:36]}", "npm token"),
        (f"-----BEGIN RSA {'PRIVATE'} KEY-----\n{RANDOM}\n-----END RSA PRIVATE KEY-----", "private key"),
        (f"postgresql://app:{RANDOM[:14]}@db.internal/app", "password in a URL"),
        (f'"client_secret": "{RANDOM}",', "assigned secret"),
        (f"SECRET_KEY = '{RANDOM}'", "assigned secret"),
    ],
)
def test_a_secret_is_found_once_on_its_line_and_can_be_removed(text, kind):
    text = f"first\r\n\n{text}\nlast"
    assert find_secrets(text) == [Secret(kind, 3)]
    assert RANDOM[:14].lower() not in redact(text).lower()
    assert redact(text).endswith("\nlast")


@pytest.mark.parametrize(
    "text",
    [
        "token = request.headers.get_authorization_token()",
        "password = os.environ['DATABASE_PASSWORD']",
        "api_key: ${{ secrets.DEPLOY_API_KEY_2024 }}",
        "AKIAIOSFODNN7EXAMPLE",
        "ghp_" + "x" * 36,
        "postgresql://postgres:postgres@db/app",
        "https://user:${PASSWORD1}@host/",
        f'"integrity": "sha512-{RANDOM}{RANDOM}=="',
        "max_token = 100000000000000000000000",
    ],
)
def test_ordinary_code_is_no_secret(text):
    assert find_secrets(text) == []


@pytest.mark.timeout(60)
@pytest.mark.parametrize("unit", ["eyJ", "token=", "://a:", "sk-ant-"])
def test_a_long_repetitive_line_is_scanned_without_backtracking(unit):
    assert len(find_secrets(unit * 50_000)) < 2_000
