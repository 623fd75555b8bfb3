"""Let an update keep the secrets that its note already has, though the staged text holds none.

For each mask in the staged text, the item records where that very secret stands in the note.
A secret that the note does not have is never stored, so its mask is saved as it is.
"""

import itertools
import re
from collections.abc import Sequence

from orrery.text.secrets import MASK, redact, secret_spans

Origin = tuple[int, int] | None  # a span of the note's body


def _mask_contexts(masked: str) -> list[tuple[str, str]]:
    """For each mask, the nearest line above it, and its own line with the mask's place in it."""
    found, above = [], ""
    for line in masked.split("\n"):
        found += [(above, f"{place} {line.strip()}") for place in range(line.count(MASK))]
        above = line.strip() or above
    return found


def _masks(text: str) -> list[tuple[int, int]]:
    """The spans that are masks once `text` is redacted: its secrets, and masks typed as such."""
    secrets = secret_spans(text)
    typed = [match.span() for match in re.finditer(re.escape(MASK), text)]
    apart = [(a, b) for a, b in typed if not any(start < b and a < end for start, end in secrets)]
    return sorted([*secrets, *apart])


def _typed_masks(masked: str, earlier: str, earlier_origins: Sequence[Origin]) -> list[Origin]:
    """What each mask stood for in an earlier masked text, where its line leaves no doubt."""
    known = list(zip(_mask_contexts(earlier), earlier_origins, strict=False))
    found: list[Origin] = []
    for above, line in _mask_contexts(masked):
        alike = [origin for context, origin in known if context[1] == line]
        if len(alike) > 1:
            alike = [origin for context, origin in known if context == (above, line)]
        found.append(alike[0] if len(alike) == 1 else None)
    return found


def origins(new: str, old: str) -> list[Origin]:
    """For each mask of the redacted `new`, the span of `old` that it stands for."""
    old_spans = _masks(old)
    by_value = {old[start:end]: (start, end) for start, end in old_spans}
    guessed = _typed_masks(redact(new), redact(old), old_spans)
    return [
        guess if new[start:end] == MASK else by_value.get(new[start:end])
        for (start, end), guess in zip(_masks(new), guessed, strict=False)
    ]


def origins_after_edit(edited: str, before: str, known: Sequence[Origin]) -> list[Origin]:
    """The origins for a staged text that the user has edited. What they typed anew is new."""
    guessed = _typed_masks(redact(edited), before, known)
    return [
        guess if edited[start:end] == MASK else None
        for (start, end), guess in zip(_masks(edited), guessed, strict=False)
    ]


def restored(masked: str, known: Sequence[Origin], old: str) -> str:
    text, *rest = masked.split(MASK)
    for origin, piece in itertools.zip_longest(known[: len(rest)], rest):
        text += (old[origin[0] : origin[1]] if origin else MASK) + piece
    return text
