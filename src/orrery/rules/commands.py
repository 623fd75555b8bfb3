"""A trigger such as `git push --force`, and whether a command meets it."""

import fnmatch
import functools
import itertools
import posixpath
import re
from dataclasses import dataclass

from orrery.core.errors import OrreryError
from orrery.rules.globs import is_tool_name
from orrery.rules.runners import INTERPRETERS, program_name
from orrery.rules.spellings import Invocation, is_rehearsal, may_be_passed_over, operands_of
from orrery.rules.syntax import simple_commands

_PERMISSION_STYLE = re.compile(r"Bash\((.*)\)")
_OPERATOR = re.compile(r"&&|\|\||(?:^|\s)[|&<>]|;(?:\s|$)|\$\(")
_CLOSED_QUOTES = re.compile(r"""(?:[^'"\\]|\\.|'[^']*'|"(?:[^"\\]|\\.)*")*+""", re.DOTALL)
# What follows these programs and subcommands is a list, in any order.
_BEFORE_A_LIST = frozenset(
    """
    rm rmdir mv cp cat chmod chown push install add remove uninstall delete checkout restore stop
    kill restart up
    """.split()  # noqa: SIM905
)


def _as_place(word: str) -> str:
    """One spelling for `data`, `./data/` and `data/*`."""
    return posixpath.normpath(re.sub(r"(?:^|(?<=/))\*$", "", word) or ".")


def _is_word(wanted: str, word: str) -> bool:
    if word == wanted or (word and _as_place(word) == _as_place(wanted)):
        return True
    if "*" in wanted:
        return fnmatch.fnmatchcase(word, wanted) or fnmatch.fnmatchcase(_as_place(word), wanted)
    is_script = "." in wanted.removeprefix("./")[1:]
    return is_script and word.endswith("/" + wanted.removeprefix("./"))


@dataclass(frozen=True)
class CommandTrigger:
    text: str
    program: str
    leading: tuple[str, ...]  # subcommands, in order
    flags: frozenset[str]  # anywhere
    later: tuple[str, ...]  # operands and flags' values; anywhere

    def _leads(self, invocation: Invocation) -> bool:
        wanted = list(self.leading)
        for at in invocation.parsed.operands:
            if not wanted:
                break
            if _is_word(wanted[0], invocation.arguments[at]):
                del wanted[0]
            elif not may_be_passed_over(invocation, at):
                return False
        return not wanted

    def meets(self, invocation: Invocation) -> bool:
        is_bare_name = not (self.leading or self.flags or self.later)
        if invocation.program != self.program or (is_bare_name and not invocation.is_sure):
            return False
        parsed = invocation.parsed
        if not self.flags <= parsed.flags or not self._leads(invocation):
            return False
        given = [*operands_of(invocation), *itertools.chain(*parsed.values.values())]
        if not all(any(_is_word(wanted, word) for word in given) for wanted in self.later):
            return False
        return not is_rehearsal(invocation, {*self.flags, *self.leading, *self.later})


def _words_of(text: str) -> list[str]:
    if _OPERATOR.search(text):
        raise OrreryError(
            "give one command by its leading words, with no `&&`, pipe or redirection"
        )
    if not _CLOSED_QUOTES.fullmatch(text):
        raise OrreryError("its quotes are not closed")
    commands = simple_commands(text)
    words = [re.sub(r"^\$\{?HOME\b\}?", "~", w.text) for w in commands[0].words] if commands else []
    is_interpreted = len(words) > 1 and program_name(words[0]) in INTERPRETERS
    if is_interpreted and re.search(r"\w\.\w+$", words[1]):
        del words[0]  # a script is the same however it is started
    if not words or not re.fullmatch(r"\w[\w.+@-]*", program_name(words[0])):
        raise OrreryError("it must begin with a program's name, such as `git push`")
    return words


@functools.lru_cache(maxsize=8_192)
def command_trigger(text: str) -> CommandTrigger:
    """Read a trigger, or raise with the cause. `Bash(git push:*)` is taken as `git push`."""
    if styled := _PERMISSION_STYLE.fullmatch(text):
        text = styled[1]
    text = re.sub(r"(?<![/.]):?\s*\*$", "", text.strip("` ").removeprefix("$ "))
    if is_tool_name(text.partition("(")[0]):
        raise OrreryError("it names a tool; put it under `tools`")
    first, *arguments = _words_of(text)
    program = program_name(first)
    leading: list[str] = []
    for word in arguments:
        if word.startswith("-") or (leading[-1] if leading else program) in _BEFORE_A_LIST:
            break
        leading.append(word)
    invocation = Invocation(program, tuple(arguments))
    values = filter(None, itertools.chain(*invocation.parsed.values.values()))
    later = (*operands_of(invocation)[len(leading) :], *values)
    flags = invocation.parsed.flags
    if arguments[-1:] != ["--"]:  # `git checkout -- .` is `git checkout .` too
        flags = flags - {"--"}
    return CommandTrigger(text, program, tuple(leading), frozenset(flags), later)
