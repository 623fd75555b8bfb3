"""Refit the gate: `scripts/bench fit_gate DATA [--write]`.

Each prompt chooses among its shortlist and "nothing" by softmax. The fit sees every shelf with no
cues, all cues and half of them, and the controls, which are negatives made longer or translated
so that neither length nor language can stand in for relevance.
"""

import argparse
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.optimize import minimize

from bench import CASES, VARIANTS, Bench, folders, read_lines, table, working_copy
from orrery.core.serializing import to_json
from orrery.observe.evaluation import Case, read_cases
from orrery.recall_core import gate, rank
from orrery.recall_core.candidates import Measures, measure
from orrery.recall_core.query import from_prompt
from orrery.recall_core.snapshot import Snapshot
from orrery.recall_core.weights import FULL_FEATURES, KEYWORD_FEATURES, WEIGHTS_FILE, Fit

FALSE_RATE = 0.1
PENALTY = 0.01
NEVER = -99.0


@dataclass
class Sample:
    folder: str
    variant: str
    is_control: bool
    positive: bool
    features: np.ndarray
    handicap: np.ndarray
    relevant: np.ndarray
    acceptable: np.ndarray


def _offset(snapshot: Snapshot, found: Measures, features: np.ndarray) -> np.ndarray:
    """All that the hook takes off a note's score besides the threshold."""
    shipped = snapshot.weights
    if snapshot.encoder:
        fitted = features @ shipped.full - shipped.full_threshold
    else:
        fitted = features @ shipped.keyword - shipped.keyword_threshold
    return fitted - rank.scores(snapshot, found) + gate.bars(snapshot, found)


def _sample(snapshot: Snapshot, case: Case, folder: str, variant: str) -> Sample:
    query = from_prompt(case.text)
    found = measure(snapshot, query.text)
    full = snapshot.encoder is not None
    features = found.full_features() if full else found.keyword_features()
    rows = found.rows if query.views else found.rows[:0]
    return Sample(
        folder,
        variant,
        is_control=case.kind == "control",
        positive=bool(case.relevant),
        features=features[: len(rows)],
        handicap=_offset(snapshot, found, features)[: len(rows)],
        relevant=np.isin(rows, list(case.relevant)),
        acceptable=np.isin(rows, list(case.acceptable - case.relevant)),
    )


def collect(bench: Bench, data: Path, **settings: object) -> list[Sample]:
    controls, samples = read_lines(CASES / "controls.jsonl"), []
    for folder in folders(data):
        for variant in VARIANTS:
            snapshot = bench.snapshot(working_copy(folder, variant), **settings)
            cases = read_cases(snapshot.corpus, Path(), folder / "prompts.jsonl")
            cases += [
                Case(c["text"], frozenset(), cases[c["line"] - 1].acceptable, "control")
                for c in controls
                if c["folder"] == folder.name
            ]
            samples += [_sample(snapshot, case, folder.name, variant) for case in cases]
    return samples


def _weights(samples: list[Sample]) -> np.ndarray:
    usable = [s for s in samples if s.relevant.any() or not s.positive]
    x = np.concatenate([s.features[~s.acceptable] for s in usable])
    y = np.concatenate([s.relevant[~s.acceptable] for s in usable])
    group = np.repeat(range(len(usable)), [(~s.acceptable).sum() for s in usable])
    offset = np.concatenate([s.handicap[~s.acceptable] for s in usable])
    negative = np.array([not s.positive for s in usable])
    scale = np.sqrt((x**2).mean(axis=0)) + 1e-9
    x = x / scale

    def loss(w: np.ndarray) -> tuple[float, np.ndarray]:
        odds = np.exp(np.clip(x @ w - offset, -60, 60))
        total = 1 + np.bincount(group, odds, len(usable))
        right = negative + np.bincount(group, odds * y, len(usable))
        slope = x.T @ (odds / total[group] - odds * y / right[group])
        return np.log(total / right).sum() + PENALTY * w @ w, slope + 2 * PENALTY * w

    return minimize(loss, np.zeros(x.shape[1]), jac=True, method="L-BFGS-B").x / scale


def deciding_score(sample: Sample, weights: np.ndarray) -> float:
    """The threshold under which the prompt is found or, for a negative, falsely answered."""
    scores = sample.features @ weights - sample.handicap
    top = np.argsort(-scores)[:3]
    counts = sample.relevant[top] if sample.positive else ~sample.acceptable[top]
    return float(scores[top][counts].max(initial=NEVER))


def threshold_for(negatives: list[float], rate: float) -> float:
    """The lowest threshold that lets at most `rate` of the negatives through."""
    return sorted(negatives, reverse=True)[int(rate * len(negatives))] + 0.002


def train(samples: list[Sample]) -> tuple[np.ndarray, float]:
    """The weights, and the lowest threshold that keeps every variant within FALSE_RATE."""
    weights = _weights(samples).round(3)
    negatives = [s for s in samples if not (s.positive or s.is_control)]
    by_variant = (
        [deciding_score(s, weights) for s in negatives if s.variant == v] for v in VARIANTS
    )
    return weights, max(threshold_for(scores, FALSE_RATE) for scores in by_variant)


def margins(samples: list[Sample], *, held_out: bool) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """For each variant, the deciding margins of the positive and of the negative prompts."""
    names = {sample.folder for sample in samples}
    pooled = train(samples)
    fits = {n: train([s for s in samples if s.folder != n]) if held_out else pooled for n in names}
    found = {}
    for variant in VARIANTS:
        own = [s for s in samples if s.variant == variant and not s.is_control]
        scores = np.array([deciding_score(s, fits[s.folder][0]) - fits[s.folder][1] for s in own])
        positive = np.array([sample.positive for sample in own])
        found[variant] = scores[positive], scores[~positive]
    return found


def report(title: str, samples: list[Sample]) -> None:
    rows = []
    for held_out in (False, True):
        for variant, (positives, negatives) in margins(samples, held_out=held_out).items():
            at_ten = (positives > threshold_for(negatives.tolist(), 0.1)).mean()
            shares = ((positives > 0).mean(), (negatives > 0).mean(), at_ten)
            fit = "folder left out" if held_out else "pooled"
            rows.append([variant, fit, *(f"{share:.1%}" for share in shares)])
    table([title, "Fit", "Found", "False injection", "Found at 10% false"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--write", action="store_true", help="replace the shipped weights")
    options, bench, fits = parser.parse_args(), Bench(), {}
    modes = {"full": (FULL_FEATURES, ""), "keyword": (KEYWORD_FEATURES, "none")}
    for mode, (names, model) in modes.items():
        samples = collect(bench, options.data, model=model)
        report(mode, samples)
        weights, threshold = train(samples)
        named = dict(zip(names, weights.tolist(), strict=True))
        fits[mode] = Fit(named, round(threshold, 3))
    text = to_json(fits, indent=True) + b"\n"
    print(text.decode())
    if options.write:
        WEIGHTS_FILE.write_bytes(text)


if __name__ == "__main__":
    main()
