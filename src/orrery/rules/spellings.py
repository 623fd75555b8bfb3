"""How everyday programs spell the same act: their short flags, and their subcommands' aliases."""

import functools
import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

# As in a manual: a short flag, the long ones that it stands for, and VALUE if it takes one. A
# [VALUE] can only be attached. A short flag that is not listed stands for itself alone.
_FORCE = "-f --force"
_PACKAGES = f"{_FORCE}, -g --global, -D --save-dev, -y --yes, -C VALUE"
_FLAGS = {
    "git": "-C VALUE, --git-dir VALUE, --work-tree VALUE",
    "git add": f"{_FORCE}, -A --all, -u --update, -p --patch, -n --dry-run",
    "git branch": f"{_FORCE}, -d --delete, -D --delete --force, -m --move, -M --move --force",
    "git checkout": f"{_FORCE}, -b VALUE, -B VALUE",
    "git clean": f"{_FORCE}, -n --dry-run, -e --exclude VALUE",
    "git commit": "-n --no-verify, -a --all, -s --signoff, -m --message VALUE, -F --file VALUE, "
    "-u [VALUE], -S [VALUE]",
    "git merge": "-m VALUE, -s --strategy VALUE, -X VALUE",
    "git mv": f"{_FORCE}, -n --dry-run",
    "git push": f"{_FORCE}, -d --delete, -n --dry-run, -u --set-upstream, -o --push-option VALUE",
    "git rebase": "-i --interactive",
    "git restore": "-S --staged, -W --worktree, -s --source VALUE",
    "git rm": f"{_FORCE}, -n --dry-run",
    "git stash": "-u --include-untracked, -a --all, -m --message VALUE",
    "git switch": f"{_FORCE}, -c --create VALUE",
    "git tag": f"{_FORCE}, -d --delete, -a --annotate, -m --message VALUE",
    "git worktree": _FORCE,
    "gh pr": "-d --delete-branch, -s --squash, -t --title VALUE, -b --body VALUE",
    "gh repo": "-y --yes",
    "gh release": "-y --yes",
    "rm": f"{_FORCE}, -r --recursive, -R --recursive",
    "cp": f"{_FORCE}, -r --recursive, -R --recursive, -a --recursive, -t --target-directory VALUE",
    "mv": f"{_FORCE}, -t --target-directory VALUE",
    "ln": f"{_FORCE}, -s --symbolic, -t --target-directory VALUE",
    "truncate": "-s --size VALUE",
    "sed": "-i --in-place [VALUE], -e --expression VALUE, -f --file VALUE",
    "perl": "-i --in-place [VALUE], -e --expression VALUE",
    "chmod": "-R --recursive",
    "chown": "-R --recursive",
    "rsync": "-n --dry-run, -a --archive, -r --recursive, -e --rsh VALUE",
    "make": "-n --dry-run, -B --always-make, -C VALUE, -f --file VALUE, -j [VALUE]",
    "curl": "-k --insecure, -X --request VALUE, -d --data VALUE, -H --header VALUE, "
    "-o --output VALUE",
    "wget": "-O --output VALUE, --output-document VALUE",
    "npm": _PACKAGES,
    "pnpm": f"{_PACKAGES}, -r --recursive",
    "yarn": _PACKAGES,
    "bun": _PACKAGES,
    "pip": "-U --upgrade, -y --yes, -r --requirement VALUE, -e --editable VALUE",
    "apt": "-y --yes, -s --dry-run",
    "apt-get": "-y --yes, -s --dry-run",
    "brew": _FORCE,
    "docker": f"{_FORCE}, -a --all, -v --volumes",
    "docker build": "-f --file VALUE, -t --tag VALUE",
    "docker compose": "-f --file VALUE, -d --detach",
    "docker run": "-v --volume VALUE, -d --detach",
    "docker-compose": "-f --file VALUE, -d --detach, -v --volumes",
    "kubectl": "-f --filename VALUE, -n --namespace VALUE, -l --selector VALUE, "
    "-A --all-namespaces, -o --output VALUE",
    "helm": "-f --values VALUE, -n --namespace VALUE",
    "prisma": _FORCE,
    "pulumi": "-y --yes, -s --stack VALUE",
}
_SAME_COMMANDS = (
    ("npm install", "npm i", "npm in", "npm add"),
    ("npm uninstall", "npm un", "npm remove", "npm rm", "npm r"),
    ("npm update", "npm up", "npm upgrade"),
    ("npm run", "npm run-script"),
    ("npm test", "npm t", "npm run test"),
    ("npm start", "npm run start"),
    ("pnpm install", "pnpm i"),
    ("pnpm remove", "pnpm rm", "pnpm uninstall", "pnpm un"),
    ("pnpm update", "pnpm up", "pnpm upgrade"),
    ("bun install", "bun i"),
    ("cargo test", "cargo t"),
    ("cargo build", "cargo b"),
    ("cargo run", "cargo r"),
    ("apt", "apt-get"),
    ("docker compose", "docker-compose"),
    ("docker rm", "docker container rm", "docker container remove"),
    ("docker rmi", "docker image rm", "docker image remove"),
    ("docker volume rm", "docker volume remove"),
    ("docker run", "docker container run"),
    ("docker stop", "docker container stop"),
    ("docker kill", "docker container kill"),
    ("docker push", "docker image push"),
    ("docker build", "docker image build", "docker buildx build"),
    ("helm uninstall", "helm delete", "helm del", "helm un"),
    ("gh pr create", "gh pr new"),
    ("gh issue create", "gh issue new"),
    ("git add", "git stage"),
    ("terraform destroy", "terraform apply -destroy"),
)
_RUN_IS_OPTIONAL = ("pnpm", "yarn", "bun")
_TAKES_NO_VALUE = re.compile(r"--no-|--bare$|--verbose$|--quiet$|--silent$|--$|.*=")
_SHORT_CLUSTER = re.compile(r"-[A-Za-z]{1,4}")
_CLUSTER = re.compile(r"-[^-].*", re.DOTALL)


