"""A Python worker's side of the conversation that worker.py describes."""

import json
import math
import sys
import time
from collections.abc import Callable

# Takes a job's `repeats` steps, and gives the loss, or 0 where there is none.
Steps = Callable[[], float]


def serve(
    version: str,
    weights: int,
    steps: Steps,
    repeats: int,
    finish: Callable[[], None] = lambda: None,
) -> None:
    """`finish` waits for any work that the steps left queued, within the turn's time."""
    print(json.dumps({"version": version, "weights": weights}), flush=True)
    for line in sys.stdin:
        seconds = float(line)
        count, finite, elapsed = 0, True, 0.0
        start = time.perf_counter()
        while count == 0 or elapsed < seconds:
            finite &= math.isfinite(steps())
            count += repeats
            elapsed = time.perf_counter() - start
        finish()
        elapsed = time.perf_counter() - start
        print(json.dumps({"steps": count, "seconds": elapsed, "finite": finite}), flush=True)
