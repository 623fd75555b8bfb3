"""Tell the user, once, of notes that vanished or were cut while nobody here was at them."""

from orrery.app.context import Context
from orrery.app.events import Event
from orrery.app.replies import Replies, afterwards, tell
from orrery.core.host import Actor
from orrery.core.messages import Command, Verb
from orrery.core.printing import counted, one_line
from orrery.ledger import writing
from orrery.upkeep import undoing
from orrery.upkeep.losses import Loss, losses

_FIRST_LOOK_SECONDS = 7 * 86_400
_NAMED = 3
_WORDS = {
    Loss.VANISHED: ("note", "vanished"),
    Loss.RULE: ("rule", "lost or changed keys"),
    Loss.SHRANK: ("note", "shrank"),
}


def _listed(names: list[str], noun: str, verb: str) -> str:
    shown = ", ".join(one_line(name, 60) for name in names[:_NAMED])
    more = f" and {len(names) - _NAMED} more" if len(names) > _NAMED else ""
    return f"{counted(len(names), noun)} {verb} ({shown}{more})" if names else ""


def report_losses(context: Context, _: Event) -> Replies:
    """The team's shelf is left out: it changes with every branch, and git has its history."""
    scope, ledger, revisions = context.scope, context.ledger, context.revisions
    if context.caller.actor == Actor.UNATTENDED or scope.read_only:
        return
    corpus = context.corpus  # indexing is what logs a loss
    found: list[tuple[Loss, undoing.Change]] = []
    marks = {}
    for shelf in (shelf for shelf in scope.shelves if shelf.kind != "team"):
        key = f"losses told:{shelf.root}"
        since = ledger.fact(key, float, context.now - _FIRST_LOOK_SECONDS)
        if latest := revisions.latest(shelf.root, since):
            marks[key] = max(one.at for one in latest)
            found += losses(scope, corpus, revisions, latest, since, context.now)
    if changes := [change for _, change in found]:
        parts = [
            _listed([change.name for loss, change in found if loss == kind], *words)
            for kind, words in _WORDS.items()
        ]
        yield afterwards(undoing.record, scope, ledger, changes) + tell(
            f"Orrery: {' and '.join(filter(None, parts))}. If that was not you, it may have "
            "been a command or the client's own background pass. To restore: ",
            Command(Verb.UNDO, changes[0].id),
        )
    for key, mark in marks.items():
        yield afterwards(writing.set_fact, ledger, key, mark)
