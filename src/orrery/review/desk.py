"""The review desk: what waits for the user, and their decisions on it."""

import re
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from orrery.errors import OrreryError
from orrery.files import digest
from orrery.ledger import writing
from orrery.notes.note import Note
from orrery.notes.revisions import OUTSIDE
from orrery.recall_core.memory import Memory
from orrery.review import approval, housekeeping
from orrery.review.approval import Choices, Outcome
from orrery.review.findings import Finding, findings
from orrery.review.items import Item
from orrery.review.queue import WARNING_DAYS, Queue

PAGE = 20
_CHECKING_SECONDS = 15


@dataclass
class Listing:
    items: list[tuple[Item, list[Finding]]] = field(default_factory=list)
    written: dict[str, Note] = field(default_factory=dict)  # by Claude Code itself; by id
    more: int = 0
    problems: list[str] = field(default_factory=list)


def written_notes(memory: Memory) -> dict[str, Note]:
    """Notes that Claude Code wrote straight to the shelf after Orrery's first run."""
    corpus, found = memory.corpus, {}
    for first in memory.stores.revisions.unreviewed(memory.scope.shelves[0].root):
        row = corpus.row_of.get(first.path)
        if row is not None and not memory.is_foreign(row):
            note = corpus.notes[row]
            if first.author != OUTSIDE or note.session:  # the client stamps what it writes
                found[f"n{digest(note.path, 5)}"] = note
    return found


def look(
    memory: Memory,
    only: Sequence[str] = (),
    limit: int | None = PAGE,
    approve: str = "/memory_approve",
) -> Listing:
    scope, queue = memory.scope, Queue(memory.scope.home)
    if not scope.read_only:
        queue.expire(scope.key, scope.settings.staged_expiry_days, memory.now)
    items, written = queue.waiting(scope.key), written_notes(memory)
    if only:
        if unknown := set(only) - {*written, *(item.id for item in items)}:
            raise OrreryError(
                f"{', '.join(unknown)} is not waiting. `/memory_review` lists the ids."
            )
        items = [item for item in items if item.id in only]
        written = {key: note for key, note in written.items() if key in only}
    listing, started = Listing(problems=list(dict.fromkeys(queue.problems))), time.monotonic()
    for item in items[:limit]:
        if limit and time.monotonic() - started > _CHECKING_SECONDS:
            break
        listing.items.append((item, findings(memory, item, approve)))
    listing.written = dict(list(written.items())[:limit])
    listing.more = len(items) + len(written) - len(listing.items) - len(listing.written)
    return listing


def days_left(memory: Memory, item: Item) -> int | None:
    """Only once the item is close to expiring."""
    left = memory.scope.settings.staged_expiry_days - (memory.now - item.staged_at) / 86_400
    return max(round(left), 1) if left <= WARNING_DAYS else None


def remember_shown(memory: Memory, listing: Listing, viewer: str) -> None:
    """For this viewer, `all` will mean these staged items, as they are now."""
    if not memory.scope.read_only:
        shown = {item.id: item.digest for item, _ in listing.items}
        writing.set_fact(memory.stores.ledger, f"listed:{viewer}", shown)
        due = [item for item, _ in listing.items if days_left(memory, item)]
        Queue(memory.scope.home).mark_warned(due, memory.now)


def _parsed(ids: Sequence[str]) -> list[str]:
    return list(dict.fromkeys(re.findall(r"[^,\s]+", " ".join(ids).lower())))


def _each(
    memory: Memory,
    ids: Sequence[str],
    session: str,
    viewer: str,
    decide: Callable[[str, str], Outcome],
) -> list[Outcome]:
    memory.scope.require_writable()
    shown = memory.stores.ledger.fact(f"listed:{viewer}", dict[str, str], {})
    chosen = {item_id: shown.get(item_id, "") for item_id in _parsed(ids)}
    if chosen.pop("all", None) is not None:
        if not shown:
            raise OrreryError(
                "`all` means the staged items last shown here, and none has been. "
                "Run `/memory_review` (or `orrery review`) first."
            )
        chosen = shown | chosen
    if not chosen:
        raise OrreryError("Give the ids of staged items, or `all`. `/memory_review` lists them.")
    outcomes = []
    for item_id, shown_as in chosen.items():
        try:
            outcomes.append(decide(item_id, shown_as))
        except OrreryError as error:
            outcomes.append(Outcome(item_id, "refused", str(error)))
        else:
            action = f"{outcomes[-1].outcome} {item_id}"
            writing.audit(memory.stores.ledger, memory.now, memory.scope.key, session, action)
    return outcomes


def approve(
    memory: Memory, ids: Sequence[str], choices: Choices, session: str, viewer: str = ""
) -> list[Outcome]:
    """The caller has made sure that the user is the one asking."""
    ids = _parsed(ids)
    if (choices.update or choices.supersede or choices.name) and (len(ids) != 1 or "all" in ids):
        raise OrreryError("--update, --supersede and --name take one id at a time.")
    written = written_notes(memory)

    def decide(item_id: str, shown_as: str) -> Outcome:
        if note := written.get(item_id):
            memory.stores.revisions.accept(note.path)
            return Outcome(item_id, "kept", f"Kept {note.name}.", note.path)
        # The shelf as it is now: an earlier item of this batch may have taken a name.
        fresh = memory.stores.memory(memory.scope)
        return approval.approve(fresh, item_id, choices, shown_as, in_bulk=item_id not in ids)

    return _each(memory, ids, session, viewer, decide)


def reject(memory: Memory, ids: Sequence[str], session: str, viewer: str = "") -> list[Outcome]:
    written = written_notes(memory)

    def decide(item_id: str, _: str) -> Outcome:
        if note := written.get(item_id):
            return Outcome(item_id, "forgotten", housekeeping.forget(memory, note.path), note.path)
        return approval.reject(memory, item_id)

    return _each(memory, ids, session, viewer, decide)
