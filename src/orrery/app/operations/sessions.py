"""Index, search, read and forget past sessions."""

import dataclasses
import itertools
import os
import shutil
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from pydantic import Field

from orrery.app import past
from orrery.app.consent import require_user
from orrery.app.context import Context, Done, ReadRequest
from orrery.app.preparing import ensure_model
from orrery.core import unindexed
from orrery.core.errors import OrreryError
from orrery.core.messages import Message
from orrery.core.printing import one_line
from orrery.core.scope import load_scope
from orrery.formatter import past as wording
from orrery.formatter.block import defused
from orrery.ledger import erasing
from orrery.notes.provenance import timestamp
from orrery.review.evidence import erase_sayings
from orrery.sessions import finding, records
from orrery.sessions.dates import parse_date
from orrery.sessions.handover import handover_of
from orrery.sessions.indexing import Indexing
from orrery.sessions.privacy import erase
from orrery.sessions.questions import question_in, read_question
from orrery.sessions.reading import Reader
from orrery.sessions.records import Excerpt, Kind, Period
from orrery.sessions.search import search_sessions
from orrery.sessions.store import FOLDER, every_store

_CATCH_UP_SECONDS = 3.0
_QUERY_CHARACTERS, _EXCERPT_CHARACTERS = 2_000, 900
_NEIGHBOURS = 3  # messages on each side
_MOST_THREADS = 4


class SessionsRequest(ReadRequest):
    transcripts: Path | None = Field(
        default=None, description="A folder of transcripts, in place of the client's."
    )


def folder_of(request: SessionsRequest) -> Path | None:
    """Return the folder of transcripts that a request names, if it names one."""
    if request.transcripts is None:
        return None
    folder = Path(os.path.realpath(request.transcripts))
    if not folder.is_dir():
        raise OrreryError(f"{folder} is not a folder. Give --transcripts one with .jsonl files.")
    return folder


def _open(context: Context, request: SessionsRequest, action: str) -> Indexing:
    scope = context.for_reading(request, f"sessions {action}").scope
    if action != "forget":
        past.require_sessions(scope)
    return past.indexing_of(context, scope, folder_of(request))


def _other_projects(context: Context) -> Iterator[Indexing]:
    """Each under its own settings."""
    for root in sorted(finding.project_roots(context.scope) - {context.scope.project.root}):
        scope = load_scope(context.scope.host, context.scope.env, root)
        if scope.settings.enabled and scope.settings.sessions_enabled:
            yield past.indexing_of(context, scope)


@dataclass(frozen=True)
class Indexed:
    sessions: int
    mode: str
    skipped: dict[str, str]


def index(context: Context, request: SessionsRequest) -> Indexed:
    indexing = _open(context, request, "index")
    past.catch_up(context, indexing, 0)
    indexer, shown = context.storage.indexer(context.scope), context.progress
    if shown and indexing.store.db.on_disk:
        ensure_model(context.scope, indexer, shown)
        if encoder := indexer.encoder():
            threads = min(os.cpu_count() or 1, _MOST_THREADS)
            with ThreadPoolExecutor(threads) as pool:
                shown.follow(indexing.vectors(encoder, 16 * threads, pool.map))
    count = Reader(indexing.store, context.scope.host).count()
    return Indexed(count, "full" if indexer.loaded_encoder else "keyword", indexing.skipped)


class DatedRequest(SessionsRequest):
    since: str = Field(default="", description="A date, `yesterday`, `last week` or `7d`.")
    until: str = ""


def _period(request: DatedRequest, now: float) -> Period:
    period = Period()
    if request.since:
        period = dataclasses.replace(period, since=parse_date(request.since, now).since)
    if request.until:
        period = dataclasses.replace(period, until=parse_date(request.until, now).until)
    if period.since >= period.until:
        raise OrreryError("--since is later than --until. Swap the two.")
    return period


class SearchRequest(DatedRequest):
    query: str
    count: int = Field(default=5, ge=1, le=10_000)
    automated: bool = Field(default=False, description="Also sessions that a script began.")
    all_projects: bool = False


@dataclass(frozen=True)
class Result:
    session: str
    message: str
    at: str
    title: str
    branch: str
    excerpt: str
    confident: bool
    resume: str
    project: str


