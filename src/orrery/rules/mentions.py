"""The commands, acts and files that a sentence speaks of."""

import dataclasses
import itertools
import re
from dataclasses import dataclass

from orrery.core.patterns import lazy_pattern
from orrery.notes.links import find_files
from orrery.rules.runners import program_name
from orrery.text import vocabulary

_CODE_SPAN = lazy_pattern(r"`+([^`\n]{2,200})`+|「([ -~]{2,200})」|\"([ -~]{2,200}?)\"")
_PLAIN_WORD = lazy_pattern(r"[a-z][a-z0-9]*(?:[:_-][a-z0-9]+)*")
_FLAG = lazy_pattern(r"--?[A-Za-z][\w-]*")
_SCRIPT = lazy_pattern(r"[\w./-]+\.(?:sh|py|rb|mjs)")
_RUNNER = lazy_pattern(
    r"^(?:\$ |\w+=\S* |(?:npx|bunx|uvx|uv run|python3?(?: -m)?|node|bash|sh) (?:-y )?)+"
)
_IN_PROSE = lazy_pattern(r"(?<![\w./-])(?=([a-z][\w-]*(?: -{0,2}[A-Za-z][\w:-]*){0,5}))", re.ASCII)
_FILE_ENDING = lazy_pattern(
    r"\.(?:md|mdx|txt|json|jsonc|ya?ml|toml|ini|cfg|conf|env|lock|xml|html|s?css|sql|proto|tf|sh"
    r"|[cm]?[jt]sx?|vue|svelte|py|rb|go|rs|java|kt|swift|cs|csproj|c|cc|cpp|h|php|exs?|prisma)$"
    r"|(?:Docker|Make|[Jj]ust)file$"
)
_LIBRARY = lazy_pattern(r"(?:Node|Next|Nuxt|Vue|React|Three|D3|Chart|Express)\.js", re.IGNORECASE)
_QUOTED_PLACE = lazy_pattern(r"[\w.*-]+(?:/[\w.*-]+)*/?")
_NAMED_FILES = {
    lazy_pattern(r"(?i)\bchangelog\b(?!\.)|更新日[志誌]|変更履歴|변경 ?로그"): ("CHANGELOG*",),
    lazy_pattern(r"(?i)\breadme\b(?!\.)", re.ASCII): ("README*",),
    lazy_pattern(
        r"(?i)\bmigration (?:files?|scripts?)|[迁遷]移文件"
        "|マイグレーションファイル|마이그레이션 파일"
    ): ("**/migrations", "**/migrate"),
    lazy_pattern(r"(?i)\block ?files?\b|[锁鎖]文件|ロックファイル"): ("*.lock", "*-lock.*"),
    lazy_pattern(r"(?i)\b(?:docs|documentation)\b(?![/.-])|文[档檔]|ドキュメント|문서"): (
        "docs/**",
    ),
}
_SHELL_WORDS = ("if", "for", "while", "case", "env", "set", "export", "exit", "source", "read")
_AFTER_RUN = lazy_pattern(
    r"(?ai)(\brun(?:ning)? |\bexecute |[运運执執]行 ?)([a-z./](?:[^`,;!?()\x7f-\U0010ffff]*?))"
    r"(?=(?<=\w)\.(?: |$)|[`,;!?()\x7f-\U0010ffff]|$)"
)
_ENDS_COMMAND = lazy_pattern(
    r"(?i)again|any|anymore|ever|with|without|unless|until|except|in|on|at|to|for|from|here|there"
    r"|against|before|after|when|while|if|because|since|as|first|instead|please|ok|okay|yourself"
    r"|by|the|an?|it|is|so|but|once|\w{4,}ly|-|—"
)
_MOST_WORDS = 3


@dataclass(frozen=True)
class Mention:
    command: str  # the program and its subcommands
    flags: str
    quoted: str  # as it stands in the sentence

    @property
    def with_flags(self) -> str:
        return f"{self.command} {self.flags}".strip()


def _mention(words: list[str], leading: list[str], quoted: str) -> Mention:
    flags = itertools.takewhile(_FLAG.fullmatch, words[1 + len(leading) :])
    return Mention(" ".join([program_name(words[0]), *leading]), " ".join(flags), quoted)


