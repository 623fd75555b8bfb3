"""The adapters, by the name that `--host` and a hook's first argument give."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from orrery.core.errors import OrreryError
from orrery.core.host import Actor, Caller, Host
from orrery.core.messages import Command, Verb, in_terminal
from orrery.hosts.claude import variables
from orrery.hosts.claude.host import CLAUDE_CODE
from orrery.hosts.codex import host as codex
from orrery.hosts.gemini import host as gemini

if TYPE_CHECKING:
    from orrery.hosts.calls import Call

HOSTS: dict[str, Host] = {"claude": CLAUDE_CODE, "codex": codex.CODEX, "gemini": gemini.GEMINI}
SHELL_HOST = CLAUDE_CODE  # for a command, which no hook has started
_ONLY_THE_USERS = (Verb.APPROVE, Verb.SEPARATE)


def host_named(name: str) -> Host:
    if name not in HOSTS:
        raise OrreryError(
            f"There is no host {name!r}. Choose {', '.join(HOSTS)}; others can use `orrery mcp`."
        )
    return HOSTS[name]


def shell_caller(env: Mapping[str, str]) -> Caller | None:
    """The model, if this is the environment of any client's shell, installed or not."""
    return variables.shell_caller(env) or codex.shell_caller(env) or gemini.shell_caller(env)


def shell_folder(env: Mapping[str, str]) -> Path:
    """The folder whose project a command is about: its session's, else the present one."""
    return Path(variables.project_folder(env) or Path.cwd())


def spell_in_shell(command: Command, env: Mapping[str, str]) -> str:
    """A command as `orrery` prints it. A model passes on what only its session's user may do."""
    is_passed_on = command.verb in _ONLY_THE_USERS and variables.shell_caller(env)
    if command.in_session or command.verb.needs_session or is_passed_on:
        return CLAUDE_CODE.spell(command)
    return in_terminal(command)


def call_for(role: str, data: bytes, env: Mapping[str, str]) -> "Call":
    """Each adapter is imported when it is first needed."""
    if role == "codex":
        from orrery.hosts.codex.hook_call import CodexCall

        return CodexCall(data, env)
    if role == "gemini":
        from orrery.hosts.gemini.hook_call import GeminiCall

        return GeminiCall(data, env)
    if role == "mcp":
        from orrery.hosts.mcp_call import McpCall

        return McpCall(data, env, shell_caller(env) or Caller(Actor.MODEL, "", "an MCP client"))
    from orrery.hosts.claude.hook_call import ClaudeCall

    return ClaudeCall(data, env, role)
