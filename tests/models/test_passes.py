"""Folding and fusion change which ops run, and never the results."""

import ctypes
import itertools
import math

import numpy as np

from binding import CPU, IN_PLACE, MIXED, RECORD, check, run, switch, tenon
from onnx_models import ModelTest, by_runtime, graph_of, loaded, model_of, node, noise, ops_run_by
from tenon_model import from_numpy, to_numpy

FEEDS = {"x": noise(2, 3, 8)}
NUMBERS = {"zero": 0, "half": 0.5, "one": 1, "two": 2, "three": 3, "six": 6}
NUMBERS |= {"root": math.sqrt(2), "epsilon": 1e-5}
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


def attention(axis=-1):
    return [
        node("MatMul", "x k", "scores"),
        node("Div", "scores root", "scaled"),
        node("Add", "scaled mask", "masked"),
        node("Softmax", "masked", "weights", axis=axis),
        node("MatMul", "weights v", "y"),
    ]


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

    def test_gelu_by_tanh(self):
        rest = [
            node("Add", "x cubic", "sum"),
            node("Mul", "sum slope", "inner"),
            node("Tanh", "inner", "t"),
            node("Add", "t one", "gate"),
            node("Mul", "x half", "p"),
            node("Mul", "p gate", "y"),
        ]
        by_power = [node("Pow", "x three", "c"), node("Mul", "c k", "cubic")]
        by_square = [node("Pow", "x two", "c"), node("Mul", "c k", "cubic")]
        by_steps = [node("Mul", "k x", "a"), node("Mul", "x a", "b"), node("Mul", "x b", "cubic")]
        slope = np.float32(math.sqrt(2 / math.pi))
        for cubic, k, fused in (
            (by_power, 0.044715, 1),
            (by_steps, 0.044715, 1),
            (by_square, 0.044715, 0),
            (by_power, 0.05, 0),
        ):
            ops = self.ops_of([*cubic, *rest], k=np.float32(k), slope=slope)
            self.assertEqual((ops["gelu_tanh"], ops["tanh"]), (fused, 1 - fused))

    def test_hard_swish(self):
        clipped = [
            node("Add", "x three", "a"),
            node("Clip", "a zero six", "b"),
            node("Mul", "x b", "c"),
            node("Div", "c six", "y"),
        ]
        ops = self.ops_of(clipped)
        self.assertEqual((ops["hard_swish"], ops["add"], ops["multiply"]), (1, 0, 0))
        for alpha, fused in ((1 / 6, 1), (0.2, 0)):
            gated = [node("HardSigmoid", "x", "gate", alpha=alpha), node("Mul", "x gate", "y")]
            self.assertEqual(self.ops_of(gated)["hard_swish"], fused)

    def test_rms_norm(self):
        nodes = [
            node("Pow", "x two", "squares"),
            node("ReduceMean", "squares", "mean", axes=[-1]),
            node("Add", "mean epsilon", "padded"),
            node("Sqrt", "padded", "deviation"),
            node("Reciprocal", "deviation", "inverse"),
            node("Mul", "x inverse", "standard"),
            node("Mul", "scale standard", "y"),
        ]
        ops = self.ops_of(nodes, scale=noise(8))
        self.assertEqual((ops["rms_norm"], ops["multiply"]), (1, 0))
        self.ops_of(nodes, scale=noise(3, 1))

    def test_attention_as_both_exporters_write_it(self):
        stored = {"k": noise(2, 8, 5), "v": noise(2, 5, 4), "mask": noise(3, 5)}
        self.assertEqual(self.ops_of(attention(), **stored)["attention"], 1)
        stored["mask"][1] = -np.inf
        nodes = [
            node("Mul", "x half", "q"),
            node("Mul", "k half", "scaled"),
            node("MatMul", "q scaled", "scores"),
            node("Add", "mask scores", "masked"),
            node("Softmax", "masked", "p"),
            node("IsNaN", "p", "blind"),
            node("Where", "blind zero p", "weights"),
            node("MatMul", "weights v", "y"),
        ]
        ops = self.ops_of(nodes, **stored)
        self.assertEqual((ops["attention"], ops["softmax"], ops["multiply"]), (1, 0, 0))

    def test_attention_of_other_shapes_or_axes_is_still_right(self):
        usual = {"k": noise(2, 8, 5), "v": noise(2, 5, 4), "mask": noise(3, 5)}
        for axis, other in (
            (1, {}),
            (-1, {"k": noise(8, 5)}),
            (-1, {"v": noise(5)}),
            (-1, {"mask": noise(4, 1, 1, 5)}),
        ):
            self.assertEqual(self.ops_of(attention(axis), **usual | other)["attention"], 0)

    def test_a_residual_and_an_activation_join_their_product(self):
        nodes = [
            node("MatMul", "x w", "p"),
            node("Add", "p b", "q"),
            node("Add", "x q", "r"),
            node("Relu", "r", "y"),
        ]
        ops = self.ops_of(nodes, w=noise(8, 8), b=noise(8))
        self.assertEqual((ops["fused_linear"], ops["add"], ops["relu"]), (1, 0, 0))
        for w, b in itertools.product(((8, 8), (2, 8, 8)), ((3, 1), (4, 1, 1, 8), (1, 1, 8))):
            self.ops_of(nodes, w=noise(*w), b=noise(*b))

    def test_a_batch_norm_joins_its_convolution(self):
        nodes = [
            node("Conv", "x w", "c", pads=[1, 1]),
            node("Add", "c b", "d"),
            node("BatchNormalization", "d gamma beta mean variance", "n", epsilon=0.25),
            node("Add", "n x", "r"),
            node("Clip", "r zero six", "y"),
        ]
        gamma, beta, mean, spread = noise(4, 3)
        stored = {"gamma": gamma, "beta": beta, "mean": mean, "variance": spread**2}
        ops = self.ops_of(nodes, w=noise(3, 3, 3), b=noise(1, 3, 1), **stored)
        self.assertEqual((ops["fused_convolution"], ops["batch_norm"], ops["relu6"]), (1, 0, 0))
        for shape in ((8,), (2, 3, 8), (1, 1, 1)):
            self.ops_of(nodes, w=noise(3, 3, 3), b=noise(*shape), **stored)

    def test_a_scale_and_a_shift_join_their_convolution(self):
        nodes = [node("Conv", "x w", "c"), node("Mul", "g c", "d"), node("Add", "d b", "y")]
        ops = self.ops_of(nodes, w=noise(4, 3, 1), g=noise(4, 1), b=noise(1, 4, 1))
        self.assertEqual((ops["fused_convolution"], ops["multiply"], ops["add"]), (1, 0, 0))
        for g, b in (((8,), (4, 1)), ((4, 1), (2, 4, 8))):
            self.ops_of(nodes, w=noise(4, 3, 1), g=noise(*g), b=noise(*b))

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

    def test_what_follows_from_weights_alone_is_kept_until_one_changes(self):
        nodes = [node("Mul", "weight bias", "a"), node("Sin", "a", "b"), node("Add", "x b", "y")]
        x, (w, v, other) = FEEDS["x"], noise(3, 3, 8)
        model = loaded(model_of(nodes, FEEDS, stored={"weight": w, "bias": v}))
        for _ in range(3):
            self.assert_same(model.run([x]), [x + np.sin(w * v)])
        ops = ops_run_by(lambda: model.run([x]))
        self.assertEqual((ops["sin"], ops["multiply"], ops["add"]), (0, 0, 1))
        run("add", model.parameter("bias"), 1.0, flags=IN_PLACE)
        for _ in range(3):
            self.assert_same(model.run([x]), [x + np.sin(w * (v + 1))])
        model.set_parameter("weight", other)
        for _ in range(3):
            self.assert_same(model.run([x]), [x + np.sin(other * (v + 1))])
        weight = model.parameter("weight").requiring_grad()
        model.run_arrays([from_numpy(x)], RECORD)[0].backward()
        self.assert_same([to_numpy(weight.grad())], [2 * (v + 1) * np.cos(other * (v + 1))])

    def test_mixed_precision_leaves_no_trace_in_the_plan_or_the_dtype_of_an_output(self):
        nodes = [node("MatMul", "weight weight", "square"), node("MatMul", "x square", "y")]
        x, w = FEEDS["x"], noise(8, 8)
        model = loaded(model_of(nodes, FEEDS, stored={"weight": w}))
        exact = x.astype(np.float64) @ w @ w
        for _ in range(3):
            (y,) = model.run([x], MIXED)
            self.assertEqual(y.dtype, np.float32)
            error = np.abs(y - exact).max() / np.abs(exact).max()
            self.assertTrue(1e-4 < error < 2e-2, error)
        self.assert_same(model.run([x]), [exact.astype(np.float32)])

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
