"""Regular expressions that are compiled when they are first used.

`re` takes milliseconds over a word list or a class of Han characters, and most commands and
prompts need few of them.
"""

import re
from typing import Any, cast


class _Uncompiled:
    def __init__(self, pattern: str, flags: int) -> None:
        self.pattern = pattern
        self._flags = flags

    def __getattr__(self, name: str) -> Any:
        found = getattr(re.compile(self.pattern, self._flags), name)
        setattr(self, name, found)
        return found


def lazy_pattern(pattern: str, flags: int = 0) -> re.Pattern[str]:
    """As `re.compile`. The result has a pattern's methods, but cannot be passed to `re`."""
    return cast(re.Pattern[str], _Uncompiled(pattern, flags))
