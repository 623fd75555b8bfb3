"""Time hooks and commands: `scripts/bench speed DATA [--long-run 2000] [--rival PYTHON]`.

The floor is a bare `python -I -S` plus one encoder pass over the same prompt. Each prompt is timed
on both, one straight after the other, so a ratio never compares two moments of a busy machine.
"""

import argparse
import functools
import itertools
import json
import os
import random
import shutil
import statistics
import subprocess
import sys
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np

from bench import CACHE, ROOT, WORK, Bench, Hook, folders, read_lines, table, working_copy
from orrery.bootstrap import process
from orrery.notes.document import compose
from orrery.recall_core.query import from_prompt

PYTHON = CACHE / "current/bin/python"
PROMPTS_PER_SESSION = 20
STARTS = 9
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
    """Copies of the real notes, fully indexed."""
    shelf = WORK / "shelves" / f"large-{size}"
    if not shelf.exists():
        for number in range(size):
            folder = shelf / f"{number // len(originals)}"
            folder.mkdir(parents=True, exist_ok=True)
            shutil.copy(originals[number % len(originals)], folder / f"note-{number}.md")
    bench.snapshot(shelf)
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


def conditional_rule(number: int) -> dict[str, object]:
    """Rules of each kind in turn. Their triggers are everyday ones, so most calls meet many."""
    command = ("git commit", "git push", "npm run", "docker build", "make")[number % 5]
    kinds: list[dict[str, object]] = [
        {"commands": [command], "if_contains": rf"--flag{number}\b"},
        {"commands": [command], "if_branch": [f"release{number}/*"]},
        {"commands": [command], "if_edited": [f"part{number}/**"], "unless_ran": ["make test"]},
        {"paths": ["*.py", f"part{number}/**"], "if_contains": rf"\bbanned{number}\("},
    ]
    return kinds[number % len(kinds)]


def plain_rule(number: int) -> dict[str, object]:
    tool = ("git", "npm run", "docker", "make")[number % 4]
    return {"commands": [f"{tool} task{number}"], "paths": [f"part{number}/**/*.py"]}


