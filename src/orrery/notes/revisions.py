"""Every version of a note or guarded file that Orrery has seen, and who made it."""

import difflib
import math
import zlib
from dataclasses import dataclass
from pathlib import Path

from orrery.core.database import Database
from orrery.core.decoding import decode
from orrery.core.errors import OrreryError
from orrery.core.files import digest
from orrery.notes.provenance import timestamp

GONE = ""  # the revision of a file that does not exist
FOUND = "already there"
OUTSIDE = "an editor, git or a shell"
USER = "the user"
BY_SESSION = "session "  # begins the name of an author that is a model

_MIGRATIONS = (
    """
    CREATE TABLE contents (revision TEXT PRIMARY KEY, data BLOB NOT NULL);
    CREATE TABLE log (
        id INTEGER PRIMARY KEY, path TEXT NOT NULL, revision TEXT NOT NULL,
        name TEXT NOT NULL, author TEXT NOT NULL, at REAL NOT NULL
    );
    CREATE INDEX log_by_path ON log (path);
    CREATE TABLE shelves (root TEXT PRIMARY KEY, first_run REAL NOT NULL);
    CREATE TABLE accepted (path TEXT PRIMARY KEY);
    """,
)
_UNDER = "path > ? || '/' AND path < ? || '0'"  # '0' follows '/'


@dataclass(frozen=True)
class Revision:
    path: str
    revision: str
    name: str
    author: str
    at: float

    def summary(self) -> dict[str, str]:
        short = self.revision[:8] or "deleted"
        return {"revision": short, "at": timestamp(self.at), "author": self.author}


def revision_of(data: bytes | None) -> str:
    return GONE if data is None else digest(data)


def text_of(data: bytes | None) -> str:
    """Text for a diff, whatever the encoding."""
    try:
        return decode(data or b"").text
    except OrreryError:
        return (data or b"").decode("utf-8", "replace")


def diff(old: str, new: str) -> str:
    """Return a unified diff without its two lines of file names."""
    lines = difflib.unified_diff(old.splitlines(), new.splitlines(), lineterm="", n=2)
    return "\n".join(list(lines)[2:])


class Revisions:
    def __init__(self, home: Path) -> None:
        self.db = Database(home / "revisions.db", _MIGRATIONS)

    def store(self, data: bytes | None) -> str:
        """Keep content under its revision without logging it as any file's."""
        revision = revision_of(data)
        if data is not None:
            self.db.write(
                "INSERT OR IGNORE INTO contents VALUES (?, ?)", revision, zlib.compress(data)
            )
        return revision

    def keep(self, path: str, data: bytes | None, author: str, now: float, name: str = "") -> str:
        """Log the file's present content. A known author replaces a guess about the same one."""
        revision = revision_of(data)
        last_row = (
            "SELECT id, revision, author, name FROM log WHERE path = ? ORDER BY id DESC LIMIT 1"
        )
        with self.db.transaction():
            row, known, by, old_name = (self.db.rows(last_row, path) or [(0, GONE, "", "")])[0]
            if known != revision:
                self.store(data)
                values = (path, revision, name or old_name, author, now)
                self.db.write("INSERT INTO log VALUES (NULL, ?, ?, ?, ?, ?)", *values)
            elif row:
                by = author if by == OUTSIDE and author != FOUND else by
                self.db.write(
                    "UPDATE log SET author = ?, name = ? WHERE id = ?", by, name or old_name, row
                )
        return revision

    def read(self, revision: str) -> bytes | None:
        packed = self.db.value("SELECT data FROM contents WHERE revision = ?", revision)
        return None if packed is None else zlib.decompress(packed)

    def _select(self, condition: str, *values: object) -> list[Revision]:
        sql = f"SELECT path, revision, name, author, at FROM log WHERE {condition} ORDER BY id"
        return [Revision(*row) for row in self.db.rows(sql, *values)]

    def history(self, path: str) -> list[Revision]:
        """List a file's revisions, the oldest first."""
        return self._select("path = ?", path)

    def authors_since(self, path: str, revision: str) -> list[str]:
        history = self.history(path)
        seen = max((i for i, r in enumerate(history) if r.revision == revision), default=-1)
        later = (OUTSIDE if r.author == FOUND else r.author for r in history[seen + 1 :])
        return list(dict.fromkeys(later)) or [OUTSIDE]

    def latest(self, root: Path, since: float = -math.inf) -> list[Revision]:
        """The newest entry of every file that ever lay under `root`, if it is after `since`."""
        newest = f"id IN (SELECT max(id) FROM log WHERE {_UNDER} AND at > ? GROUP BY path)"
        return self._select(newest, str(root), str(root), since)

    def first_run(self, root: Path, now: float) -> float:
        """When Orrery first looked at a shelf; `now`, if this is that time."""
        known = self.db.value("SELECT first_run FROM shelves WHERE root = ?", str(root))
        if known is None:
            self.db.write("INSERT OR IGNORE INTO shelves VALUES (?, ?)", str(root), now)
        return float(known or now)

    def unreviewed(self, root: Path) -> list[Revision]:
        """The first entries of files that came after the first run and not through the user."""
        first = f"id IN (SELECT min(id) FROM log WHERE {_UNDER} GROUP BY path)"
        fresh = "author NOT IN (?, ?) AND path NOT IN (SELECT path FROM accepted)"
        return self._select(f"{first} AND {fresh}", str(root), str(root), FOUND, USER)

    def accept(self, path: str) -> None:
        self.db.write("INSERT OR IGNORE INTO accepted VALUES (?)", path)

    def carry(self, old: str, new: str) -> None:
        """Give a moved or renamed note the history of its old path."""
        with self.db.transaction():
            again = "SELECT revision FROM log WHERE path = ? ORDER BY id DESC LIMIT 1"
            self.db.write(f"DELETE FROM log WHERE path = ? AND revision = ({again})", new, old)
            self.db.write("UPDATE log SET path = ? WHERE path = ?", new, old)
            self.db.write("UPDATE OR REPLACE accepted SET path = ? WHERE path = ?", new, old)

    def purge(self, path: str) -> None:
        with self.db.transaction():
            self.db.write("DELETE FROM log WHERE path = ?", path)
            self.db.write("DELETE FROM accepted WHERE path = ?", path)
            self.db.write("DELETE FROM contents WHERE revision NOT IN (SELECT revision FROM log)")

    def rewrite(self, path: str, revision: str, data: bytes) -> str:
        """Put other content in the place of one of a file's revisions; returns its new id."""
        with self.db.transaction():
            new = self.store(data)
            sql = "UPDATE log SET revision = ? WHERE path = ? AND revision = ?"
            self.db.write(sql, new, path, revision)
        return new