@dataclass(frozen=True)
class Found:
    listing: str
    results: list[Result]
    unembedded: int  # pieces that only their words can find so far


def _result(excerpt: Excerpt, root: Path) -> Result:
    session, message = excerpt.session, excerpt.message
    return Result(
        session.id, message.id, timestamp(message.at), session.title, message.branch,
        wording.quotation(excerpt, _EXCERPT_CHARACTERS), excerpt.confident, session.resume,
        str(root),
    )  # fmt: skip


def search(context: Context, request: SearchRequest) -> Found:
    own = _open(context, request, "search")
    if not request.query.strip():
        raise OrreryError("The query is empty. Give some words to look for.")
    question = read_question(request.query[:_QUERY_CHARACTERS], context.now)
    if not (question.has_subject or question.period or question_in(question.text, context.now)):
        question = dataclasses.replace(question, subject=question.text)  # such as "continue"
        if not (question.has_subject or request.since or request.until):
            return Found(wording.listing([], 0, []), [], 0)
    period = _period(request, context.now)
    if period == Period() and question.period:
        period = question.period
    else:
        question = dataclasses.replace(question, period=None)  # the options outrank its words
    found: list[tuple[Excerpt, Path]] = []
    left_out = 0
    for indexing in [own, *(_other_projects(context) if request.all_projects else ())]:
        past.catch_up(context, indexing, _CATCH_UP_SECONDS if indexing is own else 0.5)
        asked = past.search_of(context, indexing, period, request.count)
        if request.automated:
            asked = dataclasses.replace(asked, left_out=frozenset())
        left_out += len(asked.left_out)
        found += [(one, indexing.scope.project.root) for one in search_sessions(asked, question)]
    if request.all_projects:
        found.sort(key=lambda pair: (pair[0].confident, pair[0].score), reverse=True)
    del found[request.count :]
    places = [str(root) if request.all_projects else "" for _, root in found]
    listing = wording.listing([excerpt for excerpt, _ in found], _EXCERPT_CHARACTERS, places)
    if not any(excerpt.confident for excerpt, _ in found):
        listing += wording.not_searched(question.period, left_out)
    has_model = context.storage.indexer(context.scope).loaded_encoder is not None
    unembedded = own.store.unembedded_count() if has_model else 0
    return Found(defused(listing), list(itertools.starmap(_result, found)), unembedded)


class ListRequest(DatedRequest):
    count: int = 20


@dataclass(frozen=True)
class Listed:
    session: str
    title: str
    branch: str
    started: str
    at: str
    prompts: int
    resume: str
    line: str


def _listed(session: records.PastSession) -> Listed:
    line = f"{one_line(session.id, 80)}  {wording.heading(session, session.ended, session.branch)}"
    return Listed(
        session.id, session.title, session.branch, timestamp(session.started),
        timestamp(session.ended), session.prompts, session.resume, defused(line),
    )  # fmt: skip


def list_sessions(context: Context, request: ListRequest) -> list[Listed]:
    """Newest first."""
    indexing = _open(context, request, "list")
    past.catch_up(context, indexing, 0)
    reader = Reader(indexing.store, context.scope.host)
    newest = itertools.islice(reader.newest(_period(request, context.now)), request.count)
    return [_listed(reader.session(number)) for number in newest]


class SessionRequest(SessionsRequest):
    session: str = Field(description="A session's id, or the start of it.")
    all_projects: bool = False


def _find(context: Context, request: SessionRequest, action: str) -> tuple[Reader, int]:
    own = _open(context, request, action)
    for indexing in itertools.chain(
        [own], _other_projects(context) if request.all_projects else ()
    ):
        past.catch_up(context, indexing, 0)
        reader = Reader(indexing.store, context.scope.host)
        if (number := reader.find(request.session)) is not None:
            return reader, number
    raise OrreryError(
        f"This project has no past session {request.session!r}. `orrery sessions list` shows its "
        "sessions; --all-projects looks in the others too."
    )


class ShowRequest(SessionRequest):
    around: str = Field(default="", description="A message's id, or the start of it.")
    handover: bool = Field(default=False, description="Only what is needed to carry on with it.")


@dataclass(frozen=True)
class Said:
    message: str
    at: str
    speaker: str
    text: str


@dataclass(frozen=True)
class Part:
    label: str
    text: str


