"""The model may not change or remove an enforced rule without the user's yes."""

import contextlib
import fnmatch
import re
from collections.abc import Iterator
from pathlib import Path

from orrery.app.context import Context
from orrery.app.enforcement import absolute, is_enforced, removal_permit
from orrery.app.events import BeforeEdit, BeforeShell
from orrery.app.records import Fact
from orrery.app.replies import Permission, Replies, Reply, decide, record
from orrery.core.errors import OrreryError
from orrery.core.printing import one_line
from orrery.core.scope import Scope
from orrery.formatter.block import defused
from orrery.notes.note import Note, parse_note, read_bytes
from orrery.notes.revisions import text_of
from orrery.notes.shelves import shelf_of
from orrery.review.authority import approval_key
from orrery.rules.shell import Script


def _ask(note: Note, deed: str) -> Reply:
    assert note.rule
    what = one_line(", ".join([*note.triggers.commands, *note.triggers.paths]))
    rule = f"your Orrery rule “{one_line(note.name, 80)}” ({note.rule.enforce}: {what})"
    return decide(Permission.ASK, defused(f"This would {deed} {rule}."))


def protect_from_edit(context: Context, event: BeforeEdit) -> Replies:
    row = context.corpus.row_of.get(str(event.path))
    if row is None or not is_enforced(context, row):
        return
    note = context.corpus.notes[row]
    yield _ask(note, "change")
    # The edit happens only on a yes, and is then the user's word as much as the rule was.
    with contextlib.suppress(OrreryError):
        edited = event.change.applied_to(text_of(read_bytes(note.path)))
        yield record(Fact(approval_key(parse_note(note.path, edited.encode())[0]), "yes"))


def _is_touched(note: Note, places: list[Path]) -> bool:
    """A place may be a folder above the note, or a glob."""
    path = Path(note.path)
    return any(
        fnmatch.fnmatch(str(own), str(place)) or own == place
        for place in places
        for own in (path, *path.parents)
    )


def _forgotten(context: Context, script: Script) -> Iterator[int]:
    for invocation in script.invocations:
        if invocation.program == "orrery" and invocation.operands[:1] == ["forget"]:
            for reference in invocation.operands[1:]:
                with contextlib.suppress(OrreryError):
                    yield context.find(reference)


def _reaches_a_shelf(scope: Scope, place: Path, script: Script) -> bool:
    """Removing a folder above a shelf counts; copying or moving something into one does not."""
    if any(place.is_relative_to(shelf.root) for shelf in scope.shelves):
        return True
    removes = any(invocation.program == "rm" for invocation in script.invocations)
    return removes and any(place in shelf.root.parents for shelf in scope.shelves)


def protect_from_shell(context: Context, event: BeforeShell, script: Script) -> Replies:
    scope = context.scope
    places = [absolute(scope, path) for path in script.written if "\0" not in path]
    forgotten = set(_forgotten(context, script))

    near = [place for place in places if _reaches_a_shelf(scope, place, script)]
    if not near and not forgotten:
        return
    for rule in context.corpus.rules.enforced:
        note = rule.note
        if rule.row in forgotten and is_enforced(context, rule.row):
            permit = Fact(removal_permit(context, note), context.session.turn.id + note.revision)
            yield _ask(note, "forget") + record(permit)
        elif _is_touched(note, near) and is_enforced(context, rule.row):
            yield _ask(note, "change or remove")
            return
    # What a shell writes cannot be told from what the user writes by hand.
    if re.search(r"enforce:\W*(?:ask|deny)", event.command) and any(
        shelf_of(scope, place) for place in near
    ):
        yield decide(
            Permission.ASK, "This would write an Orrery rule that asks or refuses in your name."
        )
