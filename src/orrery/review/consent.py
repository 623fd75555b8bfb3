"""Only the user says yes. This stops accidents, not a hostile agent with a shell."""

from orrery.errors import OrreryError
from orrery.scope import Scope


def _refuse(scope: Scope, action: str, where: str, command: str, slash: str) -> None:
    if not scope.settings.unattended_approval:
        ways = f"type `{slash}` in an interactive session, or " if slash else ""
        raise OrreryError(
            f"Only the user can {action}, and this came from {where}. "
            f"The user can {ways}run `{command}` in their own terminal."
        )


def require_user_at_terminal(scope: Scope, action: str, command: str, slash: str = "") -> None:
    scope.require_writable()
    if scope.env.get("CLAUDECODE") or scope.env.get("CLAUDE_CODE_SESSION_ID"):
        _refuse(scope, action, "Claude Code's shell", command, slash)


def require_user_in_session(scope: Scope, action: str, command: str, slash: str) -> None:
    scope.require_writable()
    if scope.env.get("CLAUDE_CODE_SESSION_ATTENDED") != "1":
        _refuse(scope, action, "an unattended session", command, slash)
