"""Guess the triggers of a note that has none written. Nothing is stored in the note.

A wrong guess costs the user a held call, so only a note that gives directions gets any: from its
headline, which says what it is about, and from the sentences of its body that direct.
"""

import itertools
import re

from orrery.core.errors import OrreryError
from orrery.notes.markdown import without_fences
from orrery.notes.note import Note
from orrery.notes.rule_keys import Triggers
from orrery.rules.commands import command_trigger
from orrery.rules.mentions import (
    acts_in,
    commands_in,
    files_in,
    kinds_of_file_in,
    with_commands_quoted,
)
from orrery.text import vocabulary
from orrery.text.negation import PROHIBITION
from orrery.text.scripts import is_mostly_cjk
from orrery.text.sentences import sentence_spans

_RULE_TYPES = ("feedback", "rule", "preference", "convention", "instruction")
_READ_CHARACTERS = 6_000
_SHORT_NOTE = 4  # sentences; all of them are then what the note is about
_MOST_COMMANDS, _MOST_PATHS = 40, 8
_MARKUP = re.compile(r"^[\s>#*+\d.)-]*(?:\*\*[^*\n]{1,20}[:：]\*\*)?\s*|\*\*(?![/.])|\[\[.*?\]\]")
_ORNAMENT = re.compile(r"^(?:[^\w\x00-\x7f「] *)+")  # such as an emoji before the first word
_LEAVE_IT_ALONE = re.compile(
    r"(?i)(?:never|not|n['’]t) [\w-]*(?:edit|touch|modify|change) (?:it|them)\b"
)
# "The docs moved; we don't use gh-pages anymore" forbids nothing about docs.
_NEWS = re.compile(r"(?i)\bwe (?:no longer use\b|(?:don['’]t|do not) use .{1,40} any ?more\b)")
_REASON = re.compile(r"^\W*why\b", re.IGNORECASE)
_WRAPPED_LINE = re.compile(r"\n(?=[ \t]*[a-z`(])")
_WHOLE_TOOLS = {*vocabulary.TOOLS, *vocabulary.PROGRAMS, *vocabulary.QUOTED_PROGRAMS}
_OCCASION = re.compile(
    r"(?i)\b(?:before|after|when(?:ever)?|on every|for every)\b(?:[^,;:.]|\.(?=\w)){0,40}"
    r"|[^，。、,]{0,16}(?:之?[前后後时時]|の?際|とき|전에|후에|[할될] 때)"
)


def _prepared(sentence: str) -> str:
    return with_commands_quoted(_ORNAMENT.sub("", sentence))


def _cut(line: str) -> list[str]:
    """Return a line's sentences. One that begins in lower case goes on with the one before."""
    found: list[str] = []
    for start, end in sentence_spans(line):
        if found and line[start - 1].isspace() and line[start].islower():
            found[-1] += f" {line[start:end]}"
        else:
            found.append(line[start:end])
    return found


def _statements(body: str) -> list[str]:
    """Return the body's sentences, less its code blocks and the story of why it holds."""
    prose = _WRAPPED_LINE.sub(" ", without_fences(body[:_READ_CHARACTERS]))
    lines = (line for line in prose.split("\n") if not _REASON.match(line))
    cleaned = (_MARKUP.sub("", sentence).strip() for line in lines for sentence in _cut(line))
    return [_prepared(sentence) for sentence in cleaned if sentence]


def _commands(sentence: str, *, is_headline: bool) -> list[str]:
    mentions = commands_in(sentence)
    # In "use pnpm, never npm" it is npm that needs the note, and "never git push --force" is about
    # the flag. "Use git commit -s" is about every commit.
    forbidding = " ".join(_forbidding_clauses(sentence))
    forbidden = [mention for mention in mentions if mention.quoted in forbidding]
    if forbidden:
        return [mention.with_flags for mention in forbidden]
    commands = [mention.command for mention in mentions]
    if is_headline:
        return commands
    return [c for c in commands if c not in _WHOLE_TOOLS and not vocabulary.HARMLESS.match(c)]


def _forbidding_clauses(sentence: str) -> list[str]:
    clauses = re.split(r"[;；，。、—]|,(?! not\b)|(?=, not\b|instead of|rather than)", sentence)
    return [clause for clause in clauses if PROHIBITION.search(clause)]


def _acts(sentence: str) -> list[str]:
    for mention in commands_in(sentence):
        sentence = sentence.replace(mention.quoted, " ")
    return acts_in(re.sub(r"`[^`]*`|\S+\.\w{1,5}\b", " ", sentence, flags=re.ASCII))


