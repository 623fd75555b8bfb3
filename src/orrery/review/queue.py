"""The staged items of a home: one JSON file each, waiting or archived."""

import contextlib
import re
import secrets
from collections.abc import Iterable, Iterator
from pathlib import Path

from pydantic import ValidationError

from orrery.core.errors import OrreryError
from orrery.core.files import write_atomic
from orrery.core.messages import Command, Message, Verb
from orrery.core.printing import one_line
from orrery.core.serializing import first_problem, from_json, to_json
from orrery.notes.locking import locked
from orrery.review.items import FORMAT_VERSION, Fate, Item, ItemKind

_DAY = 86_400
WARNING_DAYS = 3
WHERE_IDS_ARE = Message("`", Command(Verb.REVIEW), "` lists the ids.")


def _read(path: Path) -> Item:
    try:
        item = from_json(Item, path.read_bytes())
    except ValidationError as error:
        raise OrreryError(
            f"{path} is damaged ({first_problem(error)}). Mend or delete the file."
        ) from None
    if item.version > FORMAT_VERSION:
        raise OrreryError(f"{path} was staged by a newer Orrery. Update the plugin.")
    if _may_replace_by_guess(item):
        item.may_contradict = list(item.keys.pop("supersedes"))
    return item


def _may_replace_by_guess(item: Item) -> bool:
    """Tell whether an item is yet to be approved with a `supersedes` that nobody may have meant."""
    return (
        item.kind == ItemKind.NOTE
        and "supersedes" in item.keys
        and not item.supersedes_is_explicit
        and bool(item.replaced_texts)  # 0.1 has none, and never guessed
        and item.provenance.source_type != "manual"  # staged in a terminal, with --supersedes
        and not item.planned
    )


class Queue:
    def __init__(self, home: Path) -> None:
        self.home, self._waiting, self.archive_folder = home, home / "staged", home / "archive"
        self.problems: list[str] = []

    def _files(self, item_id: str) -> tuple[Path, Path]:
        return self._waiting / f"{item_id}.json", self.archive_folder / f"{item_id}.json"

    def new_id(self) -> str:
        """Five characters. The first is a letter, so that an id never reads as a list position."""
        while True:
            item_id = secrets.choice("abcdef") + secrets.token_hex(2)
            if not any(path.exists() for path in self._files(item_id)):
                return item_id

    def _items(self, folder: Path) -> Iterator[Item]:
        for path in sorted(folder.glob("*.json")):
            try:
                yield _read(path)
            except FileNotFoundError:
                continue
            except (OrreryError, OSError) as error:
                self.problems.append(str(error))

    def waiting(self, project: str) -> list[Item]:
        """Oldest first."""
        items = (item for item in self._items(self._waiting) if not item.outcome)
        return sorted((i for i in items if i.project == project), key=lambda i: (i.staged_at, i.id))

    def everything(self) -> list[Item]:
        return [*self._items(self._waiting), *self._items(self.archive_folder)]

    def of_project(self, project: str) -> list[Item]:
        """Return a project's items, waiting or archived, oldest first."""
        items = (item for item in self.everything() if item.project == project)
        return sorted(items, key=lambda item: (item.staged_at, item.id))

    def find(self, item_id: str) -> Item | None:
        """The item, waiting or archived."""
        if not re.fullmatch(r"\w{1,20}", item_id):
            return None
        for path in self._files(item_id):
            with contextlib.suppress(FileNotFoundError):
                return _read(path)
        return None

    @contextlib.contextmanager
    def holding(self, item_id: str) -> Iterator[Item]:
        """The item, which no other process can decide on meanwhile."""
        with locked(self.home, f"item {item_id}"):
            if not (item := self.find(item_id)):
                raise OrreryError(f"Nothing is staged as {one_line(item_id, 40)}. ", WHERE_IDS_ARE)
            yield item

    def save(self, item: Item) -> None:
        """An item with an outcome moves to the archive."""
        waiting, archived = self._files(item.id)
        try:
            write_atomic(waiting, to_json(item, indent=True))
            if item.outcome:
                archived.parent.mkdir(exist_ok=True)
                waiting.replace(archived)
        except OSError as error:
            raise OrreryError(
                f"Could not write {waiting}: {error.strerror}. Free some disk and try again."
            ) from error

    def erase(self, item_id: str) -> None:
        for path in self._files(item_id):
            path.unlink(missing_ok=True)

    def expire(self, project: str, days: int, now: float) -> tuple[list[Item], list[Item]]:
        """Archive the items that are too old and were warned of; return them, and those now due
        a warning. Somebody back from a long leave is warned first and loses nothing unseen."""
        expired, due = [], []
        for found in self.waiting(project):
            if now - found.staged_at >= (days - WARNING_DAYS) * _DAY:
                with self.holding(found.id) as item:
                    warned = item.warned_at and now - item.warned_at >= _DAY
                    if warned and now - item.staged_at >= days * _DAY and not item.outcome:
                        item.outcome = Fate.EXPIRED
                        self.save(item)
                        expired.append(item)
                    elif not item.outcome:
                        due.append(item)
        return expired, due

    def mark_warned(self, ids: Iterable[str], now: float) -> None:
        for item_id in ids:
            with self.holding(item_id) as item:
                item.warned_at = item.warned_at or now
                self.save(item)
