"""One project's database of past sessions, and every change to it."""

import contextlib
import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import apsw
import numpy as np

from orrery.core.actions import Ending
from orrery.core.database import Database
from orrery.core.transcripts import Outcome, TakenBack
from orrery.index.reader import pack
from orrery.index.tables import load_vector_functions
from orrery.sessions.pieces import pieces, searchable
from orrery.sessions.records import Kind, Message
from orrery.text.encoder import Vector
from orrery.text.secrets import redact

FOLDER = "sessions"
# Kept sessions cannot be read anew once their transcripts are gone, so change this by appending.
_MIGRATIONS = (
    """
    CREATE TABLE sessions (
        number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, path TEXT NOT NULL,
        size INTEGER NOT NULL, modified REAL NOT NULL, offset INTEGER NOT NULL, seal TEXT NOT NULL,
        title TEXT NOT NULL, has_private INTEGER NOT NULL
    );
    CREATE TABLE messages (
        number INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL UNIQUE,
        session INTEGER NOT NULL, at REAL NOT NULL, branch TEXT NOT NULL, kind TEXT NOT NULL,
        text TEXT NOT NULL
    );
    CREATE INDEX messages_by_session ON messages (session, at, kind);
    CREATE INDEX messages_by_time ON messages (at);
    CREATE TABLE repeats (session INTEGER, owner INTEGER, PRIMARY KEY (session, owner));
    CREATE TABLE pieces (
        number INTEGER PRIMARY KEY AUTOINCREMENT, message INTEGER NOT NULL, start INTEGER NOT NULL,
        stop INTEGER NOT NULL, at REAL NOT NULL, wants_vector INTEGER NOT NULL
    );
    CREATE INDEX pieces_by_message ON pieces (message);
    CREATE INDEX pieces_to_embed ON pieces (at) WHERE wants_vector;
    CREATE TABLE vectors (piece INTEGER PRIMARY KEY, vector BLOB NOT NULL);
    CREATE VIRTUAL TABLE words USING fts5 (
        text, content = '', contentless_delete = 1, tokenize = 'porter unicode61'
    );
    CREATE TABLE state (model TEXT NOT NULL, keep_days INTEGER NOT NULL, has_deleted INTEGER);
    INSERT INTO state VALUES ('', 0, 0);
    """,
    # When `redact` learns to find more, append a migration that sets `redacted_to` back to -1.
    """
    ALTER TABLE state ADD COLUMN redacted_to INTEGER NOT NULL DEFAULT -1;
    ALTER TABLE state ADD COLUMN held_secrets INTEGER NOT NULL DEFAULT 0;
    """,
    # When the readers learn to read more, append a migration that ends like this one. Transcripts
    # that still exist are then read again, and what is unchanged keeps its vectors.
    """
    ALTER TABLE messages ADD COLUMN automated INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE messages ADD COLUMN call TEXT NOT NULL DEFAULT '';
    ALTER TABLE sessions ADD COLUMN is_automated INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE sessions ADD COLUMN has_unread INTEGER NOT NULL DEFAULT 0;
    UPDATE sessions SET size = -1, offset = 0, seal = '';
    """,
    """
    ALTER TABLE messages ADD COLUMN failed INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE messages ADD COLUMN is_plan INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE messages ADD COLUMN task TEXT NOT NULL DEFAULT '';
    UPDATE sessions SET size = -1, offset = 0, seal = '';
    """,
)
_LAST_MESSAGE = "(SELECT coalesce(max(number), 0) FROM messages)"
_REDACTED_IN_A_STEP = 200
_LOG_PAGES = 8_000
# Vectors for the rest (subagents' reports, remarks between tool calls, the tails of long messages)
# would take three times as long and find no more.
_EMBEDDED_PIECES = 3
_LEAST_EMBEDDED = {Kind.USER: 12, Kind.AGENT: 200}
_LEAST_LAST_WORD = 25


@dataclass(frozen=True)
class Progress:
    """How far a transcript has been read."""

    id: str
    path: str
    size: int  # -1 while there is more to read
    modified: float
    offset: int = 0
    seal: str = ""  # a hash of the bytes before the offset, by which a rewritten file shows


@dataclass
class Stretch:
    """What a run of a transcript's lines adds to its session."""

    messages: list[Message] = field(default_factory=list)
    outcomes: list[Outcome] = field(default_factory=list)  # but for those of a plain success
    taken_back: TakenBack | None = None  # after these messages
    title: str = ""
    is_automated: bool = False
    has_private: bool = False  # some messages were left out
    has_unread: bool = False  # some lines made no sense


