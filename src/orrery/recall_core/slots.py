"""Fill the slots of a Recall: direct, lensing, whisper and associations."""

import dataclasses
import time
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass

from orrery.recall_core.associations import leads
from orrery.recall_core.details import add_details
from orrery.recall_core.dormancy import dormant
from orrery.recall_core.memory import Memory
from orrery.recall_core.query import Query
from orrery.recall_core.result import Hit, Recall
from orrery.recall_core.scoring import Scoring, score, unmatched
from orrery.text.terms import term_digests

_LENSING_SLOTS = _ASSOCIATION_SLOTS = 2
_WHISPER_WORDS = 2
_NEAR_MISSES = 5
_FAMILIAR_LEEWAY = 1.0  # a note that has already served this session needs less proof
_MUTE_CLOSENESS, _MUTE_OVERLAP = 0.55, 0.5
FAILURE_STRICTNESS = 2.0


@dataclass(frozen=True)
class Context:
    """What the caller knows of the context window that the recall is for."""

    shown: Collection[str] = ()
    leads: Collection[str] = ()
    familiar: Collection[str] = ()  # these go first, as long as they still apply
    single: bool = False  # while the agent works: one note, through a stricter gate


class Chooser:
    """Lets each note in once, and writes down why the others stayed out."""

    def __init__(self, memory: Memory, context: Context, scoring: Scoring, text: str) -> None:
        self.memory, self.context, self.scoring, self.text = memory, context, scoring, text
        self.outcomes: dict[int, tuple[Hit, str]] = {}
        self.taken: set[int] = set()

    def hit(self, row: int) -> Hit:
        return self.scoring.hits.get(row) or unmatched(self.memory, row)

    def margin(self, row: int) -> float:
        return self.hit(row).breakdown.margin

    def _is_like(self, prompt: str) -> bool:
        kept = self.memory.stores.ledger.fingerprint(prompt)
        ours = term_digests(self.text)
        theirs = set(kept.term_digests) if kept else term_digests(prompt)
        if prompt == self.text or len(ours & theirs) >= _MUTE_OVERLAP * max(len(ours | theirs), 1):
            return True
        encoder, vector = self.memory.encoder, self.scoring.vector
        if not encoder or vector is None:
            return False
        return bool(
            encoder.closeness(vector @ self.memory.prompt_vector(prompt)) >= _MUTE_CLOSENESS
        )

    def obstacle(self, hit: Hit) -> str:
        if self.memory.is_foreign(hit.row):
            return "other project"
        if any(map(self._is_like, self.memory.field.mutes.get(hit.row, ()))):
            return "muted"
        if hit.row in self.memory.relations.successors:
            return "superseded"
        return "already shown" if hit.note.path in self.context.shown else ""

    def _successor(self, hit: Hit) -> Hit:
        successor = self.hit(self.memory.relations.successors[hit.row])
        if successor.breakdown.margin > 0:
            return successor
        breakdown = dataclasses.replace(
            successor.breakdown, margin=hit.breakdown.margin, replaces=hit.note.name
        )
        return dataclasses.replace(successor, breakdown=breakdown)

    def take(self, hits: Iterable[Hit], count: int, *, shown_counts: bool = False) -> list[Hit]:
        """With `shown_counts`, a note in the window uses up its slot; else asking the same thing
        again would bring ever weaker notes."""
        chosen: list[Hit] = []
        filled: set[int] = set()
        for hit in hits:
            obstacle = self.obstacle(hit)
            if obstacle == "superseded" and shown_counts:
                self.outcomes[hit.row] = hit, obstacle
                hit = self._successor(hit)  # noqa: PLW2901
                obstacle = self.obstacle(hit)
            if hit.row in self.taken or hit.row in filled:
                continue
            if len(filled) >= count and not shown_counts:
                break
            if obstacle or len(filled) >= count:
                self.outcomes[hit.row] = hit, obstacle or "budget"
            else:
                chosen.append(hit)
                self.taken.add(hit.row)
            if not obstacle or (shown_counts and obstacle == "already shown"):
                filled.add(hit.row)
        return chosen


