"""The adapters, by the name that `--host` and a hook's first argument give."""

from collections.abc import Mapping

from orrery.core.errors import OrreryError
from orrery.core.host import Actor, Caller, Host
from orrery.hosts.calls import Call
from orrery.hosts.claude import variables
from orrery.hosts.claude.host import CLAUDE_CODE
from orrery.hosts.codex import host as codex
from orrery.hosts.gemini import host as gemini

HOSTS: dict[str, Host] = {"claude": CLAUDE_CODE, "codex": codex.CODEX, "gemini": gemini.GEMINI}


def host_named(name: str) -> Host:
    if name not in HOSTS:
        raise OrreryError(
            f"There is no host {name!r}. Choose {', '.join(HOSTS)}; others can use `orrery mcp`."
        )
    return HOSTS[name]


def shell_caller(env: Mapping[str, str]) -> Caller | None:
    """The model, if this is the environment of any client's shell, installed or not."""
    return variables.shell_caller(env) or codex.shell_caller(env) or gemini.shell_caller(env)


def call_for(role: str, data: bytes, env: Mapping[str, str]) -> Call:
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
