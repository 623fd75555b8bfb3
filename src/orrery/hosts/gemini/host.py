"""Gemini CLI as a `Host`. Orrery is an extension of its own there, so no setting is touched."""

import shlex
import shutil
from collections.abc import Iterator
from pathlib import Path

from orrery import __version__
from orrery.core.files import write_atomic
from orrery.core.host import Actor, Caller, Check, Environment, Health, Host, ModelCall
from orrery.core.messages import Command
from orrery.core.serializing import to_json
from orrery.hosts.common import Common
from orrery.hosts.gemini.rows import gemini_folder
from orrery.hosts.programs import run_model
from orrery.hosts.typed import spelled

_TOOLS = {
    "BeforeTool": "run_shell_command|write_file|replace|invoke_agent",
    "AfterTool": "run_shell_command|write_file|replace|read_file",
}
_EVENTS = ("SessionStart", "BeforeAgent", "AfterAgent", "SessionEnd")
_TIMEOUT_MS = 10_000
# It is sent with every session, and stands in for the memory_stage skill.
_HOW_TO_STAGE = """\
To stage a note for Orrery, the user's memory, write it to `.orrery/_staged/NAME.md` in the project,
with `description` as frontmatter, and `update: NOTE` if it replaces that note's text.
"""


def shell_caller(env: Environment) -> Caller | None:
    return (
        Caller(Actor.MODEL, "", "Gemini CLI's shell", has_commands=False)
        if env.get("GEMINI_CLI")
        else None
    )


def _extension(env: Environment) -> Path:
    return gemini_folder(env) / "extensions/orrery"


def _hooks(plugin: Path) -> dict[str, list[object]]:
    script = shlex.quote(str(plugin / "hooks/run"))

    def hook(matcher: str, arguments: str = "gemini") -> object:
        # Any exit status but 0 and 1 would block the prompt, as 127 does for a missing file.
        command = f"[ -x {script} ] || exit 0; exec {script} {arguments}"
        handler = {"name": "orrery", "type": "command", "command": command, "timeout": _TIMEOUT_MS}
        return {"matcher": matcher, "hooks": [handler]}

    hooks = {event: [hook("*")] for event in _EVENTS}
    for event, tools in _TOOLS.items():
        others = f"^(?!({tools}|read_file)$)"  # a read is told of once, after it
        hooks[event] = [hook(f"^({tools})$"), hook(others, "--if-watching gemini")]
    return hooks


class Gemini(Common):
    name = "gemini"
    title = "Gemini CLI"
    copies_plugin = False
    loads_memory_list = False
    has_whole_plugin = False  # its model cannot write outside the project

    def spell(self, command: Command) -> str:
        return spelled(command, "/")

    def instruction_files(self, folder: Path, env: Environment) -> Iterator[Path]:
        return (place / "GEMINI.md" for place in (gemini_folder(env), folder, *folder.parents))

    def ask_model(self, call: ModelCall, env: Environment, cwd: Path) -> tuple[str, float]:
        # With nobody to ask, the default mode offers no tool that writes or runs anything.
        command = ["gemini", "--skip-trust", "--approval-mode=default", "--extensions=none"]
        command += ["--allowed-mcp-server-names=none", f"--prompt={call.instructions}"]
        return run_model(command, call.text, env, cwd).decode(errors="replace"), 0.0

    def register(self, plugin: Path, env: Environment) -> str:
        manifest = {"name": "orrery", "version": __version__}
        hooks = {"hooks": _hooks(plugin)}
        write_atomic(_extension(env) / "hooks/hooks.json", to_json(hooks, indent=True))
        write_atomic(_extension(env) / "GEMINI.md", _HOW_TO_STAGE.encode())
        write_atomic(_extension(env) / "gemini-extension.json", to_json(manifest, indent=True))
        return (
            "Gemini CLI runs hooks only in a folder that you trust, and asks when it first starts "
            "in one. Then try /memory_status."
        )

    def unregister(self, env: Environment) -> bool:
        was_installed = _extension(env).exists()
        shutil.rmtree(_extension(env), ignore_errors=True)
        return was_installed

    def checks(self, env: Environment) -> Iterator[Check]:
        if _extension(env).exists():
            yield Check("Gemini CLI", Health.OK, "installed")


GEMINI: Host = Gemini()
