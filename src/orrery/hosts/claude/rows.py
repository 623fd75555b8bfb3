"""The reader of Claude Code's transcripts. Most of their lines are bookkeeping or tool output."""

import contextlib
import re
import shlex
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from orrery.core.actions import Action, Ending
from orrery.core.files import bounded_lines
from orrery.core.transcripts import (
    Mark,
    Outcome,
    Row,
    Speaker,
    Title,
    ToolCalls,
    TranscriptHead,
    Utterance,
)
from orrery.hosts.claude.folders import transcript_folders
from orrery.hosts.claude.transcripts import read_prompt, text_in, without_wrappers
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

_TITLES = {"custom-title": "customTitle", "ai-title": "aiTitle", "summary": "summary"}
# Made of another session's first prompt, which may be private; it even outlasts a /clear.
_BRANCH_TITLE = re.compile(r"\((?:Branch|Fork)(?: \d+)?\)$")
_TASK_RESULT = re.compile(r"<result>(.*)</result>", re.DOTALL)
_TASK_CREATED = re.compile(r"Task #(\d{1,9}) created")
_TEAMMATE = re.compile(r"<teammate-message[^>]*>\s*+(?!\{)(.*?)</teammate-message>", re.DOTALL)
_REFUSAL_WORDS = re.compile(
    r"The user doesn't want to proceed.{0,300}? the user said:\n(.*?)(?:\n\nNote: |\Z)", re.DOTALL
)
# How versions without `toolDenialKind` word a call that the user, a hook or a rule stopped.
_DECLINED = re.compile(
    r"The user doesn't want to |(?:Hook )?PreToolUse:|Permission (?:to use|for this) "
    r"|Claude requested permissions "
)
_FROM_CLIENT = (
    "Tool loaded.",
    "Unknown skill: ",
    "Stop hook feedback:",
    "Operation stopped by hook:",
    "Continue from where you left off.",
    "Caveat: The messages below",
    "Base directory for this skill:",
)
_PLAN_OPENING = "Implement the following plan:"
_PLAN_ENDING = "If you need specific details from before exiting plan mode"
_SILENT_KIND = re.compile(
    rb'\{(?:"\w++":(?:"[^"\\]*+"|\w++),)*?(?:"attachment":\{"type":|"type":"progress")'
)
_CLIENT_COMMAND = re.compile(r"/[\w:-]+|/(?:model|config|effort|resume|rename|plugin|mcp) .*")


def _is_scripted(data: Data) -> bool:
    """Whether `claude -p` or an SDK wrote this row."""
    return str(data.get("entrypoint")).startswith("sdk")


def _is_automated(data: Data) -> bool:
    if origin := (data.get("origin") or {}).get("kind"):
        return bool(origin != "human")
    return _is_scripted(data) or data.get("promptSource") == "system"


def _branch(data: Data) -> str:
    branch: str = (data.get("gitBranch") or "").strip()
    return "" if branch == "HEAD" else branch  # detached, or outside a repository


def _id(data: Data) -> str:
    return (data.get("uuid") or "").strip() or made_up_id(data)


def _said(data: Data, speaker: Speaker, text: str, **marks: bool) -> Iterator[Utterance]:
    if text := without_wrappers(text).strip():
        yield Utterance(_id(data), speaker, text, time_of(data), _branch(data), **marks)


def _in_users_place(
    data: Data, text: str, *, automated: bool = False, mid_turn: bool = False
) -> Iterator[Row]:
    """Subagents and the client also write rows of the type `user`."""
    text = text.strip()
    if text.startswith("<task-notification>"):
        if result := _TASK_RESULT.search(text):
            yield from _said(data, Speaker.SUBAGENT, result[1])
    elif text.startswith("<teammate-message"):
        yield from _said(data, Speaker.SUBAGENT, "\n".join(_TEAMMATE.findall(text)))
    elif text.startswith("[Request interrupted"):
        yield Mark.INTERRUPTION
    elif not text.startswith(_FROM_CLIENT):
        words = read_prompt(text).words
        if is_plan := words.startswith(_PLAN_OPENING):
            words, automated = words.removeprefix(_PLAN_OPENING).partition(_PLAN_ENDING)[0], True
        # A command that goes to the model has this tag first; the client's own have their name.
        if text.startswith("<command-message>") or not _CLIENT_COMMAND.fullmatch(words):
            yield from _said(
                data, Speaker.USER, words, automated=automated, mid_turn=mid_turn, is_plan=is_plan
            )


