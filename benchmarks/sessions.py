"""Search and index real sessions: `scripts/bench sessions DATA SESSIONS [--scale PROJECT]`.

DATA has a folder for each project, with questions.jsonl, prompts.jsonl or both. SESSIONS has a
folder of transcripts for each. `--scale` copies one project's ten times, and times the resident.
"""

import argparse
import dataclasses
import functools
import re
import shutil
import time
import uuid
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import orjson

from bench import WORK, Bench, percent, read_lines, table
from orrery.app import past
from orrery.app.context import Context, open_context
from orrery.app.operations import sessions
from orrery.app.past import excerpts_for
from orrery.bootstrap import process
from orrery.core.host import Actor, Caller
from orrery.frontends.cli.output import TerminalProgress
from orrery.hosts.claude.host import CLAUDE_CODE
from orrery.sessions.questions import question_in
from orrery.sessions.store import SessionStore
from speed import Prompter, against_floor, summary

NO_NOTES = WORK / "shelves/none"
COPIES = 10


def seconds(action: Callable[[], object]) -> float:
    started = time.perf_counter()
    action()
    return time.perf_counter() - started


def context_of(bench: Bench, **settings: object) -> Context:
    context = open_context(bench.scope(NO_NOTES, **settings), bench.storage, Caller(Actor.USER))
    context.progress = TerminalProgress()
    return context


def answers(context: Context, folder: Path, questions: list[dict]) -> Counter[str]:
    total: Counter[str] = Counter()
    for question in questions:
        request = sessions.SearchRequest(query=question["text"], transcripts=folder)
        results = sessions.search(context, request).results
        right = [result.session in question["sessions"] for result in results] or [False]
        confident = bool(results) and results[0].confident
        if question["sessions"]:
            total.update(asked=1, first=right[0], five=any(right), sure=right[0] and confident)
        else:
            total.update(never=1, misled=confident)
    return total


def quality(bench: Bench, data: Path, transcripts: Path) -> None:
    rows = []
    for label, model in (("keywords only", "none"), ("full", "")):
        context, totals = context_of(bench, model=model), {}
        for file in sorted(data.glob("*/questions.jsonl")):
            folder = transcripts / file.parent.name
            sessions.index(context, sessions.SessionsRequest(transcripts=folder))
            totals[f"`{folder.name}`"] = answers(context, folder, read_lines(file))
        totals["All"] = sum(totals.values(), Counter())
        for name, total in totals.items():
            pairs = (("first", "asked"), ("five", "asked"), ("misled", "never"), ("sure", "first"))
            rows.append([f"{name}, {label}", *(percent(total[a], total[b]) for a, b in pairs)])
    table(["Questions", "First", "In five", "Confident, never happened", "Confident, right"], rows)


def parse_all(folder: Path) -> None:
    for path in folder.glob("*.jsonl"):
        with path.open("rb") as stream:
            for line in stream:
                orjson.loads(line)


def keyword_seconds(bench: Bench, folder: Path) -> float:
    context = context_of(bench)
    shutil.rmtree(WORK / "timed", ignore_errors=True)
    store = SessionStore(WORK / "timed/sessions.db")
    indexing = dataclasses.replace(past.indexing_of(context, context.scope, folder), store=store)
    taken = seconds(lambda: list(indexing.words()))
    store.db.close()
    return taken


def indexing_speed(bench: Bench, folders: list[Path]) -> None:
    rows = []
    for folder in folders:
        megabytes = sum(path.stat().st_size for path in folder.glob("*.jsonl")) / 1e6
        parse_all(folder)  # so that both find the files in the page cache
        parsing, own = seconds(lambda: parse_all(folder)), keyword_seconds(bench, folder)  # noqa: B023
        rows.append(
            [f"`{folder.name}`, {megabytes:,.0f} MB", f"{own:.1f} s", f"{own / parsing:.1f}×"]
        )
    table(["Searchable by keyword", "Time", "Against orjson"], rows)


