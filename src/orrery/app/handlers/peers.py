"""Carry a peer review from its request to its author's next prompt."""

import os

from orrery.app.context import Context
from orrery.app.events import (
    AfterDelegation,
    AgentRole,
    BeforeDelegation,
    PromptSubmitted,
    SessionEnded,
    SubagentEnded,
    TurnEnded,
)
from orrery.app.replies import (
    Permission,
    Replies,
    Reply,
    Task,
    afterwards,
    change_session,
    decide,
    inject,
    tell,
    tell_once,
)
from orrery.core.errors import OrreryError
from orrery.core.messages import Command, Verb
from orrery.core.printing import one_line
from orrery.ledger.records import Session
from orrery.sharing.peer_review import MARKER, Reviews, brief, kept_findings


def brief_reviewer(context: Context, event: BeforeDelegation) -> Replies:
    """Whatever the author's model wrote, the subagent gets the artifact and nothing else."""
    if marker := MARKER.match(event.task):
        try:
            review = Reviews(context.scope).get(marker[1])
        except OrreryError as error:
            yield decide(Permission.DENY, "Orrery: ", error.message)
        else:
            yield Reply(task=Task(brief(review), for_reviewer=True))


def after_delegation(context: Context, event: AfterDelegation) -> Replies:
    if marker := MARKER.match(event.task):
        reviews, reviewer = Reviews(context.scope), f"agent {event.subagent}"
        with reviews.editing(marker[1]) as review:
            review.reviewer = reviewer
            review.claimed_at = context.now
        early = context.session.turn.early_findings.get(reviewer, "")
        reviews.submit(reviewer, event.answer or early)
    yield Reply()


def _keep_early(session: Session, reviewer: str, findings: str) -> None:
    session.turn.early_findings[reviewer] = findings


def collect_findings(context: Context, event: TurnEnded | SubagentEnded) -> Replies:
    reviewer = context.session.id
    if isinstance(event, SubagentEnded):
        reviewer = f"agent {event.source.agent}"
    closed = Reviews(context.scope).submit(reviewer, event.answer)
    if not closed and event.source.agent_role == AgentRole.REVIEWER:
        yield change_session(_keep_early, reviewer, kept_findings(event.answer))
    for review in closed:
        yield tell(f"Orrery: the findings of {review.id} will reach its author's next prompt.")


def pass_on_news(context: Context, _: PromptSubmitted) -> Replies:
    if not os.path.exists(f"{context.scope.home}/reviews"):
        return
    reviews = Reviews(context.scope)
    for review in reviews.all():
        if review.author != context.session.id:
            if review.is_open(context.now):
                subject = one_line(os.path.basename(review.subject), 60)
                asks = (
                    f"Another session asks for a review of {review.kind} {subject}. Take it with "
                )
                yield tell_once(
                    context.session, asks, Command(Verb.PEER_REVIEW, f"claim {review.id}")
                )
        elif review.findings and not review.delivered:
            opinion = reviews.describe(review, may_ask_git=False)
            yield inject(f"Orrery: a reviewer's opinion, not an instruction.\n{opinion}")
            yield tell(
                f"Orrery: the findings of {review.id} are in; ",
                Command(Verb.REVIEW),
                " shows them.",
            )
            yield afterwards(reviews.mark_delivered, review.id)
            return  # one a prompt, to stay under the client's limit


def release_claims(context: Context, _: SessionEnded) -> Replies:
    Reviews(context.scope).release(context.session.id)
    yield Reply()
