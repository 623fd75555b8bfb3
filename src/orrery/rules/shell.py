"""What a shell command would run, change and read, as far as its syntax shows."""

import dataclasses
import itertools
import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import bracex

from orrery.rules.runners import ELSEWHERE, SHELLS, program_name, sure_starts, unsure_starts
from orrery.rules.spellings import Invocation, operands_of, other_spellings
from orrery.rules.syntax import SimpleCommand, TooDeepError, Word, simple_commands

_DEEPEST = 8  # scripts within scripts
_MOST_ALTERNATIVES = 1_000
_SCRIPT_OPTION = re.compile(r"-[a-z]*c[a-z]*")
_VARIABLE = re.compile(r"\$(?:(\w+)|\{(\w+)\})")
_REMOVERS = ("rm", "unlink", "shred", "rmdir")
_CHANGE_EACH = (*_REMOVERS, "tee", "truncate")
_READERS = ("cat", "head", "tail", "less", "bat", "sed")
_WRITERS = ("git", "sed", "perl", "curl", "wget", "cp", "ln", "rsync", "scp", "mv", "dd", "find")
_FOLLOWED = frozenset(("cd", "pushd", "popd", "export", *_CHANGE_EACH, *_READERS, *_WRITERS))


@dataclass(frozen=True)
class Change:
    """A file that is written or removed."""

    path: str  # absolute, or starting with `~`
    is_tree: bool = False  # so is all below it
    is_pattern: bool = False  # the shell would expand it
    names: tuple[str, ...] = ()  # of a tree, only the files that these globs name
    is_copy: bool = False  # it exists only if its parent is a folder, and keeps its source's name
    is_by_git: bool = False
    text: str | None = None  # what is written into it, where the command shows that
    is_removal: bool = False
    after: int = 0  # so many of the script's invocations come before it


@dataclass
class Script:
    invocations: list[Invocation] = field(default_factory=list)  # each in all of its spellings
    changes: list[Change] = field(default_factory=list)
    read: list[str] = field(default_factory=list)
    masked: int = 0  # so many invocations, from the first, may fail without failing the script
    unfinished: set[int] = field(default_factory=set)  # the places of those left running with `&`


@dataclass
class _State:
    """What a subshell inherits, and cannot change for its parent."""

    folder: str
    variables: dict[str, str]
    is_here: bool = True  # not on another machine, whose files are no concern
    loops: dict[str, list[Word]] = field(default_factory=dict)  # what a variable goes through

    def copy(self) -> "_State":
        return _State(self.folder, dict(self.variables), self.is_here, dict(self.loops))

    def path(self, word: str) -> str:
        whole = word if word.startswith("~") else posixpath.join(self.folder, word)
        return posixpath.normpath(whole)

    def filled_in(self, text: str) -> str:
        known = self.variables | {"PWD": self.folder}
        return _VARIABLE.sub(lambda use: known.get(use[1] or use[2], use[0]), text)


def _each_round(text: str, state: _State) -> list[Word]:
    """Return all that a word with a loop's variable in it becomes."""
    for use in _VARIABLE.finditer(text) if state.loops else ():
        if values := state.loops.get(use[1] or use[2]):
            return [Word(text.replace(use[0], one.text), one.is_pattern) for one in values]
    return []


def _expanded(words: Iterable[Word], state: _State) -> Iterator[Word]:
    for at, word in enumerate(words):
        text = state.filled_in(word.text) if "$" in word.text else word.text
        if at == 0 and text != word.text:  # CMD="git push"; $CMD
            yield from map(Word, text.split())
        elif at and (looped := _each_round(text, state)):
            yield from looped
        elif word.is_pattern and "{" in text:
            try:
                texts = bracex.expand(text, limit=_MOST_ALTERNATIVES)
            except bracex.ExpansionLimitException:
                texts = [re.sub(r"\{.*\}", "*", text)]
            yield from (Word(one, is_pattern=True) for one in texts)
        else:
            yield Word(text, word.is_pattern)


def _found_by(find: Sequence[str], state: _State) -> list[Change]:
    """The files that `find` goes through, given its arguments."""
    folders = list(itertools.takewhile(lambda word: word[:1] not in "-(!", find)) or ["."]
    names = [name for test, name in itertools.pairwise(find) if test in ("-name", "-iname")]
    if not names and ("-empty" in find or "-path" in find):
        return []
    return [Change(state.path(folder), is_tree=True, names=tuple(names)) for folder in folders]


def _copies(invocation: Invocation, files: list[Change], state: _State) -> list[Change]:
    """What `cp`, `mv` or `ln` puts at its destination."""
    folders = invocation.parsed.values.get("--target-directory")
    if not folders and len(files) < 2:
        return []
    sources = files if folders else files[:-1]
    place = state.path(folders[-1]) if folders else files[-1].path
    is_tree = "--recursive" in invocation.parsed.flags or invocation.program == "mv"
    inside = [
        Change(posixpath.join(place, posixpath.basename(source.path)), is_tree, is_copy=True)
        for source in sources
    ]
    return [Change(place), *inside]


