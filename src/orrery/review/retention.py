"""Let prompts expire after `trace_days`, in every project of the home."""

import contextlib
from pathlib import Path

from orrery.ledger import erasing
from orrery.ledger.records import Fingerprint
from orrery.recall_core.memory import Memory
from orrery.scope import Scope, load_scope
from orrery.text.terms import term_digests

_DAY = 86_400


def _fingerprint(memory: Memory, prompt: str) -> Fingerprint:
    kept = Fingerprint(term_digests=sorted(term_digests(prompt)))
    if memory.encoder:
        kept.model = memory.encoder.profile.identity
        kept.vector = [round(value, 4) for value in memory.prompt_vector(prompt).tolist()]
    return kept


def _trace_days(scope: Scope, project: str, root: str) -> int:
    """Each project keeps its prompts as long as its own settings say."""
    if project == scope.key:
        return scope.settings.trace_days
    env = {name: value for name, value in scope.env.items() if name != "CLAUDE_PROJECT_DIR"}
    return load_scope(env, Path(root or "/")).settings.trace_days


def expire_prompts(memory: Memory) -> None:
    scope, ledger = memory.scope, memory.stores.ledger
    shortest = scope.settings.trace_days
    for project, root in ledger.project_roots().items():
        days = _trace_days(scope, project, root)
        erasing.expire_project(ledger, project, memory.now - days * _DAY)
        shortest = min(shortest, days)
    erasing.expire_sessions(ledger, memory.now)
    # Uses, pages and damaged ledgers belong to no one project.
    before = memory.now - shortest * _DAY
    erasing.expire_learnt_prompts(ledger, before, lambda prompt: _fingerprint(memory, prompt))
    for path in (*scope.home.glob("pages/timeline.html"), *scope.home.glob("ledger.db.damaged-*")):
        with contextlib.suppress(OSError):
            if path.stat().st_mtime < before:
                path.unlink()
    ledger.db.empty_log()
