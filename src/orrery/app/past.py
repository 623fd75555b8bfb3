"""Open a project's past sessions, bring them up to date, and put a question to them."""

import contextlib
import dataclasses
import itertools
import time
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

from orrery.app.context import Context
from orrery.core import unindexed
from orrery.core.errors import OrreryError
from orrery.core.host import Actor, Host
from orrery.core.printing import counted
from orrery.core.project import current_branch, head_moved_at
from orrery.core.scope import Scope
from orrery.recall_core.query import Query, View
from orrery.recall_core.result import Hit
from orrery.sessions.handover import Handover
from orrery.sessions.indexing import Indexing, drop_deleted
from orrery.sessions.questions import Question, question_in
from orrery.sessions.reading import Reader
from orrery.sessions.records import Excerpt, PastSession, Period
from orrery.sessions.search import Search, handovers, search_sessions
from orrery.sessions.store import every_store
from orrery.text.terms import terms

_SECONDS_PER_VECTOR = 0.02
_MOST_EXCERPTS, _DECISIONS = 2, 5
_SHORT_MESSAGE = 300
_DAY = 86_400
_TERMINAL_PATIENCE = 5.0
_SURVEY_SECONDS = 600
_START_SECONDS = 0.1  # for indexing, before a session's start is told of unfinished work
_UNFINISHED_DAYS = 14
_UNFINISHED_AMONG = 8  # the latest sessions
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


def _automated(context: Context, reader: Reader) -> frozenset[int]:
    """The sessions to leave out. For one who only ever works through an SDK, there are none."""
    automated = frozenset(reader.automated())
    is_unattended = context.caller.actor == Actor.UNATTENDED
    is_one_of_them = is_unattended or reader.number_of(context.caller.session) in automated
    return frozenset() if is_one_of_them and not reader.has_typed_session() else automated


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
        left_out=_automated(context, reader),
    )


def _is_surveyed(context: Context, indexing: Indexing) -> bool:
    """Whether the store is a large one that was lately compared with its transcripts.

    That takes longer than a search, and the resident does it at each start and after each turn.
    """
    return 0 <= context.now - indexing.store.surveyed_at < _SURVEY_SECONDS


def _loose_ends(handover: Handover, committed_at: float) -> list[str]:
    found = []
    if handover.open_tasks:
        found.append(counted(len(handover.open_tasks), "open task"))
    if handover.plan and not any(edit.at > handover.plan.at for edit in handover.edits):
        found.append("a plan")
    own_edits = [edit for edit in handover.edits if not Path(edit.text).is_absolute()]
    if own_edits and 0 < committed_at < own_edits[-1].at:
        found.append("edits since the last commit")
    if handover.was_cut_off:
        found.append("still running or cut off")
    # Finished sessions are full of commands that failed once and were got round.
    if (handover.ends_failing and not handover.is_aside) or (found and handover.failing):
        found.append(counted(len(handover.failing), "failed command"))
    return found


def unfinished_work(context: Context) -> tuple[PastSession, list[str]] | None:
    """Find the latest work on this branch, with what it left open. None if it left nothing."""
    scope, indexing = context.scope, indexing_of(context, context.scope)
    if not _is_surveyed(context, indexing):
        catch_up(context, indexing, _START_SECONDS, with_vectors=False)
    reader = Reader(indexing.store, scope.host)
    if reader.messages("session = ? LIMIT 1", reader.number_of(context.session.id)):
        return None  # a resumed session has work of its own
    lately = Period(context.now - _UNFINISHED_DAYS * _DAY)
    search = Search(reader, None, scope.cache, lately, 1, left_out=frozenset(reader.automated()))
    committed_at = head_moved_at(scope.project.worktree) / 1e9
    latest = handovers(search, current_branch(scope.project))
    for handover in itertools.islice(latest, _UNFINISHED_AMONG):
        if loose_ends := _loose_ends(handover, committed_at):
            return reader.session(handover.session), loose_ends
        if not handover.is_aside:
            break
    return None


def by_subject(query: Query, prompt: str, now: float) -> Query:
    """Let a question about earlier work also find notes by its subject alone.

    No note holds "what did we decide about", and those words would count against every one.
    """
    question = question_in(prompt, now) if query.views else None
    if question is None or not question.has_subject:
        return query
    return dataclasses.replace(query, views=(*query.views, View(question.topic)))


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
    # A handover may be of a session in the middle of its turn, which the resident has yet to read.
    if question.is_resuming or is_vague or not _is_surveyed(context, indexing):
        catch_up(context, indexing, (context.patience or _TERMINAL_PATIENCE) / 2)
    search = search_of(context, indexing, question.period or Period(), _MOST_EXCERPTS)
    search = dataclasses.replace(search, own_until=0)  # the model has this session before it
    found = _answers(search, question)
    if not found and question.period and question.has_subject:  # people misremember dates
        found = _answers(dataclasses.replace(search, period=Period()), question)
    given = context.session.window(agent).leads
    current = [one for one in found if one.is_handover or one.message.at > _corrected_at(notes)]
    if notes and question.has_subject:  # the note is the answer; only the latest word may add to it
        current = sorted(current, key=lambda excerpt: excerpt.message.at)[-1:]
    return [excerpt for excerpt in current if excerpt.key not in given]
