"""What the commands share: options, the caller's scope, and printing."""

import contextlib
import functools
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import msgspec
import typer

from orrery.bootstrap import progress
from orrery.errors import OrreryError
from orrery.files import is_writable
from orrery.ledger import notices, writing
from orrery.notes.shelves import list_shelf
from orrery.plain import printable
from orrery.recall_core.memory import Memory, Stores
from orrery.review.consent import is_models_shell
from orrery.scope import Scope, load_scope
from orrery.settings import NO_MODEL

app = typer.Typer(
    help="Long-term memory for Claude Code.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)

Notes = Annotated[
    Path | None,
    typer.Option("--notes", metavar="DIR", help="Use this folder as the project shelf."),
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Maintenance = Annotated[
    bool, typer.Option("--maintenance", help="Mark this read in the audit trail; learn nothing.")
]
Count = Annotated[int, typer.Option("-k", min=1, max=500, help="How many notes.")]


def _note_stems(incomplete: str) -> list[str]:
    shelves = load_scope(dict(os.environ), Path.cwd()).shelves
    stems = {Path(path).stem for shelf in shelves for path in list_shelf(shelf.root).stamps}
    return sorted(stem for stem in stems if stem.startswith(incomplete))


NoteName = Annotated[
    str,
    typer.Argument(
        metavar="NOTE", help="A name, a file stem or a path.", autocompletion=_note_stems
    ),
]

_BAR_FROM = 20  # steps of indexing


def warn(message: str) -> None:
    print(f"orrery: {printable(message)}", file=sys.stderr)


def emit(as_json: bool, data: Any, text: str | Callable[[], str]) -> None:
    if as_json:
        print(msgspec.json.format(msgspec.json.encode(data)).decode())
    elif shown := text if isinstance(text, str) else text():
        print(printable(shown))


def say(as_json: bool, message: str) -> None:
    emit(as_json, {"message": message}, message)


def session_id() -> str:
    return os.environ.get("CLAUDE_CODE_SESSION_ID", "")


def cleaned(argument: str) -> str:
    """Bytes that are no text in the terminal's encoding cannot be stored or searched for."""
    return argument.encode("utf-8", "replace").decode()


@functools.cache
def stores_at(home: Path) -> Stores:
    return Stores(home)


def open_scope(notes: Path | None, *, may_be_new: bool = False, lenient: bool = False) -> Scope:
    env = dict(os.environ)
    if notes is not None:
        env["ORRERY_NOTES"] = str(notes)
    scope = load_scope(env, Path.cwd())
    shelf = scope.shelves[0].root
    if notes is not None and not shelf.is_dir() and (shelf.exists() or not may_be_new):
        raise OrreryError(f"{shelf} is not a folder. Give --notes a folder of Markdown notes.")
    for problem in () if lenient else scope.problems:
        warn(problem)
    session = stores_at(scope.home).ledger.session(session_id())
    return scope.for_session(session.id).restricted(off=session.off, read_only=session.read_only)


def prepare(scope: Scope, *, background: bool = False) -> None:
    """Make the model and the dictionary ready, and leave word of how it went."""
    from orrery.text.prepare import prepare_model
    from orrery.text.segmenter import prepare_dictionary

    model = scope.settings.model
    with progress.running(scope.cache):
        try:
            prepare_dictionary(scope.cache)
            if scope.settings.model != NO_MODEL:
                prepare_model(scope.cache, scope.settings.model, warn)
        except (OrreryError, OSError) as error:
            progress.report(
                scope.cache, str(error), failed=True, background=background, model=model
            )
            raise
        progress.report(
            scope.cache, "Orrery is ready.", failed=False, background=background, model=model
        )


def _ensure_model(scope: Scope) -> None:
    if scope.settings.model == NO_MODEL or stores_at(scope.home).library(scope).encoder():
        return
    try:
        if not is_writable(scope.cache):
            raise OrreryError(f"{scope.cache} cannot be written.")
        known = progress.read(scope.cache, scope.settings.model)
        if known and progress.failed_lately(scope.cache, scope.settings.model):
            raise OrreryError(known.message)
        prepare(scope)
    except (OrreryError, OSError) as error:
        warn(f"recall is by keyword only. {error}")


def _index_all(scope: Scope) -> None:
    with contextlib.ExitStack() as stack:
        bar = None
        for done, total in stores_at(scope.home).library(scope).complete(scope.shelves):
            if bar is None and total >= _BAR_FROM and sys.stderr.isatty():
                from tqdm import tqdm

                bar = stack.enter_context(tqdm(desc="Indexing", unit="step", mininterval=0.5))
            if bar is not None:
                bar.total = total
                bar.update(done - bar.n)


def memory_of(scope: Scope, *, vectors: bool, maintenance: bool = False) -> Memory:
    """With `vectors`, wait for the model and the whole index; else keywords are enough."""
    stores = stores_at(scope.home)
    if maintenance:
        scope.require_enabled()
        scope = scope.restricted(off=False, read_only=True)
    if vectors:
        _ensure_model(scope)
        if stores.library(scope).store.db.on_disk:  # else the work would be thrown away
            _index_all(scope)
    memory = stores.memory(scope)
    if maintenance:
        action = f"maintenance read: {' '.join(sys.argv[1:2])}"
        writing.audit(stores.ledger, memory.now, scope.key, session_id(), action)
    return memory


def open_memory(
    notes: Path | None, *, vectors: bool = True, maintenance: bool = False, may_be_new: bool = False
) -> Memory:
    scope = open_scope(notes, may_be_new=may_be_new)
    scope.require_enabled()
    return memory_of(scope, vectors=vectors, maintenance=maintenance)


def list_viewer(scope: Scope) -> str:
    """Who sees what a command prints. What the model is shown, the user has not seen."""
    return (
        f"shell {session_id()} {scope.key}" if is_models_shell(scope) else f"terminal {scope.key}"
    )


def report_to_user(scope: Scope, deed: str) -> None:
    if is_models_shell(scope):
        notices.leave(stores_at(scope.home).ledger, scope.key, session_id(), deed)
