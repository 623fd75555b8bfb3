"""Look inside. None of these changes what recall has learnt."""

from orrery.app.context import Context, ReadRequest
from orrery.app.enforcement import rules_in_force
from orrery.app.handlers.delivery import is_traced
from orrery.app.operations.reporting import ReportRequest, report
from orrery.core.errors import OrreryError
from orrery.core.messages import Command, Message, Verb
from orrery.ledger.records import Trace
from orrery.notes.rule_keys import Enforce, conditions_in_words
from orrery.observe import compare as comparing
from orrery.observe import connections as connecting
from orrery.observe import health as checking
from orrery.observe.compare import Comparison
from orrery.observe.connections import Pair
from orrery.observe.health import HealthReport
from orrery.observe.note_checks import NoteChecks
from orrery.observe.page_data import ShelfMap, Timeline, map_data, turns_data
from orrery.observe.why import Explanation, explain, no_turns
from orrery.upkeep.migrating import move_deliveries

_TRACES = 500


class WhyRequest(ReadRequest):
    note: str = ""


def _as_rule(context: Context, row: int) -> list[Message]:
    """Why a note did or did not come before an action."""
    rule = context.corpus.rules.rules.get(row)
    if rule is None:
        return [
            Message(
                "It has no trigger, so no command or edit brings it up. "
                "Add `commands` or `paths` to it."
            )
        ]
    triggers = ", ".join(f"`{text}`" for text in rule.triggers.texts())
    origin = "inferred from its text" if rule.inferred else "as written"
    lines = [Message(f"Its triggers, {origin}: {triggers}. It has no trigger for anything else.")]
    if rule.conditions:
        lines.append(Message(f"It speaks only {conditions_in_words(rule.conditions)}."))
    force = rules_in_force(context).force_of(rule)
    if force is None:
        lines.append(Message("It is muted or superseded, so they are silent."))
    elif force != rule.enforce:
        lines.append(
            Message(
                f"A model wrote its `{rule.enforce}`, so it only reminds until you keep it in ",
                Command(Verb.REVIEW),
                ".",
            )
        )
    elif force == Enforce.REMIND and not rule.conditions:
        lines.append(
            Message(
                "It reminds once in a context window. `enforce: ask` or `deny` holds every time."
            )
        )
    return lines


def why(context: Context, request: WhyRequest) -> Explanation:
    """About the caller's session or, from a terminal, the project's latest."""
    context = context.for_reading(request, "why")
    scope, session = context.scope, context.caller.session
    latest = context.ledger.traces(scope.key, 1, session)
    traces = context.ledger.traces(scope.key, _TRACES, latest[0].session) if latest else []
    move_deliveries(context.ledger)
    deliveries = context.ledger.journal.of_session(latest[0].session) if latest else []
    is_question = request.note.endswith(("?", "？")) and not context.corpus.named(request.note)
    if not request.note or is_question:
        if not traces:
            raise OrreryError(no_turns(scope))
        return explain(context.quick_snapshot, traces, deliveries, None)
    if not traces and not is_traced(scope):
        raise OrreryError(no_turns(scope))
    snapshot = context.complete_snapshot()
    row = snapshot.corpus.find_loosely(request.note, scope.folder)
    data = explain(
        snapshot, traces or [Trace("", session, scope.key, context.now, "")], deliveries, row
    )
    data["as_rule"] = _as_rule(context, row)
    data["has_triggers"] = row in snapshot.corpus.rules.rules
    return data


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
    move_deliveries(context.ledger)
    turns = turns_data(
        context.scope, context.corpus, context.ledger, request.turn_id, request.latest
    )
    return {"report": report(context, ReportRequest()), "turns": turns}


def shelf_map(context: Context, request: ReadRequest) -> ShelfMap:
    context = context.for_reading(request, "map")
    rules, journal = rules_in_force(context), context.ledger.journal
    return map_data(context.scope, context.quick_snapshot, rules, journal, context.revisions)


class HealthRequest(ReadRequest):
    seconds: float | None = None


def health(context: Context, request: HealthRequest) -> HealthReport:
    context = context.for_reading(request, "health")
    scope, snapshot = context.scope, context.complete_snapshot()
    tables = context.storage.indexer(scope).tables
    checks = NoteChecks(snapshot, tables.check_outcomes(scope.key))
    try:
        if context.progress:
            context.progress.follow(checks.run(request.seconds), "Checking")
        else:
            list(checks.run(request.seconds))
    finally:  # a run that is interrupted goes on from there
        tables.save_check_outcomes(scope.key, checks.outcomes)
    return checking.health(scope, snapshot, context.ledger, context.revisions, checks)
