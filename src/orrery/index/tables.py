"""The index's tables, and every change to them."""

import importlib.util
from collections.abc import Container, Iterable, Iterator
from pathlib import Path

import apsw
import numpy as np
from pydantic import ValidationError

from orrery.core.database import Database
from orrery.core.files import digest
from orrery.core.serializing import from_json, to_json
from orrery.index.analysis import Analysis
from orrery.index.reader import IndexedNote, IndexReader, pack, unpack
from orrery.text.encoder import Embedding, Vector, unit

# A shelf goes by its key. A term is stored once a note, as the key and `term=count`: a posting
# list is then one short range scan, however large the home's other shelves are.
_TABLES = """
    CREATE TABLE notes (
        id INTEGER PRIMARY KEY AUTOINCREMENT, shelf TEXT NOT NULL, path TEXT NOT NULL,
        section TEXT NOT NULL, stamp TEXT NOT NULL, entry BLOB NOT NULL, centre BLOB,
        UNIQUE (shelf, path, section)
    );
    CREATE TABLE bodies (note INTEGER PRIMARY KEY, body TEXT NOT NULL);
    CREATE TABLE passages (
        note INTEGER, ordinal INTEGER, is_key INTEGER, start INTEGER, hash TEXT, text TEXT,
        whole BLOB, mean BLOB, PRIMARY KEY (note, ordinal)
    );
    CREATE INDEX passages_by_hash ON passages (hash);
    CREATE VIRTUAL TABLE words USING fts5 (
        terms, content = '', contentless_delete = 1, detail = none,
        tokenize = "ascii tokenchars '_='"
    );
    CREATE VIRTUAL TABLE postings USING fts5vocab (words, instance);
    CREATE TABLE prompts (hash TEXT PRIMARY KEY, vector BLOB NOT NULL);
    CREATE TABLE editions (shelf TEXT PRIMARY KEY, number INTEGER NOT NULL);
    CREATE TABLE model (identity TEXT NOT NULL);
    INSERT INTO model VALUES ('');
"""
_CHECKS = "CREATE TABLE checks (scope TEXT PRIMARY KEY, outcomes BLOB NOT NULL)"


def shelf_key(root: Path) -> str:
    return digest(str(root), 12)


def load_vector_functions(connection: apsw.Connection) -> None:
    spec = importlib.util.find_spec("sqlite_vec")  # found, not imported: its module adds nothing
    if not spec or not spec.origin:
        return  # a machine that has no build of it has no encoder either, and so no vectors
    connection.enable_load_extension(True)
    connection.load_extension(str(Path(spec.origin).with_name("vec0")))
    connection.enable_load_extension(False)


