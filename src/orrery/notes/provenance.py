"""Where a note came from."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from orrery.notes.header import as_text

UNKNOWN = "unknown"


@dataclass(frozen=True)
class Provenance:
    source_type: str = UNKNOWN
    source_ref: str | None = None
    captured_at: str | None = None

    @property
    def known(self) -> bool:
        return self.source_type.lower() not in ("", UNKNOWN)

    @property
    def label(self) -> str:
        """Type, short ref and day; empty when the source is unknown."""
        parts = (self.source_type, (self.source_ref or "")[:8], (self.captured_at or "")[:10])
        return " ".join(filter(None, parts)) if self.known else ""


def read_provenance(keys: Mapping[str, Any]) -> Provenance:
    kind, ref = as_text(keys.get("source_type")), as_text(keys.get("source_ref"))
    if not kind and (origin := as_text(keys.get("originsessionid"))):
        kind, ref = "session", origin
    return Provenance(kind or UNKNOWN, ref or None, as_text(keys.get("captured_at")) or None)


def timestamp(moment: float) -> str:
    return datetime.fromtimestamp(moment, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
