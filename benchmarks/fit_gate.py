"""Refit the gate: `scripts/bench fit_gate [DATA…] [--write]`. docs/gate.md has the method.

Without DATA it fits on gate_features.npz, which holds features and labels but no text. With DATA it
measures those anew. It prints how each real project fares under a fit that never saw it.
"""

import argparse
import bisect
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from bench import (
    CASES,
    ROOT,
    Bench,
    first_shelves,
    folders,
    is_from_past,
    labelled_prompts,
    percent,
    read_lines,
    table,
    working_copy,
)
from long_file import by_sections
from orrery.core.serializing import to_json
from orrery.hosts.claude.host import CLAUDE_CODE
from orrery.observe.evaluation import Case, read_cases
from orrery.recall_core import rank
from orrery.recall_core.candidates import measure
from orrery.recall_core.query import from_prompt
from orrery.recall_core.snapshot import WEIGHTS_FILE, Bars, Fit, Snapshot
from quality import MEASURES, cut_shelves, one_shelf

FEATURES_FILE = ROOT / "benchmarks/gate_features.npz"
# What a prompt counts for in the weights. Most sources repeat their prompts on several shelves.
WEIGHT = {
    "real": 2.0,
    "stripped": 1.0,  # a real shelf that was made with cues, without them
    "written": 1.0,
    "control": 1.0,  # longer or translated negatives, so that neither stands for relevance
    "cases": 2.0,
    "short": 0.25,
    "names": 0.3,
    "cut": 0.5,  # real notes on small shelves
    "long": 0.2,
    "merged": 0.2,
}
CUT_POSITIVES = 0.25  # a small shelf has the note for fewer of the prompts that it meets
# The most that the worst shelf of each source may let through. The limits are 12% and 40%, and
# the next real project may be worse than any here.
FALSE_RATE = {
    "full": {"real": 0.1, "written": 0.12, "short": 0.12, "cases": 0.12},
    # Words alone cannot tell the hard negatives of `cases` from its positives.
    "keyword": {"real": 0.1, "written": 0.12, "short": 0.12},
}
CHATTER_RATE = {"real": 0.35}
PENALTY = 2.0
KEPT = 12  # candidates for each prompt
ENTRIES = 3
LEADS = 2
BAR_STEPS = np.arange(-600, 600) / 100
RELEVANT, ACCEPTABLE, WRONG, ABSENT = 2, 1, 0, -1


class Origin(NamedTuple):
    source: str  # a key of WEIGHT
    project: str
    variant: str  # "plain" or "cues"


@dataclass
class Samples:
    """Each array has a row for each prompt; the last four, a column for each of its candidates."""

    source: np.ndarray
    project: np.ndarray
    variant: np.ndarray
    positive: np.ndarray
    features: np.ndarray
    labels: np.ndarray
    asked_for: np.ndarray
    by_act_alone: np.ndarray

    def __getitem__(self, chosen: np.ndarray) -> "Samples":
        return Samples(*(column[chosen] for column in vars(self).values()))

    @property
    def deciding(self) -> np.ndarray:
        """The candidates that make a positive found, or a negative falsely answered."""
        return self.labels == np.where(self.positive, RELEVANT, WRONG)[:, None]

    @property
    def may_enter(self) -> np.ndarray:
        return (self.labels != ABSENT) & ~self.by_act_alone


def _project_runs(
    bench: Bench, folder: Path, model: str
) -> Iterator[tuple[Origin, Snapshot, list[Case]]]:
    lines = read_lines(folder / "prompts.jsonl")
    controls = [
        {"text": row["text"], "relevant": [], "acceptable": lines[row["line"] - 1]["acceptable"]}
        for row in read_lines(CASES / "controls.jsonl")
        if row["folder"] == folder.name
    ]
    source = "real" if "link" in lines[0] else "written"
    sources = {"plain": "stripped" if is_from_past(folder) else source, "cues": source}
    for variant, own in sources.items():
        shelf = working_copy(folder, variant)
        snapshot = bench.snapshot(shelf, model=model)
        for name, prompts in ((own, lines), ("control", controls)):
            cases = labelled_prompts(snapshot, prompts, shelf)
            yield Origin(name, folder.name, variant), snapshot, cases
        for size in (1, 4) if own == "real" else ():
            for run in cut_shelves(bench, [folder], variant, size, model=model):
                yield Origin("cut", folder.name, variant), *run
    if not is_from_past(folder):
        yield Origin("long", folder.name, "plain"), *by_sections(bench, folder, model=model)


