"""Make users' text safe to print."""

import re

# Controls (escape codes among them), direction overrides, halves of surrogate pairs, and the tag
# characters, which a model can read and a person cannot see.
_UNPRINTABLE = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\U000e0000-\U000e007f]"
)


def printable(text: str) -> str:
    """Replace the characters that could hide text or steer a terminal."""
    return _UNPRINTABLE.sub("\ufffd", text.replace("\r\n", "\n"))


def clip(text: str, limit: int) -> str:
    """Cut a text to `limit` characters, ending in … if it was longer."""
    return text if len(text) <= limit else text[: max(limit - 1, 0)].rstrip() + "…"


def one_line(text: str, limit: int = 200) -> str:
    """Make one printable line of at most `limit` characters."""
    return clip(printable(" ".join(text[: limit * 8].split())), limit)


def indent(text: str, prefix: str) -> str:
    """Prefix every line, by any of Unicode's line ends, so none can pose as our own."""
    return "\n".join((prefix + printable(line)).rstrip() for line in text.splitlines())


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
