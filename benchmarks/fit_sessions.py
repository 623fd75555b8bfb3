"""Fit the search of sessions: `scripts/bench fit_sessions [DATA SESSIONS] [--write]`.

Without DATA it fits on session_features.npz, which holds features and labels but no text. It prints
how each project fares when it is left out of the fit, and the weights for `sessions/evidence.py`.
"""

import argparse
import dataclasses
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy.optimize import minimize

from bench import ROOT, Bench, percent, read_lines, table
from orrery.app import past
from orrery.app.operations import sessions
from orrery.sessions.evidence import BAR_BY_WORDS, CONFIDENCE, RANK
from orrery.sessions.questions import read_question
from orrery.sessions.records import Evidence, Period
from orrery.sessions.search import search_sessions
from sessions import context_of

FEATURES_FILE = ROOT / "benchmarks/session_features.npz"
# A row for each session that a question found.
ROW = np.dtype(
    [("project", "U24"), ("question", "i4"), ("happened", "?"), ("right", "?")]
    + [(field.name, "f4") for field in dataclasses.fields(Evidence)]
)
MISLED_RATE = 0.05  # in the worst project; at 10%, one that was left out passed the limit of 15%
RANK_PENALTY, CONFIDENCE_PENALTY = 0.5, 1.0


def collect(bench: Bench, data: Path, transcripts: Path) -> Iterator[tuple[object, ...]]:
    context = context_of(bench)
    for file in sorted(data.glob("*/questions.jsonl")):
        folder = transcripts / file.parent.name
        sessions.index(context, sessions.SessionsRequest(transcripts=folder))
        indexing = past.indexing_of(context, context.scope, folder)
        for number, line in enumerate(read_lines(file)):
            question = read_question(line["text"], time.time())
            search = past.search_of(context, indexing, question.period or Period(), 5)
            for found in search_sessions(search, question):
                if found.evidence:
                    labels = (bool(line["sessions"]), found.session.id in line["sessions"])
                    yield folder.name, number, *labels, *dataclasses.astuple(found.evidence)


def columns(rows: np.ndarray, names: dict[str, float]) -> np.ndarray:
    return np.column_stack([rows[name] for name in names]).astype(float)


def by_question(rows: np.ndarray) -> list[np.ndarray]:
    keys = rows[["project", "question"]]
    return np.split(rows, np.flatnonzero(keys[1:] != keys[:-1]) + 1)


def fit_rank(rows: np.ndarray) -> dict[str, float]:
    """Some right session should lead. The first weight is 1."""
    groups = [(columns(own, RANK), own["right"]) for own in by_question(rows) if own["right"].any()]
    scale = np.concatenate([x - x.mean(axis=0) for x, _ in groups]).std(axis=0) + 1e-9

    def loss(w: np.ndarray) -> float:
        scores = [(x / scale @ w, right) for x, right in groups]
        each = (np.logaddexp.reduce(s) - np.logaddexp.reduce(s[right]) for s, right in scores)
        return sum(each) + RANK_PENALTY * w @ w

    weights = minimize(loss, np.zeros(len(RANK))).x / scale
    return dict(zip(RANK, (weights / (weights[0] or 1)).round(2).tolist(), strict=True))


def score(rows: np.ndarray, weights: dict[str, float]) -> np.ndarray:
    return columns(rows, weights) @ np.array(list(weights.values()))


def firsts(rows: np.ndarray, rank: dict[str, float]) -> np.ndarray:
    return np.array([own[score(own, rank).argmax()] for own in by_question(rows)])


def fit_confidence(first: np.ndarray) -> dict[str, float]:
    """Tell a right first result from that of a question about what never happened."""
    rows = first[(first["right"] | ~first["happened"]) & ~np.isnan(first["closeness"])]
    x, sign = columns(rows, CONFIDENCE), np.where(rows["right"], 1, -1)
    scale = x.std(axis=0) + 1e-9
    x = (x - x.mean(axis=0)) / scale

    def loss(w: np.ndarray) -> float:
        weights, bias = w[1:], w[0]
        errors = np.logaddexp(0, -sign * (x @ weights + bias))
        return errors.sum() + CONFIDENCE_PENALTY * weights @ weights

    weights = minimize(loss, np.zeros(len(CONFIDENCE) + 1)).x[1:] / scale
    return dict(zip(CONFIDENCE, weights.round(2).tolist(), strict=True))


def odds(first: np.ndarray, weights: dict[str, float]) -> np.ndarray:
    """A session without vectors passes any bar or none, by its words."""
    by_words = np.where(first["quoted"] >= BAR_BY_WORDS, np.inf, -np.inf)
    return np.where(np.isnan(first["closeness"]), by_words, score(first, weights))


def fit_bar(first: np.ndarray, weights: dict[str, float]) -> float:
    """The lowest bar at which no project is misled more often than MISLED_RATE."""
    never = first[~first["happened"] & ~np.isnan(first["closeness"])]
    bars = [0.0]
    for project in set(never["project"]):
        scores = np.sort(odds(never[never["project"] == project], weights))[::-1]
        bars.append(scores[int(MISLED_RATE * len(scores))])
    return round(float(max(bars)) + 0.01, 2)


def fit(rows: np.ndarray) -> tuple[dict[str, float], dict[str, float], float]:
    rank = fit_rank(rows)
    first = firsts(rows, rank)
    confidence = fit_confidence(first)
    return rank, confidence, fit_bar(first, confidence)


def report(rows: np.ndarray) -> None:
    """Each project is judged by weights and a bar that never saw it."""
    counts = {}
    for project in sorted(set(rows["project"])):
        own = rows[rows["project"] == project]
        rank, confidence, bar = fit(rows[rows["project"] != project])
        first = firsts(own, rank)
        sure, right, happened = odds(first, confidence) > bar, first["right"], first["happened"]
        counts[f"`{project}`"] = [
            (right.sum(), happened.sum()),
            (len(set(own["question"][own["right"]])), happened.sum()),
            (sure[~happened].sum(), (~happened).sum()),
            (sure[right].sum(), right.sum()),
            (sure[happened & ~right].sum(), (happened & ~right).sum()),
        ]
    counts["All"] = np.sum(list(counts.values()), axis=0)
    head = ["Left out", "First", "In five", "Confident: never happened", "right", "wrong"]
    table(head, ([name, *(percent(*pair) for pair in pairs)] for name, pairs in counts.items()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="?")
    parser.add_argument("sessions", type=Path, nargs="?")
    parser.add_argument("--write", action="store_true", help="replace the stored features")
    options = parser.parse_args()
    if options.sessions:
        rows = np.array(list(collect(Bench(), options.data, options.sessions)), ROW)
    elif options.data:
        parser.error("DATA needs SESSIONS, the folder of its transcripts.")
    else:
        rows = np.load(FEATURES_FILE)["rows"]
    if options.write:
        np.savez_compressed(FEATURES_FILE, rows=rows)
    report(rows)
    print("\nRANK = {}\nCONFIDENCE = {}\nBAR = {}".format(*fit(rows)))


if __name__ == "__main__":
    main()
