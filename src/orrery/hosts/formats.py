"""Every client's transcripts. Claude Code's comes last, since its file names have no mark."""

from orrery.core.transcripts import TranscriptFormat
from orrery.hosts.claude.rows import ClaudeTranscripts
from orrery.hosts.codex.rows import CodexTranscripts
from orrery.hosts.gemini.rows import GeminiTranscripts

FORMATS: tuple[TranscriptFormat, ...] = (
    CodexTranscripts(),
    GeminiTranscripts(),
    ClaudeTranscripts(),
)
