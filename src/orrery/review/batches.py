"""Many new notes as one item, which takes one approval."""

import dataclasses
import time
from collections.abc import Iterable
from pathlib import Path

from orrery.core.errors import OrreryError
from orrery.core.files import digest
from orrery.core.printing import counted, indent, one_line
from orrery.core.scope import Scope
from orrery.index.corpus import Corpus
from orrery.notes.links import link_key
from orrery.notes.provenance import Provenance
from orrery.notes.revisions import Revisions
from orrery.notes.rule_keys import enforcement_of, read_rule_keys
from orrery.review.items import Item, ItemKind
from orrery.review.queue import Queue
from orrery.review.staging import Draft, build_item, path_for, provenance_of, slug
from orrery.review.superseding import reference_to
from orrery.text.secrets import MASK, redact


def _known_bodies(scope: Scope, corpus: Corpus) -> set[str]:
    """Of notes, and of all that was imported here before, whatever became of it."""
    items = [item for item in Queue(scope.home).everything() if item.project == scope.key]
    bodies = [note.body for item in items for note in item.notes]
    return {" ".join(body.split()) for body in (*bodies, *map(corpus.body, range(len(corpus))))}


def _free_name(item: Item, taken: set[str]) -> str:
    for name in (item.name, f"{item.name}-{digest(item.body, 4)}", digest(item.body)):
        try:
            stem = path_for(Path(item.root), name).stem
        except OrreryError:
            continue
        if not taken & (keys := {link_key(name), link_key(stem)}):
            taken |= keys
            return name
    raise OrreryError("No free name was found for it.")


def build_batch(
    scope: Scope,
    corpus: Corpus,
    revisions: Revisions,
    drafts: Iterable[Draft],
    source: Path,
    skipped: dict[str, str],
) -> Item | None:
    """None if there is nothing new. What cannot be a note is added to `skipped`."""
    known, notes = _known_bodies(scope, corpus), []
    taken = {link_key(name) for note in corpus.notes for name in (note.name, note.stem)}
    earlier = {note.provenance.source_ref: row for row, note in enumerate(corpus.notes)}
    for draft in drafts:
        try:
            item = build_item(
                scope, corpus, revisions, dataclasses.replace(draft, name=slug(draft.name)), ""
            )
            if (body := " ".join(item.body.split())) in known:
                continue
            item.name = one_line(redact(draft.name), 100) or item.name
            item.name = _free_name(item, taken)
        except OrreryError as error:
            skipped[str(draft.provenance.source_ref)] = str(error)
            continue
        if (row := earlier.get(item.provenance.source_ref)) is not None:  # its source has changed
            item.keys["supersedes"] = [reference_to(corpus, row, item.name)]
        known.add(body)
        notes.append(item)
    if not notes:
        return None
    name = f"{counted(len(notes), 'note')} from {source.name}"
    provenance = provenance_of(Provenance(notes[0].provenance.source_type, str(source)), "")
    shelf = notes[0]
    return Item(
        "",
        ItemKind.IMPORT,
        scope.key,
        shelf.shelf,
        shelf.root,
        name,
        time.time(),
        provenance,
        notes=notes,
    )


def batch_content(item: Item) -> str:
    """What will act on its own comes first, then a line for each note, then every text."""
    lines = []
    for note in item.notes:
        rule = read_rule_keys(note.keys)
        if rule and (rule.always or rule.is_enforced):
            lines.append(f"! {note.name} {enforcement_of(rule) or 'is given to every session'}")
        for older in note.keys.get("supersedes", []):
            lines.append(f"! {note.name} takes the place of {older}, with any edits of yours")
        if MASK in note.body:
            lines.append(f"! {note.name} seems to hold a secret, which is saved as {MASK}")
    lines += [f"{note.name}: {one_line(note.description, 100)}" for note in item.notes]
    for note in item.notes:
        keys = (
            f"{key}: {value if isinstance(value, str) else ' | '.join(value)}"
            for key, value in note.keys.items()
        )
        lines += ["", note.name, indent("\n".join([note.body, *keys]), "  ")]
    return "\n".join(lines)
