"""A note's whole text as keys and a body, and back: python-frontmatter with a lenient handler."""

import re
from collections.abc import Mapping
from typing import Any

import frontmatter
from frontmatter.default_handlers import BaseHandler

from orrery.core.decoding import unix_lines
from orrery.notes import editing, header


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
        return editing.add_keys("---\n---\n", metadata)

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


def compose(values: Mapping[str, editing.Value], body: str) -> str:
    """The text of a new note. A user's own note is never rewritten this way; see `editing`."""
    post = frontmatter.Post(body)
    post.metadata.update(values)
    return frontmatter.dumps(post, _HANDLER)