def _lensed(memory: Memory, scoring: Scoring) -> Iterator[Hit]:
    least = memory.scope.settings.lensing_gap_threshold
    for row, (margin, gap) in sorted(scoring.lensed.items(), key=lambda item: -item[1][0]):
        hit = scoring.hits[row]
        if hit.breakdown.margin <= 0 < margin and gap >= least:
            breakdown = dataclasses.replace(hit.breakdown, margin=margin, lensing_gap=gap)
            yield dataclasses.replace(hit, breakdown=breakdown)


def _whispers(memory: Memory, scoring: Scoring, ranked: list[Hit]) -> Iterator[Hit]:
    floor = memory.scope.settings.ambient_dormant_relevance_floor
    relevant = [hit for hit in ranked if hit.breakdown.keyword >= floor]
    for hit in sorted(dormant(memory, relevant), key=lambda hit: -hit.breakdown.bm25):
        found: dict[str, bool] = {}
        for term in scoring.measures.keywords.terms:
            if term.word:  # a word counts when the note has all of its terms
                held = hit.row in memory.corpus.postings(term.text)[0]
                found[term.word] = found.get(term.word, True) and held
        if sum(found.values()) >= _WHISPER_WORDS:
            yield hit


def _associations(chooser: Chooser) -> Iterator[Hit]:
    notes, offered = chooser.memory.corpus.notes, 0
    for lead in leads(chooser.memory.relations, chooser.text, chooser.margin):
        hit, names = chooser.hit(lead.row), [notes[row].name for row in lead.path]
        breakdown = dataclasses.replace(
            hit.breakdown, via_entity=names[0], spread_score=lead.spread
        )
        if hit.note.path not in chooser.context.leads:
            yield dataclasses.replace(hit, breakdown=breakdown, via=names)
        offered += hit.note.path in chooser.context.leads
        if offered >= _ASSOCIATION_SLOTS:  # naming a card again must not empty its whole orbit
            return


def recall(memory: Memory, query: Query, context: Context, also: Collection[int] = ()) -> Recall:
    """What to inject for `query`. Rows in `also` are scored and accounted for in any case."""
    result = Recall(query=query.text, name_shelves=len(memory.scope.shelves) > 2)
    if not query.views or not len(memory.corpus):
        return result
    settings, rows = memory.scope.settings, memory.corpus.row_of
    familiar = {rows[path] for path in context.familiar if path in rows}
    scoring = score(memory, query, {*familiar, *also})
    started = time.perf_counter()
    chooser, ranked = Chooser(memory, context, scoring, query.text), scoring.ranked()

    bar = FAILURE_STRICTNESS if context.single else 0
    passed = [
        h for h in ranked if h.breakdown.margin > bar - _FAMILIAR_LEEWAY * (h.row in familiar)
    ]
    passed.sort(key=lambda hit: hit.row not in familiar)
    count = min(settings.direct_slot_count, 1) if context.single else settings.direct_slot_count
    result.direct = chooser.take(passed, count, shown_counts=True)
    if not context.single:
        if settings.lensing_enabled:
            result.lensing = chooser.take(_lensed(memory, scoring), _LENSING_SLOTS)
        if settings.associations_enabled:
            result.associations = chooser.take(_associations(chooser), _ASSOCIATION_SLOTS)
        if settings.ambient_dormant_slot_enabled and result.direct:
            whispers = _whispers(memory, scoring, ranked)
            result.whisper = chooser.take(whispers, settings.ambient_dormant_slot_count)

    others = [h for h in ranked if h.row not in chooser.taken and h.row not in chooser.outcomes]
    near = [hit for at, hit in enumerate(others) if at < _NEAR_MISSES or hit.row in also]
    result.misses = [miss for row, miss in chooser.outcomes.items() if row not in chooser.taken]
    result.misses += [(hit, "gate") for hit in near]
    keywords = scoring.measures.keywords
    result.terms, result.dropped = keywords.terms, keywords.dropped
    add_details(memory, result.hits(), scoring.vector, keywords.terms)
    result.timings_ms = scoring.measures.timings_ms | {
        "slots": 1e3 * (time.perf_counter() - started)
    }
    return result
