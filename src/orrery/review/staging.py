"""Every proposal becomes a staged item here: checked, redacted and given its provenance."""

import dataclasses
import re
import time
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from orrery.core.decoding import unix_lines
from orrery.core.errors import OrreryError
from orrery.core.messages import Command, Message, Verb
from orrery.core.printing import one_line
from orrery.core.scope import Scope
from orrery.index.corpus import Corpus
from orrery.notes.document import keys_and_body
from orrery.notes.header import as_list, as_text
from orrery.notes.links import EDGE_KINDS
from orrery.notes.locking import locked
from orrery.notes.note import headline, parse_note
from orrery.notes.provenance import QUOTE_KEY, QUOTE_LIMIT, Provenance, read_provenance, timestamp
from orrery.notes.revisions import Revisions, text_of
from orrery.notes.rule_keys import (
    LIST_KEYS,
    PATTERN_KEYS,
    enforcement_of,
    read_pattern,
    read_rule_keys,
    trigger_list,
)
from orrery.notes.shelves import is_note_path
from orrery.review import kept_secrets
from orrery.review.items import Item, ItemKind, Keys
from orrery.review.queue import Queue
from orrery.review.superseding import replaced_texts
from orrery.rules.book import rule_problems
from orrery.text.secrets import MASK, redact, secret_spans

BODY_LIMIT = 200_000
_NAME_BYTES = 120
_LIST_KEYS = {"cues": ";\n", "aliases": ",;，、\n"} | dict.fromkeys(EDGE_KINDS, ",")
RULE_KEYS = (*LIST_KEYS, *PATTERN_KEYS, "finish", "always", "enforce")
_WILDCARD = re.compile(r"(?:\\[SWwd]|[.\]])[*+{]")
# These are a draft's own fields, other spellings of known keys, or Orrery's alone to write.
_NOT_PASSED_ON = (
    *("name", "description", "body", "type", "shelf", "update", "updates", "globs", "alwaysapply"),
    *("source_type", "source_ref", "captured_at", "originsessionid", "metadata", "said", "said_in"),
)


@dataclass
class Draft:
    name: str = ""
    description: str = ""
    body: str = ""
    type: str = ""
    keys: Keys = field(default_factory=dict)
    shelf: str = "project"
    update: str = ""  # the note that this replaces the text of
    provenance: Provenance = field(default_factory=Provenance)


def read_draft(text: str, name: str = "") -> Draft:
    """Read a draft from Markdown with frontmatter; `name` serves if that has none."""
    draft = read_keys(*keys_and_body(text))
    draft.name = draft.name or name
    return draft


def read_keys(keys: Mapping[str, Any], body: str, *, keep_unknown: bool = False) -> Draft:
    """Make a draft of a note's keys and body. `keep_unknown` passes on what Orrery never reads."""
    further: dict[str, Any] = {key: as_list(keys.get(key), cut) for key, cut in _LIST_KEYS.items()}
    further |= {key: as_text(keys.get(key)) for key in ("salience", "enforce")}
    further |= {key: trigger_list(keys.get(key)) for key in LIST_KEYS}
    further["paths"] += trigger_list(keys.get("globs"))
    further |= {key: read_pattern(keys.get(key)) for key in PATTERN_KEYS}
    further["finish"] = as_text(keys.get("finish")).lower()
    further["always"] = as_text(keys.get("always") or keys.get("alwaysapply")).lower()
    for key, value in keys.items() if keep_unknown else ():
        if key not in (*further, *_NOT_PASSED_ON) and re.fullmatch(r"[a-z]\w{0,40}", key):
            further[key] = as_list(value) if isinstance(value, list) else as_text(value)
    return Draft(
        name=as_text(keys.get("name")),
        description=as_text(keys.get("description")),
        body=body,
        type=as_text(keys.get("type")),
        keys={key: value for key, value in further.items() if value},
        shelf=as_text(keys.get("shelf")).lower() or "project",
        update=as_text(keys.get("update") or keys.get("updates")),
        provenance=read_provenance(keys) if keys.get("source_type") else Provenance(),
    )


def slug(text: str, words: int = 12) -> str:
    found = re.findall(r"\w+", unicodedata.normalize("NFC", text).lower())[:words]
    return "-".join(found).encode()[:_NAME_BYTES].decode("utf-8", "ignore")


