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
    is_from_past,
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


def one_shelf(bench: Bench, chosen: list[Path], variant: str, **settings: object) -> Iterable[Run]:
    shelf = WORK / "shelves" / f"merged-{chosen[0].name}-{variant}"
    for folder in chosen:
        if not (shelf / folder.name).exists():
            shutil.copytree(working_copy(folder, variant), shelf / folder.name)
    snapshot = bench.snapshot(shelf, **settings)
    for folder in chosen:
        lines = read_lines(folder / "prompts.jsonl")
        yield snapshot, labelled_prompts(snapshot, lines, shelf / folder.name)


def cut_shelves(
    bench: Bench, chosen: list[Path], variant: str, size: int, **settings: object
) -> Iterable[Run]:
    """Each project's notes on shelves of `size`. Each prompt goes to one of them."""
    for folder in chosen:
        paths = sorted(working_copy(folder, variant).glob("*.md"))
        lines = read_lines(folder / "prompts.jsonl")
        positives = [line for line in lines if line["relevant"]]
        negatives = [line for line in lines if not line["relevant"]]
        count = len(paths) // size
        for number in range(count):
            shelf = WORK / f"shelves/cut/{folder.name}-{variant}-{size}-{number}"
            own = paths[number::count][:size]
            if not shelf.exists():
                shelf.mkdir(parents=True)
                for path in own:
                    shutil.copy(path, shelf)
            snapshot = bench.snapshot(shelf, **settings)
            names = {path.name for path in own}
            prompts = [line for line in positives if line["relevant"][0] in names]
            yield snapshot, labelled_prompts(snapshot, prompts + negatives[number::count], shelf)


def report(bench: Bench, data: list[Path]) -> None:
    for root in data:
        rows = []
        for variant, label in (("plain", "plain"), ("cues", "enriched")):
            every = [one for one in folders(root) if variant == "cues" or not is_from_past(one)]
            runs = {
                "Each its own shelf": own_shelves(bench, every, variant),
                **{f"`{one.name}`": own_shelves(bench, [one], variant) for one in every},
                "Keywords only": own_shelves(bench, every, variant, model="none"),
                "On shelves of 1": cut_shelves(bench, every, variant, 1),
                "On shelves of 4": cut_shelves(bench, every, variant, 4),
                "All on one shelf": one_shelf(bench, every, variant),
            }
            rows += [[f"{name}, {label}", *tally(run)] for name, run in runs.items() if every]
        table([root.name, *MEASURES], rows)
    snapshot = bench.snapshot(CASES / "notes")
    cases = read_cases(snapshot.corpus, Path(), CASES / "prompts.jsonl")
    rows = [["One project", *tally([(snapshot, cases)])]]
    rows += [
        [f"Shelves of {size}", *tally(first_shelves(bench, size, most=3))] for size in (1, 3, 10)
    ]
    rows.append(["A word or two, shelves of 10", *tally(first_shelves(bench, 10, names=True))])
    table(["Short notes", *MEASURES], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="+")
    report(Bench(), parser.parse_args().data)
