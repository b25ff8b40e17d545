"""Checks Tenon against the real MXNet on whole networks, which it exports into a folder."""

import argparse
import copy
import json
import os
import sys
import tempfile
import warnings
from collections.abc import Collection
from pathlib import Path

# MXNet otherwise fuses nodes as it binds a symbol, and then cannot give the values between them.
os.environ["MXNET_SUBGRAPH_BACKEND"] = "NONE"

import mxnet as mx
import numpy as np
from gluon_networks import NETWORKS, by_name, export, run_in_mxnet

from tenon_model import INNER, Model

TOLERANCE = 1e-4
# With random weights, scores nearly tie, so rounding may change what these choose.
CHOOSERS = ("_contrib_box_nms", "topk", "_greater_scalar", "broadcast_equal")
# A detector's loss is made from the inputs of these.
DECODERS = ("softmax", "_contrib_box_decode")

Port = tuple[int, int]


class Graph:
    """A symbol, cut where a detector starts to choose among its candidates.

    MXNet runs the front on the network's inputs, and the rest on Tenon's values at the cut, so that
    the engines choose among the same scores. Any other network is all front.
    """

    def __init__(self, path: Path, model: Model) -> None:
        symbol = mx.sym.load(str(path))
        self.json = json.loads(symbol.tojson())
        nodes = self.json["nodes"]
        inner = json.loads(symbol.get_internals().tojson())["heads"]
        inner = [(node, output) for node, output, _ in inner if nodes[node]["op"] != "null"]
        self.names = dict(zip(inner, (value.name for value in model.values(INNER)), strict=True))

        chosen, self.cut, decoded = [], set(), set()
        for node in nodes:
            ports = {(source, output) for source, output, _ in node["inputs"]}
            chosen.append(node["op"] in CHOOSERS or any(chosen[source] for source, _ in ports))
            steady = {port for port in ports if not chosen[port[0]] and port in self.names}
            self.cut |= steady if chosen[-1] else set()
            decoded |= steady if node["op"] in DECODERS else set()
        heads = [(node, output) for node, output, _ in self.json["heads"]]
        self.rest = [port for port in heads if chosen[port[0]]]
        self.front = sorted({*heads, *self.cut, *(decoded if self.rest else ())} - {*self.rest})

    def symbol(self, heads: list[Port], given: Collection[Port] = ()) -> mx.sym.Symbol:
        """The values at the `given` ports become variables of the same names."""
        nodes = copy.deepcopy(self.json["nodes"])
        variables = {port: [len(nodes) + index, 0, 0] for index, port in enumerate(given)}
        for node in nodes:
            node["inputs"] = [variables.get(tuple(port[:2]), port) for port in node["inputs"]]
        nodes += [{"op": "null", "name": self.names[port], "inputs": []} for port in given]
        return mx.sym.load_json(json.dumps(self.json | {"nodes": nodes, "heads": heads}))


def error_of(found: np.ndarray, wanted: np.ndarray) -> float:
    """As a share of the largest value that is wanted."""
    if found.shape != wanted.shape or found.dtype != wanted.dtype or not np.isfinite(found).all():
        return np.inf
    return float(np.abs(found - wanted).max() / max(np.abs(wanted).max(), 1e-30))


def run_in_tenon(model: Model, inputs: dict[str, np.ndarray]) -> list[np.ndarray]:
    return model.run([inputs[value.name] for value in model.inputs])


def errors_at(graph: Graph, model: Model, weights: Path, inputs) -> dict[str, float]:
    front, rest = ([graph.names[port] for port in ports] for ports in (graph.front, graph.rest))
    found = dict(zip(front + rest, run_in_tenon(model.select(front + rest), inputs), strict=True))
    wanted = run_in_mxnet(graph.symbol(graph.front), weights, inputs)
    if rest:
        wanted += run_in_mxnet(graph.symbol(graph.rest, graph.cut), weights, inputs | found)
    return {name: error_of(found[name], y) for name, y in zip(found, wanted, strict=True)}


def error_once_saved(model: Model, original: tuple[Path, Path], inputs) -> float:
    """Between Gluon's runs of the files that Tenon saves and of those that it loaded."""

    def run(symbol: Path, weights: Path) -> list[np.ndarray]:
        block = mx.gluon.SymbolBlock.imports(str(symbol), list(inputs), str(weights))
        outputs = block(*map(mx.nd.array, inputs.values()))
        return [y.asnumpy() for y in (outputs if isinstance(outputs, list) else [outputs])]

    with tempfile.TemporaryDirectory() as scratch, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        saved = Path(scratch, "saved-symbol.json"), Path(scratch, "saved-0000.params")
        model.save(saved[0])
        return max(error_of(*pair) for pair in zip(run(*saved), run(*original), strict=True))


def heeds_its_input(graph: Graph, weights: Path, inputs) -> bool:
    """A random network in which the signal dies out would agree however wrongly it was run."""
    first = next(iter(inputs))
    blank = inputs | {first: np.zeros_like(inputs[first])}
    runs = (run_in_mxnet(graph.symbol(graph.front), weights, given) for given in (inputs, blank))
    return max(map(error_of, *runs)) > 100 * TOLERANCE


def check(name: str, folder: Path) -> bool:
    symbol, weights = export(name, folder)
    model = Model(symbol)
    graph = Graph(symbol, model)
    trials = [by_name(inputs) for inputs in NETWORKS[name].trials]
    assert heeds_its_input(graph, weights, trials[0]), f"{name} hardly depends on its input"
    errors = [errors_at(graph, model, weights, inputs) for inputs in trials]
    worst = [max(trial.values()) for trial in errors]
    saved = error_once_saved(model, (symbol, weights), trials[0])

    passed = max(worst) <= TOLERANCE and saved == 0
    figures = f"errors {worst[0]:.1e} and {worst[1]:.1e}; once saved {saved:g}"
    print(f"{'ok' if passed else 'FAILED':7}{name:32}{figures}", flush=True)
    if not passed:
        print(*errors, sep="\n")
    return passed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", help=f"any of {', '.join(NETWORKS)}; all by default")
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    passes = [check(name, arguments.folder) for name in arguments.names or NETWORKS]
    return 0 if all(passes) else 1


if __name__ == "__main__":
    sys.exit(main())
