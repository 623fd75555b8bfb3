"""Run rules over a project's past sessions, leaving out what is private."""

import contextlib
import dataclasses
import heapq
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from orrery.app.context import Context
from orrery.app.past import require_sessions
from orrery.core import transcripts
from orrery.core.actions import Action, ActionKind
from orrery.core.host import format_of
from orrery.core.printing import one_line
from orrery.ledger import writing
from orrery.ledger.records import ROUTINE, Routine
from orrery.notes.note import Note
from orrery.notes.rule_keys import RuleKeys
from orrery.review.trials import Trial
from orrery.rules.book import RuleBook
from orrery.rules.judge import Rules
from orrery.rules.replay import Effect, Spoken, replay
from orrery.sessions import finding
from orrery.sessions.finding import Transcript
from orrery.sessions.privacy import Privacy
from orrery.text.secrets import redact

_TRIED_SESSIONS = 40
_TRIAL_SECONDS = 8.0
_EXAMPLES = 3
_SAMPLED_SESSIONS = 20
_ROUTINE_CALLS = 5  # in an average session; commits and pushes stay well below this
_DAY = 86_400
_SHOWN_CHARACTERS = 240


def shown_of(spoken: Spoken) -> str:
    """Return one line that shows the user why a rule spoke, without secrets."""
    action, breach = spoken.action, spoken.match.breach
    deed = {
        ActionKind.COMMAND: action.text if not breach else spoken.match.trigger,
        ActionKind.EDIT: action.path.removeprefix(f"{action.folder}/"),
    }.get(action.kind, action.tool or spoken.match.trigger)
    if action.kind == ActionKind.COMMAND and len(action.text) <= _SHOWN_CHARACTERS // 3:
        deed = action.text
    text = f"{deed}: {breach}" if breach and breach != deed else deed
    return one_line(redact(text[: 10 * _SHOWN_CHARACTERS]), _SHOWN_CHARACTERS)


def _in_time(
    main: Iterable[transcripts.Step], others: Iterable[Action]
) -> Iterator[transcripts.Step]:
    """Put subagents' actions among the main agent's steps."""
    latest = 0.0

    def moment(step: transcripts.Step) -> float:
        nonlocal latest
        if not isinstance(step, transcripts.Mark):
            latest = step.at
        return latest

    return heapq.merge(main, sorted(others, key=lambda action: action.at), key=moment)


class PastSessions:
    """A project's transcripts, newest first, or those in a folder that the user names."""

    def __init__(self, context: Context, folder: Path | None = None) -> None:
        scope = self._scope = context.scope
        require_sessions(scope)
        if folder:
            found = finding.in_folder(scope.host, folder)
        else:
            stamps = context.storage.sessions(scope).stamps()
            known = {stamp[0]: id_ for id_, stamp in stamps.items()}
            found = list(finding.of_project(scope, known))
        found = finding.newest_of_each(scope.host, found)
        self.transcripts = sorted(found, key=lambda one: -one.modified)
        self._privacy = Privacy(scope)
        for transcript in self.transcripts:
            self._privacy.adopt_switches(transcript.id, context.ledger)
        # A fork repeats private rows under another session's name, so these are learnt first.
        for transcript in self.transcripts:
            if self._privacy.has_spans(transcript.id):
                with contextlib.suppress(OSError):
                    list(self._rows(transcript))

    def _rows(self, transcript: Transcript) -> Iterator[transcripts.Row]:
        reader = format_of(self._scope.host, transcript.path)
        return self._privacy.public(transcript.id, transcripts.rows_of(reader, transcript.path))

    def spoken_in(self, transcript: Transcript, rules: Rules) -> Iterator[Spoken]:
        """Replay one session. One that cannot be read yields nothing."""
        reader = format_of(self._scope.host, transcript.path)
        with contextlib.suppress(OSError):
            others = [
                step
                for rows in reader.subagents(transcript.path)
                for step in transcripts.steps(self._privacy.public(transcript.id, rows))
                if isinstance(step, Action) and step.kind != ActionKind.FINISH
            ]
            steps = _in_time(transcripts.steps(self._rows(transcript)), others)
            yield from replay(rules, steps, reader.head(transcript.path).folder)


def try_rules(
    context: Context,
    notes: Sequence[Note],
    folder: Path | None = None,
    seconds: float = _TRIAL_SECONDS,
) -> list[Trial]:
    """Replay notes that need not be on a shelf, over as many sessions as fit into `seconds`.

    Each must have a path of its own. A trial of no sessions says nothing.
    """
    deadline = time.monotonic() + seconds
    trials = [Trial(note.name, note.rule or RuleKeys()) for note in notes]
    book = RuleBook((note, None, False) for note in notes)
    if not book.rules or not context.scope.settings.sessions_enabled:
        return trials
    rules, past = Rules(book), PastSessions(context, folder)
    seen: set[tuple[int, str]] = set()  # a fork repeats the calls of its origin
    for transcript in past.transcripts[:_TRIED_SESSIONS]:
        before = [dataclasses.replace(trial) for trial in trials]
        for spoken in past.spoken_in(transcript, rules):
            row = spoken.match.rule.row
            if (row, spoken.action.id) not in seen:
                seen.add((row, spoken.action.id))
                trials[row].calls += 1
                trials[row].times += spoken.effect != Effect.KNOWN
                examples, shown = trials[row].examples, shown_of(spoken)
                if len(examples) < _EXAMPLES and shown not in examples:
                    examples.append(shown)
        for row in book.rules:
            trials[row].sessions += 1
            trials[row].in_sessions += trials[row].times > before[row].times
        if time.monotonic() > deadline:
            break
    return trials


def try_proposals(
    context: Context,
    proposals: Mapping[str, Sequence[Note]],
    folder: Path | None = None,
    seconds: float = _TRIAL_SECONDS,
) -> dict[str, list[Trial]]:
    """Try the rules of many items in one replay. Both mappings go by the items' ids."""
    found: dict[str, list[Trial]] = {item_id: [] for item_id in proposals}
    owned = [(id_, note) for id_, notes in proposals.items() for note in notes if note.triggers]
    trials = try_rules(context, [note for _, note in owned], folder, seconds)
    for (item_id, _), trial in zip(owned, trials, strict=True):
        found[item_id].append(trial)
    return found


def find_routine_guesses(context: Context) -> None:
    """Once a day, note the inferred triggers that the latest sessions met at every turn."""
    scope, key = context.scope, ROUTINE + context.scope.key
    age = context.now - context.ledger.fact(key, Routine, Routine()).at
    if 0 <= age < _DAY or scope.read_only or not scope.settings.sessions_enabled:
        return
    book = context.corpus.rules
    if not any(rule.inferred for rule in book.rules.values()):
        return
    guesses = Rules(book, is_silent=lambda row: not book.rules[row].inferred)
    past, calls = PastSessions(context), defaultdict[str, set[str]](set)
    latest = past.transcripts[:_SAMPLED_SESSIONS]
    for transcript in latest:
        for spoken in past.spoken_in(transcript, guesses):
            calls[spoken.match.trigger].add(spoken.action.id)
    most = _ROUTINE_CALLS * max(len(latest), _SAMPLED_SESSIONS // 2)
    routine = sorted(trigger for trigger, met in calls.items() if len(met) > most)
    writing.set_fact(context.ledger, key, Routine(context.now, routine))
