"""Work out what the index stores for a file. Nothing here takes a lock or writes."""

import dataclasses
import os
import re
from collections import Counter
from collections.abc import Container
from dataclasses import dataclass, field

from orrery.core.decoding import decode
from orrery.index.reader import IndexedNote, Outline
from orrery.index.sections import Section, facts_of, key_of, sections_of
from orrery.notes.links import find_files
from orrery.notes.listing_file import loaded_lines, without_pointers
from orrery.notes.markdown import readable
from orrery.notes.note import Note, headline
from orrery.notes.shelves import is_list_name
from orrery.text.scripts import is_mostly_cjk
from orrery.text.secrets import redact
from orrery.text.sentences import passages
from orrery.text.terms import extra_terms, terms

_TITLE = 100


@dataclass
class Analysis:
    entry: IndexedNote
    body: str
    counts: Counter[str]
    passages: list[tuple[bool, int, str]]  # is it a key; its start in the body, or -1; its text
    sections: list["Analysis"] = field(default_factory=list)  # those not yet in the index


def _redacted(note: Note) -> Note:
    return dataclasses.replace(
        note,
        name=redact(note.name),
        description=redact(note.description),
        title=redact(note.title),
        cues=tuple(map(redact, note.cues)),
        aliases=tuple(map(redact, note.aliases)),
        tags=tuple(map(redact, note.tags)),
        provenance=dataclasses.replace(
            note.provenance, source_ref=redact(note.provenance.source_ref or "") or None
        ),
    )


def _searchable(note: Note, body: str) -> Analysis:
    summary = note.description
    if note.title and note.title != summary:
        summary = f"{note.title}. {summary}"
    title = f"{note.name.replace('_', ' ')}\n{summary}"
    text = "\n".join([title, title, *note.aliases, *note.tags, *note.cues, body])
    words = terms(text)
    prose = f"{summary}\n\n{body}"
    lead = len(prose) - len(body)
    # Where a note has cues, they stand for it: they say when it should come up.
    pieces = [
        (not note.cues, max(start - lead, 0) if end > lead else -1, prose[start:end])
        for start, end in passages(prose)
    ]
    pieces += [(True, -1, cue) for cue in note.cues]
    pieces = [(key, start, " ".join(piece.split())) for key, start, piece in pieces]
    entry = IndexedNote(note, len(words), is_mostly_cjk(prose), first_seen=0)
    counts = Counter(words + extra_terms(text))
    return Analysis(entry, body, counts, pieces or [(True, -1, note.name)])


def _of_section(note: Note, section: Section) -> Analysis:
    """Analyse a section with nothing of its note's, so that it lasts through edits to the rest."""
    files = tuple(find_files(f"{section.heading}\n{section.text}"))
    found = _searchable(Note(note.path, "", "", section.heading, files=files), section.text)
    found.entry.section = key_of(section)
    return found


def analyse(note: Note, body: str, data: bytes, indexed: Container[str]) -> Analysis:
    """Work out a file's terms, passages, triggers and the sections that are not in `indexed`.
    Secrets go here, so that neither the index nor anything recalled from it holds one."""
    written = note, body
    note, body = _redacted(note), redact(body, keep_lines=True)
    has_secret = (note, body) != written
    body = readable(body)
    if is_list_name(os.path.basename(note.path)):
        sections = facts_of(note, without_pointers(body))
        # Its lines name other notes, and a purge of one of those would not look here.
        found = _searchable(Note(note.path, note.revision, note.name), "")
        found.entry.outline = Outline({}, loaded_lines(decode(data).text))
    else:
        sections = sections_of(note, body)
        if body != written[1]:
            body = re.sub(r"\n{3,}", "\n\n", body).strip("\n")
        found = _searchable(note, headline(body)[:_TITLE] if sections else body)
        found.body = body
        if sections:
            found.entry.outline = Outline({})
        if not note.triggers and not (note.rule and note.rule.conditions):
            from orrery.rules.inference import infer_triggers  # its patterns would slow a start
            from orrery.text.negation import PROHIBITION

            found.entry.inferred = infer_triggers(note, body)
            found.entry.forbids = bool(PROHIBITION.search(body[:300].strip()))
    found.entry.has_secret = has_secret
    if outline := found.entry.outline:
        distinct = {key_of(section): section for section in sections}
        outline.lines = {key: section.lines for key, section in distinct.items()}
        found.sections = [_of_section(note, s) for key, s in distinct.items() if key not in indexed]
    return found