def harmless_calls(bench: Bench, rule: Callable[[int], dict[str, object]], count: int) -> str:
    """The whole hook before calls on which none of `count` rules speaks, against a bare start."""
    shelf = WORK / "shelves" / f"{rule.__name__}-{count}"
    if not shelf.exists():
        shelf.mkdir(parents=True)
        for number in range(count):
            (shelf / f"{number}.md").write_text(compose(rule(number), "A rule."))
    bench.snapshot(shelf)
    hook = Prompter(bench, shelf)
    hook.wait_until_idle("hello")
    commands = ("git add -A && git commit -m 'Fix'", "npm run lint 2>&1 | tail", "ls src > out.txt")
    calls = [{"tool_name": "Bash", "tool_input": {"command": command}} for command in commands]
    edit = {"file_path": str(bench.home / "src/app.py"), "content": "total = sum(prices)\n" * 40}
    calls.append({"tool_name": "Write", "tool_input": edit})

    def send(call: dict[str, object]) -> None:
        if said := hook.send("PreToolUse", "s", **call):
            sys.exit(f"A harmless call got an answer: {said!r}")

    pairs = []
    for call in calls * (count // 15 + 2):
        time.sleep(0.02)
        pairs.append((milliseconds(functools.partial(send, call)), bare_ms()))
    return summary(pairs[len(calls) :])


def command_ms(bench: Bench, shelf: Path, *arguments: str) -> float:
    """Through the launcher, on a `python3` that is no version manager's shim."""
    env = {"HOME": str(WORK), "PATH": f"{PYTHON.parent}:{os.defpath}", "ORRERY_NOTES": str(shelf)}
    env |= {"ORRERY_HOME": str(bench.home), "ORRERY_CACHE": str(CACHE)}
    return milliseconds(lambda: run([ROOT / "bin/orrery", *arguments], env=env))


def against_bare(time_it: Callable[[], float], count: int) -> str:
    pairs = [(time_it(), statistics.median(bare_ms() for _ in range(5))) for _ in range(count)]
    ratio = statistics.median(own / bare for own, bare in pairs)
    own, bare = np.median(pairs, axis=0)
    return f"{ratio:.0f}× ({own:.0f} ms against {bare:.1f} ms)"


def rival_ms(python: str, shelf: Path, prompts: list[str]) -> float:
    job = json.dumps({"notes": str(shelf), "work": str(WORK / "rival"), "prompts": prompts})
    output = run([python, Path(__file__).with_name("rival.py")], job.encode())
    return float(output.split()[-1])


class Run:
    """The parts of the benchmark. Each yields its rows as it measures them."""

    def __init__(self, options: argparse.Namespace) -> None:
        self.bench, self.options, self.size = Bench(), options, options.size
        self.starts = min(STARTS, 1 + self.size // 100)
        shelves, prompts = [], []
        for folder in folders(options.data):
            texts = (line["text"] for line in read_lines(folder / "prompts.jsonl"))
            prompts.append([text for text in texts if from_prompt(text).views])
            shelves.append(working_copy(folder, "plain"))
        self.shelf, self.own_prompts = shelves[0], prompts[0]
        self.prompts = [text for texts in prompts for text in texts]
        random.Random(0).shuffle(self.prompts)
        snapshot = self.bench.snapshot(self.shelf)
        self.encoder, self.notes = snapshot.encoder, f"{len(snapshot.corpus)} notes"
        files = (path for shelf in shelves for path in shelf.rglob("*.md"))
        self.originals = sorted(path for path in files if path.name != "MEMORY.md")

    def warm(self, hook: Prompter, prompts: list[str]) -> list[tuple[float, float]]:
        for text in prompts[:10]:
            hook(text)
        time.sleep(min(self.size / 100, 1))  # for the model; indexing may well go on
        return against_floor(hook, prompts, self.encoder.encode)

    def commands(self) -> Iterator[Row]:
        for name, target in (("--help", "≤ 20× bare"), ("list", "≤ 45× bare")):
            time_it = functools.partial(command_ms, self.bench, self.shelf, name)
            yield f"`orrery {name}`", target, against_bare(time_it, self.starts)

    def cold(self) -> Iterator[Row]:
        hook = Prompter(self.bench, self.shelf)
        recalling = (
            text
            for text in self.own_prompts
            if b"ids: " in hook.send("UserPromptSubmit", str(uuid.uuid4()), prompt=text)
        )
        prompts = list(itertools.islice(recalling, self.starts))

        def first_prompt() -> float:
            hook = Prompter(self.bench, self.shelf)
            spent = milliseconds(lambda: b"ids: " in hook(prompts.pop()) or sys.exit("No answer."))
            hook.rest()
            return spent

        yield "First prompt, no resident", "≤ 60× bare", against_bare(first_prompt, len(prompts))

    def small(self) -> Iterator[Row]:
        hook = Prompter(self.bench, self.shelf)
        pairs = self.warm(hook, self.own_prompts)
        yield f"Warm, {self.notes}", "", summary(pairs)
        yield "Resident, English", "≤ 200 MB", f"{hook.megabytes():.0f} MB"
        if self.options.rival:
            theirs = rival_ms(self.options.rival, self.shelf, self.own_prompts)
            ratio = theirs / statistics.median(own for own, _ in pairs)
            yield "Beside mempalace's warm search", "≥ 5× faster", f"{ratio:.1f}× ({theirs:.0f} ms)"

    def large(self) -> Iterator[Row]:
        for size, target in ((self.size, "1.3×"), (10 * self.size, "1.5×")):
            hook = Prompter(self.bench, large_shelf(self.bench, self.originals, size))
            hook.wait_until_idle(self.prompts[0])
            pairs = self.warm(hook, self.prompts)
            yield f"Warm, {size:,} notes", f"median ≤ {target}, p99 ≤ 2.5×", summary(pairs)
            yield (
                f"Resident, {size:,} notes, with Chinese",
                "≤ 400 MB",
                f"{hook.megabytes():.0f} MB",
            )
        hook.env["ORRERY_NOTES"] = str(self.shelf)
        pairs = self.warm(hook, self.own_prompts)
        yield f"Warm, {self.notes}, in the same resident", "as without", summary(pairs)
        hook.rest()
        before, seconds = hook.cpu_ms(), self.size / 100
        time.sleep(seconds)
        yield f"CPU in {seconds:g} idle seconds", "none", f"{hook.cpu_ms() - before} ms"

    def rules(self) -> Iterator[Row]:
        for rule, label in (
            (plain_rule, f"meets none of {self.size:,} rules"),
            (conditional_rule, f"breaks none of {self.size:,} rules with conditions"),
        ):
            yield f"A call that {label}", "≤ 2× bare", harmless_calls(self.bench, rule, self.size)

    def health(self) -> Iterator[Row]:
        process.stop(self.bench.home)
        shelf = large_shelf(self.bench, self.originals, self.size)
        time_it = functools.partial(command_ms, self.bench, shelf)
        time_it("health")
        pairs = [(time_it("health"), time_it("status")) for _ in range(self.starts)]
        own, status = np.median(pairs, axis=0)
        result = f"{own / status:.1f}× ({own:.0f} ms against {status:.0f} ms)"
        yield f"`health` on {self.size:,} unchanged notes", "≤ 3× `status`", result

    def embedding(self) -> Iterator[Row]:
        hook = while_embedding(self.bench, self.originals, self.size)
        pairs = self.warm(hook, self.prompts[:150])
        yield f"While {self.size:,} notes are embedded", "median ≤ 3×", summary(pairs)

    def long_run(self) -> Iterator[Row]:
        count, sizes = self.options.long_run, []
        if not count:
            return
        hook = Prompter(self.bench, large_shelf(self.bench, self.originals, self.size))
        prompts = itertools.cycle(self.prompts)
        for _ in range(4):
            for text in itertools.islice(prompts, count // 4):
                hook(f"{text} {uuid.uuid4().hex[:6]}")
            sizes.append(f"{hook.megabytes():.0f}")
        yield f"Resident, by quarter of {count:,} prompts", "flat", f"{', '.join(sizes)} MB"


PARTS = ("commands", "cold", "small", "large", "rules", "health", "embedding", "long_run")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--rival", metavar="PYTHON", help="an interpreter that has mempalace")
    parser.add_argument("--long-run", type=int, default=0, metavar="PROMPTS")
    parser.add_argument("--size", type=int, default=1_000, help="of the large shelf; also ×10")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS, metavar="PART")
    return parser.parse_args()


def report(options: argparse.Namespace) -> None:
    measuring = Run(options)
    table(["Measure", "Target", "Result"], [])
    try:
        for part in options.only:
            for row in getattr(measuring, part)():
                print("|", " | ".join(row), "|", flush=True)
    finally:
        process.stop(WORK / "home")


if __name__ == "__main__":
    report(parse_arguments())
