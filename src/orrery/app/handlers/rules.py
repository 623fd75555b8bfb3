"""Bring a rule before the action that it is about: word the judge's verdict, and record it."""

from orrery.app.context import Context
from orrery.app.enforcement import enforcement, leave_word_of_rules, rules_in_force, step_of
from orrery.app.events import BeforeEdit, BeforeRead, BeforeShell, Event
from orrery.app.handlers.delivery import deliver, delivery_of, journal, window_of
from orrery.app.handlers.rule_files import protect_from_edit, protect_from_shell
from orrery.app.replies import (
    Permission,
    Replies,
    Reply,
    change_session,
    decide,
    tell,
    tell_once,
)
from orrery.capture import inbox
from orrery.core import last_known
from orrery.core.last_known import KnownRule
from orrery.core.printing import one_line
from orrery.core.switches import Switch, is_set
from orrery.formatter import rules as wording
from orrery.formatter.block import Block, defused
from orrery.ledger.journal import Moment, Role
from orrery.ledger.records import Session, Window
from orrery.notes.shelves import shelf_of
from orrery.recall_core.by_rule import recall_of_rules
from orrery.rules.book import Match
from orrery.rules.judge import History, Step, judge
from orrery.rules.shell import read_script

_MOST_AT_ONCE = 25  # about as many as a hook's output can take


def _names(matches: list[Match]) -> str:
    names = ", ".join(one_line(match.rule.note.name, 40) for match in matches[:3])
    return f"{names} +{len(matches) - 3}" if len(matches) > 3 else names


def _label(action: str, matches: list[Match]) -> str:
    """Of a long command, the part that matched."""
    return one_line(action if len(action) <= 60 else matches[0].trigger, 60)


def _block(context: Context, matches: list[Match]) -> Block:
    found = recall_of_rules(context.quick_snapshot, matches[:_MOST_AT_ONCE])
    return wording.rules_block(found, context.scope.settings)


def _stopped(
    context: Context, agent: str, action: str, block: Block, moment: Moment, causes: list[Match]
) -> Reply:
    given = window_of(block)
    delivery = delivery_of(context, moment, action, given, block.text)
    for match in causes:
        delivery.notes[match.rule.note.path] = match.rule.note.name
        delivery.roles[match.rule.note.path] = Role.CAUSE
    if moment == Moment.ASKED:  # the dialog's text is for the user
        delivery.size = 0
        return journal(context, delivery)
    return change_session(Session.receive, agent, given) + journal(context, delivery)


def _ask(context: Context, action: str, matches: list[Match]) -> Replies:
    found = recall_of_rules(context.quick_snapshot, matches[:_MOST_AT_ONCE])
    text = wording.for_dialog(found.direct)
    yield decide(Permission.ASK, text)
    yield _stopped(context, "", action, Block(text, found), Moment.ASKED, matches)


def _apply(context: Context, agent: str, action: str, step: Step) -> Replies:
    window = context.session.window(agent)
    where = f"(in a subagent) {action}" if agent else action
    history = History(window.shown, window.held, window.guessed_holds)
    verdict = judge(rules_in_force(context), step, history)
    if refused := verdict.refused:
        block = _block(context, refused)
        yield decide(Permission.DENY, f"{wording.REFUSAL}\n{block.text}")
        yield tell(f"Orrery refused {_label(action, refused)}, by your rule {_names(refused)}")
        yield _stopped(context, agent, where, block, Moment.DENIED, refused)
    elif held := verdict.held:
        block = _block(context, held + verdict.early)
        yield decide(Permission.DENY, f"{wording.HOLD}\n{block.text}")
        yield tell(f"Orrery held {_label(action, held)} once, to show {_names(held)}")
        yield _stopped(context, agent, where, block, Moment.HELD, held)
        paths = [match.rule.note.path for match in held]
        is_guess = all(match.rule.inferred for match in held)
        yield change_session(
            Session.receive, agent, Window(held=paths, guessed_holds=int(is_guess))
        )
    else:
        if verdict.asked:
            yield from _ask(context, action, verdict.asked)
        if verdict.unheld or verdict.early:
            block = _block(context, verdict.unheld + verdict.early)
            moment = Moment.UNHELD if verdict.unheld else Moment.EARLY
            yield from deliver(context, agent, block, moment, where)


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
        context.storage.enforcements.pop((scope.project.worktree, scope.shelves), None)
    yield Reply()


def ask_in_doubt(rules: list[KnownRule], event: Event, cause: str) -> Reply:
    """Ask about a call that cannot be judged, if it names what one of these rules is about."""
    question = ""
    if isinstance(event, BeforeShell):
        question = last_known.question_about(rules, command=event.command)
    elif isinstance(event, BeforeEdit):
        question = last_known.question_about(rules, path=str(event.named))
    return decide(Permission.ASK, defused(f"{question} {cause}")) if question else Reply()


def ask_about_unreadable(context: Context, event: Event) -> Replies:
    for rule in enforcement(context).unreadable:
        problem = context.corpus.problems.get(rule.path, "not read yet")
        yield ask_in_doubt([rule], event, f"{rule.path} is {problem}.")


def before_shell(context: Context, event: BeforeShell) -> Replies:
    if not context.corpus.rules.rules and "enforce" not in event.command:
        return
    script = read_script(event.command, event.working_folder, str(context.scope.project.worktree))
    yield from _apply(context, event.source.agent, event.command, step_of(context, script))
    yield from protect_from_shell(context, event, script)


def before_edit(context: Context, event: BeforeEdit) -> Replies:
    scope = context.scope
    is_orrerys = inbox.is_inbox_file(scope, event.path) or shelf_of(scope, event.path)
    if context.corpus.rules.has_paths and not is_orrerys:
        step = step_of(context, edited=[str(event.named)])
        yield from _apply(context, event.source.agent, f"an edit of {event.named.name}", step)
    yield from protect_from_edit(context, event)


def before_read(context: Context, event: BeforeRead) -> Replies:
    if context.corpus.rules.has_paths and not shelf_of(context.scope, event.path):
        step = step_of(context, read=[str(event.named)])
        yield from _apply(context, event.source.agent, f"a read of {event.named.name}", step)
