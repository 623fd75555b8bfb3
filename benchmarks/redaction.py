"""What redaction takes out of real sessions, and misses: `scripts/bench redaction SESSIONS`."""

import argparse
import random
import string
import time
from pathlib import Path

from bench import percent, table
from orrery.core.actions import ActionKind
from orrery.core.host import format_of
from orrery.core.transcripts import ToolCalls, Utterance, rows_of
from orrery.hosts.claude.host import CLAUDE_CODE
from orrery.text.secrets import redact, rules, secret_spans

ALPHABETS = {
    "Letters and digits": string.ascii_letters + string.digits,
    "Base64": string.ascii_letters + string.digits + "+/",
    "Lower case and digits": string.ascii_lowercase + string.digits,
    "Hexadecimal": "0123456789abcdef",
}
LENGTHS = (12, 20, 40)
DRAWS = 2_000


def texts_of(folder: Path) -> list[str]:
    """The distinct messages and commands of a folder of transcripts."""
    texts = set()
    for path in folder.glob("*.jsonl"):
        for row in rows_of(format_of(CLAUDE_CODE, str(path)), str(path)):
            if isinstance(row, Utterance):
                texts.add(row.text)
            elif isinstance(row, ToolCalls):
                texts.update(one.text for one in row.actions if one.kind == ActionKind.COMMAND)
    return sorted(texts - {""})


def measure(folder: Path, *, show: bool) -> list[object]:
    texts = texts_of(folder)
    started = time.process_time()
    found = [(text, span) for text in texts for span in secret_spans(text)]
    taken = time.process_time() - started
    if show:
        for text, (start, end) in found:
            print(repr(f"{text[max(start - 60, 0) : start]}«{text[start:end][:80]}»"))
    megabytes = sum(map(len, texts)) / 1e6
    return [folder.name, f"{len(texts):,}", f"{megabytes:.1f} MB", len(found), f"{taken:.2f} s"]


def share_caught(alphabet: str, length: int) -> str:
    """Of random values that only stand near a label, those that are redacted whole."""
    rng = random.Random(length)
    values = ("".join(rng.choices(alphabet, k=length)) for _ in range(DRAWS))
    form = "here is the token you asked for {} thanks"
    caught = sum(redact(form.format(value)) == form.format("[redacted]") for value in values)
    return percent(caught, DRAWS)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sessions", type=Path)
    parser.add_argument("--show", metavar="PROJECT", help="Print each of its redactions.")
    arguments = parser.parse_args()
    rules()
    projects = sorted(path for path in arguments.sessions.iterdir() if path.is_dir())
    rows = [measure(project, show=project.name == arguments.show) for project in projects]
    table(["Project", "Texts", "Size", "Redactions", "Time"], rows)
    table(
        ["Caught near a label", *(f"{length} characters" for length in LENGTHS)],
        [[name, *(share_caught(signs, n) for n in LENGTHS)] for name, signs in ALPHABETS.items()],
    )
