"""Make one folder behave like a Mac's disk, which keeps a name's case but ignores it."""

import builtins
import io
import os
import unicodedata


def _folded(name):
    return unicodedata.normalize("NFD", name).casefold()


def ignore_case(monkeypatch, root):
    """For this process. A rename that changes only case does nothing, as on some such disks."""
    listdir = os.listdir

    def stored(path):
        if isinstance(path, int) or not (path := os.fsdecode(path)).startswith(f"{root}/"):
            return path
        found = str(root)
        for part in path.removeprefix(f"{root}/").split("/"):
            try:
                entries = listdir(found)
            except OSError:
                entries = []
            found += "/" + next((e for e in entries if _folded(e) == _folded(part)), part)
        return found

    def patch(module, name, count):
        real = getattr(module, name)

        def call(*arguments, **options):
            return real(*map(stored, arguments[:count]), *arguments[count:], **options)

        monkeypatch.setattr(module, name, call)

    for name in ("stat", "lstat", "open", "unlink", "mkdir"):
        patch(os, name, 1)
    for name in ("rename", "replace"):
        patch(os, name, 2)
    for module in (builtins, io):
        patch(module, "open", 1)
