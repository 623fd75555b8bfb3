"""The structure of a note's body, as a CommonMark parser sees it."""

import functools
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

_INLINE_LIMIT = 4_000  # the parser's time grows with the square of some paragraphs' length
_MARK = "\ufdd0"  # a noncharacter, which no text holds
_MARKED_COMMENT = re.compile(f"<!--{_MARK}(\\d+){_MARK}")
_EMBEDDED_FILE = re.compile(
    r"data:[\w/+.;=-]{0,100};base64,[\w+/=%-]{40,}+(?:\n[ \t]*[\w+/=]{40,}+)*+"
    r"(?:\n[ \t]*[\w+/=]{1,40}(?=[)\"'>]))?|data:image/[^\s)\"]{200,}",
    re.ASCII,
)


@dataclass
class MarkdownBlock:
    line: int  # its first, counted from 0
    end: int
    kind: str  # heading, paragraph, bullet_list, list_item, table, tr, fence, hr and so on
    depth: int = 0  # these two for a heading
    title: str = ""
    children: list["MarkdownBlock"] = field(default_factory=list)


@functools.cache
def _parser(*, html: bool, tables: bool = False) -> "MarkdownIt":
    from markdown_it import MarkdownIt  # a prompt on unchanged notes never needs it

    parser = MarkdownIt("commonmark", {"html": html}).disable("emphasis")
    if tables:
        parser.enable("table")
    parser.parse("its rules are compiled now, before threads share it")
    parser.core.ruler.enableOnly(["normalize", "block"])  # `_inline` does the rest, on demand
    parser.core.ruler.getRules("")
    return parser


def _inline(parser: "MarkdownIt", text: str, references: dict[str, Any]) -> Iterator["Token"]:
    start = 0
    while start < len(text):
        end = start + _INLINE_LIMIT
        if end < len(text):
            end = text.rfind("\n", start, end) + 1 or end
        yield from parser.inline.parse(text[start:end], parser, references, [])
        start = end


def blocks(body: str) -> list[MarkdownBlock]:
    """List the outermost blocks. A table's children are its rows below the header."""
    root = MarkdownBlock(0, 0, "")
    parents = [root]
    for token in _parser(html=False, tables=True).parse(body):
        kind = token.type.removesuffix("_open")
        if token.type.startswith("tbody"):
            continue
        if token.nesting < 0:
            parents.pop()
        elif kind == "inline":
            parents[-1].title = token.content if parents[-1].kind == "heading" else ""
        else:
            line, end = token.map or (0, 0)
            block = MarkdownBlock(line, end, kind, int(token.tag[1]) if kind == "heading" else 0)
            if kind not in ("thead", "th", "td"):
                parents[-1].children.append(block)
            if token.nesting > 0:
                parents.append(block)
    return root.children


def without_fences(body: str) -> str:
    """Empty the lines of fenced code. Every line keeps its number."""
    if "```" not in body and "~~~" not in body:
        return body
    lines = body.split("\n")
    for token in _parser(html=False).parse(body):
        if token.type == "fence" and token.map:
            start, end = token.map
            lines[start:end] = [""] * (end - start)
    return "\n".join(lines)


def _comment_starts(body: str) -> list[int]:
    """Find the comments. The parser gives no columns, so each `<!--` is made to carry its own."""
    marked = re.sub("<!--", lambda match: f"<!--{_MARK}{match.start()}{_MARK}", body)
    parser, html = _parser(html=True), []
    for token in parser.parse(marked):
        if token.type == "html_block":
            html.append(token.content)
        elif token.type == "inline" and _MARK in token.content:
            spans = _inline(parser, token.content, {})
            html += [span.content for span in spans if span.type == "html_inline"]
    return [int(start) for piece in html for start in _MARKED_COMMENT.findall(piece)]


def without_comments(body: str) -> str:
    """Remove HTML comments outside code. Every line keeps its number."""
    if "-->" not in body:
        return body
    pieces, done = [], 0
    for start in _comment_starts(body):
        if start < done:
            continue
        closing = body.find("-->", start + 2)
        if closing < 0:
            break
        pieces += [body[done:start], "\n" * body.count("\n", start, closing)]
        done = closing + len("-->")
    return "".join(pieces) + body[done:]


def readable(body: str) -> str:
    """Remove comments and the bytes of embedded images. Every line keeps its number."""
    if "data:" in body:
        body = _EMBEDDED_FILE.sub(lambda match: "embedded" + "\n" * match[0].count("\n"), body)
    return without_comments(body)


def linking_text(body: str) -> tuple[str, list[str]]:
    """Of the paragraphs that may hold links: their text outside code, and their links' targets."""
    if "[" not in body:
        return "", []
    parser = _parser(html=False)
    references: dict[str, Any] = {}
    text, targets = [], []
    for token in parser.parse(body, references):
        if token.type != "inline" or "[" not in token.content:
            continue
        for span in _inline(parser, token.content, references):
            if span.type == "link_open":
                targets.append(str(span.attrs["href"]))
            text.append(span.content if span.type in ("text", "text_special") else "\n")
        text.append("\n")
    return "".join(text), targets