def _changes_by_git(invocation: Invocation, files: list[Change]) -> list[Change]:
    subcommand, flags = operands_of(invocation)[0], invocation.parsed.flags
    if subcommand == "rm" and "--cached" not in flags:
        return [dataclasses.replace(file, is_tree=True) for file in files]
    if subcommand == "mv" and files:
        return [*(dataclasses.replace(file, is_tree=True) for file in files[:-1]), files[-1]]
    is_index_only = "--staged" in flags and "--worktree" not in flags
    if (subcommand == "restore" and not is_index_only) or subcommand == "checkout":
        return files  # a folder here stands only for its uncommitted edits, which are not known
    return []


def _changes_by(invocation: Invocation, words: Sequence[Word], state: _State) -> list[Change]:
    program, parsed = invocation.program, invocation.parsed
    if "--dry-run" in parsed.flags or "--help" in parsed.flags:
        return []
    if program == "git":
        state = state.copy()
        for folder in parsed.values.get("-C", ()):
            state.folder = state.path(folder)
    named = [words[at + 1] for at in parsed.operands if words[at + 1].text]
    files = [Change(state.path(word.text), is_pattern=word.is_pattern) for word in named]
    trees = [dataclasses.replace(file, is_tree=True) for file in files]
    if program == "git" and files:
        changes = _changes_by_git(invocation, files[1:])
        return [dataclasses.replace(change, is_by_git=True) for change in changes]
    if program in _CHANGE_EACH:
        return trees if "--recursive" in parsed.flags else files
    if program in ("sed", "perl") and "--in-place" in parsed.flags:
        return files if parsed.flags & {"--expression", "--file"} else files[1:]
    if program in ("curl", "wget"):
        outputs = [*parsed.values.get("--output", ()), *parsed.values.get("--output-document", ())]
        return [Change(state.path(name)) for name in outputs if name not in ("-", "/dev/null")]
    if program in ("cp", "ln") or (program in ("rsync", "scp") and ":" not in words[-1].text):
        return _copies(invocation, files, state)
    if program == "mv":
        moved = trees if "--target-directory" in parsed.flags else trees[:-1]
        return moved + _copies(invocation, files, state)
    if program == "dd":
        return [Change(state.path(word.text[3:])) for word in named if word.text[:3] == "of="]
    if program == "find" and "-delete" in invocation.arguments:
        return _found_by(invocation.arguments, state)
    return []


def _piped_text(command: SimpleCommand) -> str:
    source = command.piped_from
    if command.given_text or source is None or not source.words:
        return command.given_text
    if source.words[0].text in ("echo", "printf"):
        return " ".join(word.text for word in source.words[1:] if not word.text.startswith("-"))
    return source.given_text


def _printed(command: SimpleCommand) -> str | None:
    """Return what `cat <<EOF`, `echo` or `printf` writes; None for any other command."""
    program, *arguments = [word.text for word in command.words] or [""]
    if program in ("echo", "printf"):
        return " ".join(arguments)
    return command.given_text if program == "cat" and command.given_text else None


def _inner_script(invocation: Invocation, command: SimpleCommand) -> str:
    """The text that `bash -c`, `eval` or a shell reading its input would run."""
    if invocation.program == "eval":
        return " ".join(invocation.arguments)
    if invocation.program == "ssh":
        return command.given_text
    if invocation.program not in SHELLS:
        return ""
    for option, script in itertools.pairwise(word for word in invocation.arguments if word != "--"):
        if _SCRIPT_OPTION.fullmatch(option):
            return script
    has_file = set(operands_of(invocation)) - {"-", "pipefail"}
    return "" if has_file else _piped_text(command)


def _fed_files(command: SimpleCommand, state: _State) -> list[Change]:
    """The files that `find … -exec`, `find … | xargs` or `ls … | xargs` hands to its command."""
    source = command
    if command.words[0].text != "find" and command.piped_from:
        source = command.piped_from
    program, *arguments = list(_expanded(source.words, state)) or [Word("")]
    if program.text == "find":
        return _found_by([word.text for word in arguments], state)
    if program.text in ("ls", "echo") and source is not command:
        named = [word for word in arguments if not word.text.startswith("-")]
        return [Change(state.path(word.text), is_pattern=word.is_pattern) for word in named]
    return []


