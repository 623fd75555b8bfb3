"""Read sessions and their messages out of the store."""

import os
from collections.abc import Iterable, Iterator

from orrery.core.errors import OrreryError
from orrery.core.host import Host, format_of
from orrery.core.printing import one_line
from orrery.sessions.records import Kind, Message, PastSession, Period
from orrery.sessions.store import SessionStore

_TITLE_CHARACTERS = 80


class Reader:
    def __init__(self, store: SessionStore, host: Host) -> None:
        self.store = store
        self._host = host

    def messages(self, condition: str, *values: object) -> list[Message]:
        """`condition` is SQL, and may go on with ORDER BY and LIMIT."""
        columns = "id, at, branch, kind, text, automated, call, failed, is_plan, task"
        rows = self.store.db.rows(f"SELECT {columns} FROM messages WHERE {condition}", *values)
        return [
            Message(
                id_, at, branch, Kind(kind), text, bool(automated), call, bool(failed),
                bool(is_plan), task,
            )
            for id_, at, branch, kind, text, automated, call, failed, is_plan, task in rows
        ]  # fmt: skip

    def typed(self) -> Iterator[tuple[str, Message]]:
        """Everything that the user typed, with its session's id, a session at a time, oldest first.

        Words in a dialog and slash commands are among it; automated prompts are not.
        """
        sessions = self.store.db.rows(
            "SELECT sessions.number, sessions.id FROM sessions JOIN messages "
            "ON session = sessions.number GROUP BY session ORDER BY min(at)"
        )
        own = "session = ? AND kind = 'user' AND NOT automated ORDER BY at, number"
        for number, session in sessions:
            for message in self.messages(own, number):
                yield session, message

    def typed_ids(self) -> list[str]:
        """The ids of the messages that `typed` gives, for when their words are not needed."""
        sql = "SELECT id FROM messages WHERE kind = 'user' AND NOT automated"
        return [id_ for (id_,) in self.store.db.rows(sql)]

    def all_messages(self, session: int) -> list[Message]:
        return self.messages("session = ? ORDER BY at, number", session)

    def session(self, number: int) -> PastSession:
        db = self.store.db
        [(id_, path, title, automated)] = db.rows(
            "SELECT id, path, title, is_automated FROM sessions WHERE number = ?", number
        )
        [(started, ended, prompts)] = db.rows(
            "SELECT min(at), max(at), sum(kind = 'user') FROM messages WHERE session = ?", number
        )
        [last] = self.messages("session = ? ORDER BY at DESC LIMIT 1", number)
        if not title:
            [first] = self.messages("session = ? ORDER BY kind != 'user', at LIMIT 1", number)
            title = one_line(first.text.lstrip("# \n"), _TITLE_CHARACTERS)
        resume = format_of(self._host, path).resume_command(id_) if os.path.exists(path) else ""
        return PastSession(
            id_, title, last.branch, started, ended, prompts, resume, bool(automated)
        )

    def newest(
        self, period: Period, branch: str = "", left_out: Iterable[int] = ()
    ) -> Iterator[int]:
        """The sessions in which something was said then, and on that branch if one is given."""
        seen = set(left_out)
        until = period.until
        sql = (
            "SELECT session, at FROM messages WHERE at >= ?1 AND at < ?2 AND ?3 IN ('', branch) "
            "AND session NOT IN (SELECT value FROM json_each(?4)) ORDER BY at DESC LIMIT 1"
        )
        while rows := self.store.db.rows(sql, period.since, until, branch, str(list(seen))):
            session, at = rows[0]
            seen.add(session)
            until = min(until, at + 1)
            yield session

    def automated(self) -> set[int]:
        """The sessions that a script or a schedule began, and in which nobody typed."""
        sql = (
            "SELECT number FROM sessions WHERE is_automated AND NOT EXISTS (SELECT 1 FROM messages "
            "WHERE session = sessions.number AND kind = 'user' AND NOT automated)"
        )
        return {number for (number,) in self.store.db.rows(sql)}

    def has_typed_session(self) -> bool:
        sql = "SELECT 1 FROM messages WHERE kind = 'user' AND NOT automated LIMIT 1"
        return bool(self.store.db.value(sql))

    def count(self) -> int:
        sql = (
            "SELECT count(*) FROM sessions WHERE EXISTS "
            "(SELECT 1 FROM messages WHERE session = sessions.number)"
        )
        return int(self.store.db.value(sql))

    def count_not_understood(self) -> int:
        """Transcripts that gave no message, and have lines that made no sense."""
        sql = (
            "SELECT count(*) FROM sessions WHERE has_unread AND NOT has_private AND size >= 0 "
            "AND number NOT IN (SELECT session FROM repeats) "
            "AND NOT EXISTS (SELECT 1 FROM messages WHERE session = sessions.number)"
        )
        return int(self.store.db.value(sql))

    def number_of(self, session: str) -> int | None:
        number: int | None = self.store.db.value(
            "SELECT number FROM sessions WHERE id = ?", session
        )
        return number

    def find(self, reference: str) -> int | None:
        """A session by its id, or the start of it."""
        sql = (
            "SELECT number, id FROM sessions WHERE substr(id, 1, length(?1)) = ?1 AND EXISTS "
            "(SELECT 1 FROM messages WHERE session = sessions.number) ORDER BY id LIMIT 4"
        )
        found = self.store.db.rows(sql, reference) if reference else []
        if len(found) > 1 and found[0][1] != reference:
            ids = ", ".join(id_ for _, id_ in found)
            raise OrreryError(f"Several sessions begin with {reference!r}: {ids}. Give more of it.")
        return int(found[0][0]) if found else None
