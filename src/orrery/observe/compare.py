"""The four ways to ask, side by side."""

from collections import Counter
from typing import Any

from orrery.formatter.block import render
from orrery.formatter.data import hit_data
from orrery.formatter.reason import is_dominance_artifact, reason
from orrery.plain import one_line
from orrery.recall_core.memory import Memory
from orrery.recall_core.query import from_prompt
from orrery.recall_core.result import Hit
from orrery.recall_core.search import DIVERSITY, search
from orrery.recall_core.slots import Context, recall

MODES = ("search", "explore", "dormant", "recall")
_OVERLAP_WARNING = 0.6


def _row(memory: Memory, hit: Hit, *, verbose: bool) -> dict[str, Any]:
    why, settings = hit.breakdown, memory.scope.settings
    row = {
        "name": hit.note.name,
        "path": hit.note.path,
        "source": hit.note.provenance.label or "unknown",
        "mass": round(why.mass, 2),
        "closeness": round(why.closeness, 2),
        "reason": reason(why, settings),
    }
    return row | {"breakdown": hit_data(hit, settings)["breakdown"]} if verbose else row


def _dominance_warnings(memory: Memory, hits: list[Hit]) -> list[str]:
    settings, found = memory.scope.settings, []
    for place, hit in enumerate(hits[:3]):
        why = hit.breakdown
        heavy_top = place == 0 and why.mass > settings.reason_dominance_mass_threshold
        if heavy_top or is_dominance_artifact(why, settings):
            found.append(
                f"possible dominance: {hit.note.name} is ranked {place + 1} with mass "
                f"{why.mass:.1f} at closeness {why.closeness:.2f}"
            )
    return found


def compare(memory: Memory, text: str, count: int, *, verbose: bool) -> dict[str, Any]:
    """Holds no time or timing, so that two runs can be diffed."""
    found = recall(memory, from_prompt(text), Context())
    lists = {
        "search": search(memory, text, count),
        "explore": search(memory, text, count, diversity=DIVERSITY),
        "dormant": search(memory, text, count, only_dormant=True),
        "recall": render(found, memory.scope.settings).recall.hits(),
    }
    searched, explored = ({hit.row for hit in lists[mode]} for mode in MODES[:2])
    overlap = len(searched & explored) / max(len(searched), 1)
    warnings = _dominance_warnings(memory, lists["search"])
    if overlap >= _OVERLAP_WARNING:
        cause = "the shelf is small" if len(memory.corpus) < 2 * count else "exploring adds little"
        warnings.append(f"search and explore overlap by {overlap:.0%}: {cause}")
    sources = {h.row: h.note.provenance.source_type for hits in lists.values() for h in hits}
    return {
        "query": text,
        **{mode: [_row(memory, h, verbose=verbose) for h in hits] for mode, hits in lists.items()},
        "overlap": round(overlap, 2),
        "warnings": warnings,
        "sources": dict(sorted(Counter(sources.values()).items())),
    }


def cell(row: dict[str, Any]) -> str:
    lines = [
        row["name"],
        f"{row['source']} · mass {row['mass']:.2f} · closeness {row['closeness']:.2f}",
        row["reason"],
        " ".join(f"{key}={value}" for key, value in row.get("breakdown", {}).items()),
    ]
    return "\n".join(one_line(line, 400) for line in lines if line)
