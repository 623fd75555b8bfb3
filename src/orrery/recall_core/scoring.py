"""Give each shortlisted note its margin over the gate."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from orrery.field.dynamics import nudge
from orrery.recall_core import gate
from orrery.recall_core.channels import SHORTLIST, Measures, Numbers, measure
from orrery.recall_core.memory import Memory
from orrery.recall_core.query import Query, View
from orrery.recall_core.result import Breakdown, Hit
from orrery.text.encoder import Vector

NO_MATCH = -20.0
_FEW_NOTES = 10
_SOLE_BONUS = 3.0  # a prompt that is just a rare name has too few words to pass otherwise
_LENSING_GAIN = 25.0  # log-odds for a unit of closeness; about what the gate gives a cue
_LENSING_LIKENESS = 0.5  # prompts on different matters are seldom this close


@dataclass
class Scoring:
    hits: dict[int, Hit]  # by row
    lensed: dict[int, tuple[float, float]]  # row: margin and gap, once displacement is counted
    measures: Measures  # of the query's first view

    @property
    def vector(self) -> Vector | None:
        return self.measures.embedding.vector if self.measures.embedding else None

    def ranked(self) -> list[Hit]:
        return sorted(self.hits.values(), key=lambda hit: (-rank(hit.breakdown), hit.row))


def rank(breakdown: Breakdown) -> float:
    """Mass reorders the notes that passed the gate, and does nothing for the others."""
    return breakdown.margin + (nudge(breakdown.mass) if breakdown.margin > 0 else 0)


def unmatched(memory: Memory, row: int) -> Hit:
    breakdown = Breakdown(NO_MATCH, mass=memory.mass(row))
    return Hit(row, memory.corpus.notes[row], memory.corpus.shelves[row].kind, breakdown)


def _lensed(memory: Memory, found: Measures, margins: Numbers) -> dict[int, tuple[float, float]]:
    if not (found.embedding and memory.encoder and memory.field.bodies):
        return {}
    shares, likeness = memory.displacement(found.rows.tolist(), found.embedding.vector)
    # How much closer the note is, once moved toward the prompts for which it was used.
    gaps = shares * (likeness.clip(0, 1) - found.best.clip(0, 1))
    lifted = margins + _LENSING_GAIN * gaps
    moved = np.flatnonzero(found.embedded & (likeness >= _LENSING_LIKENESS))
    return {int(found.rows[at]): (float(lifted[at]), float(gaps[at])) for at in moved}


def bar(memory: Memory, found: Measures, *, by_words: bool) -> Numbers:
    """How far above the gate's threshold each measured note has to be."""
    count = len(memory.corpus)
    allowance = gate.allowance(memory.corpus.lengths[found.rows], question=found.question)
    allowance[found.cued] = 0  # a short note has as many cues as a long one
    if by_words or not found.embedding:  # BM25 already allows for a shelf full of short notes
        return gate.handicap(count, 0) - allowance * min(_FEW_NOTES / max(count, 1), 1)
    return gate.handicap(count, len(found.embedding.tokens)) - allowance


def _score_view(memory: Memory, view: View, also: Collection[int], shortlist: int) -> Scoring:
    found = measure(memory, view.text, also, shortlist)
    strictness = view.handicap + memory.scope.settings.strictness
    margins = memory.gate.full(found.full_features()) - bar(memory, found, by_words=False)
    if not found.embedded.all():
        by_words = memory.gate.keyword(found.keyword_features()) - bar(memory, found, by_words=True)
        margins = np.where(found.embedded, margins, by_words)
    margins += _SOLE_BONUS * (found.rows == found.keywords.sole) - strictness
    hits = {}
    columns = (found.rows, margins, found.best.clip(0, 1), found.cued, found.embedded)
    for row, margin, closeness, cued, embedded in zip(*(c.tolist() for c in columns), strict=True):
        hit = hits[row] = unmatched(memory, row)
        why = hit.breakdown
        why.margin, why.closeness, why.embedded = margin, closeness, embedded
        why.by_cue, why.keyword = cued and embedded, found.keywords.share(row)
        why.bm25 = float(found.keywords.bm25[row])
    return Scoring(hits, _lensed(memory, found, margins), found)


def score(
    memory: Memory, query: Query, also: Collection[int] = (), shortlist: int = SHORTLIST
) -> Scoring:
    first, *others = (_score_view(memory, view, also, shortlist) for view in query.views)
    for other in others:
        for row, hit in other.hits.items():
            if row not in first.hits or hit.breakdown.margin > first.hits[row].breakdown.margin:
                first.hits[row] = hit
    return first
