"""The tables that the op benchmark prints."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass

from ops_timing import Timing

TARGET = 0.5
LARGER = 10
# Below this, the time is mostly that of calling from Python.
SHORTEST_RANKED = 10e-6
# Leaving a cache can slow each element threefold. A quadratic op would grow a hundredfold.
MOST_TIME_GROWTH = 4 * LARGER
MOST_MEMORY_GROWTH = 1.5 * LARGER
LEAST_JUDGED_BYTES = 1 << 20


@dataclass(frozen=True)
class Row:
    name: str
    usual: Timing
    large: Timing

    @property
    def worst_ratio(self) -> float | None:
        ratios = [
            each.ratio
            for each in (self.usual, self.large)
            if each.ratio is not None and each.seconds >= SHORTEST_RANKED
        ]
        return min(ratios, default=None)

    @property
    def grows_too_fast(self) -> bool:
        memory = max(MOST_MEMORY_GROWTH * self.usual.peak_bytes, LEAST_JUDGED_BYTES)
        return (
            self.large.seconds > MOST_TIME_GROWTH * self.usual.seconds
            or self.large.peak_bytes > memory
        )


def columns_of(timing: Timing) -> str:
    rival = "-" if timing.rival_seconds is None else f"{timing.rival_seconds * 1e6:.0f}"
    ratio = "-" if timing.ratio is None else f"{timing.ratio:.2f}"
    return f"{timing.seconds * 1e6:10.0f}{rival:>9}{ratio:>8}{timing.peak_bytes / 1e6:7.1f}"


def print_table(title: str, rows: Sequence[Row]) -> None:
    if not rows:
        return
    width = max(len(title), *(len(row.name) for row in rows))
    print(f"\n{'':{width}}{'usual size':>34}{f'{LARGER} times that':>34}")
    print(f"{title:{width}}" + f"{'Tenon us':>10}{'PyTorch':>9}{'ratio':>8}{'MB':>7}" * 2)
    for row in rows:
        print(f"{row.name:{width}}{columns_of(row.usual)}{columns_of(row.large)}")


def print_report(rows: Sequence[Row], slowest: int | None) -> None:
    """With no number of the slowest, every row is listed."""
    ranked = sorted((row for row in rows if row.worst_ratio), key=lambda row: row.worst_ratio)
    print_table("Slowest first", ranked[:slowest])
    if slowest is None:
        print_table("Not ranked", [row for row in rows if not row.worst_ratio])
    growing = [row for row in rows if row.grows_too_fast]
    print_table("Growing too fast", growing)
    print(f"\nCases timed: {len(rows)}. Growing too fast: {len(growing)}.")
    if ranked:
        ratios = [row.worst_ratio for row in ranked]
        print(
            f"Cases ranked: {len(ranked)}. Under {TARGET}: {sum(r < TARGET for r in ratios)}. "
            f"Geometric mean of each one's lower ratio: {statistics.geometric_mean(ratios):.2f}."
        )
