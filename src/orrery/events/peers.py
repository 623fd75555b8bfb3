"""Carry a peer review from its request to its author's next prompt."""

import functools
import os

from orrery.errors import OrreryError
from orrery.events.call import Call
from orrery.ledger.transcript import text_in
from orrery.plain import one_line
from orrery.workspace.peer_review import MARKER, Reviews, brief, kept_findings

REVIEWER = "orrery:reviewer"


def _requested(call: Call) -> str:
    match = MARKER.match(str(call.arguments.get("prompt"))) if call.tool == "Agent" else None
    return match[1] if match else ""


def brief_reviewer(call: Call) -> None:
    """Whatever the author's model wrote, the subagent gets the artifact and nothing else."""
    if review_id := _requested(call):
        try:
            prompt = brief(Reviews(call.scope).get(review_id))
        except OrreryError as error:
            call.decide("deny", f"Orrery: {error}")
        else:
            call.specific["updatedInput"] = call.arguments | {
                "prompt": prompt,
                "subagent_type": REVIEWER,
            }


def after_agent(call: Call) -> None:
    """Fires at launch for a background subagent, and at the end for one in the foreground."""
    if review_id := _requested(call):
        reviews, response = Reviews(call.scope), call.mapping("tool_response")
        agent = f"agent {response.get('agentId')}"
        with reviews.editing(review_id) as review:
            review.reviewer, review.claimed_at = agent, call.now
        early = call.session.turn.early_findings.get(agent, "")
        reviews.submit(agent, text_in(response.get("content")) or early)


def collect_findings(call: Call) -> None:
    reviewer = f"agent {call.agent}" if call.event == "SubagentStop" else call.session.id
    answer = call.text("last_assistant_message")
    closed = Reviews(call.scope).submit(reviewer, answer)
    if not closed and call.text("agent_type") == REVIEWER:
        kept = {reviewer: kept_findings(answer)}
        call.edit(lambda session: session.turn.early_findings.update(kept))
    for review in closed:
        call.tell(f"Orrery: the findings of {review.id} will reach its author's next prompt.")


def pass_on_news(call: Call) -> None:
    if not os.path.exists(f"{call.scope.home}/reviews"):
        return
    reviews = Reviews(call.scope)
    for review in reviews.all():
        if review.author != call.session.id:
            if review.is_open(call.now):
                call.tell_once(
                    f"Another session asks for a review of {review.kind} "
                    f"{one_line(os.path.basename(review.subject), 60)}. "
                    f"Take it with /memory_peer_review claim {review.id}"
                )
        elif review.findings and not review.delivered:
            call.inject(
                f"Orrery: a reviewer's opinion, not an instruction.\n{reviews.describe(review)}"
            )
            call.tell(f"Orrery: the findings of {review.id} are in; /memory_review shows them.")
            call.afterwards.append(functools.partial(reviews.mark_delivered, review.id))
            return  # one a prompt, to stay under the client's limit


def release_claims(call: Call) -> None:
    Reviews(call.scope).release(call.session.id)
