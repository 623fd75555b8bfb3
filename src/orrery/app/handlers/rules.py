"""Bring a rule before the action that it is about: word the judge's verdict, and record it."""

import dataclasses
import functools
import os
from pathlib import Path

from orrery.app.context import Context
from orrery.app.enforcement import rules_in_force, step_of
from orrery.app.events import AfterAction, BeforeAction, PromptSubmitted, TurnEnded
from orrery.app.handlers.delivery import deliver, delivery_of, journal, window_of
from orrery.app.handlers.rule_files import protect_from_shell
from orrery.app.replies import Permission, Replies, Reply, afterwards, change_session, decide, tell
from orrery.capture import inbox
from orrery.core.actions import Action, ActionKind
from orrery.core.files import digest
from orrery.core.messages import Command, Message, Verb
from orrery.core.printing import one_line
from orrery.formatter import rules as wording
from orrery.formatter.block import Block
from orrery.ledger import writing
from orrery.ledger.journal import Moment, Role, Sequel
from orrery.ledger.records import RETRY_WITHIN, Session, Window
from orrery.notes.shelves import shelf_of
from orrery.recall_core.by_rule import recall_of_rules
from orrery.rules.book import Match
from orrery.rules.conditions import deeds_in
from orrery.rules.judge import History, Verdict, judge

_MOST_AT_ONCE = 25  # about as many as a hook's output can take
_LABEL_CHARACTERS = 60
_ALLOW = Command(Verb.SWITCH, "allow")


def _names(matches: list[Match]) -> str:
    names = ", ".join(one_line(match.rule.note.name, 40) for match in matches[:3])
    return f"{names} +{len(matches) - 3}" if len(matches) > 3 else names


class _Call:
    """Words and records what the rules do about one call, or about the end of a turn."""

    def __init__(self, context: Context, agent: str, actions: list[Action]) -> None:
        self._context = context
        self._agent = agent
        self._action = actions[0]
        self.key = digest(repr([(one.tool, one.path, one.text) for one in actions]))

    def _description(self) -> str:
        action = self._action
        if action.kind in (ActionKind.EDIT, ActionKind.READ):
            deed = "an edit" if action.kind == ActionKind.EDIT else "a read"
            return f"{deed} of {os.path.basename(action.path)}"
        return action.text if action.kind == ActionKind.COMMAND else action.tool

    def _label(self, matches: list[Match]) -> str:
        """Return what the user knows the call by. Of a long command, the part that matched."""
        text = self._description()
        is_short = len(text) <= _LABEL_CHARACTERS
        return one_line(text if is_short else matches[0].trigger, _LABEL_CHARACTERS)

    def _where(self) -> str:
        return f"(in a subagent) {self._description()}" if self._agent else self._description()

    def _block(self, matches: list[Match]) -> Block:
        found = recall_of_rules(self._context.quick_snapshot, matches[:_MOST_AT_ONCE])
        spent = self._context.session.window(self._agent).spent
        return wording.rules_block(found, self._context.scope.settings, spent)

    def _account(self, moment: Moment, block: Block, causes: list[Match], preface: str) -> Reply:
        given = window_of(block)
        given.spent += len(preface)
        delivery = delivery_of(self._context, moment, self._where(), given, block.text)
        delivery.call = self.key
        for match in causes:
            delivery.notes[match.rule.note.path] = match.rule.note.name
            delivery.roles[match.rule.note.path] = Role.BREACH if match.breach else Role.CAUSE
        if moment == Moment.ASKED:  # the dialog is for the user, so nothing is in the window
            delivery.size = 0
            return journal(self._context, delivery)
        return change_session(Session.receive, self._agent, given) + journal(
            self._context, delivery
        )

    def note_sequel(self, call: str, sequel: Sequel) -> Reply:
        context = self._context
        return afterwards(writing.note_sequel, context.ledger, context.session.id, call, sequel)

    def _refuse(self, refused: list[Match]) -> Replies:
        block = self._block(refused)
        remedy = " If it is needed, tell the user, who can let it through by typing "
        yield decide(Permission.DENY, wording.REFUSAL, remedy, _ALLOW, f"\n{block.text}")
        cause = f"Orrery refused {self._label(refused)}, by your rule {_names(refused)}. "
        yield tell(cause, _ALLOW, " lets the next one through.")
        yield self._account(Moment.DENIED, block, refused, wording.REFUSAL + remedy)

    def _hold(self, held: list[Match], early: list[Match]) -> Replies:
        block = self._block(held + early)
        broken = [match for match in held if match.breach]
        preface = wording.BREACH if broken else wording.HOLD
        yield decide(Permission.DENY, f"{preface}\n{block.text}")
        if broken:
            yield tell(f"Orrery held {self._label(broken)}: it breaks your rule {_names(broken)}")
        else:
            yield tell(f"Orrery held {self._label(held)} once, to show {_names(held)}")
        yield self._account(Moment.HELD, block, held, preface)
        paths = [match.rule.note.path for match in held if not match.breach]
        is_guess = all(match.rule.inferred for match in held)
        counted = Window(held=paths, guessed_holds=int(is_guess))
        yield change_session(Session.receive, self._agent, counted)

    def _let_go(self, verdict: Verdict) -> Replies:
        context = self._context
        if allowed := verdict.allowed:
            let = f"Orrery let {self._label(allowed)} past {_names(allowed)}, as you allowed"
            yield tell(let) + change_session(Session.allow_until, 0.0)
        if asked := verdict.asked:
            found = recall_of_rules(context.quick_snapshot, asked[:_MOST_AT_ONCE])
            text = wording.for_dialog(found.direct)
            yield decide(Permission.ASK, text)
            yield self._account(Moment.ASKED, Block(text, found), asked, "")
        if broken := verdict.overridden:
            again = f"Orrery let {self._label(broken)} through, as the agent made it again"
            yield tell(f"{again} despite your rule {_names(broken)}")
        if verdict.unheld or verdict.early:
            block = self._block(verdict.unheld + verdict.early)
            moment = Moment.UNHELD if verdict.unheld else Moment.EARLY
            yield from deliver(context, self._agent, block, moment, self._where())

    def _follow_up(self, *, is_stopped: bool) -> Replies:
        """Record what this call shows of those that were stopped before it."""
        stopped = self._context.session.window(self._agent).stopped
        if self.key in stopped:
            yield self.note_sequel(self.key, Sequel.REPEATED)
        if is_stopped:
            yield change_session(Session.note_stopped, self._agent, self.key)
        elif stopped and self._action.kind != ActionKind.READ:
            if self.key not in stopped:
                for call in [call for call, left in stopped.items() if left == RETRY_WITHIN]:
                    yield self.note_sequel(call, Sequel.CHANGED)
            yield change_session(Session.note_passed, self._agent, self.key)

    def answer(self, verdict: Verdict) -> Replies:
        if stopping := verdict.refused + verdict.asked:
            notes = [match.rule.note for match in stopping + verdict.allowed]
            yield change_session(Session.note_refused, {note.path: note.name for note in notes})
        yield from self._follow_up(is_stopped=bool(verdict.refused or verdict.held))
        if verdict.refused:
            yield from self._refuse(verdict.refused)
        elif verdict.held:
            yield from self._hold(verdict.held, verdict.early)
        else:
            yield from self._let_go(verdict)

    def send_back(self, broken: list[Match]) -> Replies:
        block = self._block(broken)
        yield Reply(send_back=Message(f"{wording.UNFINISHED}\n{block.text}"))
        yield tell(f"Orrery sent the agent back once, by your rule {_names(broken)}")
        yield self._account(Moment.SENT_BACK, block, broken, wording.UNFINISHED)
        yield change_session(Session.note_sent_back, self.key)


