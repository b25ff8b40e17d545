"""Times training steps in PyTorch, as time_network.c does in Tenon.

usage: time_pytorch.py DEVICE SECONDS_OF_A_ROUND NETWORK...

It prints a line "NETWORK TF32 MILLISECONDS LAYOUT" for each network, with TF32 off and on, in the
faster of two layouts. If PyTorch cannot be timed here, it prints why and exits with 77.
"""

import itertools
import math
import statistics
import sys
import time
from collections.abc import Callable

from cases import RECIPE, Case, select

ROUNDS = 5
STATUS_SKIPPED = 77

try:
    import torch

    from pytorch_networks import CLASSES, NETWORKS
except (ImportError, OSError) as error:
    print(f"{sys.executable} cannot import PyTorch: {error}")
    sys.exit(STATUS_SKIPPED)

LAYOUTS = {"contiguous": torch.contiguous_format, "channels-last": torch.channels_last}


def training(case: Case, device: str, layout: torch.memory_format) -> Callable[[], float]:
    torch.manual_seed(1)
    network = NETWORKS[case.network]().to(device, memory_format=layout)
    optimizer = (
        torch.optim.Adam(network.parameters(), RECIPE["rate"], fused=True)
        if case.optimizer == "adam"
        else torch.optim.SGD(network.parameters(), RECIPE["rate"], RECIPE["momentum"], fused=True)
    )
    batches = itertools.cycle(
        (
            torch.randn(case.shapes[0]).to(device, memory_format=layout),
            torch.randint(CLASSES, [case.batch]).to(device),
        )
        for _ in range(int(RECIPE["batches"]))
    )

    def step() -> float:
        inputs, labels = next(batches)
        optimizer.zero_grad()
        loss = torch.nn.functional.cross_entropy(network(inputs), labels)
        loss.backward()
        optimizer.step()
        return float(loss.item())

    return step


def now_when_idle(device: str) -> float:
    getattr(torch, device).synchronize()
    return time.perf_counter()


def seconds_per_step(step: Callable[[], float], device: str, duration: float) -> float:
    start, steps, elapsed = now_when_idle(device), 0, 0.0
    while steps == 0 or elapsed < duration:
        if not math.isfinite(step()):
            sys.exit("the loss is not finite")
        steps += 1
        elapsed = now_when_idle(device) - start
    return elapsed / steps


def median_seconds(case: Case, device: str, layout: str, duration: float) -> float:
    step = training(case, device, LAYOUTS[layout])
    for _ in range(int(RECIPE["batches"])):
        step()
    rounds = [seconds_per_step(step, device, duration) for _ in range(1 + ROUNDS)]
    return statistics.median(rounds[1:])


def main() -> None:
    device, duration, names = sys.argv[1], float(sys.argv[2]), sys.argv[3:]
    if not getattr(torch, device).is_available():
        print(f"PyTorch {torch.__version__} has no {device} device")
        sys.exit(STATUS_SKIPPED)
    print("PyTorch", torch.__version__, flush=True)
    for tf32, (_, case) in itertools.product((False, True), select(names)):
        torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = tf32
        layouts = LAYOUTS if len(case.shapes[0]) == 4 else ["contiguous"]
        seconds, layout = min((median_seconds(case, device, x, duration), x) for x in layouts)
        print(case.name, int(tf32), f"{1000 * seconds:.3f}", layout, flush=True)


if __name__ == "__main__":
    main()
