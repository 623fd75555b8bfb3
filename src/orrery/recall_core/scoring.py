"""Take a query through the candidates, rank and gate stages, and hand on the notes as hits."""

import dataclasses
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from orrery.recall_core import rank
from orrery.recall_core.candidates import SHORTLIST, Measures, Numbers, measure
from orrery.recall_core.dynamics import DAY, IDLE_DAYS, lowest_tenth, nudge
from orrery.recall_core.query import Query, View
from orrery.recall_core.result import Breakdown, Hit
from orrery.recall_core.snapshot import Snapshot
from orrery.text.encoder import Vector

NO_MATCH = -20.0
_LENSING_GAIN = 25.0  # log-odds for a unit of closeness; about what the gate gives a cue
_LENSING_LIKENESS = 0.5  # prompts on different matters are seldom this close

_beside = ThreadPoolExecutor(2, "view")


@dataclass
class Scoring:
    hits: dict[int, Hit]  # by row
    leading: set[int]  # the rows that pass the bar for a lead, or whose act is asked for
    lensed: dict[int, tuple[float, float]]  # row: margin and gap, once displacement is counted
    measures: Measures  # of the query's first view

    @property
    def vector(self) -> Vector | None:
        return self.measures.embedding.vector if self.measures.embedding else None

    def ranked(self) -> list[Hit]:
        """List the hits, best first. A long note gives way to a section that passes or does
        better."""
        hits = dict(self.hits)
        for hit in self.hits.values():
            whole = hits.get(hit.note_row) if hit.row != hit.note_row else None
            if whole and hit.breakdown.margin > min(whole.breakdown.margin, 0):
                del hits[whole.row]
        return sorted(hits.values(), key=lambda hit: (-_standing(hit.breakdown), hit.row))


def _standing(breakdown: Breakdown) -> float:
    """Return what a hit is sorted by. Mass reorders only the notes that passed the gate."""
    if breakdown.margin > 0:
        return breakdown.margin + nudge(breakdown.mass)
    return breakdown.margin


def unmatched(snapshot: Snapshot, row: int) -> Hit:
    """Make a hit of a row that was no candidate."""
    return snapshot.hit(row, Breakdown(NO_MATCH))


def _lensed(
    snapshot: Snapshot, found: Measures, margins: Numbers
) -> dict[int, tuple[float, float]]:
    if not (found.embedding and snapshot.encoder and snapshot.learning.usage):
        return {}
    shares, likeness = snapshot.displacement(found.rows.tolist(), found.embedding.vector)
    # How much closer the note is, once moved toward the prompts for which it was used.
    gaps = shares * (likeness.clip(0, 1) - found.best.clip(0, 1))
    lifted = margins + _LENSING_GAIN * gaps
    moved = np.flatnonzero(found.embedded & ~found.sampled & (likeness >= _LENSING_LIKENESS))
    return {int(found.rows[at]): (float(lifted[at]), float(gaps[at])) for at in moved}


def _hits(snapshot: Snapshot, found: Measures, margins: Numbers) -> dict[int, Hit]:
    """Make hits of the candidates. A note that was only sampled is none."""
    hits = {}
    columns = (found.rows, margins, found.best.clip(0, 1), found.cued, found.embedded)
    picked = (column[~found.sampled].tolist() for column in columns)
    for row, margin, closeness, cued, embedded in zip(*picked, strict=True):
        breakdown = Breakdown(
            margin,
            closeness,
            keyword=found.keywords.share(row),
            bm25=float(found.keywords.bm25[row]),
            by_cue=cued and embedded,
            embedded=embedded,
        )
        if row in found.triggers and not found.question:
            breakdown.asked_for = found.triggers[row].trigger
        hits[row] = snapshot.hit(row, breakdown)
    return hits


def _score_view(snapshot: Snapshot, view: View, also: Collection[int], shortlist: int) -> Scoring:
    found = measure(snapshot, view.text, also, shortlist, is_request=view.is_request)
    scores = rank.scores(snapshot, found)
    entry_bars, lead_bars = rank.bars(snapshot, found)
    margins = scores - entry_bars
    # A rule comes at its action anyway, so the act alone makes it a lead and no more.
    margins = np.where(found.among(found.by_act_alone), np.minimum(margins, 0), margins)
    is_leading = (scores > lead_bars) | found.asked_for
    leading = set(found.rows[is_leading & ~found.sampled].tolist())
    return Scoring(
        _hits(snapshot, found, margins), leading, _lensed(snapshot, found, margins), found
    )


def score(
    snapshot: Snapshot, query: Query, also: Collection[int] = (), shortlist: int = SHORTLIST
) -> Scoring:
    """Score the candidates, each under the view of the query in which it does best."""
    main, *rest = query.views
    # The encoder frees the interpreter, so a follow-up's two views take hardly longer than one.
    pending = [_beside.submit(_score_view, snapshot, view, also, shortlist) for view in rest]
    first = _score_view(snapshot, main, also, shortlist)
    for other in (future.result() for future in pending):
        first.leading |= other.leading
        for row, hit in other.hits.items():
            if row not in first.hits or hit.breakdown.margin > first.hits[row].breakdown.margin:
                first.hits[row] = hit
    return first


def idle_days(snapshot: Snapshot, row: int) -> float:
    """Count the days since a note's last use or, if it was never used, its first indexing."""
    return (
        snapshot.now - (snapshot.usage_of(row).used_at or snapshot.corpus.file_at(row).first_seen)
    ) / DAY


def dormant(snapshot: Snapshot, hits: list[Hit]) -> list[Hit]:
    """Copies of the dormant ones among `hits`, with their age and mass percentile."""
    idle = [hit for hit in hits if idle_days(snapshot, hit.row) >= IDLE_DAYS]
    if not idle:
        return []
    masses = [usage.mass_at(snapshot.now) for usage in list(snapshot.learning.usage.values())]
    count = max(len(snapshot.corpus), 1)
    ceiling, found = lowest_tenth(masses, count), []
    for hit in idle:
        if (mass := hit.breakdown.mass) <= ceiling:
            lighter = sum(other < mass for other in masses)
            if mass > 1:
                lighter += count - len(masses)  # those never used
            breakdown = dataclasses.replace(
                hit.breakdown,
                dormant_days=int(idle_days(snapshot, hit.row)),
                mass_percentile=100 * lighter // count,
            )
            found.append(dataclasses.replace(hit, breakdown=breakdown))
    return found
