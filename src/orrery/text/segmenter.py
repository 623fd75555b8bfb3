"""jieba on a dictionary that stays on disk, which saves 1 s and 80 MB in every process."""

import functools
import tempfile
import warnings
from pathlib import Path
from typing import Any

from orrery.core.files import is_writable
from orrery.text.table import Table, write_table

_TOTAL = b" "  # no word holds a space


def _jieba() -> Any:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # old escapes, and pkg_resources
        import jieba

    return jieba


def prepare_dictionary(cache: Path) -> Table:
    path = cache / "jieba" / "words-1.table"
    try:
        return Table(path)
    except (OSError, ValueError):
        tokenizer = _jieba().Tokenizer()
        counts, total = tokenizer.gen_pfdict(tokenizer.get_dict_file())
    with tempfile.TemporaryDirectory() as spare:
        path = path if is_writable(path.parent) else Path(spare) / path.name
        write_table(path, [(_TOTAL, total), *((word.encode(), n) for word, n in counts.items())])
        return Table(path)


class _Counts:
    """As much of a dict as jieba asks for."""

    def __init__(self, table: Table) -> None:
        self._table = table

    def get(self, word: str) -> int | None:
        return self._table.get(word.encode())

    __getitem__ = get

    def __contains__(self, word: str) -> bool:
        return self.get(word) is not None


@functools.lru_cache(maxsize=4)
def _tokenizer(cache: Path) -> Any:
    table, tokenizer = prepare_dictionary(cache), _jieba().Tokenizer()
    tokenizer.FREQ, tokenizer.total, tokenizer.initialized = _Counts(table), table.get(_TOTAL), True
    return tokenizer


def segment(run: str, cache: Path) -> list[str]:
    """Dictionary words, and single characters where there is none; nothing is guessed."""
    return list(_tokenizer(cache).cut(run, HMM=False))
