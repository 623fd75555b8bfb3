"""What recall reads of the index: postings, passages and each row's direction. It cannot write."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from orrery.notes.note import Note
from orrery.notes.rule_keys import Triggers
from orrery.text.encoder import Vector, unit

_COSINE = "1 - vec_distance_cosine(vec_int8(whole), vec_int8(?1))"


@dataclass(slots=True)
class Outline:
    """Of a file that is recalled by its sections."""

    lines: dict[str, tuple[int, int]]  # by a section's key, its first and last
    loaded_lines: int | None = None  # for a MEMORY.md: how many the client loads by itself


@dataclass(slots=True)
class IndexedNote:
    """A note, or a section of one, as the index knows it."""

    note: Note
    length: int
    cjk: bool
    first_seen: float
    id: int = 0
    stamp: str = ""
    has_secret: bool = False
    inferred: Triggers | None = None  # None if it gives no directions, or has triggers written
    forbids: bool = False  # its opening words, if it has inferred triggers
    outline: Outline | None = None
    section: str = ""  # a section's key; its `note` has only the path, the heading and the files


class Comparison(NamedTuple):
    """A vector's cosines with one note."""

    number: int
    key: float  # the best of its cues or, if it has none, of its passages
    passage: float  # the best
    opening: float  # its first passage, which begins with the description
    means: bytes  # the mean token state of each passage and cue


def pack(vector: Vector) -> bytes:
    """Store a vector in eight bits a dimension, without its scale: only directions are compared."""
    scale = 127 / max(float(np.abs(vector).max()), 1e-12)
    return np.asarray(np.rint(vector * scale), np.int8).tobytes()


def unpack(data: bytes, dimensions: int) -> Vector:
    return np.frombuffer(data, np.int8).astype(np.float32).reshape(-1, dimensions)


class IndexReader:
    def __init__(self, rows: Callable[..., list[Any]]) -> None:
        self._rows = rows

    def postings(
        self, shelves: Sequence[str], term: str, *, prefix: bool
    ) -> tuple[NDArray[np.int64], NDArray[np.float32]]:
        """The notes that hold `term`, and how often each does. Shelves go by their keys."""
        low, high = (term, term + "\U0010ffff") if prefix else (term + "=", term + ">")
        sql = (
            "SELECT term, count(*), group_concat(doc, ' ') FROM postings "
            "WHERE term >= ? AND term < ? GROUP BY term"
        )
        rows = [row for key in shelves for row in self._rows(sql, key + low, key + high)]
        numbers = np.fromstring(" ".join([row[2] for row in rows]), np.int64, sep=" ")
        counts = np.array([int(row[0].rpartition("=")[2]) for row in rows], np.float32)
        return numbers, counts.repeat([row[1] for row in rows] or 0)

    def compare(self, numbers: Sequence[int], vector: Vector) -> list[Comparison]:
        """Compare `vector` with the passages and cues of each note that has been embedded."""
        sql = (
            f"SELECT note, max(CASE WHEN is_key THEN {_COSINE} END), "
            f"max(CASE WHEN NOT is_key THEN {_COSINE} END), "
            f"max(CASE WHEN ordinal = 0 THEN {_COSINE} END), "
            "CAST(group_concat(mean, '') AS BLOB) FROM passages "
            "WHERE note IN (SELECT value FROM json_each(?2)) AND whole NOT NULL GROUP BY note"
        )
        rows = self._rows(sql, pack(vector), str(list(numbers)))
        return [
            Comparison(number, key, key if passage is None else passage, opening, means)
            for number, key, passage, opening, means in rows
            if key is not None and opening is not None
        ]

    def best_starts(self, number: int, vector: Vector) -> list[int]:
        """Where in the note's body the few passages closest to `vector` begin, best first."""
        sql = (
            "SELECT start FROM passages WHERE note = ?2 AND start >= 0 AND whole NOT NULL "
            f"ORDER BY {_COSINE} DESC LIMIT 3"
        )
        return [start for (start,) in self._rows(sql, pack(vector), number)]

    def body(self, number: int) -> str:
        found = self._rows("SELECT body FROM bodies WHERE note = ?", number)
        return found[0][0] if found else ""


def highest(scores: NDArray[np.floating], count: int) -> list[int]:
    """The places of the highest scores, in no order, leaving out zeros."""
    places = np.flatnonzero(scores)
    if len(places) > count:
        places = places[np.argpartition(scores[places], -count)[-count:]]
    found: list[int] = places.tolist()
    return found


class Centres:
    """A row that is not yet embedded is all zeros."""

    def __init__(self, packed: list[bytes], dimensions: int) -> None:
        self._vectors = unit(unpack(b"".join(packed), dimensions))

    def of(self, rows: NDArray[np.int64] | list[int]) -> Vector:
        return self._vectors[rows]

    def nearest(self, vector: Vector, count: int) -> list[int]:
        """Find the closest rows, in no order."""
        return highest(self._vectors @ vector, count)
