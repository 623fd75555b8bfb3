"""Which files of a shelf are notes."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from orrery.core.files import is_inside
from orrery.core.scope import INDEX_FILE, STAGING_FOLDER, Scope, Shelf


@dataclass
class ShelfFiles:
    stamps: dict[str, str] = field(default_factory=dict)  # differs whenever the file may have
    folders: list[str] = field(default_factory=list)
    problems: dict[str, str] = field(default_factory=dict)


def _is_note_name(name: str) -> bool:
    return name[-3:].lower() == ".md" and name[0] != "." and name[:-3] != INDEX_FILE[:-3]


def _is_shelf_folder(name: str) -> bool:
    return name[0] != "." and name != STAGING_FOLDER


def stamp_of(found: os.stat_result) -> str:
    return f"{found.st_ctime_ns}:{found.st_mtime_ns}:{found.st_size}:{found.st_ino}"


def _visit(entry: os.DirEntry[str], root: Path, listing: ShelfFiles) -> None:
    if entry.is_symlink():
        wanted = _is_note_name(entry.name) or (entry.is_dir() and _is_shelf_folder(entry.name))
        if wanted and not is_inside(Path(entry.path), root):
            listing.problems[entry.path] = "a link out of the shelf; copy its target in instead"
    elif entry.is_dir():
        if _is_shelf_folder(entry.name):
            listing.folders.append(entry.path)
    elif _is_note_name(entry.name) and entry.is_file():
        entry.path.encode()
        listing.stamps[entry.path] = stamp_of(entry.stat())


def list_shelf(root: Path) -> ShelfFiles:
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


def shelf_of(scope: Scope, path: Path) -> Shelf | None:
    """The shelf on which the real path `path` is, or would be, a note."""
    return next((shelf for shelf in scope.shelves if is_note_path(path, shelf.root)), None)
