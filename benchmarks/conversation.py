"""What the agent's last answer adds: `scripts/bench conversation DATA SESSIONS`.

Each labelled prompt goes through the hook in a fresh session, once alone and once after the answer
that came before it in its transcript.
"""

import argparse
import json
import re
import uuid
from collections import Counter
from pathlib import Path

from bench import Bench, Hook, folders, percent, read_lines, table, working_copy
from orrery.bootstrap import process
from orrery.core.transcripts import (
    Speaker,
    Utterance,
    rows_of,
)
from orrery.hosts.claude.rows import ClaudeTranscripts


def answer_before(transcript: Path, prompt_id: str) -> str:
    answer = ""
    for row in rows_of(ClaudeTranscripts(), str(transcript)) if transcript.exists() else ():
        if isinstance(row, Utterance) and row.id == prompt_id:
            break
        if isinstance(row, Utterance) and row.speaker == Speaker.AGENT:
            answer = row.text
    return answer


def offered(hook: Hook, answer: str, prompt: str) -> set[str]:
    """The file names of entries and leads alike."""
    session = str(uuid.uuid4())
    if answer:
        hook.send("Stop", session, last_assistant_message=answer)
    output = json.loads(hook.send("UserPromptSubmit", session, prompt=prompt) or b"{}")
    block = output.get("hookSpecificOutput", {}).get("additionalContext", "")
    return set(re.findall(r"(?m)(?:^  file:|^- .* —) /.*/(.+)$", block))


def report(data: Path, sessions: Path) -> None:
    bench, rows = Bench(), []
    for variant, label in (("plain", "Plain"), ("cues", "Enriched")):
        totals = {"alone": Counter[str](), "after the answer": Counter[str]()}
        for folder in folders(data):
            bench.snapshot(shelf := working_copy(folder, variant))
            hook = Hook(bench.home, shelf, ORRERY_READ_ONLY="true")  # so that nothing is learnt
            for line in read_lines(folder / "prompts.jsonl"):
                transcript = sessions / folder.name / f"{line.get('session')}.jsonl"
                answers = ("", answer_before(transcript, line.get("uuid", "")))
                kind = "context" if str(line.get("link")).startswith("ctx") else "plain"
                for total, answer in zip(totals.values(), answers, strict=True):
                    files = offered(hook, answer, line["text"])
                    wanted = files & set(line["relevant"])
                    if not line["relevant"]:
                        kind, wanted = "none", files - set(line["acceptable"])
                    total.update([kind, f"{kind} met"] if wanted else [kind])
            process.stop(bench.home)
        for how, total in totals.items():
            shares = (
                percent(total[f"{kind} met"], total[kind]) for kind in ("context", "plain", "none")
            )
            rows.append([f"{label}, {how}", *shares])
    table(["Prompt", "Reached, note shown by the conversation", "Reached, others", "Chatter"], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("sessions", type=Path)
    options = parser.parse_args()
    report(options.data, options.sessions)
