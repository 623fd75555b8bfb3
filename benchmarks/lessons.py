"""What a model learns from the `past` errand: `scripts/bench lessons DATA SESSIONS FOLDER`.

DATA has a folder for each project with lessons.json, the answer key, and taught.jsonl, the prompts
that the key covers. SESSIONS has a folder of transcripts for each project.

No model is called. Each time, this takes the answers that lie in FOLDER, writes the errands that
are due next as NAME.txt, and scores the projects that are finished. Give each errand's text alone
to a model, save its answer as NAME.json beside it, and run this again.
"""

import argparse
import json
import os
import re
import statistics
import subprocess
import sys
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bench import CACHE, ROOT, Hook, percent, read_lines, table
from orrery.bootstrap import process
from orrery.core.actions import Action, ActionKind
from orrery.core.transcripts import Mark, Utterance, rows_of, steps
from orrery.hosts.claude.rows import ClaudeTranscripts
from rules import entries, tool_input

FIRST = 10
AT_THE_PROMPT = ("prompt", "always")  # the key's other moments come during the turn
Json = dict[str, Any]


@dataclass
class Trial:
    """One project, learned in one way, in a home of its own."""

    data: Path
    sessions: Path
    folder: Path
    run_size: int  # 0 for all at once

    def __post_init__(self) -> None:
        self.name = f"{self.data.name}-{f'by{self.run_size}' if self.run_size else 'whole'}"
        self.place = self.folder / "homes" / self.name
        self.transcripts = self.place / "transcripts"
        self.transcripts.mkdir(parents=True, exist_ok=True)
        (self.place / "notes").mkdir(exist_ok=True)
        self.key: dict[str, Json] = json.loads((self.data / "lessons.json").read_bytes())
        self.labelled = read_lines(self.data / "taught.jsonl")
        self.log_file = self.place / "log.json"
        self.log: Json = {"runs": 0, "open": {}, "items": {}, "characters": 0, "prompts": 0}
        if self.log_file.exists():
            self.log = json.loads(self.log_file.read_bytes())

    def orrery(self, *arguments: object, stdin: str = "") -> Json:
        env = {"HOME": str(self.place), "PATH": os.defpath, "PYTHONPATH": str(ROOT / "src")}
        env |= {"ORRERY_HOME": str(self.place / "home"), "ORRERY_CACHE": str(CACHE)}
        env["ORRERY_NOTES"] = str(self.place / "notes")
        argv = [sys.executable, "-m", "orrery", *map(str, arguments), "--json"]
        done = subprocess.run(
            argv, input=stdin.encode(), env=env, cwd=self.place, stdout=subprocess.PIPE, check=False
        )
        return dict(json.loads(done.stdout or b"{}"))

    def runs(self) -> list[list[str]]:
        """Return the labelled sessions, oldest first, in runs of at least `run_size` prompts."""
        prompts = Counter(line["session"] for line in self.labelled)
        reader = ClaudeTranscripts()
        found: list[list[str]] = [[]]
        for session in sorted(prompts, key=lambda s: reader.head(str(self.file(s))).started):
            if self.run_size and sum(prompts[one] for one in found[-1]) >= self.run_size:
                found.append([])
            found[-1].append(session)
        return found

    def file(self, session: str) -> Path:
        return self.sessions / f"{session}.jsonl"

    def _take_answers(self) -> None:
        for name, errand in list(self.log["open"].items()):
            if (answer := self.folder / f"{name}.json").exists():
                command = ("errand", "answer", errand, "--transcripts", self.transcripts)
                for item in self.orrery(*command, stdin=answer.read_text("utf-8")).get("items", []):
                    known = self.log["items"].setdefault(item["id"], {"run": self.log["runs"]})
                    known |= {"name": item["name"], "said": [s["message"] for s in item["sayings"]]}
                del self.log["open"][name]

    def _begin_run(self, sessions: list[str]) -> None:
        for session in sessions:
            (self.transcripts / self.file(session).name).symlink_to(self.file(session))
        self.log["runs"] += 1
        due = self.orrery("errand", "past", "--transcripts", self.transcripts)
        for place, errand in enumerate(due["errands"], 1):
            name = f"{self.name}-{self.log['runs']}-{place}"
            (self.folder / f"{name}.txt").write_text(errand["text"], "utf-8")
            self.log["open"][name] = errand["id"]
            self.log["characters"] += len(errand["text"])
            self.log["prompts"] += len(re.findall(r"(?m)^\d+ ", errand["text"]))

    def advance(self) -> bool:
        """Go on as far as the answers allow. Returns whether every run has been answered."""
        runs = self.runs()
        self._take_answers()
        while not self.log["open"] and self.log["runs"] < len(runs):
            self._begin_run(runs[self.log["runs"]])
            self._take_answers()
        self.log_file.write_text(json.dumps(self.log))
        for name in self.log["open"]:
            print(f"To be answered: {self.folder / name}.txt")
        return not self.log["open"]

    def matches(self) -> list[tuple[Json, set[str]]]:
        """Return each proposal, most repeated first, with the lessons that it matches.

        It matches one if they share half of its own labelled prompts, or half of the lesson's.
        """
        labelled = {line["uuid"] for line in self.labelled}
        found = []
        for item in sorted(self.log["items"].values(), key=lambda item: -len(item["said"])):
            own = {message.partition("#")[0] for message in item["said"]} & labelled
            matched = set()
            for name, lesson in self.key.items():
                theirs = {saying["uuid"] for saying in lesson["said"]}
                if own and 2 * len(own & theirs) >= min(len(own), len(theirs)):
                    matched.add(name)
            if own:
                found.append((item, matched))
        return found

    def scores(self) -> list[object]:
        matches = self.matches()
        repeated = {name for name, lesson in self.key.items() if lesson["repeats"]}
        found = repeated & {name for _, matched in matches for name in matched}
        right = [bool(matched) for _, matched in matches]
        return [
            f"{len(found)} of {len(repeated)}",
            f"{sum(right[:FIRST])} of {len(right[:FIRST])}",
            f"{sum(right)} of {len(right)}",
        ]


