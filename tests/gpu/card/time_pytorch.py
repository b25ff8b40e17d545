"""Times training steps in PyTorch, as time_network.c does in Tenon.

usage: time_pytorch.py DEVICE SECONDS_OF_A_ROUND NETWORK:BATCH...

It prints a line "NETWORK ARITHMETIC MILLISECONDS LAYOUT" for each network in float32, in TF32 and
under autocast. PyTorch is at its eager best: with the faster of two layouts, cuDNN's algorithms
chosen by timing, and fused optimisers. If it cannot be timed here, this says why and exits with 77.
"""

import itertools
import math
import statistics
import sys
import time
from collections.abc import Callable

from cases import RECIPE, Case, select

ROUNDS = 5
WARM_UP_STEPS = 3
STATUS_SKIPPED = 77

try:
    import torch

    from pytorch_networks import CLASSES, NETWORKS
except (ImportError, OSError) as error:
    print(f"{sys.executable} cannot import PyTorch: {error}")
    sys.exit(STATUS_SKIPPED)

LAYOUTS = {"contiguous": torch.contiguous_format, "channels-last": torch.channels_last}
LARGE_SHAPES = {"resnet50-imagenet": [3, 224, 224], "bert": [512, 768]}


class Bert(torch.nn.Module):
    """BERT-base's encoder, without embeddings or dropout."""

    def __init__(self) -> None:
        super().__init__()
        layers = (
            torch.nn.TransformerEncoderLayer(768, 12, 3072, 0, "gelu", batch_first=True)
            for _ in range(12)
        )
        self.encoder = torch.nn.Sequential(*layers)
        self.classifier = torch.nn.Linear(768, CLASSES)

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        return self.classifier(self.encoder(tokens).mean(1))


def case_of(request: str) -> Case:
    name, batch = request.split(":")
    if name in LARGE_SHAPES:
        return Case(name, "train", [[int(batch), *LARGE_SHAPES[name]]], name, "adam")
    return select([name])[0][1].with_batch(int(batch))


def narrow_dtype(device: str) -> torch.dtype:
    is_before_ampere = device == "cuda" and torch.cuda.get_device_capability() < (8, 0)
    return torch.float16 if is_before_ampere else torch.bfloat16


def training(
    case: Case, device: str, layout: torch.memory_format, arithmetic: str
) -> Callable[[], float]:
    torch.manual_seed(1)
    network = (NETWORKS | {"bert": Bert})[case.network]().to(device, memory_format=layout)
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
    dtype, is_mixed = narrow_dtype(device), arithmetic == "16-bit"
    scaler = torch.amp.GradScaler(device, enabled=is_mixed and dtype == torch.float16)

    def step() -> float:
        inputs, labels = next(batches)
        optimizer.zero_grad()
        with torch.autocast(device, dtype, enabled=is_mixed):
            loss = torch.nn.functional.cross_entropy(network(inputs), labels)
        scaler.scale(loss).backward()
        scaler.step(optimizer)
        scaler.update()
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


def median_seconds(case: Case, device: str, layout: str, arithmetic: str, duration: float) -> float:
    step = training(case, device, LAYOUTS[layout], arithmetic)
    for _ in range(WARM_UP_STEPS):
        step()
    rounds = [seconds_per_step(step, device, duration) for _ in range(1 + ROUNDS)]
    return statistics.median(rounds[1:])


def main() -> None:
    device, duration, names = sys.argv[1], float(sys.argv[2]), sys.argv[3:]
    if not getattr(torch, device).is_available():
        print(f"PyTorch {torch.__version__} has no {device} device")
        sys.exit(STATUS_SKIPPED)
    print("PyTorch", torch.__version__, flush=True)
    torch.backends.cudnn.benchmark = True
    for case, arithmetic in itertools.product(map(case_of, names), ("float32", "TF32", "16-bit")):
        allows_tf32 = arithmetic != "float32"
        torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = allows_tf32
        layouts = LAYOUTS if len(case.shapes[0]) == 4 else ["contiguous"]
        seconds, layout = min(
            (median_seconds(case, device, each, arithmetic, duration), each) for each in layouts
        )
        print(case.name, arithmetic, f"{1000 * seconds:.3f}", layout, flush=True)


if __name__ == "__main__":
    main()
