"""The only way by which Orrery changes a file on a shelf."""

import contextlib
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from orrery.core.errors import OrreryError
from orrery.core.files import write_atomic
from orrery.notes.locking import exclusive
from orrery.notes.note import SIZE_LIMIT, read_bytes
from orrery.notes.revisions import OUTSIDE, USER, Revisions, revision_of


@dataclass
class OpenFile:
    """A file under its lock. `data` is None when it does not exist."""

    path: Path
    data: bytes | None
    _revisions: Revisions

    @property
    def revision(self) -> str:
        return revision_of(self.data)

    def write(
        self, data: bytes | None, name: str = "", author: str = USER, mode: int | None = None
    ) -> None:
        """Replace the file, or delete it for None. What it held is kept first."""
        if data == self.data:
            return
        if max(len(data or b""), len(self.data or b"")) > SIZE_LIMIT:
            raise OrreryError(f"{self.path} is or would be over 1 MB. Split it first.")
        self._revisions.keep(str(self.path), self.data, OUTSIDE, time.time(), name)
        if not self._revisions.db.on_disk:
            raise OrreryError("Earlier revisions cannot be kept. Free some disk and try again.")
        if data is None:
            self.path.unlink()
        else:
            write_atomic(self.path, data, mode)
        self.data = data
        self._revisions.keep(str(self.path), data, author, time.time(), name)


@contextlib.contextmanager
def open_for_change(home: Path, revisions: Revisions, path: Path) -> Iterator[OpenFile]:
    """Lock a file and read it, so that it can be replaced without losing another's write."""
    try:
        with exclusive(home, path):
            yield OpenFile(path, read_bytes(path), revisions)
    except OSError as error:
        raise OrreryError(
            f"Could not write {path}: {error.strerror}. Nothing was lost; check the disk's free "
            "space and the folder's permissions, then try again."
        ) from error
