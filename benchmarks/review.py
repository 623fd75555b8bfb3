"""Measure capture and the review findings: `scripts/bench review [DATA]`.

The cases are model-labelled. The recall folder holds one folder a shelf, each with `notes/`,
`cues.json` and `prompts.jsonl`.
"""

import argparse
import itertools
import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from bench import CACHE, CASES, ROOT, folders, read_lines, table
from orrery.capture.requests import find_requests
from orrery.notes.note import parse_note
from orrery.review.likeness import compare
from orrery.review.wording import buried_facts, denied_name_words
from orrery.text.encoder import Encoder
from orrery.text.profile import model_folder, read_profile

KINDS = ("duplicate", "contradiction")
NEIGHBOURS = 3

Closeness = Callable[[str, str], float]
Modes = dict[str, Closeness | None]
Row = Sequence[object]


@dataclass(frozen=True)
class Sample:
    name: str
    description: str
    cues: Sequence[str]
    body: str

    @property
    def text(self) -> str:
        return f"{self.description}\n\n{self.body}"


def read_notes(folder: Path) -> list[Sample]:
    cue_file = folder.parent / "cues.json"
    cues = json.loads(cue_file.read_text("utf-8")) if cue_file.exists() else {}
    samples = []
    for path in sorted(folder.rglob("*.md")):
        if path.name != "MEMORY.md":
            note, body = parse_note(str(path), path.read_bytes())
            own_cues = cues.get(path.relative_to(folder).as_posix(), note.cues)
            samples.append(Sample(note.name, note.description, own_cues, body))
    return samples


def rate(outcomes: Iterable[object]) -> str:
    hits = [bool(outcome) for outcome in outcomes]
    return f"{sum(hits)}/{len(hits)} ({sum(hits) / len(hits):.1%})" if hits else "0/0"


def print_table(title: str, header: Sequence[str], rows: Iterable[Row]) -> None:
    print(f"\n## {title}")
    table(header, rows)


def capture_rows(shelves: list[Path]) -> Iterator[Row]:
    cases = read_lines(CASES / "capture.jsonl")
    yield "Precision", rate(case["capture"] for case in cases if find_requests(case["text"]))
    yield "Recall", rate(find_requests(case["text"]) for case in cases if case["capture"])
    if prompts := [line for shelf in shelves for line in read_lines(shelf / "prompts.jsonl")]:
        yield "Fires on recall prompts", rate(find_requests(line["text"]) for line in prompts)


def kind_of(existing: str, staged: str, closeness: Closeness | None) -> str:
    likeness = compare(existing, staged, closeness)
    return likeness.kind if likeness else "neither"


def pair_rows(modes: Modes, filler: list[Sample]) -> Iterator[Row]:
    """With `filler`, each existing note is set in the middle of a long one on other subjects."""
    pairs = read_lines(CASES / "pairs.jsonl")
    halves = ["\n\n".join(note.text for note in filler[start::2]) for start in (0, 1)]
    for split, (mode, closeness) in itertools.product(("test", "fit"), modes.items()):
        results = []
        for pair in (pair for pair in pairs if pair["split"] == split):
            old, new = (
                "{description}\n\n{body}".format(**pair[side]) for side in ("existing", "staged")
            )
            if filler:
                old = "\n\n".join(("Project notes", halves[0], old, halves[1]))
            results.append((pair["label"], kind_of(old, new, closeness)))
        for name, kinds in (*((kind, (kind,)) for kind in KINDS), ("either", KINDS)):
            precision = rate(label in kinds for label, found in results if found in kinds)
            recall = rate(found in kinds for label, found in results if label in kinds)
            yield split, mode, name, precision, recall


def neighbours(notes: list[Sample], closeness: Closeness) -> Iterator[tuple[Sample, Sample]]:
    """Each note with those nearest to it, where a false finding is likeliest."""
    for note in notes:
        others = [(closeness(note.description, o.description), o) for o in notes if o is not note]
        others.sort(key=lambda scored: -scored[0])
        yield from ((other, note) for _, other in others[:NEIGHBOURS])


def distinct_rows(
    folders: dict[str, list[Sample]], closeness: Closeness, modes: Modes
) -> Iterator[Row]:
    for name, notes in folders.items():
        pairs = list(neighbours(notes, closeness))
        for mode, judge in modes.items():
            found = [kind_of(old.text, new.text, judge) for old, new in pairs]
            yield name, mode, *(rate(each == kind for each in found) for kind in KINDS)


def wording_rows(folders: dict[str, list[Sample]], closeness: Closeness) -> Iterator[Row]:
    """How often notes are flagged as they are, and with another folder's fact put at their end."""
    facts = [note.description + "." for note in folders["examples"]]
    for name, notes in folders.items():
        planted = [
            fact in buried_facts(note.description, note.cues, f"{note.body}\n\n{fact}", closeness)
            for note, fact in zip(notes, itertools.cycle(facts))
            if name != "examples"
        ]
        yield (
            name,
            rate(denied_name_words(note.name, note.body) for note in notes),
            rate(buried_facts(note.description, note.cues, note.body, closeness) for note in notes),
            rate(planted),
        )


def report(data: Path | None) -> None:
    shelves, model = folders(data) if data else [], model_folder(CACHE, "")
    profile = read_profile(model)
    if profile is None:
        raise SystemExit(f"no model in {model}; set ORRERY_CACHE to the folder that holds it")
    closeness = Encoder(model, profile).comparer()
    modes: Modes = {"model": closeness, "words only": None}
    notes = {
        "examples": read_notes(ROOT / "examples" / "notes"),
        "cases": read_notes(CASES / "notes"),
        **{shelf.name: read_notes(shelf / "notes") for shelf in shelves},
    }
    print_table("Capture (not held out)", ("Measure", "Result"), capture_rows(shelves))
    for title, filler in (
        ("Duplicates and contradictions (thresholds chosen on fit)", []),
        ("The same, inside a long note", notes["examples"]),
    ):
        header = ("Split", "Mode", "Kind", "Precision", "Recall")
        print_table(title, header, pair_rows(modes, filler))
    print_table(
        f"Findings between each note and its {NEIGHBOURS} nearest",
        ("Notes", "Mode", "Duplicate", "Contradiction"),
        distinct_rows(notes, closeness, modes),
    )
    print_table(
        "Wording (not held out)",
        ("Notes", "Denied name", "Buried fact", "Planted paragraph found"),
        wording_rows(notes, closeness),
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", type=Path)
    report(parser.parse_args().data)
