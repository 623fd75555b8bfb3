"""Take text out of the ledger: a purged note's, and prompts that have expired."""

import itertools
import re
import uuid
from collections.abc import Callable, Collection

from orrery.core.database import Database
from orrery.core.serializing import to_json
from orrery.ledger.reading import Ledger
from orrery.ledger.records import FINGERPRINT, Fingerprint, Session, Turn, Window
from orrery.ledger.writing import editing_session, new_edition, save_trace, set_fact

_DAY = 86_400
_SESSION_DAYS = 30
_ENTRY = re.compile(r"^- .*\n(?:  .*\n)*", re.MULTILINE)


def _in_json(text: str) -> bytes:
    return to_json(text)[1:-1]


def _without_entries(block: str, paths: Collection[str]) -> str:
    """A block less the entries of these notes, and less their names in its `ids:` line."""
    for entry in _ENTRY.findall(block):
        if any(path in entry for path in paths):
            name = re.escape(entry[3:].partition("]")[0].replace(" ", "-"))
            block = block.replace(entry, "")
            block = re.sub(rf"(?<=[=,]){name}(?:,|(?=\s))", "", block)
    return block if _ENTRY.search(block) else ""


def _purge_traces(ledger: Ledger, paths: Collection[str], lines: Collection[str]) -> None:
    """A trace loses the note's part. It goes whole only if that leaves the note's words in it."""
    sql = "SELECT turn FROM traces WHERE instr(data, ?)"
    turns = {turn for mark in (*paths, *lines) for (turn,) in ledger.db.rows(sql, _in_json(mark))}
    for turn in turns:
        trace = ledger.traces_of_turn(turn)[0]
        trace.notes = [note for note in trace.notes if note.path not in paths]
        trace.block = _without_entries(trace.block, paths)
        rest = to_json(trace)
        if any(_in_json(mark) in rest for mark in (*paths, *lines)):
            ledger.db.write("DELETE FROM traces WHERE turn = ?", turn)
        else:
            save_trace(ledger, trace)


def _purge_journal(db: Database, paths: Collection[str], lines: Collection[str]) -> None:
    marks = [*paths, *lines]
    with db.transaction():
        for path in paths:
            db.write("DELETE FROM notes WHERE path = ?", path)
        for number, action, block in db.rows("SELECT delivery, action, block FROM texts"):
            if any(mark in action or mark in block for mark in marks):
                rest = _without_entries(block, paths)
                if rest and not any(mark in action or mark in rest for mark in marks):
                    db.write("UPDATE texts SET block = ? WHERE delivery = ?", rest, number)
                else:
                    db.write("DELETE FROM texts WHERE delivery = ?", number)
    db.scrub()


def _drop_texts(ledger: Ledger, condition: str, *values: object) -> None:
    """Drop the commands and blocks of the deliveries that meet an SQL condition."""
    sql = f"DELETE FROM texts WHERE delivery IN (SELECT id FROM deliveries WHERE {condition})"
    ledger.journal.db.write(sql, *values)
    ledger.journal.db.empty_log()


def _purge_session(session: Session, marks: Collection[str]) -> None:
    def is_clean(text: str) -> bool:
        return not any(mark in text for mark in marks)

    turn = session.turn
    lists = [session.delegated, session.prompts, session.familiar, session.expected]
    lists += [turn.requests, turn.opened, turn.worked_on, turn.saved]
    for window in (*session.windows.values(), session.parked_window):
        window.shown = {path: seen for path, seen in window.shown.items() if is_clean(path)}
        lists += [window.leads, window.held]
    for texts in lists:
        texts[:] = filter(is_clean, texts)
    if not is_clean(turn.prompt):
        turn.prompt = ""
    if not is_clean(session.parked):
        session.parked, session.parked_window = "", Window()


