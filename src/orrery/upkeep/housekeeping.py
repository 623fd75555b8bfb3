"""Forget, restore, move and backfill notes. Killed at any step, each finishes when run again."""

import contextlib
import shlex
import time
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path

from orrery.core.decoding import decode
from orrery.core.errors import ConflictError, OrreryError
from orrery.core.files import digest, is_writable, mode_of, write_atomic
from orrery.core.scope import INDEX_FILE, Scope, Shelf
from orrery.index.corpus import Corpus
from orrery.ledger import writing
from orrery.ledger.reading import Ledger
from orrery.notes import document, header
from orrery.notes.document import keys_and_body
from orrery.notes.header import as_text
from orrery.notes.instructions import require_fitting_shelf
from orrery.notes.links import link_key
from orrery.notes.listing_file import is_line_for, relabel, restore_line, set_line
from orrery.notes.note import parse_note, read_bytes
from orrery.notes.provenance import UNKNOWN
from orrery.notes.revisions import GONE, USER, Revision, Revisions, text_of
from orrery.notes.shelves import list_shelf, shelf_of, shelf_of_list
from orrery.notes.writing import OpenFile, open_for_change
from orrery.review import superseding
from orrery.review.queue import Queue

# Not `modified`, which the client moves with every edit, and never the file's own times.
_DATE_KEYS = ("staged_at", "created_at", "created", "date")
_PRIVATE = 0o600


def find_path(
    scope: Scope, corpus: Corpus, revisions: Revisions, reference: str, *, exact: bool = False
) -> Path:
    """The path of a note that is on a shelf, or once was. A whole name outranks a part of one."""
    try:
        return Path(corpus.notes[corpus.find(reference, scope.folder)].path)
    except OrreryError:
        if corpus.named(reference):
            raise
        known = (r for s in scope.shelves for r in revisions.latest(s.root))
        for last in sorted(known, key=lambda revision: -revision.at):
            path = Path(last.path)
            names = (link_key(last.name), link_key(path.stem), link_key(last.path))
            if link_key(reference) in names and shelf_of(scope, path):
                return path
        if exact:
            raise
    return Path(corpus.notes[corpus.find_loosely(reference, scope.folder)].path)


def update_listing(scope: Scope, revisions: Revisions, path: Path, data: bytes | None) -> str:
    """Set a project note's line in MEMORY.md, or remove it for None. Returns any remark."""
    shelf = shelf_of(scope, path)
    if shelf is None or shelf.kind != "project":
        return ""
    note = None if data is None else parse_note(str(path), data)[0]
    label = note.label if note else None
    return set_line(scope.home, revisions, shelf.root, path, label)


def reword_listing(scope: Scope, revisions: Revisions, path: Path, old: bytes, new: bytes) -> None:
    """Let a note's line in MEMORY.md follow its new text, unless somebody else worded the line."""
    if is_listed(scope, path):
        before, after = (parse_note(str(path), data)[0].label for data in (old, new))
        if before and after:
            relabel(scope.home, revisions, scope.shelves[0].root, path, before, after)


def name_to_type(corpus: Corpus, path: Path) -> str:
    """Return a word for a command line that means this note and no namesake."""
    paths = [corpus.notes[row].path for row in corpus.named(path.stem)]
    return shlex.quote(path.stem if paths == [str(path)] else str(path))


def archived_copy(scope: Scope, path: Path) -> Path:
    """Return where a forgotten note's text is kept."""
    return Queue(scope.home).archive_folder / f"{digest(str(path), 8)}-{path.name}"


def is_listed(scope: Scope, path: Path) -> bool:
    """Tell whether MEMORY.md has a line for a note."""
    root = scope.shelves[0].root
    if not path.is_relative_to(root) or not (root / INDEX_FILE).is_file():
        return False
    relative = path.relative_to(root).as_posix()
    lines = text_of(read_bytes(root / INDEX_FILE)).splitlines()
    return any(is_line_for(line, relative) for line in lines)


def archive(scope: Scope, revisions: Revisions, file: OpenFile, name: str) -> None:
    """Move a note's file to the archive, and take its line out of MEMORY.md."""
    if file.data is not None:
        write_atomic(archived_copy(scope, file.path), file.data, mode_of(file.path))
    file.write(None, name)
    revisions.keep(str(file.path), None, USER, time.time())
    update_listing(scope, revisions, file.path, None)


