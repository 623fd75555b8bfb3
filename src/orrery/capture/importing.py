"""Read another tool's memories as drafts: Markdown, Cursor's rules, or claude-mem's database."""

import contextlib
import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import apsw
import orjson

from orrery.core.decoding import read_text
from orrery.core.errors import OrreryError
from orrery.core.printing import counted, one_line
from orrery.core.scope import INDEX_FILE, STAGING_FOLDER
from orrery.notes.document import keys_and_body
from orrery.notes.header import as_list, as_text, split
from orrery.notes.note import SIZE_LIMIT
from orrery.notes.provenance import Provenance
from orrery.notes.rule_keys import read_rule_keys
from orrery.review.staging import (
    RULE_KEYS,
    Draft,
    drop_unusable_triggers,
    key_problems,
    read_draft,
    slug,
)
from orrery.rules.globs import glob_within

MOST_NOTES = 5_000
_MARKDOWN = (".md", ".markdown", ".mdc", ".cursorrules", ".clinerules")
_CLAUDE = ".claude/rules"
_CLINE = ".clinerules"
_CURSOR = ".cursor/rules"
_CURSOR_RULE = "RULE.md"  # in a folder that has the rule's name
_RULE_PLACES = (_CURSOR, ".cursorrules", _CLINE, _CLAUDE)
_TOOL_PLACES = (*_RULE_PLACES, ".serena/memories", "memory-bank")
_VAULT_MARK = ".obsidian"
_SQLITE = b"SQLite format 3\0"
_MEMORY_DATABASE = "claude-mem.db"
_LASTING_TYPES = {"decision": "decision", "bugfix": "project"}
_SUPPORTED = "Orrery imports Markdown files or a folder of them, Cursor's rules, and claude-mem.db."


@dataclass
class Found:
    drafts: list[Draft] = field(default_factory=list)
    skipped: dict[str, str] = field(default_factory=dict)  # by path, why


def _is_markdown(name: str) -> bool:
    return name.lower().endswith(_MARKDOWN) and name != INDEX_FILE


def _walk(folder: Path) -> Iterator[tuple[Path, list[str]]]:
    for place, folders, names in os.walk(folder):
        hidden = (STAGING_FOLDER, "node_modules")
        folders[:] = sorted(n for n in folders if n not in hidden and not n.startswith("."))
        yield Path(place), sorted(names)


def _files(folder: Path) -> Iterator[Path]:
    """Of a project that has a tool's files, only those: its own docs are no memories."""
    places = (place / name for place, _ in _walk(folder) for name in _TOOL_PLACES)
    tops = [top for top in places if os.path.exists(top)]
    if not tops or (folder / _VAULT_MARK).is_dir():
        tops.append(folder)
    for top in tops:
        if top.is_file():
            yield top
        for place, names in _walk(top):
            yield from (place / name for name in names if _is_markdown(name) or name[0] != ".")


def _rule_place(file: Path) -> tuple[str, Path]:
    """Return which of `_RULE_PLACES` a file is or lies in, if any, and the folder that has it."""
    for folder in file.parents:
        for name in _RULE_PLACES:
            if file.is_relative_to(folder / name):
                return name, folder
    return "", file.parent


def _is_note(file: Path) -> bool:
    """Tell a note from what lies beside one: an attachment, or the README of a folder of rules."""
    place, owner = _rule_place(file)
    if not place or file == owner / place:
        return _is_markdown(file.name)
    if place == _CURSOR and any((up / _CURSOR_RULE).is_file() for up in file.parents):
        return file.name == _CURSOR_RULE
    is_text = _is_markdown(file.name) or (place == _CLINE and file.suffix.lower() == ".txt")
    return is_text and file.stem.lower() != "readme"


def _is_always_on(file: Path, draft: Draft) -> bool:
    """Tell whether a file's own tool sends it with every prompt."""
    place, owner = _rule_place(file)
    if place in (".cursorrules", _CLINE) and not draft.keys.keys() & {"paths", "always"}:
        return not file.is_relative_to(owner / _CLINE / "workflows")
    rule = read_rule_keys({"always": draft.keys.get("always")})
    return bool(rule and rule.always)


def _give_reach(draft: Draft, file: Path, root: Path) -> None:
    """Make a rule apply where its own tool applies it. That of a sub-project keeps its folder."""
    place, owner = _rule_place(file)
    is_always = _is_always_on(file, draft)
    globs = list(draft.keys.get("paths", []))
    if globs and all(glob.startswith("!") for glob in globs):
        globs.insert(0, "**")
    if place and root in owner.parents:
        folder = owner.relative_to(root).as_posix()
        if is_always or (place == _CLAUDE and not globs):
            globs = [f"{folder}/**"]
        globs, is_always = [glob_within(folder, glob) for glob in globs], False
    draft.keys |= {"paths": globs, "always": "true" if is_always else ""}


