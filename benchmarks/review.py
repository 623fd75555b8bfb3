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
from orrery.capture.moments import correction_in, stands_alone
from orrery.capture.requests import find_requests
from orrery.core.transcripts import (
    Utterance,
    rows_of,
)
from orrery.hosts.claude.rows import ClaudeTranscripts
from orrery.notes.note import parse_note
from orrery.review.likeness import compare
from orrery.text.encoder import Encoder, model_folder, read_profile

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


def real_capture_rows(sessions: Path) -> Iterator[Row]:
    """The labels name prompts by the ids of their rows. The patterns never saw the test half."""
    labels = json.loads((CASES / "capture_labels.json").read_bytes())
    reader = ClaudeTranscripts()
    rows = (row for path in sessions.glob("*/*.jsonl") for row in rows_of(reader, str(path)))
    texts = {row.id[:13]: row.text for row in rows if isinstance(row, Utterance)}
    for split, half in labels.items():
        prompts = [id_ for id_ in half["keep"] + half["other"] if id_ in texts]
        staged = {id_ for id_ in prompts if any(map(stands_alone, find_requests(texts[id_])))}
        asked = {id_ for id_ in prompts if find_requests(texts[id_]) or correction_in(texts[id_])}
        for how, fired in (("staged", staged), ("staged, or the model is asked", asked)):
            precision = rate(id_ in half["keep"] for id_ in fired)
            recall = rate(id_ in fired for id_ in half["keep"])
            yield split, how, rate(id_ in fired for id_ in prompts), precision, recall


def report(data: Path | None, sessions: Path | None) -> None:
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
    if sessions:
        header = ("Split", "What", "Of all prompts", "Precision", "Recall")
        print_table("Capture on real prompts", header, real_capture_rows(sessions))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", type=Path)
    parser.add_argument("--sessions", type=Path, help="a folder of transcripts for each project")
    options = parser.parse_args()
    report(options.data, options.sessions)