def _runs(
    bench: Bench, data: list[Path], model: str
) -> Iterator[tuple[Origin, Snapshot, list[Case]]]:
    projects = [folder for root in data for folder in folders(root)]
    for folder in projects:
        yield from _project_runs(bench, folder, model)
    written = [one for one in projects if "link" not in read_lines(one / "prompts.jsonl")[0]]
    for variant in ("plain", "cues") if written else ():
        for run in one_shelf(bench, written, variant, model=model):
            yield Origin("merged", "", variant), *run
    snapshot = bench.snapshot(CASES / "notes", model=model)
    cases = read_cases(snapshot.corpus, Path(), CASES / "prompts.jsonl")
    yield Origin("cases", "", "plain"), snapshot, cases
    for size in (1, 3, 10):
        for run in first_shelves(bench, size, most=3, model=model):
            yield Origin("short", f"shelves of {size}", "plain"), *run
    for run in first_shelves(bench, 10, names=True, model=model):
        yield Origin("names", "", "plain"), *run


def _candidates(snapshot: Snapshot, case: Case) -> tuple[list[str], list[np.ndarray]]:
    """Return the features' names, and a prompt's row for each of the last four of `Samples`."""
    query = from_prompt(CLAUDE_CODE.read_prompt(case.text).words)
    found = measure(snapshot, query.text or case.text, is_request=True)
    values = rank.features(snapshot.corpus, found, by_words=snapshot.encoder is None)
    # Candidates are kept by a score of their own, so that a refit does not depend on the last.
    promise = found.words + found.tokens + 3 * (found.passage + found.centre) + 9 * found.asked_for
    order = np.argsort(-promise)
    kept = order[~found.sampled[order]][: KEPT if query.views else 0]
    notes = [snapshot.corpus.note_row(row) for row in found.rows.tolist()]
    labels = np.full(len(notes), WRONG, np.int8)
    for label, rows in ((ACCEPTABLE, case.acceptable), (RELEVANT, case.relevant)):
        labels[found.among(rows) | np.isin(notes, list(rows))] = label

    def padded(column: np.ndarray, blank: int = 0) -> np.ndarray:
        row = np.full((KEPT, *column.shape[1:]), blank, column.dtype)
        row[: len(kept)] = column[kept]
        return row

    features = np.array(list(values.values()), np.float16).T
    flags = found.asked_for, found.among(found.by_act_alone)
    return list(values), [padded(features), padded(labels, ABSENT), *map(padded, flags)]


def collect(bench: Bench, data: list[Path], mode: str) -> dict[str, np.ndarray]:
    """Measure every prompt, and return the arrays to store for one mode."""
    names, rows = [], []
    for origin, snapshot, cases in _runs(bench, data, "" if mode == "full" else "none"):
        for case in cases:
            names, candidates = _candidates(snapshot, case)
            rows.append((*origin, bool(case.relevant), *candidates))
    samples = Samples(*map(np.array, zip(*rows, strict=True)))
    # Feature by feature, the file compresses to half the size.
    columns = vars(samples) | {"features": np.moveaxis(samples.features, -1, 0).copy()}
    return {f"{mode}_{name}": column for name, column in (columns | {"names": names}).items()}


def samples_of(stored: dict[str, np.ndarray], mode: str) -> Samples:
    samples = Samples(*(stored[f"{mode}_{name}"] for name in Samples.__annotations__))
    samples.features = np.moveaxis(samples.features, 0, -1).astype(float)
    return samples


def fit_weights(samples: Samples) -> np.ndarray:
    """Fit as the measures count: some relevant note should pass, and no wrong one.

    The first feature is the bias.
    """
    samples = samples[(samples.deciding & samples.may_enter).any(axis=1)]
    counted = samples.may_enter & (samples.labels != ACCEPTABLE)
    prompt, x = np.nonzero(counted)[0], samples.features[counted]
    relevant, positive = samples.labels[counted] == RELEVANT, samples.positive
    weight = np.array([WEIGHT[source] for source in samples.source])
    weight[positive & (samples.source == "cut")] *= CUT_POSITIVES
    centre, scale = x.mean(axis=0), x.std(axis=0) + 1e-9
    centre[0], scale[0] = 0, 1
    x = (x - centre) / scale
    penalty = np.array([0] + [PENALTY] * (x.shape[1] - 1))

    def loss(w: np.ndarray) -> tuple[float, np.ndarray]:
        odds = np.exp(np.clip(x @ w, -60, 60))
        right = np.where(positive, np.bincount(prompt, odds * relevant), 1)
        wrong = np.bincount(prompt, odds * ~relevant)
        each = positive * np.log1p(1 / right) + np.log1p(wrong)
        slopes = np.where(relevant, (-1 / right / (1 + right))[prompt], (1 / (1 + wrong))[prompt])
        gradient = x.T @ (odds * slopes * weight[prompt]) + 2 * penalty * w
        return weight @ each + penalty @ w**2, gradient

    weights = minimize(loss, np.zeros(x.shape[1]), jac=True, method="L-BFGS-B").x / scale
    weights[0] -= centre @ weights
    return weights.round(3)


