"""Exchange the user shelf and the project shelves with a git remote."""

import os
import random
import time
from collections.abc import Iterator
from pathlib import Path

from orrery.app.consent import require_user
from orrery.app.context import Context, Request
from orrery.core.errors import OrreryError
from orrery.core.files import is_inside
from orrery.core.host import Actor
from orrery.core.scope import Scope, Shelf, load_scope
from orrery.ledger import writing
from orrery.notes.locking import locked
from orrery.notes.shelves import list_shelf
from orrery.sync import news, projects
from orrery.sync.conflicts import take_over_waiting
from orrery.sync.identity import Identity
from orrery.sync.projects import KnownProject
from orrery.sync.replica import Replica, ShelfReport
from orrery.sync.repository import RejectedError, Repository
from orrery.text.secrets import redact

TROUBLE = "sync trouble"
_TRIES, _LOCK_SECONDS = 5, 150


class SyncRequest(Request):
    remote: str = ""
    may_prompt: bool = False  # for a password, in the user's terminal
    background: bool = False  # nobody reads the report
    join: str = ""  # the id of the remote's project that this checkout is
    separate: bool = False  # it is none of them


def _scopes(scope: Scope) -> Iterator[Scope]:
    """This project, and the others that were opened on this machine, each under its settings."""
    yield scope
    env = {name: value for name, value in scope.env.items() if name != "ORRERY_NOTES"}
    for known in projects.known_projects(scope.home):
        if known.root != str(scope.project.root) and os.path.isdir(known.root):
            other = load_scope(scope.host, env, Path(known.root))
            if other.settings.enabled and not other.read_only:
                yield other


def _checkouts(scope: Scope, report: ShelfReport) -> Iterator[tuple[Scope, KnownProject]]:
    """The projects whose shelves travel. The team shelf travels with its own repository."""
    seen = {scope.shelf("user").root}
    for own in _scopes(scope):
        shelf = own.shelf("project")
        # A repository's settings can put the shelf into the checkout, where notes would be public.
        if shelf.root in seen or (
            is_inside(shelf.root, own.project.worktree) and (own.project.worktree / ".git").exists()
        ):
            continue
        seen.add(shelf.root)
        known = projects.remember(own)
        if known.first_commit:
            for earlier in projects.earlier_names(own, known):
                take_over_waiting(own, earlier)
            yield own, known
        elif list_shelf(shelf.root).stamps:
            report.held_back[str(shelf.root)] = (
                "a project is known by its first commit, and this has none or is a shallow clone"
            )


class _Exchange:
    """One attempt. It ends in RejectedError if another machine pushes meanwhile."""

    def __init__(self, context: Context, repository: Repository, report: ShelfReport) -> None:
        self._context = context
        self._repository = repository
        self._report = report
        self._commit = repository.fetch(repository.remote)
        self._files = repository.files(self._commit)

    def _shelf(self, scope: Scope, shelf: Shelf, folder: str, identity: Identity | None) -> None:
        ledger, revisions = self._context.ledger, self._context.revisions
        replica = Replica(scope, shelf, folder, self._repository, ledger, revisions, self._report)
        notes = replica.exchange(self._commit, self._files)
        record = identity.record(sends_notes=bool(notes)) if identity else {}
        if notes or record:
            self._commit = self._repository.push(self._commit, notes | record)
            replica.confirm(self._commit, notes)
            self._files = self._repository.files(self._commit)

    def _project(self, scope: Scope, known: KnownProject, answer: SyncRequest | None) -> str:
        """Returns the project's folder in the remote, or nothing while that is unclear."""
        ledger, shelf = self._context.ledger, scope.shelf("project")
        identity = Identity(scope, known, self._repository, self._files)
        if answer and answer.join:
            identity.join(answer.join)
        elif answer:
            identity.separate()
        asked = f"sync question:{scope.key}"
        question = ledger.fact(asked, str, "")
        try:
            folder = identity.folder()
        except OrreryError as error:
            self._report.held_back[str(shelf.root)] = str(error)
            if not question:
                question = f"The notes of {known.root} are not synced: {error}."
                news.leave(ledger, question)
                writing.set_fact(ledger, asked, question)
            return ""
        self._report.held_back.pop(str(shelf.root), None)
        if question:
            news.drop(ledger, question)
            writing.drop_fact(ledger, asked)
        self._shelf(scope, shelf, folder, identity)
        if identity.settle(is_answer=answer is not None) and identity.founded_beside:
            notice = (
                f"Sync keeps {known.root} apart from {identity.founded_beside}, which began with "
                "the same commit. If they are one project, run `orrery sync --join ID` there."
            )
            news.leave(ledger, notice)
            self._report.notices.append(notice)
        return folder

    def run(self, request: SyncRequest) -> None:
        scope = self._context.scope
        checkouts = list(_checkouts(scope, self._report))
        answer = request if request.join or request.separate else None
        if answer and not any(own is scope for own, _ in checkouts):
            raise OrreryError(
                f"The notes of {scope.project.root} do not travel, so there is nothing to decide. "
                "Run this in the checkout that sync asked about."
            )
        self._shelf(scope, scope.shelf("user"), "user/", None)
        folders = [
            self._project(o, known, answer if o is scope else None) for o, known in checkouts
        ]
        # Two clones of one project meet each other through the remote, so they need a second round.
        for (own, known), folder in zip(checkouts, folders, strict=True):
            if folder and folders.count(folder) > 1:
                self._project(own, known, None)


def _sync(context: Context, request: SyncRequest) -> ShelfReport:
    repository, report = (
        Repository(context.scope.home, may_prompt=request.may_prompt),
        ShelfReport(),
    )
    if remote := request.remote:
        repository.use(os.path.abspath(remote) if os.path.exists(remote) else remote)
    elif not repository.remote:
        raise OrreryError(
            "No remote has been named. Make a private git repository, and run `orrery sync REMOTE`."
        )
    for _ in range(_TRIES - 1):
        try:
            _Exchange(context, repository, report).run(request)
            return report
        except RejectedError:
            time.sleep(random.random() / 4)
    _Exchange(context, repository, report).run(request)
    return report


def sync(context: Context, request: SyncRequest) -> ShelfReport:
    """What went wrong is kept for `status`, since nobody sees a sync in the background."""
    context.scope.require_writable()
    if request.remote:
        require_user(context, "name a remote", f"orrery sync {redact(request.remote)}")
    if request.join and request.separate:
        raise OrreryError("A project either joins another or is separate. Give one of the two.")
    if request.join or request.separate:
        option = "--separate" if request.separate else f"--join {request.join}"
        require_user(context, "say which project this is", f"orrery sync {option}")
    with locked(context.scope.home, "a sync", _LOCK_SECONDS):
        try:
            report = _sync(context, request)
        except OrreryError as error:
            if not request.remote:
                writing.set_fact(context.ledger, TROUBLE, [f"The last sync failed. {error}"])
            raise
    held = [f"{path} is not synced: {why}." for path, why in report.held_back.items()]
    writing.set_fact(context.ledger, TROUBLE, held)
    if context.caller.actor == Actor.USER and not request.background:
        for notice in report.notices:
            news.drop(context.ledger, notice)
    return report
