"""How each client's hooks differ from the others', and the one renderer of what a hook prints.

Standard library only, Python 3.9: a hook also answers by itself, when no resident does.
"""

from __future__ import annotations

from typing import Any, NamedTuple

from orrery.core.printing import printable

_MOMENTS = {  # Gemini CLI's
    "BeforeAgent": "UserPromptSubmit",
    "BeforeTool": "PreToolUse",
    "AfterTool": "PostToolUse",
    "AfterAgent": "Stop",
}


class Dialect(NamedTuple):
    folder_variable: str  # names the folder in which the session began; Codex has none
    can_ask: bool  # whether a hook can put a tool call to the user
    block_word: str  # the `decision` that stops a prompt, or the end of a turn
    blocks_tools: bool  # whether that stops a tool call too, in place of a `permissionDecision`
    input_key: str  # under which a hook gives a tool call another input
    silent_at: tuple[str, ...]  # what a hook prints then would reach the model, or be an error
    context_bytes: int | None  # the most that the model is shown whole
    context_encoding: str = "utf-8"
    cut_mark: str = ""


CLAUDE_DIALECT = Dialect(
    folder_variable="CLAUDE_PROJECT_DIR",
    can_ask=True,
    block_word="block",
    blocks_tools=False,
    input_key="updatedInput",
    silent_at=("PreCompact", "SessionEnd"),
    context_bytes=2 * 9_900,  # above 10,000 UTF-16 units the model gets only a preview
    context_encoding="utf-16-le",
)
CODEX_DIALECT = Dialect(
    folder_variable="",
    can_ask=False,  # on `ask` the call runs
    block_word="block",
    blocks_tools=False,
    input_key="updatedInput",
    silent_at=("PreCompact", "SessionEnd"),
    context_bytes=9_900,  # of more, it leaves out the middle
    cut_mark="\n… cut short; read the files named above.\n</orrery-recall>",
)
GEMINI_DIALECT = Dialect(
    folder_variable="GEMINI_PROJECT_DIR",
    can_ask=False,  # on `ask` a headless run hangs
    block_word="deny",
    blocks_tools=True,
    input_key="tool_input",
    silent_at=(),
    context_bytes=None,
)


def dialect_of(role: str) -> Dialect:
    """The dialect of the client that starts a hook with this argument."""
    return {"codex": CODEX_DIALECT, "gemini": GEMINI_DIALECT}.get(role, CLAUDE_DIALECT)


def moment_of(event: object) -> str:
    """Claude Code's name for any client's hook event."""
    return _MOMENTS.get(str(event), str(event))


def _within_limit(dialect: Dialect, context: str) -> str:
    encoding = dialect.context_encoding
    data = context.encode(encoding, "replace")
    if dialect.context_bytes is None or len(data) <= dialect.context_bytes:
        return context
    room = dialect.context_bytes - len(dialect.cut_mark.encode(encoding))
    return data[:room].decode(encoding, "ignore") + dialect.cut_mark


def hook_output(
    dialect: Dialect,
    event: str,
    *,
    block: str | None = None,
    permission: tuple[str, str] | None = None,
    context: str = "",
    tool_input: dict[str, Any] | None = None,
    notice: str = "",
) -> dict[str, Any]:
    """What a hook prints on `event`, which is named as the client names it.

    `block` answers a typed command or sends the agent back to work, and takes the place of
    `context`. `permission` is "allow", "ask" or "deny", with its reason.
    """
    if event in dialect.silent_at:
        return {}
    output: dict[str, Any] = {}
    specific: dict[str, Any] = {}
    if permission and dialect.blocks_tools:
        block = permission[1]
    elif permission:
        specific["permissionDecision"], specific["permissionDecisionReason"] = permission
    if block is not None:
        output = {"decision": dialect.block_word, "reason": printable(block)}
        if event == "UserPromptExpansion":
            specific["suppressOriginalPrompt"] = True
    elif context:
        specific["additionalContext"] = _within_limit(dialect, context)
    if tool_input:
        specific[dialect.input_key] = tool_input
    if specific:
        output["hookSpecificOutput"] = {"hookEventName": event, **specific}
    if notice:
        output["systemMessage"] = printable(notice)
    return output
