"""Route an Event to its handlers. This is the one place where their failures are caught."""

import logging
import time
from collections.abc import Callable
from typing import Any

from orrery.app import events
from orrery.app.context import Context, open_context
from orrery.app.handlers import (
    announcements,
    at_work,
    compaction,
    guarding,
    losses,
    own_files,
    past,
    peers,
    prompt,
    rule_files,
    rules,
    session_end,
    turn_end,
)
from orrery.app.launcher import link_launcher
from orrery.app.past import expire_sessions
from orrery.app.replaying import find_routine_guesses
from orrery.app.replies import Chore, Permission, Replies, Reply, tell_once
from orrery.app.stale_cache import StaleCache
from orrery.app.storage import Storage
from orrery.bootstrap import launch
from orrery.core import last_known
from orrery.core.database import DAMAGE
from orrery.core.errors import OrreryError
from orrery.core.log import LOG_FILE
from orrery.core.messages import Message
from orrery.core.printing import one_line
from orrery.core.scope import ScopeCache
from orrery.core.settings import NO_MODEL
from orrery.sharing.peer_review import Reviews
from orrery.sync import projects
from orrery.upkeep.uses import expire_prompts

log = logging.getLogger(__name__)
Handler = Callable[[Context, Any], Replies]
# Seconds that a call may spend on indexing.
_WARM_PATIENCE = 0.45
_COLD_PATIENCE = 2.5
_LONG_PATIENCE = 10.0
_INDEXING_SHARE = 0.6  # of the time that the hook still waits
_DAY = 86_400

_HANDLERS: dict[type[events.Event], tuple[Handler, ...]] = {
    events.SessionStarted: (
        past.keep_private,
        guarding.on_start,
        compaction.after_compaction,
        compaction.standing_notes,
        rule_files.keep_last_known,
        announcements.report_settings,
        announcements.report_trouble,
        announcements.report_stopped_rules,
        announcements.report_deeds,
        losses.report_losses,
        announcements.on_start,
        past.on_start,
        session_end.start_sync,
        past.index_later,
    ),
    events.StandingNotesDue: (compaction.standing_notes,),
    events.PromptSubmitted: (
        past.keep_private,
        turn_end.on_turn_end,
        prompt.on_prompt,
        rules.on_prompt,
        announcements.report_settings,
        announcements.report_trouble,
        announcements.report_stopped_rules,
        announcements.report_deeds,
        peers.pass_on_news,
        rule_files.keep_last_known,
        rule_files.watch_shell,
    ),
    events.BeforeAction: (
        rule_files.keep_last_known,
        rules.before_action,
        rule_files.ask_about_unreadable,
    ),
    events.AfterAction: (rules.after_action,),
    events.BeforeRead: (own_files.allow_read,),
    events.BeforeShell: (
        rule_files.watch_shell,
        own_files.allow_reading_command,
    ),
    events.AfterRead: (guarding.after_read,),
    events.BeforeEdit: (
        rule_files.protect_from_edit,
        own_files.allow_staging,
        guarding.before_edit,
    ),
    events.AfterEdit: (guarding.after_edit, rule_files.note_the_answer),
    events.ProjectFileEdited: (at_work.on_edit,),
    events.AfterShell: (own_files.after_shell, announcements.report_deeds),
    events.ToolFailed: (at_work.on_failure,),
    events.BeforeDelegation: (peers.brief_reviewer, at_work.for_subagent),
    events.SubagentAtWork: (at_work.for_subagent_at_work,),
    events.AfterDelegation: (peers.after_delegation,),
    events.BeforeCompaction: (compaction.before_compaction, session_end.start_extraction),
    events.TurnEnded: (
        rules.before_finish,
        turn_end.on_turn_end,
        turn_end.expect_next_prompt,
        rule_files.watch_shell,
        own_files.hide_leftovers,
        peers.collect_findings,
        announcements.report_stopped_rules,
        announcements.report_deeds,
        past.index_later,
    ),
    events.SubagentEnded: (peers.collect_findings,),
    events.SessionEnded: (
        turn_end.on_turn_end,
        own_files.hide_leftovers,
        peers.release_claims,
        rule_files.watch_shell,
        session_end.start_extraction,
        session_end.start_sync,
        session_end.on_end,
        past.index_later,
    ),
}
_WHEN_OFF: dict[type[events.Event], tuple[Handler, ...]] = {
    events.SessionStarted: (
        past.keep_private,
        announcements.report_settings,
        announcements.report_still_off,
        rule_files.drop_last_known,
    ),
    events.PromptSubmitted: (
        past.keep_private,
        announcements.report_settings,
        rule_files.drop_last_known,
    ),
    events.TurnEnded: (past.keep_private,),
}


