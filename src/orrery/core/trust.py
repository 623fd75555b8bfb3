"""Whether the user trusts a repository. Trust belongs to the clone, not to its path.

Trusting writes one random token to Orrery's home and to the clone's git folder. No commit can
bring that second copy, so whatever is later cloned or unpacked at the same path lacks it.
"""

import contextlib
import os
import secrets
from dataclasses import dataclass
from pathlib import Path

from orrery.core.files import is_inside, write_atomic
from orrery.core.project import Project, own_files, write_own_file

_TOKEN_FILE = "orrery-trust"


def is_stray_in_home(folder: Path, project: Project, user_folder: Path) -> bool:
    """Whether `folder` is part of the project only because the whole home is in git.

    Trust in the dotfiles says nothing of such a folder.
    """
    return is_inside(user_folder, project.worktree) and not is_inside(user_folder, folder)


@dataclass(frozen=True)
class Trust:
    marker: Path  # in the home: the root on one line, the token on the next
    root: Path

    @property
    def token_files(self) -> tuple[Path, Path]:
        return own_files(self.root, _TOKEN_FILE)

    def holds(self) -> bool:
        try:
            token = self.marker.read_bytes().partition(b"\n")[2].strip()
            copies = [path.read_bytes() for path in self.token_files if path.is_file()]
        except OSError:
            return False
        return bool(token) and token in copies

    def grant(self) -> None:
        token = secrets.token_hex(16).encode()
        write_own_file(self.root, _TOKEN_FILE, token)
        write_atomic(self.marker, os.fsencode(self.root) + b"\n" + token + b"\n")

    def revoke(self) -> None:
        self.marker.unlink(missing_ok=True)
        with contextlib.suppress(OSError):
            for path in self.token_files:
                path.unlink(missing_ok=True)
