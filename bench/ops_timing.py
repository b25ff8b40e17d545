"""Times one case of the op benchmark at one size, with the two engines taking turns."""

import statistics
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass

import torch

from ops_case import Case, Inputs
from ops_library import Call, Library

Step = Callable[[], object]

# Longer than a thread pool spins after its last task, so that no turn pays for the one before.
PAUSE = 0.01


@dataclass(frozen=True)
class Pace:
    threads: int
    rounds: int
    seconds: float


@dataclass(frozen=True)
class Timing:
    seconds: float
    peak_bytes: int
    # These two are None where PyTorch has no such op. The ratio is its time over Tenon's.
    rival_seconds: float | None = None
    ratio: float | None = None


def take_turn(step: Step, pace: Pace) -> float:
    """One thread is timed by its own clock, which stands still while another process runs."""
    clock = time.thread_time if pace.threads == 1 else time.perf_counter
    if pace.threads > 1:
        time.sleep(PAUSE)
    count, elapsed, start = 0, 0.0, clock()
    while count == 0 or elapsed < pace.seconds:
        # Reading the clock costs as much as a small op, so the steps between readings grow.
        repeats = count // 2 + 1
        for _ in range(repeats):
            step()
        count += repeats
        elapsed = clock() - start
    return elapsed / count


def steps_of(case: Case, call: Call, arguments: Sequence[object]) -> list[Step]:
    """Tenon's step, and then PyTorch's if it has one."""
    rival = case.rival
    if rival is None:
        return [call.forward]
    if not case.gradient:
        return [call.forward, lambda: rival(*arguments)]
    seed = torch.ones_like(torch.cat(rival(*arguments)))
    x = arguments[0].requires_grad_()
    return [
        call.with_gradient(seed),
        lambda: torch.autograd.grad(torch.cat(rival(*arguments)), x, seed),
    ]


def measure(library: Library, case: Case, inputs: Inputs, pace: Pace) -> Timing:
    arguments = case.arguments(inputs)
    with closing(Call(library, case.op, arguments)) as call:
        steps = steps_of(case, call, arguments)
        for step in steps:
            step()
        peak_bytes = library.peak_bytes(steps[0])
        rounds = [[take_turn(step, pace) for step in steps] for _ in range(pace.rounds)]
    medians = [statistics.median(turns) for turns in zip(*rounds, strict=True)]
    if case.rival is None:
        return Timing(medians[0], peak_bytes)
    return Timing(
        medians[0],
        peak_bytes,
        medians[1],
        statistics.median(theirs / ours for ours, theirs in rounds),
    )
