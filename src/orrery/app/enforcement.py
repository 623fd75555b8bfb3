"""Which rules are in force for this caller, and what an action amounts to for them."""

import os
from collections.abc import Iterable
from pathlib import Path

from orrery.app.consent import require_user
from orrery.app.context import Context
from orrery.app.storage import Enforcement
from orrery.core import last_known
from orrery.core.last_known import KnownRule
from orrery.core.messages import Command, Verb
from orrery.notes.note import Note
from orrery.recall_core.by_rule import is_in_force
from orrery.rules.authority import force_claim, retiring_claim
from orrery.rules.judge import Rules, Step
from orrery.rules.shell import Script
from orrery.rules.targets import Targets
from orrery.upkeep.migrating import carry_approvals

FORGETTING = "forget"  # stands for a shell call among the calls that the user was asked about


def _work_out(context: Context) -> Enforcement:
    snapshot, authority = context.quick_snapshot, context.storage.authority
    corpus, found = snapshot.corpus, Enforcement()
    if corpus.rules.enforced and context.scope.home_writable:
        carry_approvals(context.ledger, authority, (rule.note for rule in corpus.rules.enforced))
    for rule in corpus.rules.enforced:
        if snapshot.is_foreign(rule.row):
            continue
        if authority.is_users_word(rule.note, corpus.shelves[rule.row], force_claim):
            found.forces[rule.row] = rule.enforce
        else:
            found.unapproved.append(rule.row)
    enforced = set(found.forces)
    for successor, row in snapshot.relations.pairs("supersedes") if enforced else ():
        if row not in enforced or row not in snapshot.relations.successors:
            continue
        note = corpus.notes[successor]
        if authority.is_users_word(note, corpus.shelves[successor], retiring_claim):
            found.forces.pop(row, None)
        else:
            found.would_retire.setdefault(successor, []).append(row)
    return found


def _unreadable(context: Context) -> list[KnownRule]:
    """The rules last known whose file is still there, but is not among the notes."""
    scope = context.scope
    return [
        rule
        for rule in last_known.known_rules(scope.env, scope.folder)
        if rule.path not in context.corpus.row_of
        and os.path.exists(rule.path)
        and any(Path(rule.path).is_relative_to(shelf.root) for shelf in scope.shelves)
    ]


def enforcement(context: Context) -> Enforcement:
    """Work out whose word each `ask` and `deny` is, again only when something has changed."""
    storage, scope = context.storage, context.scope
    key = scope.project.worktree, scope.shelves
    stamp = context.corpus, list(context.corpus.problems), storage.authority.stamp()
    found = storage.enforcements.get(key)
    if found is None or found.stamp != stamp:
        found = _work_out(context)
        found.unreadable = _unreadable(context)
        found.stamp = stamp
        storage.enforcements[key] = found
    return found


def leave_word_of_rules(context: Context) -> None:
    """Write down the enforced rules, for a hook that gets no answer."""
    scope, found = context.scope, enforcement(context)
    if found.is_written_down or not scope.home_writable:
        return
    known = [context.corpus.rules.rules[row].as_known() for row in found.forces] + found.unreadable
    roots = [shelf.root for shelf in scope.shelves if shelf.kind == "user"]
    users = [rule for rule in known if roots and Path(rule.path).is_relative_to(roots[0])]
    own = [rule for rule in known if rule not in users]
    last_known.remember(scope.env, scope.project.worktree, own, users if roots else None)
    found.is_written_down = True


def rules_in_force(context: Context) -> Rules:
    snapshot = context.quick_snapshot

    def is_silent(row: int) -> bool:
        return not is_in_force(snapshot, row) or row in snapshot.learning.mutes

    forces = enforcement(context).forces
    return Rules(snapshot.corpus.rules, forces, is_silent, context.scope.settings.holds_enabled)


def step_of(
    context: Context,
    script: Script | None = None,
    *,
    edited: Iterable[str] = (),
    read: Iterable[str] = (),
) -> Step:
    """Find the files that a command, an edit or a read is about, if any rule needs them."""
    scope, book, script = context.scope, context.corpus.rules, script or Script()
    if not book.has_paths:
        return Step(script.invocations)
    looks_inside = any(rule.triggers.paths for rule in book.enforced)
    targets = Targets(scope.project, scope.env, scope.folder, looks_inside=looks_inside)
    changed = targets.of([*script.changes, *edited])
    return Step(script.invocations, changed, targets.of([*script.read, *read]))


def is_enforced(context: Context, row: int) -> bool:
    return row in enforcement(context).forces


def awaiting_a_yes(context: Context) -> list[tuple[Note, list[Note]]]:
    """Notes whose force is not the user's word, each with the rules that it would retire."""
    found, notes = enforcement(context), context.corpus.notes
    rows = dict.fromkeys([*found.unapproved, *found.would_retire])
    return [(notes[row], [notes[old] for old in found.would_retire.get(row, ())]) for row in rows]


def require_consent_to_forget(context: Context, path: Path) -> None:
    row = context.corpus.row_of.get(str(path))
    if row is not None and is_enforced(context, row):
        note = context.corpus.notes[row]
        if context.session.turn.asked.get(note.path) != FORGETTING:
            require_user(context, "remove an enforced rule", Command(Verb.FORGET, note.name))
