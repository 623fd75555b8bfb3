"""The four ways to ask, side by side."""

from collections import Counter
from typing import Any, TypedDict

from orrery.core.settings import Settings
from orrery.formatter.block import render
from orrery.formatter.data import hit_data
from orrery.formatter.reason import is_dominance_artifact, reason
from orrery.recall_core.choosing import WindowState
from orrery.recall_core.pipeline import recall
from orrery.recall_core.query import from_prompt
from orrery.recall_core.result import Hit
from orrery.recall_core.search import DIVERSITY, search
from orrery.recall_core.snapshot import Snapshot

MODES = ("search", "explore", "dormant", "recall")
_OVERLAP_WARNING = 0.6


class Comparison(TypedDict):
    query: str
    search: list[dict[str, Any]]
    explore: list[dict[str, Any]]
    dormant: list[dict[str, Any]]
    recall: list[dict[str, Any]]
    overlap: float
    warnings: list[str]
    sources: dict[str, int]


def _row(settings: Settings, hit: Hit, *, verbose: bool) -> dict[str, Any]:
    why = hit.breakdown
    row = {
        "name": hit.note.name,
        "path": hit.note.path,
        "source": hit.note.provenance.label or "unknown",
        "mass": round(why.mass, 2),
        "closeness": round(why.closeness, 2),
        "reason": reason(why, settings),
    }
    return row | {"breakdown": hit_data(hit, settings)["breakdown"]} if verbose else row


def _dominance_warnings(settings: Settings, hits: list[Hit]) -> list[str]:
    found = []
    for place, hit in enumerate(hits[:3]):
        why = hit.breakdown
        heavy_top = place == 0 and why.mass > settings.reason_dominance_mass_threshold
        if heavy_top or is_dominance_artifact(why, settings):
            found.append(
                f"possible dominance: {hit.note.name} is ranked {place + 1} with mass "
                f"{why.mass:.1f} at closeness {why.closeness:.2f}"
            )
    return found


def compare(snapshot: Snapshot, text: str, count: int, *, verbose: bool) -> Comparison:
    """Holds no time or timing, so that two runs can be diffed."""
    found = recall(snapshot, from_prompt(text), WindowState())
    lists = {
        "search": search(snapshot, text, count),
        "explore": search(snapshot, text, count, diversity=DIVERSITY),
        "dormant": search(snapshot, text, count, only_dormant=True),
        "recall": render(found, snapshot.settings).recall.hits(),
    }
    searched, explored = ({hit.row for hit in lists[mode]} for mode in MODES[:2])
    overlap = len(searched & explored) / max(len(searched), 1)
    warnings = _dominance_warnings(snapshot.settings, lists["search"])
    if overlap >= _OVERLAP_WARNING:
        cause = (
            "the shelf is small" if len(snapshot.corpus) < 2 * count else "exploring adds little"
        )
        warnings.append(f"search and explore overlap by {overlap:.0%}: {cause}")
    sources = {h.row: h.note.provenance.source_type for hits in lists.values() for h in hits}
    rows = {
        mode: [_row(snapshot.settings, hit, verbose=verbose) for hit in lists[mode]]
        for mode in MODES
    }
    return {
        "query": text,
        "search": rows["search"],
        "explore": rows["explore"],
        "dormant": rows["dormant"],
        "recall": rows["recall"],
        "overlap": round(overlap, 2),
        "warnings": warnings,
        "sources": dict(sorted(Counter(sources.values()).items())),
    }
