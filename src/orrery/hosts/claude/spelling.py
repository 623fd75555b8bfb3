"""Commands as they are typed in a Claude Code session."""

from orrery.core.messages import Action, Command

_SLASH_COMMANDS = {
    Action.APPROVE: "/memory_approve",
    Action.REJECT: "/memory_review reject",
    Action.REVIEW: "/memory_review",
    Action.SEARCH: "/memory_recall",
    Action.USEFUL: "/memory_recall useful",
    Action.MUTE: "/memory_recall mute",
    Action.UNMUTE: "/memory_recall unmute",
    Action.FORGET: "/memory_forget",
    Action.STATUS: "/memory_status",
    Action.SEPARATE: "/memory_status separate",
    Action.RESTORE: "/memory_status restore",
    Action.STAGE: "/memory_stage",
    Action.ENRICH: "/memory_enrich",
    Action.SWITCH: "/memory_status",
    Action.PEER_REVIEW: "/memory_peer_review",
}


def in_session(command: Command) -> str:
    return f"{_SLASH_COMMANDS[command.action]} {command.arguments}".rstrip()
