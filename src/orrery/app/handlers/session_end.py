"""A session, or a stretch of it, comes to an end."""

import sys

from orrery.app.context import Context
from orrery.app.events import Event, SessionEnded, SessionStarted
from orrery.app.replies import Replies, Reply, change_session
from orrery.bootstrap import environment
from orrery.ledger.records import Session


def start_extraction(context: Context, event: Event) -> Replies:
    scope, source = context.scope, event.source
    is_wanted = scope.settings.capture_by_model and scope.settings.sessions_enabled
    if is_wanted and not scope.read_only and not source.agent:
        arguments = ("errand", "background", scope.host.name)
        argv = environment.command(sys.executable, environment.COMMAND_LINE, *arguments)
        environment.detach(argv, source.env, scope.folder)
    yield Reply()


def start_sync(context: Context, event: Event) -> Replies:
    scope = context.scope
    is_compaction = isinstance(event, SessionStarted) and event.after_compaction
    if scope.settings.sync_automatically and not scope.read_only and not is_compaction:
        argv = environment.command(sys.executable, environment.COMMAND_LINE, "sync", "--background")
        environment.detach(argv, event.source.env, scope.folder)
    yield Reply()


def on_end(_context: Context, _event: SessionEnded) -> Replies:
    yield change_session(Session.close)
