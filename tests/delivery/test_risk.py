import pytest

from shiftboss.config.project import Project
from shiftboss.delivery.risk import risk_of


@pytest.mark.parametrize(
    ("path", "check", "level"),
    [
        ("src/app.py", "pytest src/app.py tests", "low"),
        ("tests/test_app.py", "python -m pytest tests/test_app.py", "low"),
        ("docs/authors.md", None, "low"),
        ("src/circle.py", None, "low"),
        ("uv.lock", None, "elevated"),
        ("web/package.json", None, "elevated"),
        ("web/package.json", "cd web && npm test", "high"),
        ("Makefile", "make check", "high"),
        ("pyproject.toml", "uv run pytest", "high"),
        ("scripts/test", "CI=1 ./scripts/test --fast", "high"),
        ("check.sh", "true; sh -e check.sh", "high"),
        ("etc/lint.yaml", "lint --config=etc/lint.yaml", "high"),
        ("tests/conftest.py", None, "high"),
        (".github/workflows/ci.yml", None, "high"),
        ("app/.env.production", None, "high"),
        ("sub/Claude.MD", None, "high"),
        (".claude/skills/x/notes.txt", None, "high"),
        ("routines/nightly/SKILL.md", None, "high"),
        ("src/auth/session.py", None, "high"),
        ("src/billing/invoice.py", None, "high"),
    ],
)
def test_a_path_has_a_risk(path, check, level):
    risk = risk_of([path, "README.md"], Project(path="/p", check=check, high_risk="src/billing/"))
    assert risk.level == level
    assert [path in reason for reason in risk.reasons] == [True] * (level != "low")
