"""Keep out of the index what must not be in it, also after a rebuild."""

import contextlib
import functools
from collections.abc import Iterable, Iterator
from pathlib import Path

from orrery.core import unindexed
from orrery.core.files import digest
from orrery.core.scope import Scope
from orrery.core.serializing import to_json
from orrery.core.switches import Switch, is_set
from orrery.core.transcripts import Row, ToolCalls, Utterance
from orrery.ledger.reading import Ledger
from orrery.sessions.store import SessionStore

Span = tuple[float, float]
_KEY_LENGTH = 16


def _key(message: str) -> str:
    return digest(message, _KEY_LENGTH)


def _withheld_file(home: Path) -> Path:
    return home / unindexed.FOLDER / "messages"


def withhold(home: Path, messages: Iterable[str]) -> None:
    """Note these messages' ids for good: a fork repeats them under another session's name."""
    if keys := "".join(f"\n{_key(message)}" for message in messages):
        _withheld_file(home).parent.mkdir(exist_ok=True)
        with _withheld_file(home).open("a", encoding="ascii") as stream:
            stream.write(keys)


def erase(store: SessionStore, home: Path, condition: str, *values: object) -> int:
    """Delete the messages that meet an SQL condition, and never index them again."""
    found = [id_ for (id_,) in store.db.rows(f"SELECT id FROM messages WHERE {condition}", *values)]
    if found:
        if store.db.on_disk:
            withhold(home, found)
        store.delete(condition, *values)
    return len(found)


class Privacy:
    """What is private, as it stood when this was made."""

    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self._marks = unindexed.Marks(scope.env)

    @functools.cached_property
    def _withheld(self) -> set[str]:
        file = _withheld_file(self._scope.home)
        return set(file.read_text("latin-1").split()) if file.exists() else set()

    def _spans(self, session: str) -> list[Span]:
        return [*self._marks.spans(session), *self._marks.spans(self._scope.project.key)]

    def public(self, session: str, rows: Iterable[Row]) -> Iterator[Row]:
        """Yield the rows that are not private, here or in a session that was given before."""
        spans = self._spans(session)
        for row in rows:
            if (spans or self._withheld) and isinstance(row, Utterance | ToolCalls):
                if isinstance(row, Utterance):
                    at, keys = row.at, {_key(row.id)}
                else:
                    at = max((action.at for action in row.actions), default=0)
                    keys = {_key(f"{row.id}#{place}") for place in range(len(row.actions))}
                if any(start <= at <= end for start, end in spans):
                    self._withheld.update(keys)
                if keys & self._withheld:
                    continue
            yield row

    def has_spans(self, session: str) -> bool:
        return bool(self._marks.spans(session))

    def adopt_switches(self, session: str, ledger: Ledger) -> None:
        """Version 0.1 kept a session's switches but not their times, so all of it stays out.

        This cannot be done once for all: a session that was left open may still run 0.1.
        """
        if self.has_spans(session):
            return
        known = ledger.session(session)
        if known.off or known.read_only or any(is_set(self._scope.env, session, s) for s in Switch):
            with contextlib.suppress(OSError):
                self._marks.set(session, unindexed.OFF, 0)

    def private_among(
        self, store: SessionStore, session: str, messages: Iterable[tuple[str, float]]
    ) -> set[str]:
        """Of messages given by id and time, those to leave out. Copies of them are erased."""
        home = self._scope.home
        spans = self._spans(session)
        known, fresh = set(), []
        for message, at in messages:
            if self._withheld and _key(message) in self._withheld:
                known.add(message)
            elif any(start <= at <= end for start, end in spans):
                fresh.append(message)
        if fresh:
            if store.db.on_disk:
                withhold(home, fresh)
            store.delete("id IN (SELECT value FROM json_each(?))", to_json(fresh).decode())
        return known.union(fresh)

    def enforce(self, store: SessionStore, sessions: Iterable[str]) -> None:
        """Erase what was indexed before its mark was made."""
        home = self._scope.home
        for span in self._marks.spans(self._scope.project.key):
            erase(store, home, "at BETWEEN ? AND ?", *span)
        own = "session = (SELECT number FROM sessions WHERE id = ?) AND at BETWEEN ? AND ?"
        for session in sessions:
            for span in self._marks.spans(session):
                erase(store, home, own, session, *span)
