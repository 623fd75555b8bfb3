"""Put a staged item on its shelf. Each step can be killed and the whole repeated."""

import contextlib
import dataclasses
import os
import shlex
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from orrery.core.decoding import decode
from orrery.core.errors import ConflictError, OrreryError
from orrery.core.files import digest
from orrery.core.messages import Command, Message, Verb
from orrery.core.printing import clip, counted, indent
from orrery.core.scope import Scope
from orrery.index.corpus import Corpus
from orrery.notes import document
from orrery.notes.document import compose, keys_and_body
from orrery.notes.instructions import require_fitting_shelf
from orrery.notes.listing_file import set_line
from orrery.notes.note import parse_note, read_bytes
from orrery.notes.revisions import Revisions, diff, revision_of, text_of
from orrery.notes.rule_keys import Enforce, enforcement_of
from orrery.notes.writing import OpenFile, open_for_change
from orrery.review import evidence, kept_secrets
from orrery.review.items import SYNC_CONFLICT, Fate, Item, ItemKind
from orrery.review.queue import Queue
from orrery.review.staging import as_update, path_for, read_draft, redacted_anew
from orrery.review.superseding import named_rows, reference_to, set_listed
from orrery.review.trials import keys_at, proposed_rules
from orrery.text.secrets import MASK, redact

_FORCES = {force.value: force for force in Enforce} | {"refuse": Enforce.DENY}


@dataclass(frozen=True)
class Choices:
    """What the user may decide at the moment of approval."""

    update: str = ""
    supersede: str = ""
    shelf: str = ""
    name: str = ""
    keep_both: bool = False  # leave in force the note that the item was staged to replace
    enforce: str = ""  # remind, ask or deny
    without: str = ""  # the steps of a tidying to leave out


class Verdict(StrEnum):
    APPROVED = "approved"
    KEPT = "kept"
    REJECTED = "rejected"
    FORGOTTEN = "forgotten"
    REFUSED = "refused"


@dataclass(frozen=True)
class Outcome:
    id: str
    outcome: Verdict
    message: Message
    path: str = ""


def new_note(item: Item) -> bytes:
    keys = item.frontmatter | evidence.as_keys(item.sayings) | dataclasses.asdict(item.provenance)
    return compose(keys, evidence.quoted_body(item)).encode()


def _with_own_secrets(item: Item, old_body: str) -> str:
    known = item.kept_secrets
    if known is None:
        known = kept_secrets.origins(item.body, old_body)
    return kept_secrets.restored(item.body, known, old_body)


def updated_note(item: Item, old: bytes) -> bytes:
    """The bytes that approving an update writes in place of `old`."""
    saved, (note, _) = decode(old), parse_note(item.target, old)
    text = saved.text if item.own_version is None else item.own_version
    had = read_draft(text)
    wanted = {"description": item.description, "type": item.type} | item.keys
    present = {"description": had.description, "type": had.type} | had.keys
    changes: dict[str, document.Value] = {
        k: v for k, v in wanted.items() if v and v != present.get(k)
    }
    has_source = item.provenance.known and item.provenance.source_type != SYNC_CONFLICT
    if has_source and not note.provenance.known:
        # All three fields come from one donor, never a mixture.
        changes |= dataclasses.asdict(item.provenance)
    text = document.set_keys(text, changes)
    text = document.set_body(text, _with_own_secrets(item, had.body)) if item.body else text
    if any(key not in keys_and_body(text)[0] for key, value in changes.items() if value):
        raise OrreryError(
            f"The frontmatter of {item.target} cannot be edited safely. Edit it by hand."
        )
    return saved.encode(text)


