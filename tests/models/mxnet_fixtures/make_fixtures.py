"""Rewrites the fixtures beside it, with the real MXNet of ../real/requirements-mxnet.txt."""

import gzip
import json
import os
from pathlib import Path

# MXNet's own kernels are the reference, so oneDNN's are switched off.
os.environ.update(MXNET_MKLDNN_ENABLED="0", MXNET_USE_MKLDNN_RNN="0", MXNET_SUBGRAPH_BACKEND="NONE")

import array_cases
import layer_cases
import mxnet as mx
import numpy as np
import numpy_cases
import older_cases
from mxnet.gluon import nn

FOLDER = Path(__file__).parent


def write_operators() -> None:
    families = (*array_cases.FAMILIES, *layer_cases.FAMILIES, *older_cases.FAMILIES)
    records = [case.record() for family in families for case in family()]
    with mx.util.np_shape(True):
        records += [case.record() for family in numpy_cases.FAMILIES for case in family()]
    known = sorted(mx.operator.get_all_registered_operators())
    text = json.dumps({"operators": known, "cases": records}, separators=(",", ":"))
    (FOLDER / "operators.json.gz").write_bytes(gzip.compress(text.encode(), mtime=0))


class Network(nn.HybridBlock):
    """It has each role of parameter, and a layer that it calls twice."""

    def __init__(self) -> None:
        super().__init__(prefix="net_")
        with self.name_scope():
            self.anchors = self.params.get_constant("anchors", mx.nd.array([[1, 2, 3]]))
            self.conv = nn.Conv2D(4, 3, padding=1)
            self.norm = nn.BatchNorm()
            self.pool = nn.GlobalAvgPool2D()
            self.twice = nn.Dense(4, activation="tanh")
            self.dropout = nn.Dropout(0.5)
            self.head = nn.Dense(3)

    def hybrid_forward(self, _, image, anchors):  # type: ignore[no-untyped-def]
        features = self.twice(self.twice(self.pool(self.norm(self.conv(image)).relu())))
        return mx.sym.broadcast_add(self.head(self.dropout(features)), anchors)


def write_gluon_network() -> None:
    mx.random.seed(0)
    image = mx.nd.array(np.random.RandomState(0).normal(size=(2, 2, 5, 6)))
    network = Network()
    network.initialize(mx.init.Normal(0.5))
    network.hybridize()
    with mx.autograd.record():
        loss = network(image).sum()
    loss.backward()
    network.export(str(FOLDER / "net"), epoch=3)
    inner = mx.sym.load(str(FOLDER / "net-symbol.json")).get_internals()["net_pool0_fwd_output"]
    front = nn.SymbolBlock(inner, mx.sym.var("data"), network.collect_params())
    arrays = {"image": image, "output": network(image), "pooled": front(image)}
    np.savez(FOLDER / "net-run.npz", **{name: value.asnumpy() for name, value in arrays.items()})


def write_old_run() -> None:
    """MXNet upgrades old-symbol.json, which is written in the forms of version 0.8."""
    symbol = mx.sym.load(str(FOLDER / "old-symbol.json"))
    random = np.random.RandomState(0)
    executor = symbol.simple_bind(mx.cpu(), "null", data=(2, 1, 4, 4), softmax_label=(2,))
    stored = {}
    for prefix, arrays in (("arg", executor.arg_dict), ("aux", executor.aux_dict)):
        for name, value in arrays.items():
            value[:] = random.uniform(0.1 if prefix == "aux" else -1, 1, value.shape)
            if name not in ("data", "softmax_label"):
                stored[f"{prefix}:{name}"] = value
    mx.nd.save(str(FOLDER / "old-0000.params"), stored)
    image, output = executor.arg_dict["data"].asnumpy(), executor.forward()[0].asnumpy()
    np.savez(FOLDER / "old-run.npz", image=image, output=output)


if __name__ == "__main__":
    write_operators()
    write_gluon_network()
    write_old_run()
