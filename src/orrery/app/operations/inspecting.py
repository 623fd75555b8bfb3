"""Look inside. None of these changes what recall has learnt."""

from orrery.app.context import Context, ReadRequest
from orrery.core.errors import OrreryError
from orrery.observe import compare as comparing
from orrery.observe import connections as connecting
from orrery.observe import health as checking
from orrery.observe.compare import Comparison
from orrery.observe.connections import Pair
from orrery.observe.health import HealthReport
from orrery.observe.page_data import ShelfMap, Timeline, map_data, timeline_data
from orrery.observe.why import Explanation, explain, no_turns


class WhyRequest(ReadRequest):
    note: str = ""


def why(context: Context, request: WhyRequest) -> Explanation:
    context = context.for_reading(request, "why")
    traces = context.ledger.traces(context.scope.key, 1, context.caller.session)
    if not traces:
        raise OrreryError(no_turns(context.scope))
    if not request.note:
        return explain(context.quick_snapshot, traces[0], None)
    snapshot = context.complete_snapshot()
    return explain(snapshot, traces[0], snapshot.corpus.find(request.note, context.scope.folder))


class CompareRequest(ReadRequest):
    query: str
    count: int = 5
    verbose: bool = False


def compare(context: Context, request: CompareRequest) -> Comparison:
    snapshot = context.for_reading(request, "compare").complete_snapshot()
    return comparing.compare(snapshot, request.query, request.count, verbose=request.verbose)


class ConnectionsRequest(ReadRequest):
    count: int = 20


def connections(context: Context, request: ConnectionsRequest) -> dict[str, list[Pair]]:
    context = context.for_reading(request, "connections")
    return connecting.connections(context.quick_snapshot, request.count)


class TimelineRequest(ReadRequest):
    turn_id: str = ""
    latest: int = 1


def timeline(context: Context, request: TimelineRequest) -> Timeline:
    context = context.for_reading(request, "timeline")
    return timeline_data(
        context.scope, context.corpus, context.ledger, request.turn_id, request.latest
    )


def shelf_map(context: Context, request: ReadRequest) -> ShelfMap:
    context = context.for_reading(request, "map")
    return map_data(context.scope, context.quick_snapshot, context.revisions)


class HealthRequest(ReadRequest):
    seconds: float | None = None


def health(context: Context, request: HealthRequest) -> HealthReport:
    context = context.for_reading(request, "health")
    return checking.health(
        context.scope, context.complete_snapshot(), context.ledger, request.seconds
    )
