"""SQLite files that threads and processes share, and that outlive damage and full disks."""

import contextlib
import fcntl
import os
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import apsw

from orrery.core.errors import OrreryError
from orrery.core.files import is_writable

DAMAGE = (apsw.CorruptError, apsw.NotADBError)
_UNWRITABLE = (apsw.FullError, apsw.ReadOnlyError, apsw.CantOpenError, apsw.IOError, OSError)
_BUSY_MS = 10_000
_SIDE_FILES = ("-wal", "-shm")


class Database:
    """One connection writes and one reads, so a reader never waits for a writer.

    `migrations[n]` leads from version n to n + 1. A damaged file is set aside, or deleted if it
    is `derived`. A file that cannot be written is copied into memory and used from there.
    """

    def __init__(
        self,
        path: Path,
        migrations: Sequence[str],
        *,
        derived: bool = False,
        extend: Callable[[apsw.Connection], None] = lambda _: None,
    ) -> None:
        self.path, self._migrations, self._derived, self._extend = path, migrations, derived, extend
        self._write_lock, self._read_lock = threading.RLock(), threading.RLock()
        self._writing_thread: int | None = None
        self._damaged = self._failing = self.was_set_aside = False
        self._inode: int | None = None
        self.opened = 0  # counts openings, so that caches know when to start afresh
        self._open()

    @property
    def on_disk(self) -> bool:
        return self._inode is not None

    def _open(self) -> None:
        self.opened += 1
        self._inode, self._opened_at = None, time.monotonic()
        if not self._failing and is_writable(self.path.parent):
            with contextlib.suppress(*_UNWRITABLE):
                self._open_file()
        if self._inode is None:
            self._writer = self._reader = self._copy_into_memory()
            self._read_lock = self._write_lock
        self._damaged = self._failing = False

    def _connect(self, name: str) -> apsw.Connection:
        connection = apsw.Connection(name)
        connection.set_busy_timeout(_BUSY_MS)
        self._extend(connection)
        return connection

    def _open_file(self) -> None:
        folder = os.open(self.path.parent, os.O_RDONLY)
        try:
            fcntl.flock(folder, fcntl.LOCK_EX)  # only one process creates or replaces the file
            if self._damaged:
                self._discard()
            try:
                self._connect_file()
            except DAMAGE:
                self._discard()
                self._connect_file()
        finally:
            os.close(folder)

    def _connect_file(self) -> None:
        if not self.path.exists() or not self.path.stat().st_size:
            self._discard()  # a log left over from a deleted file would poison the new one
        self._make_private()
        writer = self._connect(str(self.path))
        try:
            writer.pragma("journal_mode", "wal")
            writer.pragma("synchronous", "normal")
            writer.pragma("secure_delete", "on")
            self._migrate(writer)
        except BaseException:
            writer.close(force=True)
            raise
        self._writer, self._reader = writer, self._connect(str(self.path))
        self._reader.pragma("query_only", "on")
        self._read_lock = threading.RLock()
        self._inode = self.path.stat().st_ino

    def _make_private(self) -> None:
        """Close the files to other users. SQLite gives new side files the mode of the main one."""
        # An existing file is not opened: closing it would drop this process's SQLite locks.
        with contextlib.suppress(FileExistsError):
            self.path.touch(0o600, exist_ok=False)
        for suffix in ("", *_SIDE_FILES):
            with contextlib.suppress(FileNotFoundError):
                path = Path(f"{self.path}{suffix}")
                if (mode := path.stat().st_mode) & 0o077:
                    path.chmod(mode & 0o700)

    def _copy_into_memory(self) -> apsw.Connection:
        flags = apsw.SQLITE_OPEN_READONLY | apsw.SQLITE_OPEN_URI
        for option in ("mode=ro", "immutable=1"):
            memory = self._connect(":memory:")
            with contextlib.suppress(apsw.Error):
                source = apsw.Connection(f"{self.path.as_uri()}?{option}", flags=flags)
                with contextlib.closing(source), memory.backup("main", source, "main") as backup:
                    backup.step()
                self._migrate(memory)
                return memory
        memory = self._connect(":memory:")
        self._migrate(memory)
        return memory

    def _migrate(self, connection: apsw.Connection) -> None:
        version = connection.pragma("user_version")
        if version > len(self._migrations):
            raise OrreryError(f"{self.path} was written by a newer Orrery. Update the plugin.")
        for number, script in enumerate(self._migrations[version:], version + 1):
            with connection:
                connection.execute(script).fetchall()
                connection.pragma("user_version", number)

    def _discard(self) -> None:
        keep = not self._derived and self.path.exists()
        if keep:
            self._make_private()
        self.was_set_aside |= keep
        aside = f"{self.path}.damaged-{time.time_ns()}"
        for suffix in ("", *_SIDE_FILES):
            with contextlib.suppress(FileNotFoundError):
                if keep and suffix != "-shm":
                    os.rename(f"{self.path}{suffix}", aside + suffix)
                else:
                    os.unlink(f"{self.path}{suffix}")

    def revive(self) -> None:
        """Open again if the file was damaged, deleted or replaced, or its disk was full."""
        if self.is_sound():
            return
        with self._write_lock, self._read_lock:
            if self.is_sound():
                return
            self._damaged = self._damaged and self._same_file()
            self._close()
            self._open()

    def _same_file(self) -> bool:
        try:
            found = os.stat(self.path)
        except OSError:
            return False
        return found.st_ino == self._inode and found.st_size > 0

    def is_sound(self) -> bool:
        if self._damaged or self._failing:
            return False
        if self.on_disk:
            return self._same_file()
        return time.monotonic() - self._opened_at < 60 or not is_writable(self.path.parent)

    def mark_damaged(self) -> None:
        self._damaged = True

    def _run(self, connection: apsw.Connection, sql: str, values: Sequence[Any]) -> list[Any]:
        try:
            return connection.execute(sql, values).fetchall()
        except DAMAGE:
            self._damaged = True
            raise
        except (apsw.FullError, apsw.ReadOnlyError, apsw.IOError):
            self._failing = True
            raise

    def rows(self, sql: str, *values: Any) -> list[Any]:
        if self._writing_thread == threading.get_ident():
            return self._run(self._writer, sql, values)
        with self._read_lock:
            return self._run(self._reader, sql, values)

    def value(self, sql: str, *values: Any) -> Any:
        """The first column of the first row, or None."""
        found = self.rows(sql, *values)
        return found[0][0] if found else None

    def write(self, sql: str, *values: Any) -> list[Any]:
        with self._write_lock:
            return self._run(self._writer, sql, values)

    @contextlib.contextmanager
    def transaction(self) -> Iterator[None]:
        with self._write_lock:
            if self._writing_thread is not None:
                yield
                return
            self.write("BEGIN IMMEDIATE")
            self._writing_thread = threading.get_ident()
            try:
                yield
                self.write("COMMIT")
            finally:
                self._writing_thread = None
                if self._writer.in_transaction:
                    self._writer.execute("ROLLBACK")

    def scrub(self) -> None:
        """Leave no deleted text behind in free pages or the write-ahead log."""
        self.write("VACUUM")
        self.empty_log()

    def empty_log(self) -> None:
        self.write("PRAGMA wal_checkpoint(TRUNCATE)")

    def _close(self) -> None:
        for connection in (self._reader, self._writer):
            with contextlib.suppress(apsw.Error):
                connection.close(force=True)

    def close(self) -> None:
        with self._write_lock, self._read_lock:
            self._close()


def set_aside_files(home: Path) -> list[Path]:
    """List the damaged databases that were kept for the user."""
    return sorted(p for p in home.glob("*.damaged-*") if not p.name.endswith(_SIDE_FILES))
