"""How costs grow with the shelf: `scripts/bench growth DATA [--size 1000]`.

A use, an approval and `health` are measured in CPU time, at one size and at ten times that.
"""

import argparse
import random
import time
import uuid
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from bench import WORK, Bench, Hook, folders, read_lines, table, working_copy
from orrery.app.context import open_context
from orrery.app.operations import reviewing
from orrery.bootstrap import process
from orrery.core.host import Actor, Caller
from orrery.ledger import writing
from orrery.ledger.records import Use
from orrery.observe.health import health
from orrery.observe.note_checks import NoteChecks
from orrery.recall_core.query import from_prompt
from orrery.review import staging
from speed import Prompter, large_shelf

APPROVED = 20
TURNS = 30
BURST = 16


def cpu_seconds(action: Callable[[], object]) -> float:
    started = time.process_time()
    action()
    return time.process_time() - started


def turn_with_use(bench: Bench, shelf: Path, prompts: list[str]) -> float:
    """Seconds in the resident for a prompt and an answer that names a note. There have been as
    many such turns before as there are notes."""
    notes, chance = bench.snapshot(shelf).corpus.notes, random.Random(0)
    earlier = [
        Use(
            n.path,
            str(shelf),
            n.name,
            uuid.uuid4().hex,
            time.time(),
            "named",
            chance.choice(prompts),
        )
        for n in chance.choices(notes, k=len(notes))
    ]
    writing.record_uses(bench.storage.ledger, earlier)
    bench.snapshot(shelf)
    hook = Prompter(bench, shelf)

    def turns(count: int) -> None:
        for prompt in prompts[:count]:
            hook(prompt)
            answer = f"See {Path(chance.choice(notes).path).name}."
            hook.send("Stop", hook.session, last_assistant_message=answer)
        hook.rest()

    hook.wait_until_idle(prompts[0])
    turns(3)
    hook.wait_until_idle(prompts[0])
    before = hook.cpu_ms()
    turns(TURNS)
    return (hook.cpu_ms() - before) / TURNS / 1e3


def approval(bench: Bench, shelf: Path) -> float:
    scope, corpus = bench.scope(shelf), bench.snapshot(shelf).corpus
    drafts = (staging.Draft(f"new-{n}", f"Fact {n}", f"Port {n} is free.") for n in range(APPROVED))
    ids = [staging.stage(scope, corpus, bench.storage.revisions, draft, "").id for draft in drafts]
    context = open_context(scope, bench.storage, Caller(Actor.USER, ""))
    seconds = cpu_seconds(lambda: reviewing.approve(context, reviewing.ApproveRequest(ids=ids)))
    for path in (*shelf.glob("new-*.md"), shelf / "MEMORY.md"):
        path.unlink()
    return seconds


def checking(bench: Bench, shelf: Path) -> float:
    """By keywords: with the encoder, its constant cost for each note would hide any growth."""
    scope, snapshot = bench.scope(shelf, model="none"), bench.snapshot(shelf, model="none")
    checks, storage = NoteChecks(snapshot, {}), bench.storage
    return cpu_seconds(lambda: list(checks.run())) + cpu_seconds(
        lambda: health(scope, snapshot, storage.ledger, storage.revisions, checks)
    )


def bursts(bench: Bench, shelf: Path, prompts: list[str], count: int) -> str:
    """Each burst meets no resident, and every prompt in it is one that gets a note when alone."""
    hook = Hook(bench.home, shelf)

    def is_answered(prompt: str) -> bool:
        return b"ids: " in hook.send("UserPromptSubmit", uuid.uuid4().hex, prompt=prompt)

    chosen, answered = list(filter(is_answered, prompts[: 10 * BURST]))[:BURST], []
    for _ in range(count):
        process.stop(bench.home)
        with ThreadPoolExecutor(BURST) as pool:
            answered += pool.map(is_answered, chosen)
    return f"{sum(answered)} of {len(answered)} answered"


def report(data: Path, size: int, burst_count: int) -> None:
    bench = Bench()
    shelves = [working_copy(folder, "plain") for folder in folders(data)]
    originals = sorted(p for s in shelves for p in s.rglob("*.md") if p.name != "MEMORY.md")
    lines = (line for folder in folders(data) for line in read_lines(folder / "prompts.jsonl"))
    prompts = [line["text"] for line in lines if from_prompt(line["text"]).views]
    own_prompts = prompts[: len(prompts) // len(shelves)]
    random.Random(0).shuffle(prompts)
    rows = [["Bursts at a cold start", "all", bursts(bench, shelves[0], own_prompts, burst_count)]]
    both = [large_shelf(bench, originals, count) for count in (size, 10 * size)]
    measures = {
        "A turn that uses a note": ("the same", lambda s: turn_with_use(bench, s, prompts)),
        f"Approving {APPROVED} items": ("≤ 10×", lambda s: approval(bench, s)),
        "A first `health`": ("≤ 10×", lambda s: checking(bench, s)),
    }
    for label, (target, measure) in measures.items() if size else ():
        small, large = map(measure, both)
        process.stop(bench.home)
        result = f"{large / max(small, 1e-4):.2f}× ({small:.3f} to {large:.3f} s)"
        rows.append([f"{label}, {size:,} to {10 * size:,} notes", target, result])
    table(["Measure", "Target", "Result"], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--size", type=int, default=1_000)
    parser.add_argument("--bursts", type=int, default=4)
    options = parser.parse_args()
    try:
        report(options.data, options.size, options.bursts)
    finally:
        process.stop(WORK / "home")
