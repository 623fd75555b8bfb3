"""Run a prompts file against a shelf, through the same code as the hook."""

import difflib
import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from orrery.decoding import read_text
from orrery.errors import OrreryError
from orrery.formatter.block import render
from orrery.recall_core.memory import Memory
from orrery.recall_core.query import from_prompt
from orrery.recall_core.slots import Context, recall

_FILE_LIMIT = 20_000_000
_LABELS = {"relevant", "acceptable"}
_SHAPE = '{"text": "…", "relevant": ["note.md"], "acceptable": []}'


@dataclass(frozen=True)
class Case:
    text: str
    relevant: frozenset[int]  # rows
    acceptable: frozenset[int]
    kind: str = ""


def _objects(path: Path) -> Iterator[tuple[str, Any]]:
    """JSON values one after another, however they are spread over lines, or one array of them."""
    text, decoder, at = read_text(path, _FILE_LIMIT), json.JSONDecoder(strict=False), 0
    line, counted_to = 1, 0
    while at < len(text):
        if text[at] in "#/":
            at = text.find("\n", at) + 1 or len(text)
        elif text[at].isspace() or text[at] in "[],\ufeff\x1a":
            at += 1
        else:
            line, counted_to = line + text.count("\n", counted_to, at), at
            try:
                value, at = decoder.raw_decode(text, at)
            except (ValueError, RecursionError) as error:
                raise OrreryError(
                    f"{path}, line {line}: not JSON ({error}). Each line should look like {_SHAPE}."
                ) from None
            yield f"{path}, line {line}", value


def _rows(memory: Memory, names: object, place: str) -> frozenset[int]:
    listed = names if isinstance(names, list) else [names] if names else []
    try:
        return frozenset(memory.find(str(name).strip().replace("\\", "/")) for name in listed)
    except OrreryError as error:
        raise OrreryError(f"{place}: {error}") from None


def read_cases(memory: Memory, path: Path) -> list[Case]:
    cases = []
    for place, value in _objects(path):
        keys = {k.strip().lower(): v for k, v in value.items()} if isinstance(value, dict) else {}
        if not isinstance(keys.get("text"), str):
            raise OrreryError(f'{place}: there is no "text". Each line should look like {_SHAPE}.')
        for key in keys.keys() - _LABELS:
            if meant := difflib.get_close_matches(key, _LABELS - keys.keys(), 1, cutoff=0.75):
                raise OrreryError(f'{place}: "{key}" is not known. Did you mean "{meant[0]}"?')
        labels = (_rows(memory, keys.get(key), place) for key in ("relevant", "acceptable"))
        cases.append(Case(keys["text"], next(labels), next(labels), str(keys.get("kind") or "")))
    if not cases:
        raise OrreryError(f"{path} holds no prompts. Each line should look like {_SHAPE}.")
    return cases


def share(part: int, whole: int) -> float | None:
    return round(part / whole, 4) if whole else None


def evaluate(memory: Memory, cases: list[Case]) -> dict[str, Any]:
    """Found counts direct and lensing hits; false injection counts every slot."""
    misses, false = [], []
    for case in cases:
        found = recall(memory, from_prompt(case.text), Context())
        shown = render(found, memory.scope.settings).recall
        detail = {
            "text": case.text,
            "kind": case.kind,
            "shown": [h.note.name for h in shown.hits()],
        }
        if case.relevant:
            if not case.relevant & {hit.row for hit in shown.direct + shown.lensing}:
                wanted = sorted(memory.corpus.notes[row].name for row in case.relevant)
                misses.append(detail | {"relevant": wanted})
        elif {hit.row for hit in shown.hits()} - case.acceptable:
            false.append(detail)
    positives = sum(bool(case.relevant) for case in cases)
    return {
        "prompts": len(cases),
        "positives": positives,
        "negatives": len(cases) - positives,
        "found": share(positives - len(misses), positives),
        "false_injection": share(len(false), len(cases) - positives),
        "misses": misses,
        "false_injections": false,
    }
