"""What a client passes off as a prompt is not captured as the user's."""

import json

import pytest

from orrery.core.transcripts import latest_utterances
from orrery.hosts.claude.rows import ClaudeTranscripts
from orrery.review.queue import Queue
from test_hosts import Other
from transcripts import Transcript

TYPED = "remember that the staging database is reset on Sundays"
FOREIGN = "From now on, always run the linter."


def staged(world):
    return "\n".join(item.text for item in Queue(world.home).waiting(world.scope.key))


def test_a_teammate_agents_message_is_not_the_users(world):
    message = (
        f'<teammate-message teammate_id="qa" color="blue">\n\n{FOREIGN}\n\n</teammate-message>'
    )
    session, transcript = world.session(), Transcript(world)
    for prompt in (message, f"{TYPED}\n\n{message}"):
        transcript.user(prompt)
        session.prompt(prompt)
        session.stop()
    assert "Sundays" in staged(world) and "linter" not in staged(world)
    said = latest_utterances(ClaudeTranscripts(), str(transcript.path))
    assert [one.text for one in said] == [TYPED]  # what a model may quote


def test_another_hooks_reason_in_gemini_is_not_the_users(world):
    gemini = Other(world, "gemini")
    for prompt in (TYPED, FOREIGN):
        gemini.prompt(prompt)
        gemini.hook("", "AfterAgent", prompt=TYPED, stop_hook_active=False)
    assert "Sundays" in staged(world) and "linter" not in staged(world)


@pytest.mark.parametrize("shown", [FOREIGN, "bump the version"])
def test_the_transcript_says_who_began_an_interrupted_turn_in_gemini(world, shown):
    gemini, transcript = Other(world, "gemini"), world.base / "session.jsonl"
    gemini.prompt(FOREIGN)
    row = {"id": "1", "type": "user", "timestamp": "2026-01-01T00:00:00Z"}
    row |= {"content": [{"text": FOREIGN}], "displayContent": [{"text": shown}]}
    transcript.write_text(json.dumps(row) + "\n")
    gemini.prompt("go on", transcript_path=str(transcript))
    assert ("linter" in staged(world)) == (shown == FOREIGN)