def _is_orrerys(context: Context, action: Action) -> bool:
    path = Path(os.path.realpath(action.path))
    return bool(inbox.is_inbox_file(context.scope, path) or shelf_of(context.scope, path))


def _of_project(context: Context, actions: tuple[Action, ...]) -> list[Action]:
    """Return the actions, less the reads and edits of notes."""
    return [one for one in actions if not (one.path and _is_orrerys(context, one))]


def before_action(context: Context, event: BeforeAction) -> Replies:
    may_write_a_rule = any("enforce" in action.text for action in event.actions)
    if not (context.corpus.rules.rules or may_write_a_rule):
        return
    if not (actions := _of_project(context, event.actions)):
        return
    step, call = step_of(context, actions), _Call(context, event.source.agent, actions)
    window = context.session.window(event.source.agent)
    is_retry = call.key in window.stopped
    is_allowed = functools.partial(context.session.allows, context.now)
    history = History(
        window.shown, window.held, window.guessed_holds, context.session.work, is_retry, is_allowed
    )
    yield from call.answer(judge(rules_in_force(context), step, history))
    if step.action.kind == ActionKind.COMMAND:
        yield from protect_from_shell(context, step.action.text, step.script)


def after_action(context: Context, event: AfterAction) -> Replies:
    """Keep account of what has been edited and run, for the conditions that ask."""
    book = context.corpus.rules
    actions = _of_project(context, event.actions) if book.needs_work else []
    if actions and (deeds := deeds_in(step_of(context, actions), book.awaited)):
        yield change_session(Session.add_work, deeds)


def on_prompt(context: Context, event: PromptSubmitted) -> Replies:
    """What a subagent in the background did belongs to the turn that its report begins."""
    if context.corpus.rules.needs_work and not event.prompt.automatic:
        yield change_session(Session.close_work)


def before_finish(context: Context, event: TurnEnded) -> Replies:
    """Send the agent back, at most once in a turn, if its answer or its work breaks a rule."""
    session = context.session
    if not context.corpus.rules.checks_finish or session.turn.housekeeping or event.source.agent:
        return
    action = Action(ActionKind.FINISH, event.answer, folder=event.source.folder)
    step = step_of(context, [action])
    broken = judge(rules_in_force(context), step, History(work=session.work)).held
    call = _Call(context, "", [dataclasses.replace(action, text=session.turn.id)])
    if session.turn.sent_back:
        yield call.note_sequel(
            session.turn.sent_back, Sequel.REPEATED if broken else Sequel.CHANGED
        )
    if broken and not (session.turn.sent_back or event.was_sent_back):
        yield from call.send_back(broken)
        return
    if broken:
        yield tell(f"Orrery: this turn ended although it breaks your rule {_names(broken)}")
    yield change_session(Session.close_work)
