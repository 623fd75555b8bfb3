"""Bring a rule before the action that it is about. A rule never answers "allow"."""

import contextlib
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from orrery.app.context import Context
from orrery.app.enforcement import force_of, targets
from orrery.app.events import BeforeEdit, BeforeRead, BeforeShell, Event
from orrery.app.handlers.delivery import traced, window_of
from orrery.app.handlers.rule_files import protect_from_edit, protect_from_shell
from orrery.app.records import Delivered
from orrery.app.replies import Permission, Replies, Reply, decide, inject, record, tell, tell_once
from orrery.capture import inbox
from orrery.core.paths import enforcing_mark
from orrery.core.printing import one_line
from orrery.formatter import rules as wording
from orrery.formatter.block import Block, summary
from orrery.ledger.records import Moment, Window
from orrery.notes.rule_keys import Enforce
from orrery.notes.shelves import shelf_of
from orrery.recall_core.by_rule import recall_of_rules
from orrery.rules.book import Match, Rule
from orrery.rules.shell import read_script

_MOST_AT_ONCE = 25  # about as many as a hook's output can take
_MOST_EARLY_GUESSES = 3
_MOST_GUESSED_HOLDS = 3  # in one window; a shelf full of wrong guesses must not nag


@dataclass(frozen=True)
class _Action:
    """A tool call, with the rules that meet it and those of what is likely to follow."""

    text: str
    agent: str
    matches: list[Match]
    coming: list[Match]


def _names(matches: list[Match]) -> str:
    names = ", ".join(one_line(match.rule.note.name, 40) for match in matches[:3])
    return f"{names} +{len(matches) - 3}" if len(matches) > 3 else names


def _label(action: _Action, matches: list[Match]) -> str:
    """Of a long command, the part that matched."""
    return one_line(action.text if len(action.text) <= 60 else matches[0].trigger, 60)


def _forbids(context: Context, rule: Rule) -> bool:
    from orrery.text.negation import PROHIBITION  # seldom needed, and slow to import

    return bool(PROHIBITION.search(context.corpus.text(rule.row)[:300].strip()))


def _block(context: Context, matches: list[Match]) -> Block:
    found = recall_of_rules(context.quick_snapshot, matches[:_MOST_AT_ONCE])
    return wording.rules_block(found, context.scope.settings)


def _delivered(context: Context, action: _Action, block: Block, moment: Moment) -> Reply:
    window = window_of(block)
    text = f"(in a subagent) {action.text}" if action.agent else action.text
    trace = traced(context, moment, text, window.shown, block.text)
    return record(Delivered(action.agent, window)) + trace


def _not_in_window(context: Context, action: _Action, matches: Iterable[Match]) -> list[Match]:
    shown = context.session.window(action.agent).shown
    return [m for m in matches if shown.get(m.rule.note.path) != m.rule.note.revision]


def _refuse(context: Context, action: _Action, matches: list[Match]) -> Replies:
    block = _block(context, matches)
    yield decide(Permission.DENY, f"{wording.REFUSAL}\n{block.text}")
    yield tell(f"Orrery refused {_label(action, matches)}, by your rule {_names(matches)}")
    yield _delivered(context, action, block, Moment.DENIED)


def _ask(context: Context, action: _Action, matches: list[Match]) -> Replies:
    """The dialog's text is for the user, so the rule does not count as being in the window."""
    hits = recall_of_rules(context.quick_snapshot, matches[:_MOST_AT_ONCE]).direct
    text = wording.for_dialog(hits)
    yield decide(Permission.ASK, text)
    yield traced(context, Moment.ASKED, action.text, [hit.note.path for hit in hits], text)


def _hold(context: Context, action: _Action, due: list[Match], early: list[Match]) -> Replies:
    block = _block(context, [*due, *early])
    yield decide(Permission.DENY, f"{wording.HOLD}\n{block.text}")
    yield tell(f"Orrery held {_label(action, due)} once, to show {_names(due)}")
    yield _delivered(context, action, block, Moment.HELD)
    held = Window(held=[match.rule.note.path for match in due])
    if all(match.rule.inferred for match in due):
        held.guessed_holds = 1
    yield record(Delivered(action.agent, held))


