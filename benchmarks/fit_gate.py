"""Refit the gate: `scripts/bench fit_gate [DATA…] [--write]`.

Without DATA it fits on gate_features.npz, which holds features and labels but no text. With DATA it
measures those anew. The weights see real and model-written prompts together. The bars are set on
the real ones alone, since those are the harder to stay silent on.
"""

import argparse
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.optimize import minimize

from bench import (
    CASES,
    ROOT,
    Bench,
    first_shelves,
    folders,
    labelled_prompts,
    read_lines,
    table,
    working_copy,
)
from orrery.core.serializing import to_json
from orrery.hosts.claude.host import CLAUDE_CODE
from orrery.observe.evaluation import Case, read_cases
from orrery.recall_core import rank
from orrery.recall_core.candidates import measure
from orrery.recall_core.query import from_prompt
from orrery.recall_core.snapshot import WEIGHTS_FILE, Bars, Fit, Snapshot

FEATURES_FILE = ROOT / "benchmarks/gate_features.npz"
VARIANTS = ("plain", "cues")
# A few points inside the limits of 12% and 35%, which another project may otherwise pass.
FALSE_RATE = {"plain": 0.09, "cues": 0.1}
CHATTER_RATE = {"plain": 0.335, "cues": 0.31}
# The invented short notes come as many small shelves, and must not outweigh the rest.
WEIGHT = {"real": 1.0, "written": 1.0, "cases": 0.5, "short": 0.12}
PENALTY, SIDE_PENALTY = 2.0, 0.3
KEPT = 12  # candidates for each prompt
NEVER = -99.0
RELEVANT, ACCEPTABLE, WRONG = 2, 1, 0


@dataclass
class Sample:
    source: str  # a key of WEIGHT
    project: str
    variant: str
    positive: bool
    features: np.ndarray  # a row for each candidate
    offsets: np.ndarray  # what the hook adds to a score besides the weights
    labels: np.ndarray


def _sample(snapshot: Snapshot, case: Case, *origin: str) -> tuple[list[str], Sample]:
    query = from_prompt(CLAUDE_CODE.read_prompt(case.text).words)
    found = measure(snapshot, query.text or case.text, is_request=True)
    values = rank.features(snapshot.corpus, found, by_words=snapshot.encoder is None)
    # Candidates are kept by a score of their own, so that a refit does not depend on the last.
    promise = found.words + found.tokens + 3 * (found.best + found.centre) + 9 * found.governs
    order = np.argsort(-promise)
    kept = order[~found.sampled[order]][: KEPT if query.views else 0]
    notes = [snapshot.corpus.note_row(row) for row in found.rows.tolist()]
    labels = np.where(np.isin(notes, list(case.acceptable)), ACCEPTABLE, WRONG)
    labels[np.isin(notes, list(case.relevant))] = RELEVANT
    offsets = rank.sole_bonus(found) - rank.crowding(snapshot.corpus, found.rows)
    features = np.array(list(values.values())).T
    source, project, variant = origin
    return list(values), Sample(
        source, project, variant, bool(case.relevant), features[kept], offsets[kept], labels[kept]
    )


def _runs(
    bench: Bench, data: list[Path], model: str
) -> Iterator[tuple[Snapshot, list[Case], tuple[str, str, str]]]:
    """The controls are longer or translated negatives, so that neither stands for relevance."""
    controls = read_lines(CASES / "controls.jsonl")
    for folder in (folder for root in data for folder in folders(root)):
        lines = read_lines(folder / "prompts.jsonl")
        source = "real" if "link" in lines[0] else "written"
        longer = [
            {
                "text": row["text"],
                "relevant": [],
                "acceptable": lines[row["line"] - 1]["acceptable"],
            }
            for row in controls
            if row["folder"] == folder.name
        ]
        for variant in VARIANTS:
            shelf = working_copy(folder, variant)
            snapshot = bench.snapshot(shelf, model=model)
            yield snapshot, labelled_prompts(snapshot, lines, shelf), (source, folder.name, variant)
            yield (
                snapshot,
                labelled_prompts(snapshot, longer, shelf),
                (source, folder.name, "control"),
            )
    snapshot = bench.snapshot(CASES / "notes", model=model)
    yield (
        snapshot,
        read_cases(snapshot.corpus, Path(), CASES / "prompts.jsonl"),
        ("cases", "", "plain"),
    )
    for size in (1, 3, 10):
        for snapshot, cases in first_shelves(bench, size, most=3, model=model):
            yield snapshot, cases, ("short", "", "plain")


def collect(bench: Bench, data: list[Path], mode: str) -> dict[str, np.ndarray]:
    runs = _runs(bench, data, "" if mode == "full" else "none")
    found = [_sample(snapshot, case, *origin) for snapshot, cases, origin in runs for case in cases]
    samples = [sample for _, sample in found]
    columns = {
        "names": np.array(found[0][0]),
        "origins": np.array([(s.source, s.project, s.variant) for s in samples]),
        "positive": np.array([s.positive for s in samples]),
        "counts": np.array([len(s.labels) for s in samples], np.int8),
        "features": np.concatenate([s.features for s in samples]).astype(np.float16),
        "offsets": np.concatenate([s.offsets for s in samples]).astype(np.float16),
        "labels": np.concatenate([s.labels for s in samples]).astype(np.int8),
    }
    return {f"{mode}_{name}": column for name, column in columns.items()}


