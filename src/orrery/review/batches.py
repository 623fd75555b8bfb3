"""Many new notes as one item, which takes one approval."""

import dataclasses
import itertools
import os
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

from orrery.core.errors import OrreryError
from orrery.core.files import digest
from orrery.core.printing import counted, indent, one_line
from orrery.core.scope import Scope
from orrery.core.serializing import to_json
from orrery.index.corpus import Corpus
from orrery.notes.links import link_key
from orrery.notes.note import Note
from orrery.notes.provenance import Provenance
from orrery.notes.revisions import Revisions
from orrery.notes.rule_keys import enforcement_of, read_rule_keys
from orrery.review.items import Item, ItemKind
from orrery.review.queue import Queue
from orrery.review.staging import Draft, build_item, path_for, provenance_of, slug
from orrery.review.superseding import reference_to, superseded_by
from orrery.text.secrets import MASK, redact


def _content(item: Item) -> bytes:
    """Return all that an imported note takes from its source, but for its name."""
    keys = sorted((key, value) for key, value in item.keys.items() if key != "supersedes")
    return to_json([item.body.split(), item.description, keys])


class _Earlier:
    """What is on the shelves, and all that was imported here before, whatever became of it."""

    def __init__(self, scope: Scope, corpus: Corpus) -> None:
        self._corpus = corpus
        self._imports: dict[str | None, list[Item]] = {}  # by source, the latest last
        for batch in sorted(Queue(scope.home).of_project(scope.key), key=lambda one: one.staged_at):
            for note in batch.notes:
                self._imports.setdefault(note.provenance.source_ref, []).append(note)
        self._latest = {_content(notes[-1]): notes[-1] for notes in self._imports.values()}
        retired = {old for row in range(len(corpus)) for old in superseded_by(corpus, row)}
        rows = [row for row in range(len(corpus)) if row not in retired]
        self.row_of_source = {corpus.notes[row].provenance.source_ref: row for row in rows}
        self._rows_by_body: dict[str, list[int]] = {}
        for row in rows:
            self._rows_by_body.setdefault(" ".join(corpus.body(row).split()), []).append(row)

    def _rows_like(self, item: Item) -> Iterator[int]:
        """Yield the notes in force that have an item's text, triggers and tags."""
        rule = read_rule_keys(item.keys)
        for row in self._rows_by_body.get(" ".join(item.body.split()), ()):
            note = self._corpus.notes[row]
            if rule in (None, note.rule) and set(item.keys.get("tags", ())) <= set(note.tags):
                yield row

    def is_unchanged(self, item: Item) -> bool:
        """Tell whether a source is as it was last imported, or as its note in force was."""
        source = item.provenance.source_ref
        row, imports = self.row_of_source.get(source), self._imports.get(source, [])
        if not imports:  # it may have been imported on another machine
            return row in list(self._rows_like(item))
        path = None if row is None else self._corpus.notes[row].path
        current = [imports[-1], *(note for note in imports if note.saved_to == path)]
        return _content(item) in map(_content, current)

    def twin_of(self, item: Item) -> str:
        """Name the note that a new source repeats. Two files that both exist are two notes."""
        source = item.provenance.source_ref
        if source in self._imports or source in self.row_of_source:
            return ""
        twins: list[Item | Note] = [self._corpus.notes[row] for row in self._rows_like(item)]
        if imported := self._latest.get(_content(item)):
            twins.append(imported)
        for twin in twins:
            has_own_file = os.path.exists(twin.provenance.source_ref or "")
            if link_key(twin.name) == link_key(item.name) or not has_own_file:
                return twin.name
        return ""


def _free_name(item: Item, taken: set[str]) -> str:
    """Return the item's name or, if that is taken or can be no file's, one made from it."""
    marked = f"{slug(item.name, 8)[:30]}-{digest(item.body, 4)}".lstrip("-")
    numbered = (f"{marked}-{number}" for number in itertools.count(2))
    for name in itertools.chain([item.name, marked], numbered):
        try:
            stem = path_for(Path(item.root), name).stem
        except OrreryError:
            continue
        if not taken & (keys := {link_key(name), link_key(stem)}):
            taken |= keys
            break
    return name


def build_batch(
    scope: Scope,
    corpus: Corpus,
    revisions: Revisions,
    drafts: Iterable[Draft],
    source: Path,
    skipped: dict[str, str],
) -> Item | None:
    """None if there is nothing new. What cannot be a note is added to `skipped`."""
    earlier, notes = _Earlier(scope, corpus), []
    taken = {link_key(name) for note in corpus.notes for name in (note.name, note.stem)}
    for draft in drafts:
        origin = str(draft.provenance.source_ref)
        try:
            # Its real name is chosen below, since another tool's may not be a valid one here.
            item = build_item(scope, corpus, revisions, dataclasses.replace(draft, name="new"), "")
        except OrreryError as error:
            skipped[origin] = str(error)
            continue
        item.name = one_line(redact(draft.name), 100) or slug(item.description, 6)
        if earlier.is_unchanged(item):
            continue
        if twin := earlier.twin_of(item):
            skipped[origin] = f"It says the same as {twin}."
            continue
        item.name = _free_name(item, taken)
        if (row := earlier.row_of_source.get(item.provenance.source_ref)) is not None:
            item.keys["supersedes"] = [reference_to(corpus, row, item.name)]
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
