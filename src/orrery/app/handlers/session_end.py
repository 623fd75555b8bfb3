"""A session, or a stretch of it, comes to an end."""

import sys

from orrery.app.context import Context
from orrery.app.events import Event, SessionEnded
from orrery.app.records import Closed
from orrery.app.replies import Replies, Reply, record
from orrery.bootstrap import environment


def start_extraction(context: Context, event: Event) -> Replies:
    scope, source = context.scope, event.source
    if scope.settings.capture_by_model and not scope.read_only and not source.agent:
        arguments = ("extract", source.transcript, context.session.id)
        argv = environment.command(sys.executable, environment.COMMAND_LINE, *arguments)
        environment.detach(argv, source.env, scope.folder)
    yield Reply()


def on_end(_context: Context, _event: SessionEnded) -> Replies:
    yield record(Closed())