def _give(context: Context, action: _Action, matches: list[Match], moment: Moment) -> Replies:
    block = _block(context, matches)
    yield inject(block.text)
    yield _delivered(context, action, block, moment)
    if context.scope.settings.show_recalled:
        yield tell(summary(block.recall))


def _deserves_hold(context: Context, action: _Action, due: list[Match]) -> bool:
    window = context.session.window(action.agent)
    # One that did not fit into its hold must not hold the retry. One that has changed may.
    fresh = [
        m for m in due if m.rule.note.path not in window.held or m.rule.note.path in window.shown
    ]
    if window.guessed_holds >= _MOST_GUESSED_HOLDS:
        fresh = [m for m in fresh if not m.rule.inferred or _forbids(context, m.rule)]
    return bool(fresh) and context.scope.settings.holds_enabled


def _early(context: Context, action: _Action) -> list[Match]:
    own = {match.rule.row for match in action.matches}
    unseen = _not_in_window(context, action, action.coming)
    found = [m for m in unseen if m.rule.row not in own and force_of(context, m.rule)]
    guesses = [match for match in found if match.rule.inferred]
    return [match for match in found if not match.rule.inferred] + guesses[:_MOST_EARLY_GUESSES]


def _apply(context: Context, action: _Action) -> Replies:
    by_force: dict[Enforce | None, list[Match]] = defaultdict(list)
    for match in action.matches:
        by_force[force_of(context, match.rule)].append(match)
    if by_force[Enforce.DENY]:
        yield from _refuse(context, action, by_force[Enforce.DENY])
        return
    due, early = _not_in_window(context, action, by_force[Enforce.REMIND]), _early(context, action)
    unseen_asks = _not_in_window(context, action, by_force[Enforce.ASK])
    if _deserves_hold(context, action, due):
        yield from _hold(context, action, due, unseen_asks + early)
        return
    if by_force[Enforce.ASK]:
        yield from _ask(context, action, by_force[Enforce.ASK])
    if due or early:
        yield from _give(context, action, due + early, Moment.UNHELD if due else Moment.EARLY)


def keep_mark(context: Context, _: Event) -> Replies:
    """Let a hook that gets no answer know whether enforced rules went unchecked."""
    corpus, scope = context.corpus, context.scope
    mark = enforcing_mark(scope.env, str(scope.folder))
    with contextlib.suppress(OSError):
        if corpus.rules.enforced and not mark.exists():
            mark.parent.mkdir(exist_ok=True)
            mark.touch()
        elif not corpus.rules.enforced and not corpus.unread:
            mark.unlink(missing_ok=True)
    if corpus.unread and mark.exists():
        yield tell_once(
            context.session, "Orrery is still reading your notes, so a rule may be missed."
        )


def before_shell(context: Context, event: BeforeShell) -> Replies:
    book, scope = context.corpus.rules, context.scope
    if not book.rules and "enforce" not in event.command:
        return
    script = read_script(event.command, event.working_folder)
    written = targets(scope, script.written) if book.has_paths else ()
    read = targets(scope, script.read) if book.has_paths else ()
    matches = book.matches(script.invocations, written)
    action = _Action(
        event.command, event.source.agent, matches, book.coming(script.invocations, read)
    )
    yield from _apply(context, action)
    yield from protect_from_shell(context, event, script)


def before_edit(context: Context, event: BeforeEdit) -> Replies:
    book, scope = context.corpus.rules, context.scope
    is_orrerys = inbox.is_inbox_file(scope, event.path) or shelf_of(scope, event.path)
    if book.has_paths and not is_orrerys:
        matches = book.matches((), targets(scope, [event.named]))
        yield from _apply(
            context, _Action(f"an edit of {event.named.name}", event.source.agent, matches, [])
        )
    yield from protect_from_edit(context, event)


def before_read(context: Context, event: BeforeRead) -> Replies:
    book = context.corpus.rules
    if book.has_paths and not shelf_of(context.scope, event.path):
        coming = book.coming((), targets(context.scope, [event.named]))
        yield from _apply(
            context, _Action(f"a read of {event.named.name}", event.source.agent, [], coming)
        )
