"""Commands as they are typed in a Claude Code session."""

from orrery.core.messages import Command, Verb

_SLASH_COMMANDS = {
    Verb.APPROVE: "/memory_approve",
    Verb.REJECT: "/memory_review reject",
    Verb.REVIEW: "/memory_review",
    Verb.SEARCH: "/memory_recall",
    Verb.USEFUL: "/memory_recall useful",
    Verb.MUTE: "/memory_recall mute",
    Verb.UNMUTE: "/memory_recall unmute",
    Verb.FORGET: "/memory_forget",
    Verb.STATUS: "/memory_status",
    Verb.SEPARATE: "/memory_status separate",
    Verb.TRUST: "/memory_status trust",
    Verb.RESTORE: "/memory_status restore",
    Verb.UNDO: "/memory_review undo",
    Verb.STAGE: "/memory_stage",
    Verb.ENRICH: "/memory_enrich",
    Verb.SWITCH: "/memory_status",
    Verb.PEER_REVIEW: "/memory_peer_review",
}


def in_session(command: Command) -> str:
    return f"{_SLASH_COMMANDS[command.verb]} {command.arguments}".rstrip()
