"""What the readers of all clients' transcripts share."""

import contextlib
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from orrery.core.files import bounded_lines
from orrery.core.serializing import parse_foreign_json

# What a row of an unexpected shape raises on the way through it.
MISSHAPEN = (ValueError, LookupError, TypeError, AttributeError)


def transcripts_in(folders: Iterable[Path]) -> Iterator[str]:
    for folder in folders:
        with contextlib.suppress(OSError):
            yield from (
                f"{folder}/{name}" for name in os.listdir(folder) if name.endswith(".jsonl")
            )


def first_row(path: str) -> Any:
    with open(path, "rb") as stream:
        return parse_foreign_json(next(bounded_lines(stream), b""))
