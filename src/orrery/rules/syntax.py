"""Cut a shell script into its simple commands, as bash would.

Rules need only the words of each command, so `if`, loops and functions are passed over and no tree
is built. Text that bash would refuse is read as far as it goes. `benchmarks/shell.py` holds this
against shfmt.
"""

import itertools
import re
from dataclasses import dataclass, field
from typing import NamedTuple

from orrery.core.errors import OrreryError

_DEEPEST = 60
_BLANKS = re.compile(r"(?:[ \t\r]|\\\r?\n)*(?:#[^\n]*)?")
_SEPARATOR = re.compile(r";;&?|;&|&&|\|\||\|&|[;|]|&(?!>)")
_REDIRECTION = re.compile(r"(?:\d+|\{\w+\})?(<<<|<<-|<<|&>>|&>|>>|>\||>&|<&|<>|[<>](?!\())")
_WRITING = (">", ">>", ">|", "&>", "&>>", "<>", ">&")
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*(?:\[[^]\n]*\])?\+?=")
_WILD = frozenset("*?[{")
_UNQUOTED = re.compile(r"[^ \t\r\n;&|<>()'\"\\$`]+")
_QUOTED = re.compile(r'[^"\\$`]+')
_ANSI_STRING = re.compile(r"\$'((?:[^'\\]|\\.)*+)'?", re.DOTALL)
_BACKTICKS = re.compile(r"`((?:[^`\\]|\\.)*+)`?", re.DOTALL)
_IN_BRACKETS = re.compile(r"[^(){}'\"\\$`]+")
_NO_PARAMETERS = re.compile(r"\([ \t]*\)")
_BEFORE_A_COMMAND = ("if", "then", "elif", "else", "while", "until", "do", "!", "{", "coproc")
_AFTER_A_COMMAND = ("fi", "done", "}")


class TooDeepError(OrreryError):
    def __init__(self) -> None:
        super().__init__("the command is nested too deeply to be read")


class Word(NamedTuple):
    text: str  # without its quotes; expansions stay as they were typed
    is_pattern: bool = False  # it has a wildcard or a brace outside quotes


_TIMED = [Word("time")]


@dataclass(eq=False)
class SimpleCommand:
    subshells: tuple[int, ...]  # a number for each that it lies in, the outermost first
    words: list[Word] = field(default_factory=list)
    assignments: list[Word] = field(default_factory=list)
    outputs: list[Word] = field(default_factory=list)  # the files that it redirects into
    given_text: str = ""  # its here-document or here-string
    piped_from: "SimpleCommand | None" = None
    loop: list[Word] = field(default_factory=list)  # for the head of a loop: NAME in WORD…
    separator: str = ""  # the operator that follows it, such as `&&`


@dataclass(frozen=True)
class _HereDocument:
    command: SimpleCommand
    delimiter: str
    expands: bool


