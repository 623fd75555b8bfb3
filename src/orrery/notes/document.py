"""A note's text as keys and a body: read it, write a new one, or change a few of its lines."""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any

import frontmatter
from frontmatter.default_handlers import BaseHandler

from orrery.core.decoding import unix_lines
from orrery.core.errors import OrreryError
from orrery.notes import header
from orrery.notes.header import KeyLines, entries, lines_of, split

Value = str | Sequence[str] | None

# What every YAML reader takes for this very string, and not for a number, date or switch.
_PLAIN = re.compile(r"[^\W\d][\w ./()+-]*(?<! )|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_TYPED = re.compile(r"(?i)true|false|yes|no|on|off|null|y|n")
_UNSAFE = re.compile("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")


class LenientYaml(BaseHandler):
    """Reads headers that are not quite YAML, and writes values that every reader takes as text."""

    FM_BOUNDARY = re.compile(r"^---\s*$", re.MULTILINE)

    def detect(self, text: str) -> bool:
        return bool(header.split(text).opening)

    def split(self, text: str) -> tuple[str, str]:
        parts = header.split(text)
        return header.all_keys(parts), parts.body

    def load(self, fm: str) -> dict[str, Any]:
        return header.parse(fm)

    def export(self, metadata: dict[str, Any], **_: object) -> str:
        return add_keys("---\n---\n", metadata)

    def format(self, post: frontmatter.Post, **_: object) -> str:
        return f"{self.export(post.metadata)}\n{post.content.rstrip()}\n"


_HANDLER = LenientYaml()


def keys_and_body(text: str) -> tuple[dict[str, Any], str]:
    text = unix_lines(text)
    if not _HANDLER.detect(text):
        return {}, text.strip("\n").rstrip()
    keys, body = frontmatter.parse(text, handler=_HANDLER)
    # The library strips the first line's indentation, which in Markdown makes it code.
    before = text.rstrip().removesuffix(body)
    return keys, before.rpartition("\n")[2] + body if body else ""


def text_by_lines(text: str) -> str:
    """What a note says, with empty lines in the place of its keys, so that lines can be counted."""
    parts = header.split(text)
    if not parts.opening:
        return text
    stray = "".join(f"{line}\n" for line in header.stray_prose(parts.header))
    return "\n" * parts.opening.count("\n") + stray + "\n" + parts.body


def compose(values: Mapping[str, Value], body: str) -> str:
    """The text of a new note. A user's own note is never rewritten this way; see `editing`."""
    post = frontmatter.Post(body)
    post.metadata.update(values)
    return frontmatter.dumps(post, _HANDLER)


class UneditableError(OrreryError):
    pass


def _scalar(value: str) -> str:
    value = " ".join(value.split())
    if _PLAIN.fullmatch(value) and not _TYPED.fullmatch(value):
        return value
    return _UNSAFE.sub(lambda m: f"\\u{ord(m[0]):04x}", json.dumps(value, ensure_ascii=False))


def _render(key: str, value: Value, indent: str, newline: str) -> list[str]:
    if not value:
        return []
    if key == "always" and value in ("true", "false"):  # the one key that is meant as a switch
        return [f"{indent}{key}: {value}{newline}"]
    if isinstance(value, str):
        return [f"{indent}{key}: {_scalar(value)}{newline}"]
    return [f"{indent}{key}:{newline}", *(f"{indent}  - {_scalar(v)}{newline}" for v in value)]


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