def path_for(root: Path, name: str) -> Path:
    """Where a new note of this name would lie; always directly on the shelf."""
    stem = name.removesuffix(".md")
    tidy = re.fullmatch(r"\w[\w.-]*", stem) and len(stem.encode()) <= _NAME_BYTES
    path = root / f"{stem if tidy else slug(stem)}.md"
    escapes = re.search(r"(?:^|[/\\])\.\.(?:[/\\]|$)|^[/\\~]", name)
    if escapes or not is_note_path(path, root) or path.name.lower() == "memory.md":
        raise OrreryError(
            f"{one_line(name, 60)!r} cannot be a note's name. Use plain words, with no path, "
            "such as lockfile-before-deploy."
        )
    return path


def _clean(text: str) -> str:
    return redact(text.replace("\0", ""))


def _body_of(draft: Draft) -> str:
    text = unix_lines(draft.body).replace("\0", "")
    return text.strip("\n").rstrip()


def _line(text: str, limit: int) -> str:
    return one_line(_clean(text[: limit * 8]), limit)


def cleaned_keys(keys: Keys) -> Keys:
    """Return the keys that have a value, redacted, and with each text on one line."""
    cleaned: Keys = {}
    for key, value in keys.items():
        if isinstance(value, list):
            cleaned[key] = [_line(entry, 300) for entry in value]
        elif key in PATTERN_KEYS:  # any change would change its meaning; `key_problems` checks it
            cleaned[key] = value
        else:
            cleaned[key] = _clean(value[:QUOTE_LIMIT]) if key == QUOTE_KEY else _line(value, 300)
    return {key: value for key, value in cleaned.items() if value}


def provenance_of(given: Provenance, session: str) -> Provenance:
    if not given.known:
        ref = given.source_ref or session
        given = Provenance("session" if session else "manual", ref, given.captured_at)
    ref = _line(given.source_ref or (session if given.source_type == "session" else ""), 1_000)
    moment = _line(given.captured_at or "", 40) or timestamp(time.time())
    return Provenance(_line(given.source_type, 40), ref or None, moment)


def rule_among(keys: Keys) -> Keys:
    return {key: value for key, value in keys.items() if key in RULE_KEYS}


def _spells_a_secret(pattern: str) -> bool:
    """Tell a pattern that has a secret in it from one that looks for secrets."""
    return any(not _WILDCARD.search(pattern[start:end]) for start, end in secret_spans(pattern))


def key_problems(keys: Keys, *, is_update: bool = False) -> list[str]:
    """Return what is wrong with the rule keys among `keys`."""
    for key in PATTERN_KEYS:
        if _spells_a_secret(read_pattern(keys.get(key))):
            return [f"`{key}` seems to hold a secret; match it by its form, as in `[A-Z0-9]+`"]
    rule = read_rule_keys(keys)
    if rule and is_update and not rule.triggers:
        # An update may give `enforce` or a condition alone, for triggers that the note has.
        rule = read_rule_keys(keys | {"tools": ["*"]})
    return list(rule_problems(rule)) if rule else []


def drop_unusable_triggers(keys: Keys) -> list[str]:
    """Take the triggers that could never match out of `keys`, and return why."""
    faults = []
    for key in ("commands", "paths", "tools"):
        usable = []
        for trigger in keys.get(key, []):
            # An exception is sound only beside a glob that it takes something from.
            found = key_problems({key: ["**", trigger] if key == "paths" else [trigger]})
            faults += found[:1]
            if not found:
                usable.append(trigger)
        if usable:
            keys[key] = usable
        else:
            keys.pop(key, None)
    return faults


def build_item(
    scope: Scope, corpus: Corpus, revisions: Revisions, draft: Draft, session: str
) -> Item:
    if len(draft.body) > BODY_LIMIT:
        raise OrreryError(f"A note holds at most {BODY_LIMIT:,} characters. Split it into facts.")
    body = redact(_body_of(draft))
    shelf = scope.shelf(draft.shelf)
    item = Item(
        id="",
        kind=ItemKind.NOTE,
        project=scope.key,
        shelf=shelf.kind,
        root=str(shelf.root),
        name=_line(draft.name, 200),
        staged_at=time.time(),
        provenance=provenance_of(draft.provenance, session),
        description=_line(draft.description, 500),
        type=_line(draft.type, 40),
        body=body,
        supersedes_is_explicit=True,
        keys=cleaned_keys(draft.keys),
    )
    if not (body.strip() or (draft.update and (item.keys or item.description))):
        raise OrreryError("The note has no text. Give the fact as its body.")
    try:
        parse_note("note.md", body.encode())
    except OrreryError as error:
        raise OrreryError(f"This note would be {error}, or put it in a code fence.") from None
    if problems := key_problems(item.keys, is_update=bool(draft.update)):
        raise OrreryError(f"In this note, {problems[0]}. Correct that and stage it again.")
    item.replaced_texts = replaced_texts(corpus, item.keys.get("supersedes", []))
    if draft.update:
        return as_update(scope, corpus, revisions, item, draft.update, _body_of(draft))
    item.description = item.description or one_line(headline(body), 150)
    item.name = item.name or slug(item.description, 6)
    path_for(shelf.root, item.name)
    return item


