"""The Note, and how bytes become one."""

import errno
import math
import os
import re
import stat
from dataclasses import dataclass, field
from pathlib import Path

from orrery.core.decoding import decode, unix_lines
from orrery.core.errors import OrreryError
from orrery.core.files import digest
from orrery.notes import links, markdown
from orrery.notes.document import keys_and_body, text_by_lines
from orrery.notes.header import as_list, as_text
from orrery.notes.provenance import Provenance, Quotation, read_provenance, read_quotation
from orrery.notes.rule_keys import RuleKeys, Triggers, read_rule_keys

SIZE_LIMIT = 1_000_000
CARD_TYPES = ("concept", "entity")
_CUE_LIMIT = 16
_TAG_KEYS = ("tags", "tag", "keywords")
_SALIENCE = {"high": 0.9, "medium": 0.5, "low": 0.1}
_MERGE_MARKERS = (re.compile(r"^<{7}(?: |$)", re.M), re.compile(r"^>{7}(?: |$)", re.M))


@dataclass(frozen=True, slots=True)
class Note:
    """All of a note but its body, which stays on disk until it is needed."""

    path: str
    revision: str
    name: str
    description: str = ""
    type: str = ""
    cues: tuple[str, ...] = ()
    aliases: tuple[str, ...] = ()
    salience: float = 0.5
    provenance: Provenance = field(default_factory=Provenance)
    session: str = ""  # the session that wrote it, as far as the note says
    links: tuple[str, ...] = ()
    edges: tuple[tuple[str, str], ...] = ()
    files: tuple[str, ...] = ()
    rule: RuleKeys | None = None
    title: str = ""
    tags: tuple[str, ...] = ()
    first_line: int = 1  # of its body
    quotation: Quotation | None = None

    @property
    def stem(self) -> str:
        return os.path.splitext(os.path.basename(self.path))[0]

    @property
    def is_card(self) -> bool:
        return self.type in CARD_TYPES

    @property
    def lacks_cues(self) -> bool:
        """Whether it should have cues and has none. A card needs none, nor does a quotation."""
        return not (self.cues or self.is_card or self.quotation)

    @property
    def label(self) -> tuple[str, str] | None:
        """Its name and description for MEMORY.md; None where the client has its text anyway."""
        return None if self.quotation else (self.name, self.description)

    @property
    def triggers(self) -> Triggers:
        """The triggers that are written in it, as opposed to inferred."""
        return self.rule.triggers if self.rule else Triggers()

    @property
    def is_enforced(self) -> bool:
        return bool(self.rule and self.rule.is_enforced)

    def targets(self, kind: str) -> list[str]:
        return [target for edge, target in self.edges if edge == kind]


def _salience(text: str) -> float:
    try:
        value = float(text.replace(",", "."))
    except ValueError:
        return _SALIENCE.get(text.lower(), 0.5)
    return value if math.isfinite(value) else 0.5


def parse_note(path: str, data: bytes) -> tuple[Note, str]:
    """The note and its body. The error for an unusable file completes "<path> is …"."""
    if len(data) > SIZE_LIMIT:
        raise OrreryError("over 1 MB; split it into smaller notes")
    text = unix_lines(decode(data).text)
    if _has_merge_markers(text):
        raise OrreryError("held back for its merge markers; resolve the conflict")
    keys, _ = keys_and_body(text)
    lined = text_by_lines(text).rstrip()
    body_start = lined.rfind("\n", 0, len(lined) - len(lined.lstrip())) + 1
    body = lined[body_start:]
    visible = markdown.readable(body)
    provenance = read_provenance(keys)
    title = as_text(keys.get("title"))[:200]
    if links.link_key(title) == links.link_key(Path(path).stem):
        title = ""
    description = as_text(keys.get("description")) or as_text(keys.get("summary")) or title
    from_session = provenance.source_ref if provenance.source_type == "session" else ""
    note = Note(
        path=path,
        revision=digest(data),
        name=as_text(keys.get("name"))[:200] or Path(path).stem,
        description=description,
        type=as_text(keys.get("type")).lower(),
        cues=tuple(as_list(keys.get("cues"), ";\n")[:_CUE_LIMIT]),
        aliases=tuple(as_list(keys.get("aliases"), ",;，、\n")),
        salience=_salience(as_text(keys.get("salience"))),
        provenance=provenance,
        session=from_session or as_text(keys.get("originsessionid")),
        links=tuple(links.find_links(visible)),
        edges=tuple(links.find_edges(keys, visible)),
        files=tuple(links.find_files(f"{description}\n{visible}")),
        rule=read_rule_keys(keys),
        title=title,
        tags=tuple(tag for key in _TAG_KEYS for tag in as_list(keys.get(key), ",，、\n")),
        first_line=lined.count("\n", 0, body_start) + 1,
        quotation=read_quotation(provenance, keys),
    )
    return note, body


def _has_merge_markers(text: str) -> bool:
    """Tell whether git left a conflict in a text. Markers shown in a fence are only examples."""
    if "<<<<<<<" not in text:
        return False
    prose = markdown.without_fences(text)
    labelled = re.search(r"^>{7} [0-9a-f]{7,40}\b", text, re.M)  # git's own, even in a fence
    return all(marker.search(prose) for marker in _MERGE_MARKERS) or bool(labelled)


def _open_without_waiting(path: str, flags: int) -> int:
    """Open a file without blocking, as a named pipe would until it had a writer."""
    return os.open(path, flags | os.O_NONBLOCK)


def read_bytes(path: str | Path) -> bytes | None:
    """A file's bytes, up to one past the size limit; None if there is no such file."""
    try:
        with open(path, "rb", opener=_open_without_waiting) as stream:
            if not stat.S_ISREG(os.fstat(stream.fileno()).st_mode):
                raise OSError(errno.EINVAL, "Not a regular file", str(path))
            return stream.read(SIZE_LIMIT + 1)
    except (FileNotFoundError, NotADirectoryError):
        return None


def headline(body: str) -> str:
    """The first line that says something, for a note without a description."""
    lines = (
        re.sub(r"\s#+\s*$", "", line).lstrip("#>*-= \t").rstrip("*-= \t")
        for line in body[:2_000].splitlines()
    )
    return next((line for line in lines if line and not line.startswith(("```", "+++"))), "")
