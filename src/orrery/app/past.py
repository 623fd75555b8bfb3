"""Open a project's past sessions, bring them up to date, and put a question to them."""

import contextlib
import dataclasses
import time
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

from orrery.app.context import Context
from orrery.core import unindexed
from orrery.core.errors import OrreryError
from orrery.core.host import Host
from orrery.core.project import current_branch
from orrery.core.scope import Scope
from orrery.recall_core.result import Hit
from orrery.sessions.indexing import Indexing, drop_deleted
from orrery.sessions.questions import Question, question_in
from orrery.sessions.reading import Reader
from orrery.sessions.records import Excerpt, Period
from orrery.sessions.search import Search, search_sessions
from orrery.sessions.store import every_store
from orrery.text.terms import terms

_SECONDS_PER_VECTOR = 0.02
_MOST_EXCERPTS, _DECISIONS = 2, 5
_SHORT_MESSAGE = 300
_DAY = 86_400
_TERMINAL_PATIENCE = 5.0
_SURVEY_SECONDS = 600
_SETTLED_IN = 3  # after so many prompts, "where were we?" means this session


def mark_privacy(scope: Scope, owner: str, since: float, now: float) -> None:
    """Note whether what a session, or a whole project, says from here on may be indexed."""
    marks = unindexed.Marks(scope.env)
    if not (scope.settings.enabled and scope.settings.sessions_enabled) or scope.read_only:
        marks.set(owner, unindexed.OFF, since)
    else:
        marks.set(owner, unindexed.ON, now)
        marks.set(scope.project.key, unindexed.ON, now)


def require_sessions(scope: Scope) -> None:
    if not scope.settings.sessions_enabled:
        raise OrreryError("Past sessions are off here. Set `sessions_enabled = true` to use them.")


def indexing_of(context: Context, scope: Scope, folder: Path | None = None) -> Indexing:
    return Indexing(scope, context.storage.sessions(scope, folder), context.ledger, folder)


def _run_until(deadline: float, steps: Iterator[object]) -> None:
    for _ in steps:
        if time.monotonic() > deadline:
            return


def catch_up(
    context: Context, indexing: Indexing, seconds: float, *, with_vectors: bool = True
) -> None:
    """A terminal waits for all keywords. Vectors are made only if there are few to make."""
    deadline = time.monotonic() + seconds
    if context.progress:
        context.progress.follow(indexing.words())
        indexing.store.scrub()
        deadline = time.monotonic() + seconds
    else:
        _run_until(deadline, indexing.words())
    missing = indexing.store.unembedded_count()
    if with_vectors and 0 < missing * _SECONDS_PER_VECTOR < deadline - time.monotonic():
        encoder = context.storage.indexer(context.scope).encoder()
        _run_until(deadline, indexing.vectors(encoder) if encoder else iter(()))


def search_of(context: Context, indexing: Indexing, period: Period, count: int) -> Search:
    """Of the caller's own session it leaves out the turn under way, which holds the question."""
    reader, session = Reader(indexing.store, context.scope.host), context.caller.session
    last_prompt = reader.messages(
        "session = ? AND kind = 'user' ORDER BY at DESC LIMIT 1", reader.number_of(session)
    )
    turn_began = context.session.turn.started_at or context.now
    own_until = min([turn_began, *(p.at for p in last_prompt if p.at > turn_began - 2)])
    return Search(
        reader,
        context.storage.indexer(context.scope).encoder(),
        context.scope.cache,
        period,
        count,
        branch=current_branch(indexing.scope.project),
        own_session=session,
        own_until=own_until,
    )


def expire_sessions(host: Host, home: Path, now: float) -> None:
    """Drop what is past keeping, old secrets included, in every project, reopened or not."""
    for store in every_store(home):
        list(drop_deleted(store, host, now))
        list(store.redact_anew())
    for path in home.glob("work/*/*/*"):  # errands, which hold prompts and notes
        with contextlib.suppress(OSError):
            if now - path.stat().st_mtime > _DAY:
                path.unlink()


def _corrected_at(notes: list[Hit]) -> float:
    """What was said before a note replaced another is out of date on that subject."""
    moments = [0.0]
    for hit in notes:
        with contextlib.suppress(ValueError, OverflowError):
            if hit.note.targets("supersedes"):
                moments.append(
                    datetime.fromisoformat(hit.note.provenance.captured_at or "").timestamp()
                )
    return max(moments)


def _answers(search: Search, question: Question) -> list[Excerpt]:
    """A decision comes with the latest word on its subject, which may have reversed it."""
    if not (question.is_about_decisions and question.has_subject):
        return [excerpt for excerpt in search_sessions(search, question) if excerpt.confident]
    found = search_sessions(dataclasses.replace(search, count=_DECISIONS), question)
    best = next((excerpt for excerpt in found if excerpt.confident), None)
    if best is None:
        return []
    subject = set(terms(question.subject))

    def is_sequel(excerpt: Excerpt) -> bool:
        shared = subject.intersection(terms(excerpt.message.text[:_SHORT_MESSAGE]))
        return excerpt.message.at > best.message.at and 2 * len(shared) >= len(subject) > 0

    others = [one for one in found if one is not best and (one.confident or is_sequel(one))]
    return [best, *sorted(others, key=lambda excerpt: excerpt.message.at)[-1:]]


def excerpts_for(context: Context, prompt: str, agent: str, notes: list[Hit]) -> list[Excerpt]:
    """Nothing, unless the prompt refers to earlier work and a session clearly answers it.

    `notes` are those that the same prompt recalls.
    """
    question = question_in(prompt, context.now) if context.scope.settings.sessions_enabled else None
    if question is None:
        return []
    is_vague = not (question.has_subject or question.period)
    # "Why did you do that?" means this session as soon as anything has happened in it.
    if is_vague and len(context.session.prompts) >= (_SETTLED_IN if question.is_resuming else 1):
        return []
    indexing = indexing_of(context, context.scope)
    # Looking at thousands of transcripts takes longer than the search, and the resident has done
    # so at this session's start and after each turn.
    if not 0 <= context.now - indexing.store.surveyed_at < _SURVEY_SECONDS:
        catch_up(context, indexing, (context.patience or _TERMINAL_PATIENCE) / 2)
    search = search_of(context, indexing, question.period or Period(), _MOST_EXCERPTS)
    search = dataclasses.replace(search, own_until=0)  # the model has this session before it
    found = _answers(search, question)
    if not found and question.period and question.has_subject:  # people misremember dates
        found = _answers(dataclasses.replace(search, period=Period()), question)
    given = context.session.window(agent).leads
    current = (one for one in found if one.is_recap or one.message.at > _corrected_at(notes))
    return [excerpt for excerpt in current if excerpt.key not in given]
