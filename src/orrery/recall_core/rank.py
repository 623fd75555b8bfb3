"""Score each candidate: the log-odds that it bears on the query, before any bar is set."""

import math

import numpy as np
from numpy.typing import NDArray

from orrery.recall_core.candidates import Measures, Numbers
from orrery.recall_core.snapshot import Snapshot

_FEW_NOTES = 10
_SOLE_BONUS = 3.0  # a prompt that is just a rare name has too few words to pass otherwise

_SHORT_NOTE = (35, 150)  # terms: from the whole allowance to none

_SHORT_ALLOWANCE, _QUESTION_ALLOWANCE = 3.0, 1.5


def allowance(lengths: NDArray[np.float32], *, question: bool) -> NDArray[np.float64]:
    """For notes shorter than the weights were fitted on, which offer fewer words and passages to
    match, rightly or by accident. A question to such a note is no sign against it, either."""
    least, most = _SHORT_NOTE
    shortness = np.log(most / lengths.clip(least, most), dtype=np.float64) / math.log(most / least)
    return np.asarray(shortness * (_SHORT_ALLOWANCE + _QUESTION_ALLOWANCE * question))


def scores(snapshot: Snapshot, found: Measures) -> Numbers:
    """A note that has no vectors yet is scored by its words alone."""
    lift = allowance(snapshot.corpus.lengths[found.rows], question=found.question)
    lift[found.cued] = 0  # a short note has as many cues as a long one
    by_meaning = found.full_features() @ snapshot.weights.full + lift
    # BM25 already allows for a shelf full of short notes.
    share = min(_FEW_NOTES / max(len(snapshot.corpus), 1), 1)
    by_words = found.keyword_features() @ snapshot.weights.keyword + lift * share
    result: Numbers = np.where(found.embedded, by_meaning, by_words)
    result[found.rows == found.keywords.sole] += _SOLE_BONUS
    return result
