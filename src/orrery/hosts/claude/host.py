"""Claude Code as a `Host`."""

from collections.abc import Iterator
from pathlib import Path

from orrery.core.host import Check, Environment, Host
from orrery.core.messages import Command
from orrery.hosts.claude import folders, program
from orrery.hosts.claude.spelling import in_session
from orrery.hosts.common import Common


class ClaudeCode(Common):
    name = "claude"
    title = "Claude Code"
    copies_plugin = False
    loads_memory_list = True
    has_whole_plugin = True

    ask_model = staticmethod(program.ask_model)

    def spell(self, command: Command) -> str:
        return in_session(command)

    def instruction_files(self, folder: Path, env: Environment) -> Iterator[Path]:
        return folders.instruction_files(folder, env)

    def register(self, plugin: Path, env: Environment) -> str:
        program.register(plugin)
        return "Start a new Claude Code session, and try /memory_status."

    def unregister(self, env: Environment) -> bool:
        return program.unregister()

    def checks(self, env: Environment) -> Iterator[Check]:
        return program.checks(env)


CLAUDE_CODE: Host = ClaudeCode()
