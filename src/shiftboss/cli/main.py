"""Find the command, run it, and turn its result or refusal into output and an exit code."""

import importlib
import json
import os
import pkgutil
import sys
import time
from typing import Any, NoReturn

import click

from shiftboss.cli import commands, output
from shiftboss.model.envelope import envelope
from shiftboss.model.errors import EXIT_CODES, Cancelled, InvalidInput, Refusal

# In --help these come first, and the rest under the last heading.
_SECTIONS = {
    "Start": "demo doctor do review open",
    "Decide": "gates approve revise reject try edit apply asks answer dismiss",
    "See": "status why runs logs digest feed spend usage",
    "Steer": "queue ticket hurry retry stop pause resume prompt chat beat away back",
    "Set up": "project account agent routine schedule notify service up down drain uninstall",
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(module.name for module in pkgutil.iter_modules(commands.__path__))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        found: click.Command = importlib.import_module(f"{commands.__name__}.{cmd_name}").command
        return found

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        names = self.list_commands(ctx)
        if args[0] not in names and not ctx.resilient_parsing:
            from difflib import get_close_matches

            if close := get_close_matches(args[0], names, 1, cutoff=0.7):
                ctx.fail(f"No such command {args[0]!r}. Did you mean {close[0]!r}?")
        return super().resolve_command(ctx, args)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections = {title: names.split() for title, names in _SECTIONS.items()}
        placed = {name for names in sections.values() for name in names}
        sections["More"] = [name for name in self.list_commands(ctx) if name not in placed]
        for title, names in sections.items():
            found = ((name, self.get_command(ctx, name)) for name in names)
            with formatter.section(title):
                formatter.write_dl(
                    [
                        (name.ljust(9), each.get_short_help_str(200))
                        for name, each in found
                        if each and not each.hidden
                    ]
                )


@click.group("shiftboss", cls=_Commands, invoke_without_command=True)
@click.version_option(package_name="shiftboss", message="shiftboss %(version)s")
@output.json_option
@click.pass_context
def root(context: click.Context) -> Any:
    """Keep your own Claude Code and Codex accounts working on your repositories."""
    if context.invoked_subcommand is None:
        from shiftboss.cli.commands.status import command

        output.session.command = "status"
        return context.invoke(command)
    output.session.command = context.invoked_subcommand
    return None


def main() -> NoReturn:
    started_at = time.time()
    result: dict[str, Any] | Refusal
    try:
        returned = root.main(prog_name="shiftboss", standalone_mode=False)
        if isinstance(returned, int):
            sys.exit(returned)
        result = returned or {}
    except click.UsageError as error:
        output.session.json |= "--json" in sys.argv
        hint = f" See: {error.ctx.command_path} --help" if error.ctx else ""
        result = InvalidInput(error.format_message() + hint, category="invalidCommand")
    except (click.Abort, KeyboardInterrupt):
        result = Cancelled("Cancelled.")
    except Refusal as refusal:
        result = refusal
    except (OSError, click.ClickException) as error:
        result = Refusal(str(error))
    document = envelope(output.session.command, "cli", started_at, result)
    if output.session.json:
        click.echo(json.dumps(document))
    elif isinstance(result, Refusal):
        output.warn(str(result))
    sys.stdout.flush()
    sys.stderr.flush()
    # Taking the interpreter down in good order would cost a tenth of a quick command's time.
    os._exit(output.session.exit_code or EXIT_CODES[document["outcome"]])
