"""What follows when one note supersedes another, and when that is undone."""

from collections.abc import Iterable
from pathlib import Path

from orrery.core.decoding import decode
from orrery.core.files import digest
from orrery.core.printing import one_line
from orrery.core.scope import Scope
from orrery.index.corpus import Corpus
from orrery.notes import document
from orrery.notes.listing_file import restore_line, set_line
from orrery.notes.revisions import Revisions
from orrery.notes.rule_keys import enforcement_of
from orrery.notes.writing import open_for_change


def reference_to(corpus: Corpus, row: int, own_name: str) -> str:
    """How another note names this one without ambiguity."""
    note = corpus.notes[row]
    is_unique = len(corpus.named(note.name)) == 1 and note.name != own_name
    return note.name if is_unique and "," not in note.name else note.path


def named_rows(corpus: Corpus, references: Iterable[str]) -> list[int]:
    """The notes that an item's `supersedes` names beyond doubt."""
    rows = ([corpus.row_of[r]] if r in corpus.row_of else corpus.named(r) for r in references)
    return [found[0] for found in rows if len(found) == 1]


def replaced_texts(corpus: Corpus, references: Iterable[str]) -> list[str]:
    """Digests by which it shows that a note has gained or lost something since."""
    return [digest(corpus.body(row)) for row in named_rows(corpus, references)]


def replacement_of(corpus: Corpus, row: int, limit: int) -> str:
    """The note that an item would replace, as the user needs to know it."""
    said = f"“{one_line(corpus.body(row), limit)}”"
    if enforcement := enforcement_of(corpus.notes[row].rule):
        said += f", the rule that {one_line(enforcement, 200)}"
    return said


def set_listed(scope: Scope, corpus: Corpus, revisions: Revisions, row: int, *, to: bool) -> None:
    """The client sends MEMORY.md to the model, so a superseded note must not stand in it."""
    note, shelf = corpus.notes[row], corpus.shelves[row]
    if shelf.kind != "project":
        return
    if to and note.label:
        restore_line(scope.home, revisions, shelf.root, Path(note.path), note.label)
    else:
        set_line(scope.home, revisions, shelf.root, Path(note.path), None)


def superseded_by(corpus: Corpus, row: int) -> list[int]:
    found = (corpus.resolve_edge(target, row) for target in corpus.notes[row].targets("supersedes"))
    return [other for other in found if other is not None and other != row]


def reinstate(scope: Scope, corpus: Corpus, revisions: Revisions, row: int) -> list[str]:
    """Take a note out of every other's `supersedes`. Returns the names of those."""
    names = []
    for successor, note in enumerate(corpus.notes):
        if note.edges and row in superseded_by(corpus, successor):
            rest = [
                t for t in note.targets("supersedes") if corpus.resolve_edge(t, successor) != row
            ]
            with open_for_change(scope.home, revisions, Path(note.path)) as file:
                if file.data is not None:
                    saved = decode(file.data)
                    changes: dict[str, document.Value] = {"supersedes": rest or None}
                    file.write(saved.encode(document.set_keys(saved.text, changes)))
            names.append(note.name)
    if names:
        set_listed(scope, corpus, revisions, row, to=True)
    return names
