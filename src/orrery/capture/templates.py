"""Notes to fill in."""

from orrery.core.errors import OrreryError

_CUES = "cues:\n  - a task\n  - a symptom\n  - a question\n  - other words for it\n"
_TEMPLATES = {
    "note": f"""\
---
name: a-short-name
description: The fact, in one line
type: project
{_CUES}---

The fact, why it holds, and how to apply it.
""",
    "card": """\
---
name: a-short-name
description: What the thing is, in one line
type: concept
aliases: [everyday word, another]
---

- [[a-note]]
""",
    "decision": f"""\
---
name: a-short-name
description: What was decided, in one line
type: decision
{_CUES}---

## Question

## Resolution

## Rejected options

## Limits

## When to look again

## Signs that it is being misapplied

## Edges

<!-- One item each, as `- depends on NAME — why`; also `supersedes` and `conflicts with`. -->
""",
}


def template(kind: str) -> str:
    if kind not in _TEMPLATES:
        raise OrreryError(f"There is no template {kind!r}. Choose from: {', '.join(_TEMPLATES)}.")
    return _TEMPLATES[kind]
