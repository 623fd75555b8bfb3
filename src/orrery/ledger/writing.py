"""Every change to the ledger. Recall, the formatter and the views cannot import this."""

import contextlib
import dataclasses
from collections.abc import Iterable, Iterator

from orrery.core.serializing import to_json
from orrery.ledger.journal import Delivery, Sequel
from orrery.ledger.reading import Ledger
from orrery.ledger.records import Mute, Session, Trace, Use


@contextlib.contextmanager
def new_edition(ledger: Ledger) -> Iterator[None]:
    with ledger.db.transaction():
        yield
        ledger.db.write("UPDATE edition SET number = number + 1")


def record_uses(ledger: Ledger, uses: Iterable[Use]) -> None:
    """A note counts once in a turn, however it was used."""
    with ledger.db.transaction():
        for use in uses:
            sql = "INSERT OR IGNORE INTO uses VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)"
            ledger.db.write(sql, *dataclasses.astuple(use))


def add_mute(ledger: Ledger, mute: Mute) -> None:
    with new_edition(ledger):
        ledger.db.write("INSERT INTO mutes VALUES (NULL, ?, ?, ?, ?)", *dataclasses.astuple(mute))


def remove_mutes(ledger: Ledger, path: str, shelf: str, name: str) -> int:
    sql = "DELETE FROM mutes WHERE path = ? OR (shelf = ? AND name = ?) RETURNING id"
    with new_edition(ledger):
        return len(ledger.db.write(sql, path, shelf, name))


@contextlib.contextmanager
def editing_session(ledger: Ledger, session_id: str) -> Iterator[Session]:
    with ledger.db.transaction():
        session = ledger.session(session_id)
        yield session
        values = (session.id, session.root, session.project, session.seen_at, to_json(session))
        ledger.db.write("INSERT OR REPLACE INTO sessions VALUES (?, ?, ?, ?, ?)", *values)


def save_trace(ledger: Ledger, trace: Trace) -> None:
    sql = (
        "INSERT INTO traces VALUES (NULL, ?, ?, ?, ?, ?) "
        "ON CONFLICT (turn) DO UPDATE SET data = excluded.data"
    )
    ledger.db.write(sql, trace.turn_id, trace.session, trace.project, trace.at, to_json(trace))


@contextlib.contextmanager
def editing_trace(ledger: Ledger, turn_id: str) -> Iterator[Trace]:
    """For a turn that left no trace, the changes go nowhere."""
    with ledger.db.transaction():
        found = [trace for trace in ledger.traces_of_turn(turn_id) if trace.turn_id == turn_id]
        yield found[0] if found else Trace(turn_id, "", "", 0, "")
        for trace in found:
            save_trace(ledger, trace)


def add_delivery(ledger: Ledger, project: str, delivery: Delivery) -> None:
    db = ledger.journal.db
    with db.transaction():
        [(number,)] = db.write(
            "INSERT INTO deliveries VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, '') RETURNING id",
            *(delivery.at, project, delivery.session, delivery.turn),
            *(delivery.moment.name, delivery.size, delivery.call),
        )
        for path, name in delivery.notes.items():
            role = delivery.roles[path].value
            db.write("INSERT INTO notes VALUES (?, ?, ?, ?)", number, path, name, role)
        if delivery.action or delivery.block:
            db.write("INSERT INTO texts VALUES (?, ?, ?)", number, delivery.action, delivery.block)


def note_sequel(ledger: Ledger, session: str, call: str, sequel: Sequel) -> None:
    """Record what followed the latest stop of that call."""
    latest = "SELECT max(id) FROM deliveries WHERE session = ? AND call = ?"
    sql = f"UPDATE deliveries SET sequel = ? WHERE id = ({latest})"
    ledger.journal.db.write(sql, sequel.value, session, call)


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


def replace_seen(ledger: Ledger, path: str, old: str, new: str) -> None:
    ledger.db.write("UPDATE seen SET revision = ? WHERE path = ? AND revision = ?", new, path, old)


def set_fact(ledger: Ledger, key: str, value: object) -> None:
    ledger.db.write("INSERT OR REPLACE INTO facts VALUES (?, ?)", key, to_json(value))


def drop_fact(ledger: Ledger, key: str) -> None:
    ledger.db.write("DELETE FROM facts WHERE key = ?", key)


def audit(ledger: Ledger, now: float, project: str, session: str, action: str) -> None:
    ledger.db.write("INSERT INTO audit VALUES (?, ?, ?, ?)", now, project, session, action)


def move_note(ledger: Ledger, old: str, new: str, shelf: str) -> None:
    with new_edition(ledger):
        for table in ("uses", "mutes"):
            sql = f"UPDATE OR IGNORE {table} SET path = ?, shelf = ? WHERE path = ?"
            ledger.db.write(sql, new, shelf, old)
    ledger.journal.db.write("UPDATE OR IGNORE notes SET path = ? WHERE path = ?", new, old)


def drop_traces(ledger: Ledger) -> None:
    """Also the prompts that open sessions still hold."""
    ledger.db.write("DELETE FROM traces")
    ledger.db.write("UPDATE sessions SET data = NULL")
    ledger.db.scrub()
    ledger.journal.db.write("DELETE FROM texts")
    ledger.journal.db.scrub()
