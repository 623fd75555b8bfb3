"""What a note points at: other notes, and files of the project."""

import re
import unicodedata
from collections.abc import Mapping
from typing import Any
from urllib.parse import unquote

from orrery.notes.header import as_list
from orrery.notes.markdown import linking_text, without_fences

EDGE_KINDS = ("depends_on", "supersedes", "conflicts_with")
NOTE_SUFFIXES = (".md", ".mdc", ".markdown")

WIKILINK = re.compile(r"\[\[(?! [^\]]* \]\])([^\[\]\n]{1,200})\]\]")  # `[[ x ]]` is a shell's test
_ATTACHMENT = re.compile(
    r"(?i)\.(?:png|jpe?g|gif|svg|webp|avif|bmp|pdf|mp[34]|m4a|wav|ogg|flac|mov|mkv|webm|canvas"
    r"|base|excalidraw|zip|csv|xlsx?|docx?|pptx?)$"
)
# The parser does not take a target with spaces in it, but people write them.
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
    # macOS stores a file's name decomposed, and keyboards type it composed.
    target = unicodedata.normalize("NFC", target.strip(" `[]")).casefold()
    if target.endswith(NOTE_SUFFIXES):
        target = target.rpartition(".")[0]
    return re.sub(r"[-_\s]+", "-", target)


def without_links(text: str) -> str:
    """Remove the targets of links, whose words and numbers state nothing."""
    return re.sub(r"\[\[[^\[\]\n]{1,200}\]\]|(?<=\])\([^()\n]{1,500}\)", "", text)


def target_in(text: str) -> str:
    """Return the note that a Markdown link or a wikilink names."""
    if match := _MARKDOWN_LINK.search(text):
        return unquote(match[1])
    return re.split(r"\\?\||#", text.strip(" `[]*"))[0].strip()


def find_links(body: str) -> list[str]:
    """List the notes that a body links to, outside code."""
    prose, addresses = linking_text(body)
    files = [unquote(address.partition("#")[0]) for address in addresses if ":" not in address]
    targets = [
        *(name for name in map(target_in, WIKILINK.findall(prose)) if not _ATTACHMENT.search(name)),
        *(file for file in files if file.lower().endswith(NOTE_SUFFIXES)),
        *map(unquote, _MARKDOWN_LINK.findall(prose)),
    ]
    return list(dict.fromkeys(filter(None, targets)))[:_LIMIT]


def find_edges(keys: Mapping[str, Any], body: str) -> list[tuple[str, str]]:
    """Pairs of kind and target, from frontmatter and from the list under an Edges heading."""
    edges = [(kind, target_in(t)) for kind in EDGE_KINDS for t in as_list(keys.get(kind), ",")]
    prose = without_fences(body) if _EDGES_SECTION.search(body) else ""
    for section in _EDGES_SECTION.findall(prose):
        for kind, rest in _EDGE_ITEM.findall(section):
            edges.append((re.sub("[ -]", "_", kind.lower()), target_in(_WHY.split(rest)[0])))
    return list(dict.fromkeys(edge for edge in edges if edge[1]))[:_LIMIT]


def find_files(text: str) -> list[str]:
    """Whatever has the shape of a relative path; no addresses, globs or placeholders."""
    words = (word for word in text.split() if "." in word or "/" in word or "file" in word)
    text = _ADDRESS.sub(" ", " ".join(words))
    wide = [] if text.isascii() else _WIDE_FILE.findall(text)
    found = [*_FILE.findall(text), *(path for path in wide if not path.isascii())]
    return list(dict.fromkeys(path for path in found if ".." not in path))[:_LIMIT]
