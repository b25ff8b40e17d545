"""Cases whose files are in the forms that older versions of MXNet wrote."""

import json
from collections.abc import Iterator
from typing import Any

import mxnet as mx
from layer_cases import corners

from case import Case, given, positive, x

S, C, I = mx.sym, mx.sym.contrib, mx.sym._internal  # noqa: E741


def written_as(graph: dict[str, Any]) -> Case:
    """MXNet itself reads the older text, and so says what it means."""
    return Case(S.load_json(json.dumps(graph)), gradients=False, graph=graph)


def renamed(symbol: mx.sym.Symbol, name: str) -> dict[str, Any]:
    graph = json.loads(symbol.tojson())
    graph["nodes"][-1]["op"] = name
    return graph


def of_version(symbol: mx.sym.Symbol, version: int) -> dict[str, Any]:
    graph = json.loads(symbol.tojson())
    graph["attrs"]["mxnet_version"] = ["int", version]
    for node in graph["nodes"]:
        node["attr"] = node.pop("attrs", {})
    return graph


def names() -> Iterator[Case]:
    pairs = "_Plus _plus _add _Minus _minus _sub _Mul _mul _Div _div _Power _Maximum _Minimum"
    for name in f"{pairs} broadcast_plus broadcast_minus".split():
        yield written_as(renamed(positive(3) + x(3), name))
    stems = "Plus Minus RMinus Mul Div RDiv Power RPower Maximum Minimum"
    for stem in stems.split():
        yield written_as(renamed(positive(3) + 1.5, f"_{stem}Scalar"))
    for name in ("sum_axis", "max_axis", "min_axis", "flip"):
        yield written_as(renamed(S.sum(x(2, 3), axis=1), name))
    yield written_as(renamed(S.add_n(x(2), x(2)), "ElementWiseSum"))
    yield written_as(renamed(S.identity(x(2)), "identity"))
    yield written_as(renamed(S.slice(x(2, 3), begin=(0, 1), end=(1, 3)), "crop"))
    yield written_as(renamed(S.pick(x(2, 3), given([2, 0])), "choose_element_0index"))
    yield written_as(renamed(S.SoftmaxOutput(x(2, 3), given([2, 0])), "Softmax"))
    norm = S.BatchNorm(x(2, 3, 1, 2), x(3), x(3), x(3), positive(3), fix_gamma=False)
    yield written_as(renamed(norm, "BatchNorm_v1"))

    # MXNet 1.9.1 for the CPU knows these only by their present names.
    labels = given([[[1, 0.1, 0.1, 0.6, 0.6]]])
    for name, symbol in {
        "CuDNNBatchNorm": norm,
        "MultiBoxPrior": C.MultiBoxPrior(x(1, 1, 2, 2)),
        "MultiBoxTarget": C.MultiBoxTarget(given(corners(1, 3)), labels, x(1, 3, 3)),
        "MultiBoxDetection": C.MultiBoxDetection(positive(1, 2, 3), x(1, 12), given(corners(1, 3))),
    }.items():
        yield Case(symbol, gradients=False, equivalent=symbol, graph=renamed(symbol, name))


def versions() -> Iterator[Case]:
    for version in (903, 905, 1100):
        dense = S.FullyConnected(x(2, 3), x(2, 3), x(2), num_hidden=2, attr={"ctx_group": "a"})
        yield written_as(of_version(dense, version))
    yield written_as(of_version(S.argmax(x(2, 3), axis=-1), 905))
    # Before 0.9.5 this meant all axes. MXNet 1.9.1 upgrades it so, and then cannot run that.
    data = x(2, 3)
    everywhere = S.argmax(data, axis=-1)
    flattened = S.argmax(S.reshape(data, -1), axis=0)
    yield Case(everywhere, gradients=False, equivalent=flattened, graph=of_version(everywhere, 903))


FAMILIES = (names, versions)
