"""Let each note into a Recall once, and write down why the others stayed out."""

import dataclasses
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from orrery.recall_core.learning import MutedPrompt
from orrery.recall_core.result import Hit, Obstacle
from orrery.recall_core.scoring import Scoring, unmatched
from orrery.recall_core.snapshot import Snapshot
from orrery.text.terms import term_digests

_MUTE_CLOSENESS, _MUTE_OVERLAP = 0.55, 0.5


@dataclass(frozen=True)
class WindowState:
    """What the caller knows of the context window that the recall is for."""

    shown: Collection[str] = ()
    leads: Collection[str] = ()
    familiar: Collection[str] = ()  # these go first, as long as they still apply
    expected: Collection[str] = ()  # notes that the agent's last answer touched on
    single: bool = False  # while the agent works: one note, through a stricter gate


class Chooser:
    def __init__(
        self, snapshot: Snapshot, window: WindowState, scoring: Scoring, text: str
    ) -> None:
        self.snapshot = snapshot
        self.window = window
        self.scoring = scoring
        self.text = text
        self.kept_out: dict[int, tuple[Hit, Obstacle]] = {}
        self.taken: set[int] = set()

    def hit(self, row: int) -> Hit:
        return self.scoring.hits.get(row) or unmatched(self.snapshot, row)

    def margin(self, row: int) -> float:
        return self.hit(row).breakdown.margin

    def _is_like(self, muted: MutedPrompt) -> bool:
        ours, theirs = term_digests(self.text), set(muted.term_digests)
        if muted.text == self.text or len(ours & theirs) >= _MUTE_OVERLAP * max(
            len(ours | theirs), 1
        ):
            return True
        encoder, vector = self.snapshot.encoder, self.scoring.vector
        if not encoder or vector is None or muted.vector is None:
            return False
        return bool(encoder.closeness(vector @ muted.vector) >= _MUTE_CLOSENESS)

    def obstacle(self, hit: Hit) -> Obstacle | None:
        if self.snapshot.is_foreign(hit.row):
            return Obstacle.OTHER_PROJECT
        if any(map(self._is_like, self.snapshot.learning.mutes.get(hit.note_row, ()))):
            return Obstacle.MUTED
        if hit.note_row in self.snapshot.relations.successors:
            return Obstacle.SUPERSEDED
        if hit.key in self.window.shown:
            return Obstacle.SHOWN
        return None

    def _or_successor(self, hit: Hit) -> Hit:
        if self.obstacle(hit) != Obstacle.SUPERSEDED:
            return hit
        self.kept_out[hit.row] = hit, Obstacle.SUPERSEDED
        successor = self.hit(self.snapshot.relations.successors[hit.note_row])
        if successor.breakdown.margin > 0:
            return successor
        breakdown = dataclasses.replace(
            successor.breakdown, margin=hit.breakdown.margin, replaces=hit.note.name
        )
        return dataclasses.replace(successor, breakdown=breakdown)

    def take_direct(self, hits: Iterable[Hit], count: int) -> list[Hit]:
        """A note in the window uses up its slot, or asking again would bring ever weaker notes."""
        chosen = []
        filled: set[int] = set()
        for hit in map(self._or_successor, hits):
            if hit.row in self.taken or hit.row in filled:
                continue
            obstacle = self.obstacle(hit)
            if obstacle or len(filled) >= count:
                self.kept_out[hit.row] = hit, obstacle or Obstacle.BUDGET
            else:
                chosen.append(hit)
                self.taken.add(hit.row)
            if obstacle in (None, Obstacle.SHOWN):
                filled.add(hit.row)
        return chosen

    def take(self, hits: Iterable[Hit], count: int) -> list[Hit]:
        chosen: list[Hit] = []
        for hit in hits:
            if hit.row in self.taken:
                continue
            if len(chosen) >= count:
                break
            if obstacle := self.obstacle(hit):
                self.kept_out[hit.row] = hit, obstacle
            else:
                chosen.append(hit)
                self.taken.add(hit.row)
        return chosen
