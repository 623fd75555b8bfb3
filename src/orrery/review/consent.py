"""Only the user says yes. This stops accidents, not a hostile agent with a shell."""

from orrery.errors import OrreryError
from orrery.scope import Scope

OLDEST_CLIENT = "2.1.269"  # the first that tells a hook whether a person is there


def _refuse(scope: Scope, action: str, where: str, command: str, slash: str) -> None:
    if not scope.settings.unattended_approval:
        ways = f"type `{slash}` in an interactive session, or " if slash else ""
        raise OrreryError(
            f"Only the user can {action}, and this came from {where}. "
            f"The user can {ways}run `{command}` in their own terminal."
        )


def is_models_shell(scope: Scope) -> bool:
    return bool(scope.env.get("CLAUDECODE") or scope.env.get("CLAUDE_CODE_SESSION_ID"))


def require_own_terminal(scope: Scope, action: str, command: str, slash: str = "") -> None:
    if is_models_shell(scope):
        _refuse(scope, action, "Claude Code's shell", command, slash)


def require_user_at_terminal(scope: Scope, action: str, command: str, slash: str = "") -> None:
    scope.require_writable()
    require_own_terminal(scope, action, command, slash)


def require_user_in_session(scope: Scope, action: str, command: str, slash: str) -> None:
    scope.require_writable()
    attended = scope.env.get("CLAUDE_CODE_SESSION_ATTENDED")
    if attended is None:
        where = (
            f"a version of Claude Code older than {OLDEST_CLIENT}, which cannot tell whether a "
            "person is there; `claude update` mends that"
        )
        _refuse(scope, action, where, command, "")
    elif attended != "1":
        _refuse(scope, action, "an unattended session", command, slash)
