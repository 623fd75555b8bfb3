"""What the commands print, and how they show long work."""

import os
import sys
from collections.abc import Iterator

import orjson

from orrery.app.context import Done
from orrery.core.messages import Command, Message, Verb, in_terminal
from orrery.core.printing import printable
from orrery.hosts.claude.spelling import in_session
from orrery.hosts.claude.variables import shell_caller

_BAR_FROM = 20  # steps of indexing
_ONLY_THE_USERS = (Verb.APPROVE, Verb.SEPARATE)


def spell(command: Command) -> str:
    """The model passes on what only the user may do, and the user is in the session."""
    is_passed_on = command.verb in _ONLY_THE_USERS and shell_caller(os.environ)
    if command.in_session or command.verb.needs_session or is_passed_on:
        return in_session(command)
    return in_terminal(command)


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
    if as_json:
        options = orjson.OPT_INDENT_2 | orjson.OPT_SERIALIZE_NUMPY
        print(orjson.dumps(data, _spelled, options).decode())
    else:
        show(text)


def emit_done(as_json: bool, done: Done) -> None:
    emit(as_json, done, done.message)


class TerminalProgress:
    def say(self, message: str) -> None:
        warn(message)

    def follow(self, steps: Iterator[tuple[int, int]]) -> None:
        for done, total in steps:
            if total >= _BAR_FROM and sys.stderr.isatty():
                self._follow_with_bar(done, total, steps)

    @staticmethod
    def _follow_with_bar(done: int, total: int, steps: Iterator[tuple[int, int]]) -> None:
        from rich.console import Console
        from rich.progress import Progress

        with Progress(console=Console(stderr=True), refresh_per_second=2) as bar:
            task = bar.add_task("Indexing", completed=done, total=total)
            for step, step_count in steps:
                bar.update(task, completed=step, total=step_count)
