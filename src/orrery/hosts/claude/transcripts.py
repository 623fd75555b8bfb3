"""Tell the user's own words in a prompt from what a client, or Orrery, wraps around them."""

import re

from orrery.core.host import Prompt

_TAG = (
    r"<(system[-_]reminder|system[-_]instruction|orrery-recall|ide_\w{1,20}|local-command-\w{1,10}"
    r"|bash-\w{1,10}|command-message|task-notification|user-prompt-submit-hook"
    r"|(?:hook|session)_context|state_snapshot|teammate-message)(?:>| teammate_id=[^<>]*>)"
)
# A tag on a line of its own opens a wrapper. One that was cut off before its end counts only at the
# start, where it cannot be something that the user pasted.
_BLOCK = re.compile(rf"^[ \t]*{_TAG}\r?\n.*?(</\1>|\Z)", re.DOTALL | re.MULTILINE)
# Elsewhere it takes a closing tag. Without one, or in backticks, the tag is merely mentioned.
_INLINE = re.compile(rf"(?<!`){_TAG}[^<]*+(?:<(?!/?\1[> ])[^<]*+)*+</\1>")
_COMMAND = re.compile(
    r"\s*<command-name>([^<]*)</command-name>\s*(?:<command-args>(.*)</command-args>)?", re.DOTALL
)
_OWN_COMMAND = re.compile(r"\s*/(?:orrery:)?memory_[a-z_]+(?:\s|$)")


def text_in(content: object) -> str:
    """The text of a message, which is a string or a list of blocks."""
    if not isinstance(content, list):
        return content if isinstance(content, str) else ""
    shown = (block for block in content if isinstance(block, dict) and not block.get("thought"))
    return "\n".join(block["text"] for block in shown if isinstance(block.get("text"), str))


def _if_pasted(block: re.Match[str]) -> str:
    is_closed, is_first = block[2], not block.string[: block.start()].strip()
    return "" if is_closed or is_first else block[0]


def _if_within_a_sentence(pair: re.Match[str]) -> str:
    before = pair.string[max(pair.start() - 2, 0) : pair.start()]
    after = pair.string[pair.end() : pair.end() + 2]
    return pair[0] if re.fullmatch(r"\w  \w", before + after) else ""


def without_wrappers(text: str) -> str:
    if "<" not in text:
        return text
    return _INLINE.sub(_if_within_a_sentence, _BLOCK.sub(_if_pasted, text))


def own_words(prompt: str) -> str:
    """A prompt without what the client, or Orrery, wrapped around it."""
    text = without_wrappers(prompt)
    if command := _COMMAND.match(text):
        text = f"{command[1]} {command[2] or ''}"
    return text.strip()


def _from_agent(prompt: str) -> str:
    """What a prompt is, if an agent sent it in the user's place."""
    if prompt.lstrip().startswith("<task-notification>"):
        return "a task notification"
    if prompt.lstrip().startswith("<teammate-message"):
        return "a teammate agent's message"
    return ""


def read_prompt(text: str) -> Prompt:
    if kind := _from_agent(text):
        return Prompt(text, "", kind)
    words = own_words(text)
    if _OWN_COMMAND.match(words):
        return Prompt(text, "", "one of Orrery's own commands")
    return Prompt(text, words)
