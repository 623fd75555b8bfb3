"""The bare repository in Orrery's home through which notes travel. No shelf ever holds a `.git`."""

import hashlib
import os
import subprocess
import tempfile
import time
from collections.abc import Mapping
from pathlib import Path

from orrery.core.errors import OrreryError
from orrery.core.files import write_atomic
from orrery.core.printing import one_line
from orrery.text.secrets import redact

FOLDER = "sync.git"
_BRANCH = "orrery"  # not main, in case the remote holds other things
_THEIRS = f"refs/remotes/origin/{_BRANCH}"
_OURS = "refs/heads/outgoing"
_SECONDS = 120
_OPTIONS = ("core.hooksPath=/dev/null", "gc.autoDetach=false", "maintenance.autoDetach=false")
_OF_ANOTHER_REPOSITORY = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY")
_NEVER_PROMPT = {
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_ASKPASS": "",
    "SSH_ASKPASS_REQUIRE": "never",
    "GCM_INTERACTIVE": "never",
}


class RejectedError(OrreryError):
    """The remote did not take a push; another machine may just have been quicker."""


def blob_id(data: bytes) -> str:
    return hashlib.sha1(b"blob %d\0" % len(data) + data, usedforsecurity=False).hexdigest()


def _quoted(path: str) -> bytes:
    return b'"' + b"".join(b"\\%03o" % byte for byte in path.encode()) + b'"'


class Repository:
    """Use it under the lock on sync."""

    def __init__(self, home: Path, *, may_prompt: bool) -> None:
        self.folder = home / FOLDER
        self._may_prompt = may_prompt
        self._env = {k: v for k, v in os.environ.items() if k not in _OF_ANOTHER_REPOSITORY}
        self._env["GIT_DEFAULT_HASH"] = "sha1"
        if not may_prompt:
            self._env |= _NEVER_PROMPT

    def _run(self, *arguments: str, data: bytes = b"") -> subprocess.CompletedProcess[bytes]:
        options = [word for option in _OPTIONS for word in ("-c", option)]
        try:
            return subprocess.run(
                ["git", "--git-dir", self.folder, *options, *arguments], input=data, env=self._env,
                cwd=self.folder.parent, capture_output=True, timeout=_SECONDS, check=False,
                start_new_session=not self._may_prompt,  # with no terminal, ssh cannot ask
            )  # fmt: skip
        except FileNotFoundError:
            raise OrreryError("Sync needs git. Install it and try again.") from None
        except subprocess.TimeoutExpired:
            raise OrreryError(
                "The remote did not answer in time. Nothing is lost; try again."
            ) from None

    def _git(
        self, *arguments: str, data: bytes = b"", error: type[OrreryError] = OrreryError
    ) -> bytes:
        done = self._run(*arguments, data=data)
        if done.returncode:
            said = one_line(redact(done.stderr.decode(errors="replace")), 400)
            raise error(
                f"git {arguments[0]} failed: {said} Nothing is lost; mend that and sync again."
            )
        return done.stdout

    @property
    def remote(self) -> str:
        file = self.folder / "orrery-remote"
        return file.read_text("utf-8") if file.exists() else ""

    def _clear_locks(self) -> None:
        """Remove git's locks. Only one sync runs at a time, so any was left by one that was
        killed."""
        for leftover in list(self.folder.rglob("*.lock")):
            leftover.unlink(missing_ok=True)

    def use(self, remote: str) -> None:
        """Make `remote` the one to sync with, once it has answered."""
        self._clear_locks()
        self._git("init", "--quiet", "--bare", "--template=")
        self.fetch(remote)
        write_atomic(self.folder / "orrery-remote", remote.encode())

    def fetch(self, remote: str) -> str:
        """The remote's newest commit; empty if it has none of ours."""
        self._clear_locks()
        branches = f"+refs/heads/{_BRANCH}*:{_THEIRS}*"  # a pattern may match nothing
        self._git("fetch", "--quiet", "--prune", "--no-tags", "--", remote, branches)
        return self._run("rev-parse", "--quiet", "--verify", _THEIRS).stdout.decode().strip()

    def descends_from(self, commit: str, earlier: str) -> bool:
        return (
            commit == earlier
            or not self._run("merge-base", "--is-ancestor", earlier, commit).returncode
        )

    def files(self, commit: str) -> dict[str, str]:
        """The blob of each regular file, by path."""
        found = {}
        for entry in self._git("ls-tree", "-rz", commit).split(b"\0") if commit else ():
            facts, _, path = entry.decode("utf-8", "replace").partition("\t")
            if facts.startswith("100"):
                found[path] = facts.split()[2]
        return found

    def read(self, blobs: set[str]) -> dict[str, bytes]:
        """Return the contents of those blobs that are there."""
        output = self._git("cat-file", "--batch", data="\n".join(blobs).encode()) if blobs else b""
        found, at = {}, 0
        while at < len(output):
            end = output.index(b"\n", at)
            blob, *facts = output[at:end].decode().split()
            at = end + 1
            if len(facts) == 2:
                found[blob] = output[at : at + int(facts[1])]
                at += int(facts[1]) + 1
        return found

    def merge(self, base: bytes, ours: bytes, theirs: bytes, *options: str) -> bytes | None:
        """Merge two changes of `base`; None if they disagree."""
        with tempfile.TemporaryDirectory(dir=self.folder) as folder:
            paths = [Path(folder, name) for name in ("ours", "base", "theirs")]
            for path, data in zip(paths, (ours, base, theirs), strict=True):
                path.write_bytes(data)
            done = self._run("merge-file", "--stdout", *options, *map(str, paths))
        return None if done.returncode else done.stdout

    def push(self, parent: str, changes: Mapping[str, bytes | None]) -> str:
        """Commit on top of `parent`, with an identity of our own, and send that commit."""
        head = f"commit {_OURS}\ncommitter Orrery <orrery@localhost> {int(time.time())} +0000\n"
        head += "data 10\nSync notes\n" + (f"from {parent}\n" if parent else "")
        parts = [head.encode()]
        for path, data in changes.items():
            if data is None:
                parts.append(b"D %b\n" % _quoted(path))
            else:
                parts.append(
                    b"M 100644 inline %b\ndata %d\n%b\n" % (_quoted(path), len(data), data)
                )
        self._git("fast-import", "--quiet", "--force", "--done", data=b"".join(parts) + b"done\n")
        commit = self._git("rev-parse", _OURS).decode().strip()
        target = f"{commit}:refs/heads/{_BRANCH}"
        self._git("push", "--quiet", "--no-signed", "--", self.remote, target, error=RejectedError)
        return commit
