"""Keep one shelf's rows in step with its files: keywords first, vectors after."""

import contextlib
import itertools
import math
import os
import sys
import threading
import time
import weakref
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from orrery.core.errors import OrreryError
from orrery.index.analysis import Analysis, analyse
from orrery.index.reader import IndexedNote
from orrery.index.tables import IndexTables, shelf_key
from orrery.notes.note import Note, parse_note, read_bytes
from orrery.notes.revisions import FOUND, OUTSIDE, Revisions, revision_of
from orrery.notes.shelves import is_list_name, list_shelf
from orrery.text.encoder import Encoder

_ANY_CHANGE = 0x2 | 0x4 | 0x8 | 0x40 | 0x80 | 0x100 | 0x200 | 0x400 | 0x800
# On others (NFS, 9p, FUSE) a file can change without this kernel's knowing.
_LOCAL = ("ext2", "ext3", "ext4", "xfs", "btrfs", "zfs", "f2fs", "bcachefs", "tmpfs", "overlay")

_WATCH_FROM = 40  # fewer files are looked at faster than a watch is worth
_SETTLED_SECONDS = 0.02  # a second write within one clock tick would leave the same stamp
_BACKLOG = 20
_HEADER_BYTES = 4_096
_LARGE_FILE = 50_000  # bytes
_versions = itertools.count(1)


def _is_local(root: Path) -> bool:
    mounts = [line.split() for line in Path("/proc/self/mounts").read_text("latin-1").splitlines()]
    above = [m for m in reversed(mounts) if root.is_relative_to(m[1].replace("\\040", " "))]
    return bool(above) and max(above, key=lambda mount: len(mount[1]))[2] in _LOCAL


class Watch:
    """Where it cannot know, it always answers that something changed."""

    def __init__(self, root: Path) -> None:
        self._root, self._descriptor, self._inode = str(root), -1, 0
        self._watches: set[int] = set()
        self._complete = False
        with contextlib.suppress(OSError, ImportError, AttributeError):
            if sys.platform == "linux" and _is_local(root):
                import ctypes

                self._libc = ctypes.CDLL(None)
                self._descriptor = self._libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)
        if self._descriptor >= 0:
            weakref.finalize(self, os.close, self._descriptor)

    def cover(self, folders: Iterable[str]) -> None:
        """Watch the folders of a scan. One that is new may have changed since, unwatched."""
        if self._descriptor >= 0:
            add = self._libc.inotify_add_watch
            watches = {add(self._descriptor, os.fsencode(f), _ANY_CHANGE) for f in folders}
            self._complete = -1 not in watches and watches <= self._watches
            self._watches = watches

    def changed(self) -> bool:
        if self._descriptor < 0:
            return True
        changed = not self._complete
        with contextlib.suppress(BlockingIOError):
            while os.read(self._descriptor, 65_536):
                changed = True
        try:
            inode = os.stat(self._root).st_ino  # a parent folder may have been moved
        except OSError:
            return True
        changed, self._inode = changed or inode != self._inode, inode
        return changed


def _size(stamp: str) -> int:
    return int(stamp.split(":")[2])


