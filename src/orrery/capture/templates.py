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
    "rule": """\
---
name: a-short-name
description: What to do or never to do, in one line
type: feedback
# Triggers: when it is looked at. Name what it governs, not what it recommends.
commands: [git commit]
# paths: ['src/**/*.ts']
# tools: [mcp__tracker__create*]
# finish: true
# Conditions: with any, it is silent unless all hold. Allow for the obvious exceptions, and let no
# pattern match a mere path, comment or quotation.
# if_contains: '(?i)co-authored-by'
# unless_contains: '--amend'
# if_branch: [main]
# if_edited: ['src/**']
# unless_edited: [CHANGELOG.md]
# unless_ran: [pytest]
---

The rule, why it holds, and what to do instead.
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
