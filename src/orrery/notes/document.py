"""A note's text as keys and a body: read it, write a new one, or change a few of its lines."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from orrery.core.decoding import unix_lines
from orrery.core.errors import OrreryError
from orrery.notes import header
from orrery.notes.header import KeyLines, entries, lines_of, split
from orrery.notes.rule_keys import PATTERN_KEYS

Value = str | Sequence[str] | None


class UneditableError(OrreryError):
    """The header has a form to which lines cannot be added."""


def keys_and_body(text: str) -> tuple[dict[str, Any], str]:
    """Read a note. The body keeps its first line's indentation, which in Markdown makes code."""
    parts = split(unix_lines(text))
    if not parts.opening:
        return {}, parts.body.strip("\n").rstrip()
    return header.parse(header.all_keys(parts)), re.sub(r"\A\s*\n", "", parts.body).rstrip()


def text_by_lines(text: str) -> str:
    """What a note says, with empty lines in the place of its keys, so that lines can be counted."""
    parts = split(text)
    if not parts.opening:
        return text
    stray = "".join(f"{line}\n" for line in header.stray_prose(parts.header))
    return "\n" * parts.opening.count("\n") + stray + "\n" + parts.body


def _to_write(values: Mapping[str, Value]) -> dict[str, object]:
    """Leave out empty values, and give switches and regular expressions their types."""
    from orrery.notes import yaml_text

    kept: dict[str, object] = {key: value for key, value in values.items() if value}
    for key in ("always", "finish"):
        if kept.get(key) in ("true", "false"):
            kept[key] = kept[key] == "true"
    for key in PATTERN_KEYS:
        if isinstance(kept.get(key), str):
            kept[key] = yaml_text.Pattern(kept[key])
    return kept


def compose(values: Mapping[str, Value], body: str) -> str:
    """Return the text of a new note. A note that exists is only changed line by line."""
    from orrery.notes import yaml_text

    return yaml_text.dump_note(_to_write(values), body)


def _render(key: str, value: Value, indent: str, newline: str) -> list[str]:
    from orrery.notes import yaml_text

    if not value:
        return []
    lines = yaml_text.dump(_to_write({key: value})).split("\n")
    return [indent + line + newline for line in lines]


def newline_of(text: str) -> str:
    return "\r\n" if text.partition("\n")[0].endswith("\r") else "\n"


def _places(lines: list[str], key: str) -> list[KeyLines]:
    top = entries(lines)
    nested = [e for m in top if m.key == "metadata" for e in entries(lines, m.start + 1, m.end)]
    return [entry for entry in (*top, *nested) if entry.key == key]


def add_keys(text: str, values: Mapping[str, Value]) -> str:
    """Insert lines at the end of the frontmatter, making one if need be."""
    parts, newline = split(text), newline_of(text)
    top = entries(lines_of(parts.header))
    indent = top[0].indent if top else ""
    added = "".join(line for k, v in values.items() for line in _render(k, v, indent, newline))
    if not added:
        return text
    if parts.header.lstrip().startswith("{"):
        raise UneditableError("Lines cannot be added to a frontmatter in braces. Edit it by hand.")
    rule = f"---{newline}"
    return (parts.opening or rule) + parts.header + added + (parts.closing or rule) + parts.body


def set_keys(text: str, values: Mapping[str, Value]) -> str:
    """Replace each key where it stands, at the top or under `metadata`; None removes it."""
    parts, newline = split(text), newline_of(text)
    lines, missing = lines_of(parts.header), {}
    for key, value in values.items():
        found = _places(lines, key)
        if not found:
            missing[key] = value
        for entry in sorted(found, key=lambda entry: -entry.start):
            lines[entry.start : entry.end] = _render(key, value, entry.indent, newline)
    return add_keys(parts.opening + "".join(lines) + parts.closing + parts.body, missing)


def set_body(text: str, body: str) -> str:
    """Replace the body. Lines that stay keep their own ends, and new ones take the file's."""
    parts, newline = split(text), newline_of(text)
    old = parts.body.lstrip("\r\n")
    if unix_lines(old).rstrip() == body.rstrip():
        return text
    ends = {line.rstrip("\r\n"): line for line in lines_of(old) if line.endswith("\n")}
    new = "".join(ends.get(line, line + newline) for line in body.rstrip().split("\n"))
    closing = parts.closing if parts.closing[-1:] in ("", "\n") else parts.closing + newline
    return parts.opening + parts.header + closing + parts.body.removesuffix(old) + new
