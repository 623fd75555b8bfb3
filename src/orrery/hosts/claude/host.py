"""Claude Code as a `Host`. Its memory folder is the project shelf under every client."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from orrery.core.host import Check, Environment, Host
from orrery.core.messages import Command
from orrery.core.serializing import to_json
from orrery.core.transcripts import TranscriptFormat, Utterance, latest_utterances
from orrery.hosts.claude import folders, program, transcripts
from orrery.hosts.claude.rows import ClaudeTranscripts
from orrery.hosts.claude.spelling import in_session
from orrery.hosts.formats import FORMATS


class ClaudeCode:
    title = "Claude Code"
    variable_prefixes: tuple[str, ...] = ("CLAUDE", "CODEX_HOME", "GEMINI_CLI_HOME")
    copies_plugin = False
    loads_memory_list = True
    runs_errands = True

    transcript_folder = staticmethod(folders.transcript_folder)
    transcript_days = staticmethod(folders.transcript_days)
    own_memory_folder = staticmethod(folders.own_memory_folder)
    set_memory_folder = staticmethod(folders.set_memory_folder)
    read_prompt = staticmethod(transcripts.read_prompt)
    ask_model = staticmethod(program.ask_model)

    def transcript_formats(self) -> Sequence[TranscriptFormat]:
        return FORMATS

    def utterances(self, transcript: Path) -> list[Utterance]:
        return latest_utterances(ClaudeTranscripts(), str(transcript))

    def starting_folder(self, transcript: Path) -> str:
        return ClaudeTranscripts().head(str(transcript)).folder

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

    def idle_payload(self, folder: Path) -> bytes:
        return to_json({"hook_event_name": "Doctor", "cwd": str(folder)})

    folders = staticmethod(folders.client_folders)  # last, since it hides the module


CLAUDE_CODE: Host = ClaudeCode()
