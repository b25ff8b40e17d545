"""Times one case: its entrants warm up, then take turns."""

import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, nullcontext
from dataclasses import dataclass, field

from cases import Case
from entrants import PEAK, Entrant
from worker import Worker, WorkerError

BUSY = "one core busy"

WARM_UP_TURNS = 3

# A peak's loop is at full speed at once, so longer turns would only lengthen the run.
PEAK_TURN_SECONDS = 0.5

# It watches its parent, so that it does not outlive a benchmark that is killed.
SPIN = """
import os
parent = os.getppid()
print(flush=True)
while os.getppid() == parent:
    sum(range(100_000))
"""


@dataclass(frozen=True)
class Pace:
    rounds: int
    seconds: float
    warm_up: float
    # Longer than a thread pool spins after its last task, so that no turn pays for the one before.
    pause: float


@dataclass
class Result:
    engine: str
    variant: str
    version: str
    round_seconds: list[float] = field(default_factory=list)
    peak_bytes: int = 0

    @property
    def median(self) -> float:
        return statistics.median(self.round_seconds)

    def over(self, other: "Result") -> list[float]:
        """Round by round, as the machine's speed drifts."""
        return [a / b for a, b in zip(self.round_seconds, other.round_seconds, strict=True)]


@dataclass
class Measurement:
    group: str
    case: Case
    results: list[Result]


@contextmanager
def one_core_busy() -> Iterator[None]:
    with subprocess.Popen([sys.executable, "-c", SPIN], stdout=subprocess.PIPE) as spinner:
        try:
            assert spinner.stdout
            spinner.stdout.readline()
            yield
        finally:
            spinner.kill()


def await_ready(worker: Worker, entrant: Entrant, case: Case) -> Result:
    ready = worker.answer()
    if entrant.engine != PEAK and ready["weights"] != case.weights:
        raise WorkerError(f"{worker.name} has {ready['weights']} weights, not {case.weights}")
    return Result(entrant.engine, entrant.variant, ready["version"])


def take_turn(worker: Worker, result: Result, pace: Pace) -> None:
    seconds = min(pace.seconds, PEAK_TURN_SECONDS) if result.engine == PEAK else pace.seconds
    time.sleep(pace.pause)
    with one_core_busy() if result.variant == BUSY else nullcontext():
        result.round_seconds.append(worker.seconds_per_step(seconds))
    result.peak_bytes = worker.peak_resident_bytes()


def measure(case: Case, entrants: list[Entrant], pace: Pace, *, busy: bool) -> list[Result]:
    """With `busy`, the first entrant has a second turn in each round, beside a busy process."""
    with ExitStack() as stack:
        turns = []
        # One at a time, as the first may have to make a file that the others need.
        for each in entrants:
            worker = Worker(each.engine, each.command, each.environment)
            turns.append((stack.enter_context(closing(worker)), await_ready(worker, each, case)))
        for worker, result in turns:
            for _ in range(0 if result.engine == PEAK else WARM_UP_TURNS):
                worker.seconds_per_step(pace.warm_up / WARM_UP_TURNS)
        if busy:
            worker, quiet = turns[0]
            turns.insert(1, (worker, Result(quiet.engine, BUSY, quiet.version)))
        for round_number in range(pace.rounds):
            first = round_number % len(turns)
            for worker, result in turns[first:] + turns[:first]:
                take_turn(worker, result, pace)
        return [result for _, result in turns]
