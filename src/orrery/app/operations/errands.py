"""Hand errands to a model, whichever one that is, and take its answers."""

import dataclasses
import functools
import itertools
import os
import time
from dataclasses import dataclass
from pathlib import Path

from pydantic import Field, field_validator

from orrery.app import past
from orrery.app.context import Context, Done, Request
from orrery.app.operations.proposing import Instructions
from orrery.app.operations.sessions import SessionsRequest, folder_of
from orrery.app.replaying import try_proposals
from orrery.capture import inbox
from orrery.core.errors import OrreryError
from orrery.core.host import Actor
from orrery.core.messages import Command, Message, Verb
from orrery.core.scope import Scope, load_scope
from orrery.core.serializing import to_json
from orrery.core.settings import write_switch
from orrery.errands import background, kinds, revising
from orrery.errands.errand import ANSWER_SUFFIX, Desk, Errand, Result, rounded_tokens, text_file
from orrery.errands.past import estimated_tokens
from orrery.ledger import writing
from orrery.notes.instructions import project_files
from orrery.review import evidence
from orrery.review.items import Fate, Item, Saying
from orrery.review.queue import Queue
from orrery.review.trials import proposed_rules
from orrery.sessions import finding
from orrery.sessions.reading import Reader

_TOKENS_A_SUBAGENT = 15_000
_FITS_A_SESSION = 60_000  # tokens, where there are several errands
_MOST_HANDED_OVER = 40
_INDEXING_SECONDS = 20
_HOOK_SECONDS = 2.5  # for staging and replaying an answer; its hook waits 4.5
_PROMPTS_A_CALL = 50  # for an estimate


def _other_projects(context: Context) -> list[Scope]:
    scope = context.scope
    roots = {
        *finding.project_roots(scope),
        *map(Path, filter(None, context.ledger.session_roots())),
    }
    others = (load_scope(scope.host, scope.env, root) for root in sorted(roots) if root.is_dir())
    return [other for other in others if other.settings.enabled]


def _desk(context: Context, transcripts: Path | None = None) -> Desk:
    context.scope.require_writable()

    @functools.cache
    def past_sessions() -> Reader:
        past.require_sessions(context.scope)
        folder = folder_of(SessionsRequest(transcripts=transcripts))
        indexing = past.indexing_of(context, context.scope, folder)
        past.catch_up(context, indexing, _INDEXING_SECONDS, with_vectors=False)
        return Reader(indexing.store, context.scope.host)

    return Desk(
        scope=context.scope,
        corpus=context.corpus,
        revisions=context.revisions,
        ledger=context.ledger,
        session=context.caller.session,
        snapshot=lambda: context.snapshot,
        past_sessions=past_sessions,
        other_projects=lambda: _other_projects(context),
    )


class DueRequest(Request):
    kind: str = Field(description=f"One of: {', '.join(kinds.KINDS)}.")
    transcripts: Path | None = None


@dataclass(frozen=True)
class ListedErrand:
    id: str
    text: str


@dataclass(frozen=True)
class Due:
    errands: list[ListedErrand]
    tokens: int


def due(context: Context, request: DueRequest) -> Due:
    """Return the errands of a kind that wait for an answer, and what they will cost."""
    if request.kind not in kinds.KINDS:
        raise OrreryError(f"There is no errand {request.kind!r}. Choose {', '.join(kinds.KINDS)}.")
    errands = kinds.due(_desk(context, request.transcripts), request.kind)
    tokens = sum(errand.tokens for errand in errands)
    return Due([ListedErrand(errand.id, errand.text) for errand in errands], tokens)


class AnswerRequest(Request):
    id: str = Field(description="The errand's id.")
    answer: str = Field(description="The JSON that the errand asks for.")
    transcripts: Path | None = None

    @field_validator("answer", mode="before")
    @classmethod
    def _as_text(cls, answer: object) -> object:
        """Over MCP, a model often passes the object itself."""
        return to_json(answer).decode() if isinstance(answer, dict | list) else answer


@dataclass(frozen=True)
class StagedItem:
    id: str
    name: str
    description: str
    evidence: str
    sayings: list[Saying]


@dataclass(frozen=True)
class Answered:
    items: list[StagedItem]
    problems: list[str]
    skipped: list[str]
    feedback: str


def _staged(item: Item, now: float) -> StagedItem:
    summary = evidence.summary(item.sayings, now)
    return StagedItem(item.id, item.name, item.description, summary, item.sayings)


def _feedback(
    context: Context, errand_id: str, items: list[Item], transcripts: Path | None = None
) -> str:
    """Replay the rules that an answer has staged, and return what the model should know of it."""
    if not revising.may_send_back(context.scope, errand_id):
        return ""
    rules = {item.id: proposed_rules(context.revisions, item) for item in items}
    folder = folder_of(SessionsRequest(transcripts=transcripts))
    if context.patience is None:
        trials = try_proposals(context, rules, folder)
    else:
        trials = try_proposals(context, rules, folder, context.now + _HOOK_SECONDS - time.time())
    return revising.send_back(context.scope, errand_id, trials)


def answer(context: Context, request: AnswerRequest) -> Answered:
    """Check a model's answer, and stage what holds."""
    result = kinds.take_answer(_desk(context, request.transcripts), request.id, request.answer)
    items = [_staged(item, context.now) for item in result.items]
    feedback = _feedback(context, request.id, result.items, request.transcripts)
    return Answered(items, result.problems, result.skipped, feedback)


