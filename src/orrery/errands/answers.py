"""The one form of an answer, and how it is found in whatever a model wrote around it."""

import json
import re
from collections.abc import Iterator
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError
from pydantic.json_schema import SkipJsonSchema

from orrery.core.errors import OrreryError
from orrery.core.printing import one_line
from orrery.core.serializing import first_problem
from orrery.review.staging import Draft, drop_unusable_triggers, read_keys

FORM = '{"notes": [{"name": …, …}]}'
# How every errand tells a model of the rule keys.
TRIGGERS = """\
- "commands": ["git push"]: just before these shell commands, given by their leading words. Name
  what the note governs, not what it recommends: "lint before you commit" has "git commit".
- "paths": ["docs/**", "*.sql"]: before these files are edited; globs from the project's root.
- "tools": ["Agent", "ExitPlanMode", "mcp__tracker__create*"]: before another tool of the agent's.
- "finish": true: before the agent says that its work is done, as for "then update the docs"."""
MOMENTS = f"""\
{TRIGGERS}
- "always": true: in every session. Only for the few that bear on every answer or every task."""

CONDITIONS = """\
Where a breach shows in the action, add conditions: the rule is then silent unless all hold,
and speaks at every breach. Without one it speaks only once in a session, so give a ban one even if
its trigger says it all: "commands": ["pip install"], "if_contains": "pip".
- "if_contains", "unless_contains": a regular expression on the command, the lines that an edit
  adds, the tool's input as JSON, or the final answer. "if_branch": ["main"].
- "if_edited", "unless_edited": globs of files edited in this session. Any one match counts, so each
  file that must change before an action needs a rule of its own.
- "unless_ran": ["pytest"]: none of these commands has passed since that edit. List each spelling.
"Test before you finish": "finish": true, "if_edited": ["src/**"], "unless_ran": ["pytest"].
Avoid false alarms: allow for the obvious exceptions, and let no pattern match a mere path, comment
or quotation. No condition can see that the user asked for something."""

_VALUE_START = re.compile(r'\{\s*"|\[\s*\{')
_TRAILING_COMMA = re.compile(r'("(?:[^"\\]|\\.)*+")|,(?=\s*[\]}])', re.DOTALL)
_MOST_BROKEN_VALUES = 200  # each may be read to the text's end


def _numbers(value: object) -> object:
    """Take 3, "3", "#3", "3, 4" and "3-5" as lines' numbers too."""
    if value is None:
        return []
    entries = value if isinstance(value, list) else [value]
    numbers: list[object] = []
    for entry in entries:
        if not isinstance(entry, str):
            numbers.append(entry)
            continue
        for first, last in re.findall(r"(\d{1,9})(?: ?[-–] ?(\d{1,4})\b)?", entry):
            numbers += range(int(first), int(last or first) + 1)
    return numbers


def _text(value: object) -> object:
    """Take null as no text. JSON can spell half a surrogate pair, which no file can hold."""
    if isinstance(value, str):
        return value.encode("utf-8", "replace").decode()
    return "" if value is None else value


Numbers = Annotated[list[int], BeforeValidator(_numbers)]
Text = Annotated[str, BeforeValidator(_text)]


class Proposal(BaseModel):
    """One note of an answer. It may have any other key of a note as well."""

    model_config = ConfigDict(extra="allow", defer_build=True)

    name: Text = ""
    description: Text = ""
    body: Text = ""
    said: Numbers = []

    @property
    def label(self) -> str:
        return repr(one_line(self.name or self.description, 60))


class Answer(BaseModel):
    model_config = ConfigDict(defer_build=True)

    notes: list[Proposal]
    maybe: Numbers = []  # lines that would make a note if they were said again
    problems: SkipJsonSchema[list[str]] = Field(default=[])  # with what could not be read


def _json_values(text: str, errors: list[str]) -> Iterator[Any]:
    """Yield each outermost object or list of objects that is whole. Adds to `errors`."""
    decoder = json.JSONDecoder(strict=False)  # orjson cannot stop at a value's end
    position = 0
    while (start := _VALUE_START.search(text, position)) and len(errors) < _MOST_BROKEN_VALUES:
        try:
            value, position = decoder.raw_decode(text, start.start())
        except json.JSONDecodeError as error:
            near = one_line(text[max(error.pos - 40, 0) : error.pos + 20], 80)
            errors.append(f"{error.msg}, near {near!r}")
            position = start.start() + 1
        except (RecursionError, ValueError):
            errors.append("it is nested too deeply, or a number is too long")
            return
        else:
            yield value


def _found_in(text: str) -> tuple[dict[str, Any], list[str]]:
    """Return the answer's object and its faults. Of broken JSON, the whole notes are saved."""
    errors: list[str] = []
    values = list(_json_values(_TRAILING_COMMA.sub(lambda found: found[1] or "", text), errors))
    whole = [v for v in values if isinstance(v, dict) and isinstance(v.get("notes"), list)]
    if whole:  # the model may have repeated the errand's example first
        return max(reversed(whole), key=lambda value: len(value["notes"])), []
    problems = [f"The JSON is broken ({error}). Correct that." for error in errors[:1]]
    entries = (entry for v in values for entry in (v if isinstance(v, list) else [v]))
    if notes := [entry for entry in entries if isinstance(entry, dict) and "name" in entry]:
        return {"notes": notes}, problems
    cause = problems[0] if problems else "The answer holds no list of notes."
    raise OrreryError(f'{cause} Answer with {FORM}, or {{"notes": []}} if there are none.')


def read_answer(text: str) -> Answer:
    """Read an answer, with any fences or prose around it. One bad note costs no other."""
    found, problems = _found_in(text)
    notes = []
    for place, entry in enumerate(found["notes"], 1):
        try:
            notes.append(Proposal.model_validate(entry))
        except ValidationError as error:
            problems.append(f"Note {place} of the list is malformed ({first_problem(error)}).")
    try:
        return Answer(notes=notes, maybe=found.get("maybe", []), problems=problems)
    except ValidationError:
        return Answer(notes=notes, problems=[*problems, "`maybe` must be a list of numbers."])


def _as_in_frontmatter(value: object) -> object:
    """Return a JSON value as the reader of frontmatter gives it: scalars are text."""
    if isinstance(value, list):
        return [_as_in_frontmatter(entry) for entry in value if not isinstance(entry, list)]
    return json.dumps(value) if isinstance(value, bool | int | float) else value


def draft_of(proposal: Proposal, problems: list[str]) -> Draft:
    """Turn a proposal into a draft. A trigger that could never match is left out, and reported."""
    keys: dict[str, object] = {}
    for key, value in proposal:
        if isinstance(value, dict):  # a model may group keys, as in {"triggers": {"commands": […]}}
            keys = value | keys
        else:
            keys[key] = value
    given = {key.lower(): _as_in_frontmatter(value) for key, value in keys.items() if key != "said"}
    draft = read_keys(given, proposal.body, keep_unknown=True)
    draft.keys = {key: value for key, value in draft.keys.items() if value != "false"}
    draft.keys.pop("enforce", None)  # the user picks that, in review
    problems += [f"In {proposal.label}, {fault}." for fault in drop_unusable_triggers(draft.keys)]
    return draft