@dataclass(frozen=True)
class Invocation:
    """A program with its arguments."""

    program: str  # without its folder
    arguments: tuple[str, ...]
    is_sure: bool = True  # see `runners`
    folder: str = ""  # where it runs; empty on another machine, or with a repository named apart

    @functools.cached_property
    def parsed(self) -> "Arguments":
        return _parsed(self.program, self.arguments)


@dataclass(frozen=True)
class _Flag:
    names: tuple[str, ...]
    takes_next: bool = False
    takes_attached: bool = False


@dataclass
class Arguments:
    flags: set[str] = field(default_factory=set)  # by their long names, where those are known
    values: dict[str, list[str]] = field(default_factory=dict)  # by flag
    operands: list[int] = field(default_factory=list)  # places among the arguments


@functools.cache
def _flags_of(program: str, subcommand: str) -> dict[str, _Flag]:
    known = {}
    for key in (program, f"{program} {subcommand}"):
        for entry in filter(None, _FLAGS.get(key, "").split(", ")):
            short, *rest = entry.split()
            longs = tuple(word for word in rest if word.startswith("--"))
            flag = _Flag(longs or (short,), "VALUE" in rest, entry.endswith(("VALUE", "VALUE]")))
            known[short] = flag
            if len(longs) == 1:
                known[longs[0]] = flag
    return known


def _read_flag(word: str, known: dict[str, _Flag], following: Iterator[str], to: Arguments) -> None:
    name, equals, value = word.partition("=")
    is_cluster = _CLUSTER.fullmatch(word) if known else _SHORT_CLUSTER.fullmatch(word)
    if not is_cluster or name == "-help":
        name = name if name.startswith("--") or len(name) < 3 else f"-{name}"  # -auto-approve
        flag = known.get(name, _Flag((name,)))
        to.flags.update(flag.names)
        if equals or flag.takes_next:
            to.values.setdefault(flag.names[0], []).append(value if equals else next(following, ""))
        return
    for at, letter in enumerate(word[1:], 2):
        flag = known.get(f"-{letter}", _Flag((f"-{letter}",)))
        to.flags.update(flag.names)
        if flag.takes_attached:
            value = word[at:].removeprefix("=") or (next(following, "") if flag.takes_next else "")
            to.values.setdefault(flag.names[0], []).append(value)
            return


def _parsed(program: str, arguments: Sequence[str]) -> Arguments:
    found, known = Arguments(), _flags_of(program, "")
    if program == "git":
        known = known | {"-c": _Flag(("-c",), takes_next=True, takes_attached=True)}
    places = iter(range(len(arguments)))
    following = (arguments[at] for at in places)
    for at in places:
        word = arguments[at]
        if word == "--":
            found.flags.add(word)
            found.operands += places
        elif word.startswith("-") and word != "-":
            _read_flag(word, known, following, found)
        else:
            if not found.operands and f"{program} {word}" in _FLAGS:
                known = _flags_of(program, word)
            found.operands.append(at)
    return found


