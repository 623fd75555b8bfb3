"""The state of memory, for `status`."""

import shlex
import shutil
from collections import Counter
from pathlib import Path
from typing import Any

import msgspec

from orrery import __version__
from orrery.bootstrap import progress
from orrery.database import set_aside_files
from orrery.notes.provenance import timestamp
from orrery.plain import counted, one_line, printable
from orrery.recall_core.memory import Memory
from orrery.review.queue import Queue
from orrery.scope import Scope
from orrery.settings import NO_MODEL


def launcher_link(scope: Scope) -> Path:
    """Always leads to the newest plugin's launcher."""
    return scope.home / "bin" / "orrery"


def collision_warning(roots: tuple[str, ...]) -> str:
    return (
        f"Claude Code gives this project and {', '.join(roots)} the same memory folder. Orrery "
        "leaves the other's notes out; `/memory_status separate` sets autoMemoryDirectory for good."
    )


def refused_folder_warning(folder: Path) -> str:
    return (
        f"This repository's settings name {one_line(str(folder), 300)} as its memory folder, which "
        "lies outside it, so Orrery does not read there. If you want that, run `orrery team trust`."
    )


def damage_warning(path: Path) -> str:
    return (
        f"A damaged database was set aside as {path}; its history starts afresh. "
        "Your notes are untouched. "
        "Delete that file to clear this message."
    )


def problems(memory: Memory) -> list[str]:
    scope, queue = memory.scope, Queue(memory.scope.home)
    queue.waiting(scope.key)
    found = [*scope.problems, *queue.problems, *map(damage_warning, set_aside_files(scope.home))]
    found += [f"{path} is {why}." for path, why in memory.corpus.problems.items()]
    if roots := memory.stores.neighbours.of(scope).roots:
        found.append(collision_warning(roots))
    if scope.refused_folder:
        found.append(refused_folder_warning(scope.refused_folder))
    if scope.team_root.parent.is_dir() and not scope.trusted:
        found.append(f"{scope.team_root.parent} is ignored until you run `orrery team trust`.")
    if scope.home_writable and not memory.stores.ledger.db.on_disk:
        found.append(f"Nothing can be saved in {scope.home}. Free some disk.")
    return found


def model_state(memory: Memory) -> str:
    if memory.encoder:
        return memory.encoder.profile.name
    if memory.scope.settings.model == NO_MODEL:
        return "none, by your setting; recall is by keyword only"
    known = progress.read(memory.scope.cache, memory.scope.settings.model)
    if progress.is_running(memory.scope.cache):
        return "being set up; recall is by keyword only until then"
    cause = known.message if known and known.failed else "Run `orrery setup`."
    return f"not ready; recall is by keyword only. {cause}"


def status(memory: Memory, session_id: str, resident: int | None) -> dict[str, Any]:
    scope, ledger, corpus = memory.scope, memory.stores.ledger, memory.corpus
    counts, sessions = Counter(corpus.shelves), ledger.active_sessions(scope.key, memory.now)
    return {
        "version": __version__,
        "enabled": scope.settings.enabled and not ledger.session(session_id).off,
        "read_only": scope.read_only,
        "mode": "full" if memory.encoder else "keyword",
        "model": model_state(memory),
        "project": str(scope.project.root),
        "home": str(scope.home),
        "cache": str(scope.cache),
        "notes": len(corpus),
        "shelves": [
            {"kind": s.kind, "path": str(s.root), "notes": counts[s]} for s in scope.shelves
        ],
        "unembedded": corpus.unembedded if memory.encoder else 0,
        "without_cues": sum(note.lacks_cues for note in corpus.notes),
        "staged": len(Queue(scope.home).waiting(scope.key)),
        "resident_pid": resident,
        "sessions": [
            {
                "id": session.id,
                "last_seen": timestamp(session.seen_at),
                "window_characters": session.window().spent,
                "total_characters": session.spent,
                "touched": ledger.written_by(session.id),
            }
            for session in sessions
        ],
        "capture_by_model": msgspec.to_builtins(ledger.spending(memory.now)),
        "audit": [
            {"at": timestamp(at), "session": session, "action": action}
            for at, session, action in ledger.audit_trail(scope.key, 20)
        ],
        "problems": problems(memory),
    }


def status_text(scope: Scope, data: dict[str, Any], session_id: str, search_path: str) -> str:
    state = "off" if not data["enabled"] else "on, read-only" if data["read_only"] else "on"
    rows = [("Orrery", f"{data['version']}, {state}"), ("model", data["model"])]
    rows += [
        (f"{s['kind']} shelf", f"{counted(s['notes'], 'note')} in {s['path']}")
        for s in data["shelves"]
    ]
    if data["unembedded"]:
        rows.append(
            ("indexing", f"{counted(data['unembedded'], 'note')} found by keyword only so far")
        )
    if data["without_cues"]:
        rows.append(("cues", f"{data['without_cues']} without; /memory_enrich adds them"))
    rows.append(
        ("staged", f"{data['staged']} waiting" + " (/memory_review)" * bool(data["staged"]))
    )
    rows.append(("settings", f"{scope.home / 'config.toml'}, then {scope.project_config}"))
    rows.append(
        ("resident", f"pid {data['resident_pid']}" if data["resident_pid"] else "not running")
    )
    for session in data["sessions"]:
        wrote = ", ".join(one_line(Path(path).name, 40) for path in session["touched"][:6])
        budget = scope.settings.window_characters
        spent = f"{session['window_characters']:,} of {budget:,} characters injected"
        label = "this session" if session["id"] == session_id else "session"
        rows.append((label, f"{session['id'][:8]}: {spent}" + f"; wrote {wrote}" * bool(wrote)))
    spending = data["capture_by_model"]
    if scope.settings.capture_by_model or spending["calls"]:
        today = f"{spending['calls_today']} of {scope.settings.capture_daily_calls} calls today"
        failure = f"; last call failed: {one_line(spending['last_error'])}" * bool(
            spending["last_error"]
        )
        rows.append(("extraction", f"{today}, ${spending['cost_usd']:.4f} in all{failure}"))
    lines = [f"{label:<14}{text}" for label, text in rows]
    lines += [f"! {one_line(problem, 600)}" for problem in data["problems"]]
    if launcher_link(scope).exists() and not shutil.which("orrery", path=search_path):
        launcher = shlex.quote(str(launcher_link(scope)))
        link = f"mkdir -p ~/.local/bin && ln -sf {launcher} ~/.local/bin/"
        lines.append(f"To have `orrery` on your PATH, across updates:\n  {link}")
    return printable("\n".join(lines))
