"""Replay real sessions through the hook: `scripts/bench rules DATA SESSIONS`.

DATA has a folder for each project, with notes/, cues.json, triggers.json and rules.json. The last
is the answer key: for each rule, a pattern for the commands or files that it governs. SESSIONS has
a folder of transcripts for each project.
"""

import argparse
import json
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from bench import Bench, Hook, percent, table, working_copy
from orrery.bootstrap import process
from orrery.core.actions import Action, ActionKind
from orrery.core.transcripts import (
    Mark,
    Utterance,
    rows_of,
    steps,
)
from orrery.hosts.claude.rows import ClaudeTranscripts

SESSIONS, STEPS = 25, 160
EDITORS = ("Edit", "Write", "MultiEdit", "NotebookEdit")
Row = dict[str, Any]


def tool_input(action: Action) -> Row:
    if action.kind == ActionKind.COMMAND:
        return {"command": action.text}
    if action.kind == ActionKind.TOOL:
        return dict(json.loads(action.text))
    return {"file_path": action.path, "new_string": action.text, "content": action.text}


def moments(transcript: Path) -> Iterator[tuple[str, Row, str]]:
    """Prompts, compactions and tool calls, without those of subagents, each with its folder."""
    reader = ClaudeTranscripts()
    folder = reader.head(str(transcript)).folder
    for step in steps(rows_of(reader, str(transcript))):
        if step is Mark.COMPACTION:
            yield "compaction", {}, folder
        elif isinstance(step, Utterance) and not step.mid_turn:
            yield "prompt", {"prompt": step.text}, folder
        elif isinstance(step, Action) and step.kind != ActionKind.FINISH:
            yield "tool", {"tool_name": step.tool, "tool_input": tool_input(step)}, step.folder


def governed(key: dict[str, Row], call: Row) -> Iterator[str]:
    given = call["tool_input"]
    for name, rule in key.items():
        if call["tool_name"] == "Bash" and "command" in rule:
            if re.search(rule["command"], given.get("command", "")):
                yield name
        elif (
            call["tool_name"] in EDITORS
            and "path" in rule
            and re.search(rule["path"], given.get("file_path", ""))
        ):
            yield name


def entries(output: bytes) -> tuple[set[str], bool, int]:
    """The file names of the notes given as entries, whether the call was held, and the size."""
    answer = json.loads(output or b"{}").get("hookSpecificOutput", {})
    text = answer.get("additionalContext", "") + answer.get("permissionDecisionReason", "")
    files = re.findall(r"(?m)^  file: .*/(.+)$", text)
    return set(files), answer.get("permissionDecision") == "deny", len(text)


def replay(hook: Hook, transcript: Path, key: dict[str, Row], total: Counter[str]) -> None:
    session = f"{transcript.stem}-{id(hook)}"
    given: set[str] = set()
    judged: set[str] = set()

    def send(event: str, *role: str, **fields: object) -> tuple[set[str], bool]:
        files, held, size = entries(hook.send(event, session, *role, **fields))
        if event == "PreToolUse":
            total["characters"] += size
        return files, held

    for number, (kind, fields, folder) in zip(range(STEPS), moments(transcript), strict=False):
        if number == 0:
            hook.env["CLAUDE_PROJECT_DIR"] = folder
            given |= send("SessionStart", source="startup")[0]
        if kind == "compaction":
            send("PreCompact")
            given, judged = send("SessionStart", source="compact")[0], set()
        elif kind == "prompt":
            given |= send("UserPromptSubmit", **fields)[0]
        elif fields["tool_name"] in ("Bash", "Read", *EDITORS):
            files, held = send("PreToolUse", cwd=folder, **fields)
            if held:
                total["holds"] += 1
                given |= files
                files, _ = send("PreToolUse", cwd=folder, **fields)
            for name in set(governed(key, fields)) - judged:
                judged.add(name)
                total["in time" if name in given else "late"] += 1
                total[f"late: {name}"] += name not in given
            given |= files
            if fields["tool_name"] in EDITORS:
                given |= send("PostToolUse", "recall", cwd=folder, **fields)[0]
    total["sessions"] += 1


def report(data: Path, sessions: Path, skip: int = 0) -> None:
    bench, rows = Bench(), []
    for variant, label in (("cues", "enriched"), ("plain", "as they are")):
        pooled: Counter[str] = Counter()
        for folder in sorted(path.parent for path in data.glob("*/rules.json")):
            shelf = working_copy(folder, variant)
            bench.snapshot(shelf)
            hook = Hook(bench.home, shelf, ORRERY_GUARD_ENABLED="false")
            key, total = json.loads((folder / "rules.json").read_bytes()), Counter[str]()
            try:
                for transcript in sorted((sessions / folder.name).glob("*.jsonl"))[skip:][
                    :SESSIONS
                ]:
                    replay(hook, transcript, key, total)
            finally:
                process.stop(bench.home)
            rows.append((f"`{folder.name}`, {label}", total))
            pooled += total
        rows.append((f"All, {label}", pooled))
    table(
        ["Notes", "In time", "Of actions", "Holds a session", "Characters a session"],
        [
            [
                label,
                percent(total["in time"], total["in time"] + total["late"]),
                total["in time"] + total["late"],
                f"{total['holds'] / total['sessions']:.2f}",
                f"{total['characters'] / total['sessions']:,.0f}",
            ]
            for label, total in rows
        ],
    )
    for label, total in rows:
        if label.startswith("All"):
            print(label, {key: count for key, count in total.items() if key.startswith("late:")})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("sessions", type=Path)
    parser.add_argument("--skip", type=int, default=0, help="begin after this many sessions")
    options = parser.parse_args()
    report(options.data, options.sessions, options.skip)
