"""The direction of each row's meaning, and the rows that lie nearest to a vector."""

import functools

import numpy as np
from numpy.typing import NDArray

from orrery.index.reader import unpack
from orrery.text.encoder import Vector, unit

_EXACT_ROWS = 15_000  # up to here, every row is compared with the vector
_PRESELECTED = 1_000
_CHUNK = 1_024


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
        """In no order. On a very large shelf, only rows whose signs agree most are compared."""
        if len(self._packed) <= _EXACT_ROWS:
            return highest(self._all @ vector, count)
        differing = np.bitwise_count(self._all_signs ^ self._signs(vector[None]).T)
        distances = differing.sum(axis=0, dtype=np.int32)
        preselected = max(_PRESELECTED, count)
        rows = np.argpartition(distances, preselected)[:preselected]
        found: list[int] = rows[highest(self.of(rows) @ vector, count)].tolist()
        return found
