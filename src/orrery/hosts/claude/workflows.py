"""Find the task of a Workflow's subagent, which no hook's input holds."""

import contextlib
import glob
import re
import textwrap
from pathlib import Path

from orrery.hosts.claude.transcripts import text_in
from orrery.hosts.reading import MISSHAPEN, objects_in, open_lines

AGENT_TYPE = "workflow-subagent"
_AGENT_CALL = re.compile(r"\bagent\(")
_STRING = re.compile(r"""(["'`])((?:\\.|(?!\1)[^\\])*+)\1""", re.DOTALL)
_META = re.compile(r"export const meta\s*=\s*\{.*?\}\s*;?\s*$", re.DOTALL | re.MULTILINE)
_FRAME_END = "The computed task text follows:\n"


def scripted_task(transcript: str) -> str:
    """Give the sentences of the running script, if all of its agents come from one call.

    At an agent's start nothing tells which of several calls made it.
    """
    with contextlib.suppress(OSError, ValueError):
        session = Path(transcript).with_suffix("")
        run = max(session.glob("subagents/workflows/*/journal.jsonl"), key=_changed_at).parent
        for path in session.glob(f"workflows/scripts/*{glob.escape(run.name)}.js"):
            script = _META.sub("", path.read_text("utf-8"), count=1)
            if len(_AGENT_CALL.findall(script)) == 1:
                strings = (found[2].replace("\\n", "\n") for found in _STRING.finditer(script))
                return "\n".join(text for text in strings if " " in text or not text.isascii())
    return ""


def _changed_at(path: Path) -> float:
    return path.stat().st_mtime


def recorded_task(transcript: str, agent: str) -> str:
    """Read the task from the agent's own transcript, which is written soon after its start."""
    with contextlib.suppress(OSError, *MISSHAPEN):
        session = Path(transcript).with_suffix("")
        for path in session.glob(f"subagents/workflows/*/agent-{glob.escape(agent)}.jsonl"):
            with open_lines(str(path)) as stream:
                for data in objects_in(stream):
                    if data["type"] == "user":
                        text = text_in(data["message"]["content"])
                        return textwrap.dedent(text.split(_FRAME_END, 1)[-1])
    return ""
