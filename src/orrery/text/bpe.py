"""Byte-level BPE read from disk.

For the default model the `tokenizers` library takes 1.5 s and 140 MB to load, which a first
prompt cannot wait for. This gives the same ids from two mapped tables; a test holds it to that.
"""

import functools
import itertools
import json
from pathlib import Path
from typing import Any

from orrery.text.table import Table, write_table

_UNMERGEABLE = 1 << 32
_LONGEST_PIECE = 400  # bytes; merging is quadratic, and no word is this long


def _alphabet() -> dict[str, int]:
    """The printable characters that stand for bytes in a byte-level vocabulary."""
    kept = [*range(33, 127), *range(161, 173), *range(174, 256)]
    moved = [byte for byte in range(256) if byte not in kept]
    return {chr(b): b for b in kept} | {chr(256 + i): b for i, b in enumerate(moved)}


def _pair(left: bytes, right: bytes) -> bytes:
    return len(left).to_bytes(2) + left + right


def convert(spec: dict[str, Any], folder: Path) -> bool:
    """Write the tables for a parsed tokenizer.json; False if it is of another kind."""
    try:
        split, byte_level = spec["pre_tokenizer"]["pretokenizers"]
        model, template = spec["model"], spec["post_processor"]
        first, _, last = template["single"]
        ends = [template["special_tokens"][t["SpecialToken"]["id"]]["ids"] for t in (first, last)]
        pattern = split["pattern"]["Regex"]
        if spec["normalizer"] or byte_level["use_regex"] or not model["ignore_merges"]:
            return False
    except (KeyError, TypeError, ValueError):
        return False
    alphabet = _alphabet()

    @functools.cache
    def raw(token: str) -> bytes:
        return bytes(alphabet[character] for character in token)

    write_table(folder / "vocabulary.table", ((raw(t), i) for t, i in model["vocab"].items()))
    merges = enumerate(model["merges"])
    write_table(folder / "merges.table", ((_pair(raw(a), raw(b)), i) for i, (a, b) in merges))
    (folder / "bpe.json").write_text(json.dumps({"pattern": pattern, "ends": ends}))
    return True


class Bpe:
    """Special tokens typed by a user are encoded as the plain text they are."""

    def __init__(self, folder: Path) -> None:
        import regex  # slow to import, and many commands load no model

        spec = json.loads((folder / "bpe.json").read_bytes())
        self._pattern = regex.compile(spec["pattern"])
        self._opening, self._closing = spec["ends"]
        self._vocabulary = Table(folder / "vocabulary.table")
        self._merges = Table(folder / "merges.table")
        self._piece_ids = functools.lru_cache(maxsize=4096)(self._split_piece)

    def __call__(self, text: str, limit: int) -> list[int]:
        ids: list[int] = list(self._opening)
        for match in self._pattern.finditer(text):
            ids += self._piece_ids(match[0].encode("utf-8", "replace")[:_LONGEST_PIECE])
            if len(ids) >= limit:
                break
        return [*ids[: limit - len(self._closing)], *self._closing]

    def _rank(self, left: bytes, right: bytes) -> int:
        rank = self._merges.get(_pair(left, right))
        return _UNMERGEABLE if rank is None else rank

    def _split_piece(self, piece: bytes) -> tuple[int, ...]:
        if (whole := self._vocabulary.get(piece)) is not None:
            return (whole,)
        parts = [bytes([byte]) for byte in piece]
        ranks = [self._rank(*pair) for pair in itertools.pairwise(parts)]
        while ranks and (best := min(ranks)) != _UNMERGEABLE:
            at = ranks.index(best)
            parts[at : at + 2] = [parts[at] + parts[at + 1]]
            del ranks[at]
            for left in (at - 1, at):
                if 0 <= left < len(ranks):
                    ranks[left] = self._rank(parts[left], parts[left + 1])
        return tuple(i for part in parts if (i := self._vocabulary.get(part)) is not None)
