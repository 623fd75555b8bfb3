"""What the commands share: options, and the caller's context."""

import functools
import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from orrery.core.errors import OrreryError
from orrery.core.paths import home_folder
from orrery.frontends.cli.output import TerminalProgress, warn

if TYPE_CHECKING:
    from orrery.app.context import Context
    from orrery.app.storage import Storage
    from orrery.core.scope import Scope

app = typer.Typer(
    help="Long-term memory for coding agents.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)

Notes = Annotated[
    Path | None,
    typer.Option("--notes", metavar="DIR", help="Use this folder as the project shelf."),
]
Transcripts = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="Take the transcripts in this folder as the project's."),
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Maintenance = Annotated[
    bool, typer.Option("--maintenance", help="Mark this read in the audit trail; learn nothing.")
]
Count = Annotated[int, typer.Option("-k", min=1, max=500, help="How many notes.")]


def _scope(env: Mapping[str, str]) -> "Scope":
    from orrery.core.scope import load_scope
    from orrery.hosts.registry import SHELL_HOST, shell_folder

    return load_scope(SHELL_HOST, env, shell_folder(env))


def _note_stems(incomplete: str) -> list[str]:
    from orrery.notes.shelves import list_shelf

    shelves = _scope(os.environ).shelves
    stems = {Path(path).stem for shelf in shelves for path in list_shelf(shelf.root).stamps}
    return sorted(stem for stem in stems if stem.startswith(incomplete))


NoteName = Annotated[
    str,
    typer.Argument(
        metavar="NOTE", help="A name, a file stem or a path.", autocompletion=_note_stems
    ),
]
NoteNames = Annotated[
    list[str],
    typer.Argument(
        metavar="NOTE...", help="Names, file stems or paths.", autocompletion=_note_stems
    ),
]


@functools.cache
def storage_at(home: Path) -> "Storage":
    from orrery.app.storage import Storage

    return Storage(home)


def context_for(notes: Path | None, *, may_be_new: bool = False, quiet: bool = False) -> "Context":
    """`may_be_new`: the --notes folder need not exist. `quiet`: the caller reports bad settings."""
    from orrery.app.context import open_context
    from orrery.core.host import Actor, Caller
    from orrery.hosts.registry import shell_caller

    env = dict(os.environ)
    if notes is not None:
        env["ORRERY_NOTES"] = str(notes)
    storage = storage_at(home_folder(env))  # first: it updates the files that a scope is read from
    scope = _scope(env)
    shelf = scope.shelves[0].root
    if notes is not None and not shelf.is_dir() and (shelf.exists() or not may_be_new):
        raise OrreryError(f"{shelf} is not a folder. Give --notes a folder of Markdown notes.")
    if not quiet:
        for problem in scope.problems:
            warn(problem)
    context = open_context(scope, storage, shell_caller(env) or Caller(Actor.USER))
    context.progress = TerminalProgress()
    return context
