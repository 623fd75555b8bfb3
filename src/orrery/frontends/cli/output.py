"""What the commands print, and how they show long work."""

import os
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING

from orrery.core.messages import Command, Message
from orrery.core.printing import printable

if TYPE_CHECKING:
    from orrery.app.context import Done

_BAR_FROM = 20  # steps


def spell(command: Command) -> str:
    from orrery.hosts.registry import spell_in_shell

    return spell_in_shell(command, os.environ)


def _spelled(text: object) -> str:
    if isinstance(text, Message):
        return text.spelled(spell)
    if isinstance(text, str):
        return text
    raise TypeError(type(text))


def warn(message: str | Message) -> None:
    print(f"orrery: {printable(_spelled(message))}", file=sys.stderr)


def show(text: str | Message) -> None:
    if spelled := _spelled(text):
        print(printable(spelled))


def emit(as_json: bool, data: object, text: str | Message) -> None:
    import orjson

    if as_json:
        options = orjson.OPT_INDENT_2 | orjson.OPT_SERIALIZE_NUMPY
        print(orjson.dumps(data, _spelled, options).decode())
    else:
        show(text)


def emit_done(as_json: bool, done: "Done") -> None:
    emit(as_json, done, done.message)


class TerminalProgress:
    def say(self, message: str) -> None:
        warn(message)

    def follow(self, steps: Iterator[tuple[int, int]], label: str = "Indexing") -> None:
        for done, total in steps:
            if total >= _BAR_FROM and sys.stderr.isatty():
                self._follow_with_bar(label, done, total, steps)

    @staticmethod
    def _follow_with_bar(
        label: str, done: int, total: int, steps: Iterator[tuple[int, int]]
    ) -> None:
        from rich.console import Console
        from rich.progress import Progress

        with Progress(console=Console(stderr=True), refresh_per_second=2) as bar:
            task = bar.add_task(label, completed=done, total=total)
            for step, step_count in steps:
                bar.update(task, completed=step, total=step_count)
