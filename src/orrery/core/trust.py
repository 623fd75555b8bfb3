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

    def _token(self) -> bytes:
        return self.marker.read_bytes().partition(b"\n")[2].strip()

    def _is_older_than_marker(self) -> bool:
        """A marker of format 1 has no token, but no file of a later clone is as old as it is."""
        folder = self.token_files[0].parent
        entries = (folder if folder.is_dir() else self.root).iterdir()
        trusted_at = self.marker.stat().st_mtime_ns
        return any(entry.lstat().st_ctime_ns <= trusted_at for entry in entries)

    def holds(self) -> bool:
        try:
            token = self._token()
            if not token:
                return self._is_older_than_marker()
            return any(path.is_file() and path.read_bytes() == token for path in self.token_files)
        except OSError:
            return False

    def grant(self) -> None:
        token = secrets.token_hex(16).encode()
        write_own_file(self.root, _TOKEN_FILE, token)
        write_atomic(self.marker, os.fsencode(self.root) + b"\n" + token + b"\n")

    def add_missing_token(self) -> None:
        """Bring a marker of format 1 up to date."""
        with contextlib.suppress(OSError):
            if not self._token() and self.holds():
                self.grant()

    def revoke(self) -> None:
        self.marker.unlink(missing_ok=True)
        with contextlib.suppress(OSError):
            for path in self.token_files:
                path.unlink(missing_ok=True)
