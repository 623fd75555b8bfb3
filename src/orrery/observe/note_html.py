"""A note's Markdown as HTML that can neither run nor fetch anything."""

import functools
import re
from collections.abc import Mapping, Sequence
from typing import Any
from urllib.parse import unquote

from markdown_it import MarkdownIt
from markdown_it.common.utils import escapeHtml
from markdown_it.rules_core import StateCore
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

from orrery.notes.links import WIKILINK, target_in

_LONGEST_PARAGRAPH = 10_000  # a longer one stays plain: parsing can take quadratic time
_HEADINGS_ABOVE = 3  # the page's own
_OUTSIDE = re.compile(r"(?i)https?://|mailto:")


def _wikilink(state: StateInline, silent: bool) -> bool:
    match = WIKILINK.match(state.src, state.pos, state.posMax)
    if not match:
        return False
    if not silent:
        state.push("link_open", "a", 1).attrs = {"href": target_in(match[1])}
        state.push("text", "", 0).content = match[1].rpartition("|")[2]
        state.push("link_close", "a", -1)
    state.pos = match.end()
    return True


def _parse_paragraphs(state: StateCore) -> None:
    for token in state.tokens:
        if token.type.startswith("heading_"):
            token.tag = f"h{min(int(token.tag[1]) + _HEADINGS_ABOVE, 6)}"
        elif token.type in ("th_open", "td_open"):
            token.attrs = {}  # the page's policy forbids style attributes
        elif token.type == "inline" and len(token.content) > _LONGEST_PARAGRAPH:
            token.children = [Token("text", "", 0, content=token.content)]
        elif token.type == "inline":
            token.children = state.md.inline.parse(token.content, state.md, state.env, [])


def _link(_: Any, tokens: Sequence[Token], at: int, __: Any, env: dict[str, Any]) -> str:
    target = str(tokens[at].attrs["href"])
    if _OUTSIDE.match(target):
        return f'<a href="{escapeHtml(target)}" target="_blank" rel="noreferrer">'
    index = env["links"].get(target, env["links"].get(unquote(target.partition("#")[0])))
    if index is None:
        return '<a class="broken" title="No note has this name">'
    return f'<a data-index="{int(index)}">'  # the page gives it that note's address


def _image(_: Any, tokens: Sequence[Token], at: int, *__: Any) -> str:
    return f'<span class="tag">image: {escapeHtml(tokens[at].content)}</span>'


@functools.cache
def _renderer() -> MarkdownIt:
    renderer = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
    renderer.inline.ruler.before("link", "wikilink", _wikilink)
    renderer.core.ruler.at("inline", _parse_paragraphs)
    renderer.add_render_rule("link_open", _link)
    renderer.add_render_rule("image", _image)
    return renderer


def note_html(text: str, links: Mapping[str, int]) -> str:
    """`links` gives, for each target that leads to a note, that note's place on the page."""
    return str(_renderer().render(text, {"links": links}))