def signs(vector: Vector) -> bytes:
    """One bit a dimension: enough for a shortlist, and an eighth of the bytes to go through."""
    return np.packbits(vector > 0).tobytes()


def _prepare(connection: apsw.Connection) -> None:
    load_vector_functions(connection)
    # Every step of indexing changes the same pages, which need not be copied out after each.
    connection.wal_autocheckpoint(_LOG_PAGES)


class SessionStore:
    def __init__(self, path: Path) -> None:
        self.db = Database(path, _MIGRATIONS, derived=True, extend=_prepare)
        self.surveyed_at = 0.0  # when this process last compared a large store with its transcripts

    def progress(self, session: str) -> Progress | None:
        sql = "SELECT id, path, size, modified, offset, seal FROM sessions WHERE id = ?"
        return next((Progress(*row) for row in self.db.rows(sql, session)), None)

    def stamps(self) -> dict[str, tuple[str, int, float]]:
        """For each session, its transcript's path, size and time of change when last read."""
        rows = self.db.rows("SELECT id, path, size, modified FROM sessions")
        return {row[0]: row[1:] for row in rows}

    def save(self, progress: Progress, stretch: Stretch) -> None:
        """Add to a session. One with private talk keeps no title, which may be made of that."""
        sql = (
            "INSERT INTO sessions VALUES "
            "(NULL, ?1, ?2, ?3, ?4, ?5, ?6, iif(?8, '', ?7), ?8, ?9, ?10) ON CONFLICT DO UPDATE "
            "SET path = ?2, size = ?3, modified = ?4, offset = ?5, seal = ?6, "
            "title = CASE WHEN has_private OR ?8 THEN '' WHEN ?7 = '' THEN title ELSE ?7 END, "
            "has_private = has_private OR ?8, is_automated = ?9, has_unread = has_unread OR ?10 "
            "RETURNING number"
        )
        marks = (stretch.has_private, stretch.is_automated, stretch.has_unread)
        [(session,)] = self.db.write(sql, *vars(progress).values(), stretch.title, *marks)
        was_redacted = self._is_redacted()
        self._add(session, progress.modified, stretch.messages)
        for outcome in stretch.outcomes:
            self._note_outcome(session, outcome)
        if stretch.taken_back:
            self._take_back(session, stretch.taken_back)
        if was_redacted:  # else an older release has written rows, which are still to be checked
            self.db.write(f"UPDATE state SET redacted_to = {_LAST_MESSAGE}")

    def _note_outcome(self, session: int, outcome: Outcome) -> None:
        self.db.write(
            "UPDATE messages SET kind = iif(?4, 'declined', kind), "
            "failed = ?5 OR (?7 AND kind = 'ran'), "
            "task = iif(kind = 'task' AND task = '', ?6, task) WHERE session = ?1 AND call = ?2 "
            "AND at = (SELECT max(at) FROM messages WHERE session = ?1 AND call = ?2 AND at <= ?3)",
            *(session, outcome.call, outcome.at),
            *(outcome.ending == Ending.DECLINED, outcome.ending == Ending.FAILED, outcome.task),
            outcome.ending == Ending.SHOWED_FAILURE,
        )

    def _add(self, session: int, modified: float, messages: list[Message]) -> None:
        """Every action is kept in its place, but search needs to find a repeated one only once."""
        sql = (
            "INSERT OR IGNORE INTO messages VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, 0, ?, ?) "
            "RETURNING number"
        )
        findable: set[str] = set()
        for one, following in itertools.zip_longest(messages, messages[1:]):
            values = (one.id, session, one.at, one.branch, one.kind, one.text)
            added = self.db.write(sql, *values, one.automated, one.call, one.is_plan, one.task)
            if not added:
                self._settle_repeat(session, modified, one)
            elif one.is_said:
                least = _LEAST_EMBEDDED.get(one.kind)
                if one.kind == Kind.AGENT and (following is None or following.kind == Kind.USER):
                    least = _LEAST_LAST_WORD
                is_embedded = least is not None and len(one.text.encode()) >= least
                self._add_pieces(added[0][0], one.at, one.text, is_embedded=is_embedded)
            elif one.kind != Kind.TOOL and one.text and one.text not in findable:
                findable.add(one.text)
                self._add_pieces(added[0][0], one.at, one.text, is_embedded=False)

    def _take_back(self, session: int, undone: TakenBack) -> None:
        if undone.message:
            sql = "SELECT min(number) FROM messages WHERE id IN (?1, ?1 || '#0')"
            first = self.db.value(sql, undone.message)
        else:
            sql = (
                "SELECT min(number) FROM (SELECT number FROM messages "
                "WHERE session = ? AND kind = 'user' ORDER BY number DESC LIMIT max(?, 0))"
            )
            first = self.db.value(sql, session, undone.turns)
        self.delete("session = ? AND number >= ?", session, first)

    def _add_pieces(self, message: int, at: float, text: str, *, is_embedded: bool) -> None:
        for place, (start, stop) in enumerate(pieces(text)):
            self.db.write(
                "INSERT INTO pieces VALUES (NULL, ?, ?, ?, ?, ?);"
                "INSERT INTO words (rowid, text) VALUES (last_insert_rowid(), ?)",
                *(message, start, stop, at, is_embedded and place < _EMBEDDED_PIECES),
                searchable(text[start:stop]),
            )

    def _settle_repeat(self, session: int, modified: float, message: Message) -> None:
        """Bring a message that is stored already up to date.

        A resumed or forked session repeats rows. They belong to the older transcript.
        """
        [(number, text, owner, owner_modified)] = self.db.rows(
            "SELECT messages.number, text, session, modified FROM messages "
            "JOIN sessions ON sessions.number = session WHERE messages.id = ?",
            message.id,
        )
        sql = "UPDATE messages SET automated = ?, call = ?, is_plan = ? WHERE number = ?"
        self.db.write(sql, message.automated, message.call, message.is_plan, number)
        if owner == session and text != message.text:
            self._replace_text(number, message.at, message.text)
        if owner == session:
            return
        if modified < owner_modified:
            self.db.write("UPDATE messages SET session = ? WHERE number = ?", session, number)
            session, owner = owner, session
        self.db.write("INSERT OR IGNORE INTO repeats VALUES (?, ?)", session, owner)

    def _delete_pieces(self, condition: str, *values: object) -> None:
        """Delete the words and vectors of the messages that meet an SQL condition."""
        has_vectors = bool(self.model)
        messages = f"SELECT number FROM messages WHERE {condition}"
        sql = f"DELETE FROM pieces WHERE message IN ({messages}) RETURNING number"
        for (piece,) in self.db.write(sql, *values):
            self.db.write("DELETE FROM words WHERE rowid = ?", piece)
            sql = "DELETE FROM vectors WHERE piece = ? RETURNING 1"
            if has_vectors and self.db.write(sql, piece):
                self.db.write("DELETE FROM neighbours WHERE rowid = ?", piece)

    def delete(self, condition: str, *values: object) -> None:
        """Delete the messages that meet an SQL condition. `scrub` removes their last traces."""
        with self.db.transaction():
            self._delete_pieces(condition, *values)
            if self.db.write(f"DELETE FROM messages WHERE {condition} RETURNING 1", *values):
                self.db.write("UPDATE state SET has_deleted = 1")

    def move(self, session: str, path: str) -> None:
        """Note a transcript's new place."""
        self.db.write("UPDATE sessions SET path = ? WHERE id = ?", path, session)

    def drop(self, session: str) -> None:
        """Sessions that repeat its rows are read again, since the rows are now theirs."""
        with self.db.transaction():
            number = self.db.value("SELECT number FROM sessions WHERE id = ?", session)
            self.delete("session = ?", number)
            self.db.write(
                "UPDATE sessions SET title = '', size = -1, offset = 0, seal = '' "
                "WHERE number IN (SELECT session FROM repeats WHERE owner = ?)",
                number,
            )
            self.db.write("DELETE FROM repeats WHERE ? IN (session, owner)", number)
            self.db.write("DELETE FROM sessions WHERE number = ?", number)

    def _is_redacted(self) -> bool:
        return bool(self.db.value(f"SELECT redacted_to >= {_LAST_MESSAGE} FROM state"))

    def _replace_text(self, message: int, at: float, text: str) -> None:
        is_embedded = self.db.value(
            "SELECT 1 FROM pieces WHERE message = ? "
            "AND (wants_vector OR number IN (SELECT piece FROM vectors))",
            message,
        )
        self._delete_pieces("number = ?", message)
        self.db.write("UPDATE messages SET text = ? WHERE number = ?", text, message)
        self._add_pieces(message, at, text, is_embedded=bool(is_embedded))

    def redact_anew(self) -> Iterator[None]:
        """Redact what an older release stored, in steps. `scrub` removes the old bytes."""
        if self._is_redacted():
            return
        db, found = self.db, "UPDATE state SET has_deleted = 1, held_secrets = 1"
        with db.transaction():
            for number, title in db.rows("SELECT number, title FROM sessions"):
                if (redacted := redact(title)) != title:
                    db.write("UPDATE sessions SET title = ? WHERE number = ?", redacted, number)
                    db.write(found)
        while not self._is_redacted():
            with db.transaction():
                rows = db.rows(
                    "SELECT number, at, text FROM messages "
                    "WHERE number > (SELECT redacted_to FROM state) ORDER BY number LIMIT ?",
                    _REDACTED_IN_A_STEP,
                )
                for number, at, text in rows:
                    if (redacted := redact(text)) != text:
                        self._replace_text(number, at, redacted)
                        db.write(found)
                last = rows[-1][0] if rows else 0
                db.write("UPDATE state SET redacted_to = max(redacted_to, ?)", last)
            yield

    def scrub(self) -> None:
        """Leave no deleted word in the keyword index or the write-ahead log."""
        if self.db.value("SELECT has_deleted FROM state"):
            with self.db.transaction():
                self.db.write("INSERT INTO words (words) VALUES ('optimize')")
                self.db.write("UPDATE state SET has_deleted = 0")
            self.db.empty_log()
        if self.db.value("SELECT held_secrets FROM state") and self._is_redacted():
            self.db.scrub()  # a page that was once split can hold a stale copy of a row
            self.db.write("UPDATE state SET held_secrets = 0")

    @property
    def keep_days(self) -> int:
        """The project's setting, stored so that it holds while the project stays closed."""
        return int(self.db.value("SELECT keep_days FROM state"))

    def keep_for(self, days: int) -> None:
        if days != self.keep_days:
            self.db.write("UPDATE state SET keep_days = ?", days)

    @property
    def model(self) -> str:
        return str(self.db.value("SELECT model FROM state"))

    def use_model(self, identity: str, dimensions: int) -> None:
        """Vectors of another model are dropped, so the two are never mixed."""
        if self.model == identity:
            return
        with self.db.transaction():
            if self.model != identity:  # another process may have been quicker
                self.db.write(
                    "UPDATE pieces SET wants_vector = 1 "
                    "WHERE number IN (SELECT piece FROM vectors);"
                    "DELETE FROM vectors; DROP TABLE IF EXISTS neighbours;"
                    "CREATE VIRTUAL TABLE neighbours USING vec0 "
                    f"(signs bit[{dimensions + -dimensions % 8}], at float);"
                    "UPDATE state SET model = ?",
                    identity,
                )

    def unembedded_count(self) -> int:
        return int(self.db.value("SELECT count(*) FROM pieces WHERE wants_vector"))

    def unembedded(self, count: int) -> dict[int, str]:
        """The newest pieces that lack a vector."""
        sql = (
            "SELECT pieces.number, substr(text, start + 1, stop - start) FROM pieces "
            "JOIN messages ON messages.number = message WHERE wants_vector "
            "ORDER BY pieces.at DESC LIMIT ?"
        )
        return dict(self.db.rows(sql, count))

    def save_vectors(self, vectors: Iterable[tuple[int, Vector]]) -> None:
        claim = "UPDATE pieces SET wants_vector = 0 WHERE number = ? AND wants_vector RETURNING at"
        with self.db.transaction():
            for piece, vector in vectors:
                for (at,) in self.db.write(claim, piece):
                    self.db.write("INSERT INTO vectors VALUES (?, ?)", piece, pack(vector))
                    sql = "INSERT INTO neighbours (rowid, signs, at) VALUES (?, vec_bit(?), ?)"
                    self.db.write(sql, piece, signs(vector), float(at))


def every_store(home: Path) -> Iterator[SessionStore]:
    """Each is scrubbed of what was deleted, and closed, when the next is asked for."""
    for file in sorted((home / FOLDER).glob("*.db")):
        store = SessionStore(file)
        with contextlib.closing(store.db):
            yield store
            store.scrub()
