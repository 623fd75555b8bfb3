"""Tidy an invented shelf of 100 ageing notes with a model's answer, and score what is left.

scripts/bench tidy [ANSWER.json]    Without an answer it prints the errand for a model.
"""

import os
import shutil
import sys
import time
from pathlib import Path
from typing import Any

from bench import CASES, WORK, Bench, read_lines, table
from orrery.app.context import open_context
from orrery.app.operations import errands, reviewing
from orrery.core.host import Actor, Caller
from orrery.notes.document import compose

DAY = 86_400


def write_shelf(shelf: Path, cases: list[dict[str, Any]]) -> None:
    shelf.mkdir(parents=True)
    for case in cases:
        path = shelf / f"{case['name']}.md"
        keys = {"name": case["name"], "description": case["description"], **case["keys"]}
        path.write_text(compose(keys, case["body"]), "utf-8")
        os.utime(path, (time.time() - case["days"] * DAY,) * 2)


def score(shelf: Path, cases: list[dict[str, Any]]) -> None:
    left = {path.stem: path.read_text("utf-8") for path in shelf.glob("*.md")}

    def is_gone(case: dict[str, Any]) -> bool:
        return case["body"] not in left.get(case["name"], "")

    def has_its_fact(case: dict[str, Any]) -> bool:
        return any(case["fact"] in left.get(name, "") for name in (case["name"], case.get("twin")))

    def is_merged(case: dict[str, Any]) -> bool:
        return (case["name"] in left) != (case["twin"] in left)

    def labelled(truth: str) -> list[dict[str, Any]]:
        return [case for case in cases if case["truth"] == truth]

    checks = {
        "Status notes retired or cut down": map(is_gone, labelled("finished")),
        "Contradicted notes retired": map(is_gone, labelled("outdated")),
        "Duplicates merged": map(is_merged, labelled("duplicate")),
        "Facts kept through a merge or a cut": (has_its_fact(c) for c in cases if "fact" in c),
        "True notes retired or rewritten": map(is_gone, labelled("true")),
    }
    results = {label: list(found) for label, found in checks.items()}
    table(["", "Notes"], ([label, f"{sum(r)} of {len(r)}"] for label, r in results.items()))


def main() -> None:
    shutil.rmtree(WORK / "tidy", ignore_errors=True)
    bench, shelf = Bench("tidy/home"), WORK / "tidy/shelf"
    cases = read_lines(CASES / "ageing.jsonl")
    write_shelf(shelf, cases)
    bench.snapshot(shelf)
    context = open_context(bench.scope(shelf), bench.storage, Caller(Actor.USER, ""))
    [errand] = errands.due(context, errands.DueRequest(kind="tidy")).errands
    if len(sys.argv) < 2:
        print(errand.text)
        return
    answer = Path(sys.argv[1]).read_text("utf-8")
    staged = errands.answer(context, errands.AnswerRequest(id=errand.id, answer=answer))
    if staged.items:
        reviewing.approve(context, reviewing.ApproveRequest(ids=[one.id for one in staged.items]))
    score(shelf, cases)
    print("", f"{len(staged.items)} dialogs.", *staged.problems, *staged.skipped, sep="\n")


if __name__ == "__main__":
    main()
