"""Our plain-text answers as Markdown in which users' text stays text."""

import re

_SPECIAL = re.compile(r"[\\`*_\[\]<>#|~&!]|(?<=^\d)\.|(?<=^\d\d)\.|^[-+=]|(?<=:)/|@")
_HEADING = re.compile(r"\[\w+\] |\d+\. |Past sessions$")
_OUR_COMMAND = re.compile(r"(`(?:orrery |/memory_)[^`]*`)")
_NO_BREAK_SPACE = "\u00a0"  # four plain spaces would begin a code block


def _line(line: str) -> str:
    text = line.lstrip(" ")
    indentation = _NO_BREAK_SPACE * (len(line) - len(text))
    is_quoted = text.startswith(("│", ">"))
    parts = [text] if is_quoted else _OUR_COMMAND.split(text)
    parts[::2] = [_SPECIAL.sub(r"\\\g<0>", part) for part in parts[::2]]
    if _HEADING.match(line):
        return f"**{''.join(parts).rstrip()}**"
    return indentation + "".join(parts)


def as_markdown(text: str) -> str:
    return "\n".join(map(_line, text.split("\n")))
