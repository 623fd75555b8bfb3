"""A turn begins."""

import dataclasses
import os
import time
import uuid
from pathlib import Path

from orrery.app.context import Context
from orrery.app.events import PromptSubmitted, Source
from orrery.app.handlers.delivery import deliver, is_traced, rendered, window_of, window_state
from orrery.app.past import by_subject, excerpts_for
from orrery.app.replies import Replies, Reply, afterwards, change_session, inject, tell
from orrery.capture import inbox, moments
from orrery.capture.requests import find_requests
from orrery.core.files import digest
from orrery.core.scope import Scope
from orrery.formatter.block import Block
from orrery.index.corpus import path_in
from orrery.ledger import writing
from orrery.ledger.journal import Moment
from orrery.ledger.records import Capture, Session, Trace, Turn
from orrery.observe.tracing import filled
from orrery.recall_core import pipeline
from orrery.recall_core.query import PROMPT_LIMIT, Query, from_prompt, is_follow_up
from orrery.text.secrets import redact
from orrery.upkeep.uses import kept_prompt

_KEPT_PROMPTS, _MOST_NEWS = 4, 3


def recent_prompts(context: Context, source: Source) -> list[str]:
    """Those that said something. A resumed or read-only session has them in its transcript only."""
    if context.session.prompts:
        return context.session.prompts
    host = context.scope.host
    said = [one.text for one in host.utterances(Path(source.transcript)) if one.by_user]
    queries = (from_prompt(host.read_prompt(prompt).words) for prompt in said[-40:])
    return [query.text for query in queries if query.text][-_KEPT_PROMPTS:]


def _news(context: Context) -> dict[str, str]:
    """By path, what has become of notes in this window that are no longer as they were shown."""
    corpus = context.snapshot.corpus
    news: dict[str, str] = {}
    for path, revision in context.session.window().shown.items():
        row = corpus.row_of.get(path)
        if (file := path_in(path)) != path:
            if corpus.row_by_key(path) is None and not corpus.unread:
                news[path] = f"[{Path(file).stem}] no longer has a section as you saw it: {file}"
        elif row is None:
            if not os.path.exists(path):
                news[path] = f"[{Path(path).stem}] was removed or renamed since you saw it: {path}"
        elif corpus.notes[row].revision != revision:
            authors = context.revisions.authors_since(path, revision)[-2:]
            who = context.ledger.described(" and ".join(authors))
            news[path] = f"[{corpus.notes[row].name}] was changed by {who} since you saw it: {path}"
        if len(news) == _MOST_NEWS:
            break
    return news


def _why_no_capture(scope: Scope) -> str:
    if scope.read_only:
        return "memory is read-only here"
    return "" if scope.settings.capture_enabled else "`capture_enabled` is off"


def _query(context: Context, event: PromptSubmitted) -> Query:
    words, previous = event.prompt.words, ""
    if context.scope.settings.recall_follow_ups and is_follow_up(words):
        earlier = recent_prompts(context, event.source)
        previous = earlier[-1] if earlier else ""
    query = from_prompt(words, redact(previous[:PROMPT_LIMIT]) if previous else "")
    return by_subject(query, words, context.now)


def _corrections(context: Context, words: str, block: Block) -> list[str]:
    """Return statements that may overturn a note which the model has, without a "remember"."""
    recalled = {*context.session.window().shown, *window_of(block).shown}
    facts = moments.changed_facts(words) if recalled else []
    if not facts:
        return []
    from orrery.review.findings import may_contradict_one_of  # its checks would slow a start

    return [fact for fact in facts[:2] if may_contradict_one_of(context.snapshot, fact, recalled)]


def _ask_model_to_stage(context: Context, words: str, block: Block) -> Reply:
    """A pattern can find the moment, but only the model knows what it was about."""
    if _why_no_capture(context.scope):
        return Reply()
    requests = find_requests(words)
    said = requests[0] if requests else moments.correction_in(words)
    if not said and block.recall.direct and (facts := moments.changed_facts(words)):
        said = facts[0]  # a change to one fact of a longer note
    key = f"asked to stage:{digest(said, 8)}"
    if not said or key in context.session.told:
        return Reply()
    how = "Use the memory_stage skill."
    if not context.scope.host.has_whole_plugin:
        how = inbox.how_to_stage(context.scope)
    return change_session(Session.note_told, key) + inject(
        "Orrery: if this prompt corrects you in a way that should outlast this task, and no note "
        "says so yet, stage a note or an update once the work is done. " + how
    )


def _new_turn(
    context: Context, event: PromptSubmitted, query: Query, block: Block
) -> tuple[Turn, str]:
    """Return the turn that begins, and as much of its prompt as may be kept."""
    turn = Turn(event.source.turn or str(uuid.uuid4()), context.now)
    if context.scope.read_only:
        return turn, ""
    if context.scope.settings.capture_enabled:
        requests = list(filter(moments.stands_alone, find_requests(event.prompt.words)))
        requests = requests or _corrections(context, event.prompt.words, block)
        turn.requests = list(map(redact, requests))
    kept = kept_prompt(event.prompt.words) if query.views else ""
    turn.prompt = kept
    if not kept and context.session.prompts:  # "go on" continues the last one
        turn.prompt = context.session.prompts[-1]
    return turn, kept


def _blank_trace(context: Context, event: PromptSubmitted, turn: Turn, query: Query) -> Trace:
    trace = Trace(turn.id, context.session.id, context.scope.key, context.now, event.prompt.text)
    trace.skipped, trace.previous_prompt = query.skipped, query.previous
    if refusal := _why_no_capture(context.scope):
        trace.captures = [Capture("refused", refusal)]
    elif not turn.requests:
        trace.captures = [Capture("skipped", "the prompt asks for nothing to be remembered")]
    return trace


def _save_trace(context: Context, trace: Trace, block: Block) -> None:
    writing.save_trace(context.ledger, filled(trace, context.snapshot, block))


def on_prompt(context: Context, event: PromptSubmitted) -> Replies:
    started = time.perf_counter()
    scope, agent = context.scope, event.source.agent
    query, news = _query(context, event), _news(context)
    synced = time.perf_counter()
    window = window_state(context.session, agent)
    window = dataclasses.replace(
        window, shown=set(window.shown) - news.keys(), expected=context.session.expected
    )
    found = pipeline.recall(context.snapshot, query, window)
    found.changes = list(news.values())
    found.past = excerpts_for(context, event.prompt.words, agent, found.direct)
    block = rendered(context, found, context.session.window(agent).spent)
    timings = {"index": 1e3 * (synced - started), "total": 1e3 * (time.perf_counter() - started)}
    turn, kept = _new_turn(context, event, query, block)
    yield change_session(Session.unshow, list(news))
    yield from deliver(context, agent, block, Moment.PROMPT, turn=turn.id)
    if scope.read_only and find_requests(event.prompt.words):
        yield tell(f"Orrery staged nothing: {_why_no_capture(scope)}.")
    if not turn.requests:
        yield _ask_model_to_stage(context, event.prompt.words, block)
    yield change_session(Session.begin_turn, turn, kept)
    if is_traced(scope):
        trace = _blank_trace(context, event, turn, query)
        trace.timings_ms = timings
        yield afterwards(_save_trace, context, trace, block)
