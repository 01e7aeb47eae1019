"""What a benchmark yields, and how that is shown."""

import html
import math
from typing import NamedTuple


class Result(NamedTuple):
    work: str
    ours: float
    reference: float | None
    against: str
    unit: str
    at_most: float | None = None
    at_least: float | None = None

    @property
    def ratio(self):
        return self.ours / self.reference

    @property
    def headroom(self):
        """1 is the target, and more is better. None if there is no target."""
        if self.at_most or self.at_least:
            return self.ratio / self.at_least if self.at_least else self.at_most / self.ratio
        return None


HEADER = "| Work | Ours | Against | Ratio | Target | |\n|---|---|---|---|---|---|"


def row(result):
    def amount(value):
        return f"{value:,.0f} {result.unit}" if value >= 100 else f"{value:.3g} {result.unit}"

    target = f"≥ {result.at_least:g}" if result.at_least else f"≤ {result.at_most:.3g}" if result.at_most else ""
    verdict = "" if not target else "met" if result.headroom >= 1 else "**missed**"
    against = f"{result.against}: {amount(result.reference)}"
    ratio = f"{result.ratio:.2f}" if result.reference else ""
    return f"| {result.work} | {amount(result.ours)} | {against} | {ratio} | {target} | {verdict} |"


def chart(results):
    """An SVG with a bar for each target, on a logarithmic scale: to the right of the line is better than asked."""
    rows = [result for result in results if result.headroom]
    line, per_doubling, height = 600, 70, 24 * len(rows) + 44
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 840 {height}" font-family="sans-serif" font-size="13">',
        f'<rect width="840" height="{height}" fill="white"/>',
        f'<text x="{line}" y="20" text-anchor="middle">missed ← target → met</text>',
    ]
    for index, result in enumerate(rows):
        y, width = 32 + 24 * index, max(-2, min(2.5, math.log2(result.headroom))) * per_doubling
        colour, label_x, anchor = ("#2a7", line + width + 5, "start") if width >= 0 else ("#d55", line + 5, "start")
        parts += [
            f'<text x="8" y="{y + 13}">{html.escape(result.work.replace("`", ""))}</text>',
            f'<rect x="{line + min(width, 0):.0f}" y="{y}" width="{abs(width):.0f}" height="17" fill="{colour}"/>',
            f'<text x="{label_x:.0f}" y="{y + 13}" text-anchor="{anchor}">{result.headroom:.2f}</text>',
        ]
    return "\n".join([*parts, f'<path d="M{line} 26V{height - 8}" stroke="black"/>', "</svg>\n"])
