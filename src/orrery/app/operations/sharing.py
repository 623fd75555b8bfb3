"""The team shelf, a memory folder of one's own, and peer review."""

from pydantic import Field

from orrery.app.consent import report_to_user, require_user_to_write
from orrery.app.context import Context, Done, Request
from orrery.app.operations.proposing import Instructions
from orrery.core.files import write_atomic
from orrery.core.messages import Command, Message, Verb
from orrery.sharing import neighbours, team
from orrery.sharing.peer_review import Reviews, brief

_LONGEST_INJECTED_BRIEF = 4_500


def make_team_shelf(context: Context) -> Done:
    require_user_to_write(context, "make a team shelf", "orrery team init")
    return Done(Message(team.init(context.scope)))


def trust_offer(context: Context) -> str:
    """Say what trusting this repository would bring; empty if there is nothing to decide."""
    return "" if context.scope.trusted else team.offer(context.scope)


def trust(context: Context) -> Done:
    require_user_to_write(context, "trust a repository", Command(Verb.TRUST))
    return Done(Message(team.trust(context.scope)))


def untrust(context: Context) -> Done:
    message = Message(team.untrust(context.scope))
    report_to_user(context, message)
    return Done(message)


def separate(context: Context) -> Done:
    require_user_to_write(context, "move a memory folder", Command(Verb.SEPARATE))
    if not context.storage.neighbours.of(context.scope).roots:
        return Done(Message("No other project shares this project's memory folder."))
    return Done(
        Message(neighbours.separate(context.scope, context.quick_snapshot, context.revisions))
    )


def list_peer_reviews(context: Context) -> list[str]:
    context.scope.require_enabled()
    reviews = Reviews(context.scope)
    return list(map(reviews.describe, reviews.all()))


class PeerReviewRequest(Request):
    artifact: str = Field(description="A staged item's id, a note, a file, or `diff [REVISION]`.")
    by_session: bool = False


def request_peer_review(context: Context, request: PeerReviewRequest) -> Instructions | Done:
    context.scope.require_writable()
    review = Reviews(context.scope).request(
        context.corpus, context.revisions, request.artifact, context.caller.session,
        by_session=request.by_session,
    )  # fmt: skip
    if review.by_session:
        left = f"Left as {review.id} for another session. Its findings will reach your next prompt."
        return Done(Message(left))
    prompt = f"orrery-peer-review {review.id}"
    return Instructions(f"Launch the subagent orrery:reviewer with exactly this prompt: {prompt}")


class ClaimRequest(Request):
    id: str


def claim_peer_review(context: Context, request: ClaimRequest) -> Instructions:
    text = brief(Reviews(context.scope).claim(request.id, context.caller.session, context.now))
    if len(text) < _LONGEST_INJECTED_BRIEF:
        return Instructions(text)
    path = context.scope.work_folder / "reviews" / f"{request.id}.md"
    write_atomic(path, text.encode())
    return Instructions(f"Read {path} and do as its first lines say.")
