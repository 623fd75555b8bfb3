"""Keep an enforced rule in force: against the model's edits, and when it cannot be judged."""

import contextlib
import fnmatch
import re
from collections.abc import Iterator
from pathlib import Path

from orrery.app.context import Context
from orrery.app.enforcement import FORGETTING, enforcement, is_enforced, leave_word_of_rules
from orrery.app.events import AfterEdit, BeforeAction, BeforeEdit, BeforeShell, Event
from orrery.app.replies import (
    Channel,
    Permission,
    Replies,
    Reply,
    change_session,
    decide,
    tell_once,
)
from orrery.core import last_known
from orrery.core.actions import ActionKind
from orrery.core.errors import OrreryError
from orrery.core.last_known import KnownRule
from orrery.core.printing import one_line
from orrery.core.switches import Switch, is_set
from orrery.formatter.block import defused
from orrery.ledger.records import Session
from orrery.notes.note import Note, parse_note, read_bytes
from orrery.notes.shelves import shelf_of
from orrery.rules.shell import Change, Script
from orrery.rules.spellings import operands_of
from orrery.rules.targets import Targets


def _ask(note: Note, deed: str) -> Reply:
    assert note.rule
    what = one_line(", ".join(note.triggers.texts()))
    rule = f"your Orrery rule “{one_line(note.name, 80)}” ({note.rule.enforce}: {what})"
    return decide(Permission.ASK, defused(f"This would {deed} {rule}."))


def protect_from_edit(context: Context, event: BeforeEdit) -> Replies:
    row = context.corpus.row_of.get(str(event.path))
    if row is not None and is_enforced(context, row):
        note = context.corpus.notes[row]
        asked = context.session.turn.asked | {note.path: event.change.call}
        yield _ask(note, "change") + change_session(Session.note_asked, asked).needing(
            Channel.DIALOG
        )


def note_the_answer(context: Context, event: AfterEdit) -> Replies:
    """An edit that the user was asked about happens only on a yes, and is then their word."""
    path, asked = str(event.path), dict(context.session.turn.asked)
    if shelf_of(context.scope, event.path):
        context.storage.enforcements.clear()  # the guard has just logged its author
    if path in asked and asked.pop(path) == event.change.call:
        yield change_session(Session.note_asked, asked)
        if event.succeeded:
            with contextlib.suppress(OrreryError):
                context.storage.authority.approve(parse_note(path, read_bytes(path) or b"")[0])


def _touches(change: Change, place: str, note: Note) -> bool:
    if change.names and not any(fnmatch.fnmatch(Path(note.path).name, n) for n in change.names):
        return False
    parents = Path(note.path).parents if change.is_tree and not change.is_copy else ()
    return any(
        own == place or (change.is_pattern and fnmatch.fnmatch(own, place))
        for own in (note.path, *map(str, parents))
    )


def _forgotten(context: Context, script: Script) -> Iterator[int]:
    for invocation in script.invocations:
        operands = operands_of(invocation) if invocation.program == "orrery" else []
        for reference in operands[1:] if operands[:1] == ["forget"] else ():
            with contextlib.suppress(OrreryError):
                yield context.find(reference)


def _near_shelves(context: Context, script: Script) -> Iterator[tuple[Change, str]]:
    """Yield each change on or above a shelf, with its real path."""
    scope = context.scope
    targets = Targets(scope.project, scope.env, scope.folder)
    roots = [str(shelf.root) for shelf in scope.shelves]
    for change in script.changes:
        for target in targets.of([change.path]):
            fixed = re.split(r"[*?[]", target.absolute)[0]
            if any(root.startswith(fixed) or fixed.startswith(root) for root in roots):
                yield change, target.absolute


def protect_from_shell(context: Context, command: str, script: Script) -> Replies:
    notes, forces = context.corpus.notes, enforcement(context).forces
    # The yes to an earlier call, if there was one, does not reach to this one.
    asked = {path: call for path, call in context.session.turn.asked.items() if call != FORGETTING}
    for row in forces.keys() & set(_forgotten(context, script)):
        asked[notes[row].path] = FORGETTING
        yield _ask(notes[row], "forget")
    if asked != context.session.turn.asked:
        yield change_session(Session.note_asked, asked).needing(Channel.DIALOG)
    # What a shell writes cannot be told from what the user writes by hand.
    may_write_a_rule = re.search(r"enforce:\W*(?:ask|deny)", command)
    if not (forces or may_write_a_rule):
        return
    for change, place in _near_shelves(context, script):
        for row in forces:
            if _touches(change, place, notes[row]):
                yield _ask(notes[row], "change or remove")
                return
        if may_write_a_rule and shelf_of(context.scope, Path(place)):
            question = "This would write an Orrery rule that asks or refuses in your name."
            yield decide(Permission.ASK, question)
            return


def watch_shell(context: Context, event: Event) -> Replies:
    """From a turn's first command to its end, a note that retires a rule may be the model's."""
    is_in_use = isinstance(event, BeforeShell)
    # Whatever was written up to now is judged before the mark changes.
    if enforcement(context).forces or not is_in_use:
        context.storage.authority.note_shell(context.session.id, is_in_use=is_in_use)
    yield Reply()


def keep_last_known(context: Context, _: Event) -> Replies:
    leave_word_of_rules(context)
    if enforcement(context).forces and context.corpus.unread:
        notice = "Orrery is still reading your notes, so a new rule may be missed."
        yield tell_once(context.session, notice)


def drop_last_known(context: Context, _: Event) -> Replies:
    """In a project that is off, no rule counts. A session's own switch is looked up by the hook."""
    scope = context.scope
    if not is_set(scope.env, context.session.id, Switch.OFF):
        last_known.remember(scope.env, scope.project.worktree, [], None)
        last_known.watch_actions(scope.env, scope.project.worktree, wanted=False)
        context.storage.enforcements.pop((scope.project.worktree, scope.shelves), None)
    yield Reply()


def ask_in_doubt(rules: list[KnownRule], event: Event, cause: str) -> Reply:
    """Ask about a call that cannot be judged, if it names what one of these rules is about."""
    for action in event.actions if isinstance(event, BeforeAction) else ():
        command = action.text if action.kind == ActionKind.COMMAND else ""
        path = action.path if action.kind == ActionKind.EDIT else ""
        if question := last_known.question_about(rules, command, path, action.tool):
            return decide(Permission.ASK, defused(f"{question} {cause}"))
    return Reply()


def ask_about_unreadable(context: Context, event: Event) -> Replies:
    for rule in enforcement(context).unreadable:
        problem = context.corpus.problems.get(rule.path, "not read yet")
        if rule.path in context.corpus.row_of:
            problem = "malformed in its header; check the indentation and the closing `---`"
        yield ask_in_doubt([rule], event, f"{rule.path} is {problem}.")