def _best(scores: np.ndarray, allowed: np.ndarray, count: int) -> np.ndarray:
    places = np.argsort(np.argsort(np.where(allowed, -scores, np.inf)))
    return allowed & (places < count)


def outcomes(samples: Samples, weights: np.ndarray, bars: Bars) -> tuple[np.ndarray, np.ndarray]:
    """Tell which prompts get a deciding note as an entry, and which get one at all.

    This follows `choosing.fill_slots`, for a fresh window.
    """
    scores = samples.features @ weights
    passed = samples.may_enter & (scores > bars.entry)
    near = (samples.labels != ABSENT) & ~passed & ((scores > bars.lead) | samples.asked_for)
    entries = _best(scores, passed, ENTRIES)
    leads = _best(scores + 100 * samples.asked_for, near, LEADS)
    return (entries & samples.deciding).any(axis=1), ((entries | leads) & samples.deciding).any(1)


def _shelves(negatives: Samples, rates: dict[str, float]) -> Iterator[tuple[Samples, float]]:
    """Yield the negatives that each must keep to a rate. The written projects are small: pooled."""
    for source, rate in rates.items():
        own = negatives[negatives.source == source]
        projects = np.full(len(own.project), "") if source == "written" else own.project
        yield from ((own[projects == project], rate) for project in set(projects))


def _lowest_bar(holds: Callable[[float], bool], least: float) -> float:
    steps = BAR_STEPS[BAR_STEPS.searchsorted(least) :].tolist()
    found: float = steps[bisect.bisect_left(steps, True, hi=len(steps) - 1, key=holds)]
    return found


def _bars(mode: str, negatives: Samples, weights: np.ndarray, least: Bars) -> Bars:
    """Find the lowest bars at which even the worst shelf keeps to its rates."""
    for_entry = list(_shelves(negatives, FALSE_RATE[mode]))
    for_lead = list(_shelves(negatives, CHATTER_RATE))

    def is_seldom_false(bar: float) -> bool:
        return all(outcomes(s, weights, Bars(bar, bar))[0].mean() <= most for s, most in for_entry)

    def is_quiet(bar: float) -> bool:
        return all(outcomes(s, weights, Bars(entry, bar))[1].mean() <= most for s, most in for_lead)

    entry = _lowest_bar(is_seldom_false, least.entry)
    return Bars(entry, min(_lowest_bar(is_quiet, least.lead), entry))


def fit_bars(mode: str, samples: Samples, weights: np.ndarray) -> dict[str, Bars]:
    """Return the bars of each variant. Cues never lower one."""
    negatives, floor = samples[~samples.positive], Bars(BAR_STEPS[0], BAR_STEPS[0])
    plain = _bars(mode, negatives[negatives.variant == "plain"], weights, floor)
    cued = _bars(mode, negatives[negatives.variant == "cues"], weights, plain)
    return {"plain": plain, "cues": cued}


def _shares(positive: np.ndarray, entered: np.ndarray, offered: np.ndarray) -> list[str]:
    kinds = (positive, ~positive)
    return [percent(got[kind].sum(), kind.sum()) for got in (entered, offered) for kind in kinds]


def report(mode: str, samples: Samples) -> None:
    """Print each real project's figures, under weights and bars that never saw it."""
    is_real = np.isin(samples.source, ("real", "stripped"))
    entered, offered = np.zeros((2, len(is_real)), bool)
    for project in set(samples.project[is_real]):
        others = samples[samples.project != project]
        weights = fit_weights(others)
        for variant, bars in fit_bars(mode, others, weights).items():
            own = (samples.project == project) & (samples.variant == variant)
            entered[own], offered[own] = outcomes(samples[own], weights, bars)
    rows = []
    for label, source, variant in (
        ("Without cues", "real", "plain"),
        ("With cues", "real", "cues"),
        ("Stripped of their cues", "stripped", "plain"),
    ):
        pool = (samples.source == source) & (samples.variant == variant)
        projects = sorted(set(samples.project[pool]))
        parts = {label: pool} | {f"`{one}`": pool & (samples.project == one) for one in projects}
        for name, part in parts.items():
            rows.append([name, *_shares(samples.positive[part], entered[part], offered[part])])
    table([f"Project left out, {mode}", *MEASURES], rows)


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
        named = dict(zip(map(str, stored[f"{mode}_names"]), weights.tolist(), strict=True))
        fits[mode] = Fit(named, *fit_bars(mode, samples, weights).values())
    text = to_json(fits, indent=True) + b"\n"
    print(text.decode())
    if options.write:
        WEIGHTS_FILE.write_bytes(text)
        np.savez_compressed(FEATURES_FILE, **stored)


if __name__ == "__main__":
    main()