def samples_of(stored: dict[str, np.ndarray], mode: str) -> list[Sample]:
    cuts = np.cumsum(stored[f"{mode}_counts"], dtype=int)[:-1]
    parts = [
        np.split(stored[f"{mode}_{name}"].astype(float), cuts)
        for name in ("features", "offsets", "labels")
    ]
    rows = zip(stored[f"{mode}_origins"].tolist(), stored[f"{mode}_positive"], *parts, strict=True)
    return [Sample(*origin, *rest) for origin, *rest in rows]


def fit_weights(samples: list[Sample]) -> np.ndarray:
    """As the measures count: some relevant note should pass, and for a negative no wrong one.

    A wrong note beside a relevant one costs less. The first feature is the bias.
    """
    usable = [s for s in samples if (s.labels == (RELEVANT if s.positive else WRONG)).any()]
    x, offsets, labels = (
        np.concatenate([getattr(s, name) for s in usable])
        for name in ("features", "offsets", "labels")
    )
    prompt = np.repeat(range(len(usable)), [len(s.labels) for s in usable])
    positive = np.array([s.positive for s in usable])
    weight = np.array([WEIGHT[s.source] for s in usable])
    deciding = labels == np.where(positive[prompt], RELEVANT, WRONG)
    beside = positive[prompt] & (labels == WRONG)
    centre, scale = x.mean(axis=0), x.std(axis=0) + 1e-9
    centre[0], scale[0] = 0, 1
    x = (x - centre) / scale
    penalty = np.array([0] + [PENALTY] * (x.shape[1] - 1))

    def loss(w: np.ndarray) -> tuple[float, np.ndarray]:
        odds = np.exp(np.clip(x @ w + offsets, -60, 60))
        main = np.bincount(prompt, odds * deciding, len(usable))
        side = np.bincount(prompt, odds * beside, len(usable))
        each = np.log1p(np.where(positive, 1 / main, main)) + SIDE_PENALTY * np.log1p(side)
        by_main = np.where(positive, -1 / main, 1) / (1 + main)
        slopes = odds * (deciding * by_main[prompt] + beside * SIDE_PENALTY / (1 + side[prompt]))
        return weight @ each + penalty @ w**2, x.T @ (slopes * weight[prompt]) + 2 * penalty * w

    weights = minimize(loss, np.zeros(x.shape[1]), jac=True, method="L-BFGS-B").x / scale
    weights[0] -= centre @ weights
    return weights.round(3)


def deciding_score(sample: Sample, weights: np.ndarray) -> float:
    """The bar under which the prompt is found or, for a negative, falsely answered."""
    scores = sample.features @ weights + sample.offsets
    top = np.argsort(-scores)[:3]
    counts = sample.labels[top] == (RELEVANT if sample.positive else WRONG)
    return float(scores[top][counts].max(initial=NEVER))


def bar_for(negatives: list[float], rate: float) -> float:
    """The lowest bar that lets at most `rate` of the negatives through."""
    return round(sorted(negatives, reverse=True)[int(rate * len(negatives))] + 0.005, 3)


def fit_bars(samples: list[Sample], weights: np.ndarray, variant: str) -> Bars:
    negatives = [s for s in samples if s.variant == variant and not s.positive]
    real = [sample for sample in negatives if sample.source == "real"] or negatives
    scores = [deciding_score(sample, weights) for sample in real]
    return Bars(bar_for(scores, FALSE_RATE[variant]), bar_for(scores, CHATTER_RATE[variant]))


def report(mode: str, samples: list[Sample]) -> None:
    """Each project is scored by weights that never saw it; the bar is read off all scores."""
    projects = {sample.project for sample in samples} - {""}
    fits = {name: fit_weights([s for s in samples if s.project != name]) for name in projects}
    rows = []
    for source, rates in (("real", (0.12, 0.35)), ("written", (0.1,))):
        for variant in VARIANTS:
            own = [s for s in samples if (s.source, s.variant) == (source, variant)]
            scores = np.array([deciding_score(s, fits[s.project]) for s in own])
            positive = np.array([sample.positive for sample in own], bool)
            for rate in rates if own else ():
                found = (scores[positive] > bar_for(scores[~positive].tolist(), rate)).mean()
                rows.append([f"{source}, {variant}", f"{rate:.0%}", f"{found:.1%}"])
    table([f"Project left out, {mode}", "Negatives let through", "Found"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="*")
    parser.add_argument("--write", action="store_true", help="replace weights and features")
    options = parser.parse_args()
    if options.data:
        bench = Bench()
        stored = collect(bench, options.data, "full") | collect(bench, options.data, "keyword")
    else:
        stored = dict(np.load(FEATURES_FILE))
    fits = {}
    for mode in ("full", "keyword"):
        samples = samples_of(stored, mode)
        report(mode, samples)
        weights = fit_weights(samples)
        named = dict(zip(stored[f"{mode}_names"].tolist(), weights.tolist(), strict=True))
        fits[mode] = Fit(named, *(fit_bars(samples, weights, variant) for variant in VARIANTS))
    text = to_json(fits, indent=True) + b"\n"
    print(text.decode())
    if options.write:
        WEIGHTS_FILE.write_bytes(text)
        np.savez_compressed(FEATURES_FILE, **stored)


if __name__ == "__main__":
    main()