@dataclass(frozen=True)
class Shown:
    session: str
    title: str
    branch: str
    resume: str
    files: list[str]
    commands: list[str]
    messages: list[Said]
    handover: list[Part]
    text: str


def _neighbourhood(messages: list[records.Message], around: str) -> list[records.Message]:
    places = [at for at, message in enumerate(messages) if message.id.startswith(around)]
    if not places:
        raise OrreryError(f"That session has no message {around!r}. Leave out --around to see all.")
    centre = next((at for at in places if messages[at].id == around), places[0])
    before = [message for message in messages[:centre] if message.is_said][-_NEIGHBOURS:]
    after = [message for message in messages[centre + 1 :] if message.is_said][:_NEIGHBOURS]
    return [*before, messages[centre], *after]


def show(context: Context, request: ShowRequest) -> Shown:
    if request.handover and request.around:
        raise OrreryError("--handover sums up a whole session. Leave out --around.")
    reader, number = _find(context, request, "show")
    session, everything = reader.session(number), reader.all_messages(number)
    files, commands = (
        list(dict.fromkeys(message.text for message in everything if message.kind == kind))
        for kind in (Kind.EDIT, Kind.COMMAND)
    )
    if request.around:
        messages = _neighbourhood(everything, request.around)
    else:
        messages = [message for message in everything if message.is_said]
    text, parts = wording.transcript(session, files, messages, request.around), []
    if request.handover and (handover := handover_of(reader, number, Period())):
        excerpt = handover.excerpt(reader)
        text, messages = wording.handover(excerpt), []
        parts = list(itertools.starmap(Part, excerpt.lines))
    said = [Said(one.id, timestamp(one.at), one.kind, one.text) for one in messages]
    return Shown(
        session.id, session.title, session.branch, session.resume, files, commands, said, parts,
        defused(text),
    )  # fmt: skip


def forget(context: Context, request: SessionRequest) -> Done:
    """The client's transcript stays as it is."""
    require_user(context, "forget a session", f"orrery sessions forget {request.session}")
    reader, number = _find(context, request, "forget")
    scope, session = context.scope, reader.session(number)
    if not reader.store.db.on_disk:
        raise OrreryError(f"{scope.home} cannot be written. Check its permissions and free disk.")
    unindexed.Marks(scope.env).set(session.id, unindexed.FORGOTTEN, context.now)
    for store in every_store(scope.home):
        erase(store, scope.home, "session = (SELECT number FROM sessions WHERE id = ?)", session.id)
        store.drop(session.id)
    for work in scope.home.glob("work/*/*/"):  # open errands may hold its prompts
        if work.name != "reviews":
            shutil.rmtree(work, ignore_errors=True)
    erase_sayings(scope.home, lambda saying: saying.session == session.id)
    erasing.forget_session(context.ledger, session.id)
    return Done(
        Message(
            f"Forgot the session “{session.title}”; it will not be indexed again. "
            f"{scope.host.title}'s own transcript is untouched."
        )
    )


@dataclass(frozen=True)
class Holdings:
    enabled: bool
    sessions: int = 0
    unembedded: int = 0
    oldest_goes: str | None = None  # a date
    left_over: str | None = None  # an index from before it was turned off
    not_understood: int = 0  # transcripts


def holdings(context: Context) -> Holdings:
    """For `status`, which indexes nothing but what is quickly done."""
    scope = context.scope
    if not (scope.settings.enabled and scope.settings.sessions_enabled):
        folder = scope.home / FOLDER
        return Holdings(enabled=False, left_over=str(folder) if any(folder.glob("*.db")) else None)
    indexing = past.indexing_of(context, scope)
    past.catch_up(dataclasses.replace(context, progress=None), indexing, 0.3, with_vectors=False)
    store, goes = indexing.store, None
    if count := Reader(store, scope.host).count():
        client_days = scope.host.transcript_days(scope.project, scope.folder, scope.env)
        days = min(max(client_days, scope.settings.keep_sessions_days), 36_500)
        oldest = min(modified for _, _, modified in store.stamps().values())
        goes = records.local_time(max(oldest + days * 86_400, context.now))[:10]
    unread = Reader(store, scope.host).count_not_understood()
    unread += finding.count_unplaced(scope, {path for path, _, _ in store.stamps().values()})
    return Holdings(True, count, store.unembedded_count(), goes, not_understood=unread)
