from tests.github.fixtures import hub, site  # noqa: F401
