"""What recall reads of the index: postings, passages and each row's direction. It cannot write."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from orrery.notes.note import Note
from orrery.notes.rule_keys import Triggers
from orrery.text.encoder import Vector, unit

_COSINE = "1 - vec_distance_cosine(vec_int8(whole), vec_int8(?1))"

_EXACT_ROWS = 15_000  # up to here, every row is compared with the vector
_PRESELECTED = 1_000
_CHUNK = 1_024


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


def pack(vector: Vector) -> bytes:
    """Store a vector in eight bits a dimension, without its scale: only directions are compared."""
    scale = 127 / max(float(np.abs(vector).max()), 1e-12)
    return np.asarray(np.rint(vector * scale), np.int8).tobytes()


def unpack(data: bytes, dimensions: int) -> Vector:
    return np.frombuffer(data, np.int8).astype(np.float32).reshape(-1, dimensions)


class IndexReader:
    def __init__(self, rows: Callable[..., list[Any]]) -> None:
        self._rows = rows

    def postings(self, term: str, *, prefix: bool) -> tuple[NDArray[np.int64], NDArray[np.float32]]:
        """The notes, on any shelf, that hold `term`, and how often each does."""
        bounds = (term, term + "\U0010ffff") if prefix else (term + "=", term + ">")
        sql = (
            "SELECT term, count(*), group_concat(doc, ' ') FROM postings "
            "WHERE term >= ? AND term < ? GROUP BY term"
        )
        rows = self._rows(sql, *bounds)
        numbers = np.fromstring(" ".join([row[2] for row in rows]), np.int64, sep=" ")
        counts = np.array([int(row[0].rpartition("=")[2]) for row in rows], np.float32)
        return numbers, counts.repeat([row[1] for row in rows] or 0)

    def compare(self, numbers: Sequence[int], vector: Vector) -> list[tuple[int, float, bytes]]:
        """For each note, the cosine of its best key and its passages' mean token states."""
        sql = (
            f"SELECT note, max(CASE WHEN is_key THEN {_COSINE} END), "
            "CAST(group_concat(mean, '') AS BLOB) FROM passages "
            "WHERE note IN (SELECT value FROM json_each(?2)) AND whole NOT NULL GROUP BY note"
        )
        return self._rows(sql, pack(vector), str(list(numbers)))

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
        self._packed = packed  # the shelves' own objects: a copy would double what they take
        self._dimensions = dimensions

    def _unpacked(self, packed: list[bytes]) -> Vector:
        return unpack(b"".join(packed), self._dimensions)

    def of(self, rows: NDArray[np.int64] | list[int]) -> Vector:
        return unit(self._unpacked([self._packed[row] for row in np.asarray(rows).tolist()]))

    @functools.cached_property
    def _all(self) -> Vector:
        return unit(self._unpacked(self._packed))

    @functools.cached_property
    def _mean(self) -> Vector:
        spread = np.linspace(0, len(self._packed) - 1, _CHUNK).astype(np.int64)
        return unit(self.of(spread).mean(axis=0))

    def _signs(self, vectors: Vector) -> NDArray[np.uint64]:
        """One bit a dimension. All texts share a large part of their direction, so that goes."""
        own = vectors - np.outer(vectors @ self._mean, self._mean)
        bits = np.packbits(own > 0, axis=1)
        return np.pad(bits, ((0, 0), (0, -bits.shape[1] % 8))).view(np.uint64)

    @functools.cached_property
    def _all_signs(self) -> NDArray[np.uint64]:
        chunks = (self._packed[at : at + _CHUNK] for at in range(0, len(self._packed), _CHUNK))
        signs = np.concatenate([self._signs(self._unpacked(chunk)) for chunk in chunks])
        return np.ascontiguousarray(signs.T)

    def nearest(self, vector: Vector, count: int) -> list[int]:
        """Find the closest rows, in no order. On a very large shelf their signs preselect them."""
        if len(self._packed) <= _EXACT_ROWS:
            return highest(self._all @ vector, count)
        differing = np.bitwise_count(self._all_signs ^ self._signs(vector[None]).T)
        distances = differing.sum(axis=0, dtype=np.int32)
        preselected = max(_PRESELECTED, count)
        rows = np.argpartition(distances, preselected)[:preselected]
        found: list[int] = rows[highest(self.of(rows) @ vector, count)].tolist()
        return found
