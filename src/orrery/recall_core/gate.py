"""Decide how high a note has to score: to be an entry, and to be a lead."""

import math

import numpy as np

from orrery.recall_core.candidates import Measures, Numbers
from orrery.recall_core.snapshot import Snapshot

# No labelled shelf is much larger than this, so the rise beyond it is set by hand.
_LARGE_SHELF, _SLOPE, _CAP = 100, 1.2, 2.5


def crowding(note_count: int) -> float:
    """More notes give more chances of a match by accident."""
    return min(_SLOPE * math.log(max(note_count / _LARGE_SHELF, 1)), _CAP)


def bars(snapshot: Snapshot, found: Measures) -> tuple[Numbers, Numbers]:
    """For each candidate, the bar for an entry and the lower one for a lead."""
    weights = snapshot.weights
    kinds = (weights.keyword.plain, weights.keyword.cued, weights.full.plain, weights.full.cued)
    table = np.array([(kind.entry, kind.lead) for kind in kinds])
    own = table[np.where(found.embedded, 2, 0) + found.cued]
    entry, lead = own.T + crowding(snapshot.corpus.size) + snapshot.settings.strictness
    return entry, lead
