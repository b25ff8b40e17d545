"""Forms that ONNX's node tests leave out: older opsets, other dtypes and control flow."""

import itertools

import numpy as np
from onnx import TensorProto

from binding import ARGUMENT
from onnx_models import (
    ModelTest,
    by_tenon,
    floats,
    graph_of,
    loaded,
    longs,
    model_of,
    node,
    noise,
    one_node,
)

X = noise(2, 3, 4)


class OldOpsetsTest(ModelTest):
    def test_axes_and_bounds_were_attributes(self):
        self.check("Squeeze", 11, noise(2, 1, 3, 1), axes=[-1])
        self.check("Squeeze", 7, noise(2, 1, 3, 1))
        self.check("Unsqueeze", 11, X, axes=[-1, 0])
        self.check("Slice", 9, X, starts=[1, -3], ends=[9, -1], axes=[0, 2])
        self.check("Split", 11, X, outputs=2, axis=2, split=[1, 3])
        self.check("Split", 7, X, outputs=3, axis=1)
        self.check("Clip", 7, X, min=-0.5, max=0.25)
        self.check("Clip", 7, X, max=0.25)
        self.check("Pad", 7, X, pads=[0, 1, 2, 1, 0, -1], value=1.5)
        self.check("Pad", 7, X, pads=[0, 1, 2, 0, 1, 3], mode="reflect")
        self.check("TopK", 9, X, outputs=2, k=2)
        self.check("Scatter", 9, X, np.zeros((1, 3, 4), np.int64), noise(1, 3, 4))
        self.check("Dropout", 7, X, ratio=0.5)

    def test_reductions(self):
        for name in ("Sum", "Mean", "Max", "Min", "Prod", "L1", "L2", "SumSquare", "LogSumExp"):
            self.check(f"Reduce{name}", 11, X, axes=[0, -1], keepdims=0)
            self.check(f"Reduce{name}", 7, X)

    def test_softmax_flattened_from_its_axis(self):
        for name, opset in itertools.product(("Softmax", "LogSoftmax", "Hardmax"), (7, 11)):
            self.check(name, opset, X)
            self.check(name, opset, X, axis=0)

    def test_normalization(self):
        statistics = noise(3), noise(3), noise(3), abs(noise(3))
        for opset in (7, 9, 14):
            self.check("BatchNormalization", opset, X, *statistics, epsilon=1e-2)
        self.check("BatchNormalization", 9, noise(5, 3), *statistics)
        self.check("InstanceNormalization", 7, X, noise(3), noise(3))
        self.check("GroupNormalization", 21, noise(2, 4, 3), noise(4), noise(4), num_groups=2)
        self.check("MeanVarianceNormalization", 9, noise(2, 3, 4, 5))


class DtypesTest(ModelTest):
    def test_integers_keep_their_dtype(self):
        for dtype in (np.int32, np.int64):
            a, b = np.array([[-7, 7], [8, -9]], dtype), np.array([2, -3], dtype)
            for name in ("Add", "Sub", "Mul", "Div", "Mod", "Max", "Min", "Less", "Equal"):
                self.check(name, 17, a, b)
            for name in ("Neg", "Abs", "Sign", "ReduceSum", "ReduceMean", "ReduceProd", "ReduceL2"):
                self.check(name, 17, a)
            self.check("MatMul", 17, a, a)
            self.check("CumSum", 17, a, np.int64(1), exclusive=1, reverse=1)
            self.check("Pow", 17, a, np.float32(2))
            self.check("Clip", 17, a, dtype(-8), dtype(7))

    def test_large_integers_stay_exact(self):
        large = longs(2**62 + 1, -(2**62) - 3)
        self.check("Div", 17, large, longs(3))
        self.check("Max", 17, large, large - 1)
        self.check("Range", 17, np.int64(2**60), np.int64(2**60 + 3), np.int64(1))
        self.check("Pad", 17, large, longs(1, 1), large[0])

    def test_casts(self):
        for to in ("BOOL", "INT32", "INT64", "FLOAT16", "DOUBLE"):
            self.check("Cast", 17, floats(-2.7, -0.0, 0.4, 3.5), to=getattr(TensorProto, to))


class ShapesTest(ModelTest):
    def test_indices_count_from_the_end(self):
        self.check("Gather", 13, X, longs(-1, 0, -3).reshape(3, 1), axis=-2)
        self.check("Gather", 13, X, np.int32(-1))
        self.check("GatherND", 13, X, np.array([[-1, 0], [0, -2]]))
        self.check("ScatterND", 13, X, np.array([[-1, 0], [0, -2]]), noise(2, 4))

    def test_slices_run_to_the_ends_of_int64(self):
        most = np.iinfo(np.int64).max
        self.check("Slice", 13, X, longs(-1), longs(-most), longs(2), longs(-1))
        self.check("Slice", 13, X, longs(most), longs(-most - 1), longs(1), longs(-2))
        self.check("Slice", 13, X, longs(1), longs(most), longs(1), longs(2**31))

    def test_empty_arrays(self):
        none = noise(0, 3)
        self.check("Concat", 13, none, noise(2, 3), axis=0)
        self.check("MatMul", 13, none, noise(3, 2))
        self.check("MatMul", 13, noise(2, 0), none)
        self.check("Softmax", 13, none)
        self.check("Gather", 13, X, longs())
        self.check("NonZero", 13, np.zeros((2, 2), bool))
        self.check("Expand", 13, noise(1, 3), longs(0, 1))

    def test_an_index_out_of_range_names_the_node(self):
        model, feeds = one_node("Gather", 13, [X, longs(2)], name="lookup")
        self.assert_fails(ARGUMENT, lambda: by_tenon(model, feeds), '"lookup" (Gather)', "2")


