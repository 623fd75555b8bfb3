"""Learn from inotify that a large shelf is unchanged, without looking at each of its files.

The kernel queues an event before the write that causes it returns, so asking at each prompt
misses nothing. Watcher libraries deliver events later, from a thread, and cannot promise that.
"""

import contextlib
import os
import sys
import weakref
from collections.abc import Iterable
from pathlib import Path

_ANY_CHANGE = 0x2 | 0x4 | 0x8 | 0x40 | 0x80 | 0x100 | 0x200 | 0x400 | 0x800
# On others (NFS, 9p, FUSE) a file can change without this kernel's knowing.
_LOCAL = ("ext2", "ext3", "ext4", "xfs", "btrfs", "zfs", "f2fs", "bcachefs", "tmpfs", "overlay")


def _is_local(root: Path) -> bool:
    mounts = [line.split() for line in Path("/proc/self/mounts").read_text("latin-1").splitlines()]
    above = [m for m in reversed(mounts) if root.is_relative_to(m[1].replace("\\040", " "))]
    return bool(above) and max(above, key=lambda mount: len(mount[1]))[2] in _LOCAL


class Watch:
    """Where it cannot know, it always answers that something changed."""

    def __init__(self, root: Path) -> None:
        self._root, self._descriptor, self._inode = str(root), -1, 0
        self._watches: set[int] = set()
        self._complete = False
        with contextlib.suppress(OSError, ImportError, AttributeError):
            if sys.platform == "linux" and _is_local(root):
                import ctypes

                self._libc = ctypes.CDLL(None)
                self._descriptor = self._libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)
        if self._descriptor >= 0:
            weakref.finalize(self, os.close, self._descriptor)

    def cover(self, folders: Iterable[str]) -> None:
        """Watch the folders of a scan. One that is new may have changed since, unwatched."""
        if self._descriptor >= 0:
            add = self._libc.inotify_add_watch
            watches = {add(self._descriptor, os.fsencode(f), _ANY_CHANGE) for f in folders}
            self._complete = -1 not in watches and watches <= self._watches
            self._watches = watches

    def changed(self) -> bool:
        if self._descriptor < 0:
            return True
        changed = not self._complete
        with contextlib.suppress(BlockingIOError):
            while os.read(self._descriptor, 65_536):
                changed = True
        try:
            inode = os.stat(self._root).st_ino  # a parent folder may have been moved
        except OSError:
            return True
        changed, self._inode = changed or inode != self._inode, inode
        return changed
