"""What is alike under every client: one memory folder, Claude Code's, and all past sessions."""

from collections.abc import Sequence
from pathlib import Path

from orrery.core.host import Environment
from orrery.core.serializing import to_json
from orrery.core.transcripts import TranscriptFormat, Utterance, latest_utterances
from orrery.hosts.claude import folders, transcripts
from orrery.hosts.claude.rows import ClaudeTranscripts
from orrery.hosts.codex.rows import CodexTranscripts, codex_folder
from orrery.hosts.gemini.rows import GeminiTranscripts, gemini_folder

# Claude Code's comes last, since its file names have no mark.
FORMATS: tuple[TranscriptFormat, ...] = (
    CodexTranscripts(),
    GeminiTranscripts(),
    ClaudeTranscripts(),
)


class Common:
    """Meets `core.host.CommonGround` for each client's `Host`."""

    variable_prefixes: tuple[str, ...] = ("CLAUDE", "CODEX_HOME", "GEMINI_CLI_HOME")
    instruction_names: tuple[str, ...] = (
        *("CLAUDE.md", "CLAUDE.local.md", ".claude/CLAUDE.md"),
        *("AGENTS.md", "AGENTS.override.md", ".claude/AGENTS.md", "GEMINI.md"),
    )
    rule_files = ".claude/rules/**/*.md"

    transcript_folder = staticmethod(folders.transcript_folder)
    transcript_days = staticmethod(folders.transcript_days)
    own_memory_folder = staticmethod(folders.own_memory_folder)
    set_memory_folder = staticmethod(folders.set_memory_folder)
    folders = staticmethod(folders.client_folders)  # from here on it hides the module
    read_prompt = staticmethod(transcripts.read_prompt)

    def users_instruction_files(self, env: Environment) -> list[Path]:
        claude = folders.client_folder(env)
        return [
            claude / "CLAUDE.md",
            *sorted(claude.glob("rules/**/*.md")),
            codex_folder(env) / "AGENTS.md",
            gemini_folder(env) / "GEMINI.md",
        ]

    def idle_payload(self, folder: Path) -> bytes:
        return to_json({"hook_event_name": "Doctor", "cwd": str(folder)})  # no handler has it

    def transcript_formats(self) -> Sequence[TranscriptFormat]:
        return FORMATS

    def utterances(self, transcript: Path) -> list[Utterance]:
        reader = next(one for one in FORMATS if one.is_own(str(transcript)))
        return latest_utterances(reader, str(transcript))
