"""Where Codex keeps a thread: filed by day or archived, perhaps compressed, perhaps in parts."""

import contextlib
import re
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO, cast

from orrery.core.files import bounded_lines
from orrery.hosts.reading import MISSHAPEN, Data, objects_in, open_lines, transcripts_in

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

SUFFIXES = (".jsonl", ".jsonl.zst")
_ARCHIVE = "archived_sessions"
_DAY_IN_NAME = re.compile(r"rollout-(\d{4})-(\d\d)-(\d\d)")
_ORDINAL = re.compile(rb'"ordinal": ?(\d{1,15})')
_HELD_IN_MEMORY = 32_000_000


def rollouts_in(home: Path) -> Iterator[str]:
    return transcripts_in([*home.glob("sessions/*/*/*/"), home / _ARCHIVE], *SUFFIXES)


def _home_of(path: str) -> Path | None:
    """Codex's folder; None for a rollout that was copied elsewhere."""
    places = (one for one in Path(path).parents[:4] if one.name in ("sessions", _ARCHIVE))
    return next((place.parent for place in places), None)


def neighbours(path: str) -> Iterator[str]:
    """The other rollouts of the same Codex."""
    home = _home_of(path)
    found = rollouts_in(home) if home else transcripts_in([Path(path).parent], *SUFFIXES)
    return (other for other in found if other != path)


def moved_to(path: str) -> str:
    """Where a rollout is now that was compressed or archived, or brought back from either."""
    name = Path(path).name.removesuffix(".zst")
    folders = [Path(path).parent]
    if (home := _home_of(path)) and (day := _DAY_IN_NAME.match(name)):
        folders += [home / _ARCHIVE, home.joinpath("sessions", *day.groups())]
    places = (folder / f"{name}{packing}" for folder in folders for packing in ("", ".zst"))
    return next((str(place) for place in places if place.is_file()), "")


@contextlib.contextmanager
def unpacked(path: str) -> Iterator[IO[bytes]]:
    """One file's lines. Raises OSError."""
    try:
        with zstd.open(path) if path.endswith(".zst") else open_lines(path) as stream:
            yield cast(IO[bytes], stream)
    except (zstd.ZstdError, EOFError) as error:
        raise OSError(0, "its compression is broken") from error


def meta_of(path: str) -> Data:
    """What a rollout's first row says of its thread; empty if that cannot be read."""
    with contextlib.suppress(OSError, *MISSHAPEN), unpacked(path) as stream:
        first = next(objects_in(stream), {})
        return dict(first.get("payload", first))
    return {}


def _earlier_part(path: str, seen: set[str]) -> tuple[str, int]:
    """The file that a reverted thread goes on from, and the number of its first row not kept.

    A fork points back too, but to another thread, which is read by itself.
    """
    meta = meta_of(path)
    with contextlib.suppress(*MISSHAPEN):
        base = meta["history_base"]
        endings = tuple(base["thread_id"] + suffix for suffix in SUFFIXES)
        for other in sorted(neighbours(path)):
            if other.endswith(endings) and other not in seen and meta_of(other)["id"] == meta["id"]:
                return other, int(base["end_ordinal_exclusive"])
    return "", 0


def open_thread(path: str) -> IO[bytes]:
    """A thread's lines from its first turn on, without the turns that were reverted."""
    parts = {path: sys.maxsize}
    earlier, end = _earlier_part(path, set(parts))
    while earlier:
        parts[earlier] = end
        earlier, end = _earlier_part(earlier, set(parts))
    if len(parts) == 1 and not path.endswith(".zst"):
        return open_lines(path)
    with contextlib.ExitStack() as on_failure:
        whole = on_failure.enter_context(tempfile.SpooledTemporaryFile(_HELD_IN_MEMORY))
        for part, end in reversed(parts.items()):
            with unpacked(part) as stream:
                for number, line in enumerate(bounded_lines(stream)):
                    ordinal = _ORDINAL.search(line, 0, 100)
                    if (int(ordinal[1]) if ordinal else number) >= end:
                        break
                    whole.write(line)
        whole.seek(0)
        on_failure.pop_all()
        return whole
