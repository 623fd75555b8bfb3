"""Find a note's header (its frontmatter) and read it as its author meant, valid YAML or not."""

import re
import textwrap
from dataclasses import dataclass
from typing import Any

_OPENING = re.compile(r"(?:[\s\ufeff]|(?><!--[\s\S]*?-->))*?^\ufeff*---[ \t]*\r?\n", re.MULTILINE)
_CLOSING = re.compile(r"^(?:---|\.\.\.)[ \t]*(?:\r?\n|\Z)", re.MULTILINE)
_KEY = re.compile(r"""([ \t]*)["']?(\w[\w.-]*(?: \w[\w.-]*){0,3})["']?[ \t]*[:：](?!//)""")
_LINE = re.compile(r"[^\n]*\n|[^\n]+")
_HEADER_LIMIT = 65_536
_PROSE_KEYS = ("description", "summary", "title", "source_ref", "quote")
_NAMING_KEYS = ("name", "description", "summary", "title")
_GLOB_KEYS = ("paths", "globs", "if_branch", "if_edited", "unless_edited")
_OWN_KEYS = frozenset(
    """type cues aliases tags tag keywords salience metadata commands paths globs enforce always
    alwaysapply depends_on supersedes conflicts_with source_type source_ref captured_at tools
    finish if_branch if_contains unless_contains if_edited unless_edited unless_ran
    """.split()  # noqa: SIM905
)
_SENTENCE_WORDS = 4
_SENTENCE_BYTES = 24


@dataclass(frozen=True)
class Parts:
    """Four pieces whose concatenation is the text; the first three are empty without a header."""

    opening: str
    header: str
    closing: str
    body: str


@dataclass(frozen=True)
class KeyLines:
    """One key with its value, as a range of the header's lines."""

    key: str
    indent: str
    start: int
    end: int


def lines_of(text: str) -> list[str]:
    """Lines with their ends. `str.splitlines` would also cut at form feeds and the like."""
    return _LINE.findall(text)


def split(text: str) -> Parts:
    """Find a note's header. Some tools put a header of theirs before the note's own. It counts
    among the `opening`."""
    first = _split_once(text)
    second = _split_once(first.body) if first.opening else first
    if not any(entry.key in _NAMING_KEYS for entry in entries(lines_of(second.header))):
        return first
    opening = first.opening + first.header + first.closing + second.opening
    return Parts(opening, second.header, second.closing, second.body)


def all_keys(parts: Parts) -> str:
    """The lines of both headers, if there are two. Of a key that both have, the later counts."""
    return _split_once(parts.opening).header + parts.header


def _is_prose(lines: list[str], entry: KeyLines) -> bool:
    text = "".join(lines[entry.start : entry.end]).strip()
    value = _KEY.sub("", text, count=1)
    is_wide_sentence = not value.isascii() and len(value.encode()) >= _SENTENCE_BYTES
    return text[0].isupper() or len(value.split()) >= _SENTENCE_WORDS or is_wide_sentence


def stray_prose(header: str) -> list[str]:
    """Return a header's lines with the real keys left empty. Two rules around a heading or
    "Warning: …" look like a header too."""
    lines = lines_of(header)
    found = entries(lines)
    if any(entry.key in _NAMING_KEYS for entry in found):
        return [""] * len(lines)
    kept = [line.rstrip("\n") for line in lines]
    for entry in found:
        if entry.key in _OWN_KEYS or not _is_prose(lines, entry):
            kept[entry.start : entry.end] = [""] * (entry.end - entry.start)
    return kept


def _split_once(text: str) -> Parts:
    opening = _OPENING.match(text, 0, 1_000)
    closing = opening and _CLOSING.search(text, opening.end())
    if opening and closing and closing.start() <= _HEADER_LIMIT:
        header = text[opening.end() : closing.start()]
        meaningful = [line for line in lines_of(header) if line.strip()[:1] not in ("", "#")]
        # Otherwise the dashes are horizontal rules around prose.
        if not meaningful or _KEY.match(meaningful[0]) or meaningful[0].startswith("{"):
            return Parts(opening[0], header, closing[0], text[closing.end() :])
    return Parts("", "", "", text)


def entries(lines: list[str], start: int = 0, end: int | None = None) -> list[KeyLines]:
    """The keys of the outermost level in `lines[start:end]`."""
    found: list[KeyLines] = []
    for number in range(start, len(lines) if end is None else end):
        line, match = lines[number], _KEY.match(lines[number])
        if match and (not found or len(match[1]) <= len(found[0].indent)):
            found.append(KeyLines(_normal_key(match[2]), match[1], number, number + 1))
        elif found and line.strip()[:1] not in ("", "#"):
            last = found[-1]
            found[-1] = KeyLines(last.key, last.indent, last.start, number + 1)
    return found


