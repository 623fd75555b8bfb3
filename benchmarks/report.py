"""The tables and curve of docs/benchmarks.md: `scripts/bench report DATA [--rival PYTHON]`."""

import at_work
import curve
import fit_gate
import quality
import replay
import review
import speed
from bench import ROOT, Bench

if __name__ == "__main__":
    options = speed.parse_arguments()
    bench = Bench()
    quality.report(bench, options.data)
    samples = fit_gate.collect(bench, options.data)
    fit_gate.report("Shelf", samples)
    curve.draw(samples, ROOT / "docs/curve.svg")
    at_work.report(bench)
    bench.storage.close()
    replay.report(options.data)
    review.report(options.data)
    speed.report(options)
