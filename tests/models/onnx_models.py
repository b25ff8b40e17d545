"""Small ONNX models, and ways to run them in Tenon and in ONNX Runtime."""

import ctypes
import re
import tempfile
import unittest
from collections import Counter
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper

from binding import CPU, TenonError, check, tenon
from tenon_model import Model

RANDOM = np.random.default_rng(0)
VENDOR = "com.microsoft"


def noise(*shape):
    return RANDOM.standard_normal(shape).astype(np.float32)


def floats(*values):
    return np.array(values, np.float32)


def longs(*values):
    return np.array(values, np.int64)


def node(operator, inputs, outputs, **attributes):
    """The names are separated by spaces, and "_" is one that is left out."""
    names = [["" if name == "_" else name for name in text.split()] for text in (inputs, outputs)]
    return helper.make_node(operator, *names, **attributes)


def described(name, example):
    """The example gives the dtype and the rank. Its sizes are left free."""
    example = np.asarray(example)
    dtype = helper.np_dtype_to_tensor_dtype(example.dtype)
    return helper.make_tensor_value_info(name, dtype, [None] * example.ndim)


def graph_of(nodes, inputs, outputs, stored=None):
    return helper.make_graph(
        nodes,
        "graph",
        [described(name, x) for name, x in inputs.items()],
        [helper.make_empty_tensor_value_info(name) for name in outputs.split()],
        [numpy_helper.from_array(np.asarray(x), name) for name, x in (stored or {}).items()],
    )


def model_of(nodes, inputs, outputs="y", stored=None, opset=20, **fields):
    imports = [helper.make_opsetid(*pair) for pair in (("", opset), (VENDOR, 1), ("local", 1))]
    graph = graph_of(nodes, inputs, outputs, stored)
    return helper.make_model(graph, opset_imports=imports, ir_version=10, **fields)


def one_node(operator, opset, inputs, outputs=1, **attributes):
    """Gives the model and its inputs by name. An input that is None is left out."""
    names = ["_" if value is None else f"in{i}" for i, value in enumerate(inputs)]
    feeds = {name: np.asarray(x) for name, x in zip(names, inputs, strict=True) if name != "_"}
    results = " ".join(f"out{i}" for i in range(outputs))
    only = node(operator, " ".join(names), results, **attributes)
    model = model_of([only], feeds, results, opset=opset)
    for value, x in zip(model.graph.input, feeds.values(), strict=True):
        for axis, size in zip(value.type.tensor_type.shape.dim, x.shape, strict=True):
            axis.dim_value = size
    return model, feeds


def by_runtime(model, feeds):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    source = model if isinstance(model, Path) else model.SerializeToString()
    return onnxruntime.InferenceSession(source, options).run(None, feeds)


def loaded(model, device=CPU):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.onnx")
        path.write_bytes(model if isinstance(model, bytes) else model.SerializeToString())
        return Model(path, device=device)


def by_tenon(model, feeds):
    return loaded(model).run(list(feeds.values()))


def ops_run_by(action) -> Counter:
    """How often the profiler sees each op."""
    check(tenon.tn_profile_start())
    try:
        action()
    finally:
        check(tenon.tn_profile_stop())
    with tempfile.TemporaryDirectory() as folder:
        trace = Path(folder, "trace.json")
        check(tenon.tn_profile_write_trace(ctypes.c_char_p(bytes(trace))))
        return Counter(re.findall(r'"name": ?"(\w+)"', trace.read_text(encoding="utf-8")))


class ModelTest(unittest.TestCase):
    def assert_same(self, ours, theirs):
        for got, wanted in zip(ours, theirs, strict=True):
            self.assertEqual((got.dtype, got.shape), (wanted.dtype, wanted.shape))
            if got.dtype.kind == "f":
                np.testing.assert_allclose(got, wanted, rtol=1e-5, atol=2e-5)
            else:
                np.testing.assert_array_equal(got, wanted)

    def assert_runs(self, model, feeds):
        self.assert_same(by_tenon(model, feeds), by_runtime(model, feeds))

    def check(self, operator, opset, *inputs, oracle=by_runtime, **attributes):
        with self.subTest(operator, opset=opset, shape=np.shape(inputs[0]), **attributes):
            model, feeds = one_node(operator, opset, inputs, **attributes)
            self.assert_same(by_tenon(model, feeds), oracle(model, feeds))

    def assert_fails(self, status, action, *words):
        with self.assertRaises(TenonError) as caught:
            action()
        self.assertEqual(caught.exception.status, status, caught.exception)
        for word in words:
            self.assertIn(word, str(caught.exception))

    def scratch_folder(self) -> Path:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        return Path(folder.name)

    def write(self, model, name="model.onnx", **options) -> Path:
        path = self.scratch_folder() / name
        onnx.save(model, path, **options)
        return path
