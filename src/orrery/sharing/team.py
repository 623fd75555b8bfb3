"""The team shelf: a folder in the repository, read only once the user trusts it."""

import contextlib

from orrery.core.errors import OrreryError
from orrery.core.files import is_inside
from orrery.core.paths import user_folder
from orrery.core.printing import counted, one_line
from orrery.core.scope import TEAM_FOLDER, Scope
from orrery.core.trust import is_stray_in_home
from orrery.notes.note import parse_note, read_bytes
from orrery.notes.rule_keys import enforcement_of
from orrery.notes.shelves import list_shelf

_RULES_SHOWN = 10


def offer(scope: Scope) -> str:
    """Say what the repository asks to be trusted with, its `ask` and `deny` rules by name."""
    lines = []
    if scope.team_root.is_dir() and is_inside(scope.team_root, scope.project.worktree):
        paths = sorted(list_shelf(scope.team_root).stamps)
        lines.append(f"{scope.team_root} has {counted(len(paths), 'note')}.")
        effects = []
        for path in paths:
            with contextlib.suppress(OrreryError, OSError):
                note, _ = parse_note(path, read_bytes(path) or b"")
                if effect := enforcement_of(note.rule):
                    effects.append(one_line(f"{note.name} {effect}", 200))
        lines += [f"- {effect}" for effect in effects[:_RULES_SHOWN]]
        if len(effects) > _RULES_SHOWN:
            lines.append(f"- and {len(effects) - _RULES_SHOWN} more that ask or refuse")
    if (scope.team_root.parent / "config.toml").is_file():
        lines.append(f"The settings in {TEAM_FOLDER}/config.toml would apply.")
    if scope.refused_folder:
        lines.append(f"Notes would be read from {one_line(str(scope.refused_folder), 300)}.")
    return "\n".join(lines)


def trust(scope: Scope) -> str:
    """Let this clone's team notes and settings apply."""
    if scope.refused_folder and is_stray_in_home(
        scope.folder, scope.project, user_folder(scope.env)
    ):
        raise OrreryError(
            f"{scope.folder} is no repository of its own, and trusting {scope.project.root} would "
            "cover every download. Run `git init` here first."
        )
    has_shelf = scope.team_root.parent.is_dir()
    if not (has_shelf or scope.refused_folder or scope.trusted):
        raise OrreryError(
            f"{scope.project.worktree} has no {TEAM_FOLDER}/. Run `orrery team init`."
        )
    scope.trust.grant()
    lines = [f"Trusted {scope.project.root}: its team notes are recalled and its settings apply."]
    if scope.refused_folder:
        lines.append(f"Notes are now read from {scope.refused_folder}, as its settings ask.")
    return "\n".join(lines)


def untrust(scope: Scope) -> str:
    scope.trust.revoke()
    return f"{scope.team_root.parent} is ignored from now on."


def init(scope: Scope) -> str:
    """Make a team shelf and trust it. One that came with the repository is not trusted here."""
    if scope.refused_folder:
        raise OrreryError(
            f"A team shelf needs your trust in this repository, whose settings name "
            f"{scope.refused_folder} as the memory folder. Remove that, or run `orrery team trust`."
        )
    if scope.team_root.parent.exists() and not scope.trusted:
        raise OrreryError(
            f"{scope.team_root.parent} already exists. Read it, then run `orrery team trust`."
        )
    if not is_inside(scope.team_root, scope.project.worktree):
        raise OrreryError(f"{scope.team_root} leads out of the repository. Remove the link first.")
    scope.team_root.mkdir(parents=True, exist_ok=True)
    (scope.team_root / ".gitkeep").touch()  # git carries no empty folder
    trust(scope)
    return (
        f"The team shelf is {scope.team_root}. Fill it with `orrery approve ID --shelf team` or "
        "`orrery move NOTE team`, and commit it."
    )
