"""What a note points at: other notes, and files of the project."""

import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import unquote

from orrery.notes.header import as_list

EDGE_KINDS = ("depends_on", "supersedes", "conflicts_with")

_FENCE = re.compile(r"^ {0,3}(```|~~~).*?(?:^ {0,3}\1|\Z)", re.MULTILINE | re.DOTALL)
_CODE_SPAN = re.compile(r"`[^`\n]{1,200}`")
_WIKILINK = re.compile(r"\[\[([^\[\]\n]{1,200})\]\]")
_MARKDOWN_LINK = re.compile(r"\]\(<?([^():\n#<>]{1,300}\.md)>?(?:#[^)\n]{0,100})?\)", re.IGNORECASE)
_EDGES_SECTION = re.compile(r"^#{1,6} *edges:? *$(.*?)(?=^#|\Z)", re.I | re.M | re.S)
_EDGE_ITEM = re.compile(
    r"^ *[-*+] +\**(depends[ _-]on|supersedes|conflicts[ _-]with)[*:]* +(.{1,400})$", re.I | re.M
)
_WHY = re.compile(r" *[—–] *| --? |: ")
_ADDRESS = re.compile(r"(?<![a-z])[a-z]{2,10}://\S+")
_FILE = re.compile(
    r"(?<![\w@%$*?{}<>~/\\.:\]-])(?:\./)?"
    r"((?:[\w.@-]{1,80}/){0,12}(?:[\w.-]{1,80}\.[A-Za-z]\w{0,9}|(?:Docker|Make|[Jj]ust)file)"
    r"|(?:[\w.@-]{1,80}/){1,12}[\w-]{1,80})"
    r"(?![\w*?{<\[/-]|\.[\w*{])",
    re.ASCII,
)
# CJK prose has no spaces, so a name in such a script needs backticks or an ASCII folder before it.
_WIDE_FILE = re.compile(
    r"(?:(?<=`)|(?<![A-Za-z0-9_@%$*?{}<>~/\\.:-])(?=[A-Za-z0-9_-]{1,80}/))"
    r"((?:[\w.-]{1,80}/){0,12}[\w.-]{1,80}\.[A-Za-z][A-Za-z0-9]{0,9})(?![A-Za-z0-9_*?/-])"
)
_LIMIT = 200


def link_key(target: str) -> str:
    """The form in which names, stems and link targets compare equal."""
    target = target.strip(" `[]").casefold().removesuffix(".md")
    return re.sub(r"[-_\s]+", "-", target)


def without_fences(body: str) -> str:
    return _FENCE.sub("", body)


def _target(text: str) -> str:
    if match := _MARKDOWN_LINK.search(text):
        return unquote(match[1])
    return re.split(r"[|#]", text.strip(" `[]*"))[0].strip()


def find_links(body: str) -> list[str]:
    prose = _CODE_SPAN.sub("", without_fences(body))
    targets = [
        *map(_target, _WIKILINK.findall(prose)),
        *map(unquote, _MARKDOWN_LINK.findall(prose)),
    ]
    return list(dict.fromkeys(filter(None, targets)))[:_LIMIT]


def find_edges(keys: Mapping[str, Any], body: str) -> list[tuple[str, str]]:
    """Pairs of kind and target, from frontmatter and from the list under an Edges heading."""
    edges = [(kind, _target(t)) for kind in EDGE_KINDS for t in as_list(keys.get(kind), ",")]
    for section in _EDGES_SECTION.findall(without_fences(body)):
        for kind, rest in _EDGE_ITEM.findall(section):
            edges.append((re.sub("[ -]", "_", kind.lower()), _target(_WHY.split(rest)[0])))
    return list(dict.fromkeys(edge for edge in edges if edge[1]))[:_LIMIT]


def find_files(text: str) -> list[str]:
    """Whatever has the shape of a relative path; no addresses, globs or placeholders."""
    text = _ADDRESS.sub(" ", text)
    wide = [] if text.isascii() else _WIDE_FILE.findall(text)
    found = [*_FILE.findall(text), *(path for path in wide if not path.isascii())]
    return list(dict.fromkeys(path for path in found if ".." not in path))[:_LIMIT]