def _quoted_command(code: str, quoted: str, *, is_run: bool) -> Mention | None:
    bare = _RUNNER.sub("", code)
    words = bare.split()
    if not words or re.search(r"^\S+ (?:=|:=|=>|==)|[(){};]$", bare):
        return None
    program = program_name(words[0])
    leading = list(itertools.takewhile(_PLAIN_WORD.fullmatch, words[1:_MOST_WORDS]))
    is_known = program in {*vocabulary.TOOLS, *vocabulary.PROGRAMS, *vocabulary.QUOTED_PROGRAMS}
    has_flag = any(map(_FLAG.fullmatch, words[1:]))
    is_started = is_run or has_flag or bare != code or words[0].startswith("./")
    if not (_PLAIN_WORD.fullmatch(program) or _SCRIPT.fullmatch(program)):
        return None
    is_prose = program in vocabulary.EVERYDAY_WORDS and not quoted.startswith("`")
    if program in _SHELL_WORDS or is_prose or words == ["uv", "run"]:
        return None
    if program in vocabulary.TOOLS and leading[1:] and leading[1] not in vocabulary.SUBCOMMANDS:
        if leading[0] not in ("run", "pr", "issue", "exec", "compose"):
            del leading[1:]  # an operand, as in `git push origin`
    elif program in vocabulary.PROGRAMS - vocabulary.TOOLS:
        leading = []
    if is_known or is_started or program.endswith(".sh"):
        return _mention(words, leading, quoted)
    return None


def _prose_command(text: str) -> Mention | None:
    words = text.split()
    leading = list(itertools.takewhile(vocabulary.SUBCOMMANDS.__contains__, words[1:_MOST_WORDS]))
    is_tool = words[0] in vocabulary.TOOLS and words[0] not in vocabulary.EVERYDAY_WORDS
    if not (is_tool and leading):
        if words[0] not in vocabulary.PROGRAMS:
            return None
        leading = []
    found = _mention(words, leading, "")
    length = len(found.with_flags.split())
    return dataclasses.replace(found, quoted=" ".join(words[:length]))


def with_commands_quoted(sentence: str) -> str:
    """People type "never run git checkout . again" with no backticks; this puts them in."""

    def quoted(match: re.Match[str]) -> str:
        commands = re.split(r" (?:or|and) ", match[2].replace(" with -", " -"))
        marked = []
        for command in commands:
            words = command.split()
            own = list(itertools.takewhile(_belongs_to_command, words))
            rest = words[len(own) :]
            # "Run migrations" and "run tests" speak of an act; a command shows that it is one.
            if own and (
                own[0] in vocabulary.TOOLS | vocabulary.PROGRAMS
                or re.search(r"[/.]| -", " ".join(own))
            ):
                own = [f"`{' '.join(own)}`"]
            marked.append(" ".join([*own, *rest]))
        return match[1] + " or ".join(marked)

    pieces = re.split(r"(`[^`]*`)", sentence)
    return "".join(
        piece if piece.startswith("`") else _AFTER_RUN.sub(quoted, piece) for piece in pieces
    )


def _belongs_to_command(word: str) -> bool:
    return word in vocabulary.SUBCOMMANDS or not _ENDS_COMMAND.fullmatch(word)


def commands_in(sentence: str) -> list[Mention]:
    """Commands in code spans, and those of well-known tools in plain prose."""
    found = []
    sentence = with_commands_quoted(sentence)
    for span in _CODE_SPAN.finditer(sentence):
        before, after = sentence[: span.start()], sentence[span.end() :]
        is_run = re.search(r"(?i)(?:\brun(?:ning)?|execute|[运運执執]行|跑) ?$", before[-12:])
        is_run = is_run or re.match(r" ?[をは을를]? ?(?:実行|실행)", after)
        for code in re.split(r"&&|\|\||; ", span[span.lastindex or 0]):
            if mention := _quoted_command(code.strip(), span[0], is_run=bool(is_run)):
                found.append(mention)
    prose, done = _CODE_SPAN.sub(" · ", sentence), 0
    for match in _IN_PROSE.finditer(prose):
        if match.start() >= done and (mention := _prose_command(match[1])):
            found.append(mention)
            done = match.start() + len(mention.quoted)
    return found


def acts_in(sentence: str) -> list[str]:
    """Return the commands for the acts that a sentence speaks of."""
    commands: list[str] = []
    for pattern, own in vocabulary.ACTS:
        sentence, count = pattern.subn(" ", sentence)
        if count:
            commands += own
    return commands


def without_acts(sentence: str) -> str:
    """Return what a sentence says besides naming acts."""
    for pattern, _ in vocabulary.ACTS:
        sentence = pattern.sub(" ", sentence)
    return sentence


def files_in(sentence: str) -> list[str]:
    """Globs for the files and folders that a sentence names, wherever in the project they lie."""
    names = [name for name in find_files(sentence) if _FILE_ENDING.search(name)]
    names += re.findall(r"(?<![\w./`])\.env(?![\w.]\w)", sentence)
    for span in _CODE_SPAN.findall(sentence):
        code = span[0]
        if _QUOTED_PLACE.fullmatch(code) and (
            code.endswith("/") or re.search(r"\*[./]|/\*|^\.env", code)
        ):
            names.append(code.rstrip("/"))
    return [f"**/{name.removeprefix('**/')}" for name in names if not _LIBRARY.fullmatch(name)]


def kinds_of_file_in(sentence: str) -> list[str]:
    """Globs for "the changelog", "the docs" and the like."""
    return [
        glob
        for pattern, globs in _NAMED_FILES.items()
        if pattern.search(sentence)
        for glob in globs
    ]
