"""A Recall, or a list of hits, as JSON data and as a listing for people."""

import dataclasses
from typing import NotRequired, TypedDict

from orrery.core.printing import one_line
from orrery.core.settings import Settings
from orrery.formatter.block import excerpt, gist
from orrery.formatter.reason import reason, reason_line
from orrery.notes.provenance import Provenance
from orrery.recall_core.result import Hit, Recall


class HitData(TypedDict):
    name: str
    path: str
    description: str
    shelf: str
    reason: str | None
    provenance: Provenance
    breakdown: dict[str, float | str]
    excerpt: str
    superseded_by: str | None
    warnings: list[str]
    heading: NotRequired[str]  # these two for a section of a long file
    line: NotRequired[int]
    via: NotRequired[list[str]]  # these three for an association
    via_entity: NotRequired[str | None]
    spread_score: NotRequired[float]


def hit_data(hit: Hit, settings: Settings) -> HitData:
    measured = dataclasses.asdict(hit.breakdown) | {"confidence": hit.breakdown.confidence}
    breakdown = {k: round(v, 4) if isinstance(v, float) else v for k, v in measured.items()}
    data: HitData = {
        "name": hit.note.name,
        "path": hit.note.path,
        "description": hit.note.description,
        "shelf": hit.shelf,
        "reason": reason(hit.breakdown, settings) if settings.expose_reason else None,
        "provenance": hit.note.provenance,
        "breakdown": {key: value for key, value in breakdown.items() if value is not None},
        "excerpt": excerpt(hit, 700),
        "superseded_by": hit.superseded_by,
        "warnings": hit.warnings,
    }
    if hit.section:
        data["heading"], data["line"] = hit.section.heading, hit.section.line
    if hit.via:
        data["via_entity"] = hit.breakdown.via_entity
        data["spread_score"] = breakdown["spread_score"]
        data["via"] = hit.via
    return data


def recall_data(recall: Recall, settings: Settings) -> dict[str, list[HitData]]:
    sections = recall.slots() | {"leads": recall.leads}
    return {name: [hit_data(hit, settings) for hit in hits] for name, hits in sections.items()}


def listing(hits: list[Hit], settings: Settings) -> str:
    lines = []
    for place, hit in enumerate(hits, 1):
        note = hit.note
        mark = f" (superseded by {one_line(hit.superseded_by, 60)})" if hit.superseded_by else ""
        summary = gist(hit, 140)
        lines.append(f"{place}. {one_line(note.name, 80)}{mark}: {summary}")
        facts = [
            f"source: {note.provenance.label}" if note.provenance.known else "",
            *(f"warning: {warning}" for warning in hit.warnings),
            f"file: {note.path} ({hit.shelf} shelf)",
            reason_line(hit.breakdown, settings) if settings.expose_reason else "",
        ]
        lines += [f"   {one_line(fact, 1_000)}" for fact in facts if fact]
    return "\n".join(lines) or "No note matches."
