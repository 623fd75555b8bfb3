"""Give old notes the provenance that they already imply. Nothing is guessed."""

from dataclasses import dataclass, field
from datetime import date
from pathlib import Path

from orrery.core.decoding import decode
from orrery.core.errors import OrreryError
from orrery.core.scope import Scope
from orrery.notes import editing, header
from orrery.notes.document import keys_and_body
from orrery.notes.header import as_text
from orrery.notes.note import parse_note, read_bytes
from orrery.notes.provenance import UNKNOWN
from orrery.notes.revisions import Revisions
from orrery.notes.shelves import list_shelf
from orrery.notes.writing import open_for_change

# Not `modified`, which the client moves with every edit, and never the file's own times.
_DATE_KEYS = ("staged_at", "created_at", "created", "date")


@dataclass
class Report:
    applied: bool
    changed: dict[str, dict[str, str]] = field(default_factory=dict)  # path: the keys added
    skipped: dict[str, str] = field(default_factory=dict)  # path: why
    failed: dict[str, str] = field(default_factory=dict)


def _is_date(text: str) -> bool:
    try:
        date.fromisoformat(text[:10])
    except ValueError:
        return False
    return True


def _missing_keys(text: str) -> dict[str, str]:
    keys, _ = keys_and_body(text)
    if "source_type" in keys:
        if not as_text(keys["source_type"]):
            raise OrreryError("has an empty source_type; delete that line and run this again")
        return {}
    session = as_text(keys.get("staged_from_session")) or as_text(keys.get("originsessionid"))
    moment = next(filter(_is_date, (as_text(keys.get(key)) for key in _DATE_KEYS)), "")
    wanted = {"source_type": "session" if session else UNKNOWN, "source_ref": session}
    return {k: v for k, v in (wanted | {"captured_at": moment}).items() if v and k not in keys}


def _filled(path: str, data: bytes) -> tuple[bytes, dict[str, str]]:
    before, body = parse_note(path, data)
    saved = decode(data)
    if not header.split(saved.text).opening and saved.text.lstrip().startswith("---"):
        raise OrreryError("opened by `---` that starts no readable frontmatter; mend it by hand")
    added = _missing_keys(saved.text)
    result = saved.encode(editing.add_keys(saved.text, added))
    after, after_body = parse_note(path, result)
    same = (before.name, before.description) == (after.name, after.description)
    same = same and body.split() == after_body.split()
    if not same or _missing_keys(decode(result).text):
        raise OrreryError("in a form that lines cannot be added to safely; mend it by hand")
    return result, added


def backfill(scope: Scope, revisions: Revisions, *, apply: bool) -> Report:
    """Cover the project's shelf."""
    listing, report = list_shelf(scope.shelves[0].root), Report(apply)
    report.skipped |= listing.problems
    for path in sorted(listing.stamps):
        try:
            if apply:
                with open_for_change(scope.home, revisions, Path(path)) as file:
                    data, added = _filled(path, file.data or b"")
                    if file.data is not None:
                        file.write(data)
            else:
                _, added = _filled(path, read_bytes(path) or b"")
        except (OrreryError, OSError) as error:
            report.failed[path] = str(error)
            continue
        if added:
            report.changed[path] = added
        else:
            report.skipped[path] = "already has a source"
    return report
