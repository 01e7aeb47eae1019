"""What a benchmark yields, and how that is shown."""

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
