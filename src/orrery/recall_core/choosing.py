"""Fill the slots of a Recall with each note once, and write down why the others stayed out."""

import dataclasses
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass

from orrery.recall_core.learning import MutedPrompt
from orrery.recall_core.relations import associations
from orrery.recall_core.result import Hit, Obstacle, Recall
from orrery.recall_core.scoring import Scoring, dormant, unmatched
from orrery.recall_core.snapshot import Snapshot
from orrery.text.terms import term_digests

_MUTE_CLOSENESS = 0.55
_MUTE_OVERLAP = 0.5

_LENSING_SLOTS = 2
_ASSOCIATION_SLOTS = 2
_LEAD_SLOTS = 2
_WHISPER_WORDS = 2
_NEAR_MISSES = 5
_SECTION_GAP = 2.0
_FAMILIAR_LEEWAY = 1.0  # a note that has already served this session needs less proof
FAILURE_STRICTNESS = 2.0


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
        if hit.note.quotation:
            return Obstacle.QUOTATION
        if any(map(self._is_like, self.snapshot.learning.mutes.get(hit.note_row, ()))):
            return Obstacle.MUTED
        if hit.note_row in self.snapshot.relations.successors:
            return Obstacle.SUPERSEDED
        if hit.key in self.window.shown:
            return Obstacle.SHOWN
        return None

    def note_offered(self, hit: Hit) -> None:
        """Write down that a lead stays out because the window has been given its name."""
        self.kept_out.setdefault(hit.row, (hit, self.obstacle(hit) or Obstacle.OFFERED))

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
        """Take up to `count` entries. One that is in the window already uses up its slot, or asking
        again would bring ever weaker notes."""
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


def _lensed(snapshot: Snapshot, scoring: Scoring) -> Iterator[Hit]:
    least = snapshot.settings.lensing_gap_threshold
    for row, (margin, gap) in sorted(scoring.lensed.items(), key=lambda item: -item[1][0]):
        hit = scoring.hits[row]
        if hit.breakdown.margin <= 0 < margin and gap >= least:
            breakdown = dataclasses.replace(hit.breakdown, margin=margin, lensing_gap=gap)
            yield dataclasses.replace(hit, breakdown=breakdown)


def _whispers(snapshot: Snapshot, scoring: Scoring, ranked: list[Hit]) -> Iterator[Hit]:
    floor = snapshot.settings.ambient_dormant_relevance_floor
    relevant = [hit for hit in ranked if hit.breakdown.keyword >= floor]
    for hit in sorted(dormant(snapshot, relevant), key=lambda hit: -hit.breakdown.bm25):
        found: dict[str, bool] = {}
        for term in scoring.measures.keywords.terms:
            if term.word:  # a word counts when the note has all of its terms
                held = hit.row in snapshot.corpus.postings(term.text)[0]
                found[term.word] = found.get(term.word, True) and held
        if sum(found.values()) >= _WHISPER_WORDS:
            yield hit


def _associations(chooser: Chooser) -> Iterator[Hit]:
    notes, offered = chooser.snapshot.corpus.notes, 0
    for lead in associations(chooser.snapshot.relations, chooser.text, chooser.margin):
        hit, names = chooser.hit(lead.row), [notes[row].name for row in lead.path]
        breakdown = dataclasses.replace(
            hit.breakdown, via_entity=names[0], spread_score=lead.spread
        )
        if hit.key in chooser.window.leads:
            offered += 1
            chooser.note_offered(hit)
        else:
            yield dataclasses.replace(hit, breakdown=breakdown, via=names)
        if offered >= _ASSOCIATION_SLOTS:  # naming a card again must not empty its whole orbit
            return


