"""Recall between prompts, on benchmarks/cases: `scripts/bench at_work`."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from bench import CASES, Bench, percent, read_lines, table
from orrery.recall_core.choosing import WindowState
from orrery.recall_core.pipeline import recall, recall_for_file
from orrery.recall_core.query import from_failure, from_prompt
from orrery.recall_core.result import Recall
from orrery.recall_core.snapshot import Snapshot

Case = dict[str, Any]


def measure(snapshot: Snapshot, cases: list[Case], run: Callable[[Case], Recall]) -> list[str]:
    found, false = [], []
    for case in cases:
        shown = {hit.note_row for hit in run(case).hits()}
        relevant, acceptable = (
            {snapshot.corpus.find(name, Path()) for name in case[key]}
            for key in ("relevant", "acceptable")
        )
        if relevant:
            found.append(bool(shown & relevant))
        else:
            false.append(bool(shown - acceptable))
    return [f"{sum(hits)}/{len(hits)} ({percent(sum(hits), len(hits))})" for hits in (found, false)]


def report(bench: Bench) -> None:
    snapshot, single = bench.snapshot(CASES / "notes"), WindowState(single=True)
    ways: dict[str, tuple[str, Callable[[Case], Recall]]] = {
        "A failed command": (
            "failures",
            lambda c: recall(snapshot, from_failure(c["error"]), single),
        ),
        "A file's first edit": ("edits", lambda c: recall_for_file(snapshot, c["file"], single)),
        "A short prompt, with the previous one": (
            "followups",
            lambda c: recall(snapshot, from_prompt(c["text"], c["previous"]), WindowState()),
        ),
        "The same, alone": (
            "followups",
            lambda c: recall(snapshot, from_prompt(c["text"]), WindowState()),
        ),
    }
    rows = [
        [label, *measure(snapshot, read_lines(CASES / f"{file}.jsonl"), run)]
        for label, (file, run) in ways.items()
    ]
    table(["Moment", "Found", "False injection"], rows)


if __name__ == "__main__":
    report(Bench())
