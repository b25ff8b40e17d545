"""Takes a job's training steps in MXNet, with a hybridized Gluon network.

usage: mxnet_worker.py JOB
"""

import itertools
import json
import sys

import mxnet
from mxnet import autograd, gluon, nd

from mxnet_networks import CLASSES, NETWORKS
from turns import serve


def main() -> None:
    job = json.loads(sys.argv[1])
    shape = job["shapes"][0]
    mxnet.random.seed(1)
    network, criterion = NETWORKS[job["network"]](), gluon.loss.SoftmaxCrossEntropyLoss()
    network.initialize(mxnet.init.Xavier())
    for block in (network, criterion):
        block.hybridize(static_alloc=True, static_shape=True)
    # The first call settles the shapes of the weights.
    network(nd.zeros(shape)).wait_to_read()
    parameters = network.collect_params()
    settings = {"learning_rate": job["rate"]}
    if job["optimizer"] == "sgd":
        settings["momentum"] = job["momentum"]
    trainer = gluon.Trainer(parameters, job["optimizer"], settings)
    batches = itertools.cycle(
        [
            (nd.random.normal(shape=shape), nd.random.randint(0, CLASSES, shape[0]).astype("f"))
            for _ in range(job["batches"])
        ]
    )

    def step() -> float:
        inputs, labels = next(batches)
        with autograd.record():
            losses = criterion(network(inputs), labels)
        losses.backward()
        trainer.step(shape[0])
        return float(losses.asnumpy().mean())

    weights = sum(each.data().size for each in parameters.values() if each.grad_req != "null")
    # MXNet queues its work, and the last update must not spill into the next engine's turn.
    serve(mxnet.__version__, int(weights), step, job["repeats"], finish=nd.waitall)


if __name__ == "__main__":
    main()
