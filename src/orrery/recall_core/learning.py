"""What uses and mutes have taught, by row of the corpus."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

from orrery.index.corpus import Corpus
from orrery.ledger.records import Mute, Use
from orrery.recall_core.dynamics import UseEvent, usage_by_note
from orrery.text.encoder import Vector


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

    def __init__(self, corpus: Corpus, uses: Iterable[Use]) -> None:
        self.events = []
        for use in uses:
            row = row_of(corpus, use)
            if row is not None:
                self.events.append(UseEvent(corpus.notes[row].path, use.turn, use.at, use.prompt))
        by_path = usage_by_note(self.events)
        self.usage = {corpus.row_of[path]: usage for path, usage in by_path.items()}
        self.mutes: dict[int | None, list[MutedPrompt]] = {}
        self.pulls: dict[int, Vector] = {}  # the weighted sum of the vectors of a note's prompts
        self.unpulled = [row for row, usage in self.usage.items() if usage.pulls]
