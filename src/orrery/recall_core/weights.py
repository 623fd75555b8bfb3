"""The fitted weights and thresholds. They are data: `benchmarks/fit_gate.py` writes gate.json."""

import functools
from dataclasses import dataclass
from pathlib import Path

from orrery.core.files import digest
from orrery.core.serializing import from_json, to_json

WEIGHTS_FILE = Path(__file__).with_name("gate.json")


@dataclass(frozen=True)
class Bars:
    """The scores from which a note is an entry, and a lead."""

    entry: float
    lead: float


@dataclass(frozen=True)
class Fit:
    weights: dict[str, float]  # by the names in `rank.features`
    plain: Bars
    cued: Bars  # cues lie closer to any prompt than passages do, so they have bars of their own


@dataclass(frozen=True)
class Weights:
    full: Fit
    keyword: Fit  # for a note that has no vectors

    @functools.cached_property
    def version(self) -> str:
        return digest(to_json([self.full, self.keyword]), 8)


@functools.cache
def shipped_weights() -> Weights:
    return from_json(Weights, WEIGHTS_FILE.read_bytes())
