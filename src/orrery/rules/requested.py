"""The rule in a sentence of the user's, such as "never run X" or "ask me before you push"."""

import re

from orrery.core.errors import OrreryError
from orrery.notes.rule_keys import Enforce, Triggers
from orrery.rules import vocabulary
from orrery.rules.commands import command_trigger
from orrery.rules.mentions import (
    Mention,
    acts_in,
    commands_in,
    files_in,
    with_commands_quoted,
)

# A comma or stop inside backticks, or the `.` of `git add .`, ends nothing.
_CLAUSE_END = re.compile(
    r"(?:[;；。!！—，、]|(?<! )[,.](?: |$)| - |\b(?:because|since|as it)\b)"
    r"(?=(?:[^`]*`[^`]*`)*[^`]*$)"
)
_MERGING_A_REQUEST = re.compile(r"(?i)\bmerg\w+ (?:\w+ )?(?:PRs?|pull requests?)\b")
_EDITS = re.compile(
    r"(?i)\b(?:hand-)?(?:edit|touch|modif|chang|writ|delet)\w*|修改|[编編][辑輯]|改|[动動]|編集|変更|触|수정|편집|건드"
)
# What is left of a plain prohibition once its command is taken out. Anything else narrows it.
_FILLER = re.compile(
    r"(?ai:\b(?:never|don['’]?t|do|not|ever|again|any ?more|stop|from now on|going forward|please"
    r"|you|yourself|we|must|should|remember|to|run(?:ning)?|execute|us(?:e|ing)|call|the|command"
    r"|file|here|or|and|ok|okay|in this (?:repo|project)|by hand|manually)\b)"
    r"|以[后後]|今[后後]|永[远遠]|[绝絕][对對]|千[万萬]|不要|不准|不[许許]|禁止|[别別]|[运運执執]行|使?用|命令"
    r"|[再都请請跑了]|二度と|絶対|実行|使|[ぁ-ん]"
    r"|앞으로|절대로?|다시는?|실행|사용|쓰지|하지|리지|마세요|말 것|금지|[마은는을를]|\W"
)


def _triggers(clause: str) -> tuple[Triggers, bool]:
    """What a clause is about, and whether it means exactly that, with nothing to narrow it."""
    if mentions := commands_in(clause):
        for mention in mentions:
            clause = clause.replace(mention.quoted, " ")
        return Triggers(tuple(dict.fromkeys(map(_in_full, mentions)))), _is_filler(clause)
    if _EDITS.search(clause) and (paths := files_in(clause)):
        for path in paths:
            clause = clause.replace(path.removeprefix("**/"), " ")
        return Triggers(paths=tuple(paths)), _is_filler(_EDITS.sub(" ", clause))
    if _MERGING_A_REQUEST.search(clause):
        return Triggers(("gh pr merge", "glab mr merge")), _is_filler(
            _MERGING_A_REQUEST.sub("", clause)
        )
    commands, rest = acts_in(clause)
    # An act with several commands, such as "close issues", covers more than the user may mean.
    return Triggers(tuple(commands)), len(commands) == 1 and _is_filler(rest)


def _is_filler(text: str) -> bool:
    return not _FILLER.sub("", text)


def _in_full(mention: Mention) -> str:
    """A quoted command as the user gave it, so that `git push origin main` is not every push."""
    whole = mention.quoted.strip('`「」"')
    if whole == mention.quoted or re.search(r"[<>…|&;]", whole):
        return mention.with_flags
    try:
        return command_trigger(whole).text
    except OrreryError:
        return mention.with_flags


def requested_rule(fact: str) -> dict[str, str | list[str]]:
    """Note keys for the rule that `fact` states, if it states one.

    Only a prohibition with no condition becomes `deny`: "never push to main" must not stop every
    push. With a condition, the note reminds.
    """
    clauses = [part for part in _CLAUSE_END.split(with_commands_quoted(fact)) if part.strip()]
    asks = bool(vocabulary.ASKING.search(fact))
    for clause in clauses:
        forbids = bool(vocabulary.PROHIBITION.search(clause))
        triggers, is_exact = _triggers(clause)
        if not triggers or not (asks or forbids):
            continue
        keys: dict[str, str | list[str]] = {
            "commands": list(triggers.commands),
            "paths": list(triggers.paths),
        }
        has_exception = re.search(
            r"(?i)\b(?:unless|except|if|when|until|only)\b|除非|除了|以外|場合|제외", fact
        )
        if asks:
            keys["enforce"] = Enforce.ASK.value
        elif is_exact and not has_exception:
            keys["enforce"] = Enforce.DENY.value
        else:
            return {}  # inference then finds all that it speaks of
        return {key: value for key, value in keys.items() if value}
    return {}
