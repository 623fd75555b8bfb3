"""Time the whole hook against its floor: `scripts/bench speed DATA [--rival PYTHON]`.

The floor is a bare `python -I -S` plus one encoder pass over the same prompt. Each prompt is timed
on both, one straight after the other, so a ratio never compares two moments of a busy machine.
"""

import argparse
import functools
import json
import random
import shutil
import statistics
import subprocess
import sys
import time
import uuid
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from bench import CACHE, WORK, Bench, Hook, folders, read_lines, table, working_copy
from orrery.bootstrap import process
from orrery.index.reader import pack
from orrery.notes.document import compose
from orrery.recall_core.query import from_prompt
from orrery.text.encoder import unit

PYTHON = CACHE / "current/bin/python"
PROMPTS_PER_SESSION = 20
Row = tuple[str, str, str]


def milliseconds(action: Callable[[], object]) -> float:
    started = time.perf_counter()
    action()
    return 1e3 * (time.perf_counter() - started)


def run(argv: Sequence[str | Path], data: bytes = b"", env: dict[str, str] | None = None) -> bytes:
    return subprocess.run(argv, input=data, env=env, capture_output=True, check=True).stdout


class Prompter(Hook):
    """Sends prompts, with a new session every so often."""

    def __init__(self, bench: Bench, shelf: Path) -> None:
        super().__init__(bench.home, shelf)
        self.count = 0
        self.session = ""

    def __call__(self, prompt: str) -> bytes:
        if self.count % PROMPTS_PER_SESSION == 0:
            self.session = str(uuid.uuid4())
        self.count += 1
        return self.send("UserPromptSubmit", self.session, prompt=prompt)

    def resident(self, file: str) -> str:
        return Path(f"/proc/{process.resident_pid(self.home)}/{file}").read_text()

    def megabytes(self, measure: str = "VmRSS") -> float:
        return int(self.resident("status").split(f"{measure}:")[1].split()[0]) / 1024

    def cpu_ms(self) -> int:
        return 10 * sum(map(int, self.resident("stat").split()[13:15]))

    def rest(self) -> None:
        """Wait until the resident has stopped computing."""
        used = -1
        while used != (used := self.cpu_ms()):
            time.sleep(0.15)

    def wait_until_idle(self, prompt: str) -> None:
        """Loading a large shelf outlasts the first prompt."""
        self(prompt)
        self.rest()
        self(prompt)


def bare_ms() -> float:
    return milliseconds(lambda: run([PYTHON, "-I", "-S", "-c", ""]))


def against_floor(
    hook: Prompter, prompts: list[str], encode: Callable[[str], object]
) -> list[tuple[float, float]]:
    """Milliseconds of the hook and of its floor. A pause lets the resident finish its records."""
    pairs = []
    for prompt in prompts:
        time.sleep(0.02)
        floor = bare_ms() + milliseconds(lambda: encode(prompt))  # noqa: B023
        pairs.append((milliseconds(lambda: hook(prompt)), floor))  # noqa: B023
    return pairs


def summary(pairs: list[tuple[float, float]]) -> str:
    hook, floor = np.median(pairs, axis=0)
    middle, worst = np.percentile([own / floor for own, floor in pairs], [50, 99])
    return f"median {middle:.2f}×, p99 {worst:.2f}× ({hook:.1f} ms against {floor:.1f} ms)"


def large_shelf(bench: Bench, originals: list[Path], size: int) -> Path:
    """Copies of the real notes, each copy's vectors perturbed so that no two are equal."""
    shelf = WORK / "shelves" / f"large-{size}"
    if not shelf.exists():
        for number in range(size):
            folder = shelf / f"{number // len(originals)}"
            folder.mkdir(parents=True, exist_ok=True)
            shutil.copy(originals[number % len(originals)], folder / f"note-{number}.md")
        bench.snapshot(shelf)
        store = bench.storage.indexer(bench.scope(shelf)).tables
        noise = np.random.default_rng(0)
        with store.db.transaction():
            for number, centre in store.db.rows(
                "SELECT id, centre FROM notes WHERE shelf = ?", str(shelf)
            ):
                vector = unit(np.frombuffer(centre, np.int8).astype(np.float32))
                moved = pack(vector + noise.normal(0, 0.005, len(vector)))
                store.db.write("UPDATE notes SET centre = ? WHERE id = ?", moved, number)
            store.next_edition(str(shelf))
    return shelf


def while_embedding(bench: Bench, originals: list[Path], size: int) -> Prompter:
    """A shelf whose every sentence is new, with its keywords already indexed."""
    shelf = WORK / "shelves/fresh"
    shutil.rmtree(shelf, ignore_errors=True)
    shelf.mkdir()
    for number in range(size):
        text = originals[number % len(originals)].read_text("utf-8")
        (shelf / f"{number}.md").write_text(
            text.replace(" ", f" {uuid.uuid4().hex[:3]} ", 200), "utf-8"
        )
    bench.snapshot(shelf, model="none")
    return Prompter(bench, shelf)


