"""The logistic gate. Its weights are data: `benchmarks/fit_gate.py` writes gate.json."""

import functools
import math
from pathlib import Path

import msgspec
import numpy as np
from numpy.typing import NDArray

from orrery.files import digest

WEIGHTS_FILE = Path(__file__).with_name("gate.json")

# Cues and passages lie at different distances from a prompt, so each kind has its own weights.
FULL_FEATURES = (
    *("tokens", "words", "cross", "question"),
    *("passage_best", "passage_centre", "passage_bias"),
    *("cue_best", "cue_centre", "cue_bias"),
)
KEYWORD_FEATURES = ("words", "question", "cued", "bias")

_LARGE_SHELF, _LONG_QUERY = 100, 40
_SHELF_SLOPE, _SHELF_CAP, _QUERY_SLOPE = 1.2, 2.5, 1.5
_SMALL_SHELF, _SMALL_SLOPE = 16, 0.6
_SHORT_NOTE = (35, 150)  # terms: from the whole allowance to none
_SHORT_ALLOWANCE, _QUESTION_ALLOWANCE = 3.0, 1.5


class Fit(msgspec.Struct, frozen=True):
    weights: dict[str, float]
    threshold: float


class Gate:
    """Scores are margins: log-odds above the threshold."""

    def __init__(self, full: Fit, keyword: Fit) -> None:
        self._full = np.array([full.weights[name] for name in FULL_FEATURES])
        self._keyword = np.array([keyword.weights[name] for name in KEYWORD_FEATURES])
        self._thresholds = full.threshold, keyword.threshold
        self.version = digest(msgspec.json.encode([full, keyword]), 8)

    def full(self, features: NDArray[np.float64]) -> NDArray[np.float64]:
        return np.asarray(features @ self._full - self._thresholds[0])

    def keyword(self, features: NDArray[np.float64]) -> NDArray[np.float64]:
        return np.asarray(features @ self._keyword - self._thresholds[1])


@functools.cache
def shipped_gate() -> Gate:
    return Gate(**msgspec.json.decode(WEIGHTS_FILE.read_bytes(), type=dict[str, Fit]))


def handicap(note_count: int, token_count: int) -> float:
    """More notes and longer queries give more chances of a match by accident; few notes, fewer."""
    crowd = min(_SHELF_SLOPE * math.log(max(note_count / _LARGE_SHELF, 1)), _SHELF_CAP)
    room = _SMALL_SLOPE * math.log(max(_SMALL_SHELF / max(note_count, 1), 1))
    return crowd - room + _QUERY_SLOPE * math.log(max(token_count / _LONG_QUERY, 1))


def allowance(lengths: NDArray[np.float32], *, question: bool) -> NDArray[np.float64]:
    """For notes shorter than the weights were fitted on, which offer fewer words and passages to
    match, rightly or by accident. A question to such a note is no sign against it, either."""
    least, most = _SHORT_NOTE
    shortness = np.log(most / lengths.clip(least, most), dtype=np.float64) / math.log(most / least)
    return np.asarray(shortness * (_SHORT_ALLOWANCE + _QUESTION_ALLOWANCE * question))
