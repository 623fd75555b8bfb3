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
    """More notes and longer queries both give more chances of a match by accident."""
    crowd = min(_SHELF_SLOPE * math.log(max(note_count / _LARGE_SHELF, 1)), _SHELF_CAP)
    return crowd + _QUERY_SLOPE * math.log(max(token_count / _LONG_QUERY, 1))
