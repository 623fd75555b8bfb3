"""The fitted weights and thresholds. They are data: `benchmarks/fit_gate.py` writes gate.json."""

import functools
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from orrery.core.files import digest
from orrery.core.serializing import from_json, to_json

WEIGHTS_FILE = Path(__file__).with_name("gate.json")

# Cues and passages lie at different distances from a prompt, so each kind has its own weights.
FULL_FEATURES = (
    *("tokens", "words", "cross", "question"),
    *("passage_best", "passage_centre", "passage_bias"),
    *("cue_best", "cue_centre", "cue_bias"),
)

KEYWORD_FEATURES = ("words", "question", "cued", "bias")


@dataclass(frozen=True)
class Fit:
    weights: dict[str, float]
    threshold: float


class Weights:
    def __init__(self, full: Fit, keyword: Fit) -> None:
        self.full = np.array([full.weights[name] for name in FULL_FEATURES])
        self.keyword = np.array([keyword.weights[name] for name in KEYWORD_FEATURES])
        self.full_threshold = full.threshold
        self.keyword_threshold = keyword.threshold
        self.version = digest(to_json([full, keyword]), 8)


@functools.cache
def shipped_weights() -> Weights:
    return Weights(**from_json(dict[str, Fit], WEIGHTS_FILE.read_bytes()))
