"""The `_staged/` folder, into which the model writes without a permission prompt."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from orrery.core.decoding import read_text
from orrery.core.errors import OrreryError
from orrery.core.files import write_atomic
from orrery.core.scope import INDEX_FILE, Scope
from orrery.index.corpus import Corpus
from orrery.notes.document import keys_and_body
from orrery.notes.header import as_text
from orrery.notes.listing_file import set_line
from orrery.notes.locking import locked
from orrery.notes.note import SIZE_LIMIT
from orrery.notes.provenance import Provenance
from orrery.notes.revisions import Revisions
from orrery.review.items import Item
from orrery.review.staging import read_draft, stage
from orrery.text.secrets import redact


def is_inbox_file(scope: Scope, path: Path) -> bool:
    return path.suffix.lower() == ".md" and any(map(path.is_relative_to, scope.staging_folders))


def how_to_stage(scope: Scope) -> str:
    """Return the way to stage, for a model that may not have the memory_stage skill."""
    return (
        f"Write each fact to a file {scope.staging_folders[0]}/NAME.md, with `description` and "
        "four `cues` (prompts at which it should come up) as frontmatter, and `update: NOTE` if it "
        "replaces that note's text. Orrery takes the file, and the user decides."
    )


def _files_in(folder: Path) -> Iterator[Path]:
    found = (path for path in sorted(folder.rglob("*")) if path.suffix.lower() == ".md")
    return (path for path in found if path.is_file() and not path.is_symlink())


def leftovers(scope: Scope) -> Iterator[Path]:
    """Yield the files that wait in the shelf's staging folders."""
    for folder in scope.staging_folders:
        if folder != scope.project_inbox:
            yield from _files_in(folder)


def left_in_project(scope: Scope, since: float) -> list[Path]:
    """Return the files written to the project's inbox since then. Others came with the clone."""
    folder = scope.project_inbox
    if folder not in scope.staging_folders or folder.resolve() != folder:
        return []
    return [path for path in _files_in(folder) if path.stat().st_mtime >= since]


def hide_from_client(scope: Scope) -> None:
    """Where MEMORY.md is missing, the client writes one that lists the staged files too."""
    with contextlib.suppress(OSError):
        scope.client_memory.mkdir(parents=True, exist_ok=True)
        (scope.client_memory / INDEX_FILE).open("xb").close()


def stage_note(
    scope: Scope, corpus: Corpus, revisions: Revisions, path: Path, text: str, session: str
) -> Item:
    """Stage the text of a file in a staging folder as one note."""
    keys, _ = keys_and_body(text)
    session = session or as_text(keys.get("staged_from_session") or keys.get("originsessionid"))
    draft = read_draft(text, path.stem)
    if not (session or draft.provenance.known):  # some session, not the terminal
        draft.provenance = Provenance("session")
    return stage(scope, corpus, revisions, draft, session)


@contextlib.contextmanager
def taking(scope: Scope, revisions: Revisions, path: Path) -> Iterator[str | None]:
    """Give a file's text, or None if another session has taken it, and then remove the file.

    If staging it fails, the file stays, redacted.
    """
    scope.require_writable()
    with locked(scope.home, path):
        if not path.exists():
            yield None
            return
        text = read_text(path, SIZE_LIMIT)
        try:
            yield text
        except OrreryError as error:
            if (redacted := redact(text)) != text:
                write_atomic(path, redacted.encode())
            raise OrreryError(f"{path} was not staged. ", error.message) from None
        path.unlink()
    if path.parent == scope.project_inbox:
        with contextlib.suppress(OSError):  # either may hold other files
            path.parent.rmdir()
            path.parent.parent.rmdir()
    if path.is_relative_to(scope.client_memory):  # in case the client has listed it
        set_line(scope.home, revisions, scope.client_memory, path, None)
