"""A read-only map from bytes to integers that costs no time to load and little memory."""

import mmap
from array import array
from bisect import bisect_left
from collections.abc import Iterable
from hashlib import blake2b
from pathlib import Path

from orrery.core.files import write_atomic

_ENTRY_BYTES = 12  # a 64-bit hash of the key and a 32-bit value


def _hash(key: bytes) -> int:
    return int.from_bytes(blake2b(key, digest_size=8).digest())


class Table:
    """Sorted key hashes followed by their values, searched in place."""

    def __init__(self, path: Path) -> None:
        with path.open("rb") as stream:
            view = memoryview(mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ))
        count, rest = divmod(len(view), _ENTRY_BYTES)
        if rest:
            raise ValueError(f"{path} is cut short")
        self._keys = view[: count * 8].cast("Q")
        self._values = view[count * 8 :].cast("I")

    def get(self, key: bytes) -> int | None:
        wanted = _hash(key)
        at = bisect_left(self._keys, wanted)
        return self._values[at] if at < len(self._keys) and self._keys[at] == wanted else None


def write_table(path: Path, items: Iterable[tuple[bytes, int]]) -> None:
    values = {_hash(key): value for key, value in items}
    keys = array("Q", sorted(values))
    write_atomic(path, keys.tobytes() + array("I", map(values.__getitem__, keys)).tobytes())
