"""[projects.NAME]: one git repository."""

from pydantic import Field

from shiftboss.config.environment import Environment
from shiftboss.config.fields import AbsolutePath, Section
from shiftboss.config.publishing import Publishing


class Project(Section, Environment, Publishing):
    path: AbsolutePath
    # The default branch, where git cannot tell.
    branch: str | None = None
    concurrency: int = Field(2, ge=1)
    max_unreviewed: int = Field(5, ge=1)
