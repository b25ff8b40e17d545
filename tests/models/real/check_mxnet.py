"""Checks Tenon against the real MXNet on whole networks, which it exports into a folder."""

import argparse
import json
import os
import sys
import tempfile
from pathlib import Path

# MXNet otherwise fuses nodes as it binds a symbol, and then cannot give the values between them.
os.environ["MXNET_SUBGRAPH_BACKEND"] = "NONE"

import mxnet as mx
import numpy as np

from gluon_networks import NETWORKS, by_name, export, run_in_mxnet
from tenon_model import Model

TOLERANCE = 1e-4
# With random weights, scores nearly tie, so rounding may change what these choose.
CHOOSERS = ("_contrib_box_nms", "topk")


def steady_values(symbol: mx.sym.Symbol) -> list[str]:
    """For a detector, the last values that come before any choice. Otherwise there are none."""
    nodes = json.loads(symbol.tojson())["nodes"]
    follows_choice, last = [], []
    for node in nodes:
        sources = [port[0] for port in node["inputs"]]
        follows_choice.append(node["op"] in CHOOSERS or any(follows_choice[i] for i in sources))
        if follows_choice[-1] or node["op"] in ("softmax", "_contrib_box_decode"):
            last += [nodes[i] for i in sources if not follows_choice[i]]
    if not any(follows_choice):
        return []
    inner = symbol.get_internals().list_outputs()
    names = {f"{node['name']}_output" for node in last}
    return [name for name in inner if name in names and inner.count(name) == 1]


def error_of(found: np.ndarray, wanted: np.ndarray) -> float:
    """As a share of the largest value that is wanted."""
    if found.shape != wanted.shape or found.dtype != wanted.dtype or not np.isfinite(found).all():
        return np.inf
    return float(np.abs(found - wanted).max() / max(np.abs(wanted).max(), 1e-30))


def run_in_tenon(model: Model, inputs: list[np.ndarray]) -> list[np.ndarray]:
    return model.run([by_name(inputs)[value.name] for value in model.inputs])


def check(name: str, folder: Path) -> bool:
    symbol_file, weights = export(name, folder)
    symbol = mx.sym.load(str(symbol_file))
    model = Model(symbol_file)
    inner = steady_values(symbol)
    both = mx.sym.Group([*(symbol.get_internals()[value] for value in inner), *symbol])
    part = model.select([*inner, *(value.name for value in model.outputs)])
    errors = []
    for inputs in NETWORKS[name].trials:
        wanted = run_in_mxnet(both, weights, inputs)
        errors += map(error_of, run_in_tenon(part, inputs), wanted)

    inputs = NETWORKS[name].trials[0]
    with tempfile.TemporaryDirectory() as scratch:
        saved = Path(scratch, "saved-symbol.json"), Path(scratch, "saved-0000.params")
        part.save(saved[0])
        again = mx.gluon.SymbolBlock.imports(str(saved[0]), list(by_name(inputs)), str(saved[1]))
        outputs = again(*map(mx.nd.array, inputs))
        outputs = outputs if isinstance(outputs, list) else [outputs]
        saved_errors = map(error_of, (o.asnumpy() for o in outputs), run_in_tenon(part, inputs))
        saved_error = max(saved_errors)

    passed = max(*errors, saved_error) <= TOLERANCE
    verdict = "ok" if passed else "FAILED"
    print(f"{name:32} error {max(errors):.1e}, once saved {saved_error:.1e}  {verdict}", flush=True)
    if not passed:
        print([f"{error:.0e}" for error in errors])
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
