"""Ranked lists with no gate: search, explore and the dormant notes."""

import numpy as np

from orrery.core.errors import OrreryError
from orrery.recall_core.candidates import SHORTLIST
from orrery.recall_core.details import add_details
from orrery.recall_core.query import literal
from orrery.recall_core.result import Hit
from orrery.recall_core.scoring import dormant, score
from orrery.recall_core.snapshot import Snapshot
from orrery.text.terms import terms

DIVERSITY = 0.9  # of explore, unless the user gives another
_POOL = 4  # explore chooses among this many times as many notes as it returns
_DORMANT_POOL = 200


def _likeness(snapshot: Snapshot, hits: list[Hit]) -> np.ndarray:
    """Measure how alike each two hits are, from 0 to 1."""
    if snapshot.encoder and all(hit.breakdown.embedded for hit in hits):
        rows = [hit.row for hit in hits]
        centres = snapshot.corpus.centres(snapshot.encoder.profile.dimensions).of(rows)
        return np.asarray(np.clip(snapshot.encoder.closeness(centres @ centres.T), 0, 1))
    words = [set(terms(f"{h.note.description} {snapshot.corpus.body(h.row)[:2000]}")) for h in hits]
    return np.array([[len(a & b) / max(len(a | b), 1) for b in words] for a in words])


def _diversify(snapshot: Snapshot, hits: list[Hit], count: int, diversity: float) -> list[Hit]:
    """Choose hits that differ from each other, by maximal marginal relevance."""
    margins = np.array([hit.breakdown.margin for hit in hits])
    relevance = (margins - margins.min()) / max(np.ptp(margins), 1e-9)
    likeness, chosen = _likeness(snapshot, hits), [0]
    while len(chosen) < min(count, len(hits)):
        worth = (1 - diversity) * relevance - diversity * likeness[:, chosen].max(axis=1)
        worth[chosen] = -np.inf
        chosen.append(int(worth.argmax()))
    return [hits[at] for at in chosen]


def search(
    snapshot: Snapshot, text: str, count: int, *, diversity: float = 0.0, only_dormant: bool = False
) -> list[Hit]:
    """List the `count` best notes for a text, with no gate. Superseded ones are marked."""
    query = literal(text)
    if not query.views:
        raise OrreryError("The query is empty. Give some words to look for.")
    if not 0 <= diversity <= 1:
        raise OrreryError("Diversity runs from 0 (the same as search) to 1.")
    if not snapshot.corpus.size:
        return []
    shortlist = max(count * _POOL, _DORMANT_POOL if only_dormant else SHORTLIST)
    scoring = score(snapshot, query, shortlist=shortlist)
    hits = [hit for hit in scoring.ranked() if not snapshot.is_foreign(hit.row)]
    if only_dormant:
        hits = dormant(snapshot, hits)
    if diversity and hits:
        hits = _diversify(snapshot, hits[: count * _POOL], count, diversity)
    add_details(snapshot, hits[:count], scoring.vector, scoring.measures.keywords.terms)
    return hits[:count]
