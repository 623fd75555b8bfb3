"""Recall when all of a project's notes are kept in one file: `scripts/bench long_file DATA…`."""

import argparse
import bisect
import re
from collections import Counter
from pathlib import Path

from bench import WORK, Bench, folders, percent, read_lines, table
from orrery.formatter.block import render
from orrery.hosts.claude.host import CLAUDE_CODE
from orrery.notes.note import parse_note
from orrery.observe.evaluation import Case
from orrery.recall_core.choosing import WindowState
from orrery.recall_core.pipeline import recall
from orrery.recall_core.query import from_prompt
from orrery.recall_core.snapshot import Snapshot


def as_one_file(folder: Path) -> tuple[Path, dict[int, str]]:
    """A shelf with one file, each note under its description; and by first line, those notes."""
    text, starts = "", {}
    for path in sorted((folder / "notes").rglob("*.md")):
        if path.name != "MEMORY.md":
            note, body = parse_note(str(path), path.read_bytes())
            starts[text.count("\n") + 1] = path.relative_to(folder / "notes").as_posix()
            demoted = re.sub(r"(?m)^#+ ", "### ", body)
            text += f"## {(note.description or note.name)[:150]}\n\n{demoted}\n\n"
    shelf = WORK / "shelves/long" / folder.name
    shelf.mkdir(parents=True, exist_ok=True)
    (shelf / "lessons.md").write_text(text, "utf-8")
    return shelf, starts


def by_sections(bench: Bench, folder: Path, **settings: object) -> tuple[Snapshot, list[Case]]:
    """The folder's prompts on its one file, each labelled with the rows of sections."""
    shelf, starts = as_one_file(folder)
    snapshot, lines = bench.snapshot(shelf, **settings), list(starts)
    sections = snapshot.corpus.sections.items()
    owners = {row: starts[lines[bisect.bisect(lines, one.line) - 1]] for row, one in sections}

    def rows(names: list[str]) -> frozenset[int]:
        return frozenset(row for row, owner in owners.items() if owner in names)

    prompts = read_lines(folder / "prompts.jsonl")
    alone = (line for line in prompts if not str(line.get("link")).startswith("ctx"))
    return snapshot, [Case(p["text"], rows(p["relevant"]), rows(p["acceptable"])) for p in alone]


def measure(bench: Bench, root: Path) -> list[str]:
    total: Counter[str] = Counter()
    for folder in folders(root):
        shelf, starts = as_one_file(folder)
        snapshot, lines = bench.snapshot(shelf), list(starts)
        for case in read_lines(folder / "prompts.jsonl"):
            if str(case.get("link")).startswith("ctx"):
                continue
            query = from_prompt(CLAUDE_CODE.read_prompt(case["text"]).words)
            found = render(recall(snapshot, query, WindowState()), snapshot.settings).recall
            total["positives" if case["relevant"] else "negatives"] += 1
            for hits, right, wrong in (
                (found.hits(), "found", "false"),
                (found.hits() + found.leads, "reached", "chatter"),
            ):
                tops = (hit.section.line if hit.section else 1 for hit in hits)
                names = {starts[lines[bisect.bisect(lines, top) - 1]] for top in tops}
                total[right] += bool(names.intersection(case["relevant"]))
                total[wrong] += not case["relevant"] and bool(names.difference(case["acceptable"]))
    wholes = {
        "found": "positives",
        "false": "negatives",
        "reached": "positives",
        "chatter": "negatives",
    }
    return [root.name, *(percent(total[part], total[whole]) for part, whole in wholes.items())]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="+")
    shared = Bench()
    rows = [measure(shared, root) for root in parser.parse_args().data]
    table(["In one file", "Found", "False", "Reached", "Chatter"], rows)
