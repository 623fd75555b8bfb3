"""Open the ledger and ask it things. Changes go through `ledger.writing`."""

import re
import time
from pathlib import Path
from typing import TypeVar

from pydantic import ValidationError

from orrery.core.database import Database
from orrery.core.printing import one_line
from orrery.core.serializing import from_json
from orrery.ledger.journal import Journal
from orrery.ledger.records import FINGERPRINT, Fingerprint, Mute, Session, Spending, Trace, Use

T = TypeVar("T")

_MIGRATIONS = (
    """
    CREATE TABLE uses (
        id INTEGER PRIMARY KEY AUTOINCREMENT, path TEXT NOT NULL, shelf TEXT NOT NULL,
        name TEXT NOT NULL, turn TEXT NOT NULL, at REAL NOT NULL, kind TEXT NOT NULL,
        prompt TEXT NOT NULL, UNIQUE (turn, path)
    );
    CREATE TABLE mutes (
        id INTEGER PRIMARY KEY AUTOINCREMENT, path TEXT NOT NULL, shelf TEXT NOT NULL,
        name TEXT NOT NULL, prompt TEXT NOT NULL
    );
    CREATE TABLE edition (number INTEGER NOT NULL);
    INSERT INTO edition VALUES (0);
    CREATE TABLE sessions (
        id TEXT PRIMARY KEY, root TEXT NOT NULL, project TEXT NOT NULL, at REAL NOT NULL, data BLOB
    );
    CREATE INDEX sessions_by_project ON sessions (project, at);
    CREATE TABLE traces (
        id INTEGER PRIMARY KEY, turn TEXT NOT NULL UNIQUE, session TEXT NOT NULL,
        project TEXT NOT NULL, at REAL NOT NULL, data BLOB NOT NULL
    );
    CREATE INDEX traces_by_project ON traces (project, id);
    CREATE TABLE seen (
        session TEXT NOT NULL, agent TEXT NOT NULL, path TEXT NOT NULL, revision TEXT NOT NULL,
        refused TEXT NOT NULL, wrote INTEGER NOT NULL, PRIMARY KEY (session, agent, path)
    );
    CREATE TABLE facts (key TEXT PRIMARY KEY, data BLOB NOT NULL);
    CREATE TABLE audit (at REAL NOT NULL, project TEXT, session TEXT, action TEXT NOT NULL);
    """,
)
ACTIVE_SECONDS = 2 * 3600


