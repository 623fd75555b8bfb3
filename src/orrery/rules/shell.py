"""What a shell command would run, write and read, as far as its syntax shows."""

import functools
import itertools
import math
import posixpath
import re
from dataclasses import dataclass, field

import tree_sitter
import tree_sitter_bash

_STEPS = "[(command) (file_redirect) (subshell) (command_substitution)] @step"
_DEPTH_LIMIT = 4  # of scripts within scripts
_SHELLS = ("sh", "bash", "zsh", "dash", "ksh")
_SCRIPT_OPTION = re.compile(r"-[a-z]*c[a-z]*")
_ASSIGNMENT = re.compile(r"\w+=")
# Programs that run their arguments as a command, each with its options that take a value.
_WRAPPERS = {
    "env": "-u -C --unset --chdir",
    "sudo": "-u -g -h -p -C -D -R -T --user --group --chdir",
    "doas": "-u -C",
    "timeout": "-s -k --signal --kill-after",
    "xargs": "-a -d -E -I -L -n -P -s --max-args --max-procs --delimiter --arg-file",
    "nice": "-n",
    "stdbuf": "-i -o -e",
    "watch": "-n -d",
    "time": "-f -o",
    "exec": "-a",
    "npx": "-p --package",
    "uvx": "--from --with -p --python",
    "uv run": "--with --group --extra --project --directory --package -p --python",
    "python": "-X -W",
    "node": "-r --require --import",
    **dict.fromkeys(("command", "builtin", "nohup", "setsid", "caffeinate", "bunx", "rtk"), ""),
    **dict.fromkeys(("poetry run", "pipenv run", "pipx run", "bundle exec"), ""),
    **dict.fromkeys(("pnpm exec", "pnpm dlx", "yarn dlx", "npm exec", *_SHELLS), ""),
}
_PACKAGE_COMMANDS = ("rm", "install", "add", "remove", "run", "test", "env", "publish", "unlink")
_CHANGES_ALL = ("rm", "mv", "tee", "truncate", "unlink", "shred", "rmdir")
_READERS = ("cat", "head", "tail", "less", "bat", "sed")
_IN_PLACE = re.compile(r"-[a-zA-Z]{0,3}i|--in-place")


@dataclass(frozen=True)
class Invocation:
    program: str  # without its folder
    arguments: tuple[str, ...]

    @property
    def operands(self) -> list[str]:
        return [word for word in self.arguments if not word.startswith("-")]


@dataclass
class Script:
    """Paths are absolute, or start with `~`."""

    invocations: list[Invocation] = field(default_factory=list)
    written: list[str] = field(default_factory=list)  # or removed
    read: list[str] = field(default_factory=list)


def program_name(word: str) -> str:
    name = re.sub(r"(?<=\w)@[\w.^~-]+$", "", word.rpartition("/")[2])  # npx prisma@latest
    return re.sub(r"^(python|pip)[\d.]+$", r"\1", name)


@functools.cache
def _grammar() -> tuple[tree_sitter.Language, tree_sitter.Query]:
    language = tree_sitter.Language(tree_sitter_bash.language())
    return language, tree_sitter.Query(language, _STEPS)


def _text(node: tree_sitter.Node) -> str:
    return (node.text or b"").decode("utf-8", "replace")


def _word(node: tree_sitter.Node) -> str:
    """A word without its quotes. Expansions stay as they were typed."""
    if node.type in ("command_name", "concatenation"):
        return "".join(map(_word, node.children))
    text = _text(node)
    if node.type == "raw_string":
        return text[1:-1]
    if node.type == "ansi_c_string":
        return text[2:-1]
    if node.type == "string":
        return re.sub(r'\\([\\"$`])', r"\1", text[1:-1])
    return re.sub(r"\\(.)", r"\1", text)


def _wrapped(invocation: Invocation) -> list[str]:
    """The command that a wrapper such as `sudo` or `uv run` goes on to run, if this is one."""
    name, words = invocation.program, list(invocation.arguments)
    if words and f"{name} {words[0]}" in _WRAPPERS:
        name = f"{name} {words.pop(0)}"
    if name in ("pnpm", "yarn", "bun") and words and words[0] not in _PACKAGE_COMMANDS:
        return words  # these also run a project's own programs by name
    if name == "docker-compose":
        return ["docker", "compose", *words]
    if name not in _WRAPPERS:
        return []
    at = 0
    while at < len(words) and (words[at].startswith("-") or _ASSIGNMENT.match(words[at])):
        is_lookup = name == "command" and words[at] in ("-v", "-V")
        is_source = name in ("python", "node") and words[at] in ("-c", "-e", "-p", "-")
        if is_lookup or is_source or (name in _SHELLS and words[at] == "-n"):
            return []
        at += 2 if words[at] in _WRAPPERS[name].split() else 1
    return words[at + 1 :] if name == "timeout" else words[at:]


