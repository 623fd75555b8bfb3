"""What Claude Code's environment says of who is calling, and from where."""

from collections.abc import Mapping

from orrery.core.host import Actor, Caller

OLDEST_CLIENT = "2.1.269"  # the first that tells a hook whether a person is there


def project_folder(env: Mapping[str, str]) -> str:
    return env.get("CLAUDE_PROJECT_DIR", "")


def shell_caller(env: Mapping[str, str]) -> Caller | None:
    """The model, if this is the environment of its shell."""
    session = env.get("CLAUDE_CODE_SESSION_ID", "")
    if session or env.get("CLAUDECODE"):
        return Caller(Actor.MODEL, session, "Claude Code's shell")
    return None


def hook_caller(env: Mapping[str, str], session: str) -> Caller:
    attended = env.get("CLAUDE_CODE_SESSION_ATTENDED")
    if attended is None:
        origin = (
            f"a version of Claude Code older than {OLDEST_CLIENT}, which cannot tell whether a "
            "person is there; `claude update` mends that"
        )
        return Caller(Actor.UNKNOWN, session, origin)
    if attended == "1":
        return Caller(Actor.USER, session)
    return Caller(Actor.UNATTENDED, session, "an unattended session")
