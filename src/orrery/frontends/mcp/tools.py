"""The MCP tools. Each is one operation, and none approves or forgets. They run in the resident."""

import dataclasses
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import orjson
from pydantic import ValidationError

from orrery.app.context import Context, ReadRequest, Request
from orrery.app.events import OperationCalled
from orrery.app.operations import errands, inspecting, proposing, recalling, sessions, state
from orrery.app.replies import Replies, inject
from orrery.core.errors import OrreryError
from orrery.core.serializing import first_problem
from orrery.errands.answers import CONDITIONS, MOMENTS
from orrery.recall_core.search import DIVERSITY


class ExploreRequest(recalling.SearchRequest):
    diversity: float = DIVERSITY


@dataclass(frozen=True)
class Tool:
    description: str
    request: type[Request]
    run: Callable[[Context, Any], object]
    hidden: tuple[str, ...] = ()  # fields that are not the model's to set

    @property
    def reads_only(self) -> bool:
        return issubclass(self.request, ReadRequest)

    def schema(self) -> dict[str, Any]:
        schema = self.request.model_json_schema()
        for name in self.hidden:
            del schema["properties"][name]
        return schema


def _recall(context: Context, request: recalling.RecallRequest) -> object:
    context.scope.require_enabled()
    found = recalling.recall(context, request)
    return {"block": found.block, **found.slots}


def _search(context: Context, request: recalling.SearchRequest) -> object:
    return {"results": recalling.search(context, request).results}


def _status(context: Context, request: ReadRequest) -> object:
    if context.scope.settings.enabled:
        context = dataclasses.replace(context.for_reading(request, "status"), scope=context.scope)
    return state.status(context)


def _search_sessions(context: Context, request: sessions.SearchRequest) -> object:
    return {"results": sessions.search(context, request).results}


def _stage(context: Context, request: proposing.StageRequest) -> object:
    given = request.model_copy(update={"source_type": "session", "source_ref": "MCP client"})
    return proposing.stage(context, given)


TOOLS = {
    "recall": Tool(
        "The few notes that clearly bear on a prompt or task, or none. Call it before you start.",
        recalling.RecallRequest,
        _recall,
    ),
    "search": Tool("The notes nearest to a query, best first.", recalling.SearchRequest, _search),
    "explore": Tool("Like search, but prefers notes that differ.", ExploreRequest, _search),
    "show": Tool("One note whole, by its name or path.", recalling.ShowRequest, recalling.show),
    "why": Tool(
        "Why the latest prompt of a session with hooks recalled a note, or did not.",
        inspecting.WhyRequest,
        inspecting.why,
    ),
    "status": Tool("The shelves, what waits for approval, and any problems.", ReadRequest, _status),
    "search_sessions": Tool(
        "Past sessions that answer a question: a record of what was said, not approved notes.",
        sessions.SearchRequest,
        _search_sessions,
        hidden=("transcripts", "all_projects"),
    ),
    "stage": Tool(
        "Propose a note of one lasting fact. It is saved only if the user runs `orrery approve`. "
        f"A rule about an action has its moments among `keys`:\n{MOMENTS}\n{CONDITIONS}",
        proposing.StageRequest,
        _stage,
        hidden=("source_type", "source_ref"),
    ),
    "errand": Tool(
        "Work to do when the user asks: `past` finds what they keep repeating in earlier sessions, "
        "`enrich` writes cues for notes and rules for instruction files, "
        "`tidy` finds notes to retire or merge. "
        "Do what each text says, then call `answer_errand`.",
        errands.DueRequest,
        errands.due,
        hidden=("transcripts",),
    ),
    "answer_errand": Tool(
        "Hand in an errand's answer. Its notes are saved only if the user runs `orrery approve`.",
        errands.AnswerRequest,
        errands.answer,
        hidden=("transcripts",),
    ),
}


def on_tool(context: Context, event: OperationCalled) -> Replies:
    if event.name not in TOOLS:
        raise OrreryError("`orrery mcp` is from before Orrery's last update. Restart the client.")
    tool = TOOLS[event.name]
    try:
        request = tool.request.model_validate_json(event.arguments)
    except ValidationError as error:
        raise OrreryError(f"{first_problem(error)}. Correct the arguments.") from None
    if hidden := request.model_fields_set.intersection(tool.hidden):
        raise OrreryError(f"{', '.join(hidden)} is no argument of this tool. Leave it out.")
    yield inject(orjson.dumps(tool.run(context, request), str, orjson.OPT_SERIALIZE_NUMPY).decode())
