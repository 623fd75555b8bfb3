"""Codex CLI as a `Host`."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from orrery.core.errors import OrreryError
from orrery.core.files import write_atomic
from orrery.core.host import Actor, Caller, Check, Environment, Health, Host, ModelCall
from orrery.core.messages import Command
from orrery.hosts.codex.rows import codex_folder
from orrery.hosts.common import Common
from orrery.hosts.programs import PLUGIN_ID, run_model, run_plugin_command
from orrery.hosts.typed import spelled
from orrery.notes.note import read_bytes


def shell_caller(env: Environment) -> Caller | None:
    session = env.get("CODEX_SESSION_ID") or env.get("CODEX_THREAD_ID")
    return Caller(Actor.MODEL, session, "Codex's shell", has_commands=False) if session else None


def _run(*arguments: str) -> str:
    return run_plugin_command("codex", "Codex", *arguments)


@contextlib.contextmanager
def _keeping_line_ends(env: Environment) -> Iterator[None]:
    """Codex writes its settings back with LF."""
    file = codex_folder(env) / "config.toml"
    before = read_bytes(file) or b""
    try:
        yield
    finally:
        after = read_bytes(file) or b""
        if 0 < before.count(b"\r\n") == before.count(b"\n") and b"\r" not in after:
            write_atomic(file, after.replace(b"\n", b"\r\n"))


def _is_registered(env: Environment) -> bool:
    return PLUGIN_ID.encode() in (read_bytes(codex_folder(env) / "config.toml") or b"")


class Codex(Common):
    name = "codex"
    title = "Codex"
    copies_plugin = True
    loads_memory_list = False
    has_whole_plugin = False  # its sandbox keeps the model out of the staging folder

    def spell(self, command: Command) -> str:
        return spelled(command, "$orrery:")

    def instruction_files(self, folder: Path, env: Environment) -> Iterator[Path]:
        return (place / "AGENTS.md" for place in (codex_folder(env), folder, *folder.parents))

    def ask_model(self, call: ModelCall, env: Environment, cwd: Path) -> tuple[str, float]:
        command = ["codex", "exec", "--skip-git-repo-check", "--ephemeral", "--sandbox=read-only"]
        command += ["--disable=shell_tool", "--disable=hooks", "-"]
        return run_model(command, call.text, env, cwd).decode(errors="replace"), 0.0

    def register(self, plugin: Path, env: Environment) -> str:
        codex_folder(env).mkdir(parents=True, exist_ok=True)
        with _keeping_line_ends(env):
            with contextlib.suppress(OrreryError):  # an earlier version's lies in another folder
                _run("marketplace", "remove", "orrery")
            _run("marketplace", "add", str(plugin))
            _run("add", PLUGIN_ID)
        return (
            "Codex runs no new hook until you trust it: start `codex`, and under “Hooks need "
            "review” trust Orrery's. Then try $orrery:memory_status."
        )

    def unregister(self, env: Environment) -> bool:
        if not (codex_folder(env) / "plugins/cache/orrery/orrery").exists():
            return False
        with _keeping_line_ends(env):
            _run("remove", PLUGIN_ID)
            with contextlib.suppress(OrreryError):
                _run("marketplace", "remove", "orrery")
        with contextlib.suppress(OSError):
            (codex_folder(env) / "plugins/cache/orrery").rmdir()
        return True

    def checks(self, env: Environment) -> Iterator[Check]:
        if _is_registered(env) and (codex_folder(env) / "plugins/cache/orrery/orrery").exists():
            yield Check("Codex", Health.OK, "installed; /hooks there shows whether it is trusted")


CODEX: Host = Codex()