def replay_session(hook: Hook, transcript: Path, wanted: set[str]) -> dict[str, list[set[str]]]:
    """Return the notes in the window before each wanted prompt, with it, and after its turn."""
    reader, session = ClaudeTranscripts(), f"{transcript.stem}-{time.time_ns()}"
    hook.env["CLAUDE_PROJECT_DIR"] = reader.head(str(transcript)).folder

    def send(event: str, *role: str, **fields: object) -> set[str]:
        files, is_held, _ = entries(hook.send(event, session, *role, **fields))
        return files | entries(hook.send(event, session, **fields))[0] if is_held else files

    window = send("SessionStart", source="startup")
    found: dict[str, list[set[str]]] = {}
    this_turn: list[str] = []
    for step in steps(rows_of(reader, str(transcript))):
        if step is Mark.COMPACTION:
            send("PreCompact")
            window = send("SessionStart", source="compact")
        elif isinstance(step, Utterance) and step.by_user:
            before = set(window)
            if not step.mid_turn:
                if wanted <= found.keys():
                    break
                this_turn = []
                window |= send("UserPromptSubmit", prompt=step.text)
            if step.id in wanted:
                found[step.id] = [before, set(window), set()]
                this_turn.append(step.id)
        elif isinstance(step, Action) and step.kind not in (ActionKind.FINISH, ActionKind.READ):
            call = {"tool_name": step.tool, "tool_input": tool_input(step), "cwd": step.folder}
            window |= send("PreToolUse", **call)
            if step.kind == ActionKind.EDIT:
                window |= send("PostToolUse", "recall", **call)
        for prompt in this_turn:
            found[prompt][2] |= window
    return found


