"""What uses and mutes have taught, by row of the corpus."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

import numpy as np

from orrery.index.corpus import Corpus
from orrery.index.reader import highest
from orrery.ledger.records import Mute, Use
from orrery.recall_core.dynamics import UNUSED, NoteUsage, UseEvent
from orrery.text.encoder import Vector, unit


def row_of(corpus: Corpus, record: Use | Mute) -> int | None:
    """The note that a record is about, even if its file has been renamed since."""
    if record.path in corpus.row_of:
        return corpus.row_of[record.path]
    rows = [r for r in corpus.named(record.name) if str(corpus.shelves[r].root) == record.shelf]
    return rows[0] if len(rows) == 1 else None


@dataclass
class MutedPrompt:
    text: str
    term_digests: Collection[str]
    vector: Vector | None = None


class Learning:
    """Whoever opens a Snapshot fills in `pulls` and `mutes`, since that takes the encoder."""

    def __init__(self, corpus: Corpus) -> None:
        self._corpus = corpus
        self.events: list[UseEvent] = []
        self.usage: dict[int, NoteUsage] = {}
        self.mutes: dict[int | None, list[MutedPrompt]] = {}
        self.pulls: dict[int, Vector] = {}  # the weighted sum of the vectors of a note's prompts
        self.unpulled: dict[int, None] = {}  # rows whose pull is missing or out of date
        self._pulled_rows: list[int] = []
        self._places: dict[int, int] = {}  # in `_pulled_rows` and `_directions`
        self._directions: Vector = np.zeros((0, 0), np.float32)

    def add(self, uses: Iterable[Use]) -> None:
        """Learn from uses, given in their order. The cost does not depend on what came before."""
        for use in uses:
            row = row_of(self._corpus, use)
            if row is None:
                continue
            event = UseEvent(self._corpus.notes[row].path, use.turn, use.at, use.prompt)
            self.events.append(event)
            self.usage[row] = self.usage.get(row, UNUSED).after(event)
            if self.usage[row].pulls:
                self.unpulled[row] = None

    def set_pull(self, row: int, pull: Vector) -> None:
        place = self._places.setdefault(row, len(self._places))
        if place >= len(self._directions):
            self._directions = np.resize(self._directions, (2 * place + 1, len(pull)))
        self._directions[place] = unit(pull)
        if place == len(self._pulled_rows):
            self._pulled_rows.append(row)
        self.pulls[row] = pull
        self.unpulled.pop(row, None)

    def pulled_toward(self, vector: Vector, count: int) -> list[int]:
        known = len(self._pulled_rows)
        places = highest(self._directions[:known] @ vector, count) if known else []
        return [self._pulled_rows[place] for place in places]
