"""Where, among a command's words, another command may begin.

One rule covers every runner, known or not: unless a program only takes text or files, any of its
later words may begin a command. Such a start is *unsure*, and meets only triggers of several words,
since `prisma migrate reset` in a row is no accident while a lone `prisma` may be anything. The
lists below only tell the *sure* starts, which also meet a bare name.
"""

import functools
import re
from collections.abc import Iterator, Sequence

SHELLS = ("sh", "bash", "zsh", "dash", "ksh", "fish")
INTERPRETERS = ("python", "node", "ruby", "perl", "php", "tsx", *SHELLS)
# Their commands run on another machine or in a container, which they name first.
ELSEWHERE = ("ssh", "docker", "docker-compose", "podman", "nerdctl", "kubectl", "oc")

_MOST_WORDS = 64  # a command begins within these
_TAKE_TEXT_OR_FILES = frozenset(
    """
    echo printf cat head tail less more bat grep egrep fgrep rg ag sed awk jq yq sort uniq wc cut tr
    diff ls tree stat file test [ cd pushd rm rmdir mv cp ln mkdir touch chmod chown tee tar zip
    which type whereis man tldr help history alias export pgrep pkill killall ps open code vim nano
    shellcheck curl wget say logger git gh glab orrery claude codex gemini : true false
    """.split()  # noqa: SIM905
)
_PREFIXES = frozenset(
    """
    sudo doas su timeout flock xargs parallel nice ionice stdbuf watch time command builtin nohup
    setsid caffeinate strace source . npx bunx uvx pnpx pnpm yarn bun corepack concurrently rtk ssh
    """.split()  # noqa: SIM905
)
_TAKE_SCRIPTS = ("concurrently", "tmux", "screen", "hyperfine")  # each in one quoted word
_NAMED_AS_PREFIX = re.compile(r"(?:run|exec|env)$")  # xvfb-run, cross-env, dotenv
_VERBS = ("run", "exec", "x", "dlx", "workspace", "foreach", "-exec", "-execdir", "--")
_GIT_VERBS = ("foreach", "run")  # of submodule and bisect
_BEFORE_A_TARGET = ("timeout", "flock", "workspace")
# The words that follow these are names.
_NAMING_VERBS = frozenset(
    """
    install i add remove rm uninstall upgrade update search info show list why view help init create
    link unlink publish pull logs
    """.split()  # noqa: SIM905
)
# In `docker rm -f` and `uv pip install` these are no programs.
_ALSO_SUBCOMMANDS = ("rm", "mv", "cp", "ls", "pip", "python", "test", "kill", "sync", "diff", "env")
_NAMING_OPTIONS = frozenset(
    """
    --with --from --package --name --user --filter --group --extra --project --directory --python
    --workspace --container --namespace --env --env-file --workdir --volume --require --import
    """.split()  # noqa: SIM905
)
_SCRIPT_OPTIONS = ("-c", "--command", "--run", "--cmd", "--call")
_SOURCE_OPTIONS = ("-c", "-e", "-p", "-n", "-")
_ASSIGNMENT = re.compile(r"\w+=")


@functools.lru_cache(maxsize=4_096)
def program_name(word: str) -> str:
    """The name by which a trigger knows a program: no folder, and no version."""
    name = re.sub(r"(?<=\w)@[\w.^~-]+$", "", word.rpartition("/")[2])  # npx prisma@latest
    return re.sub(r"^(python|pip)[\d.]+$", r"\1", name)


def _past_options(words: Sequence[str], start: int, *, has_target: bool) -> Iterator[int]:
    """Yield where the command may be. An unknown option may or may not take the next word."""
    option = ""
    for at in range(start, min(len(words), start + 2 * _MOST_WORDS)):
        word = words[at]
        if option in _NAMING_OPTIONS or _ASSIGNMENT.match(word):
            option = ""
        elif word.startswith("-"):
            option = "" if "=" in word or word == "--" else word
        elif word in _NAMING_VERBS and program_name(words[0]) in ("pnpm", "yarn", "bun"):
            return
        else:
            if " " not in word or option in ("", *_SCRIPT_OPTIONS):
                yield at
            if program_name(word) in _TAKE_TEXT_OR_FILES or not (option or has_target):
                return
            has_target = has_target and bool(option)
            option = ""


def _script_of_interpreter(words: Sequence[str]) -> Iterator[int]:
    for at in _past_options(words, 1, has_target=False):
        if any(option in words[1:at] for option in _SOURCE_OPTIONS):
            return
        yield at
        if words[at - 1] == "-m" or "." in words[at]:
            return


def sure_starts(words: Sequence[str]) -> Iterator[int]:
    """Yield the places where the command that `words[0]` runs may begin, if it is a runner."""
    program = program_name(words[0])
    if program == "git":
        for at, word in enumerate(words[:5]):
            if word in _GIT_VERBS and words[at - 1] in ("submodule", "bisect"):
                yield from _past_options(words, at + 1, has_target=False)
    is_lookup = program == "command" and words[1:2] in (["-v"], ["-V"])
    if program in _TAKE_TEXT_OR_FILES or is_lookup:
        return
    if program in _TAKE_SCRIPTS:
        yield from (at for at, word in enumerate(words) if " " in word)
    if program in INTERPRETERS:
        yield from _script_of_interpreter(words)
        return
    if program in _PREFIXES or _NAMED_AS_PREFIX.search(program):
        yield from _past_options(words, 1, has_target=program in ("ssh", *_BEFORE_A_TARGET))
        if program not in ("pnpm", "yarn", "bun", "su"):
            return
    for at, word in enumerate(words[:-1][:_MOST_WORDS]):
        following = words[at + 1]
        if at and (word in _NAMING_VERBS or program_name(word) in _TAKE_TEXT_OR_FILES):
            if program != "find" and not words[at - 1].startswith("-"):
                return
        elif word in _SCRIPT_OPTIONS and " " in following:
            yield at + 1
        elif word in _VERBS and not (word == "--" and following.startswith("-")):
            has_target = word != "--" and (program in ELSEWHERE or word in _BEFORE_A_TARGET)
            yield from _past_options(words, at + 1, has_target=has_target)


def unsure_starts(words: Sequence[str]) -> Iterator[int]:
    """Yield every other place at which an unknown runner might have its command."""
    for at, word in enumerate(words[:-1][:_MOST_WORDS]):
        name = program_name(word)
        is_value = at > 0 and words[at - 1].startswith("-")
        if at and name not in _ALSO_SUBCOMMANDS and not word.startswith("-"):
            yield at
        is_end = name in _TAKE_TEXT_OR_FILES or name in _NAMING_VERBS or name == "command"
        if is_end and not is_value:
            return
