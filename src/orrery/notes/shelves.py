"""Which files of a shelf are notes."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from orrery.core.files import is_inside
from orrery.core.scope import INDEX_FILE, STAGING_FOLDER, Scope, Shelf
from orrery.notes.links import NOTE_SUFFIXES

_OTHER_PROSE = (".txt", ".text", ".mdx", ".mdown", ".mkd", ".rst", ".org", ".adoc")


@dataclass
class ShelfFiles:
    stamps: dict[str, str] = field(default_factory=dict)  # differs whenever the file may have
    lists: dict[str, str] = field(default_factory=dict)  # the same for each MEMORY.md
    folders: list[str] = field(default_factory=list)
    problems: dict[str, str] = field(default_factory=dict)
    others: list[str] = field(default_factory=list)  # images and the like


def is_list_name(name: str) -> bool:
    return name[:-3] == INDEX_FILE[:-3] and name[-3:].lower() == ".md"


def _is_note_name(name: str) -> bool:
    return name.lower().endswith(NOTE_SUFFIXES) and name[0] != "." and not is_list_name(name)


def _is_shelf_folder(name: str) -> bool:
    return name[0] != "." and name != STAGING_FOLDER


def stamp_of(found: os.stat_result) -> str:
    return f"{found.st_ctime_ns}:{found.st_mtime_ns}:{found.st_size}:{found.st_ino}"


def _visit_link(path: str, root: Path, listing: ShelfFiles) -> None:
    """Report a link that would hide something. None is followed; one within the shelf loses nothing
    by that."""
    name, target = os.path.basename(path), Path(os.path.realpath(path))
    if not os.path.exists(path):
        listing.problems[path] = "a link that leads nowhere, or in a circle; remove it"
    elif not (_is_note_name(name) or is_list_name(name) or target.is_dir()):
        listing.others.append(path)
    elif not is_inside(target, root):
        listing.problems[path] = "a link out of the shelf; copy its target in instead"
    elif not is_note_path(target / "note.md" if target.is_dir() else target, root):
        listing.problems[path] = "a link to something that is no note; copy its target in instead"


def _visit(entry: os.DirEntry[str], root: Path, listing: ShelfFiles) -> None:
    name, path = entry.name, entry.path
    if not _is_shelf_folder(name):
        return
    path.encode()
    if entry.is_symlink():
        _visit_link(path, root, listing)
    elif entry.is_dir():
        listing.folders.append(path)
    elif name.lower().endswith(_OTHER_PROSE):
        listing.problems[path] = "not read, for its ending; rename it to end in .md"
    elif not name.lower().endswith(NOTE_SUFFIXES):
        listing.others.append(path)
    elif not entry.is_file():
        listing.problems[path] = "a pipe or a device, not a file; remove it"
    elif is_list_name(name):
        listing.lists[path] = stamp_of(entry.stat())
    else:
        listing.stamps[path] = stamp_of(entry.stat())


def list_shelf(root: Path) -> ShelfFiles:
    """Walk a shelf and sort its files into notes, lists, other files and problems."""
    listing = ShelfFiles(folders=[str(root)])
    for folder in listing.folders:  # grows as sub-folders are found
        try:
            with os.scandir(folder) as found:
                for entry in found:
                    try:
                        _visit(entry, root, listing)
                    except UnicodeEncodeError:
                        listing.problems[ascii(entry.path)] = "not named in UTF-8; rename it"
                    except FileNotFoundError:
                        continue
                    except OSError as error:
                        listing.problems[entry.path] = f"unreadable ({error.strerror})"
        except FileNotFoundError:
            continue
        except OSError as error:
            listing.problems[folder] = f"unreadable ({error.strerror}); check its permissions"
    return listing


def is_note_path(path: Path, root: Path) -> bool:
    if path == root or not path.is_relative_to(root):
        return False
    *folders, name = path.relative_to(root).parts
    return _is_note_name(name) and all(map(_is_shelf_folder, folders))


def shelf_of_list(scope: Scope, path: Path) -> Shelf | None:
    """The shelf on which the real path `path` is, or would be, a MEMORY.md."""
    return shelf_of(scope, path.with_name("note.md")) if is_list_name(path.name) else None


def shelf_of(scope: Scope, path: Path) -> Shelf | None:
    """The shelf on which the real path `path` is, or would be, a note."""
    return next((shelf for shelf in scope.shelves if is_note_path(path, shelf.root)), None)
