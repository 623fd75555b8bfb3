"""The `_staged/` folder, into which the model writes without a permission prompt."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from orrery.capture import enrich
from orrery.core.decoding import read_text
from orrery.core.errors import OrreryError
from orrery.core.files import write_atomic
from orrery.core.scope import INDEX_FILE, Scope
from orrery.ledger.reading import Ledger
from orrery.notes.document import keys_and_body
from orrery.notes.header import as_text
from orrery.notes.listing_file import set_line
from orrery.notes.locking import locked
from orrery.notes.note import SIZE_LIMIT
from orrery.notes.provenance import Provenance
from orrery.notes.revisions import Revisions
from orrery.recall_core.snapshot import Snapshot
from orrery.review.items import Item
from orrery.review.staging import read_draft, stage
from orrery.text.secrets import redact


def is_inbox_file(scope: Scope, path: Path) -> bool:
    return path.suffix.lower() == ".md" and any(map(path.is_relative_to, scope.staging_folders))


def leftovers(scope: Scope) -> Iterator[Path]:
    for folder in scope.staging_folders:
        found = (p for p in sorted(folder.rglob("*")) if p.is_file() and not p.is_symlink())
        yield from (path for path in found if is_inbox_file(scope, path))


def hide_from_client(scope: Scope) -> None:
    """Where MEMORY.md is missing, the client writes one that lists the staged files too."""
    with contextlib.suppress(OSError):
        scope.client_memory.mkdir(parents=True, exist_ok=True)
        (scope.client_memory / INDEX_FILE).open("xb").close()


def _staged(
    scope: Scope,
    snapshot: Snapshot,
    ledger: Ledger,
    revisions: Revisions,
    path: Path,
    text: str,
    session: str,
) -> list[Item]:
    from orrery.capture import from_past  # its many patterns would slow a start

    keys, body = keys_and_body(text)
    session = session or as_text(keys.get("staged_from_session") or keys.get("originsessionid"))
    if path.name.endswith(enrich.ANSWER_SUFFIX):
        return [enrich.stage_cues(scope, snapshot.corpus, body, session)]
    if path.name.endswith(from_past.ANSWER_SUFFIX):
        return from_past.stage_answer(scope, snapshot, ledger, revisions, path.name, body)
    draft = read_draft(text, path.stem)
    if not (session or draft.provenance.known):  # some session, not the terminal
        draft.provenance = Provenance("session")
    return [stage(scope, snapshot.corpus, revisions, draft, session)]


def take(
    scope: Scope,
    snapshot: Snapshot,
    ledger: Ledger,
    revisions: Revisions,
    path: Path,
    session: str = "",
) -> list[Item]:
    """Move a file to the queue; nothing, if another session has. A bad file stays, redacted."""
    scope.require_writable()
    with locked(scope.home, path):
        if not path.exists():
            return []
        text = read_text(path, SIZE_LIMIT)
        try:
            items = _staged(scope, snapshot, ledger, revisions, path, text, session)
        except OrreryError as error:
            if (redacted := redact(text)) != text:
                write_atomic(path, redacted.encode())
            raise OrreryError(f"{path} was not staged. ", error.message) from None
        path.unlink()
    if path.is_relative_to(scope.client_memory):  # in case the client has listed it
        set_line(scope.home, revisions, scope.client_memory, path, None)
    return items