def operands_of(invocation: Invocation) -> list[str]:
    return [invocation.arguments[at] for at in invocation.parsed.operands]


def may_be_passed_over(invocation: Invocation, at: int) -> bool:
    """Tell whether an operand may be an unknown option's value, a variable or a toolchain."""
    word = invocation.arguments[at]
    before = invocation.arguments[at - 1] if at else ""
    if re.match(r"[A-Z_]+=|\+", word):  # make ENV=prod deploy, cargo +nightly test
        return True
    return before.startswith("-") and not _TAKES_NO_VALUE.match(before)


def _without(invocation: Invocation, subcommands: Sequence[str]) -> list[str] | None:
    """The arguments less these leading subcommands; None if it does not begin with them."""
    arguments, wanted, taken = invocation.arguments, list(subcommands), []
    if wanted and wanted[-1].startswith("-"):
        if wanted[-1] not in arguments:
            return None
        taken.append(arguments.index(wanted.pop()))
    for at in invocation.parsed.operands:
        if not wanted:
            break
        if arguments[at] == wanted[0]:
            taken.append(at)
            del wanted[0]
        elif not may_be_passed_over(invocation, at):
            return None
    return None if wanted else [word for at, word in enumerate(arguments) if at not in taken]


@functools.cache
def _aliases() -> dict[str, list[tuple[list[str], list[str]]]]:
    """By program, pairs of its subcommands and another whole spelling of them."""
    found: dict[str, list[tuple[list[str], list[str]]]] = {}
    for group in _SAME_COMMANDS:
        for one, other in itertools.permutations(group, 2):
            program, *subcommands = one.split()
            found.setdefault(program, []).append((subcommands, other.split()))
    return found


def _plain_push(rest: Sequence[str]) -> list[str]:
    """Spell each refspec as the branch that it changes, and the flags that it implies."""
    words = []
    for word in rest:
        if word.startswith("+"):
            words.append("--force")
        if word.startswith(":"):
            words.append("--delete")
        branch = word.removeprefix("+").rpartition(":")[2].removeprefix("refs/heads/")
        words.append(word if word.startswith("-") else branch)
    return ["git", "push", *words]


def other_spellings(invocation: Invocation) -> Iterator[list[str]]:
    """Yield the same command as it might also have been typed."""
    program = invocation.program
    for subcommands, other in _aliases().get(program, ()):
        if (rest := _without(invocation, subcommands)) is not None:
            yield [*other, *rest]
    if program in _RUN_IS_OPTIONAL and invocation.arguments:
        rest = _without(invocation, ["run"])
        if rest is not None:
            yield [program, *rest]
        elif operands_of(invocation)[:1] not in (["install"], ["i"], ["add"], ["remove"], ["exec"]):
            yield [program, "run", *invocation.arguments]
    if program == "make":  # `make clean deploy` makes each
        flags = [word for word in invocation.arguments if word.startswith("-")]
        yield from ([program, target, *flags] for target in operands_of(invocation)[1:])
    if program == "yarn" and not invocation.parsed.operands:
        yield ["yarn", "install", *invocation.arguments]
    if program == "git" and (rest := _without(invocation, ["push"])) is not None:
        yield _plain_push(rest)


def is_rehearsal(invocation: Invocation, wanted: set[str]) -> bool:
    """Tell whether it only shows help or what it would do. `wanted` is what a trigger names."""
    arguments, parsed = invocation.arguments, invocation.parsed
    flags = (parsed.flags | {word for word in operands_of(invocation) if word[:2] == "--"}) - wanted
    is_switched_off = "--no-dry-run" in flags or bool(
        {"none", "false", "0"}.intersection(parsed.values.get("--dry-run", ()))
    )
    if "--help" in flags or (flags & {"--dry-run", "--dryrun"} and not is_switched_off):
        return True
    if flags == {"-h"} and arguments[-1] == "-h":  # elsewhere it names a host
        return invocation.program not in ("shutdown", "df", "du", "ls", "free", "rsync")
    if arguments[:2] in (("stash", "list"), ("stash", "show")):
        return arguments[1] not in wanted
    return flags == {"--version"} and arguments[-1] == "--version"
