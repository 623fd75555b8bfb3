"""Bring what earlier versions stored into today's form. Each step is done once."""

import contextlib
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import orjson

from orrery.core.files import digest
from orrery.core.trust import Trust
from orrery.ledger import writing
from orrery.ledger.journal import Delivery, Moment, Role
from orrery.ledger.reading import Ledger
from orrery.notes.note import Note
from orrery.recall_core.result import SLOTS
from orrery.rules.authority import Authority

_APPROVAL = "rule approved:"


def _approval_key_of_format_2(note: Note) -> str:
    """It was the digest of a `repr`, which is spelt out here as it then was."""
    assert note.rule
    rule, triggers = note.rule, note.triggers
    keys = (
        f"RuleKeys(triggers=Triggers(commands={triggers.commands!r}, paths={triggers.paths!r}), "
        f"enforce={rule.enforce!r}, always={rule.always!r}, problems={rule.problems!r})"
    )
    return _APPROVAL + digest(f"({note.name!r}, {keys}, {note.targets('supersedes')!r})")


def carry_approvals(ledger: Ledger, authority: Authority, rules: Iterable[Note]) -> None:
    """Move the user's yes to any of these rules from the ledger to the folder of approvals."""
    waiting = {key for key, state in ledger.facts(_APPROVAL, str).items() if state == "yes"}
    for note in rules if waiting else ():
        key = _approval_key_of_format_2(authority.as_written(note))
        if key in waiting:
            authority.approve(note)
            writing.set_fact(ledger, key, "carried")  # a resident of 0.2 may still look for it


def _deliveries_in(trace: dict[str, Any]) -> Iterator[Delivery]:
    """Yield what a trace of format 1 or 2 says was delivered. Format 1 kept only the texts."""
    if block := trace.get("block"):
        notes = {n["path"]: n["name"] for n in trace["notes"] if n["outcome"] in SLOTS}
        roles = dict.fromkeys(notes, Role.ENTRY)
        yield Delivery(trace["at"], Moment.PROMPT, "", notes, roles, size=len(block))
    listed, blocks = trace.get("deliveries", []), trace["later_blocks"]
    unpaired = [] if len(listed) == len(blocks) else blocks
    for place, old in enumerate(listed):
        moment, block = Moment(old["moment"]), "" if unpaired else blocks[place]
        has_stopped = moment in (Moment.HELD, Moment.ASKED, Moment.DENIED)
        roles = dict.fromkeys(old["notes"], Role.CAUSE if has_stopped else Role.ENTRY)
        yield Delivery(old["at"], moment, old["action"], old["notes"], roles, block, len(block))
    for block in unpaired:
        yield Delivery(trace["at"], Moment.UNHELD, block=block, size=len(block))


def move_deliveries(ledger: Ledger) -> None:
    """Move the deliveries that earlier releases kept inside each trace into the journal."""
    sql = "SELECT turn, session, project, data FROM traces WHERE instr(data, ?)"
    with ledger.db.transaction(), ledger.journal.db.transaction():
        for turn, session, project, data in ledger.db.rows(sql, b'"later_blocks":'):
            trace = orjson.loads(data)
            known = {(one.at, one.moment) for one in ledger.journal.of_turn(session, turn)}
            has_prompt = any(moment == Moment.PROMPT for _, moment in known)
            for delivery in _deliveries_in(trace):
                is_known = (delivery.at, delivery.moment) in known
                if not is_known and not (has_prompt and delivery.moment == Moment.PROMPT):
                    delivery.session, delivery.turn = session, turn
                    writing.add_delivery(ledger, project, delivery)
            trace.pop("deliveries", None)
            del trace["later_blocks"]
            ledger.db.write("UPDATE traces SET data = ? WHERE turn = ?", orjson.dumps(trace), turn)


def _add_trust_token(marker: Path) -> None:
    """Give a token to a marker of format 1, unless another clone has come to lie at its path."""
    root, _, token = os.fsdecode(marker.read_bytes()).partition("\n")
    if token.strip() or not root:
        return
    trust = Trust(marker, Path(root))
    git_folder = trust.token_files[0].parent
    entries = (git_folder if git_folder.is_dir() else trust.root).iterdir()
    # No file of a later clone is as old as the marker.
    if any(entry.lstat().st_ctime_ns <= marker.stat().st_mtime_ns for entry in entries):
        trust.grant()


def update_files(home: Path) -> None:
    """Bring the home's files of format 1 up to date. Call before a scope is read from them."""
    for marker in home.glob("projects/*/trusted"):
        with contextlib.suppress(OSError):
            _add_trust_token(marker)
    for index in (*home.glob("index.db*"), *home.glob("index-*.db*")):  # they held notes' secrets
        with contextlib.suppress(OSError):
            index.unlink()
