"""Let prompts expire after `trace_days`, in every project of the home."""

import contextlib
from pathlib import Path

from orrery.core.scope import Scope, load_scope
from orrery.ledger import erasing
from orrery.ledger.reading import Ledger
from orrery.ledger.records import Fingerprint
from orrery.recall_core.snapshot import Snapshot
from orrery.text.terms import term_digests

_DAY = 86_400


def _fingerprint(snapshot: Snapshot, prompt: str) -> Fingerprint:
    kept = Fingerprint(term_digests=sorted(term_digests(prompt)))
    if snapshot.encoder:
        kept.model = snapshot.encoder.profile.identity
        kept.vector = [round(value, 4) for value in snapshot.encoder.encode(prompt).tolist()]
    return kept


def _trace_days(scope: Scope, project: str, root: str) -> int:
    """Each project keeps its prompts as long as its own settings say."""
    if project == scope.key:
        return scope.settings.trace_days
    return load_scope(scope.host, scope.env, Path(root or "/")).settings.trace_days


def expire_prompts(scope: Scope, snapshot: Snapshot, ledger: Ledger) -> None:
    shortest = scope.settings.trace_days
    for project, root in ledger.project_roots().items():
        days = _trace_days(scope, project, root)
        erasing.expire_project(ledger, project, snapshot.now - days * _DAY)
        shortest = min(shortest, days)
    erasing.expire_sessions(ledger, snapshot.now)
    # Uses, pages and damaged ledgers belong to no one project.
    before = snapshot.now - shortest * _DAY
    erasing.expire_learnt_prompts(ledger, before, lambda prompt: _fingerprint(snapshot, prompt))
    for path in (*scope.home.glob("pages/timeline.html"), *scope.home.glob("ledger.db.damaged-*")):
        with contextlib.suppress(OSError):
            if path.stat().st_mtime < before:
                path.unlink()
    ledger.db.empty_log()