def _inner_script(invocation: Invocation, node: tree_sitter.Node) -> str:
    """The text that `bash -c`, `eval` or a shell reading a here-document would run."""
    if invocation.program == "eval":
        return " ".join(invocation.arguments)
    if invocation.program not in _SHELLS:
        return ""
    for option, script in itertools.pairwise(invocation.arguments):
        if _SCRIPT_OPTION.fullmatch(option):
            return script
    if invocation.operands:
        return ""
    for redirect in (*node.children, node.next_named_sibling):
        if redirect and redirect.type == "herestring_redirect":
            return _word(redirect.children[-1])
        if redirect and redirect.type == "heredoc_redirect":
            return "".join(_text(part) for part in redirect.children if part.type == "heredoc_body")
    return ""


class _Reader:
    """Goes through a script in order, following its `cd`."""

    def __init__(self, folder: str) -> None:
        self.script = Script()
        self._folder = folder

    def _path(self, word: str) -> str:
        word = re.sub(r"^\$(?:HOME\b|\{HOME\})", "~", word)
        return posixpath.normpath(
            word if word.startswith("~") else posixpath.join(self._folder, word)
        )

    def _files_of(self, invocation: Invocation) -> None:
        program, operands = invocation.program, invocation.operands
        if program == "git" and operands[:1] in (["rm"], ["mv"]):
            program = operands.pop(0)
        if program in ("cd", "pushd") and operands:
            self._folder = self._path(operands[0])
        elif program in ("sed", "perl") and any(map(_IN_PLACE.match, invocation.arguments)):
            self.script.written += map(self._path, list(filter(None, operands))[1:])
        elif program in _CHANGES_ALL:
            self.script.written += map(self._path, operands)
        elif program == "cp" and operands:
            *sources, target = operands
            inside = [posixpath.join(target, posixpath.basename(source)) for source in sources]
            self.script.written += map(self._path, [target, *inside])
        elif program in _READERS:
            self.script.read += map(self._path, operands)

    def _command(self, words: list[str], node: tree_sitter.Node, depth: int) -> None:
        while words:
            invocation = Invocation(program_name(words[0]), tuple(words[1:]))
            self.script.invocations.append(invocation)
            self._files_of(invocation)
            if inner := _inner_script(invocation, node):
                self.read(inner, depth + 1)
                return
            words = _wrapped(invocation)
            if invocation.program == "find":
                words = list(
                    itertools.dropwhile(
                        lambda word: not word.startswith("-exec"), invocation.arguments
                    )
                )[1:]

    def _redirect(self, node: tree_sitter.Node) -> None:
        target = node.child_by_field_name("destination")
        writes = any(part.type in (">", ">>", "&>", "&>>", ">|") for part in node.children)
        if target and writes and _word(target) != "/dev/null":
            self.script.written.append(self._path(_word(target)))

    def read(self, text: str, depth: int = 0) -> None:
        if depth > _DEPTH_LIMIT:
            return
        language, query = _grammar()
        tree = tree_sitter.Parser(language).parse(text.encode())
        steps = tree_sitter.QueryCursor(query).captures(tree.root_node).get("step", [])
        subshells = [(math.inf, self._folder)]  # where each ends, and the folder to go back to
        for node in sorted(steps, key=lambda node: (node.start_byte, -node.end_byte)):
            while node.start_byte >= subshells[-1][0]:
                self._folder = subshells.pop()[1]
            name = node.child_by_field_name("name")
            if node.type in ("subshell", "command_substitution"):
                subshells.append((node.end_byte, self._folder))
            elif node.type == "file_redirect":
                self._redirect(node)
            elif name:
                words = [name, *node.children_by_field_name("argument")]
                self._command(list(map(_word, words)), node, depth)
        self._folder = subshells[0][1]


def read_script(text: str, folder: str) -> Script:
    """`folder` is where the command starts. Variables, aliases and files are not followed."""
    reader = _Reader(folder)
    reader.read(text)
    return reader.script
