"""Decide how high a note has to score: to be an entry, and to be a lead."""

import numpy as np

from orrery.index.corpus import Corpus, Rows
from orrery.recall_core.candidates import Measures, Numbers
from orrery.recall_core.snapshot import Snapshot

# No labelled shelf is much larger than this, so the rise beyond it is set by hand.
_LARGE_SHELF, _SLOPE, _CAP = 100, 1.2, 2.5
_SECTION_RISE = 0.4  # a note that is cut up has several tries; see benchmarks/long_file.py


def crowding(corpus: Corpus, rows: Rows) -> Numbers:
    """More notes give more chances of a match by accident."""
    rise = np.minimum(_SLOPE * np.log(np.maximum(corpus.rivals(rows) / _LARGE_SHELF, 1)), _CAP)
    return np.asarray(rise + _SECTION_RISE * (rows >= len(corpus)))


def bars(snapshot: Snapshot, found: Measures) -> tuple[Numbers, Numbers]:
    """For each candidate, the bar for an entry and the lower one for a lead."""
    weights = snapshot.weights
    kinds = (weights.keyword.plain, weights.keyword.cued, weights.full.plain, weights.full.cued)
    table = np.array([(kind.entry, kind.lead) for kind in kinds])
    own = table[np.where(found.embedded, 2, 0) + found.cued]
    entry, lead = own.T + crowding(snapshot.corpus, found.rows) + snapshot.settings.strictness
    return entry, lead
