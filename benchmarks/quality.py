"""Found and false injection through the hook's own code: `scripts/bench quality DATA`."""

import argparse
import random
import shutil
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from bench import CASES, VARIANTS, WORK, Bench, folders, percent, read_lines, table, working_copy
from orrery.hosts.claude.host import CLAUDE_CODE
from orrery.notes.document import compose
from orrery.observe.evaluation import Case, evaluate, read_cases
from orrery.recall_core.snapshot import Snapshot

SMALL_SHELVES = 12  # drawn for each folder and size


def tally(runs: Iterable[tuple[Snapshot, list[Case]]]) -> tuple[str, str]:
    total: Counter[str] = Counter()
    for snapshot, cases in runs:
        data = evaluate(snapshot, CLAUDE_CODE, cases)
        total.update({key: data[key] for key in ("positives", "negatives")})
        total.update({key: len(data[key]) for key in ("misses", "false_injections")})
    found = percent(total["positives"] - total["misses"], total["positives"])
    return found, percent(total["false_injections"], total["negatives"])


def cases_on(
    snapshot: Snapshot, lines: list[dict[str, Any]], place: Path, suffix: str = ""
) -> list[Case]:
    """A folder's prompts, for a shelf that has some or all of its notes under `place`."""
    row_of = snapshot.corpus.row_of

    def rows(names: list[str]) -> frozenset[int]:
        return frozenset(
            row_of[path] for name in names if (path := f"{place / name}{suffix}") in row_of
        )

    kept = (line for line in lines if rows(line["relevant"]) or not line["relevant"])
    return [Case(line["text"], rows(line["relevant"]), rows(line["acceptable"])) for line in kept]


def own_shelves(
    bench: Bench, chosen: list[Path], variant: str, **settings: object
) -> tuple[str, str]:
    snapshots = ((bench.snapshot(working_copy(f, variant), **settings), f) for f in chosen)
    return tally(
        (snapshot, read_cases(snapshot.corpus, Path(), f / "prompts.jsonl"))
        for snapshot, f in snapshots
    )


def merged(bench: Bench, data: Path, variant: str, chosen: list[Path]) -> tuple[str, str]:
    shelf = WORK / "shelves" / variant
    for folder in folders(data):
        working_copy(folder, variant)
    snapshot = bench.snapshot(shelf)
    return tally(
        (snapshot, cases_on(snapshot, read_lines(f / "prompts.jsonl"), shelf / f.name))
        for f in chosen
    )


def small_shelves(
    bench: Bench, data: Path, variant: str, size: int
) -> Iterable[tuple[Snapshot, list[Case]]]:
    """Each is drawn around one prompt's note; a sample of the folder's negatives goes with it."""
    rng, shelf = random.Random(size), WORK / "shelves/small"
    for folder in folders(data):
        source = working_copy(folder, variant)
        names = sorted(
            str(p.relative_to(source)) for p in source.rglob("*.md") if p.name != "MEMORY.md"
        )
        targets = [
            line["relevant"][0] for line in read_lines(folder / "prompts.jsonl") if line["relevant"]
        ]
        for target in rng.sample(targets, min(len(targets), SMALL_SHELVES)):
            shutil.rmtree(shelf, ignore_errors=True)
            for name in list(dict.fromkeys([target, *rng.sample(names, size)]))[:size]:
                (shelf / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(source / name, shelf / name)
            snapshot = bench.snapshot(shelf)
            cases = cases_on(snapshot, read_lines(folder / "prompts.jsonl"), shelf)
            yield snapshot, [c for c in cases if c.relevant or rng.random() < 0.25]


def first_shelves(
    bench: Bench, size: int, **settings: object
) -> Iterable[tuple[Snapshot, list[Case]]]:
    """A new user's short notes, cut into shelves of `size`. A project's negatives go to each."""
    shelf = WORK / "shelves/small"
    for project in read_lines(CASES / "first_shelves.jsonl"):
        for start in range(0, len(project["notes"]) - size + 1, size):
            shutil.rmtree(shelf, ignore_errors=True)
            shelf.mkdir()
            for note in project["notes"][start : start + size]:
                head = {key: note[key] for key in ("name", "description")}
                (shelf / f"{note['name']}.md").write_text(compose(head, note["body"]), "utf-8")
            snapshot = bench.snapshot(shelf, **settings)
            yield snapshot, cases_on(snapshot, project["prompts"], shelf, ".md")


def report(bench: Bench, data: Path) -> None:
    every, pair = folders(data), ("plain", "cues")
    rows = [["Each folder its own shelf", *(c for v in pair for c in own_shelves(bench, every, v))]]
    rows += [
        [f"`{f.name}` alone", *(c for v in pair for c in own_shelves(bench, [f], v))] for f in every
    ]
    rows.append(
        ["Keywords only", *(c for v in pair for c in own_shelves(bench, every, v, model="none"))]
    )
    rows.append(
        ["All folders on one shelf", *(c for v in pair for c in merged(bench, data, v, every))]
    )
    rows += [
        [f"`{f.name}` on that shelf", *(c for v in pair for c in merged(bench, data, v, [f]))]
        for f in every
    ]
    rows += [
        [
            f"Shelves of {size}",
            *(c for v in pair for c in tally(small_shelves(bench, data, v, size))),
        ]
        for size in (1, 3, 10)
    ]
    table(["Shelf", "Found", "False", "Found, cues", "False, cues"], rows)
    snapshot = bench.snapshot(CASES / "notes")
    unseen = tally([(snapshot, read_cases(snapshot.corpus, Path(), CASES / "prompts.jsonl"))])
    half = own_shelves(bench, every, VARIANTS[2])
    table(
        ["Shelf", "Found", "False"],
        [["Half the notes have cues", *half], ["`benchmarks/cases`", *unseen]],
    )
    rows = [
        [size, *(c for m in ("", "none") for c in tally(first_shelves(bench, size, model=m)))]
        for size in (1, 3, 10)
    ]
    table(["Short notes", "Found", "False", "Found, keywords", "False, keywords"], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    report(Bench(), parser.parse_args().data)
