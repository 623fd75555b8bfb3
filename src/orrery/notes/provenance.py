"""Where a note came from."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from orrery.core.printing import clip
from orrery.notes.header import as_text

UNKNOWN = "unknown"


def _short(kind: str, ref: str) -> str:
    """A site's host, a file's name, or the start of an id."""
    if address := re.match(r"\w+://(?:[^/@]*@)?(?:www\.)?([^/:?#]+)", ref):
        return address[1]
    if kind == "session" or re.fullmatch(r"[0-9a-f-]{12,}", ref):
        return ref[:8]
    if kind == "file" or ref.startswith(("/", "~")):
        ref = re.split(r"[/\\]", ref.rstrip("/\\"))[-1]
    return clip(ref, 40)


@dataclass(frozen=True, slots=True)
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
        parts = (
            self.source_type,
            _short(self.source_type, self.source_ref or ""),
            (self.captured_at or "")[:10],
        )
        return " ".join(filter(None, parts)) if self.known else ""


def read_provenance(keys: Mapping[str, Any]) -> Provenance:
    """Read a note's source from Orrery's keys, or else from the client's."""
    kind, ref = as_text(keys.get("source_type")), as_text(keys.get("source_ref"))
    if not kind and (origin := as_text(keys.get("originsessionid"))):
        kind, ref = "session", origin
    return Provenance(kind or UNKNOWN, ref or None, as_text(keys.get("captured_at")) or None)


def timestamp(moment: float) -> str:
    return datetime.fromtimestamp(moment, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
