"""The instruction files that the clients load, and the rules that quote them."""

import contextlib
import functools
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from orrery.core.errors import OrreryError
from orrery.core.paths import expand, user_folder
from orrery.core.project import GitError, git_lines
from orrery.core.quoting import Quotable, read_quotable
from orrery.core.scope import Scope, ShelfKind
from orrery.notes.markdown import without_fences
from orrery.notes.provenance import Quotation

_DEEPEST_IMPORT = 5
_MOST_FILES = 200
_GIT_SECONDS = 2
_CODE_SPAN = re.compile(r"`[^`\n]*`")
_IMPORT = re.compile(r"(?<!\S)@((?:\\ |\S)+)")
# An import may also name `package.json` or `.env`, which give no directions.
_PROSE_ENDINGS = (".md", ".markdown", ".mdc", ".mdx", ".txt", ".rst", ".cursorrules", ".clinerules")
_LOCAL_ENDING = ".local.md"


@dataclass(frozen=True)
class InstructionFile:
    path: Path
    name: str  # from the project's root or, for one of the user's own, from `~`
    folder: str = ""  # the part of the project that it is about, if not all

    @property
    def is_users(self) -> bool:
        return _is_outside(self.name)


def _is_outside(name: str) -> bool:
    return name.startswith(("~/", "/"))


@functools.lru_cache(maxsize=256)
def _imports(file: Quotable) -> list[str]:
    text = "\n".join(file.lines)
    if not _IMPORT.search(text):
        return []
    found = _IMPORT.findall(_CODE_SPAN.sub("", without_fences(text)))
    targets = (target.replace("\\ ", " ").rstrip(".,;:)。、") for target in found)
    return [target for target in targets if target.lower().endswith(_PROSE_ENDINGS)]


def _with_imports(
    scope: Scope, path: Path, may_read: Callable[[Path], bool], seen: set[Path], depth: int = 0
) -> Iterator[Path]:
    """Yield a file and all that it imports. `may_read` is asked where each really lies."""
    if not os.path.isfile(path) or len(seen) >= _MOST_FILES:
        return
    real = Path(os.path.realpath(path))
    if real in seen or not may_read(real):
        return
    seen.add(real)
    yield path
    for target in _imports(read_quotable(path)) if depth < _DEEPEST_IMPORT else ():
        imported = expand(target, scope.env, path.parent)
        yield from _with_imports(scope, imported, may_read, seen, depth + 1)


def _nested(scope: Scope) -> list[Path]:
    """Return the files in sub-folders, but for those of dependencies."""
    root, names = scope.project.worktree, scope.host.instruction_names
    if os.path.exists(root / ".git"):
        patterns = [f":(glob)*/**/{name}" for name in (*names, scope.host.rule_files)]
        with contextlib.suppress(GitError):
            listing = git_lines(
                root, "ls-files", "-coz", "--exclude-standard", *patterns, seconds=_GIT_SECONDS
            )
            return sorted(root / name for name in "".join(listing).split("\0") if name)
    found = (
        path for name in names for up in ("[!.]*", "[!.]*/*") for path in root.glob(f"{up}/{name}")
    )
    return sorted(path for path in found if "node_modules" not in path.relative_to(root).parts)


def project_files(scope: Scope, *, nested: bool) -> list[InstructionFile]:
    """Return the project's files and their imports. No import or link leads out of the project."""
    root, host = scope.project.worktree, scope.host
    tops = [*(root / name for name in host.instruction_names), *sorted(root.glob(host.rule_files))]

    def may_read(real: Path) -> bool:
        return real.is_relative_to(root) and real.name.lower().endswith(_PROSE_ENDINGS)

    found, seen = [], set[Path]()
    for top in [*tops, *(_nested(scope) if nested else ())]:
        folder = re.sub(
            r"(?:^|/)(?:\.claude/.*|[^/]*)$", "", top.relative_to(root).as_posix(), count=1
        )
        for path in _with_imports(scope, top, may_read, seen):
            name = Path(os.path.realpath(path)).relative_to(root).as_posix()
            found.append(InstructionFile(path, name, folder))
    return found


def users_files(scope: Scope) -> list[InstructionFile]:
    """Return the user's own files, and what those import from the folder that they lie in."""
    home, found, seen = user_folder(scope.env), [], set[Path]()
    for top in scope.host.users_instruction_files(scope.env):
        # One that is a link into a repository of dotfiles imports from there.
        folders = {Path(os.path.realpath(top.parent)), Path(os.path.realpath(top)).parent}

        def may_read(real: Path, folders: set[Path] = folders) -> bool:
            return not folders.isdisjoint(real.parents)

        for path in _with_imports(scope, top, may_read, seen):
            name = f"~/{path.relative_to(home)}" if path.is_relative_to(home) else str(path)
            found.append(InstructionFile(path, name))
    return found


def quoted_files(scope: Scope, quotations: Mapping[int, Quotation]) -> dict[int, Path | None]:
    """Find for each quotation the file that has its lines now; None if they changed or went."""

    @functools.cache
    def named(name: str) -> tuple[Path, Quotable]:
        path = expand(name, scope.env, scope.project.worktree)
        return path, read_quotable(path)

    @functools.cache
    def others(is_users: bool) -> Iterable[tuple[Path, Quotable]]:
        files = users_files(scope) if is_users else project_files(scope, nested=False)
        return [(file.path, read_quotable(file.path)) for file in files]

    def file_of(quotation: Quotation) -> Path | None:
        path, file = named(quotation.file)
        if file.has_lines(quotation.words):
            return path
        moved_to = others(_is_outside(quotation.file))
        return next((path for path, file in moved_to if file.has_lines(quotation.words)), None)

    return {row: file_of(quotation) for row, quotation in quotations.items()}


def require_fitting_shelf(quotation: Quotation | None, shelf: ShelfKind) -> None:
    """Raise if a rule would go where its file is not to be found."""
    if quotation is None:
        return
    if shelf == "team" and (_is_outside(quotation.file) or quotation.file.endswith(_LOCAL_ENDING)):
        raise OrreryError(
            f"This rule quotes {quotation.file}, which your team does not have. Keep it off the "
            "team shelf, or first put its line into a file that they do have."
        )
    if shelf == "user" and not _is_outside(quotation.file):
        raise OrreryError(
            f"This rule quotes this project's {quotation.file}, so it cannot hold in others. "
            "Keep it on the project or team shelf."
        )
