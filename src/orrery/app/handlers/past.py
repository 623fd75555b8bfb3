"""Past sessions in the hooks: what is private, when they are indexed, and who is told."""

import shlex

from orrery.app import past
from orrery.app.context import Context
from orrery.app.events import Event, SessionStarted
from orrery.app.launcher import launcher_link
from orrery.app.replies import Chore, Replies, Reply, afterwards, inject, tell
from orrery.formatter.block import defused
from orrery.formatter.past import searchable, unfinished
from orrery.ledger import writing

_INTRODUCED = "sessions told"


def keep_private(context: Context, _: Event) -> Replies:
    """Orrery may have been switched off at any time since it last saw this session."""
    past.mark_privacy(context.scope, context.session.id, context.session.seen_at, context.now)
    yield Reply()


def index_later(context: Context, _: Event) -> Replies:
    if context.scope.settings.sessions_enabled and context.scope.home_writable:
        yield Reply(chores=(Chore.INDEX_SESSIONS,))


def _program(context: Context) -> str:
    """Orrery's command, as this client's model has to type it."""
    if context.scope.host.has_whole_plugin:
        return "orrery"
    return shlex.quote(str(launcher_link(context.scope)))


def _point_to_unfinished_work(context: Context) -> Reply:
    work = past.unfinished_work(context)
    return inject(defused(unfinished(_program(context), *work))) if work else Reply()


def on_start(context: Context, event: SessionStarted) -> Replies:
    if not context.scope.settings.sessions_enabled or context.scope.read_only:
        return
    if event.after_compaction:
        if not event.source.agent:
            yield inject(searchable(_program(context)))
        return
    yield _point_to_unfinished_work(context)
    if not context.ledger.fact(_INTRODUCED, str, ""):
        yield afterwards(writing.set_fact, context.ledger, _INTRODUCED, "yes") + tell(
            "Orrery indexes your past sessions, on this machine only: ask “where were we?” or "
            "“what did we decide about …?”. `sessions_enabled = false` in "
            f"{context.scope.home / 'config.toml'} turns that off."
        )
