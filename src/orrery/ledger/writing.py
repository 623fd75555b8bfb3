"""Every change to the ledger. Recall, the formatter and the views cannot import this."""

import contextlib
import itertools
from collections.abc import Collection, Iterable, Iterator

import msgspec
from msgspec.structs import astuple

from orrery.ledger.reading import Ledger
from orrery.ledger.records import Mute, Session, Trace, Use

_DAY = 86_400
_SESSION_DAYS = 30
_encode = msgspec.json.encode


@contextlib.contextmanager
def _new_edition(ledger: Ledger) -> Iterator[None]:
    with ledger.db.transaction():
        yield
        ledger.db.write("UPDATE edition SET number = number + 1")


def record_uses(ledger: Ledger, uses: Iterable[Use]) -> None:
    """A note counts once in a turn, however it was used."""
    with _new_edition(ledger):
        for use in uses:
            sql = "INSERT OR IGNORE INTO uses VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)"
            ledger.db.write(sql, *astuple(use))


def add_mute(ledger: Ledger, mute: Mute) -> None:
    with _new_edition(ledger):
        ledger.db.write("INSERT INTO mutes VALUES (NULL, ?, ?, ?, ?)", *astuple(mute))


def remove_mutes(ledger: Ledger, path: str, shelf: str, name: str) -> int:
    sql = "DELETE FROM mutes WHERE path = ? OR (shelf = ? AND name = ?) RETURNING id"
    with _new_edition(ledger):
        return len(ledger.db.write(sql, path, shelf, name))


@contextlib.contextmanager
def editing_session(ledger: Ledger, session_id: str) -> Iterator[Session]:
    with ledger.db.transaction():
        session = ledger.session(session_id)
        yield session
        values = (session.id, session.root, session.project, session.seen_at, _encode(session))
        ledger.db.write("INSERT OR REPLACE INTO sessions VALUES (?, ?, ?, ?, ?)", *values)


def save_trace(ledger: Ledger, trace: Trace) -> None:
    sql = (
        "INSERT INTO traces VALUES (NULL, ?, ?, ?, ?, ?) "
        "ON CONFLICT (turn) DO UPDATE SET data = excluded.data"
    )
    ledger.db.write(sql, trace.turn_id, trace.session, trace.project, trace.at, _encode(trace))


@contextlib.contextmanager
def editing_trace(ledger: Ledger, turn_id: str) -> Iterator[Trace]:
    """For a turn that left no trace, the changes go nowhere."""
    with ledger.db.transaction():
        found = [trace for trace in ledger.traces_of_turn(turn_id) if trace.turn_id == turn_id]
        yield found[0] if found else Trace(turn_id, "", "", 0, "")
        for trace in found:
            save_trace(ledger, trace)


def record_seen(
    ledger: Ledger,
    viewer: tuple[str, str],
    path: str,
    revision: str,
    *,
    refused: str = "",
    wrote: bool = False,
) -> None:
    sql = (
        "INSERT INTO seen VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET "
        "revision = excluded.revision, refused = excluded.refused, wrote = wrote OR excluded.wrote"
    )
    ledger.db.write(sql, *viewer, path, revision, refused, wrote)


def set_fact(ledger: Ledger, key: str, value: object) -> None:
    ledger.db.write("INSERT OR REPLACE INTO facts VALUES (?, ?)", key, _encode(value))


def audit(ledger: Ledger, now: float, project: str, session: str, action: str) -> None:
    ledger.db.write("INSERT INTO audit VALUES (?, ?, ?, ?)", now, project, session, action)


def move_note(ledger: Ledger, old: str, new: str, shelf: str) -> None:
    with _new_edition(ledger):
        for table in ("uses", "mutes"):
            sql = f"UPDATE OR IGNORE {table} SET path = ?, shelf = ? WHERE path = ?"
            ledger.db.write(sql, new, shelf, old)


def purge_note(ledger: Ledger, paths: Collection[str], marks: Iterable[str]) -> None:
    """Remove the note's rows, and every trace or session state that holds one of `marks`."""
    db = ledger.db
    with _new_edition(ledger):
        for table, path in itertools.product(("uses", "mutes", "seen"), paths):
            db.write(f"DELETE FROM {table} WHERE path = ?", path)
        for mark in filter(None, (*paths, *marks)):
            encoded = _encode(mark)[1:-1]
            db.write("DELETE FROM traces WHERE instr(data, ?)", encoded)
            db.write("DELETE FROM facts WHERE instr(data, ?)", encoded)
            db.write("UPDATE uses SET prompt = '' WHERE instr(prompt, ?)", mark)
            for (found,) in db.rows("SELECT id FROM sessions WHERE instr(data, ?)", encoded):
                with editing_session(ledger, found) as session:
                    _clear_contents(session)
    db.scrub()


def _clear_contents(session: Session) -> None:
    blank = Session(session.id)
    for name in ("windows", "delegated", "prompts", "familiar", "turn", "parked", "parked_window"):
        setattr(session, name, getattr(blank, name))


def drop_traces(ledger: Ledger) -> None:
    """Also the prompts that open sessions still hold."""
    ledger.db.write("DELETE FROM traces")
    ledger.db.write("UPDATE sessions SET data = NULL")
    ledger.db.scrub()


def prune(ledger: Ledger, project: str, now: float, trace_days: int) -> None:
    """Old sessions keep only their root, which tells apart projects that share a slug."""
    db, old = ledger.db, now - _SESSION_DAYS * _DAY
    with db.transaction():
        for table in ("traces", "audit"):
            sql = f"DELETE FROM {table} WHERE project = ? AND at < ?"
            db.write(sql, project, now - trace_days * _DAY)
        ended = "UPDATE sessions SET data = NULL WHERE at < ? AND data IS NOT NULL RETURNING id"
        for (session,) in db.write(ended, old):
            db.write("DELETE FROM seen WHERE session = ?", session)
            db.write("DELETE FROM facts WHERE key = ?", f"listed:{session}")
