"""Only the user says yes. This stops accidents, not a hostile agent with a shell."""

from orrery.app.context import Context
from orrery.core.errors import OrreryError
from orrery.core.host import Actor
from orrery.core.messages import Command, Message, in_terminal
from orrery.ledger import notices


def require_user(context: Context, deed: str, command: Command | str) -> None:
    """`command` is how the user can do it; a string, if there is no way to in a session."""
    caller = context.caller
    if caller.actor == Actor.USER or context.scope.settings.unattended_approval:
        return
    in_session = Message()
    if isinstance(command, Command):
        if caller.actor != Actor.UNKNOWN and caller.has_commands:
            typed = command._replace(in_session=True)
            in_session = Message("type `", typed, "` in an interactive session, or ")
        command = in_terminal(command)
    raise OrreryError(
        f"Only the user can {deed}, and this came from {caller.origin}. The user can ",
        in_session,
        f"run `{command}` in their own terminal.",
    )


def require_user_to_write(context: Context, deed: str, command: Command | str) -> None:
    context.scope.require_writable()
    require_user(context, deed, command)


def report_to_user(context: Context, deed: Message) -> None:
    """A model may do what can be undone, but the user hears of it from the next hook."""
    caller = context.caller
    if caller.actor == Actor.MODEL:
        notices.leave(context.ledger, context.scope.key, caller.session, str(deed))
    elif caller.actor == Actor.UNATTENDED:  # nobody may ever look at that session
        notices.leave(context.ledger, context.scope.key, "", str(deed))
