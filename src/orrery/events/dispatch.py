"""Route a hook's input to its handlers. This is the one place where their failures are caught."""

import logging
from collections.abc import Callable

from orrery.database import DAMAGE
from orrery.errors import OrreryError
from orrery.events import (
    at_work,
    commands,
    compaction,
    file_tools,
    peers,
    prompt,
    session,
    turn_end,
)
from orrery.events.call import Call, Request, Services
from orrery.ledger import writing
from orrery.logs import LOG_FILE
from orrery.plain import one_line

log = logging.getLogger(__name__)

Handler = Callable[[Call], None]


def _on_typed(handler: Handler) -> Handler:
    return lambda call: handler(call) if prompt.is_typed(call) else None


_HANDLERS: dict[str, tuple[Handler, ...]] = {
    "SessionStart": (
        session.record_loaded_files,
        compaction.after_compaction,
        session.report_trouble,
        session.report_deeds,
        session.on_start,
    ),
    "UserPromptSubmit": (
        _on_typed(turn_end.on_turn_end),
        _on_typed(prompt.on_prompt),
        _on_typed(session.report_trouble),
        _on_typed(session.report_deeds),
        _on_typed(peers.pass_on_news),
        _on_typed(session.expire_daily),
    ),
    "UserPromptExpansion": (commands.on_command,),
    "PreToolUse": (
        file_tools.allow_own_files,
        file_tools.before_write,
        peers.brief_reviewer,
        at_work.for_subagent,
    ),
    "PostToolUse": (
        file_tools.after_read,
        file_tools.after_write,
        file_tools.after_shell,
        session.report_deeds,
        peers.after_agent,
    ),
    "PostToolUse recall": (at_work.on_edit,),
    "PostToolUseFailure": (file_tools.after_write, at_work.on_failure),
    "PreCompact": (compaction.before_compaction, session.start_extraction),
    "Stop": (turn_end.on_turn_end, peers.collect_findings, session.report_deeds),
    "SubagentStop": (peers.collect_findings,),
    "SessionEnd": (
        turn_end.on_turn_end,
        peers.release_claims,
        session.start_extraction,
        session.on_end,
    ),
}
_WHEN_OFF: dict[str, tuple[Handler, ...]] = {
    "SessionStart": (session.report_settings,),
    "UserPromptSubmit": (_on_typed(session.report_settings),),
    "UserPromptExpansion": (commands.on_command,),
}


def may_wait(request: Request) -> bool:
    """Whether the call may wait for a lock, and so must not hold up its session's other hooks."""
    is_file_tool = request.text("tool_name") in ("Read", "Edit", "Write") and not request.role
    return is_file_tool or request.text("hook_event_name") == "UserPromptExpansion"


def _report(call: Call, error: Exception) -> None:
    log.error("%s failed", call.event, exc_info=error)
    cause = (
        str(error)
        if isinstance(error, OrreryError)
        else (
            f"Orrery failed ({one_line(repr(error), 120)}). Run `orrery doctor`, "
            f"or see {call.scope.home / LOG_FILE}."
        )
    )
    if commands.command_of(call):
        call.answer(cause)
    elif call.event not in ("PreCompact", "SessionEnd"):  # their output would reach the model
        call.tell_once(cause)


def _open(request: Request, services: Services) -> Call:
    services.stores.revive()
    scope = services.scopes.get(
        request.environ, request.text("cwd") or request.environ.get("PWD", "/")
    )
    state = services.stores.ledger.session(request.text("session_id")[:200] or "unknown")
    scope = scope.for_session(state.id).restricted(off=state.off, read_only=state.read_only)
    return Call(request, services, scope, state)


def _run(call: Call, *, last_try: bool) -> None:
    key = f"{call.event} {call.request.role}".strip()
    for handler in (_HANDLERS if call.scope.settings.enabled else _WHEN_OFF).get(key, ()):
        try:
            handler(call)
        except Exception as error:
            if not last_try and not call.stores.is_sound():
                raise
            _report(call, error)


def handle(request: Request, services: Services) -> Call:
    """A database that turns out to be damaged is replaced, and the call made once more."""
    try:
        call = _open(request, services)
        _run(call, last_try=False)
    except Exception as error:
        log.warning("trying again after %r", error, exc_info=not isinstance(error, DAMAGE))
        call = _open(request, services)
        _run(call, last_try=True)
    return call


def commit(call: Call) -> None:
    """The hook has printed the answer; only now does any of it count."""
    if call.edits:
        with writing.editing_session(call.ledger, call.session.id) as state:
            state.root, state.project = str(call.scope.project.root), call.scope.key
            state.seen_at = call.now
            for change in call.edits:
                change(state)
    for step in call.afterwards:
        step()