class IndexTables:
    def __init__(self, path: Path) -> None:
        self.db = Database(path, [_TABLES, _CHECKS], derived=True, extend=load_vector_functions)
        self.reader = IndexReader(self.db.rows)

    def edition(self, shelf: str) -> tuple[int, int]:
        """Return a value that changes with every write to the shelf's rows, by any process."""
        number = self.db.value("SELECT number FROM editions WHERE shelf = ?", shelf)
        return self.db.opened, number or 0

    def next_edition(self, shelf: str) -> tuple[int, int]:
        sql = "INSERT INTO editions VALUES (?, 1) ON CONFLICT DO UPDATE SET number = number + 1"
        self.db.write(sql, shelf)
        return self.edition(shelf)

    def use_model(self, identity: str) -> None:
        """Drop the vectors of any other model, so that two are never mixed."""
        if self.db.value("SELECT identity FROM model") == identity:
            return
        with self.db.transaction():
            self.db.write("UPDATE passages SET whole = NULL, mean = NULL WHERE whole NOT NULL")
            self.db.write("UPDATE notes SET centre = NULL WHERE centre NOT NULL")
            self.db.write("DELETE FROM prompts")
            self.db.write("UPDATE editions SET number = number + 1")
            self.db.write("UPDATE model SET identity = ?", identity)

    def load(self, shelf: str) -> Iterator[tuple[IndexedNote, bytes | None]]:
        """Yield a shelf's rows, each with its centre."""
        sql = "SELECT id, stamp, entry, centre FROM notes WHERE shelf = ? ORDER BY id"
        for number, stamp, data, centre in self.db.rows(sql, shelf):
            try:
                entry = from_json(IndexedNote, data)
            except ValidationError:
                self.db.mark_damaged()
                raise
            entry.id, entry.stamp = number, stamp
            yield entry, centre

    def save(self, shelf: str, analysis: Analysis) -> None:
        """Store a note, with the vectors of every passage whose text is already known."""
        db, entry = self.db, analysis.entry
        known = "SELECT whole, mean FROM passages WHERE hash = ? AND whole NOT NULL LIMIT 1"
        rows = []
        for ordinal, (is_key, start, text) in enumerate(analysis.passages):
            whole, mean = (db.rows(known, digest(text)) or [(None, None)])[0]
            rows.append((ordinal, is_key, start, digest(text), text, whole, mean))
        sql = (
            "INSERT INTO notes VALUES (NULL, ?, ?, ?, ?, ?, NULL) ON CONFLICT DO UPDATE SET "
            "stamp = excluded.stamp, entry = excluded.entry, centre = NULL RETURNING id"
        )
        place = shelf, entry.note.path, entry.section
        [(entry.id,)] = db.write(sql, *place, entry.stamp, to_json(entry))
        self._clear(entry.id)
        db.write("INSERT INTO bodies VALUES (?, ?)", entry.id, analysis.body)
        counted = " ".join(f"{shelf}{term}={count}" for term, count in analysis.counts.items())
        db.write("INSERT INTO words (rowid, terms) VALUES (?, ?)", entry.id, counted)
        for row in rows:
            db.write("INSERT INTO passages VALUES (?, ?, ?, ?, ?, ?, ?, ?)", entry.id, *row)

    def restamp(self, entry: IndexedNote) -> None:
        self.db.write("UPDATE notes SET stamp = ? WHERE id = ?", entry.stamp, entry.id)

    def _clear(self, number: int) -> None:
        if self.db.write("DELETE FROM bodies WHERE note = ? RETURNING 1", number):
            self.db.write("DELETE FROM words WHERE rowid = ?", number)
            self.db.write("DELETE FROM passages WHERE note = ?", number)

    def remove(self, number: int) -> None:
        self._clear(number)
        self.db.write("DELETE FROM notes WHERE id = ?", number)

    def remove_sections(self, shelf: str, path: str, kept: Container[str]) -> None:
        sql = "SELECT id, section FROM notes WHERE shelf = ? AND path = ? AND section > ''"
        for number, key in self.db.rows(sql, shelf, path):
            if key not in kept:
                self.remove(number)

    def purge(self, paths: Iterable[str]) -> None:
        sql = "SELECT id, shelf FROM notes WHERE path = ?"
        with self.db.transaction():
            for number, shelf in [row for path in paths for row in self.db.rows(sql, path)]:
                self.remove(number)
                self.next_edition(shelf)
            self.db.write("INSERT INTO words (words) VALUES ('optimize')")
        self.db.scrub()

    def unembedded(self, number: int) -> list[str]:
        sql = "SELECT DISTINCT text FROM passages WHERE note = ? AND whole IS NULL"
        return [text for (text,) in self.db.rows(sql, number)]

    def save_vectors(self, embedded: Iterable[tuple[str, Embedding]]) -> None:
        for text, embedding in embedded:
            vectors = pack(embedding.vector), pack(embedding.tokens.mean(axis=0))
            self.db.write(
                "UPDATE passages SET whole = ?, mean = ? WHERE hash = ?", *vectors, digest(text)
            )

    def save_centre(self, number: int) -> bytes | None:
        """The mean direction of a note's keys; None while any vector is missing."""
        rows = self.db.rows("SELECT whole, is_key FROM passages WHERE note = ?", number)
        if not rows or not all(whole for whole, _ in rows):
            return None
        keys = unpack(b"".join(whole for whole, is_key in rows if is_key), len(rows[0][0]))
        centre = pack(unit(keys).mean(axis=0))
        self.db.write("UPDATE notes SET centre = ? WHERE id = ?", centre, number)
        return centre

    def prompt_vector(self, prompt: str) -> Vector | None:
        data = self.db.value("SELECT vector FROM prompts WHERE hash = ?", digest(prompt))
        return None if data is None else np.frombuffer(data, np.float32)

    def save_prompt_vector(self, prompt: str, vector: Vector) -> None:
        sql = "INSERT OR REPLACE INTO prompts VALUES (?, ?)"
        self.db.write(sql, digest(prompt), vector.tobytes())

    def check_outcomes(self, scope: str) -> dict[str, str]:
        """What `health` last found, by the digest of what each check depends on."""
        data = self.db.value("SELECT outcomes FROM checks WHERE scope = ?", scope)
        return from_json(dict[str, str], data or b"{}")

    def save_check_outcomes(self, scope: str, outcomes: dict[str, str]) -> None:
        self.db.write("INSERT OR REPLACE INTO checks VALUES (?, ?)", scope, to_json(outcomes))
