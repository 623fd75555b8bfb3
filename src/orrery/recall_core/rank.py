"""Score each candidate, as the log-odds that it bears on the query, and set the bars to pass."""

import math

import numpy as np

from orrery.index.corpus import Corpus, Rows
from orrery.recall_core.candidates import Measures, Numbers
from orrery.recall_core.snapshot import Fit, Snapshot

_MIDDLE = 0.5  # closeness is centred here, which keeps the fitted bias small
_SMALL_SHELF = 16
_SHORT_NOTE = (35, 150)  # terms: from wholly short to not short at all
_SECTION_SHORTNESS = 0.5  # a short section is as often a fragment as a whole fact
_SHORT_REQUEST = 8  # words
# A prompt that is just a rare name has too few words to pass otherwise. Too few labelled prompts
# are of that kind for a fit.
_SOLE_BONUS = 5.0
# One number for how much a note resembles a query, and its value for an unrelated note.
_RESEMBLANCE = {"tokens": 4, "words": 3, "best": 7, "centre": 7}
_UNRELATED = {"tokens": 0.2, "words": 0.1, "best": 0.25, "centre": 0.3}
_IMAGINED_NOTES = 6  # unrelated ones, so that a shelf of one has a background too

# No labelled shelf is much larger than this, so the rise beyond it is set by hand.
_LARGE_SHELF = 100
_SLOPE = 1.2
_CAP = 2.5
_SECTION_RISE = 0.4  # a note that is cut up has several tries; see benchmarks/long_file.py


def _background(found: Measures, channel: str, corpus: Corpus) -> Numbers:
    """For each candidate, the mean of one channel over the rest of the shelf."""
    values: Numbers = getattr(found, channel)
    known = found.embedded | (channel == "words")
    drawn = values[known & found.sampled]
    # The candidates were picked for their high values; a sample stands for all the other notes.
    usual = drawn.mean() if len(drawn) else _UNRELATED[channel]
    shares = corpus.shares[found.rows]
    total = values[known] @ shares[known] + usual * (corpus.total_share - shares[known].sum())
    others = total - values * shares + _IMAGINED_NOTES * _UNRELATED[channel]
    return np.asarray(others / (corpus.total_share - shares + _IMAGINED_NOTES))


def features(corpus: Corpus, found: Measures, *, by_words: bool) -> dict[str, Numbers]:
    """A value for each candidate. `by_words` leaves out whatever needs the encoder."""
    ones = np.ones(len(found.rows))
    least, most = _SHORT_NOTE
    shortness = np.log(most / corpus.lengths[found.rows].clip(least, most)) / math.log(most / least)
    shortness[found.rows >= len(corpus)] *= _SECTION_SHORTNESS
    # "Commit this" is all about committing; a long prompt may only mention it.
    brevity = min(_SHORT_REQUEST / max(found.word_count, 1), 1) ** 0.5
    shared = {
        "bias": ones,
        "words": found.words,
        "act": found.governs * brevity,
        "question": ones * found.question,
        "cued": ones * found.cued,
        "short_note": shortness * ~found.cued,  # it offers less to match, rightly or by accident
        "small_shelf": np.log(np.maximum(_SMALL_SHELF / corpus.rivals(found.rows), 1)),
    }
    if by_words:
        return shared | {"background": _background(found, "words", corpus)}
    background = [
        weight * _background(found, name, corpus) for name, weight in _RESEMBLANCE.items()
    ]
    return shared | {
        # A prompt in the project's own vocabulary resembles every note, and that says nothing.
        "background": np.sum(background, axis=0),
        "tokens": found.tokens,
        "best": found.best - _MIDDLE,
        "centre": found.centre - _MIDDLE,
        "cue_centre": (found.centre - _MIDDLE) * found.cued,
        "cross": ones * found.cross,
    }


def _weighted(values: dict[str, Numbers], fit: Fit) -> Numbers:
    weights = np.array([fit.weights[name] for name in values])
    return np.asarray(weights @ np.array(list(values.values())))


def sole_bonus(found: Measures) -> Numbers:
    """Return the bonus of the only note that has a query's rare name."""
    return np.where(found.rows == found.keywords.sole, _SOLE_BONUS, 0.0)


def scores(snapshot: Snapshot, found: Measures) -> Numbers:
    """Score each candidate. One that has no vectors yet is scored by its words alone."""
    corpus, weights = snapshot.corpus, snapshot.weights
    result = _weighted(features(corpus, found, by_words=False), weights.full)
    if not found.embedded.all():
        by_words = _weighted(features(corpus, found, by_words=True), weights.keyword)
        result = np.where(found.embedded, result, by_words)
    return result + sole_bonus(found)


def crowding(corpus: Corpus, rows: Rows) -> Numbers:
    """Return how far the bars rise for each row: more notes give more matches by accident."""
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
