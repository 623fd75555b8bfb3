"""Claude Code as a `Host`."""

import shlex
from pathlib import Path

from orrery.core.host import Host
from orrery.core.serializing import to_json
from orrery.hosts.claude import folders, program, rows, transcripts


class ClaudeCode:
    title = "Claude Code"
    variable_prefix = "CLAUDE"

    transcript_folder = staticmethod(folders.transcript_folder)
    transcript_folders = staticmethod(folders.transcript_folders)
    transcript_days = staticmethod(folders.transcript_days)
    read_row = staticmethod(rows.read_row)
    instruction_files = staticmethod(folders.instruction_files)
    own_memory_folder = staticmethod(folders.own_memory_folder)
    set_memory_folder = staticmethod(folders.set_memory_folder)
    folders = staticmethod(folders.client_folders)
    read_prompt = staticmethod(transcripts.read_prompt)
    utterances = staticmethod(transcripts.utterances)
    starting_folder = staticmethod(transcripts.starting_folder)
    ask_model = staticmethod(program.ask_model)
    register = staticmethod(program.register)
    unregister = staticmethod(program.unregister)
    checks = staticmethod(program.checks)

    def resume_command(self, session: str) -> str:
        return f"claude --resume {shlex.quote(session)}"

    def idle_payload(self, folder: Path) -> bytes:
        return to_json({"hook_event_name": "Doctor", "cwd": str(folder)})


CLAUDE_CODE: Host = ClaudeCode()
