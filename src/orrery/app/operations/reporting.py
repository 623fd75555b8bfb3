"""Report what memory did in a project, and what it cost."""

from collections.abc import Iterator

from pydantic import Field

from orrery.app.context import Context, ReadRequest
from orrery.errands.prompts import Bookmark
from orrery.notes.provenance import timestamp
from orrery.observe.report import Lesson, Report, summarize
from orrery.review.items import Fate
from orrery.review.queue import Queue
from orrery.sessions.dates import parse_date
from orrery.upkeep.migrating import move_deliveries


class ReportRequest(ReadRequest):
    since: str = Field(default="30d", description="A date, `yesterday`, `last week` or `7d`.")


def _lessons(context: Context, since: float) -> Iterator[Lesson]:
    """Yield the approved lessons that are still on a shelf, each once."""
    corpus, bookmark, seen = context.corpus, Bookmark.of(context.scope), set()
    for item in Queue(context.scope.home).of_project(context.scope.key):
        row = corpus.row_of.get(item.saved_to)
        if row is None or row in seen or item.outcome != Fate.APPROVED or not item.sayings:
            continue
        seen.add(row)
        times = (revision.at for revision in context.revisions.history(item.saved_to))
        saved = next((at for at in times if at >= item.staged_at), item.staged_at)
        again = [at for at in bookmark.times_said(item.saved_to) if at > saved]
        said_since = len(again) if bookmark.read_until > saved else None
        name = corpus.notes[row].name
        yield Lesson(name, timestamp(saved), saved >= since, len(item.sayings), said_since)


def report(context: Context, request: ReportRequest) -> Report:
    context = context.for_reading(request, "report")
    scope, ledger = context.scope, context.ledger
    since = parse_date(request.since, context.now).since
    move_deliveries(ledger)
    uses, _ = ledger.uses([str(shelf.root) for shelf in scope.shelves])
    deliveries = ledger.journal.of_project(scope.key, since)
    found = summarize(context.quick_snapshot, since, deliveries, uses)
    found.lessons = sorted(_lessons(context, since), key=lambda one: -(one.said_since or 0))
    return found
