"""The reader of Gemini CLI's transcripts. A message is written again, under its id, as it grows."""

import contextlib
import io
import os
import re
import shlex
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import IO

from orrery.core.actions import Action, Ending
from orrery.core.paths import expand
from orrery.core.serializing import parse_foreign_json, to_json
from orrery.core.transcripts import (
    Mark,
    Outcome,
    Row,
    Speaker,
    TakenBack,
    Title,
    ToolCalls,
    TranscriptHead,
    Utterance,
    latest_utterances,
    rows_of,
)
from orrery.hosts.claude.transcripts import text_in, without_wrappers
from orrery.hosts.endings import ending_by_output
from orrery.hosts.reading import (
    MISSHAPEN,
    Data,
    made_up_id,
    objects_in,
    open_lines,
    past_actions,
    read_each,
    time_of,
    transcripts_in,
)
from orrery.hosts.typed import typed_command

EDITORS = ("write_file", "replace")
# Orrery's reason for sending the agent back comes as the user's prompt, with no mark but this.
SENT_BACK = "Stop hook feedback from Orrery:\n"
_SPEAKERS = {"user": Speaker.USER, "gemini": Speaker.AGENT, "model": Speaker.AGENT}
_NOTICES = ("info", "warning", "error")
_ENDINGS = {"success": Ending.DONE, "error": Ending.FAILED, "cancelled": Ending.DECLINED}
_OWN_NAME = re.compile(r"/chats/session-|/session-\d{4}-\d\d-\d\dT[^/]*$")
_FAILED_COMMAND = re.compile(rb"\\nExit Code: [1-9]")
_STOPPED_BY_HOOK = re.compile(rb'"error":"Tool execution (?:blocked|denied)')
_FILES_READ = "--- Content from referenced files ---"


def gemini_folder(env: Mapping[str, str]) -> Path:
    return expand(env.get("GEMINI_CLI_HOME") or "~", env, Path()) / ".gemini"


def _ending(call: Data) -> Ending:
    ending = _ENDINGS.get(call.get("status", ""), Ending.UNKNOWN)
    if ending == Ending.FAILED and _STOPPED_BY_HOOK.search(to_json(call.get("result"))):
        return Ending.DECLINED
    if ending != Ending.DONE or call["name"] != "run_shell_command":
        return ending
    output = to_json(call.get("result"))
    if _FAILED_COMMAND.search(output):
        return Ending.FAILED
    return ending_by_output(ending, output.decode().replace("\\n", "\n"))


class _Chat:
    """Reads the rows of one chat, in order, and tells of each message and call once."""

    def __init__(self, head: TranscriptHead) -> None:
        self._head = head
        self._said: dict[str, str] = {}
        self._endings: dict[str, Ending] = {}

    def read(self, data: Data) -> Iterator[Row]:
        if "$rewindTo" in data:
            yield TakenBack(message=data["$rewindTo"].strip())
        elif "$set" in data or "sessionId" in data:
            fields = data.get("$set", data)
            if fields.get("summary"):
                yield Title(fields["summary"].strip())
            for message in fields.get("messages", ()):
                yield from self._message(message)
        elif "$patch" not in data:
            yield from self._message(data)
        elif data["$patch"].get("removeIds"):
            yield Mark.COMPACTION

    def _message(self, data: Data) -> Iterator[Row]:
        if data["type"] in _NOTICES:
            if text_in(data.get("content")) == "Request cancelled.":
                yield Mark.INTERRUPTION
            return
        speaker, at = _SPEAKERS[data["type"]], time_of(data) or self._head.started
        id_ = data.get("id", "").strip() or made_up_id(self._head.session, data)
        text = text_in(data.get("content"))
        if speaker == Speaker.USER and text.startswith(SENT_BACK):
            return
        if shown := text_in(data.get("displayContent")):  # it lacks the files read with @
            # A hook that sends the agent back to work is shown as the turn's prompt once more.
            is_sent_back = shown not in text and shown.strip() in self._said.values()
            text = "" if is_sent_back and _FILES_READ not in text else shown
        text = without_wrappers(text.partition(_FILES_READ)[0]).strip()
        if text and text != self._said.get(id_) and not typed_command(text):
            self._said[id_] = text
            yield Utterance(id_, speaker, text, at, self._head.branch)
        for place, call in enumerate(data.get("toolCalls") or ()):
            call_id = call.get("id", "").strip() or f"{id_}:{place}"
            if call_id not in self._endings:
                yield ToolCalls(
                    f"{id_}:{place}" if place else id_, self._actions(call_id, call, at)
                )
            ending = _ending(call)
            if ending != self._endings.get(call_id, Ending.UNKNOWN):
                yield Outcome(call_id, ending, at)
            self._endings[call_id] = ending

    def _actions(self, id_: str, call: Data, at: float) -> tuple[Action, ...]:
        given = call.get("args") or {}
        if "absolute_path" in given:  # as earlier versions named it
            given = {"file_path": given["absolute_path"]}
        head = self._head
        return past_actions(call["name"], given, id_, folder=head.folder, at=at, branch=head.branch)


class GeminiTranscripts:
    def paths(self, places: list[Path] | None, env: Mapping[str, str]) -> Iterator[str]:
        return transcripts_in(gemini_folder(env).glob("tmp/*/chats/"), ".jsonl", ".json")

    def is_own(self, path: str) -> bool:
        return bool(_OWN_NAME.search(path))

    def moved_to(self, path: str) -> str:
        return ""

    def open(self, path: str) -> IO[bytes]:
        """Earlier versions wrote a session as one object, anew at every change."""
        if path.endswith(".json"):
            with contextlib.suppress(*MISSHAPEN):
                session = parse_foreign_json(Path(path).read_bytes())
                messages = session.pop("messages")
                return io.BytesIO(b"".join(to_json(one) + b"\n" for one in (session, *messages)))
        return open_lines(path)

    def head(self, path: str) -> TranscriptHead:
        folder = ""
        for place in Path(path).parents[1:3]:  # a subagent's chat lies a folder deeper
            with contextlib.suppress(OSError):
                folder = folder or os.fsdecode((place / ".project_root").read_bytes()).strip()
        with contextlib.suppress(OSError, *MISSHAPEN), self.open(path) as stream:
            first = next(objects_in(stream), {})
            started = time_of({"timestamp": first.get("startTime")})
            return TranscriptHead(first["sessionId"].strip(), folder, started=started)
        return TranscriptHead(Path(path).stem, folder)

    def rows(self, lines: Iterable[bytes], head: TranscriptHead) -> Iterator[Row]:
        return read_each(lines, _Chat(head).read)

    def subagents(self, path: str) -> Iterator[Iterable[Row]]:
        folder = Path(path).parent / os.path.basename(self.head(path).session)
        return (rows_of(self, file) for file in sorted(transcripts_in([folder], ".jsonl")))

    def resume_command(self, session: str) -> str:
        return f"gemini --resume {shlex.quote(session)}"


def last_prompt(transcript: Path) -> str:
    """The last words that a transcript shows as the user's; empty if there are none."""
    said = latest_utterances(GeminiTranscripts(), str(transcript))
    return next((one.text for one in reversed(said) if one.by_user), "")
