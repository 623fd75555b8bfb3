"""Read text files as people save them, or say why not. Nothing is ever guessed."""

from dataclasses import dataclass
from pathlib import Path

from orrery.core.errors import OrreryError


@dataclass(frozen=True)
class Decoded:
    """A file's text, with what it takes to write it back byte for byte."""

    text: str
    mark: bytes = b""
    encoding: str = "utf-8"

    def encode(self, text: str) -> bytes:
        return self.mark + text.encode(self.encoding)


def decode(data: bytes) -> Decoded:
    """Decode as UTF-8, unless a byte order mark says otherwise. Raises with the cause."""
    from bs4.dammit import EncodingDetector  # slow to import, and most starts decode nothing

    unmarked, marked_as = EncodingDetector.strip_byte_order_mark(data)
    mark = data.removesuffix(unmarked)
    encoding = marked_as or "utf-8"
    try:
        text = unmarked.decode(encoding)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise OrreryError(
            f"not valid {encoding.upper()} at line {line}; save it as UTF-8"
        ) from None
    if "\0" in text:
        raise OrreryError("binary, or UTF-16 without a byte order mark; save it as UTF-8")
    return Decoded(text, mark, encoding)


def unix_lines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_file(path: Path, limit: int) -> bytes:
    """Read a file of at most `limit` bytes, or raise with the cause."""
    try:
        with path.open("rb") as stream:
            data = stream.read(limit + 1)
    except OSError as error:
        raise OrreryError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    if len(data) > limit:
        raise OrreryError(f"{path} is over the limit of {limit:,} bytes; split it.")
    return data


def read_text(path: Path, limit: int) -> str:
    """The text of a file of at most `limit` bytes, with plain line ends."""
    data = read_file(path, limit)
    try:
        return unix_lines(decode(data).text)
    except OrreryError as error:
        raise OrreryError(f"{path} is {error}.") from None
