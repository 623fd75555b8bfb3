"""Recall on labelled prompts, through the hook's own code: `scripts/bench quality DATA…`."""

import argparse
import shutil
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from bench import (
    CASES,
    WORK,
    Bench,
    first_shelves,
    folders,
    labelled_prompts,
    percent,
    read_lines,
    table,
    working_copy,
)
from orrery.hosts.claude.host import CLAUDE_CODE
from orrery.observe.evaluation import Case, evaluate, read_cases
from orrery.recall_core.snapshot import Snapshot

Run = tuple[Snapshot, list[Case]]
MEASURES = ("Found", "False", "Reached", "Chatter")


def tally(runs: Iterable[Run]) -> tuple[str, ...]:
    total: Counter[str] = Counter()
    for snapshot, cases in runs:
        data = evaluate(snapshot, CLAUDE_CODE, cases)
        total.update({key: data[key] for key in ("positives", "negatives")})
        total.update({key: len(data[key]) for key in ("misses", "false_injections")})
        total["reached"] += round((data["reached"] or 0) * data["positives"])
        total["chatter"] += round((data["chatter"] or 0) * data["negatives"])
    return (
        percent(total["positives"] - total["misses"], total["positives"]),
        percent(total["false_injections"], total["negatives"]),
        percent(total["reached"], total["positives"]),
        percent(total["chatter"], total["negatives"]),
    )


def own_shelves(
    bench: Bench, chosen: list[Path], variant: str, **settings: object
) -> Iterable[Run]:
    for folder in chosen:
        shelf = working_copy(folder, variant)
        snapshot = bench.snapshot(shelf, **settings)
        yield snapshot, labelled_prompts(snapshot, read_lines(folder / "prompts.jsonl"), shelf)


def one_shelf(bench: Bench, chosen: list[Path], variant: str) -> Iterable[Run]:
    shelf = WORK / "shelves" / f"merged-{chosen[0].name}-{variant}"
    for folder in chosen:
        if not (shelf / folder.name).exists():
            shutil.copytree(working_copy(folder, variant), shelf / folder.name)
    snapshot = bench.snapshot(shelf)
    for folder in chosen:
        lines = read_lines(folder / "prompts.jsonl")
        yield snapshot, labelled_prompts(snapshot, lines, shelf / folder.name)


def report(bench: Bench, data: list[Path]) -> None:
    for root in data:
        every, rows = folders(root), []
        for variant, label in (("plain", "plain"), ("cues", "enriched")):
            runs = {
                "Each its own shelf": own_shelves(bench, every, variant),
                **{f"`{one.name}`": own_shelves(bench, [one], variant) for one in every},
                "Keywords only": own_shelves(bench, every, variant, model="none"),
                "All on one shelf": one_shelf(bench, every, variant),
            }
            rows += [[f"{name}, {label}", *tally(run)] for name, run in runs.items()]
        table([root.name, *MEASURES], rows)
    snapshot = bench.snapshot(CASES / "notes")
    cases = read_cases(snapshot.corpus, Path(), CASES / "prompts.jsonl")
    rows = [["One project", *tally([(snapshot, cases)])]]
    rows += [
        [f"Shelves of {size}", *tally(first_shelves(bench, size, most=3))] for size in (1, 3, 10)
    ]
    table(["Short notes", *MEASURES], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="+")
    report(Bench(), parser.parse_args().data)