def _with_force(revisions: Revisions, item: Item, wanted: str) -> Item:
    force = _FORCES.get(wanted.lower())
    if force is None:
        raise OrreryError(f"--enforce takes remind, ask or deny, not {clip(wanted, 40)!r}.")
    item = dataclasses.replace(item, keys=item.keys | {"enforce": force.value})
    rules = [note.rule for note in proposed_rules(revisions, item) if note.rule]
    if faults := [problem for rule in rules for problem in rule.problems]:
        raise OrreryError(f"In {item.name}, {faults[0]}. Approve it without --enforce.")
    if force == Enforce.REMIND and "enforce" not in keys_at(revisions, item.base):
        del item.keys["enforce"]  # it is the default
    return item


def _with_choices(
    scope: Scope, corpus: Corpus, revisions: Revisions, item: Item, choices: Choices
) -> Item:
    if choices == Choices():
        return item
    if choices.without:
        raise OrreryError(f"--except leaves out steps of a tidying, and {item.id} is none.")
    if item.is_batch or (item.kind == ItemKind.UPDATE and (choices.shelf or choices.name)):
        raise OrreryError(f"{item.id} changes notes where they lie. Approve it without options.")
    item = dataclasses.replace(item, name=choices.name or item.name)
    if choices.shelf:
        shelf = scope.shelf(choices.shelf)
        require_fitting_shelf(item.quotation, shelf.kind)
        item.shelf, item.root = shelf.kind, str(shelf.root)
    if choices.supersede:
        old = reference_to(corpus, corpus.find_loosely(choices.supersede, scope.folder), item.name)
        item.keys = item.keys | {"supersedes": sorted({*item.keys.get("supersedes", []), old})}
    if choices.keep_both:
        item.keys = {key: value for key, value in item.keys.items() if key != "supersedes"}
    if choices.update:
        target = corpus.find_loosely(choices.update, scope.folder)
        if named_rows(corpus, item.keys.get("supersedes", [])) == [target]:
            item.keys = {key: value for key, value in item.keys.items() if key != "supersedes"}
        item = as_update(scope, corpus, revisions, item, corpus.notes[target].path)
    return _with_force(revisions, item, choices.enforce) if choices.enforce else item


def _change_since_staging(revisions: Revisions, item: Item, data: bytes | None) -> str:
    change = diff(text_of(revisions.read(item.base)), text_of(data))
    return indent(clip(redact(change), 3_000), "  ")


def _refuse_changed(revisions: Revisions, item: Item, file: OpenFile) -> ConflictError:
    if file.data is None:
        return ConflictError(
            f"{item.name} has been deleted since this update was staged. Reject it."
        )
    return ConflictError(
        f"{item.name} has changed since this update was staged:\n"
        f"{_change_since_staging(revisions, item, file.data)}\n"
        "Reject it and stage it again or, to replace that text too, approve it with "
        f"`--update {item.name}`."
    )


def _refuse_taken(item: Item, path: str | Path) -> ConflictError:
    return ConflictError(
        f"A note called {item.name} already exists ({path}). Add `--update {item.name}` to "
        "replace its text, or `--name` and a new name to keep both."
    )


def _content(corpus: Corpus, revisions: Revisions, item: Item, file: OpenFile) -> bytes:
    if item.kind == ItemKind.UPDATE:
        if file.data is None or file.revision != item.base:
            raise _refuse_changed(revisions, item, file)
        return updated_note(item, file.data)
    for row in corpus.named(item.name):
        if str(corpus.shelves[row].root) == item.root:
            raise _refuse_taken(item, corpus.notes[row].path)
    if file.data is not None or file.path.is_symlink():
        raise _refuse_taken(item, file.path)
    return new_note(item)