class ShelfIndex:
    """Any thread may do the work, one note at a time; other processes may too."""

    def __init__(self, root: Path, tables: IndexTables, revisions: Revisions) -> None:
        self.root, self.key = root, shelf_key(root)
        self._tables, self._revisions = tables, revisions
        self.entries: dict[str, IndexedNote] = {}
        self.sections: dict[str, dict[str, IndexedNote]] = {}  # by path, then by key
        self.others: list[str] = []  # files that are no text
        self.centres: dict[int, bytes] = {}
        self.unread: dict[str, str] = {}  # path: stamp
        self.unembedded: dict[int, None] = {}
        self.text_version = self.vector_version = 0
        self.lock = threading.RLock()
        self._removed: dict[str, IndexedNote] = {}  # their vectors wait for a renamed copy
        self._unusable: dict[str, tuple[str, str]] = {}  # path: stamp, problem
        self._listing_problems: dict[str, str] = {}
        self._edition: tuple[int, int] | None = None
        self._watch: Watch | None = None
        self._first_run = 0.0
        self._glanced: dict[str, str] = {}  # path: stamp

    @property
    def problems(self) -> dict[str, str]:
        with self.lock:
            unusable = {path: problem for path, (_, problem) in self._unusable.items()}
        return unusable | self._listing_problems

    def refresh(self) -> None:
        """Find out what has changed. Deleted notes are gone at once; the rest is `work`."""
        with self.lock:
            edition = self._tables.edition(self.key)
            reloaded = edition != self._edition
            if reloaded:
                self._reload(edition)
            if self._watch is None or self._watch.changed() or reloaded:
                self._scan()
                self._read_enforced_first()

    def _reload(self, edition: tuple[int, int]) -> None:
        self.entries, self.sections, self.centres, self.unembedded = {}, {}, {}, {}
        for entry, centre in self._tables.load(self.key):
            self._enter(entry, centre)
        self._removed.clear()
        self._first_run = self._revisions.first_run(self.root, time.time())
        self._edition, self.text_version = edition, next(_versions)

    def _scan(self) -> None:
        listing = list_shelf(self.root)
        stamps = listing.stamps
        stamps.update(listing.lists)
        if self._watch is None and len(stamps) >= _WATCH_FROM:
            self._watch = Watch(self.root)
        if self._watch:
            self._watch.cover(listing.folders)
        self._listing_problems, self.others = listing.problems, listing.others
        self._unusable = {p: u for p, u in self._unusable.items() if stamps.get(p) == u[0]}
        for path in self.entries.keys() - stamps.keys():
            self._drop(path)
        self.unread = {
            path: stamp
            for path, stamp in stamps.items()
            if path not in self._unusable
            and (path not in self.entries or self.entries[path].stamp != stamp)
        }

    def _read_enforced_first(self) -> None:
        """Index `ask` and `deny` rules at once: they must hold while a large shelf is being
        read."""
        if len(self.unread) < _BACKLOG:
            self._glanced = {}
            return
        for path, stamp in self.unread.items() - self._glanced.items():
            self._glanced[path] = stamp
            with contextlib.suppress(OSError), open(path, "rb") as file:
                if b"enforce:" in file.read(_HEADER_BYTES):
                    self._read(path, self.unread.pop(path))

    def _drop(self, path: str) -> None:
        if entry := self.entries.pop(path, None):
            self._removed[path] = entry
            for gone in (entry, *self.sections.pop(path, {}).values()):
                self._forget_centre(gone.id)
            self.text_version = next(_versions)

    @contextlib.contextmanager
    def _writing(self) -> Iterator[None]:
        """Write in one transaction. If it fails or another process wrote, the next refresh
        reloads."""
        known, self._edition = self._edition, None
        with self._tables.db.transaction():
            in_step = self._tables.edition(self.key) == known
            yield
            edition = self._tables.next_edition(self.key)
        self._edition = edition if in_step else None

    def read_next(self, largest: float = math.inf) -> bool:
        """Index the keywords of one changed file of up to `largest` bytes, if there is one."""
        with self.lock:
            waiting = (item for item in reversed(self.unread.items()) if _size(item[1]) <= largest)
            path, stamp = next(waiting, ("", ""))
            if not path:
                if not self._removed:
                    return False
                self._remove(self._removed.popitem()[1])
                return True
        # A long file takes seconds, in which prompts must get at the rest of the shelf.
        prepared = self._prepare(path) if _size(stamp) > _LARGE_FILE else None
        with self.lock:
            if path in self.unread:
                self._read(path, self.unread.pop(path), prepared)
        return True

    def _remove(self, entry: IndexedNote) -> None:
        path = entry.note.path
        if not os.path.lexists(path):
            self._revisions.keep(path, None, OUTSIDE, time.time())
        with self._writing():
            self._tables.remove(entry.id)
            self._tables.remove_sections(self.key, path, kept=())

    def _prepare(self, path: str) -> Analysis | None:
        """Analyse a file outside the lock. `_read` reports whatever goes wrong here."""
        with contextlib.suppress(OrreryError, OSError):
            data = read_bytes(path) or b""
            return analyse(*parse_note(path, data), data, set(self.sections.get(path, ())))
        return None

    def _still_holds(self, prepared: Analysis, revision: str) -> bool:
        entry = prepared.entry
        wanted = set(entry.outline.lines if entry.outline else ())
        missing = wanted.difference(self.sections.get(entry.note.path, ()))
        new = {section.entry.section for section in prepared.sections}
        return entry.note.revision == revision and missing <= new

    def _keep_revision(
        self, note: Note, data: bytes, changed_at: float, written_at: float
    ) -> float:
        """Log the note's content in its history, and return when it was first seen."""
        now, path = time.time(), note.path
        for old in self._removed.values() if path not in self.entries else ():
            if old.note.revision == note.revision and not self._revisions.history(path):
                self._revisions.carry(old.note.path, path)
        author = FOUND if changed_at <= self._first_run else OUTSIDE
        # A note that was already there is logged with its file's time, which an edit would lose.
        is_old = author == FOUND and not self._revisions.history(path)
        self._revisions.keep(path, data, author, min(written_at, now) if is_old else now, note.name)
        history = self._revisions.history(path)
        if is_old or not history or is_list_name(os.path.basename(path)):
            return now
        return max(history[0].at, self._first_run) if history[0].author == FOUND else history[0].at

    def _read(self, path: str, stamp: str, analysis: Analysis | None = None) -> None:
        changed_at, written_at = (int(part) / 1e9 for part in stamp.split(":")[:2])
        settled = "" if 0 <= time.time() - changed_at < _SETTLED_SECONDS else stamp
        try:
            data = read_bytes(path)
            if data is None:
                return
            if (known := self.entries.get(path)) and known.note.revision == revision_of(data):
                known.stamp = settled
                self._tables.restamp(known)
                return
            if not (analysis and self._still_holds(analysis, revision_of(data))):
                analysis = analyse(*parse_note(path, data), data, self.sections.get(path, ()))
        except (OrreryError, OSError) as error:
            reason = f"unreadable ({error.strerror})" if isinstance(error, OSError) else str(error)
            self._unusable[path] = (stamp, reason)
            self._drop(path)
            return
        self._removed.pop(path, None)
        analysis.entry.first_seen = self._keep_revision(
            analysis.entry.note, data, changed_at, written_at
        )
        analysis.entry.stamp = settled
        self._save(analysis)

    def _save(self, analysis: Analysis) -> None:
        path, outline = analysis.entry.note.path, analysis.entry.outline
        kept = outline.lines if outline else {}
        saved = []
        with self._writing():
            for part in (analysis, *analysis.sections):
                self._tables.save(self.key, part)
                saved.append((part.entry, self._tables.save_centre(part.entry.id)))
            self._tables.remove_sections(self.key, path, kept)
        for key in self.sections.get(path, {}).keys() - kept.keys():
            self._forget_centre(self.sections[path].pop(key).id)
        for entry, centre in saved:
            self._enter(entry, centre)
        self.text_version = next(_versions)

    def _enter(self, entry: IndexedNote, centre: bytes | None) -> None:
        if entry.section:
            self.sections.setdefault(entry.note.path, {})[entry.section] = entry
        else:
            self.entries[entry.note.path] = entry
        self._set_centre(entry.id, centre)

    def _forget_centre(self, number: int) -> None:
        self.centres.pop(number, None)
        self.unembedded.pop(number, None)

    def _set_centre(self, number: int, centre: bytes | None) -> None:
        self._forget_centre(number)
        if centre:
            self.centres[number] = centre
        else:
            self.unembedded[number] = None
        self.vector_version = next(_versions)

    def embed_next(self, encoder: Encoder, pause: Callable[[], object] = lambda: None) -> bool:
        """Embed one note's new passages; False when there is none. The newest note goes first."""
        with self.lock:
            number = next(reversed(self.unembedded), None)
        if number is None:
            return False
        embedded = []
        for text in self._tables.unembedded(number):
            pause()
            embedded.append((text, encoder.embed(text)))
        pause()
        with self.lock:
            with self._writing():
                self._tables.save_vectors(embedded)
                centre = self._tables.save_centre(number)
            if number in self.unembedded:
                self._set_centre(number, centre)
                if not centre and not embedded:  # another process has removed the note
                    del self.unembedded[number]
        return True