def _normal_key(key: str) -> str:
    return key.lower().replace("-", "_").replace(" ", "_")


def _load(text: str) -> Any:
    from orrery.notes import yaml_text

    return yaml_text.load(text)


def _unquote(text: str) -> str:
    whole = len(text) > 1 and text[0] == text[-1] and text[0] in "\"'"
    return text[1:-1] if whole else text


def _value(lines: list[str], entry: KeyLines, parsed: dict[str, Any]) -> Any:
    first = _KEY.sub("", lines[entry.start], count=1).strip()
    rest = [line.strip() for line in lines[entry.start + 1 : entry.end]]
    typed = " ".join(filter(None, [first, *rest]))
    if entry.key in parsed:
        value = parsed[entry.key]
    else:
        below = textwrap.indent("".join(lines[entry.start + 1 : entry.end]).expandtabs(2), " ")
        alone = _load(f"k: {first}\n{below}")
        value = alone.get("k") if isinstance(alone, dict) else None
    if entry.key in _PROSE_KEYS and typed:
        marked = re.match(r"""["']|[|>][-+\d]*(?:\s|$)|[*&]\w""", typed)
        return value if marked and isinstance(value, str) else _unquote(typed)
    # An unquoted pattern such as [Ff]ixup or "issue #1" is neither a list nor a comment.
    is_listed = typed.startswith(("['", '["'))
    if entry.key.endswith("_contains") and first[:1] not in "'\"|>" and not is_listed:
        return typed
    if entry.key in _GLOB_KEYS and first.startswith("!"):  # an exception, and no YAML tag
        return typed
    if not first and rest and all(line[:1] in ("-", "#", "") for line in rest):
        items = [line[1:].strip() for line in rest if line.startswith("-")]
        has_exception = entry.key in _GLOB_KEYS and any(item.startswith("!") for item in items)
        if entry.key == "cues" or has_exception or not isinstance(value, list):
            return [_list_item(item, prose=entry.key == "cues") for item in items]
    if value is None and typed.startswith("[") and typed.endswith("]"):
        return [_unquote(item.strip()) for item in typed[1:-1].split(",")]
    return _unquote(typed) if value is None else value


def _list_item(item: str, *, prose: bool) -> str:
    quoted = item.startswith(("'", '"'))
    value = _load(item) if quoted or not (prose or item.startswith("!")) else None
    return value if isinstance(value, str) else _unquote(item)


def _mapping(lines: list[str], found: list[KeyLines], parsed: Any) -> dict[str, Any]:
    known = {_normal_key(k): v for k, v in parsed.items()} if isinstance(parsed, dict) else {}
    values = dict(known)
    for entry in found:
        if entry.key == "metadata" and (inner := entries(lines, entry.start + 1, entry.end)):
            values[entry.key] = _mapping(lines, inner, known.get("metadata"))
        else:
            values[entry.key] = _value(lines, entry, known)
    return values


def parse(header: str) -> dict[str, Any]:
    """The header's keys in lower case, with those under `metadata` lifted to the top."""
    lines = lines_of(header)
    values = _mapping(lines, entries(lines), _load(header))
    inner = values.pop("metadata", None)
    lifted = {_normal_key(k): v for k, v in inner.items()} if isinstance(inner, dict) else {}
    return lifted | {key: value for key, value in values.items() if value or key not in lifted}


def as_text(value: Any) -> str:
    """Make one line of any value of a key; empty for one that is no text."""
    if isinstance(value, list):
        value = ", ".join(item for item in value[:20] if isinstance(item, str))
    if not isinstance(value, str) or value in ("null", "Null", "NULL", "~"):
        return ""
    # YAML can spell half a surrogate pair, and this is where it would enter.
    return " ".join(value[:4_000].encode("utf-8", "replace").decode().split())


def as_list(value: Any, separators: str = "") -> list[str]:
    """Distinct, non-empty strings from a list, or from one string cut at `separators`."""
    if isinstance(value, str):
        value = re.split(f"[{separators}]", value) if separators else [value]
    if not isinstance(value, list):
        return []
    items: list[str] = []
    for item in value[:100]:
        for _ in range(2):  # YAML reads [[name]] as nested lists
            item = item[0] if isinstance(item, list) and item else item  # noqa: PLW2901
        text = as_text(item) if isinstance(item, str) else ""
        # In [甲，乙] YAML sees one item.
        items += map(str.strip, re.split("[，、]", text)) if "，" in separators else [text]
    return list(dict.fromkeys(filter(None, items)))