def replay(trial: Trial) -> list[object]:
    """Approve every proposal, and replay the sessions in which a lesson was said again.

    In runs, a note counts only in the sessions of later runs. In one run, it was written with the
    repeats in view.
    """
    trial.orrery("approve", *trial.log["items"])
    trial.orrery("index")
    run_of = {session: run for run, some in enumerate(trial.runs(), 1) for session in some}
    matches = trial.matches()
    repeats = [
        (name, lesson["moment"], saying)
        for name, lesson in trial.key.items()
        for saying in lesson["said"]
        if saying["repeat"]
        and saying["session"] != lesson["said"][0]["session"]
        and (run_of[saying["session"]] > 1 or not trial.run_size)
    ]
    hook = Hook(trial.place / "home", trial.place / "notes", ORRERY_GUARD_ENABLED="false")
    windows = {}
    try:
        for session in {saying["session"] for *_, saying in repeats}:
            wanted = {saying["uuid"] for *_, saying in repeats if saying["session"] == session}
            windows |= replay_session(hook, trial.file(session), wanted)
    finally:
        process.stop(hook.home)
    total: Counter[str] = Counter()
    for name, moment, saying in repeats:
        notes = {
            f"{item['name']}.md"
            for item, matched in matches
            if name in matched and (item["run"] < run_of[saying["session"]] or not trial.run_size)
        }
        before, with_prompt, after = windows.get(saying["uuid"], [set(), set(), set()])
        total["learned"] += bool(notes)
        total["in time"] += bool(notes & (with_prompt if moment in AT_THE_PROMPT else after))
        total["before"] += bool(notes & before)
    shares = (percent(total[column], len(repeats)) for column in ("learned", "in time", "before"))
    return [trial.name, len(repeats), *shares]


def timing(data: Path, sessions: Path, folder: Path) -> list[object]:
    """Time the errand on all of a project's sessions against `orrery list`, once indexed."""
    trial = Trial(data, sessions, folder / "timing", 0)
    commands = (("errand", "past", "--transcripts", sessions), ("list",))
    text = "".join(errand["text"] for errand in trial.orrery(*commands[0])["errands"])
    seconds: list[list[float]] = [[], []]
    for _ in range(3):
        for command, taken in zip(commands, seconds, strict=True):
            started = time.perf_counter()
            trial.orrery(*command)
            taken.append(time.perf_counter() - started)
    prompts = len(re.findall(r"(?m)^\d+ ", text))
    ratio = statistics.median(seconds[0]) / statistics.median(seconds[1])
    return [data.name, prompts, round(len(text) / max(prompts, 1)), f"{ratio:.2f}"]


def report(options: argparse.Namespace) -> None:
    projects = [
        (path.parent, options.sessions.resolve() / path.parent.name, options.folder.resolve())
        for path in sorted(options.data.glob("*/lessons.json"))
        if path.parent.name in (options.project or [path.parent.name])
    ]
    if options.timing:
        head = ["Project", "Prompts", "Characters a prompt", "Time, by `orrery list`'s"]
        table(head, [timing(*project) for project in projects])
        return
    trials = [Trial(*project, options.runs) for project in projects]
    finished = [trial for trial in trials if trial.advance()]
    rows = [
        [
            trial.name,
            round(trial.log["characters"] / max(trial.log["prompts"], 1)),
            *(trial.scores() if trial in finished else ["", "", ""]),
        ]
        for trial in trials
    ]
    table(["Trial", "Characters a prompt", "Repeats found", "Right, first ten", "Right"], rows)
    if options.replay:
        head = ["Trial", "Later repeats", "Had a note", "In the window by its moment", "Before"]
        table(head, map(replay, finished))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("sessions", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--project", action="append", help="only this one; repeatable")
    parser.add_argument("--runs", type=int, default=0, help="learn in runs of so many prompts")
    parser.add_argument("--replay", action="store_true", help="approve, and replay the repeats")
    parser.add_argument("--timing", action="store_true", help="only measure size and time")
    report(parser.parse_args())