def reword(item: Item, draft: Draft) -> None:
    """Give a new note's item the description and body of a draft, where that has them."""
    if item.kind == ItemKind.NOTE:
        item.description = _line(draft.description, 500) or item.description
        item.body = redact(_body_of(draft)[:BODY_LIMIT]) or item.body


def body_at(revisions: Revisions, revision: str) -> str:
    return keys_and_body(text_of(revisions.read(revision)))[1]


def as_update(
    scope: Scope,
    corpus: Corpus,
    revisions: Revisions,
    item: Item,
    reference: str,
    written: str | None = None,
) -> Item:
    """`written` is the body before redaction. Without it, no mask counts as the note's own."""
    row = corpus.find(reference, scope.folder)
    note, shelf = corpus.notes[row], corpus.shelves[row]
    old = body_at(revisions, note.revision)
    if written is not None:
        known = kept_secrets.origins(written, old)
    elif item.kept_secrets:  # the item is aimed anew, at a note that may have changed
        earlier = body_at(revisions, item.base)
        values = [earlier[slice(*span)] if span else MASK for span in item.kept_secrets]
        spans = {old[start:end]: (start, end) for start, end in secret_spans(old)}
        known = [spans.get(value) for value in values]
    else:
        known = []
    return dataclasses.replace(
        item,
        kind=ItemKind.UPDATE,
        name=note.name,
        target=note.path,
        base=note.revision,
        shelf=shelf.kind,
        root=str(shelf.root),
        kept_secrets=known,
        own_version=item.own_version if note.path == item.target else None,
    )


def redacted_anew(item: Item) -> Item:
    """An earlier release may have staged a secret in a form that it did not know."""
    body, description = redact(item.body), redact(item.description)
    if item.kind != ItemKind.NOTE or (body, description) == (item.body, item.description):
        return item
    name = item.name
    secrets = [item.text[start:end] for start, end in secret_spans(item.text)]
    if any(slug(secret)[:8] in name.lower() for secret in secrets):  # it was made of the words
        name = slug(description, 6)
    return dataclasses.replace(item, name=name, description=description, body=body)


def enqueue(scope: Scope, item: Item) -> Item:
    """Staging the same thing twice gives the same item."""
    scope.require_writable()
    queue = Queue(scope.home)
    with locked(queue.home, "the queue"):
        for other in queue.waiting(item.project):
            if other.digest == item.digest:
                return other
        item.id = queue.new_id()
        queue.save(item)
    return item


def stage(
    scope: Scope, corpus: Corpus, revisions: Revisions, draft: Draft, session: str = ""
) -> Item:
    return enqueue(scope, build_item(scope, corpus, revisions, draft, session))


def revise(scope: Scope, corpus: Corpus, revisions: Revisions, item_id: str, draft: Draft) -> Item:
    """Give a waiting item the user's own wording; its id, target and provenance stay."""
    queue, new = Queue(scope.home), build_item(scope, corpus, revisions, draft, "")
    with queue.holding(item_id) as item:
        if item.outcome:
            raise OrreryError(f"{item.id} has been {item.outcome} in the meantime.")
        item.name = item.name if item.target else new.name
        if item.quotation:  # a new wording leaves the rule tied to its line
            new.keys[QUOTE_KEY] = item.quotation.words
        item.description, item.type, item.keys = new.description, new.type, new.keys
        item.replaced_texts, item.supersedes_is_explicit = new.replaced_texts, True
        known = item.kept_secrets or []
        item.kept_secrets = kept_secrets.origins_after_edit(_body_of(draft), item.body, known)
        item.body, item.planned = new.body, ""
        queue.save(item)
    return item


def announcement(item: Item) -> Message:
    what = one_line(item.name, 60)
    if item.kind == ItemKind.UPDATE:
        what = f"an update to {what}"
    approve = Command(Verb.APPROVE, item.id)
    staged = f"Orrery staged {what} as {item.id}."
    if enforcement := enforcement_of(read_rule_keys(item.keys)):
        staged += f" Once kept, it {one_line(enforcement, 300)}."
    return Message(f"{staged} Keep it with ", approve)