def _from_markdown(path: Path, root: Path) -> Draft:
    text = read_text(path, SIZE_LIMIT)
    name = path.parent.name if path.name == _CURSOR_RULE else path.stem
    draft, (keys, _) = read_draft(text, name.lstrip(".")), keys_and_body(text)
    draft.description = draft.description or as_text(keys.get("summary") or keys.get("title"))
    if not draft.body and any(keys.values()):  # its properties are all that it says
        draft.body = split(text).header
        draft.description = draft.description or draft.name
    if not draft.body.strip():
        raise OrreryError("It is empty.")
    if tags := as_list(keys.get("tags")):
        draft.keys["tags"] = tags
    _give_reach(draft, path, root)
    # A file may describe itself, but not aim itself at a shelf or at the user's notes.
    draft.shelf, draft.update, draft.provenance = "project", "", Provenance("file", str(path))
    draft.keys.pop("supersedes", None)
    return draft


def _drop_faulty_keys(draft: Draft) -> list[str]:
    """Leave out what Orrery cannot read as a rule, and say why. Another tool may mean it."""
    faults = drop_unusable_triggers(draft.keys)
    if remaining := key_problems(draft.keys):  # without its condition, a rule would meet more
        draft.keys = {key: value for key, value in draft.keys.items() if key not in RULE_KEYS}
    return faults + remaining


def _from_observation(path: Path, row: dict[str, Any]) -> Draft:
    facts = []
    with contextlib.suppress(ValueError, TypeError):
        facts = [f"- {fact}" for fact in orjson.loads(row.get("facts") or "[]")]
    story = str(row.get("narrative") or row.get("text") or row.get("subtitle") or "")
    title = str(row.get("title") or one_line(story, 80))
    return Draft(
        name=slug(title, 8),
        description=": ".join(filter(None, [title, str(row.get("subtitle") or "")])),
        body="\n\n".join(filter(None, [story, "\n".join(facts)])) or title,
        type=_LASTING_TYPES[row["type"]],
        provenance=Provenance("claude-mem", f"{path}#{row['id']}", str(row["created_at"])),
    )


def _from_claude_mem(path: Path, project: str) -> list[Draft]:
    """Decisions and fixes. claude-mem names a project by its folder, a worktree as PROJECT/NAME."""
    try:
        with contextlib.closing(apsw.Connection(str(path), apsw.SQLITE_OPEN_READONLY)) as database:
            columns = [row[1] for row in database.execute("PRAGMA table_info(observations)")]
            if not {"id", "project", "type", "created_at"}.issubset(columns):
                raise OrreryError(
                    f"{path} is an SQLite database, but not claude-mem's. {_SUPPORTED}"
                )
            sql = "SELECT * FROM observations WHERE type IN ('decision', 'bugfix') ORDER BY id"
            rows = [dict(zip(columns, row, strict=True)) for row in database.execute(sql)]
    except apsw.Error as error:
        raise OrreryError(f"{path} cannot be read ({error}). Try a copy of it.") from None
    by_project: dict[str, list[dict[str, Any]]] = {}
    for row in rows:
        name = str(row.get("merged_into_project") or row["project"]).partition("/")[0]
        by_project.setdefault(name, []).append(row)
    if rows and project not in by_project:
        raise OrreryError(
            f"claude-mem has no decision or fix for {project!r}, only for "
            f"{one_line(', '.join(sorted(by_project)), 300)}. Give one of those with --project."
        )
    return [_from_observation(path, row) for row in by_project.get(project, [])]


def _root_of_globs(path: Path, checkout: Path) -> Path:
    """Return the folder that stands for the project's root in what is imported from `path`."""
    if path.is_relative_to(checkout) and os.path.exists(checkout / ".git"):
        return checkout
    return path


def read_memories(path: Path, project: str, checkout: Path) -> Found:
    """Read a file or a folder. `project` is the name by which claude-mem knows `checkout`."""
    if (path / _MEMORY_DATABASE).is_file():
        path = path / _MEMORY_DATABASE
    if not (path.is_file() or path.is_dir()):
        raise OrreryError(f"There is no file or folder {path}. {_SUPPORTED}")
    if path.is_file() and not (path.name.lower().endswith(_MARKDOWN) or _is_note(path)):
        with path.open("rb") as stream:
            if stream.read(len(_SQLITE)) != _SQLITE:
                kind = f"a {path.suffix} file" if path.suffix else "of no known kind"
                raise OrreryError(f"{path.name} is {kind}, which cannot be imported. {_SUPPORTED}")
        return Found(_from_claude_mem(path, project))
    everything = [path] if path.is_file() else list(dict.fromkeys(_files(path)))
    files = [file for file in everything if file == path or _is_note(file)]
    if not files:
        raise OrreryError(f"{path} holds no Markdown file. {_SUPPORTED}")
    if len(files) > MOST_NOTES:
        raise OrreryError(f"{path} holds over {MOST_NOTES:,} files. Import its folders one by one.")
    found, root = Found(), _root_of_globs(path, checkout)
    if others := sorted(set(everything).difference(files)):
        names = one_line(", ".join(file.name for file in others), 300)
        found.skipped[f"{counted(len(others), 'file')} in {path}"] = f"They are no notes: {names}"
    for file in files:
        try:
            if file.is_symlink() or not file.is_file():
                raise OrreryError("It is a link or no regular file. Import what it leads to.")
            draft = _from_markdown(file, root)
            if faults := _drop_faulty_keys(draft):
                found.skipped[f"keys of {file}"] = f"Its text is imported, but {faults[0]}."
            found.drafts.append(draft)
        except OrreryError as error:
            found.skipped[str(file)] = str(error)
    return found