def _direct(chooser: Chooser, ranked: list[Hit]) -> list[Hit]:
    window, count = chooser.window, chooser.snapshot.settings.direct_slot_count
    bar = 0.0
    if window.single:
        bar, count = FAILURE_STRICTNESS, min(count, 1)
    familiar = [hit for hit in ranked if hit.key in window.familiar]
    others = [hit for hit in ranked if hit.key not in window.familiar]
    passed = [hit for hit in familiar if hit.breakdown.margin > bar - _FAMILIAR_LEEWAY]
    passed += [hit for hit in others if hit.breakdown.margin > bar]
    for hit in filter(_is_signpost, passed):
        chooser.kept_out[hit.row] = hit, Obstacle.CARD
    passed = [hit for hit in passed if not (_is_signpost(hit) or _trails(hit, passed))]
    return _in_order_of_file(chooser.take_direct(passed, count))


def _trails(hit: Hit, others: list[Hit]) -> bool:
    """Tell whether a section passed only on the words that it shares with a better one."""
    own = (other.breakdown.margin for other in others if other.note.path == hit.note.path)
    return hit.breakdown.margin < max(own) - _SECTION_GAP


def _in_order_of_file(hits: list[Hit]) -> list[Hit]:
    """Put the sections under one heading in their file's order, since they may be steps."""
    groups: dict[object, list[Hit]] = {}
    for hit in hits:
        groups.setdefault((hit.note.path, hit.section and hit.section.heading), []).append(hit)
    return [
        hit
        for group in groups.values()
        for hit in sorted(group, key=lambda hit: hit.section.line if hit.section else 0)
    ]


def _is_signpost(hit: Hit) -> bool:
    """Tell whether a hit is a card that only points at the notes that say something."""
    return hit.note.is_card and bool(hit.note.links)


def _leads(chooser: Chooser, ranked: list[Hit]) -> list[Hit]:
    """Choose the leads. One in the window uses up its slot, or ever weaker ones would come."""
    window = chooser.window
    unsure = [
        hit
        for hit in ranked
        if hit.row in chooser.scoring.leading and (hit.breakdown.margin <= 0 or _is_signpost(hit))
    ]
    unsure.sort(key=lambda hit: hit.breakdown.asked_for is None)
    expected = map(chooser.snapshot.corpus.row_by_key, window.expected)
    unsure += [chooser.hit(row) for row in expected if row is not None]
    free = {hit.row: hit for hit in unsure if hit.row not in chooser.taken}
    offers = [hit for hit in free.values() if chooser.obstacle(hit) in (None, Obstacle.SHOWN)]
    for hit in offers:
        if hit.key in window.leads:
            chooser.note_offered(hit)
    fresh = [hit for hit in offers[:_LEAD_SLOTS] if hit.key not in window.leads]
    return chooser.take(fresh, _LEAD_SLOTS)


def _misses(
    chooser: Chooser, ranked: list[Hit], also: Collection[int]
) -> list[tuple[Hit, Obstacle]]:
    misses = [miss for row, miss in chooser.kept_out.items() if row not in chooser.taken]
    others = [h for h in ranked if h.row not in chooser.taken and h.row not in chooser.kept_out]
    for place, hit in enumerate(others):
        if place < _NEAR_MISSES or hit.note_row in also:
            misses.append((hit, Obstacle.GATE))
    return misses


def fill_slots(result: Recall, chooser: Chooser, also: Collection[int]) -> None:
    """Fill in the direct, lensing, association, whisper and lead slots, and the misses."""
    snapshot, scoring = chooser.snapshot, chooser.scoring
    settings = snapshot.settings
    ranked = scoring.ranked()
    result.direct = _direct(chooser, ranked)
    if not chooser.window.single:
        if settings.lensing_enabled:
            result.lensing = chooser.take(_lensed(snapshot, scoring), _LENSING_SLOTS)
        if settings.associations_enabled:
            result.associations = chooser.take(_associations(chooser), _ASSOCIATION_SLOTS)
        if settings.ambient_dormant_slot_enabled and result.direct:
            whispers = _whispers(snapshot, scoring, ranked)
            result.whisper = chooser.take(whispers, settings.ambient_dormant_slot_count)
        if settings.direct_slot_count:
            result.leads = _leads(chooser, ranked)
    result.misses = _misses(chooser, ranked, also)
