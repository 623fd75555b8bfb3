"""The `orrery` command.

The modules of this package import what does the work inside the functions that need it. Loading
all of it would cost every command, and `--help`, half a second.
"""

import atexit
import gc
import io
import logging
import os
import sys
from typing import Annotated

import apsw
import typer

from orrery import __version__
from orrery.core.errors import OrreryError
from orrery.core.paths import home_folder
from orrery.frontends.cli import (
    errands,
    exchanging,
    keeping,
    observing,
    recalling,
    reviewing,
    sessions,
    upkeep,
)
from orrery.frontends.cli.common import app, storage_at
from orrery.frontends.cli.output import warn

_OBJECTS_BETWEEN_COLLECTIONS = 100_000  # imports make many, and no garbage
_HELP_ORDER = [
    module.__name__
    for module in (recalling, sessions, reviewing, errands, keeping, exchanging, observing, upkeep)
]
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
    """Long-term memory for coding agents."""


def _keep_only(name: str) -> None:
    """Typer reads every command's signature before it runs one."""
    named = [
        command
        for command in app.registered_commands
        if name == (command.name or getattr(command.callback, "__name__", ""))
    ]
    if named:
        app.registered_commands, app.registered_groups = named, []


def _run() -> None:
    if len(sys.argv) > 1:
        _keep_only(sys.argv[1])
    try:
        app(prog_name="orrery")
    except (apsw.Error, ValueError):  # pydantic's errors are ValueErrors
        storage = storage_at(home_folder(os.environ))
        if storage.is_sound():
            raise
        storage.revive()  # a damaged database has been replaced; once more
        app(prog_name="orrery")


def main() -> None:
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its threads only slow numpy's import
    atexit.register(gc.freeze)  # or all that was imported would be searched for garbage at the end
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    logging.getLogger("orrery").addHandler(logging.NullHandler())  # or tracebacks would be printed
    # Bytes that are no text in the terminal's encoding cannot be stored or searched for.
    sys.argv[1:] = [argument.encode("utf-8", "replace").decode() for argument in sys.argv[1:]]
    try:
        _run()
    except OrreryError as error:
        warn(error.message)
        sys.exit(1)
    except (OSError, apsw.Error) as error:
        warn(f"{error}. Check free disk and permissions; `orrery doctor` checks the rest.")
        sys.exit(1)
