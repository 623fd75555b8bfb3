"""The two forms of a sentence that propose a force: "never run X" and "ask me before X".

The whole sentence must be the form. One word more may narrow it or turn it round, as in "never
stop running pytest", so any other sentence makes a note that only reminds.
"""

import re

from orrery.core.errors import OrreryError
from orrery.notes.rule_keys import Enforce, Triggers
from orrery.rules.commands import command_trigger
from orrery.rules.mentions import files_in
from orrery.text import vocabulary

# English, Chinese, Japanese and Korean, as docs/saving.md lists them.
_NEVER_RUN = (
    r"(?:never|(?:don['’]t|do not) ever) run (?P<what>.+?)(?: again)?",
    r"(?:永[远遠]|[绝絕][对對]|千[万萬])?(?:不要|[别別])再?(?:[运運]|[执執])行(?P<what>.+?)了?",
    r"(?:二度と|絶対に?)?(?P<what>.+?)[をは](?:二度と|絶対に?)?実行しないで(?:ください)?",
    r"(?:다시는 |절대 )?(?P<what>.+?)[을를은는]? (?:다시는 |절대 )?실행하지 ?마(?:세요)?",
)
_ASK_BEFORE = (
    r"(?:always )?ask me before (?:you )?(?:run |running )?(?P<what>.+?)",
    r"(?:[运運]行|[执執]行)?(?P<what>.+?)之?前[请請要]?先[问問](?:一下)?我",
    r"(?P<what>.+?)(?:を実行)?(?:する)?前に、?(?:必ず|私に)*(?:確認して|聞いて)(?:ください)?",
    r"(?P<what>.+?)(?:[을를]? 실행)? ?하기 전에 (?:꼭 |항상 |먼저 |나한테 )*물어봐(?: ?줘)?",
)
# "From now on" and "please" change nothing of what is asked.
_OPENING = r"(?:(?:from now on|please|remember to),? |(?:以[后後]|今[后後]は?)[，、]?|앞으로 )*"
# The stop follows a word, unlike the dot of `git checkout .`.
_ENDING = r"(?:,? (?:from now on|please))?(?:(?<![ .])\.|[!。！]+)?"

_CODE_SPAN = re.compile(r"`([^`<>…]+)`")
_OR = re.compile(r" or (?=(?:[^`]*`[^`]*`)*[^`]*$)")  # outside backticks
_SHELL_WORD = re.compile(r"[\w./~*=:@+-]+", re.ASCII)
_EDITING = re.compile(r"edit(?:ing)? (?P<file>\S+)", re.IGNORECASE)


def requested_rule(sentence: str) -> dict[str, str | list[str]]:
    """Return the note keys of the rule that `sentence` is; none unless it is one of the forms."""
    for enforce, forms in ((Enforce.DENY, _NEVER_RUN), (Enforce.ASK, _ASK_BEFORE)):
        for form in forms:
            match = re.fullmatch(_OPENING + form + _ENDING, sentence.strip(), re.IGNORECASE)
            if match and (triggers := _triggers(match["what"], enforce)):
                keys: dict[str, str | list[str]] = {
                    "commands": list(triggers.commands),
                    "paths": list(triggers.paths),
                    "enforce": enforce.value,
                }
                return {key: value for key, value in keys.items() if value}
    return {}


def _triggers(what: str, enforce: Enforce) -> Triggers:
    """Return the triggers for the X of a form; none if any part of it is not understood."""
    commands: list[str] = []
    paths: list[str] = []
    for part in _OR.split(what.strip()):
        if command := _command(part):
            commands.append(command)
        elif enforce == Enforce.DENY:  # an act such as "tests" covers more than one may refuse
            return Triggers()
        elif act := _commands_of_act(part):
            commands += act
        elif (editing := _EDITING.fullmatch(part)) and (files := files_in(editing["file"])):
            paths += files
        else:
            return Triggers()
    return Triggers(tuple(dict.fromkeys(commands)), tuple(dict.fromkeys(paths)))


def _command(text: str) -> str:
    """Return the trigger for `text` if all of it is one command."""
    if span := _CODE_SPAN.fullmatch(text):
        text = span[1]
    elif not _is_bare_command(text.split()):
        return ""
    if "..." in text.split():  # it stands for words that were left out
        return ""
    try:
        return command_trigger(text).text
    except OrreryError:
        return ""


def _is_bare_command(words: list[str]) -> bool:
    """Tell whether words without backticks are a command. None of them may read as prose."""
    if not words or not all(map(_SHELL_WORD.fullmatch, words)):
        return False
    program, *arguments = words
    if any(word.isalpha() and word not in vocabulary.SUBCOMMANDS for word in arguments):
        return False
    return (
        program in vocabulary.TOOLS | vocabulary.PROGRAMS
        or program.startswith(("./", "bin/", "scripts/"))
        or program.endswith(".sh")
        or any(word.startswith("-") for word in arguments)
    )


def _commands_of_act(text: str) -> tuple[str, ...]:
    """Return the commands that do the act, such as "push", which all of `text` names."""
    for pattern, commands in vocabulary.ACTS:
        if pattern.fullmatch(text):
            return commands
    return ()
