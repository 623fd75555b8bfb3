"""Draw found against false injection as the threshold moves, each folder left out of its fit."""

from pathlib import Path

import numpy as np

from fit_gate import Sample, margins

LABELS = {
    "cues": ("with cues", "#1a7f37"),
    "half": ("half with cues", "#bf8700"),
    "plain": ("no cues", "#0969da"),
}
MOST_FALSE, LEAST_FOUND = 0.3, 0.4


def _point(false: float, found: float) -> tuple[float, float]:
    return round(60 + 420 * false / MOST_FALSE, 1), round(
        300 - 280 * (found - LEAST_FOUND) / (1 - LEAST_FOUND), 1
    )


def draw(samples: list[Sample], path: Path) -> None:
    parts = ['<rect width="600" height="350" fill="#fff"/>']
    for share in np.linspace(0, MOST_FALSE, 7):
        x, _ = _point(share, 1)
        parts.append(
            f'<path d="M{x} 20V300" stroke="{"#888" if round(share, 2) == 0.1 else "#eee"}"/>'
        )
        parts.append(f'<text x="{x}" y="318" text-anchor="middle">{share:.0%}</text>')
    for share in np.linspace(LEAST_FOUND, 1, 7):
        _, y = _point(0, share)
        parts.append(f'<path d="M60 {y}H480" stroke="#eee"/>')
        parts.append(f'<text x="54" y="{y + 4}" text-anchor="end">{share:.0%}</text>')
    for variant, (positives, negatives) in margins(samples, held_out=True).items():
        shares = (
            ((negatives > cut).mean(), (positives > cut).mean()) for cut in np.sort(negatives)[::-1]
        )
        points = [
            _point(*pair) for pair in shares if pair[0] <= MOST_FALSE and pair[1] >= LEAST_FOUND
        ]
        label, colour = LABELS[variant]
        line = " ".join(f"{x},{y}" for x, y in points)
        parts.append(f'<polyline points="{line}" fill="none" stroke="{colour}" stroke-width="2"/>')
        parts.append(f'<text x="488" y="{points[-1][1] + 4}" fill="{colour}">{label}</text>')
    parts.append('<text x="270" y="340" text-anchor="middle">false injection</text>')
    parts.append(
        '<text transform="translate(16 160) rotate(-90)" text-anchor="middle">found</text>'
    )
    style = 'viewBox="0 0 600 350" width="600" font-family="sans-serif" font-size="12"'
    head = f'<svg xmlns="http://www.w3.org/2000/svg" {style}>'
    path.write_text("\n".join([head, *parts, "</svg>\n"]))
