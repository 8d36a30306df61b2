"""The `depbayes` command. Each subcommand imports the heavy libraries only when it runs."""

import sys
from importlib import import_module
from io import TextIOWrapper
from typing import Any

import click

from depbayes.errors import InputError

# Each name is a module here that defines `command`.
COMMANDS = (
    "reproduce",
    "init",
    "archive",
    "verify",
    "diff",
    "figures",
    "redraw",
    "clean",
    "nowcast",
    "backtest",
    "classify",
    "compare",
    "error-map",
    "design",
)


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = import_module(f"{__name__}.{cmd_name.replace('-', '_')}").command
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # Click ends quietly when the reader of a pipe has left.
        except (InputError, OSError) as error:
            raise click.ClickException(str(error)) from None


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="depbayes")
def main() -> None:
    """Bayes rules for training data that are not independent.

    Exit codes: 0 for success, 1 for input that cannot be used, 2 for a wrong command line.
    """
    if isinstance(sys.stdout, TextIOWrapper):  # A user's name may not fit the console's encoding.
        sys.stdout.reconfigure(errors="backslashreplace")
