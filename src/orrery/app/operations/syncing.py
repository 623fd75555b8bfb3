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
from orrery.core.scope import Scope, Shelf, load_scope
from orrery.ledger import writing
from orrery.notes.locking import locked
from orrery.notes.shelves import list_shelf
from orrery.sync import projects
from orrery.sync.conflicts import take_over_waiting
from orrery.sync.replica import Replica, Report
from orrery.sync.repository import RejectedError, Repository
from orrery.text.secrets import redact

TROUBLE = "sync trouble"
_TRIES, _LOCK_SECONDS = 5, 150


class SyncRequest(Request):
    remote: str = ""
    may_prompt: bool = False  # for a password, in the user's terminal


def _scopes(scope: Scope) -> Iterator[Scope]:
    """This project, and the others that were opened on this machine, each under its settings."""
    yield scope
    env = {name: value for name, value in scope.env.items() if name != "ORRERY_NOTES"}
    for known in projects.known_projects(scope.home):
        if known.root != str(scope.project.root) and os.path.isdir(known.root):
            other = load_scope(scope.host, env, Path(known.root))
            if other.settings.enabled and not other.read_only:
                yield other


def _shelves(scope: Scope, report: Report) -> Iterator[tuple[Scope, Shelf, str]]:
    """Each with its folder in the remote. The team shelf travels with its own repository."""
    yield scope, scope.shelf("user"), "user/"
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
            yield own, shelf, known.remote_folder
        elif list_shelf(shelf.root).stamps:
            report.held_back[str(shelf.root)] = (
                "a project is known by its first commit, and this has none or is a shallow clone"
            )


def _exchange(context: Context, repository: Repository, report: Report) -> None:
    replicas = [
        Replica(scope, shelf, prefix, repository, context.ledger, context.revisions, report)
        for scope, shelf, prefix in _shelves(context.scope, report)
    ]
    # Two clones of one project meet each other through the remote, so they need a second round.
    if len({replica.prefix for replica in replicas}) < len(replicas):
        replicas *= 2
    commit = repository.fetch(repository.remote)
    files = repository.files(commit)
    for replica in replicas:
        if outgoing := replica.exchange(commit, files):
            commit = repository.push(commit, outgoing)
            replica.confirm(commit, outgoing)
            files = repository.files(commit)


def _sync(context: Context, request: SyncRequest) -> Report:
    repository, report = Repository(context.scope.home, may_prompt=request.may_prompt), Report()
    if remote := request.remote:
        repository.use(os.path.abspath(remote) if os.path.exists(remote) else remote)
    elif not repository.remote:
        raise OrreryError(
            "No remote has been named. Make a private git repository, and run `orrery sync REMOTE`."
        )
    for _ in range(_TRIES - 1):
        try:
            _exchange(context, repository, report)
            return report
        except RejectedError:
            time.sleep(random.random() / 4)
    _exchange(context, repository, report)
    return report


def sync(context: Context, request: SyncRequest) -> Report:
    """What went wrong is kept for `status`, since nobody sees a sync in the background."""
    context.scope.require_writable()
    if request.remote:
        require_user(context, "name a remote", f"orrery sync {redact(request.remote)}")
    with locked(context.scope.home, "a sync", _LOCK_SECONDS):
        try:
            report = _sync(context, request)
        except OrreryError as error:
            if not request.remote:
                writing.set_fact(context.ledger, TROUBLE, [f"The last sync failed. {error}"])
            raise
    held = [f"{path} is not synced: {why}." for path, why in report.held_back.items()]
    writing.set_fact(context.ledger, TROUBLE, held)
    return report
