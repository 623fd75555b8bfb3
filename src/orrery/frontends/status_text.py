"""`status` as text for people."""

import shlex
import shutil
from collections.abc import Iterator
from pathlib import Path

from orrery.app.context import Context
from orrery.app.launcher import launcher_link
from orrery.app.operations.sessions import Holdings
from orrery.app.operations.state import RulesState, Status
from orrery.core.messages import Command, Speller, Verb
from orrery.core.printing import counted, one_line
from orrery.core.settings import Settings
from orrery.ledger.records import Spending

Row = tuple[str, str]

_NAMED_FILES = 8


def _note_rows(status: Status, speller: Speller) -> Iterator[Row]:
    for shelf in status.shelves:
        yield f"{shelf.kind} shelf", f"{counted(shelf.notes, 'note')} in {shelf.path}"
    if others := status.other_files:
        names = ", ".join(one_line(Path(path).name, 40) for path in others[:_NAMED_FILES])
        more = f" and {len(others) - _NAMED_FILES} more" if others[_NAMED_FILES:] else ""
        yield "not Markdown", f"{names}{more}; these are not read"
    if status.unembedded:
        yield "indexing", f"{counted(status.unembedded, 'note')} found by keyword only so far"
    if status.without_cues:
        lacking = f"{counted(status.without_cues, 'note')} would be found more often with cues"
        yield "cues", f"{lacking} (example prompts); {speller(Command(Verb.ENRICH))} writes them"
    if status.staged:
        yield "staged", f"{status.staged} waiting ({speller(Command(Verb.REVIEW))})"
    else:
        yield "staged", "0 waiting"


def _rule_rows(rules: RulesState) -> Iterator[Row]:
    if rules.written or rules.inferred:
        counts = (
            f"{rules.written} written ({rules.enforced} ask or deny), {rules.inferred} inferred"
        )
        yield "rules", f"{counts}; `orrery rules` lists them"
    if rules.always_notes or rules.always_left_out:
        text = f"{counted(rules.always_notes, 'note')}, "
        text += f"{rules.always_characters:,} of {rules.always_budget:,} characters"
        if rules.always_left_out:
            text += f"; no room for {one_line(', '.join(rules.always_left_out), 300)}"
        yield "always", text


def _past_row(past: Holdings, *, has_model: bool) -> Row:
    if not past.enabled:
        rest = f"; what was indexed before is in {past.left_over}, which can be deleted"
        return "past sessions", "off" + (rest if past.left_over else "")
    text = f"{past.sessions:,} searchable"
    if past.unembedded and has_model:
        text += ", some by keyword only so far"
    if past.not_understood:
        text += f"; {counted(past.not_understood, 'transcript')} not understood"
        text += " (damaged, or in a format that needs a newer Orrery)"
    if past.oldest_goes:
        text += f"; the oldest goes on {past.oldest_goes} (`keep_sessions_days` keeps them longer)"
    return "past sessions", text


def _session_rows(status: Status, context: Context) -> Iterator[Row]:
    budget = context.scope.settings.window_characters
    for session in status.sessions:
        name = " ".join(
            filter(None, [session.id[:8], context.ledger.session(session.id).description])
        )
        text = f"{one_line(name, 120)}: {session.window_characters:,} of {budget:,}"
        text += " characters injected"
        if session.touched:
            text += "; wrote " + ", ".join(
                one_line(Path(path).name, 40) for path in session.touched[:6]
            )
        yield "this session" if session.id == context.caller.session else "session", text


def _extraction_rows(spending: Spending, settings: Settings) -> Iterator[Row]:
    if settings.capture_by_model or spending.calls:
        text = f"{spending.calls_today} of {settings.capture_daily_calls} calls today"
        text += f", ${spending.cost_usd:.4f} in all"
        if spending.last_error:
            text += f"; last call failed: {one_line(spending.last_error)}"
        yield "extraction", text


def status_text(context: Context, status: Status, speller: Speller, search_path: str) -> str:
    scope = context.scope
    state = "on, read-only" if status.read_only else "on"
    rows = [
        ("Orrery", f"{status.version}, {state if status.enabled else 'off'}"),
        ("model", status.model),
        *_note_rows(status, speller),
        *_rule_rows(status.rules),
        _past_row(status.past_sessions, has_model=status.mode == "full"),
        ("settings", f"{scope.home / 'config.toml'}, then {scope.project_config}"),
        ("background", f"process {status.resident_pid}" if status.resident_pid else "not running"),
        *_session_rows(status, context),
        *_extraction_rows(status.capture_by_model, scope.settings),
    ]
    lines = [f"{label:<14}{text}" for label, text in rows]
    lines += [f"! {one_line(problem.spelled(speller), 600)}" for problem in status.problems]
    if launcher_link(scope).exists() and not shutil.which("orrery", path=search_path):
        launcher = shlex.quote(str(launcher_link(scope)))
        link = f"mkdir -p ~/.local/bin && ln -sf {launcher} ~/.local/bin/"
        lines.append(f"To have `orrery` on your PATH, across updates:\n  {link}")
    return "\n".join(lines)
