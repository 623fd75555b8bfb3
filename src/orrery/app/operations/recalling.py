"""Find notes, and teach recall."""

from dataclasses import dataclass
from pathlib import Path

from pydantic import Field

from orrery.app.consent import report_to_user
from orrery.app.context import Context, Done, ReadRequest, Request
from orrery.app.past import by_subject, excerpts_for
from orrery.core.host import Actor
from orrery.core.messages import Message
from orrery.formatter.block import render
from orrery.formatter.data import HitData, hit_data, listing, recall_data
from orrery.ledger.records import Turn
from orrery.notes.document import keys_and_body
from orrery.notes.markdown import without_comments
from orrery.notes.note import read_bytes
from orrery.notes.provenance import Provenance
from orrery.notes.revisions import text_of
from orrery.observe.evaluation import Evaluation, evaluate, read_cases
from orrery.recall_core import pipeline
from orrery.recall_core import search as searching
from orrery.recall_core.choosing import WindowState
from orrery.recall_core.query import from_prompt
from orrery.recall_core.result import Recall
from orrery.text.secrets import redact
from orrery.upkeep import uses


class RecallRequest(ReadRequest):
    prompt: str


@dataclass(frozen=True)
class Recalled:
    block: str
    slots: dict[str, list[HitData]]


def recall(context: Context, request: RecallRequest) -> Recalled:
    """What the hook would inject for a prompt, which is nothing when Orrery is off."""
    found = Recall()
    if context.scope.settings.enabled or request.maintenance:
        context = context.for_reading(request, "recall")
        words = context.scope.host.read_prompt(request.prompt).words
        query = by_subject(from_prompt(words), words, context.now)
        found = pipeline.recall(context.complete_snapshot(), query, WindowState())
        found.past = excerpts_for(context, request.prompt, "", found.direct)
        context.warn_of_stale(found.hits())
    block = render(found, context.scope.settings)
    return Recalled(block.text, recall_data(block.recall, context.scope.settings))


class SearchRequest(ReadRequest):
    query: str
    count: int = Field(default=10, ge=1, le=500)
    diversity: float = 0.0
    only_dormant: bool = False


@dataclass(frozen=True)
class Found:
    listing: str
    results: list[HitData]


def search(context: Context, request: SearchRequest) -> Found:
    """The nearest notes, with no gate."""
    is_exploring = request.diversity or request.only_dormant
    context = context.for_reading(request, "explore" if is_exploring else "search")
    hits = searching.search(
        context.complete_snapshot(),
        request.query,
        request.count,
        diversity=request.diversity,
        only_dormant=request.only_dormant,
    )
    context.warn_of_stale(hits)
    settings = context.scope.settings
    return Found(listing(hits, settings), [hit_data(hit, settings) for hit in hits])


class ShowRequest(ReadRequest):
    note: str


@dataclass(frozen=True)
class Shown:
    name: str
    path: str
    description: str
    type: str
    cues: tuple[str, ...]
    aliases: tuple[str, ...]
    provenance: Provenance
    shelf: str
    mass: float
    body: str
    text: str


def show(context: Context, request: ShowRequest) -> Shown:
    """A note whole. This counts as a use of it."""
    context = context.for_reading(request, "show")
    row = context.find(request.note)
    note = context.corpus.notes[row]
    text = text_of(read_bytes(note.path))
    if context.caller.actor != Actor.USER:
        text = redact(text)
    if not context.caller.session:  # in a session the hooks settle it, at the end of the turn
        uses.record(context.scope, context.corpus, context.ledger, [row], "opened", Turn())
    return Shown(
        note.name, note.path, note.description, note.type, note.cues, note.aliases, note.provenance,
        shelf=context.corpus.shelves[row].kind,
        mass=context.quick_snapshot.mass(row),
        body=without_comments(keys_and_body(text)[1]).strip("\n"),
        text=text,
    )  # fmt: skip


def last_prompt(context: Context) -> str:
    """The session's last prompt that said something."""
    return context.session.prompts[-1] if context.session.prompts else ""


def _prompt_in_question(context: Context, given: str) -> str:
    return uses.kept_prompt(given) if given else last_prompt(context)


class UsefulRequest(Request):
    notes: list[str]
    prompt: str = ""


@dataclass(frozen=True)
class Marked:
    used: list[str]


def mark_useful(context: Context, request: UsefulRequest) -> Marked:
    context.scope.require_writable()
    rows = [context.find(name) for name in request.notes]
    turn = Turn(context.session.turn.id, prompt=_prompt_in_question(context, request.prompt))
    uses.record(context.scope, context.corpus, context.ledger, rows, "marked", turn)
    return Marked([context.corpus.notes[row].name for row in rows])


class MuteRequest(Request):
    note: str
    prompt: str = ""
    undo: bool = False


def mute(context: Context, request: MuteRequest) -> Done:
    context.scope.require_writable()
    scope, corpus, ledger = context.scope, context.corpus, context.ledger
    if request.undo:
        return Done(Message(uses.unmute(scope, corpus, ledger, request.note)))
    prompt = _prompt_in_question(context, request.prompt)
    message = uses.mute(scope, corpus, ledger, request.note, prompt)
    report_to_user(context, message)
    return Done(message)


class EvaluateRequest(ReadRequest):
    prompts: Path


def evaluate_prompts(context: Context, request: EvaluateRequest) -> Evaluation:
    context = context.for_reading(request, "eval")
    snapshot = context.complete_snapshot()
    cases = read_cases(snapshot.corpus, context.scope.folder, request.prompts)
    return evaluate(snapshot, context.scope.host, cases)
