"""ONNX's own node tests, generated from its wheel, and what Tenon makes of each."""

import re
import tempfile
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, numpy_helper
from onnx.backend.test.loader import load_model_tests

from binding import CPU, UNSUPPORTED, TenonError
from tenon_model import Model

CORE_TYPES = {
    getattr(TensorProto, name)
    for name in (
        *("FLOAT", "DOUBLE", "FLOAT16", "BFLOAT16", "BOOL", "COMPLEX64", "COMPLEX128"),
        *("INT8", "INT16", "INT32", "INT64", "UINT8", "UINT16", "UINT32", "UINT64"),
    )
}
OUTSIDE_THE_CORE = ("ImageDecoder", "Sequence", "Optional")
# Their expected values are NumPy's own draws.
RANDOM_CASES = re.compile(r"test_(bernoulli|training_dropout(?!_zero_ratio))")


def nodes_of(graph) -> Iterator[onnx.NodeProto]:
    for node in graph.node:
        yield node
        for attribute in node.attribute:
            for nested in [attribute.g] if attribute.HasField("g") else attribute.graphs:
                yield from nodes_of(nested)


def as_array(value) -> np.ndarray:
    return numpy_helper.to_array(value) if isinstance(value, TensorProto) else np.asarray(value)


@dataclass
class Case:
    name: str
    model: onnx.ModelProto
    data_sets: list
    rtol: float
    atol: float

    @property
    def is_core(self) -> bool:
        """Whether it is in ONNX's main domain, on plain arrays of ordinary dtypes."""
        graph = self.model.graph
        return all(
            value.type.tensor_type.elem_type in CORE_TYPES
            for value in (*graph.input, *graph.output)
        ) and all(
            node.domain in ("", "ai.onnx")
            and (
                node.op_type == "ReverseSequence"
                or not any(word in node.op_type for word in OUTSIDE_THE_CORE)
            )
            for node in nodes_of(graph)
        )

    def refusal(self, device: int = CPU) -> str | None:
        """Runs the case. A wrong value is an AssertionError."""
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "model.onnx")
            path.write_bytes(self.model.SerializeToString())
            try:
                model = Model(path, device=device)
                for inputs, expected in self.data_sets:
                    self.compare(model.run([as_array(x) for x in inputs]), expected)
            except TenonError as error:
                if error.status != UNSUPPORTED:
                    raise
                return str(error)
        return None

    def compare(self, outputs, expected):
        for ours, value in zip(outputs, expected, strict=True):
            theirs = as_array(value)
            assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape), (
                f"{ours.dtype} {ours.shape} in place of {theirs.dtype} {theirs.shape}"
            )
            if theirs.dtype.kind in "biu":
                np.testing.assert_array_equal(ours, theirs)
            elif theirs.dtype.name == "bfloat16":
                # The rule of ONNX's own runner: two units in the last place.
                rtol = max(self.rtol, 2**-6)
                np.testing.assert_allclose(np.float32(ours), np.float32(theirs), rtol, self.atol)
            else:
                np.testing.assert_allclose(ours, theirs, self.rtol, self.atol)


def all_cases() -> list[Case]:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        found = load_model_tests(kind="node")
    return [
        Case(case.name, case.model, case.data_sets, case.rtol, case.atol)
        for case in sorted(found, key=lambda case: case.name)
        if not RANDOM_CASES.match(case.name)
    ]


def outcome_of(case: Case) -> str:
    try:
        return "refused" if case.refusal() else "passes"
    except AssertionError:
        return "differs"
