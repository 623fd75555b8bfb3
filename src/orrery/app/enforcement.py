"""What a rule amounts to for this caller, and which files an action is about."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from orrery.app.consent import require_user
from orrery.app.context import Context
from orrery.core.messages import Action, Command
from orrery.core.paths import expand, user_folder
from orrery.core.project import find_project
from orrery.core.scope import Scope
from orrery.notes.note import Note
from orrery.notes.rule_keys import Enforce
from orrery.recall_core.by_rule import is_in_force
from orrery.review.authority import is_users_word
from orrery.rules.book import Rule
from orrery.rules.globs import Target


def is_approved(context: Context, row: int) -> bool:
    corpus = context.corpus
    return is_users_word(context.ledger, context.revisions, corpus.notes[row], corpus.shelves[row])


def force_of(context: Context, rule: Rule) -> Enforce | None:
    """None for a rule that is silent: muted, superseded or another project's."""
    snapshot = context.quick_snapshot
    if (
        rule.enforce != Enforce.REMIND
        and not snapshot.is_foreign(rule.row)
        and is_approved(context, rule.row)
    ):
        successor = snapshot.relations.successors.get(rule.row)
        # A model cannot retire the user's rule by writing a note that supersedes it.
        return None if successor is not None and is_approved(context, successor) else rule.enforce
    if is_in_force(snapshot, rule.row) and rule.row not in snapshot.learning.mutes:
        return Enforce.REMIND
    return None


def is_enforced(context: Context, row: int) -> bool:
    rule = context.corpus.rules.rules.get(row)
    return rule is not None and force_of(context, rule) in (Enforce.ASK, Enforce.DENY)


def unapproved(context: Context) -> list[Rule]:
    """Rules whose `ask` or `deny` a model wrote. They only remind until the user keeps them."""
    return [rule for rule in context.corpus.rules.enforced if not is_approved(context, rule.row)]


def removal_permit(context: Context, note: Note) -> str:
    """The ledger's key that says the user was asked before the model's shell forgets this note."""
    return f"may forget:{context.caller.session}:{note.path}"


def require_consent_to_forget(context: Context, path: Path) -> None:
    row = context.corpus.row_of.get(str(path))
    if row is not None and is_enforced(context, row):
        note = context.corpus.notes[row]
        asked_at = context.ledger.fact(removal_permit(context, note), str, "")
        if asked_at != context.session.turn.id + note.revision:
            require_user(context, "remove an enforced rule", Command(Action.FORGET, note.name))


def absolute(scope: Scope, path: str) -> Path:
    return Path(os.path.realpath(expand(path, scope.env, scope.folder)))


def targets(scope: Scope, paths: Iterable[str | Path]) -> Iterator[Target]:
    """Each file as it was named and, if that is a link, as what it leads to."""
    home = user_folder(scope.env)
    for given in paths:
        if "\0" in str(given) or len(str(given)) > 4_096:
            continue
        named = expand(str(given), scope.env, scope.folder)
        for path in dict.fromkeys(
            (absolute(scope, str(named.parent)) / named.name, absolute(scope, str(named)))
        ):
            project = find_project(path.parent)  # it may be another worktree of this project
            root = (
                project.worktree if project.root == scope.project.root else scope.project.worktree
            )

            yield Target(
                str(path),
                path.relative_to(root).as_posix() if path.is_relative_to(root) else "",
                f"~/{path.relative_to(home)}" if path.is_relative_to(home) else "",
            )