def _drop_titles(ledger: Ledger) -> None:
    """A title is too short a piece of a prompt to tell whether it quotes a note."""
    for (found,) in ledger.db.rows("SELECT id FROM sessions WHERE data IS NOT NULL"):
        with editing_session(ledger, found) as session:
            session.title = ""


def purge_note(ledger: Ledger, paths: Collection[str], lines: Collection[str]) -> None:
    """Remove what the ledger holds of a note. `lines` are those that no other note has."""
    db, marks = ledger.db, [*paths, *lines]
    with new_edition(ledger):
        for table, path in itertools.product(("uses", "mutes", "seen"), paths):
            db.write(f"DELETE FROM {table} WHERE path = ?", path)
        _purge_traces(ledger, paths, lines)
        _drop_titles(ledger)
        for mark in marks:
            db.write(
                "DELETE FROM facts WHERE instr(key, ?) OR instr(data, ?)", mark, _in_json(mark)
            )
            db.write("UPDATE uses SET prompt = '' WHERE instr(prompt, ?)", mark)
            for (found,) in db.rows("SELECT id FROM sessions WHERE instr(data, ?)", _in_json(mark)):
                with editing_session(ledger, found) as session:
                    _purge_session(session, marks)
    db.scrub()
    _purge_journal(ledger.journal.db, paths, lines)


def expire_project(ledger: Ledger, project: str, before: float) -> None:
    """Drop a project's traces from before that time, and the prompts of sessions quiet since."""
    _drop_texts(ledger, "project = ? AND at < ?", project, before)
    db = ledger.db
    with db.transaction():
        for table in ("traces", "audit"):
            db.write(f"DELETE FROM {table} WHERE project = ? AND at < ?", project, before)
        sql = "SELECT id FROM sessions WHERE project = ? AND at < ? AND data IS NOT NULL"
        for (found,) in db.rows(sql, project, before):
            with editing_session(ledger, found) as session:
                session.prompts, session.title, session.turn = [], "", Turn()


def expire_sessions(ledger: Ledger, now: float) -> None:
    """Old sessions keep only their root, which tells apart projects that share a slug."""
    db = ledger.db
    with db.transaction():
        ended = "UPDATE sessions SET data = NULL WHERE at < ? AND data IS NOT NULL RETURNING id"
        for (session,) in db.write(ended, now - _SESSION_DAYS * _DAY):
            db.write("DELETE FROM seen WHERE session = ?", session)
            db.write("DELETE FROM facts WHERE key GLOB 'listed:*' AND instr(key, ?)", session)


def expire_learnt_prompts(
    ledger: Ledger, before: float, fingerprint: Callable[[str], Fingerprint]
) -> None:
    """Replace the prompts of old uses by fingerprints, and those of mutes, which have no date."""
    has_text = f"prompt != '' AND prompt NOT GLOB '{FINGERPRINT}*'"
    muted = {prompt for (prompt,) in ledger.db.rows(f"SELECT prompt FROM mutes WHERE {has_text}")}
    used = ledger.db.rows(f"SELECT prompt FROM uses WHERE {has_text} AND at < ?", before)
    for prompt in muted.union(prompt for (prompt,) in used):
        key, kept = FINGERPRINT + uuid.uuid4().hex, fingerprint(prompt)
        if prompt not in muted:
            kept.term_digests = []
        with new_edition(ledger):
            set_fact(ledger, key, kept)
            for table in ("uses", "mutes"):
                ledger.db.write(f"UPDATE {table} SET prompt = ? WHERE prompt = ?", key, prompt)


def forget_session(ledger: Ledger, session: str) -> None:
    """Its own traces, and those of turns that were given an excerpt of it."""
    _drop_texts(ledger, "session = ?", session)
    quoted = f"orrery sessions show {session} ".encode()
    ledger.db.write("DELETE FROM traces WHERE session = ? OR instr(data, ?)", session, quoted)
    with editing_session(ledger, session) as known:
        known.prompts, known.title, known.turn = [], "", Turn()
    ledger.db.empty_log()
