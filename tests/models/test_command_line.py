"""`tenon model` and `tenon run`, on small models whose answers NumPy gives."""

import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

WEIGHT = np.arange(6, dtype=np.float32).reshape(3, 2) / 4
X = np.arange(12, dtype=np.float32).reshape(4, 3) - 5
SHIFT = np.array([1, -1], np.float32)


def model_of(nodes, inputs, outputs, weights=()):
    graph = helper.make_graph(nodes, "test", inputs, outputs, weights)
    domains = [helper.make_opsetid("", 17), helper.make_opsetid("example", 1)]
    return helper.make_model(graph, opset_imports=domains)


def value(name, shape, dtype=TensorProto.FLOAT):
    return helper.make_tensor_value_info(name, dtype, shape)


class CommandTest(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        model = model_of(
            [
                helper.make_node("MatMul", ["x", "weight"], ["product"]),
                helper.make_node("Add", ["product", "shift"], ["../scores"]),
                helper.make_node("ArgMax", ["../scores"], ["best"], axis=1, keepdims=0),
            ],
            [value("x", ["batch", 3]), value("shift", [2])],
            [value("../scores", ["batch", 2]), value("best", ["batch"], TensorProto.INT64)],
            [numpy_helper.from_array(WEIGHT, "weight")],
        )
        helper.set_model_props(model, {"labels": "cat\ndog"})
        onnx.save(model, self.folder / "é.onnx")
        np.save(self.folder / "x.npy", X)
        np.save(self.folder / "shift=1.npy", SHIFT)

    def tenon(self, *words, status=0):
        done = subprocess.run(
            [os.environ["TENON_PROGRAM"], *words],
            cwd=self.folder,
            capture_output=True,
            text=True,
            check=False,
        )
        self.assertEqual(done.returncode, status, done.stderr)
        return done.stdout + done.stderr


class ModelTest(CommandTest):
    def test_a_model_is_described(self):
        lines = self.tenon("model", "é.onnx").splitlines()
        self.assertEqual(
            [" ".join(line.split()) for line in lines],
            [
                "format: onnx",
                "nodes: 3",
                "parameters: 6 in 1 array, of which 6 can be trained",
                "inputs:",
                "x float32 (?, 3)",
                "shift float32 (2)",
                "outputs:",
                "../scores float32 (?, 2)",
                "best int64 (?)",
                "metadata:",
                "labels: cat dog",
                "This model will run: Tenon has all of its operators.",
            ],
        )

    def test_all_that_is_missing_is_named(self):
        nodes = [
            helper.make_node("First", ["x"], ["y"], domain="example"),
            helper.make_node("Second", ["y"], ["z"], domain="example"),
        ]
        onnx.save(model_of(nodes, [value("x", [1])], [value("z", [1])]), self.folder / "odd.onnx")
        text = self.tenon("model", "odd.onnx", status=1)
        self.assertRegex(text, r"(?s)First.*Second.*This model will not run")

    def test_a_file_that_is_no_model_is_named(self):
        self.assertIn("absent.onnx", self.tenon("model", "absent.onnx", status=1))
        self.assertIn("x.npy", self.tenon("model", "x.npy", status=1))
        (self.folder / "cut.onnx").write_bytes((self.folder / "é.onnx").read_bytes()[:60])
        self.assertIn('"cut.onnx": it is cut short', self.tenon("model", "cut.onnx", status=1))


class RunTest(CommandTest):
    def test_inputs_go_by_place_or_by_name(self):
        np.savez(self.folder / "named.npz", shift=SHIFT, x=X)
        np.savez(self.folder / "unnamed.npz", X, SHIFT)
        for index, inputs in enumerate(
            [
                ["x.npy", "shift=1.npy"],
                ["shift=1.npy", "x=x.npy"],
                ["shift=shift=1.npy", "x.npy"],
                ["named.npz"],
                ["unnamed.npz"],
            ]
        ):
            with self.subTest(inputs):
                results = self.folder / "new" / str(index)
                self.tenon("run", "é.onnx", *inputs, "--output", results)
                files = {path.name: np.load(path) for path in results.iterdir()}
                self.assertEqual(set(files), {"___scores.npy", "best.npy"})
                scores = X @ WEIGHT + SHIFT
                np.testing.assert_array_equal(files["___scores.npy"], scores, strict=True)
                np.testing.assert_array_equal(files["best.npy"], scores.argmax(1), strict=True)

    def test_outputs_are_printed(self):
        text = self.tenon("run", "é.onnx", "x.npy", "shift=1.npy")
        self.assertIn("../scores: float32 (4, 2)\n", text)
        self.assertIn("best: int64 (4)\n[0, 0, 0, 1]\n", text)

    def test_an_inner_value_needs_only_its_own_inputs(self):
        self.tenon("run", "é.onnx", "x.npy", "--select=product", "--output=.")
        np.testing.assert_array_equal(np.load(self.folder / "product.npy"), X @ WEIGHT)

    def test_a_symbol_of_mxnet_takes_the_weights_that_are_named(self):
        nodes = [{"op": "null", "name": name, "inputs": []} for name in ("data", "weight")]
        nodes.append({"op": "dot", "name": "product", "inputs": [[0, 0, 0], [1, 0, 0]]})
        symbol = {"nodes": nodes, "arg_nodes": [0, 1], "heads": [[2, 0, 0]]}
        (self.folder / "net-symbol.json").write_text(json.dumps(symbol), encoding="utf-8")
        np.savez(self.folder / "weights.npz", weight=WEIGHT)
        model = ["net-symbol.json", "--weights", "weights.npz"]
        self.assertIn("format: mxnet\nnodes: 1\nparameters: 6 in", self.tenon("model", *model))
        self.tenon("run", *model, "x.npy", "--output", ".")
        np.testing.assert_array_equal(np.load(self.folder / "product_output.npy"), X @ WEIGHT)

    def test_every_dtype_and_rank_is_written(self):
        names = {"BOOL": "?", "UINT8": "u1", "INT16": "i2", "FLOAT16": "f2", "BFLOAT16": "f4"}
        nodes = [helper.make_node("Cast", ["x"], [n], to=getattr(TensorProto, n)) for n in names]
        outputs = [value(name, None, getattr(TensorProto, name)) for name in names]
        onnx.save(model_of(nodes, [value("x", None)], outputs), self.folder / "casts.onnx")
        for x in (np.float32(3), np.zeros((2, 0), np.float32)):
            np.save(self.folder / "x.npy", x)
            self.tenon("run", "casts.onnx", "x.npy", "--output", ".")
            for name, dtype in names.items():
                written = np.load(self.folder / f"{name}.npy")
                np.testing.assert_array_equal(written, x.astype(dtype), strict=True)

    def test_a_slip_is_named(self):
        np.save(self.folder / "wide.npy", X.astype(np.float64))
        np.save(self.folder / "turned.npy", X.T)
        (self.folder / "cut.npy").write_bytes((self.folder / "x.npy").read_bytes()[:-1])
        both = ["é.onnx", "x.npy", "shift=1.npy"]
        for words, status, fault in [
            ([], 2, "the model's file is missing"),
            (["é.onnx", "x.npy"], 2, "the input 'shift' is missing; the model takes 'x', 'shift'"),
            ([*both, "x.npy"], 2, "too many inputs"),
            (["é.onnx", "y=x.npy"], 2, "no input called 'y'"),
            (["é.onnx", "x=x.npy", "x=x.npy"], 2, "'x' is given twice"),
            ([*both, "--out", "a"], 2, "unknown option '--out'"),
            ([*both, "--output"], 2, "--output needs a value"),
            ([*both, "--device", "tpu"], 2, "not 'tpu'"),
            ([*both, "--output", "x.npy"], 1, "cannot make x.npy"),
            (["é.onnx", "absent.npy"], 1, "absent.npy"),
            (["é.onnx", "wide.npy", "shift=1.npy"], 1, "must be float32"),
            (["é.onnx", "turned.npy", "shift=1.npy"], 1, "must have shape (-1, 3)"),
            (["é.onnx", "cut.npy", "shift=1.npy"], 1, '"cut.npy": it is cut short'),
            (["é.onnx", "x.npy", "seed=2.npy"], 1, '"seed=2.npy"'),
            ([*both, "--select", "sum"], 1, 'no inner value called "sum"'),
        ]:
            with self.subTest(words):
                self.assertIn(fault, self.tenon("run", *words, status=status))


if __name__ == "__main__":
    unittest.main()