def _is_usable(command: str) -> bool:
    try:
        command_trigger(command)
    except OrreryError:
        return False
    return True


def _is_typed_as_rule(note: Note) -> bool:
    return note.type in _RULE_TYPES or note.stem.lower().startswith(_RULE_TYPES)


def _headline_acts(note: Note, headline: str) -> list[str]:
    """A note typed as a fact may mention a release or a push without being about doing one."""
    # Only an English direction shows in its first word.
    is_command = vocabulary.DIRECTIVE.match(headline) or is_mostly_cjk(headline)
    if _is_typed_as_rule(note) or not note.type or is_command:
        return _acts(headline)
    return _acts(" ".join(_OCCASION.findall(headline)))


def _files(sentence: str) -> list[str]:
    """A whole top folder, such as `src/`, only where something is forbidden in it."""
    forbidden = files_in(" ".join(_forbidding_clauses(sentence)))
    found = files_in(sentence)
    return [glob for glob in found if glob in forbidden or "." in glob or glob.count("/") > 1]


def _own_tools(opening: str) -> list[str]:
    """A note that opens with one of the project's own scripts is about running that script."""
    commands = [mention.command for mention in commands_in(opening)]
    common = vocabulary.TOOLS | vocabulary.PROGRAMS
    return [c for c in commands if c.split()[0] not in common and not vocabulary.HARMLESS.match(c)]


def _moment_of(sentence: str) -> str:
    """Return the part of a sentence that says when it applies.

    In "run the tests before you commit", or "update the README when you change the CLI", the first
    part is what is asked for, and whoever does it needs no reminder. A prohibition is about its
    own act, whatever else it names.
    """
    occasions = _OCCASION.findall(sentence)
    if not occasions or PROHIBITION.search(sentence):
        return sentence
    return " ".join(occasions)


def infer_triggers(note: Note, body: str) -> Triggers | None:
    """None for a note that gives no directions; empty for one that does, about no known action."""
    if note.is_card:
        return None
    statements = _statements(body)
    directions = [sentence for sentence in statements if vocabulary.DIRECTIVE.search(sentence)]
    name = re.sub(r"[-_]+", " ", note.name)
    headlines = [_prepared(note.description)] if note.description else statements[:1]
    is_rule = _is_typed_as_rule(note) or any(map(vocabulary.DIRECTIVE.search, [name, *headlines]))
    if not note.description and len(statements) <= _SHORT_NOTE:
        headlines = [*headlines, *directions] if is_rule else directions
        is_rule = bool(headlines)
    commands: list[str] = []
    paths: list[str] = []
    is_for_finish = False
    if note.type == "reference":
        commands += _own_tools(" ".join([note.description, *statements[:1]]))
    if not is_rule and not directions and not commands:
        return None
    if is_rule:
        for headline in headlines:
            commands += _commands(_moment_of(headline), is_headline=True)
            paths += files_in(_moment_of(headline))
            if not _NEWS.search(headline):
                commands += _headline_acts(note, _moment_of(headline))
                paths += kinds_of_file_in(_moment_of(headline))
        # What is due on an occasion that is no command or file is best told while work begins.
        has_occasion = any(_moment_of(headline) != headline for headline in headlines)
        is_for_finish = has_occasion and len(statements) <= _SHORT_NOTE
        if not (commands or paths or has_occasion or any(map(_NEWS.search, headlines))):
            commands += _headline_acts(note, name)
    for before, sentence in itertools.pairwise(statements):
        if _LEAVE_IT_ALONE.search(sentence):
            paths += files_in(before)
    for sentence in directions:
        paths += _files(_moment_of(sentence) if is_rule else sentence)
        if is_rule:
            commands += _commands(_moment_of(sentence), is_headline=False)
        elif PROHIBITION.search(sentence):  # an aside in a note of facts is not about a whole tool
            commands += [c for c in _commands(sentence, is_headline=False) if c not in _WHOLE_TOOLS]
        if is_rule or not note.type:
            commands += _acts(" ".join(_OCCASION.findall(sentence)))
    usable = filter(_is_usable, dict.fromkeys(commands))
    return Triggers(
        tuple(usable)[:_MOST_COMMANDS],
        tuple(dict.fromkeys(paths))[:_MOST_PATHS],
        finish=is_for_finish and not (commands or paths),
    )
