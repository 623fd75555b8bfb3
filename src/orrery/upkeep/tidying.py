"""Carry out the steps of a tidying that the user has approved. Killed, it finishes when rerun."""

import contextlib
import dataclasses
import re
import time
from pathlib import Path

from orrery.core.decoding import decode
from orrery.core.errors import ConflictError, OrreryError
from orrery.core.messages import Command, Message, Verb
from orrery.core.printing import counted, one_line
from orrery.core.scope import Scope
from orrery.index.corpus import Corpus
from orrery.ledger.reading import Ledger
from orrery.notes import document
from orrery.notes.links import link_key
from orrery.notes.note import parse_note
from orrery.notes.revisions import GONE, Revisions, revision_of
from orrery.notes.writing import open_for_change
from orrery.review.approval import Choices, Outcome, Verdict, require_as_offered
from orrery.review.items import Fate, Item, Step, Subject
from orrery.review.queue import Queue
from orrery.upkeep import housekeeping, undoing
from orrery.upkeep.undoing import Cause, Change


def _left_out(item: Item, words: str) -> set[int]:
    """Return the places of the steps that the user gave by number, or by a note's name."""
    places = set()
    for word in re.findall(r"[^,，\s]+", words):
        found = {
            place
            for place, step in enumerate(item.steps)
            if link_key(word) in (str(place + 1), *(link_key(one.name) for one in step.subjects))
        }
        if not found:
            raise OrreryError(
                f"Nothing was done: {one_line(word, 40)!r} is none of its steps. "
                f"Give numbers from 1 to {len(item.steps)}, or the names of notes."
            )
        places |= found
    return places


def _rewritten(corpus: Corpus, revisions: Revisions, step: Step, kept: Subject) -> bytes:
    """Return the kept note with its new text, and the keys of the notes that it takes in."""
    old = revisions.read(kept.revision) or b""
    saved, (note, _) = decode(old), parse_note(kept.path, old)
    others = [parse_note(one.path, revisions.read(one.revision) or b"")[0] for one in step.retired]
    linked = {
        link_key(target)
        for one in corpus.notes
        for target in (*one.links, *one.targets("depends_on"))
    }
    names = [name for one in others for name in (one.name, one.stem, one.title) if name]
    aliases = [name for name in names if link_key(name) in linked]
    merged = {link_key(name) for name in (note.name, note.stem, *names)}
    needs = [target for one in others for target in one.targets("depends_on")]
    lists = {
        "cues": (note.cues, [cue for one in others for cue in one.cues]),
        "tags": (note.tags, [tag for one in others for tag in one.tags]),
        "aliases": (note.aliases, aliases + [alias for one in others for alias in one.aliases]),
        "depends_on": (note.targets("depends_on"), [t for t in needs if link_key(t) not in merged]),
    }
    changes: dict[str, document.Value] = {}
    if step.description not in ("", note.description):
        changes["description"] = step.description
    if not note.type and (types := [one.type for one in others if one.type]):
        changes["type"] = types[0]
    for key, (own, theirs) in lists.items():
        if not set(theirs) <= set(own):
            changes[key] = list(dict.fromkeys([*own, *theirs]))
    return saved.encode(document.set_body(document.set_keys(saved.text, changes), step.body))


def _take_step(
    scope: Scope, corpus: Corpus, ledger: Ledger, revisions: Revisions, item_id: str, step: Step
) -> None:
    """Change all of a step's notes, or none if one of them is not as the model read it."""
    text = _rewritten(corpus, revisions, step, step.kept) if step.kept and step.body else None
    after = {one.path: revision_of(text) if one == step.kept else GONE for one in step.changed}
    with contextlib.ExitStack() as held:
        files = {
            path: held.enter_context(open_for_change(scope.home, revisions, Path(path)))
            for path in sorted(subject.path for subject in step.subjects)
        }
        if step.kept and files[step.kept.path].data is None:
            raise ConflictError(f"{step.kept.name} has been deleted since.")
        changes = []
        for one in step.changed:
            if files[one.path].revision not in (one.revision, after[one.path]):
                raise ConflictError(f"{one.name} has changed since.")
            if files[one.path].revision == one.revision:
                listed = housekeeping.is_listed(scope, Path(one.path))
                states = one.revision, after[one.path]
                changes.append(
                    Change(item_id, Cause.TIDY, time.time(), one.path, one.name, *states, listed)
                )
        # Once nothing is left to do, a later step may well have changed the kept note.
        if (
            changes
            and step.kept
            and not text
            and files[step.kept.path].revision != step.kept.revision
        ):
            raise ConflictError(f"{step.kept.name} has changed since.")
        undoing.record(scope, ledger, changes)
        if step.kept and text:
            kept = files[step.kept.path]
            kept.write(text)
            revisions.accept(step.kept.path)
            old = revisions.read(step.kept.revision) or b""
            housekeeping.reword_listing(scope, revisions, kept.path, old, text)
        for one in step.retired:
            housekeeping.archive(scope, revisions, files[one.path], one.name)


def _summary(done: list[Step], left_out: int) -> str:
    retired = sum(len(step.retired) for step in done)
    text = f"Retired {counted(retired, 'note')}"
    if rewritten := sum(bool(step.body) for step in done):
        text += f" and rewrote {rewritten}"
    return text + (f"; left out {counted(left_out, 'step')}." if left_out else ".")


def approve(
    scope: Scope,
    corpus: Corpus,
    ledger: Ledger,
    revisions: Revisions,
    item_id: str,
    choices: Choices,
    shown_as: str,
    *,
    in_bulk: bool,
) -> Outcome:
    """Take an item's steps, but for those that `choices` leaves out."""
    if dataclasses.replace(choices, without="") != Choices():
        raise OrreryError(f"{item_id} is a tidying, and takes no option but --except.")
    queue, done, skipped = Queue(scope.home), [], []
    with queue.holding(item_id) as item:
        if item.outcome == Fate.APPROVED:
            return Outcome(item.id, Verdict.APPROVED, Message("It was already approved."))
        if item.project != scope.key:
            raise OrreryError("It tidies another project's notes. Approve it from there.")
        require_as_offered(item, shown_as, in_bulk=in_bulk)
        left_out = _left_out(item, choices.without)
        for place, step in enumerate(list(item.steps)):
            if place in left_out:
                continue
            try:
                _take_step(scope, corpus, ledger, revisions, item.id, step)
            except (ConflictError, document.UneditableError) as error:
                skipped.append(f"\nSkipped step {place + 1}: {error}")
                item.steps.remove(step)  # so that the next errand may propose it again
            else:
                done.append(step)
        item.outcome = Fate.APPROVED
        queue.save(item)
    undo = Message(" To undo: ", Command(Verb.UNDO, item.id)) if done else ""
    message = Message(_summary(done, len(left_out)), undo, *skipped)
    return Outcome(item.id, Verdict.APPROVED, message)