def _ending(data: Data, result: Data) -> Ending:
    if not result.get("is_error"):
        output = result.get("content")
        if "is_error" not in result or not isinstance(output, str):  # no command's result
            return Ending.DONE
        return ending_by_output(Ending.DONE, output)
    if data.get("toolCallEnded") == "stopped_during_run":
        return Ending.FAILED
    if data.get("toolDenialKind") or _DECLINED.match(text_in(result.get("content"))):
        return Ending.DECLINED
    return Ending.FAILED


def _after_tools(data: Data, results: list[Data]) -> Iterator[Row]:
    """How calls ended, a subagent's conclusion, and what the user typed into a dialog."""
    content = data["message"]["content"]
    typed = data.get("userFeedback") or (text_in(content) if content != results else "")
    for result in results:
        ending = _ending(data, result)
        created = _TASK_CREATED.match(text_in(result.get("content")))
        task = created[1] if created else ""
        yield Outcome(result.get("tool_use_id", "").strip(), ending, time_of(data), task)
    details = data.get("toolUseResult")
    if isinstance(details, str) and (refusal := _REFUSAL_WORDS.match(details, len("Error: "))):
        typed = data.get("userFeedback") or refusal[1]
    elif isinstance(details, dict) and "questions" in details:
        answers = details.get("answers", {}).items()
        typed = "\n".join(f"{question} → {answer}" for question, answer in answers)
    if typed:
        yield from _in_users_place(data, typed, mid_turn=True)
    elif isinstance(details, dict) and "agentId" in details:
        yield from _said(data, Speaker.SUBAGENT, text_in(details.get("content")))


def _from_model(data: Data) -> Iterator[Row]:
    content = data["message"]["content"]
    texts: list[str] = []
    actions: list[Action] = []
    for block in content if isinstance(content, list) else [{"type": "text", "text": content}]:
        if block["type"] == "text":
            texts.append(block["text"])
        elif block["type"] == "tool_use":
            actions += past_actions(
                block["name"],
                block["input"],
                block.get("id", "").strip(),
                folder=data.get("cwd", "").strip(),
                at=time_of(data),
                branch=_branch(data),
            )
            if block["name"] == "ExitPlanMode":
                texts.append(block["input"].get("plan", ""))
    if texts:
        is_plan = any(action.tool == "ExitPlanMode" for action in actions)
        yield from _said(data, Speaker.AGENT, "\n".join(texts), is_plan=is_plan)
    if actions:
        yield ToolCalls(_id(data), tuple(actions))


