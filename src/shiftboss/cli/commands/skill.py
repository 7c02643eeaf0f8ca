import os

import click

from shiftboss.cli.client import call
from shiftboss.cli.output import Data, cli_command, say

_INVOCATIONS = {"claude": "/shiftboss", "codex": "$shiftboss"}


@click.group("skill")
def command() -> None:
    """Teach your own Claude Code or Codex to work with Shiftboss."""


@cli_command(command)
@click.argument("target", type=click.Choice(["claude", "codex", "all"], case_sensitive=False), default="all")
@click.option("--force", is_flag=True, help="Overwrite a skill that you have changed.")
@click.option(
    "--project",
    is_flag=False,
    flag_value=".",
    metavar="[NAME]",
    help="Instead, put the backlog's skills in a project, for both CLIs. By default, the repository you are in.",
)
def install(target: str, force: bool, project: str | None) -> Data:
    """Install the operator skill. It is used only when you invoke it."""
    if project:
        return _install_in_project(project, force)
    installed = call("skill.install", target=target, force=force)
    for skill in installed["skills"]:
        verb = "Up to date:" if skill["was"] == "current" else "Installed"
        say(f"{verb} {skill['path']}. Invoke it with {_INVOCATIONS[skill['target']]}.")
    return installed


def _install_in_project(project: str, force: bool) -> Data:
    installed = call("backlog.install_skills", project=project, cwd=os.getcwd(), force=force)
    for skill in installed["skills"]:
        say(f"{'Up to date:' if skill['was'] == 'current' else 'Installed'} {skill['path']}")
    say("Commit .agents/skills and .claude/skills to share them.")
    return installed
