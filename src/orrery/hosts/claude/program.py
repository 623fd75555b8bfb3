"""Run the `claude` program: to register the plugin, to learn its version, to ask a model."""

import shutil
import subprocess
from collections.abc import Iterator, Mapping
from pathlib import Path

from orrery.bootstrap.environment import version_key
from orrery.core.errors import OrreryError
from orrery.core.host import Check, Health, ModelCall
from orrery.core.printing import one_line
from orrery.core.serializing import parse_foreign_json, to_json
from orrery.hosts.claude.folders import client_folder
from orrery.hosts.claude.variables import OLDEST_CLIENT
from orrery.hosts.programs import PLUGIN_ID, run_model, run_plugin_command
from orrery.notes.note import read_bytes


def _run_plugin_command(*arguments: str) -> str:
    return run_plugin_command("claude", "Claude Code", *arguments)


def unregister() -> bool:
    was_installed = PLUGIN_ID in _run_plugin_command("list", "--json")
    if was_installed:
        _run_plugin_command("uninstall", PLUGIN_ID)
    if '"orrery"' in _run_plugin_command("marketplace", "list", "--json"):
        _run_plugin_command("marketplace", "remove", "orrery")
    return was_installed


def register(plugin: Path) -> None:
    _run_plugin_command("marketplace", "add", str(plugin))
    _run_plugin_command("install", PLUGIN_ID)
    _run_plugin_command("update", PLUGIN_ID)


def _version_check() -> Check:
    try:
        said = subprocess.check_output(["claude", "--version"], text=True, timeout=30)
    except (OSError, subprocess.SubprocessError):
        detail = f"`claude` did not run; {OLDEST_CLIENT} or later is needed"
        return Check("client", Health.WARN, detail)
    version = one_line(said).partition(" ")[0]
    if version_key(version) >= version_key(OLDEST_CLIENT):
        return Check("client", Health.OK, f"Claude Code {version}")
    detail = f"Claude Code {version} is older than {OLDEST_CLIENT}; run `claude update`"
    return Check("client", Health.FAIL, detail)


def checks(env: Mapping[str, str]) -> Iterator[Check]:
    yield _version_check()
    installed = read_bytes(client_folder(env) / "plugins/installed_plugins.json") or b""
    if b'"orrery@' in installed:
        yield Check("plugin", Health.OK, PLUGIN_ID)
    else:
        yield Check("plugin", Health.WARN, "not installed in Claude Code; run `orrery install`")


def ask_model(call: ModelCall, env: Mapping[str, str], cwd: Path) -> tuple[str, float]:
    client = shutil.which("claude", path=env.get("PATH")) or env.get("CLAUDE_CODE_EXECPATH")
    command = [
        *(client or "claude", "-p", "--safe-mode", "--no-session-persistence", "--tools", ""),
        *("--model", call.model, "--system-prompt", call.instructions),
        *("--output-format", "json", "--json-schema", to_json(call.schema).decode()),
    ]
    answer = parse_foreign_json(run_model(command, call.text, env, cwd) or b"{}")
    if answer.get("is_error"):
        raise OrreryError(str(answer.get("result")))
    return to_json(answer.get("structured_output")).decode(), float(
        answer.get("total_cost_usd") or 0
    )
