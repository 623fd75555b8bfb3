"""Carry out a Reply's records. Only what the hook has printed counts as shown or told."""

from orrery.app.context import Context
from orrery.app.replies import Reply
from orrery.core.project import current_branch
from orrery.ledger import writing


def record_all(context: Context, reply: Reply) -> None:
    changes = [record for record in reply.records if record.changes_session]
    if changes:
        with writing.editing_session(context.ledger, context.session.id) as session:
            session.root = str(context.scope.project.root)
            session.project = context.scope.key
            session.seen_at = context.now
            session.branch = current_branch(context.scope.project)
            for change in changes:
                change.function(session, *change.arguments)
    for record in reply.records:
        if not record.changes_session:
            record.function(*record.arguments)
