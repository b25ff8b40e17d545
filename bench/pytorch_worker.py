"""Takes a job's steps in PyTorch. DjlWorker.java takes the same ones.

usage: pytorch_worker.py contiguous|channels-last JOB
"""

import itertools
import json
import sys
from typing import Any

import torch
from torch import nn

from pytorch_networks import CLASSES, NETWORKS
from turns import Steps, serve

Job = dict[str, Any]

LAYOUTS = {"contiguous": torch.contiguous_format, "channels-last": torch.channels_last}


def random_inputs(job: Job, layout: torch.memory_format) -> list[torch.Tensor]:
    return [torch.randn(shape).to(memory_format=layout) for shape in job["shapes"]]


def training(network: nn.Module, job: Job, layout: torch.memory_format) -> Steps:
    optimizer = (
        torch.optim.Adam(network.parameters(), job["rate"], fused=True)
        if job["optimizer"] == "adam"
        else torch.optim.SGD(network.parameters(), job["rate"], job["momentum"], fused=True)
    )
    examples = [random_inputs(job, layout)[0] for _ in range(job["batches"])]
    batches = itertools.cycle([(x, torch.randint(CLASSES, x.shape[:1])) for x in examples])

    def step() -> float:
        inputs, labels = next(batches)
        optimizer.zero_grad()
        loss = nn.functional.cross_entropy(network(inputs), labels)
        loss.backward()
        optimizer.step()
        return float(loss.item())

    return step


def inference(network: nn.Module, job: Job, layout: torch.memory_format) -> Steps:
    inputs = random_inputs(job, layout)
    network.eval()
    return lambda: float(network(*inputs).sum().item())


def gradient(network: nn.Module, job: Job, layout: torch.memory_format) -> Steps:
    inputs = [x.requires_grad_() for x in random_inputs(job, layout)]
    leaves = [*inputs, *network.parameters()]
    ones = torch.ones_like(network(*inputs))

    def step() -> float:
        torch.autograd.grad(network(*inputs), leaves, ones)
        return 0

    return step


def operation(job: Job) -> Steps:
    functions = {"add": torch.add, "matmul": torch.mm, "sum": torch.sum, "max": torch.amax}
    function, repeats = functions[job["task"]], range(job["repeats"])
    operands = [
        torch.randn(shape[::-1]).T if index in job["transposed"] else torch.randn(shape)
        for index, shape in enumerate(job["shapes"])
    ]
    first, second = operands if len(operands) == 2 else (operands[0], job["axis"])

    def steps() -> float:
        for _ in repeats:
            function(first, second)
        return 0

    return steps


def main() -> None:
    layout, job = LAYOUTS[sys.argv[1]], json.loads(sys.argv[2])
    torch.set_flush_denormal(True)
    torch.set_num_threads(job["threads"])
    torch.manual_seed(1)
    with torch.inference_mode(job["task"] not in ("train", "gradient")):
        if job["network"]:
            network = NETWORKS[job["network"]]().to(memory_format=layout)
            weights = sum(weight.numel() for weight in network.parameters())
            task = {"train": training, "infer": inference, "gradient": gradient}[job["task"]]
            steps = task(network, job, layout)
        else:
            weights, steps = 0, operation(job)
        serve(torch.__version__, weights, steps, job["repeats"])


if __name__ == "__main__":
    main()
