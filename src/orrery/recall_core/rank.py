"""Score each candidate, as the log-odds that it bears on the query, and set the bars to pass.

Every weight and bar is fitted: see docs/gate.md. The constants here only shape the features.
"""

import math

import numpy as np

from orrery.index.corpus import Corpus
from orrery.recall_core.candidates import Measures, Numbers
from orrery.recall_core.snapshot import Fit, Snapshot

_MIDDLE = 0.5  # closeness is centred here, which keeps the fitted bias small
_SMALL_SHELF = 16
_LARGE_SHELF = (100, 800)  # notes: from not large at all to as large as the fit can speak for
_SHORT_NOTE = (35, 150)  # terms: from wholly short to not short at all
_SHORT_REQUEST = 8  # words
# One number for how much a note resembles a query, and each part's value for an unrelated note.
# With a weight of its own for each part, the fit carries over to other projects less well.
_RESEMBLANCE = {"tokens": 1, "words": 1, "centre": 2}
_UNRELATED = {"tokens": 0.2, "words": 0.1, "centre": 0.3}
_IMAGINED_NOTES = 6  # unrelated ones, so that a shelf of one has a background too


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
    """Return a value for each candidate. `by_words` leaves out whatever needs the encoder."""
    ones = np.ones(len(found.rows))
    rivals = corpus.rivals(found.rows)
    least, most = _SHORT_NOTE
    shortness = np.log(most / corpus.lengths[found.rows].clip(least, most)) / math.log(most / least)
    shortness[found.rows >= len(corpus)] = 0  # a short section is as often a fragment as a fact
    # "Commit this" is all about committing; a long prompt may only mention it.
    brevity = min(_SHORT_REQUEST / max(found.word_count, 1), 1) ** 0.5
    channels = {"words": 1} if by_words else _RESEMBLANCE
    background = [share * _background(found, name, corpus) for name, share in channels.items()]
    shared = {
        "bias": ones,
        "words": found.words,
        # A prompt in the project's own vocabulary resembles every note, and that says nothing.
        "background": np.sum(background, axis=0),
        "act": (found.asked_for & found.among(found.on_subject)) * brevity,
        "sole": ones * (found.rows == found.keywords.sole),
        "question": ones * found.question,
        "cued": ones * found.cued,
        "short_note": shortness * ~found.cued,  # it offers less to match
        "short_on_small": shortness * np.log(np.maximum(_SMALL_SHELF / rivals, 1)),
        "large_shelf": np.log(rivals.clip(*_LARGE_SHELF) / _LARGE_SHELF[0]),
    }
    if by_words:
        return shared
    return shared | {
        "tokens": found.tokens,
        "passage": found.passage - _MIDDLE,
        "opening": found.opening - _MIDDLE,
        # Cues count only together: some single one is close to almost any everyday prompt.
        "centre": found.centre - _MIDDLE,
        "cross": ones * found.cross,
    }


def _weighted(values: dict[str, Numbers], fit: Fit) -> Numbers:
    weights = np.array([fit.weights[name] for name in values])
    return np.asarray(weights @ np.array(list(values.values())))


def scores(snapshot: Snapshot, found: Measures) -> Numbers:
    """Score each candidate. One that has no vectors yet is scored by its words alone."""
    corpus, weights = snapshot.corpus, snapshot.weights
    result = _weighted(features(corpus, found, by_words=False), weights.full)
    if not found.embedded.all():
        by_words = _weighted(features(corpus, found, by_words=True), weights.keyword)
        result = np.where(found.embedded, result, by_words)
    return result


def bars(snapshot: Snapshot, found: Measures) -> tuple[Numbers, Numbers]:
    """For each candidate, the bar for an entry and the lower one for a lead."""
    weights = snapshot.weights
    kinds = (weights.keyword.plain, weights.keyword.cued, weights.full.plain, weights.full.cued)
    table = np.array([(kind.entry, kind.lead) for kind in kinds])
    own = table[np.where(found.embedded, 2, 0) + found.cued]
    entry, lead = own.T + snapshot.settings.strictness
    return entry, lead
