"""Hold the shell parser against shfmt on real commands: `scripts/bench shell SESSIONS`.

SESSIONS holds Claude Code transcripts, at any depth. shfmt must be on the PATH.
"""

import argparse
import json
import subprocess
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from bench import table
from orrery.core.actions import Action, ActionKind
from orrery.core.transcripts import (
    rows_of,
    steps,
    subagent_actions,
)
from orrery.hosts.claude.rows import ClaudeTranscripts
from orrery.rules.syntax import simple_commands

Node = dict[str, Any]
UNKNOWN = None  # stands for a word with an expansion or an escape in it


def real_commands(sessions: Path) -> list[str]:
    reader, found = ClaudeTranscripts(), set()
    for transcript in map(str, sessions.rglob("*.jsonl")):
        for step in (*steps(rows_of(reader, transcript)), *subagent_actions(reader, transcript)):
            if isinstance(step, Action) and step.kind == ActionKind.COMMAND:
                found.add(step.text)
    return sorted(found)


def literal(node: Node) -> str | None:
    if "Value" in node or node.get("Type") == "SglQuoted":
        value = node.get("Value", "")
        is_raw = node["Type"] == "SglQuoted" and not node.get("Dollar")
        return value if is_raw or "\\" not in value else UNKNOWN
    if node.get("Type", "DblQuoted") != "DblQuoted":
        return UNKNOWN
    parts = [literal(part) for part in node.get("Parts", ())]
    return UNKNOWN if UNKNOWN in parts else "".join(parts)


def calls(tree: object) -> Iterator[list[str | None]]:
    """The words of each simple command in shfmt's tree."""
    if isinstance(tree, dict):
        if tree.get("Type") == "CallExpr" and tree.get("Args"):
            yield [literal(word) for word in tree["Args"]]
        tree = list(tree.values())
    for child in tree if isinstance(tree, list) else ():
        yield from calls(child)


def agrees(theirs: list[str | None], ours: list[str]) -> bool:
    if ours[:1] == ["time"]:  # a keyword to shfmt, and a runner to Orrery
        ours = ours[1:]
    pairs = zip(theirs, ours, strict=False)
    return len(theirs) == len(ours) and all(their in (our, UNKNOWN) for their, our in pairs)


def report(sessions: Path) -> None:
    total: Counter[str] = Counter()
    seconds = 0.0
    for command in real_commands(sessions):
        started = time.perf_counter()
        ours = [[word.text for word in one.words] for one in simple_commands(command) if one.words]
        seconds += time.perf_counter() - started
        done = subprocess.run(
            ["shfmt", "--to-json"], input=command.encode(), capture_output=True, check=False
        )
        total["Commands"] += 1
        total["Of several lines"] += "\n" in command
        total["Refused by shfmt"] += done.returncode != 0
        if done.returncode:
            continue
        theirs = list(calls(json.loads(done.stdout)))
        missed = [call for call in theirs if not any(agrees(call, own) for own in ours)]
        declarations = ("export", "local", "declare", "readonly", "typeset", "let", "time")
        invented = [
            own
            for own in ours
            if own[0] not in declarations and not any(agrees(call, own) for call in theirs)
        ]
        total["Simple commands"] += len(theirs)
        total["Missed or misread"] += len(missed)
        total["Not seen by shfmt"] += len(invented)
        if missed or invented:
            print(f"{command[:300]!r}\n  missed {missed[:2]}\n  invented {invented[:2]}"[:900])
    each = f"{1e6 * seconds / max(total['Commands'], 1):.0f}"
    table([*total, "µs a command"], [[*total.values(), each]])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sessions", type=Path)
    report(parser.parse_args().sessions)
