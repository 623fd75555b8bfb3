"""The clients' tools, by the names that Claude Code gives them.

No two clients use one name for different things, so one table serves them all. Standard library
only, Python 3.9: a hook reads it when no resident answers.
"""

from __future__ import annotations

EDITORS = ("Edit", "Write", "MultiEdit", "NotebookEdit")
PATCH = "apply_patch"  # Codex's editor, which changes several files in one call

_NAMES = {
    # Claude Code, formerly
    "Task": "Agent",
    # Codex
    "spawn_agent": "Agent",
    "update_plan": "TodoWrite",
    "request_user_input": "AskUserQuestion",
    "web_search": "WebSearch",
    # Gemini CLI
    "run_shell_command": "Bash",
    "read_file": "Read",
    "write_file": "Write",
    "replace": "Edit",
    "invoke_agent": "Agent",
    "activate_skill": "Skill",
    "web_fetch": "WebFetch",
    "google_web_search": "WebSearch",
    "glob": "Glob",
    "grep_search": "Grep",
    "write_todos": "TodoWrite",
    "ask_user": "AskUserQuestion",
    "enter_plan_mode": "EnterPlanMode",
    "exit_plan_mode": "ExitPlanMode",
}


def tool_name(name: str, server: str = "") -> str:
    """Claude Code's spelling of any client's tool; one that has no counterpart keeps its name.

    Gemini CLI writes `mcp_SERVER_TOOL`. Without `server`, that name is taken to have no underscore.
    Codex turns the hyphens of both parts into underscores, which nothing can undo.
    """
    if not name.startswith("mcp_") or name.startswith("mcp__"):
        return _NAMES.get(name, name)
    both = name.removeprefix("mcp_")
    server = server or both.partition("_")[0]
    return f"mcp__{server.replace('.', '_')}__{both[len(server) + 1 :]}"