def as_own_project(bench: Bench, folder: Path, copies: int) -> Path:
    """Put copies where the client would have them, each with ids of its own."""
    project = bench.scope(NO_NOTES).project
    target = CLAUDE_CODE.transcript_folder(project, {"HOME": str(WORK)})
    shutil.rmtree(target, ignore_errors=True)
    target.mkdir(parents=True)
    opening = orjson.dumps({"type": "system", "cwd": str(project.root)}) + b"\n"
    for path in folder.glob("*.jsonl"):
        content = path.read_bytes()
        for copy in range(copies):
            own = re.sub(rb'"uuid": ?"', b'"uuid":"%d' % copy, content)
            (target / f"{copy}-{path.name}").write_bytes(opening + own)
    return target


def unasked(bench: Bench, data: Path, transcripts: Path) -> None:
    """Each prompt meets all of its project's sessions, even the one that it was typed in."""
    rows = []
    for file in sorted(data.glob("*/prompts.jsonl")):
        as_own_project(bench, transcripts / file.parent.name, 1)
        context, prompts = context_of(bench), read_lines(file)
        sessions.index(context, sessions.SessionsRequest())
        given = sum(bool(excerpts_for(context, line["text"], "", [])) for line in prompts)
        rows.append([f"`{file.parent.name}`", len(prompts), percent(given, len(prompts))])
    table(["Real prompts", "Number", "Given an excerpt"], rows)


def at_scale(bench: Bench, data: Path, folder: Path) -> None:
    """Copies have equal texts, so each text is embedded once and its vector used ten times."""
    copies = as_own_project(bench, folder, COPIES)
    indexing_speed(bench, [copies])
    context = context_of(bench)
    encoder = bench.storage.indexer(context.scope).encoder()
    prompts = [line["text"] for line in read_lines(data / folder.name / "prompts.jsonl")][:100]
    indexing = past.indexing_of(context, context.scope)
    for session in indexing.store.stamps():
        indexing.store.drop(session)
    hook = Prompter(
        bench,
        shutil.copytree(data / folder.name / "notes", WORK / "shelves/scale", dirs_exist_ok=True),
    )
    hook.env["CLAUDE_PROJECT_DIR"] = str(context.scope.project.root)
    bench.snapshot(WORK / "shelves/scale")
    against_floor(hook, prompts[:10], encoder.encode)
    rows = [["A prompt, before indexing", summary(against_floor(hook, prompts, encoder.encode))]]
    hook.send("SessionStart", str(uuid.uuid4()), source="startup")
    rows.append(
        ["While keywords are indexed", summary(against_floor(hook, prompts, encoder.encode))]
    )
    while (
        any(size < 0 for _, size, _ in indexing.store.stamps().values()) or not indexing.store.model
    ):
        time.sleep(1)
    rows.append(["While vectors are made", summary(against_floor(hook, prompts, encoder.encode))])
    rows.append(["Resident, at its peak", f"{hook.megabytes('VmHWM'):.0f} MB"])
    process.stop(bench.home)
    encode = functools.cache(encoder.encode)
    list(indexing.vectors(encoder, 64, lambda _, texts: map(encode, texts)))
    questions = [
        line["text"] for file in data.glob("*/questions.jsonl") for line in read_lines(file)
    ]
    asking = [text for text in questions if question_in(text, time.time())]
    against_floor(hook, asking[:10], encoder.encode)
    rows.append(["A prompt that searches", summary(against_floor(hook, asking, encoder.encode))])
    rows.append(["Resident, after searching", f"{hook.megabytes():.0f} MB"])
    process.stop(bench.home)
    shutil.rmtree(copies)
    table([f"{COPIES} copies of `{folder.name}`", "Result"], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("sessions", type=Path)
    parser.add_argument("--scale", metavar="PROJECT")
    options = parser.parse_args()
    if options.scale:
        at_scale(Bench(), options.data, options.sessions / options.scale)
    else:
        made = Bench()
        indexing_speed(made, sorted(options.sessions.glob("*/")))
        quality(made, options.data, options.sessions)
        unasked(made, options.data, options.sessions)