class Ledger:
    def __init__(self, home: Path) -> None:
        self.db = Database(home / "ledger.db", _MIGRATIONS)
        self.journal = Journal(home)

    def edition(self) -> tuple[int, int]:
        """Changes whenever mutes do, or uses other than by a new one."""
        return self.db.opened, self.db.value("SELECT number FROM edition")

    def uses(self, shelves: list[str], after: int = 0) -> tuple[list[Use], int]:
        """Those since the number `after`, and the number to go on from."""
        sql = "SELECT id, path, shelf, name, turn, at, kind, prompt FROM uses WHERE id > ?"
        rows = self.db.rows(f"{sql} ORDER BY id", after)
        uses = (Use(*row[1:]) for row in rows)
        return [use for use in uses if use.shelf in shelves], rows[-1][0] if rows else after

    def mutes(self, shelves: list[str]) -> list[Mute]:
        sql = "SELECT path, shelf, name, prompt FROM mutes ORDER BY id"
        return [Mute(*row) for row in self.db.rows(sql) if row[1] in shelves]

    def _decoded(self, kind: type[T], sql: str, *values: object) -> list[T]:
        try:
            return [from_json(kind, data) for (data,) in self.db.rows(sql, *values) if data]
        except ValidationError:
            self.db.mark_damaged()
            raise

    def session(self, session_id: str) -> Session:
        found = self._decoded(Session, "SELECT data FROM sessions WHERE id = ?", session_id)
        return found[0] if found else Session(session_id)

    def described(self, text: str) -> str:
        """`text` with each "session 1a2b3c4d" followed by that session's title and branch."""

        def describe(mention: re.Match[str]) -> str:
            sql = "SELECT data FROM sessions WHERE id BETWEEN ?1 AND ?1 || '~' LIMIT 1"
            known = "".join(found.description for found in self._decoded(Session, sql, mention[1]))
            return f"{mention[0]} ({one_line(known, 120)})" if known else mention[0]

        return re.sub(r"\bsession ([\w-]{1,8})", describe, text)

    def active_sessions(self, project: str, now: float) -> list[Session]:
        """Most recent first. A session that was killed drops out after two quiet hours."""
        sql = "SELECT data FROM sessions WHERE project = ? AND at > ? ORDER BY at DESC"
        found = self._decoded(Session, sql, project, now - ACTIVE_SECONDS)
        return [session for session in found if not session.ended]

    def session_roots(self) -> list[str]:
        return [root for (root,) in self.db.rows("SELECT DISTINCT root FROM sessions")]

    def sessions_at(self, root: str) -> list[str]:
        return [found for (found,) in self.db.rows("SELECT id FROM sessions WHERE root = ?", root)]

    def traces(self, project: str, limit: int, session: str = "") -> list[Trace]:
        """Newest first."""
        sql = "SELECT data FROM traces WHERE project = ?1 AND ?2 IN ('', session) ORDER BY id DESC"
        return self._decoded(Trace, f"{sql} LIMIT ?3", project, session, limit)

    def traces_of_turn(self, prefix: str) -> list[Trace]:
        sql = "SELECT data FROM traces WHERE turn BETWEEN ?1 AND ?1 || '~' ORDER BY turn LIMIT 2"
        return self._decoded(Trace, sql, prefix)

    def seen(self, session: str, agent: str, path: str) -> tuple[str, str] | None:
        """The revision last seen, and the hash of the Write that was refused on it."""
        sql = "SELECT revision, refused FROM seen WHERE session = ? AND agent = ? AND path = ?"
        return next(iter(self.db.rows(sql, session, agent, path)), None)

    def written_by(self, session: str) -> list[str]:
        sql = "SELECT DISTINCT path FROM seen WHERE session = ? AND wrote ORDER BY path"
        return [path for (path,) in self.db.rows(sql, session)]

    def fact(self, key: str, kind: type[T], default: T) -> T:
        data = self.db.value("SELECT data FROM facts WHERE key = ?", key)
        return default if data is None else from_json(kind, data)

    def facts(self, prefix: str, kind: type[T]) -> dict[str, T]:
        sql = "SELECT key, data FROM facts WHERE key BETWEEN ?1 AND ?1 || '~' ORDER BY key"
        return {key: from_json(kind, data) for key, data in self.db.rows(sql, prefix)}

    def project_roots(self) -> dict[str, str]:
        """For each project that has traces or sessions, its root if that is known."""
        sql = (
            "SELECT project, max(root) FROM (SELECT project, root FROM sessions UNION ALL "
            "SELECT DISTINCT project, '' FROM traces) GROUP BY project"
        )
        return dict(self.db.rows(sql))

    def fingerprint(self, prompt: str) -> Fingerprint | None:
        """What is left of a use's or a mute's prompt, if its text has expired."""
        if not prompt.startswith(FINGERPRINT):
            return None
        return self.fact(prompt, Fingerprint, Fingerprint())

    def spending(self, now: float) -> Spending:
        spent = self.fact("extraction", Spending, Spending())
        today = time.strftime("%F", time.localtime(now))
        if today > spent.day:  # a clock set back grants no new calls
            spent.day, spent.calls_today = today, 0
        return spent

    def audit_trail(self, project: str, limit: int) -> list[tuple[float, str, str]]:
        sql = "SELECT at, session, action FROM audit WHERE project = ? ORDER BY rowid DESC LIMIT ?"
        return self.db.rows(sql, project, limit)
