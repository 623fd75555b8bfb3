"""Which notes name things that the project no longer has. This asks git."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from orrery.index.corpus import Corpus
from orrery.notes.staleness import Stale, find_stale


def stale_notes(worktree: Path, corpus: Corpus, rows: Iterable[int]) -> Mapping[str, list[Stale]]:
    """By path. A note on the user shelf is not about this project, so it is never stale here."""
    own = (row for row in rows if corpus.shelves[row].kind != "user")
    return find_stale(worktree, ((corpus.notes[row].path, corpus.text(row)) for row in own))