def may_wait(event: events.Event) -> bool:
    """Whether it may wait for a lock, and so must not hold up the session's other hooks."""
    return isinstance(
        event, events.AfterRead | events.BeforeEdit | events.AfterEdit | events.Invoked
    )


def _failure(context: Context, event: events.Event, error: Exception) -> Reply:
    log.error("%s failed", type(event).__name__, exc_info=error)
    if isinstance(error, OrreryError):
        cause = error.message
    else:
        cause = Message(
            f"Orrery failed ({one_line(repr(error), 120)}). Run `orrery doctor`, "
            f"or see {context.scope.home / LOG_FILE}."
        )
    if isinstance(event, events.Invoked):
        return Reply(answer=cause)
    known = last_known.known_rules(context.scope.env, context.scope.folder)
    return tell_once(context.session, cause) + rule_files.ask_in_doubt(known, event, str(cause))


class Dispatcher:
    """Holds what outlives an event. `on_command` answers typed commands and MCP calls."""

    def __init__(self, storage: Storage, on_command: Handler, pause: Callable[[], object]) -> None:
        self.storage = storage
        self._on_command = on_command
        self._scopes = ScopeCache()
        self._stale = StaleCache(pause)
        self._expired_at = time.time()

    def _open(self, event: events.Event, seconds: float) -> Context:
        self.storage.revive()
        source = event.source
        scope = self._scopes.get(source.host, source.env, source.folder)
        context = open_context(scope, self.storage, source.caller)
        context.stale = self._stale
        context.patience = min(max(seconds * _INDEXING_SHARE, _WARM_PATIENCE), _COLD_PATIENCE)
        if isinstance(event, events.Invoked):
            context.patience = _LONG_PATIENCE
        return context

    def _handlers(self, context: Context, event: events.Event) -> tuple[Handler, ...]:
        if isinstance(event, events.Invoked):
            return (self._on_command,)
        return (_HANDLERS if context.scope.settings.enabled else _WHEN_OFF).get(type(event), ())

    def _run(self, context: Context, happened: list[events.Event], *, last_try: bool) -> Reply:
        reply = Reply()
        steps = [(handler, one) for one in happened for handler in self._handlers(context, one)]
        for handler, event in steps:
            if reply.decision and reply.decision.permission == Permission.DENY:
                break  # the call will not run, so the guard must not take a lease for it
            try:
                for part in handler(context, event):
                    reply += part
            except Exception as error:
                if not last_try and not self.storage.is_sound():
                    raise
                failure = _failure(context, event, error)
                if reply.decision and reply.decision == failure.decision:
                    continue
                if not any(told in reply.records for told in failure.records):
                    reply += failure
        return reply

    def handle(self, happened: list[events.Event], seconds: float = 0) -> tuple[Context, Reply]:
        """The events of one hook call. One that waits longer than usual has `seconds` left.

        A database that turns out to be damaged is replaced, and the event handled once more.
        """
        try:
            context = self._open(happened[0], seconds)
            return context, self._run(context, happened, last_try=False)
        except Exception as error:
            log.warning("trying again after %r", error, exc_info=not isinstance(error, DAMAGE))
            context = self._open(happened[0], seconds)
            return context, self._run(context, happened, last_try=True)

    def do_chores(self, context: Context, event: events.Event, reply: Reply) -> None:
        scope = context.scope
        is_expiry_due = context.now - self._expired_at > _DAY  # a session may stay open for days
        if not {Chore.TIDY, Chore.EMBED_PROMPTS}.intersection(reply.chores) and not is_expiry_due:
            return
        snapshot = self.storage.snapshot(scope, _LONG_PATIENCE)  # this embeds the prompts of uses
        if Chore.TIDY in reply.chores:
            if scope.home_writable:
                Reviews(scope).prune(context.now)
                projects.remember(scope)
            link_launcher(scope)
            if scope.settings.model != NO_MODEL and not snapshot.encoder:
                launch.start_in_background(event.source.env, scope.folder, scope.settings.model)
            self._stale.refresh(scope, snapshot.corpus)
            find_routine_guesses(context)
        if Chore.TIDY in reply.chores or is_expiry_due:
            self._expired_at = context.now
            expire_prompts(scope, snapshot, context.ledger)
            expire_sessions(scope.host, scope.home, context.now)