class _Thread:
    """Reads the rows of one agent, in order."""

    def __init__(self, *, is_subagent: bool = False) -> None:
        self._is_subagent = is_subagent
        self._is_scheduled = False  # the next prompt is one that a schedule sends
        # Words typed during a turn are noted as they leave the queue, as an attachment, or both.
        self._dequeued: dict[str, Data] = {}
        self._attached: set[str] = set()

    def read(self, data: Data) -> Iterator[Row]:
        kind = data["type"]
        if data.get("isSidechain") and not self._is_subagent:
            return
        if kind == "user":
            yield from self._from_user(data)
        elif kind == "assistant":
            if self._dequeued:
                yield from self.unattached()
            if not data.get("isApiErrorMessage") and data["message"].get("model") != "<synthetic>":
                yield from _from_model(data)
        elif kind == "attachment" and data["attachment"]["type"] == "queued_command":
            text = text_in(data["attachment"]["prompt"])
            self._attached.add(text)
            automated = _is_automated(data | data["attachment"])
            yield from _in_users_place(data, text, automated=automated, mid_turn=True)
        elif kind == "queue-operation" and data.get("reason") == "absorbed_mid_turn":
            self._dequeued[text_in(data.get("content"))] = data
        elif kind == "system" and data.get("subtype") == "scheduled_task_fire":
            self._is_scheduled = True
        elif kind in _TITLES:
            if not _BRANCH_TITLE.search(title := data[_TITLES[kind]].strip()):
                yield Title(title)
        elif "message" in data or "payload" in data:
            yield Mark.NOT_UNDERSTOOD

    def _from_user(self, data: Data) -> Iterator[Row]:
        content = data["message"]["content"]
        blocks = content if isinstance(content, list) else []
        if results := [block for block in blocks if block["type"] == "tool_result"]:
            yield from _after_tools(data, results)
            return
        automated, self._is_scheduled = self._is_scheduled or _is_automated(data), False
        if data.get("isCompactSummary"):
            yield Mark.COMPACTION
        elif not data.get("isMeta"):
            yield from _in_users_place(data, text_in(content), automated=automated)

    def unattached(self) -> Iterator[Row]:
        """What has left the queue, and no attachment has told of."""
        for text, data in self._dequeued.items():
            if text not in self._attached:
                with contextlib.suppress(*MISSHAPEN):
                    yield from _in_users_place(data, text, mid_turn=True)
        self._dequeued.clear()


def _is_surely_silent(line: bytes) -> bool:
    """A look at a row's start is far cheaper than parsing it."""
    return bool(_SILENT_KIND.match(line)) and b"queued_command" not in line[:400]


def _subagent_in(file: Path) -> Iterator[Row]:
    with open_lines(str(file)) as stream:
        yield from read_each(bounded_lines(stream), _Thread(is_subagent=True).read)


def _subagents_within(path: str) -> Iterator[Iterable[Row]]:
    """Earlier versions wrote subagents' rows into the session's own transcript."""
    found: dict[str, list[Row]] = defaultdict(list)
    thread = _Thread(is_subagent=True)

    def collect(data: Data) -> Iterable[Row]:
        if data["type"] == "progress":
            data = data | data["data"]["message"] | {"agentId": data["data"].get("agentId")}
        found[str(data.get("agentId"))] += thread.read(data)
        return ()

    with open_lines(path) as stream:
        lines = bounded_lines(stream)
        theirs = (one for one in lines if b'"agent_progress"' in one or b'Sidechain":true' in one)
        list(read_each(theirs, collect))
    yield from found.values()


class ClaudeTranscripts:
    open = staticmethod(open_lines)

    def paths(self, places: list[Path] | None, env: Mapping[str, str]) -> Iterator[str]:
        return transcripts_in(transcript_folders(places, env), ".jsonl")

    def is_own(self, path: str) -> bool:
        return True

    def moved_to(self, path: str) -> str:
        return ""

    def head(self, path: str) -> TranscriptHead:
        session = Path(path).stem
        if Path(path).is_file():  # a pipe would never end
            with contextlib.suppress(OSError), open_lines(path) as stream:
                for data in objects_in(stream):
                    if isinstance(folder := data.get("cwd"), str):
                        return TranscriptHead(session, folder, automated=_is_scripted(data))
        return TranscriptHead(session, "")

    def rows(self, lines: Iterable[bytes], head: TranscriptHead) -> Iterator[Row]:
        thread = _Thread()
        yield from read_each((line for line in lines if not _is_surely_silent(line)), thread.read)
        yield from thread.unattached()

    def subagents(self, path: str) -> Iterator[Iterable[Row]]:
        files = sorted(Path(path).with_suffix("").glob("subagents/**/agent-*.jsonl"))
        return map(_subagent_in, files) if files else _subagents_within(path)

    def resume_command(self, session: str) -> str:
        return f"claude --resume {shlex.quote(session)}"