def command_without_rule(bench: Bench, count: int) -> str:
    """The whole hook before a command that meets none of `count` rules, against a bare start."""
    shelf = WORK / "shelves" / f"rules-{count}"
    shelf.mkdir(parents=True, exist_ok=True)
    tools = ("git", "npm run", "docker", "make")
    for number in range(count):
        keys = {
            "commands": [f"{tools[number % 4]} task{number}"],
            "paths": [f"part{number}/**/*.py"],
        }
        (shelf / f"{number}.md").write_text(compose(keys, f"Rule {number}."))
    bench.snapshot(shelf)
    hook = Hook(bench.home, shelf)
    commands = ("git status && git diff --stat", "npm run lint 2>&1 | tail -20", "ls src > out.txt")
    pairs = []
    for command in commands * (count // 10 + 2):
        call = {"tool_name": "Bash", "tool_input": {"command": command}}
        time.sleep(0.02)
        pairs.append(
            (milliseconds(functools.partial(hook.send, "PreToolUse", "s", **call)), bare_ms())
        )
    return summary(pairs[3:])


def rival_ms(python: str, shelf: Path, prompts: list[str]) -> float:
    job = json.dumps({"notes": str(shelf), "work": str(WORK / "rival"), "prompts": prompts})
    output = run([python, Path(__file__).with_name("rival.py")], job.encode())
    return float(output.split()[-1])


def measure(data: Path, rival: str | None, long_run: int, size: int) -> list[Row]:
    bench, by_folder = Bench(), {}
    for folder in folders(data):
        texts = (line["text"] for line in read_lines(folder / "prompts.jsonl"))
        by_folder[folder.name] = [text for text in texts if from_prompt(text).views]
    prompts = [text for texts in by_folder.values() for text in texts]
    random.Random(0).shuffle(prompts)
    shelves = {folder.name: working_copy(folder, "plain") for folder in folders(data)}
    for shelf in shelves.values():
        encoder = bench.snapshot(shelf).encoder
    originals = sorted(
        p for s in shelves.values() for p in s.rglob("*.md") if p.name != "MEMORY.md"
    )
    rows: list[Row] = []

    def warm(label: str, target: str, hook: Prompter, texts: list[str]) -> float:
        for text in texts[:10]:
            hook(text)
        time.sleep(min(size / 100, 1))  # for the model; indexing may well go on
        pairs = against_floor(hook, texts, encoder.encode)
        rows.append((label, target, summary(pairs)))
        return statistics.median(own for own, _ in pairs)

    first = next(iter(shelves))
    hook = Prompter(bench, shelves[first])
    own = warm(f"Warm, `{first}`", "", hook, by_folder[first] * 2)
    rows.append(("Resident, English", "≤ 200 MB", f"{hook.megabytes():.0f} MB"))
    if rival:
        theirs = rival_ms(rival, shelves[first], by_folder[first])
        rows.append(
            (
                "Beside mempalace's warm search",
                "≥ 5× faster",
                f"{theirs / own:.1f}× ({theirs:.0f} ms)",
            )
        )

    ratios = []
    for text in [
        text
        for text in by_folder[first]
        if hook.send("UserPromptSubmit", str(uuid.uuid4()), prompt=text)
    ][:7]:
        hook = Prompter(bench, shelves[first])
        bare = statistics.median(bare_ms() for _ in range(9))
        ratios.append(milliseconds(lambda: hook(text) or sys.exit("no answer")) / bare)  # noqa: B023
    rows.append(
        ("First prompt, no resident", "≤ 75× bare", f"{statistics.median(ratios):.0f}× bare")
    )

    hook = Prompter(bench, large_shelf(bench, originals, size))
    warm(f"Warm, {size:,} notes", "median ≤ 1.5×, p99 ≤ 3×", hook, prompts)
    rows.append(
        (f"Resident, {size:,} notes, with Chinese", "≤ 400 MB", f"{hook.megabytes():.0f} MB")
    )
    sizes = []
    for number in range(long_run):
        hook(f"{prompts[number % len(prompts)]} {uuid.uuid4().hex[:6]}")
        if (number + 1) % (long_run // 4) == 0:
            sizes.append(hook.megabytes())
    if sizes:
        rows.append(
            (
                f"Resident, by quarter of {long_run:,} prompts",
                "flat",
                ", ".join(f"{s:.0f}" for s in sizes) + " MB",
            )
        )
    hook.rest()
    before = hook.cpu_ms()
    time.sleep(idle_seconds := size / 100)
    rows.append((f"CPU in {idle_seconds:g} idle seconds", "none", f"{hook.cpu_ms() - before} ms"))

    hook = Prompter(bench, large_shelf(bench, originals, 10 * size))
    warm(f"Warm, {10 * size:,} notes", "median ≤ 2×", hook, prompts)
    rows.append(
        (f"Resident, {10 * size:,} notes, with Chinese", "≤ 400 MB", f"{hook.megabytes():.0f} MB")
    )
    warm(
        f"While {size:,} notes are embedded",
        "median ≤ 3×",
        while_embedding(bench, originals, size),
        prompts[:150],
    )
    unruled = command_without_rule(bench, size)
    rows.append((f"A command that meets none of {size:,} rules", "≤ 2× bare", unruled))
    process.stop(bench.home)
    return rows


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--rival", metavar="PYTHON", help="an interpreter that has mempalace")
    parser.add_argument("--long-run", type=int, default=10_000, metavar="PROMPTS")
    parser.add_argument("--size", type=int, default=1_000, help="of the large shelf; also ×10")
    return parser.parse_args()


def report(options: argparse.Namespace) -> None:
    try:
        table(
            ["Measure", "Target", "Result"],
            measure(options.data, options.rival, options.long_run, options.size),
        )
    finally:
        process.stop(WORK / "home")


if __name__ == "__main__":
    report(parse_arguments())
