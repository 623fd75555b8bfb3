"""A trigger such as `git push --force`, and whether a command meets it."""

import fnmatch
import functools
import itertools
import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass

from orrery.core.errors import OrreryError
from orrery.rules.shell import Invocation, program_name

_PERMISSION_STYLE = re.compile(r"Bash\((.*)\)")
_OPERATOR = re.compile(r"&&|\|\||(?:^|\s)[|&<>]|;(?:\s|$)|\$\(")
_CLUSTER = re.compile(r"-[A-Za-z]{1,4}")
_SAME_FLAGS = {
    "--force": "-f",
    "--recursive": "-r",
    "--all": "-a",
    "--delete": "-d",
    "--yes": "-y",
    "--global": "-g",
    "--volumes": "-v",
}
_SAME_LETTERS = {("rm", "-R"): "-r", ("git", "-A"): "-a"}
_INTERPRETERS = ("python", "node", "bash", "sh")
_TAKES_VALUE = ("-C", "-c", "--git-dir", "--work-tree")
_TAKES_NONE = re.compile(r"--no-|--bare$|--verbose$|--quiet$|--silent$|.*=")


def _spellings(program: str, flag: str) -> set[str]:
    """The single flags that `flag` sets, each in its shortest form: -rf is -r and -f."""
    flag = _SAME_FLAGS.get(flag, flag)
    flags = {f"-{letter}" for letter in flag[1:]} if _CLUSTER.fullmatch(flag) else {flag}
    return {_SAME_LETTERS.get((program, one), one) for one in flags}


def _does_nothing(invocation: Invocation, wanted: Sequence[str]) -> bool:
    """A rehearsal, or a look, which a trigger means only if it says so."""
    words = set(invocation.arguments).difference(wanted)
    is_look = invocation.arguments[:2] in (("stash", "list"), ("stash", "show"))
    return bool(
        words & {"--help", "--dry-run"}
        or words == {"--version"}
        or (is_look and invocation.arguments[1] in words)
        or (invocation.program == "make" and "-n" in words)
    )


def _is_word(wanted: str, word: str) -> bool:
    if "*" in wanted:
        return fnmatch.fnmatchcase(word, wanted)
    is_script = "." in wanted.removeprefix("./")
    return word == wanted or (is_script and word.endswith("/" + wanted.removeprefix("./")))


@dataclass(frozen=True)
class CommandTrigger:
    text: str
    program: str
    leading: tuple[str, ...]  # subcommands, in order
    flags: frozenset[str]  # anywhere
    later: tuple[str, ...]  # words after a flag; anywhere

    def _leads(self, arguments: Sequence[str]) -> bool:
        """Options may come first, and an unknown one may or may not take the next word."""
        wanted = list(self.leading)
        for before, word in itertools.pairwise(["", *arguments]):
            if not wanted:
                break
            if word.startswith(("-", "+")) or (self.program == "git" and before in _TAKES_VALUE):
                continue
            if _is_word(wanted[0], word):
                wanted.pop(0)
            elif re.match(r"[A-Z_]+=", word):  # make ENV=prod deploy
                continue
            elif not before.startswith("-") or _TAKES_NONE.match(before):
                return False
        return not wanted

    def meets(self, invocation: Invocation) -> bool:
        arguments = invocation.arguments
        if invocation.program != self.program or not self._leads(arguments):
            return False
        if _does_nothing(invocation, self.text.split()):
            return False
        if not self.flags:
            return True
        given: set[str] = set()
        values = list(arguments)
        for word in itertools.takewhile(lambda word: word != "--", arguments):
            if word.startswith("-"):
                name, _, value = word.partition("=")
                given |= {word, *_spellings(self.program, name)}
                values.append(value)
            elif word.startswith("+") and self.program == "git":
                given.add("-f")  # git push origin +main
        has_words = all(any(_is_word(wanted, word) for word in values) for wanted in self.later)
        return has_words and self.flags <= given


@functools.lru_cache(maxsize=8_192)
def command_trigger(text: str) -> CommandTrigger:
    """Raises with the cause if `text` is no trigger. `Bash(git push:*)` is taken as `git push`."""
    if styled := _PERMISSION_STYLE.fullmatch(text):
        text = styled[1]
    text = re.sub(r"(?<![/.]):?\s*\*$", "", text.strip("` ").removeprefix("$ "))
    if _OPERATOR.search(text):
        raise OrreryError(
            "give one command by its leading words, with no `&&`, pipe or redirection"
        )
    try:
        words = shlex.split(text)
    except ValueError:
        raise OrreryError("its quotes are not closed") from None
    while words and re.match(r"\w+=", words[0]):
        del words[0]
    if words[1:] and program_name(words[0]) in _INTERPRETERS and re.search(r"\w\.\w+$", words[1]):
        del words[0]  # a script is the same however it is started
    if not words or not re.fullmatch(r"\w[\w.+@-]*", program_name(words[0])):
        raise OrreryError("it must begin with a program's name, such as `git push`")
    program = program_name(words[0])
    leading = tuple(itertools.takewhile(lambda word: not word.startswith("-"), words[1:]))
    rest = words[1 + len(leading) :]
    flags = {one for word in rest if word.startswith("-") for one in _spellings(program, word)}
    later = tuple(word for word in rest if not word.startswith("-"))
    return CommandTrigger(text, program, leading, frozenset(flags - {"--"}), later)
