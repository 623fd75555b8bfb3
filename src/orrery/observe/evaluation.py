"""Run a prompts file against a shelf, through the same code as the hook."""

import difflib
from dataclasses import dataclass
from pathlib import Path
from typing import TypedDict

import orjson

from orrery.core.decoding import read_text
from orrery.core.errors import OrreryError
from orrery.core.host import Host
from orrery.core.serializing import parse_foreign_json
from orrery.formatter.block import render
from orrery.index.corpus import Corpus
from orrery.recall_core.choosing import WindowState
from orrery.recall_core.pipeline import recall
from orrery.recall_core.query import from_prompt
from orrery.recall_core.snapshot import Snapshot

_FILE_LIMIT = 20_000_000
_LABELS = {"relevant", "acceptable"}
_SHAPE = '{"text": "…", "relevant": ["note.md"], "acceptable": []}'


@dataclass(frozen=True)
class Case:
    text: str
    relevant: frozenset[int]  # rows
    acceptable: frozenset[int]
    kind: str = ""


class Evaluation(TypedDict):
    prompts: int
    positives: int
    negatives: int
    found: float | None
    reached: float | None
    false_injection: float | None
    chatter: float | None
    leads: int
    misses: list[dict[str, object]]
    false_injections: list[dict[str, object]]


def _rows(corpus: Corpus, folder: Path, names: object) -> frozenset[int]:
    if not names:
        return frozenset()
    listed = names if isinstance(names, list) else [names]
    return frozenset(corpus.find(str(name).strip().replace("\\", "/"), folder) for name in listed)


def _read_case(corpus: Corpus, folder: Path, line: str) -> Case:
    try:
        value = parse_foreign_json(line.encode())
    except orjson.JSONDecodeError as error:
        raise OrreryError(f"not JSON ({error.msg}). Each line should look like {_SHAPE}.") from None
    keys = {k.strip().lower(): v for k, v in value.items()} if isinstance(value, dict) else {}
    if not isinstance(keys.get("text"), str):
        raise OrreryError(
            f'there is no "text" that is a string. Each line should look like {_SHAPE}.'
        )
    for key in keys.keys() - _LABELS:
        if meant := difflib.get_close_matches(key, _LABELS - keys.keys(), 1, cutoff=0.75):
            raise OrreryError(f'"{key}" is not known. Did you mean "{meant[0]}"?')
    relevant = _rows(corpus, folder, keys.get("relevant"))
    acceptable = _rows(corpus, folder, keys.get("acceptable"))
    return Case(keys["text"], relevant, acceptable, str(keys.get("kind") or ""))


def read_cases(corpus: Corpus, folder: Path, path: Path) -> list[Case]:
    """From JSON Lines. A note may be named by a path from `folder`."""
    cases = []
    for number, line in enumerate(read_text(path, _FILE_LIMIT).split("\n"), 1):
        if line.strip():
            try:
                cases.append(_read_case(corpus, folder, line))
            except OrreryError as error:
                raise OrreryError(f"{path}, line {number}: ", error.message) from None
    if not cases:
        raise OrreryError(f"{path} holds no prompts. Each line should look like {_SHAPE}.")
    return cases


def share(part: int, whole: int) -> float | None:
    return round(part / whole, 4) if whole else None


def evaluate(snapshot: Snapshot, host: Host, cases: list[Case]) -> Evaluation:
    """Found counts direct and lensing hits, and false injection every slot. Reached and chatter
    are the same with the leads counted too."""
    reached = chatter = lead_count = 0
    misses, false = [], []
    for case in cases:
        found = recall(snapshot, from_prompt(host.read_prompt(case.text).words), WindowState())
        shown = render(found, snapshot.settings).recall
        detail: dict[str, object] = {
            "text": case.text,
            "kind": case.kind,
            "shown": [h.note.name for h in shown.hits()],
            "leads": [hit.note.name for hit in shown.leads],
        }
        lead_count += len(shown.leads)
        offered = {hit.note_row for hit in shown.hits() + shown.leads}
        if case.relevant & offered:
            reached += 1
        elif not case.relevant and offered - case.acceptable:
            chatter += 1
        if case.relevant:
            if not case.relevant & {hit.note_row for hit in shown.direct + shown.lensing}:
                wanted = sorted(snapshot.corpus.notes[row].name for row in case.relevant)
                misses.append(detail | {"relevant": wanted})
        elif {hit.note_row for hit in shown.hits()} - case.acceptable:
            false.append(detail)
    positives = sum(bool(case.relevant) for case in cases)
    return {
        "prompts": len(cases),
        "positives": positives,
        "negatives": len(cases) - positives,
        "found": share(positives - len(misses), positives),
        "false_injection": share(len(false), len(cases) - positives),
        "reached": share(reached, positives),
        "chatter": share(chatter, len(cases) - positives),
        "leads": lead_count,
        "misses": misses,
        "false_injections": false,
    }
