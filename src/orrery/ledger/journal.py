"""What was delivered: when, to which session, at which moment, and what came of it.

An entry holds no word of a prompt, a command or a note, so it can outlive `trace_days`. The texts
of a delivery lie in a table of their own, and expire with the traces.
"""

import itertools
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path

from orrery.core.database import Database

# It is no table of the ledger, whose version a resident of the last release must still accept.
_MIGRATIONS = (
    """
    CREATE TABLE deliveries (
        id INTEGER PRIMARY KEY AUTOINCREMENT, at REAL NOT NULL, project TEXT NOT NULL,
        session TEXT NOT NULL, turn TEXT NOT NULL, moment TEXT NOT NULL, size INTEGER NOT NULL,
        call TEXT NOT NULL, sequel TEXT NOT NULL
    );
    CREATE INDEX deliveries_by_project ON deliveries (project, at);
    CREATE INDEX deliveries_by_session ON deliveries (session, turn);
    CREATE TABLE notes (
        delivery INTEGER NOT NULL, path TEXT NOT NULL, name TEXT NOT NULL, role TEXT NOT NULL,
        UNIQUE (delivery, path)
    );
    CREATE TABLE texts (delivery INTEGER PRIMARY KEY, action TEXT NOT NULL, block TEXT NOT NULL);
    """,
)


class Moment(StrEnum):
    """When, and how, notes were delivered. The journal stores the name; people read the value."""

    PROMPT = "recalled for the prompt"
    START = "given at the session's start"
    COMPACTION = "given after a compaction"
    SUBAGENT = "given to a subagent"
    FAILURE = "recalled after a failure"
    EDIT = "recalled after an edit"
    EARLY = "given ahead of its action"
    UNHELD = "given without a hold"
    HELD = "held once"
    ASKED = "asked you"
    DENIED = "refused"
    SENT_BACK = "sent the agent back"
    ERRAND = "work for a model"


class Role(StrEnum):
    """A note's part in a delivery."""

    ENTRY = "entry"
    LEAD = "lead"  # only named
    CAUSE = "cause"  # the rule that held, asked, refused or sent back
    BREACH = "breach"  # the same, for a rule with a condition


class Sequel(StrEnum):
    """What the agent did after a call was stopped."""

    UNKNOWN = ""
    CHANGED = "changed"
    REPEATED = "repeated"


@dataclass
class Delivery:
    at: float
    moment: Moment
    action: str = ""  # the command, file or task; empty once it has expired
    notes: dict[str, str] = field(default_factory=dict)  # path: name
    roles: dict[str, Role] = field(default_factory=dict)  # by path
    block: str = ""  # the text that was given; a prompt's is in its trace
    size: int = 0  # of what the model got, in Latin characters
    session: str = ""
    turn: str = ""
    call: str = ""  # the digest of a call that was stopped, or an errand's id
    sequel: Sequel = Sequel.UNKNOWN


class Journal:
    """Reads the journal. Changes go through `ledger.writing` and `ledger.erasing`."""

    def __init__(self, home: Path) -> None:
        self.db = Database(home / "journal.db", _MIGRATIONS)

    def _select(self, condition: str, *values: object) -> list[Delivery]:
        rows = self.db.rows(
            "SELECT id, at, moment, size, session, turn, call, sequel, ifnull(action, ''), "
            "ifnull(block, ''), path, name, role FROM deliveries "
            "LEFT JOIN texts ON texts.delivery = id LEFT JOIN notes ON notes.delivery = id "
            f"WHERE {condition} ORDER BY at, id, notes.rowid",
            *values,
        )
        found = []
        for head, group in itertools.groupby(rows, key=lambda row: row[:-3]):
            _, at, moment, size, session, turn, call, sequel, action, block = head
            delivery = Delivery(
                at, Moment[moment], action, {}, {}, block, size, session, turn, call, Sequel(sequel)
            )
            for *_, path, name, role in group:
                if path:
                    delivery.notes[path] = name
                    delivery.roles[path] = Role(role)
            found.append(delivery)
        return found

    def of_project(self, project: str, since: float = 0) -> list[Delivery]:
        """Return a project's deliveries from that time on, oldest first."""
        return self._select("project = ? AND at >= ?", project, since)

    def tallies(self) -> dict[str, list[tuple[Moment, int, float]]]:
        """Return, by path, how often a note's text was given at each moment, and when last."""
        rows = self.db.rows(
            "SELECT path, moment, count(*), max(at) FROM notes JOIN deliveries ON id = delivery "
            "WHERE role != ? GROUP BY path, moment",
            Role.LEAD.value,
        )
        found: dict[str, list[tuple[Moment, int, float]]] = {}
        for path, moment, count, at in rows:
            found.setdefault(path, []).append((Moment[moment], count, at))
        return found

    def last_errand_at(self, project: str, kind: str) -> float:
        """Return when an errand of this kind was last answered; 0 if none has been."""
        sql = "SELECT max(at) FROM deliveries WHERE project = ? AND moment = ? AND call GLOB ?"
        return float(self.db.value(sql, project, Moment.ERRAND.name, f"{kind}-*") or 0)

    def has_call(self, call: str) -> bool:
        return bool(self.db.value("SELECT 1 FROM deliveries WHERE call = ?", call))

    def began_at(self, project: str) -> float | None:
        found: float | None = self.db.value(
            "SELECT min(at) FROM deliveries WHERE project = ?", project
        )
        return found

    def of_session(self, session: str) -> list[Delivery]:
        return self._select("session = ?", session)

    def of_turn(self, session: str, turn: str) -> list[Delivery]:
        return self._select("session = ? AND turn = ?", session, turn)