class _Parser:
    def __init__(self, text: str, outer: "_Parser | None" = None) -> None:
        self.text = text
        self.at = 0
        self.commands: list[SimpleCommand] = outer.commands if outer else []
        self.numbers: itertools.count[int] = outer.numbers if outer else itertools.count()
        self.subshells: tuple[int, ...] = outer.subshells if outer else ()
        self.depth: int = outer.depth if outer else 0
        self.awaited: list[_HereDocument] = []

    def take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if match := pattern.match(self.text, self.at):
            self.at = match.end()
        return match

    def takes(self, literal: str) -> bool:
        is_next = self.text.startswith(literal, self.at)
        if is_next:
            self.at += len(literal)
        return is_next

    def has_more(self) -> bool:
        return self.at < len(self.text)

    def descend(self) -> None:
        self.depth += 1
        if self.depth > _DEEPEST:
            raise TooDeepError

    def subshell(self) -> None:
        """Read up to the closing parenthesis."""
        self.descend()
        outer = self.subshells
        self.subshells = (*outer, next(self.numbers))
        self.script(is_nested=True)
        self.subshells = outer
        self.depth -= 1

    def bracketed(self, opening: str, closing: str) -> None:
        """Pass over `${…}`, arithmetic or an array, in which only expansions run anything."""
        self.descend()
        level = 1
        while level and self.has_more():
            if self.takes(opening):
                level += 1
            elif self.takes(closing):
                level -= 1
            elif not self.take(_IN_BRACKETS) and self.quotation() is None:
                self.at += 1
        self.depth -= 1

    def takes_arithmetic(self) -> bool:
        """Pass over `((…))`. In `((a); b)` the same signs open two subshells."""
        if not self.text.startswith("((", self.at):
            return False
        level = 1
        for bracket in re.compile(r"[()]").finditer(self.text, self.at + 2, self.at + 2_000):
            level += 1 if bracket[0] == "(" else -1
            if level == 0:
                if not self.text.startswith("))", bracket.start()):
                    return False
                self.at += 1
                self.bracketed("(", ")")
                return True
        return False

    def expansion(self) -> str:
        """Read what begins with `$` or a backtick, and return it as it was typed."""
        start = self.at
        if backticks := self.take(_BACKTICKS):
            _Parser(re.sub(r"\\([\\`$])", r"\1", backticks[1]), self).subshell()
        elif self.takes("${"):
            self.bracketed("{", "}")
        else:
            self.at += 1
            if not self.takes_arithmetic() and self.takes("("):
                self.subshell()
        return self.text[start : self.at]

    def expanded_text(self, *, until_quote: bool) -> str:
        """Read the inside of double quotes, or of a here-document that expands."""
        parts = []
        while self.has_more():
            sign = self.text[self.at]
            if plain := self.take(_QUOTED):
                parts.append(plain[0])
            elif sign in "$`":
                parts.append(self.expansion())
            elif self.takes("\\\n"):
                continue
            elif self.takes("\\"):
                escaped = self.text[self.at : self.at + 1]
                parts.append(escaped if escaped in '\\"$`' else f"\\{escaped}")
                self.at += 1
            elif self.takes('"') and until_quote:
                break
        return "".join(parts)

    def quotation(self) -> str | None:
        """Read one quoted, escaped or expanded piece of a word, if one begins here."""
        if self.takes("'"):
            end = self.text.find("'", self.at)
            text = self.text[self.at : end if end >= 0 else None]
            self.at += len(text) + 1
            return text
        if self.takes('"') or self.takes('$"'):
            return self.expanded_text(until_quote=True)
        if ansi := self.take(_ANSI_STRING):
            return re.sub(r"\\(['\"\\])", r"\1", ansi[1]).replace("\\n", "\n")
        if self.takes("\\\n"):
            return ""
        if self.takes("\\"):
            self.at += 1
            return self.text[self.at - 1 : self.at]
        if self.text.startswith(("$", "`"), self.at):
            return self.expansion()
        return None

    def word(self) -> Word:
        """Read a word. It is empty, and nothing is read, at an operator."""
        parts: list[str] = []
        is_pattern = False
        while self.has_more():
            start = self.at
            if plain := self.take(_UNQUOTED):
                parts.append(plain[0])
                is_pattern = is_pattern or not _WILD.isdisjoint(plain[0])
                is_list = plain[0][-1] in "=?*+@" or (plain[0][-1] == "!" and plain[0] != "!")
                if is_list and self.takes("("):  # an array, or an extended glob
                    self.bracketed("(", ")")
                    parts[-1] = self.text[start : self.at]
            elif self.takes("<(") or self.takes(">("):
                self.subshell()
                parts.append(self.text[start : self.at])
            elif (piece := self.quotation()) is not None:
                parts.append(piece)
            else:
                break
        return Word("".join(parts), is_pattern)

    def redirection(self, operator: str, command: SimpleCommand) -> None:
        self.take(_BLANKS)
        start = self.at
        target = self.word()
        if operator == "<<<":
            command.given_text = target.text
        elif operator in ("<<", "<<-"):
            is_unquoted = self.text[start : self.at] == target.text
            self.awaited.append(_HereDocument(command, target.text, is_unquoted))
        elif operator in _WRITING and not (
            operator == ">&" and re.fullmatch(r"\d*-?", target.text)
        ):
            command.outputs.append(target)

    def here_documents(self) -> None:
        """Read the bodies that the line just ended has announced."""
        awaited, self.awaited = self.awaited, []
        for document in awaited:
            # Within `$(…)` the closing parenthesis may follow the delimiter at once.
            closing = r"\r?$|\)" if self.subshells else r"\r?$"
            last_line = rf"(?m)^\t*{re.escape(document.delimiter)}(?={closing})"
            end = re.compile(last_line).search(self.text, self.at)
            body = self.text[self.at : end.start() if end else None]
            self.at = end.end() if end else len(self.text)
            document.command.given_text = body
            if document.expands:
                _Parser(body, self).expanded_text(until_quote=False)

    def pass_over(self, *endings: str) -> list[Word]:
        """Read and return words that are no command, up to one of `endings`."""
        words = []
        while self.take(_BLANKS) and self.has_more():
            start = self.at
            word = self.word()
            if self.at == start:
                self.at += 1
            found = self.text[start : self.at]
            if found == "\n":
                self.here_documents()
            if found in endings:
                break
            words.append(word)
        return words

    def keyword(self, typed: str) -> bool:
        """Read what belongs to a reserved word, if this is one."""
        if typed in ("for", "select"):
            self.take(_BLANKS)
            if not self.takes_arithmetic():
                self.commands.append(SimpleCommand(self.subshells, loop=self.pass_over(";", "\n")))
        elif typed == "[[":
            self.pass_over("]]")
        elif typed == "function":
            self.take(_BLANKS)
            self.word()
        else:
            return typed in _BEFORE_A_COMMAND or typed in _AFTER_A_COMMAND or typed == "esac"
        return True

    def simple_command(self, command: SimpleCommand) -> str:
        """Read up to an operator, or past a reserved word, which is then returned."""
        while self.take(_BLANKS) and self.has_more():
            if operator := self.take(_REDIRECTION):
                self.redirection(operator[1], command)
                continue
            start = self.at
            word = self.word()
            typed = self.text[start : self.at]
            is_first = not command.words or command.words == _TIMED
            if not typed:
                break
            if is_first and (typed == "case" or self.keyword(typed)):
                return typed
            if not command.words and _ASSIGNMENT.match(typed):
                command.assignments.append(word)
            else:
                command.words.append(word)
        return ""

    def script(self, *, is_nested: bool = False) -> None:
        piped_from = None
        while self.has_more():
            command = SimpleCommand(self.subshells, piped_from=piped_from)
            reserved = self.simple_command(command)
            if self.take(_NO_PARAMETERS):  # a function's name
                continue
            if command.words or command.outputs or command.assignments:
                self.commands.append(command)
                piped_from = None
            if reserved == "case":
                self.pass_over(")", "esac")
            elif reserved or self.takes_arithmetic():
                continue
            elif separator := self.take(_SEPARATOR):
                if self.commands:
                    self.commands[-1].separator = separator[0]
                piped_from = command if separator[0] in ("|", "|&") else None
                if separator[0] in (";;", ";&", ";;&"):
                    self.pass_over(")", "esac")  # the next case's pattern
            elif self.takes("\n"):
                self.here_documents()
            elif self.takes("("):
                self.subshell()
            elif self.takes(")") and is_nested:
                return


def simple_commands(text: str) -> list[SimpleCommand]:
    """The commands of a script in the order in which they would start. Raises TooDeepError."""
    parser = _Parser(text)
    parser.script()
    return parser.commands