def write_back(scope: Scope, file: OpenFile, data: bytes) -> None:
    """Write an earlier text. A file that is gone returns with the permissions of its archived
    copy, or else private, since it may have been."""
    mode = mode_of(file.path) or mode_of(archived_copy(scope, file.path)) or _PRIVATE
    file.write(data, mode=mode)


def forget(
    scope: Scope,
    corpus: Corpus,
    revisions: Revisions,
    reference: str,
    *,
    says_how_back: bool = True,
) -> str:
    """Take a note off its shelf, keeping its history. Those that it superseded count again."""
    scope.require_writable()
    path = find_path(scope, corpus, revisions, reference)
    row = corpus.row_of.get(str(path))
    name = path.stem if row is None else corpus.notes[row].name
    with open_for_change(scope.home, revisions, path) as file:
        archive(scope, revisions, file, name)
    message = f"Forgot {name}."
    if says_how_back:
        message += f" `orrery history {name_to_type(corpus, path)} --restore last` brings it back."
    for older in () if row is None else superseding.superseded_by(corpus, row):
        superseding.set_listed(scope, corpus, revisions, older, to=True)
        message += f" {corpus.notes[older].name}, which it replaced, is recalled again."
    return message


def _note_or_list(scope: Scope, corpus: Corpus, revisions: Revisions, reference: str) -> Path:
    """As `find_path`, but a MEMORY.md has a history too."""
    for shelf in scope.shelves:
        path = shelf.root / f"{reference.removesuffix('.md')}.md"
        if shelf_of_list(scope, path) and revisions.history(str(path)):
            return path
    return find_path(scope, corpus, revisions, reference)


def history(scope: Scope, corpus: Corpus, revisions: Revisions, reference: str) -> list[Revision]:
    return revisions.history(str(_note_or_list(scope, corpus, revisions, reference)))


def revision_content(
    scope: Scope, corpus: Corpus, revisions: Revisions, reference: str, wanted: str
) -> bytes:
    """Return a note's bytes at the revision that begins with `wanted`, or at the `last`."""
    kept = [r.revision for r in history(scope, corpus, revisions, reference) if r.revision != GONE]
    if wanted == "last" and kept:
        wanted = kept[-1]
    matches = {revision for revision in kept if revision.startswith(wanted)}
    data = revisions.read(matches.pop()) if len(matches) == 1 else None
    if data is None:
        raise OrreryError(
            f"No single revision is {wanted!r}. `orrery history {reference}` lists them."
        )
    return data


def restore(scope: Scope, corpus: Corpus, revisions: Revisions, reference: str, wanted: str) -> str:
    """Write an earlier revision back, and undo what forgetting or superseding the note did."""
    scope.require_writable()
    path, data = (
        _note_or_list(scope, corpus, revisions, reference),
        revision_content(scope, corpus, revisions, reference, wanted),
    )
    with open_for_change(scope.home, revisions, path) as file:
        was_gone = file.data is None or archived_copy(scope, path).exists()
        write_back(scope, file, data)
    remark, shelf = "", shelf_of(scope, path)
    if was_gone and shelf:
        note, _ = parse_note(str(path), data)
        if shelf.kind == "project" and note.label:
            remark = restore_line(scope.home, revisions, shelf.root, path, note.label)
        for older in superseding.named_rows(corpus, note.targets("supersedes")):
            superseding.set_listed(scope, corpus, revisions, older, to=False)
    archived_copy(scope, path).unlink(missing_ok=True)
    row = corpus.row_of.get(str(path))
    if row is not None and (names := superseding.reinstate(scope, corpus, revisions, row)):
        remark += f"\n{', '.join(names)} no longer replaces it."
    return f"Restored {path}.\n{remark}".strip()


def _row_to_move(scope: Scope, corpus: Corpus, reference: str, shelf: Shelf) -> int:
    """Find the note to move. Of two equal ones, left by a killed move, it is the one elsewhere."""
    rows = corpus.named(reference)
    elsewhere = [row for row in rows if corpus.shelves[row] != shelf]
    if len(elsewhere) == 1 and len({corpus.notes[row].revision for row in rows}) == 1:
        return elsewhere[0]
    return corpus.find_loosely(reference, scope.folder)


def _hand_over(
    scope: Scope,
    ledger: Ledger,
    revisions: Revisions,
    old: Path,
    new: Path,
    shelf: Shelf,
    data: bytes,
) -> str:
    """Give `new` the history, the uses and the line in MEMORY.md that `old` had."""
    revisions.carry(str(old), str(new))
    writing.move_note(ledger, str(old), str(new), str(shelf.root))
    return update_listing(scope, revisions, old, None) + update_listing(scope, revisions, new, data)


