"""The `orrery` command."""

import io
import os
import sys
from typing import Annotated

import apsw
import msgspec
import typer

from orrery import __version__
from orrery.cli import observing, recalling, reviewing, upkeep
from orrery.cli.common import app, stores_at, warn
from orrery.errors import OrreryError
from orrery.places import home_folder

_HELP_ORDER = [module.__name__ for module in (recalling, reviewing, observing, upkeep)]
app.registered_commands.sort(key=lambda command: _HELP_ORDER.index(command.callback.__module__))


def _print_version(wanted: bool) -> None:
    if wanted:
        print(__version__)
        raise typer.Exit


@app.callback()
def options(
    _: Annotated[
        bool,
        typer.Option(
            "--version", callback=_print_version, is_eager=True, help="Print the version."
        ),
    ] = False,
) -> None:
    """Long-term memory for Claude Code."""


def _run() -> None:
    try:
        app(prog_name="orrery")
    except (apsw.Error, msgspec.DecodeError):
        stores = stores_at(home_folder(os.environ))
        if stores.is_sound():
            raise
        stores.revive()  # a damaged database has been replaced; once more
        app(prog_name="orrery")


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    try:
        _run()
    except OrreryError as error:
        warn(str(error))
        sys.exit(1)
    except (OSError, apsw.Error) as error:
        warn(f"{error}. Check free disk and permissions; `orrery doctor` checks the rest.")
        sys.exit(1)
