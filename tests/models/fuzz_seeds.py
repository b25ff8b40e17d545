"""Writes the seeds of tests/fuzz/models.cpp into a new folder: small models that need no inputs."""

import io
import json
import sys
from pathlib import Path

import numpy as np
from onnx import numpy_helper

from mxnet_cases import CASES, arrays_of
from node_cases import all_cases, as_array

MOST_BYTES = 8192


def onnx_seeds():
    for case in all_cases():
        if case.is_core:
            graph = case.model.graph
            for value, x in zip(graph.input, case.data_sets[0][0], strict=True):
                graph.initializer.append(numpy_helper.from_array(as_array(x), value.name))
            yield case.model.SerializeToString()


def mxnet_seeds():
    for case in CASES:
        weights = io.BytesIO()
        np.savez(weights, **arrays_of(case["inputs"]), **arrays_of(case["statistics"]))
        yield json.dumps(case["symbol"]).encode() + b"\0" + weights.getvalue()


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    folder.mkdir()
    for index, seed in enumerate((*onnx_seeds(), *mxnet_seeds())):
        if len(seed) <= MOST_BYTES:
            (folder / f"{index:04}").write_bytes(seed)