class LayersTest(ModelTest):
    def test_convolutions(self):
        x = noise(2, 4, 7, 6)
        for pad in ("SAME_UPPER", "SAME_LOWER", "VALID"):
            self.check("Conv", 11, x, noise(6, 2, 2, 3), group=2, auto_pad=pad, strides=[2, 1])
            self.check("ConvTranspose", 11, x, noise(4, 3, 3, 2), auto_pad=pad, strides=[2, 2])
        self.check("Conv", 11, x, noise(4, 1, 3, 3), noise(4), group=4, pads=[0, 2, 1, 0])
        self.check("Conv", 11, noise(1, 2, 9), noise(3, 2, 3), dilations=[2], pads=[5, 5])
        self.check("ConvTranspose", 11, x, noise(4, 1, 3, 3), noise(2), group=2, pads=[1, 0, 2, 1])

    def test_recurrent_layers(self):
        x, lengths = noise(4, 3, 2), np.array([4, 1, 3], np.int32)
        for (name, gates), way in itertools.product(
            (("RNN", 1), ("GRU", 3), ("LSTM", 4)), ("forward", "reverse", "bidirectional")
        ):
            ways, rows = 2 if way == "bidirectional" else 1, 5 * gates
            weights = noise(ways, rows, 2), noise(ways, rows, 5) / 2, noise(ways, 2 * rows)
            settings = {"hidden_size": 5, "direction": way, "outputs": 3 if gates == 4 else 2}
            self.check(name, 14, x, *weights, None, noise(ways, 3, 5), **settings)
            self.check(name, 7, x, *weights, lengths, **settings)
            self.check(name, 14, x, *weights, clip=0.5, **settings)
            if name == "GRU":
                self.check(name, 14, x, *weights, linear_before_reset=1, **settings)

    def test_random_draws_have_their_moments(self):
        def draws(operator, *inputs, **attributes):
            model, feeds = one_node(operator, 20, inputs, **attributes)
            ours = loaded(model)
            first, second = (ours.run(list(feeds.values()))[0] for _ in range(2))
            self.assertFalse(np.array_equal(first, second))
            return first

        count = 40_000
        normal = draws("RandomNormal", shape=[count], mean=3.0, scale=2.0)
        np.testing.assert_allclose([normal.mean(), normal.std()], [3, 2], atol=0.05)
        uniform = draws("RandomUniformLike", noise(count), low=1.0, high=3.0)
        np.testing.assert_allclose([uniform.min(), uniform.mean(), uniform.max()], [1, 2, 3], 0.02)
        chances = np.full(count, 0.2, np.float32)
        self.assertAlmostEqual(draws("Bernoulli", chances).mean(), 0.2, delta=0.01)
        dropped = draws("Dropout", np.ones(count, np.float32), np.float32(0.75), True)
        self.assertEqual(set(dropped), {0, 4})
        self.assertAlmostEqual(dropped.mean(), 1, delta=0.05)


class ControlFlowTest(ModelTest):
    def test_nested_branches_read_outer_values(self):
        def branch(condition, then, otherwise, output):
            return node("If", condition, output, then_branch=then, else_branch=otherwise)

        inner = branch(
            "second",
            graph_of([node("Mul", "doubled w", "a")], {}, "a", {"w": noise(3)}),
            graph_of([node("Neg", "doubled", "b")], {}, "b"),
            "c",
        )
        outer = branch(
            "first", graph_of([inner], {}, "c"), graph_of([node("Abs", "x", "d")], {}, "d"), "y"
        )
        for first, second in itertools.product((True, False), repeat=2):
            feeds = {"x": noise(3), "first": np.array(first), "second": np.array(second)}
            self.assert_runs(model_of([node("Add", "x x", "doubled"), outer], feeds), feeds)

    def test_a_loop_ends_by_its_count_or_its_condition(self):
        state = {"round": np.int64(0), "on": True, "sum": floats(0)}
        body = graph_of(
            [
                node("Add", "sum step", "next"),
                node("Less", "next limit", "again"),
                node("Neg", "next", "gathered"),
            ],
            state,
            "again next gathered",
        )
        loop = node("Loop", "most start x", "y all", body=body)
        for most, limit in ((3, 100), (100, 4)):
            feeds = {"x": floats(0), "step": floats(1.5), "limit": floats(limit)}
            feeds |= {"most": np.array(most), "start": np.array(True)}
            self.assert_runs(model_of([loop], feeds, "y all"), feeds)

    def test_sequences_work_inside_a_graph(self):
        nodes = [
            node("SplitToSequence", "x", "pieces", axis=1, keepdims=0),
            node("SequenceAt", "pieces last", "piece"),
            node("SequenceInsert", "pieces piece first", "longer"),
            node("SequenceErase", "longer", "shorter"),
            node("ConcatFromSequence", "shorter", "y", axis=-1, new_axis=1),
            node("SequenceLength", "longer", "length"),
        ]
        stored = {"last": np.int64(-1), "first": np.int64(0)}
        self.assert_runs(model_of(nodes, {"x": X}, "y length", stored), {"x": X})
