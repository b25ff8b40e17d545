"""Folding and fusion change which ops run, and never the results."""

import ctypes
import itertools
import math

import numpy as np

from binding import CPU, check, switch, tenon
from onnx_models import ModelTest, by_runtime, graph_of, loaded, model_of, node, noise, ops_run_by

FEEDS = {"x": noise(2, 3, 8)}
NUMBERS = {"half": 0.5, "one": 1, "two": 2, "root": math.sqrt(2), "epsilon": 1e-5}
STORED = {name: np.float32(number) for name, number in NUMBERS.items()}
ERF = [node("Div", "x root", "a"), node("Erf", "a", "b"), node("Add", "b one", "gate")]
STANDARDIZE = [
    node("ReduceMean", "x", "mean", axes=[-1]),
    node("Sub", "x mean", "centred"),
    node("Pow", "centred two", "squares"),
    node("ReduceMean", "squares", "variance", axes=[-1]),
    node("Add", "variance epsilon", "padded"),
    node("Sqrt", "padded", "deviation"),
    node("Div", "centred deviation", "standard"),
]
LAYER_NORM = [*STANDARDIZE, node("Mul", "standard scale", "s"), node("Add", "s shift", "y")]


class PassesTest(ModelTest):
    def ops_of(self, nodes, outputs="y", **stored):
        """Checks the results with the passes and without, and gives the ops of a run with them."""
        model = model_of(nodes, FEEDS, outputs, STORED | stored, opset=17)
        ours, inputs = loaded(model), list(FEEDS.values())
        with switch("optimize_models", False):
            plain = ours.run(inputs)
        self.assert_same(plain, by_runtime(model, FEEDS))
        self.assert_same(ours.run(inputs), plain)
        return ops_run_by(lambda: ours.run(inputs))

    def test_gelu_in_any_grouping(self):
        for a, b, c in itertools.permutations(("x", "half", "gate")):
            ops = self.ops_of([*ERF, node("Mul", f"{a} {b}", "p"), node("Mul", f"p {c}", "y")])
            self.assertEqual((ops["gelu"], ops["erf"]), (1, 0))

    def test_other_numbers_are_not_gelu(self):
        nodes = [*ERF, node("Mul", "x gate", "p"), node("Mul", "p half", "y")]
        for name in ("half", "one", "root"):
            self.assertEqual(self.ops_of(nodes, **{name: np.float32(0.499)})["gelu"], 0)

    def test_silu(self):
        ops = self.ops_of([node("Sigmoid", "x", "gate"), node("Mul", "gate x", "y")])
        self.assertEqual((ops["silu"], ops["sigmoid"]), (1, 0))

    def test_layer_norm(self):
        ops = self.ops_of(LAYER_NORM, scale=noise(8), shift=noise(8))
        self.assertEqual((ops["layer_norm"], ops["multiply"], ops["add"]), (1, 0, 0))

    def test_a_scale_or_a_bias_of_another_shape_still_broadcasts(self):
        for shape in ((), (1,), (3, 1), (3, 8), (4, 1, 1, 8)):
            self.ops_of(LAYER_NORM, scale=np.float32(noise(*shape)), shift=noise(8))
            self.ops_of(LAYER_NORM, scale=noise(8), shift=np.float32(noise(*shape)))
            product = [node("MatMul", "x w", "p"), node("Add", "b p", "y")]
            self.ops_of(product, w=noise(8, 8), b=np.float32(noise(*shape)))

    def test_a_bias_joins_its_product(self):
        nodes = [node("MatMul", "x w", "p"), node("Add", "b p", "y")]
        ops = self.ops_of(nodes, w=noise(8, 5), b=noise(5))
        self.assertEqual((ops["linear"], ops["add"]), (1, 0))

    def test_a_value_that_is_also_an_output_is_not_fused_away(self):
        ops = self.ops_of(STANDARDIZE, "standard variance")
        self.assertEqual(ops["layer_norm"], 0)

    def test_constants_are_folded_and_unused_nodes_dropped(self):
        nodes = [
            node("Exp", "half", "a"),
            node("Identity", "a", "b"),
            node("Sin", "x", "unused"),
            node("Mul", "x b", "y"),
        ]
        ops = self.ops_of(nodes)
        self.assertEqual((ops["exp"], ops["sin"], ops["multiply"]), (0, 0, 1))

    def test_a_fault_in_a_branch_that_is_not_taken_is_harmless(self):
        broken = graph_of([node("Gather", "table index", "a")], {}, "a")
        fine = graph_of([node("Neg", "x", "b")], {}, "b")
        nodes = [node("If", "never", "y", then_branch=broken, else_branch=fine)]
        stored = {"never": False, "table": noise(2), "index": np.int64(5)}
        (y,) = loaded(model_of(nodes, FEEDS, stored=stored)).run([FEEDS["x"]])
        np.testing.assert_array_equal(y, -FEEDS["x"])

    def test_each_value_is_freed_after_its_last_use(self):
        def stat(which):
            value = ctypes.c_int64()
            check(tenon.tn_memory_stat(CPU, which, ctypes.byref(value)))
            return value.value

        in_use, peak = 0, 1
        x = noise(2**16)
        chain = [node("Sin", f"v{i}", f"v{i + 1}") for i in range(50)]
        model = loaded(model_of(chain, {"v0": x}, "v50"))
        check(tenon.tn_memory_reset_peak(CPU))
        before = stat(in_use)
        model.run([x])
        # The input, and a node's operand and result.
        self.assertLessEqual(stat(peak) - before, 3 * x.nbytes)
