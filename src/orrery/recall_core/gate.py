"""Decide how high a note has to score to be shown."""

import math

import numpy as np

from orrery.recall_core.candidates import Measures, Numbers
from orrery.recall_core.snapshot import Snapshot

_LARGE_SHELF, _LONG_QUERY = 100, 40
_SHELF_SLOPE, _SHELF_CAP, _QUERY_SLOPE = 1.2, 2.5, 1.5
_SMALL_SHELF, _SMALL_SLOPE = 16, 0.6


def handicap(note_count: int, token_count: int) -> float:
    """More notes and longer queries give more chances of a match by accident; few notes, fewer."""
    crowd = min(_SHELF_SLOPE * math.log(max(note_count / _LARGE_SHELF, 1)), _SHELF_CAP)
    room = _SMALL_SLOPE * math.log(max(_SMALL_SHELF / max(note_count, 1), 1))
    return crowd - room + _QUERY_SLOPE * math.log(max(token_count / _LONG_QUERY, 1))


def bars(snapshot: Snapshot, found: Measures) -> Numbers:
    """The score that each candidate has to pass."""
    count, weights = len(snapshot.corpus), snapshot.weights
    token_count = len(found.embedding.tokens) if found.embedding else 0
    by_meaning = weights.full_threshold + handicap(count, token_count)
    by_words = weights.keyword_threshold + handicap(count, 0)
    return np.where(found.embedded, by_meaning, by_words) + snapshot.settings.strictness
