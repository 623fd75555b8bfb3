"""Which rules are in force for this caller, and what an action amounts to for them."""

import dataclasses
import os
import re
from collections.abc import Sequence
from pathlib import Path

from orrery.app.consent import require_user
from orrery.app.context import Context
from orrery.app.storage import Enforcement
from orrery.core import last_known
from orrery.core.actions import Action, ActionKind
from orrery.core.last_known import KnownRule
from orrery.core.messages import Command, Verb
from orrery.core.project import current_branch, find_project
from orrery.ledger.records import ROUTINE, Routine
from orrery.notes.note import Note
from orrery.notes.shelves import shelf_of
from orrery.recall_core.by_rule import is_in_force
from orrery.rules.authority import force_claim, retiring_claim
from orrery.rules.judge import Rules
from orrery.rules.steps import Step, StepReader
from orrery.upkeep.migrating import carry_approvals

FORGETTING = "forget"  # stands for a shell call among the calls that the user was asked about


def _work_out(context: Context) -> Enforcement:
    snapshot, authority = context.quick_snapshot, context.storage.authority
    corpus, found = snapshot.corpus, Enforcement()
    if corpus.rules.enforced and context.scope.home_writable:
        carry_approvals(context.ledger, authority, (rule.note for rule in corpus.rules.enforced))
    for rule in corpus.rules.enforced:
        if snapshot.is_foreign(rule.row) or snapshot.has_lost_its_line(rule.row):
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


def _is_garbled(context: Context, note: Note) -> bool:
    """Tell whether a rule's header has become something that its author cannot have meant."""
    if note.rule and note.rule.problems:
        return True
    data = b"" if note.is_enforced else context.revisions.read(note.revision) or b""
    return bool(re.search(rb"(?m)^[ \t]*enforce:\W*(?:ask|deny)", data))


def _unreadable(context: Context) -> list[KnownRule]:
    """Return the rules last known whose file is still there, but no longer reads as a rule."""
    scope, corpus, found = context.scope, context.corpus, []
    for rule in last_known.known_rules(scope.env, scope.folder):
        if (row := corpus.row_of.get(rule.path)) is not None:
            if _is_garbled(context, corpus.notes[row]):
                found.append(rule)
        elif os.path.exists(rule.path) and shelf_of(scope, Path(rule.path)):
            found.append(rule)
    return found


def enforcement(context: Context) -> Enforcement:
    """Work out whose word each `ask` and `deny` is, again only when something has changed."""
    storage, scope = context.storage, context.scope
    key = scope.project.worktree, scope.shelves
    corpus, quoted = context.corpus, context.quick_snapshot.quoted_files
    stamp = corpus, list(corpus.problems), storage.authority.stamp(), quoted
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
    rules, quoted = context.corpus.rules.rules, context.quick_snapshot.quoted_files
    readable = [rules[row].as_known(quoted.get(row)) for row in found.forces]
    known = list({rule.path: rule for rule in (*readable, *found.unreadable)}.values())
    roots = [shelf.root for shelf in scope.shelves if shelf.kind == "user"]
    users = [rule for rule in known if roots and Path(rule.path).is_relative_to(roots[0])]
    own = [rule for rule in known if rule not in users]
    last_known.remember(scope.env, scope.project.worktree, own, users if roots else None)
    watches = context.corpus.rules.needs_every_call or any(rule.tools for rule in known)
    last_known.watch_actions(scope.env, scope.project.worktree, wanted=watches)
    found.is_written_down = True


def rules_in_force(context: Context) -> Rules:
    snapshot = context.quick_snapshot

    def is_silent(row: int) -> bool:
        return not is_in_force(snapshot, row) or row in snapshot.learning.mutes

    forces = enforcement(context).forces
    routine = context.ledger.fact(ROUTINE + context.scope.key, Routine, Routine()).triggers
    may_hold = context.scope.settings.holds_enabled
    return Rules(snapshot.corpus.rules, forces, is_silent, may_hold, routine)


def _branch_at(action: Action, folder: str) -> str:
    """Return a folder's branch. A command that goes to another repository has none."""
    project = find_project(Path(folder))
    is_command = action.kind == ActionKind.COMMAND
    if is_command and project.worktree != find_project(Path(action.folder)).worktree:
        return ""
    return current_branch(project)


def step_of(context: Context, actions: Sequence[Action]) -> Step:
    """Read one call, looking up only what some rule needs."""
    scope, book = context.scope, context.corpus.rules
    branch_at = _branch_at if book.needs_branch else lambda action, folder: ""
    reader = StepReader(
        scope.project, scope.env, branch_at, book.needs_paths, looks_inside=book.guards_paths
    )
    folder = str(scope.folder)
    return reader.step([dataclasses.replace(one, folder=one.folder or folder) for one in actions])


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