def _save_note(scope: Scope, corpus: Corpus, revisions: Revisions, queue: Queue, item: Item) -> str:
    home = scope.home
    root = Path(item.root)
    path = Path(item.target) if item.target else path_for(root, item.name)
    if item.target and path.resolve() != path:
        raise OrreryError(f"{path} now leads out of its shelf. Reject {item.id}.")
    with open_for_change(home, revisions, path) as file:
        if not (item.planned and file.revision == item.planned):
            data = _content(corpus, revisions, item, file)
            item.planned = revision_of(data)
            queue.save(item)
            file.write(data, item.name)
        note, _ = parse_note(str(path), file.data or b"")
    revisions.accept(str(path))
    item.saved_to = str(path)
    old = revisions.read(item.base)
    unchanged = old is not None and parse_note(str(path), old)[0].description == note.description
    remark = ""
    if item.shelf == "project" and not unchanged:  # the client lists only its own folder
        remark = set_line(home, revisions, root, path, note.label)
    if item.loses_secret and MASK in text_of(file.data):
        remark += f"\nOrrery stores no new secret: where the file says {MASK}, put it in by hand."
    if enforcement := enforcement_of(note.rule):
        remark += f"\nIt {clip(enforcement, 300)}."
    verb = "Updated" if item.target else "Saved"
    return f"{verb} {item.name} ({item.shelf} shelf): {path}\n{remark.strip()}".strip()


def _require_replaced_unchanged(corpus: Corpus, item: Item) -> None:
    """A fact that was added to the old note meanwhile would be retired unseen."""
    for row in named_rows(corpus, item.keys.get("supersedes", [])):
        if item.replaced_texts and digest(corpus.body(row)) not in item.replaced_texts:
            name = shlex.quote(corpus.notes[row].name)
            raise ConflictError(
                f"{name} has changed since this was staged to replace it, and now says:\n"
                f"{indent(clip(corpus.body(row), 3_000), '  ')}\n"
                f"Add `--keep-both` or, to replace all of that, `--supersede {name}`."
            )


def _retire_replaced(scope: Scope, corpus: Corpus, revisions: Revisions, item: Item) -> Message:
    message = Message()
    for row in named_rows(corpus, item.keys.get("supersedes", [])):
        old = corpus.notes[row]
        if old.path != item.saved_to:
            set_listed(scope, corpus, revisions, row, to=False)
            undo = Command(Verb.RESTORE, shlex.quote(old.stem))
            message = Message(message, f"\nIt replaces {old.name}; `", undo, "` brings that back.")
    return message


def _aim_at_live_shelf(scope: Scope, item: Item) -> None:
    """A new note goes where its shelf is now: a worktree may be gone, or a setting changed."""
    if item.kind != ItemKind.NOTE or item.planned:
        return
    is_gone = item.shelf == "team" and not os.path.isdir(item.root)
    if item.project != scope.key:
        if is_gone:
            raise OrreryError(f"{item.root} is gone. Approve it from within that repository.")
    elif is_gone or item.shelf != "team":
        item.root = str(scope.shelf(item.shelf).root)


def _save_imports(scope: Scope, corpus: Corpus, revisions: Revisions, item: Item) -> Message:
    """They get no line in MEMORY.md, all of which the client sends to every session."""
    taken = []
    for note in item.notes:
        path, data = path_for(Path(note.root), note.name), new_note(note)
        with open_for_change(scope.home, revisions, path) as file:
            if file.data not in (None, data) or path.is_symlink():
                taken.append(note)
                continue
            file.write(data, note.name)
        revisions.accept(str(path))
        note.saved_to = str(path)
        _retire_replaced(scope, corpus, revisions, note)
    item.notes = [note for note in item.notes if note not in taken]
    message = f"Saved {counted(len(item.notes), 'note')} to the {item.shelf} shelf."
    if taken:
        names = ", ".join(note.name for note in taken)
        message += f" These names have been taken since, so import again for them: {names}"
    return Message(message)


