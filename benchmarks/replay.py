"""What use teaches, and what it costs: `scripts/bench replay DATA`.

Every slot is on, and the clock stands eight days ahead, so that unused notes can be whispered.
"""

import argparse
import time
from collections.abc import Callable, Iterable
from pathlib import Path

from bench import CASES, Bench, folders, read_lines, table, working_copy
from orrery.ledger.records import Turn
from orrery.observe.evaluation import Case, read_cases
from orrery.recall_core.snapshot import Snapshot
from orrery.upkeep import uses
from quality import tally

Lesson = Callable[[list[Case]], Iterable[Case]]


def tasks(cases: list[Case]) -> list[Case]:
    return [case for case in cases if case.kind == "task" and case.relevant]


LESSONS: dict[str, Lesson] = {
    "No use": lambda _: [],
    "Each task's note used once": tasks,
    "Each task's note used three times": lambda cases: tasks(cases) * 3,
    "One note used 200 times": lambda cases: tasks(cases)[:1] * 200,
}


def replay(data: Path, variant: str, lesson: Lesson) -> tuple[str, str]:
    bench, later = Bench(), time.time() + 8 * 86_400
    rewordings = read_lines(CASES / "rewordings.jsonl")
    runs: list[tuple[Snapshot, list[Case]]] = []
    for folder in folders(data):
        snapshot = bench.snapshot(working_copy(folder, variant), later)
        scope = bench.scope(working_copy(folder, variant))
        cases = read_cases(snapshot.corpus, Path(), folder / "prompts.jsonl")
        for case in lesson(cases):
            uses.record(
                scope,
                snapshot.corpus,
                bench.storage.ledger,
                [min(case.relevant)],
                "marked",
                Turn(prompt=case.text),
            )
        asked = [
            Case(line["text"], cases[line["line"] - 1].relevant, frozenset())
            for line in rewordings
            if line["folder"] == folder.name
        ]
        asked += [case for case in cases if not case.relevant]
        runs.append((bench.snapshot(working_copy(folder, variant), later), asked))
    result = tally(runs)[:2]
    bench.storage.close()
    return result


def report(data: Path) -> None:
    rows = [
        [label, *replay(data, "plain", lesson), *replay(data, "cues", lesson)]
        for label, lesson in LESSONS.items()
    ]
    table(["After", "Found, reworded", "False", "Found, cues", "False, cues"], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    report(parser.parse_args().data)