def take_file(context: Context, path: Path, session: str, *, can_reply: bool = False) -> Result:
    """Stage a file that a model left in a staging folder: an errand's answer, or one note.

    `can_reply` says that the model will read the result.
    """
    result = Result()
    with inbox.taking(context.scope, context.revisions, path) as text:
        if text is not None and path.name.endswith(ANSWER_SUFFIX):
            desk = dataclasses.replace(_desk(context), session=session)
            result = kinds.take_answer(desk, path.name.removesuffix(ANSWER_SUFFIX), text)
        elif text is not None:
            result.items.append(
                inbox.stage_note(
                    context.scope, context.corpus, context.revisions, path, text, session
                )
            )
    if can_reply and path.name.endswith(ANSWER_SUFFIX) and result.items:
        result.feedback = _feedback(context, path.name.removesuffix(ANSWER_SUFFIX), result.items)
    return result


def _task(scope: Scope, errand: Errand) -> str:
    answer_file = scope.staging_folders[0] / (errand.id + ANSWER_SUFFIX)
    lines = len(errand.text.splitlines())
    how = "in parts if need be" if scope.host.has_whole_plugin else "with your shell, in parts"
    return (
        f"Read all {lines:,} lines of {text_file(scope, errand.id)} ({how}), and write the answer "
        f"that it asks for to the file {answer_file}"
    )


def hand_over(context: Context, kind: str) -> Instructions | Done:
    """Have the session's model, or its subagents, run the errands of a kind."""
    desk = _desk(context)
    errands = kinds.due(desk, kind)[:_MOST_HANDED_OVER]
    if not errands:
        return Done(_nothing_due(desk, kind))
    totals = itertools.accumulate(errand.tokens for errand in errands)
    fitting = max(sum(total <= _FITS_A_SESSION for total in totals), 1)
    order = "Orrery has this work for you. Do it yourself, with no subagent; open no other file."
    extra_tokens, rest = 0, ""
    if fitting < len(errands) and context.scope.host.has_whole_plugin:
        extra_tokens = _TOKENS_A_SUBAGENT * len(errands)
        order = (
            "Orrery has this work. Launch one `orrery:enricher` subagent for each line, up to five "
            "at a time, with that line as its prompt. Do not read the files yourself."
        )
    elif fitting < len(errands):
        errands, rest = errands[:fitting], " The next run goes on from there."
    tokens = rounded_tokens(sum(errand.tokens for errand in errands) + extra_tokens)
    purpose = kinds.KINDS[kind].purpose(errands)
    return Instructions(
        "\n".join([order, *(_task(context.scope, errand) for errand in errands)]),
        f"Orrery is {purpose}. That takes about {tokens:,} tokens; Esc stops it.{rest}",
    )


def _nothing_due(desk: Desk, kind: str) -> Message:
    if kind == "past":
        return Message("There is no prompt in this project's sessions that has not been read.")
    if not len(desk.corpus) and not project_files(desk.scope, nested=True):
        return Message(
            "There are no notes here yet. ", Command(Verb.STAGE), " proposes a first one."
        )
    return Message("There is nothing to add, beyond what may wait in ", Command(Verb.REVIEW), ".")


def offer_of_learning(context: Context) -> str:
    """Return, once a first lesson is approved, what capture by model would do. Only once."""
    scope, key = context.scope, f"learning offered:{context.scope.key}"
    if scope.settings.capture_by_model or scope.read_only or context.caller.actor != Actor.USER:
        return ""
    if context.ledger.fact(key, str, ""):
        return ""
    items = Queue(scope.home).of_project(scope.key)
    if not any(item.sayings and item.outcome == Fate.APPROVED for item in items):
        return ""
    writing.set_fact(context.ledger, key, "yes")
    return (
        "Orrery can look for new lessons by itself when a session ends: through your own client, "
        f"with {scope.settings.capture_model}, at most {scope.settings.capture_daily_calls} calls "
        f"a day of about {rounded_tokens(estimated_tokens(_PROMPTS_A_CALL)):,} tokens each. "
        "It still saves nothing without your yes."
    )


def set_learning(context: Context, *, by_itself: bool) -> Done:
    """Switch `capture_by_model` for this project."""
    scope, manual = context.scope, Command(Verb.STAGE, "past manual")
    scope.require_writable()
    if by_itself and context.caller.actor != Actor.USER:
        raise OrreryError(
            f"Only the user can allow model calls, and this came from {context.caller.origin}. "
            f"The user can set `capture_by_model = true` in {scope.project_config}."
        )
    write_switch(scope.project_config, "capture_by_model", by_itself)
    if load_scope(scope.host, scope.env, scope.folder).settings.capture_by_model != by_itself:
        raise OrreryError("The variable ORRERY_CAPTURE_BY_MODEL overrides that. Unset it.")
    if not by_itself:
        return Done(Message("Orrery now calls a model only when you ask."))
    status = Command(Verb.STATUS)
    done = "Orrery now looks for lessons by itself. "
    return Done(Message(done, status, " shows the cost, and ", manual, " ends it."))


def learn_in_background(context: Context) -> None:
    """Capture by model. It has a process of its own, whose environment the client needs."""
    background.learn(_desk(context), context.ledger, os.environ)
