"""One of two ranks of DistributedDataParallel on Gloo. RankWorker.java takes the same steps.

usage: pytorch_rank_worker.py contiguous|channels-last JOB
"""

import json
import os
import sys
from pathlib import Path

import torch
from torch import distributed

from pytorch_networks import NETWORKS
from pytorch_worker import LAYOUTS, training
from turns import serve


def main() -> None:
    layout, job = LAYOUTS[sys.argv[1]], json.loads(sys.argv[2])
    # Gloo greets on standard output, which is the driver's.
    driver = os.dup(1)
    os.dup2(2, 1)
    distributed.init_process_group("gloo")
    torch.set_flush_denormal(True)
    torch.set_num_threads(1)
    torch.manual_seed(1 + distributed.get_rank())
    network = NETWORKS[job["network"]]().to(memory_format=layout)
    shared = torch.nn.parallel.DistributedDataParallel(network, gradient_as_bucket_view=True)
    step = training(shared, job, layout)
    os.dup2(driver, 1)
    pipe = Path(os.environ["BENCH_STEPS_PIPE"])
    if distributed.get_rank() != 0:
        with pipe.open("rb", buffering=0) as calls:
            while calls.read(1):
                step()
        return
    with pipe.open("wb", buffering=0) as calls:

        def lead() -> float:
            calls.write(b"\0")
            return step()

        weights = sum(weight.numel() for weight in network.parameters())
        serve(torch.__version__, weights, lead, job["repeats"])


if __name__ == "__main__":
    main()
