"""Where a note came from."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from orrery.core.printing import clip
from orrery.notes.header import as_text

UNKNOWN = "unknown"
INSTRUCTIONS = "instructions"  # the source of a rule that quotes a file such as CLAUDE.md
QUOTE_KEY = "quote"
QUOTE_LIMIT = 4_000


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


@dataclass(frozen=True, slots=True)
class Quotation:
    """The lines of an instruction file that a rule rests on."""

    file: str  # from the project's root, or from `~`
    words: str


def read_quotation(provenance: Provenance, keys: Mapping[str, Any]) -> Quotation | None:
    words = as_text(keys.get(QUOTE_KEY))
    if provenance.source_type != INSTRUCTIONS or not provenance.source_ref or not words:
        return None
    return Quotation(re.sub(r":\d+$", "", provenance.source_ref), words)


def read_provenance(keys: Mapping[str, Any]) -> Provenance:
    """Read a note's source from Orrery's keys, or else from the client's."""
    kind, ref = as_text(keys.get("source_type")), as_text(keys.get("source_ref"))
    if not kind and (origin := as_text(keys.get("originsessionid"))):
        kind, ref = "session", origin
    return Provenance(kind or UNKNOWN, ref or None, as_text(keys.get("captured_at")) or None)


def timestamp(moment: float) -> str:
    return datetime.fromtimestamp(moment, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