def move(
    scope: Scope,
    corpus: Corpus,
    ledger: Ledger,
    revisions: Revisions,
    reference: str,
    shelf_kind: str,
) -> str:
    """Move a note to another shelf. The original goes last, so a crash leaves two, not none."""
    scope.require_writable()
    shelf = scope.shelf(shelf_kind)
    row = _row_to_move(scope, corpus, reference, shelf)
    note, origin = corpus.notes[row], corpus.shelves[row]
    if origin == shelf:
        return f"{note.name} is already on the {shelf.kind} shelf."
    require_fitting_shelf(note.quotation, shelf.kind)
    old = Path(note.path)
    new = shelf.root / old.relative_to(origin.root)
    if new.resolve() != new:
        raise OrreryError(f"{new} leads out of the shelf through a link. Remove the link first.")
    if not is_writable(old.parent):
        raise OrreryError(
            f"{old.parent} is read-only, so nothing was moved. Check its permissions."
        )
    with contextlib.ExitStack() as held:
        files = {
            path: held.enter_context(open_for_change(scope.home, revisions, path))
            for path in sorted((old, new))
        }
        if (data := files[old].data) is None:
            raise ConflictError(f"{old} has just been deleted; there is nothing to move.")
        if files[new].data not in (None, data):
            raise ConflictError(f"{new} already exists. Rename or forget one of the two first.")
        files[new].write(data, note.name, mode=mode_of(old))
        try:
            remarks = _hand_over(scope, ledger, revisions, old, new, shelf, data)
            revisions.accept(str(new))
            old.unlink()
        except (OSError, OrreryError):
            new.unlink()
            _hand_over(scope, ledger, revisions, new, old, origin, data)
            raise
    if shelf.kind == "team":
        remarks += "\nCommit it: other worktrees of this repository lose it until it is merged."
    return f"Moved {note.name} to the {shelf.kind} shelf: {new}\n{remarks.strip()}".strip()


@dataclass
class BackfillReport:
    applied: bool
    changed: dict[str, dict[str, str]] = field(default_factory=dict)  # path: the keys added
    skipped: dict[str, str] = field(default_factory=dict)  # path: why
    failed: dict[str, str] = field(default_factory=dict)


def _is_date(text: str) -> bool:
    try:
        date.fromisoformat(text[:10])
    except ValueError:
        return False
    return True


def _missing_keys(text: str) -> dict[str, str]:
    keys, _ = keys_and_body(text)
    if "source_type" in keys:
        if not as_text(keys["source_type"]):
            raise OrreryError("has an empty source_type; delete that line and run this again")
        return {}
    session = as_text(keys.get("staged_from_session")) or as_text(keys.get("originsessionid"))
    moment = next(filter(_is_date, (as_text(keys.get(key)) for key in _DATE_KEYS)), "")
    wanted = {"source_type": "session" if session else UNKNOWN, "source_ref": session}
    return {k: v for k, v in (wanted | {"captured_at": moment}).items() if v and k not in keys}


def _filled(path: str, data: bytes) -> tuple[bytes, dict[str, str]]:
    before, body = parse_note(path, data)
    saved = decode(data)
    if not header.split(saved.text).opening and saved.text.lstrip().startswith("---"):
        raise OrreryError("opened by `---` that starts no readable frontmatter; mend it by hand")
    added = _missing_keys(saved.text)
    result = saved.encode(document.add_keys(saved.text, added))
    after, after_body = parse_note(path, result)
    same = (before.name, before.description) == (after.name, after.description)
    same = same and body.split() == after_body.split()
    if not same or _missing_keys(decode(result).text):
        raise OrreryError("in a form that lines cannot be added to safely; mend it by hand")
    return result, added


def backfill(scope: Scope, revisions: Revisions, *, apply: bool) -> BackfillReport:
    """Give the project's old notes the provenance that they already imply. Nothing is guessed."""
    listing, report = list_shelf(scope.shelves[0].root), BackfillReport(apply)
    report.skipped |= listing.problems
    for path in sorted(listing.stamps):
        try:
            if apply:
                with open_for_change(scope.home, revisions, Path(path)) as file:
                    data, added = _filled(path, file.data or b"")
                    if file.data is not None:
                        file.write(data)
            else:
                _, added = _filled(path, read_bytes(path) or b"")
        except (OrreryError, OSError) as error:
            report.failed[path] = str(error)
            continue
        if added:
            report.changed[path] = added
        else:
            report.skipped[path] = "already has a source"
    return report
