"""Hold real rules against labelled steps: `scripts/bench breaches DATA SESSIONS`.

DATA has a folder for each project with checks.json, the rules, and breaches.jsonl, the answer key.
SESSIONS has a folder of transcripts for each project.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import orjson

from bench import percent, read_lines, table
from orrery.notes.document import compose

Step = tuple[str, str, str]  # rule, session, step


def write_notes(checks: Path, shelf: Path) -> None:
    shelf.mkdir()
    for name, rule in json.loads(checks.read_bytes()).items():
        for number, check in enumerate(rule["checks"]):
            keys = {"name": f"{name}.{number}", **check}
            (shelf / f"{name}.{number}.md").write_text(compose(keys, rule["statement"]), "utf-8")


def replay(checks: Path, sessions: Path) -> tuple[set[Step], float, float]:
    """Return the alarms of `orrery rules --replay`, its processor seconds and its peak in MB."""
    with tempfile.TemporaryDirectory() as home, tempfile.TemporaryFile() as output:
        write_notes(checks, Path(home, "shelf"))
        command = [sys.executable, "-m", "orrery", "rules", "--replay", "--json"]
        command += ["--notes", f"{home}/shelf", "--transcripts", str(sessions.resolve())]
        env = os.environ | {"HOME": home, "ORRERY_HOME": f"{home}/home", "ORRERY_MODEL": "none"}
        child = subprocess.Popen(command, env=env, cwd=home, stdout=output)
        _, child.returncode, usage = os.wait4(child.pid, 0)
        output.seek(0)
        rows = json.load(output)["replay"]
    alarms = {(row["name"].rpartition(".")[0], row["session"], row["step"]) for row in rows}
    return alarms, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def parsing_seconds(sessions: Path) -> float:
    started = time.process_time()
    for path in sessions.rglob("*.jsonl"):
        with path.open("rb") as stream:
            for line in stream:
                if line.strip():
                    orjson.loads(line)
    return time.process_time() - started


def cost_of_copies(checks: Path, sessions: Path, copies: int) -> list[str]:
    """Replay each session `copies` times, under names of their own."""
    with tempfile.TemporaryDirectory() as folder:
        for number in range(copies):
            for path in sessions.iterdir():
                Path(folder, f"{number}-{path.name}").symlink_to(path.resolve())
        _, seconds, megabytes = replay(checks, Path(folder))
    return [f"{seconds / copies / parsing_seconds(sessions):.1f}×", f"{megabytes:.0f} MB"]


def report(data: Path, sessions: Path, copies: int) -> None:
    rows = []
    for key in sorted(data.glob("*/breaches.jsonl")):
        folder = sessions / key.parent.name
        alarms, seconds, megabytes = replay(key.with_name("checks.json"), folder)
        labels = {(r["rule"], r["session"], r["step"]): r["breach"] for r in read_lines(key)}
        breaches = {step for step, is_breach in labels.items() if is_breach}
        harmless = labels.keys() - breaches
        rows.append(
            [
                f"`{folder.name}`",
                f"{percent(len(breaches & alarms), len(breaches))} of {len(breaches)}",
                f"{percent(len(harmless & alarms), len(harmless))} of {len(harmless)}",
                len(alarms - labels.keys()),
                f"{seconds / parsing_seconds(folder):.1f}×",
                f"{megabytes:.0f} MB",
            ]
        )
        if copies:
            cost = cost_of_copies(key.with_name("checks.json"), folder, copies)
            rows.append([f"`{folder.name}`, {copies} copies", "", "", "", *cost])
        print("missed:", *sorted(breaches - alarms), "\nfalse:", *sorted(harmless & alarms))
    head = ["Project", "Breaches caught", "Alarms on harmless steps", "Alarms with no label"]
    table([*head, "Time, against orjson's parsing", "Memory"], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("sessions", type=Path)
    parser.add_argument("--copies", type=int, default=0, help="also time that many copies")
    options = parser.parse_args()
    report(options.data, options.sessions, options.copies)
