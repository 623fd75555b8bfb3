"""The team shelf: a folder in the repository, read only once the user trusts it."""

from orrery.errors import OrreryError
from orrery.files import write_atomic
from orrery.scope import TEAM_FOLDER, Scope, is_inside


def trust(scope: Scope) -> str:
    if not scope.team_root.parent.is_dir():
        raise OrreryError(
            f"{scope.project.worktree} has no {TEAM_FOLDER}/. Run `orrery team init`."
        )
    write_atomic(scope.trust_marker, f"{scope.project.root}\n".encode())
    return f"Trusted {scope.team_root.parent}: its notes are recalled and its settings apply."


def untrust(scope: Scope) -> str:
    scope.trust_marker.unlink(missing_ok=True)
    return f"{scope.team_root.parent} is ignored from now on."


def init(scope: Scope) -> str:
    """A folder that came with the repository is somebody else's text, and is not trusted here."""
    if scope.team_root.parent.exists() and not scope.trust_marker.exists():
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