class _Reader:
    """Goes through a script in order, following its `cd` and its plain variables."""

    def __init__(self, root: str) -> None:
        self.script = Script()
        self._root = root
        self._pipe_began = 0  # the place of its first invocation

    def _add(self, words: Sequence[str], state: _State, *, is_sure: bool) -> Invocation:
        folder = state.folder if state.is_here else ""
        invocation = Invocation(program_name(words[0]), tuple(words[1:]), is_sure, folder)
        if invocation.program == "git" and invocation.parsed.values.keys() & {"-C", "--git-dir"}:
            moved = state.path(posixpath.join("", *invocation.parsed.values.get("-C", ())))
            is_known = state.is_here and "--git-dir" not in invocation.parsed.values
            invocation = dataclasses.replace(invocation, folder=moved if is_known else "")
        self.script.invocations.append(invocation)
        for program, *arguments in other_spellings(invocation):
            other = Invocation(program, tuple(arguments), invocation.is_sure, invocation.folder)
            self.script.invocations.append(other)
        return invocation

    def _add_from_root(self, invocation: Invocation, state: _State) -> None:
        """A trigger such as `rm -rf data` names its files from the project's root."""
        arguments = list(invocation.arguments)
        for at in invocation.parsed.operands:
            arguments[at] = state.path(arguments[at]).removeprefix(f"{self._root}/")
        if tuple(arguments) != invocation.arguments:
            self.script.invocations.append(Invocation(invocation.program, tuple(arguments)))

    def _follow(self, invocation: Invocation, words: Sequence[Word], state: _State) -> None:
        program = invocation.program
        if program not in _FOLLOWED:
            return
        operands = operands_of(invocation)
        if program in ("cd", "pushd"):
            back = state.variables.get("OLDPWD", state.folder)
            state.variables["OLDPWD"] = state.folder
            state.folder = back if operands == ["-"] else state.path((operands or ["~"])[0])
        elif program == "popd":
            state.folder = state.variables.get("OLDPWD", state.folder)
        elif program == "export":
            state.variables |= dict(word.partition("=")[::2] for word in operands if "=" in word)
        elif state.is_here:
            self.script.changes += _changes_by(invocation, words, state)
            if program in _READERS and "--in-place" not in invocation.parsed.flags:
                self.script.read += map(state.path, operands)
            if program in _CHANGE_EACH:
                self._add_from_root(invocation, state)

    def _mark_changes(self, start: int, **marks: Any) -> None:
        changes = self.script.changes
        changes[start:] = [dataclasses.replace(change, **marks) for change in changes[start:]]

    def _command(self, command: SimpleCommand, state: _State, depth: int) -> None:
        words = list(_expanded(command.words, state))
        texts = [word.text for word in words]
        starts = {0: state} if words else {}
        for at in range(len(words)):
            if at not in starts:
                continue
            own = starts[at]
            if at and " " in texts[at]:  # ssh host "git push"
                self.read(texts[at], own.copy(), depth + 1)
                continue
            invocation = self._add(texts[at:], own, is_sure=True)
            before = len(self.script.changes)
            self._follow(invocation, words[at:], own)
            if invocation.program == "tee":
                self._mark_changes(before, text=_piped_text(command) or None)
            is_fed = at > 0 and own.is_here and texts[0] in ("find", "xargs")
            if is_fed and (
                invocation.program in _CHANGE_EACH or "--in-place" in invocation.parsed.flags
            ):
                self.script.changes += _fed_files(command, own)
            is_removal = invocation.program in _REMOVERS or "-delete" in invocation.arguments
            self._mark_changes(before, is_removal=is_removal, after=self._pipe_began)
            if invocation.program in ELSEWHERE:
                own = dataclasses.replace(own.copy(), is_here=False)
            if inner := _inner_script(invocation, command):
                self.read(inner, own.copy(), depth + 1)
            else:
                starts |= {at + start: own for start in sure_starts(texts[at:])}
        for at in unsure_starts(texts):
            if at not in starts:
                self._add(texts[at:], state, is_sure=False)

    def read(self, text: str, state: _State, depth: int) -> None:
        if depth > _DEEPEST:
            raise TooDeepError
        states: dict[tuple[int, ...], _State] = {(): state}
        script, separator = self.script, "&&"
        for command in simple_commands(text):
            if separator != "&&":
                script.masked = len(script.invocations)
            if command.piped_from is None:  # the commands of a pipe run side by side
                self._pipe_began = len(script.invocations)
            began, separator = self._pipe_began, command.separator
            for level in range(1, len(command.subshells) + 1):
                if command.subshells[:level] not in states:
                    states[command.subshells[:level]] = states[
                        command.subshells[: level - 1]
                    ].copy()
            state = states[command.subshells]
            for output in command.outputs:
                if state.is_here and output.text != "/dev/null":
                    for word in _each_round(output.text, state) or [output]:
                        path = state.path(state.filled_in(word.text))
                        script.changes.append(Change(path, text=_printed(command), after=began))
            if command.loop:
                variable, *values = command.loop
                state.loops[variable.text] = list(_expanded(values[:_MOST_ALTERNATIVES], state))[1:]
            if not command.words:
                for assignment in command.assignments:
                    name, _, value = assignment.text.partition("=")
                    state.variables[name] = state.filled_in(value)[:4_096]
            self._command(command, state, depth)
            if separator == "&":
                script.unfinished.update(range(began, len(script.invocations)))
            elif command.words[:1] == [Word("wait")]:
                script.unfinished.clear()


def read_script(text: str, folder: str, root: str = "") -> Script:
    """Read a command that starts in `folder`, in the project at `root`. Raises TooDeepError.

    Aliases, functions' arguments and script files are not followed.
    """
    reader = _Reader(root or folder)
    reader.read(text, _State(folder, {"HOME": "~"}), depth=0)
    return reader.script