def _save_cues(scope: Scope, revisions: Revisions, item: Item) -> Message:
    skipped = []
    for entry in item.batch:
        with open_for_change(scope.home, revisions, Path(entry.path)) as file:
            if file.data is not None and file.revision == entry.revision:
                saved = decode(file.data)
                with contextlib.suppress(document.UneditableError):
                    file.write(saved.encode(document.set_keys(saved.text, entry.keys)))
        present = read_draft(text_of(read_bytes(entry.path))).keys
        if any(present.get(key) != values for key, values in entry.keys.items()):
            skipped.append(entry.name)
    has_triggers = any(entry.commands or entry.paths or entry.further for entry in item.batch)
    what = "cues and triggers" if has_triggers else "cues"
    message = f"Added {what} to {counted(len(item.batch) - len(skipped), 'note')}."
    if skipped:
        message += f" Skipped, since they changed: {', '.join(skipped)}. "
        return Message(message, Command(Verb.ENRICH), " does them again.")
    return Message(message)


def _replaced(revisions: Revisions, item: Item) -> str:
    change = _change_since_staging(revisions, item, revisions.read(item.planned))
    undo = f"orrery history {Path(item.target).stem} --restore {item.base[:8]}"
    return f"\n{change}\n`{undo}` brings the old text back."


def require_as_offered(item: Item, shown_as: str, *, in_bulk: bool) -> None:
    """Refuse a yes to an item that has been decided on, or has changed, since the user saw it."""
    if in_bulk and item.outcome:
        raise OrreryError(f"It has been {item.outcome}. Give its id to approve it after all.")
    if shown_as and item.digest != shown_as and not item.planned:
        raise OrreryError("It has changed since it was listed. Look at it again first.")


def approve(
    scope: Scope,
    corpus: Corpus,
    revisions: Revisions,
    item_id: str,
    choices: Choices,
    shown_as: str,
    *,
    in_bulk: bool,
) -> Outcome:
    """`shown_as` is the digest under which the user saw the item, if they have seen it."""
    queue = Queue(scope.home)
    with queue.holding(item_id) as held:
        item = held if held.planned else redacted_anew(held)
        if item.outcome == Fate.APPROVED:
            queue.save(item)
            message = Message(f"{item.name} was already approved.")
            return Outcome(item.id, Verdict.APPROVED, message, item.saved_to)
        require_as_offered(item, shown_as, in_bulk=in_bulk)
        if not item.planned or choices != Choices():
            item = _with_choices(scope, corpus, revisions, item, choices)
        if not (item.planned or choices.supersede):
            _require_replaced_unchanged(corpus, item)
        _aim_at_live_shelf(scope, item)
        item.outcome = Fate.WAITING
        if item.kind == ItemKind.CUES:
            message = _save_cues(scope, revisions, item)
        elif item.kind == ItemKind.IMPORT:
            message = _save_imports(scope, corpus, revisions, item)
        else:
            saved = _save_note(scope, corpus, revisions, queue, item)
            message = Message(saved, _retire_replaced(scope, corpus, revisions, item))
        item.outcome = Fate.APPROVED
        queue.save(item)
    if choices.update:  # review showed it as a new note, so the user has not seen what it replaces
        message = Message(message, _replaced(revisions, item))
    return Outcome(item.id, Verdict.APPROVED, message, item.saved_to)


def reject(home: Path, item_id: str) -> Outcome:
    queue = Queue(home)
    with queue.holding(item_id) as item:
        if item.outcome == Fate.APPROVED and item.kind == ItemKind.TIDY:
            undo = Command(Verb.UNDO, item.id)
            raise OrreryError("It was already approved. `", undo, "` takes it back.")
        if item.outcome == Fate.APPROVED and item.is_batch:
            raise OrreryError("It was already approved. Forget or edit its notes one by one.")
        if item.outcome == Fate.APPROVED:
            forget = Command(Verb.FORGET, item.name)
            raise OrreryError("It was already approved. `", forget, "` removes the note.")
        item.outcome = Fate.REJECTED
        queue.save(item)
    message = Message(f"Rejected {item.name}; it stays in the archive.")
    if item.kind == ItemKind.TIDY:
        message = Message("Those notes stay, and are not proposed again unless they change.")
    return Outcome(item.id, Verdict.REJECTED, message)
