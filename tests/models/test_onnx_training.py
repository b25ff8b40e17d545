"""Which of an ONNX file's tensors train, their gradients, and saving what was learnt."""

from concurrent.futures import ThreadPoolExecutor
from ctypes import byref, c_uint64

import numpy as np
import onnx
from onnx import numpy_helper

from binding import ARGUMENT, IN_PLACE, RECORD, STATE, call, check, run, tenon
from onnx_models import ModelTest, by_runtime, loaded, longs, model_of, node, noise
from tenon_model import STATISTIC, TRAINING, WEIGHT, from_numpy, to_numpy

FEEDS = {"x": noise(4, 3)}
X = FEEDS["x"]


def tied(weight, bias):
    """x w w' + bias, where the one weight also stands behind a Transpose."""
    nodes = [
        node("MatMul", "x w", "hidden"),
        node("Transpose", "w", "turned"),
        node("MatMul", "hidden turned", "product"),
        node("Constant", "", "b", value=numpy_helper.from_array(bias)),
        node("Add", "product b", "y"),
    ]
    return model_of(nodes, FEEDS, stored={"w": weight})


class TrainingTest(ModelTest):
    def setUp(self):
        self.w, self.b = noise(3, 5), noise(3)
        self.model = loaded(tied(self.w, self.b))

    def test_constants_anchors_and_statistics_are_not_weights(self):
        nodes = [
            node("BatchNormalization", "x scale shift mean variance", "a"),
            node("Mul", "a norm.weight", "b"),
            node("Add", "b anchors", "c"),
            node("Mul", "c val_7", "d"),
            node("Pow", "d exponent", "e"),
            node("Reshape", "e sizes", "y"),
        ]
        names = "scale", "shift", "mean", "variance", "norm.weight", "anchors", "val_7"
        stored = {name: abs(noise(3)) for name in names}
        stored |= {"exponent": np.float32(2), "sizes": longs(-1)}
        model = loaded(model_of(nodes, FEEDS, stored=stored))
        self.assertEqual(
            {value.name: value.role for value in model.parameters},
            dict.fromkeys(("scale", "shift", "norm.weight"), WEIGHT)
            | dict.fromkeys(("mean", "variance"), STATISTIC),
        )
        model.run([X], RECORD | TRAINING)
        np.testing.assert_array_equal(to_numpy(model.parameter("mean")), stored["mean"])

    def test_the_weights_of_norms_are_known_by_their_places(self):
        nodes = [
            node("BatchNormalization", "x bn_scale bn_offset bn_mean bn_variance", "a"),
            node("Sqrt", "a", "root"),
            node("Div", "x root", "b"),
            node("Mul", "b val_0", "c"),
            node("Add", "val_1 c", "d"),
            node("Mul", "d weight_scale", "e"),
            node("Add", "e val_2", "y"),
        ]
        weights = "bn_scale", "bn_offset", "val_0", "val_1"
        others = "bn_mean", "bn_variance", "weight_scale", "val_2"
        model = loaded(model_of(nodes, FEEDS, stored={name: noise(3) for name in weights + others}))
        found = [value.name for value in model.parameters if value.role == WEIGHT]
        self.assertCountEqual(found, weights)

    def test_a_run_in_a_scope_is_recorded_and_freed(self):
        b, x, y = self.model.parameter("b").requiring_grad(), from_numpy(X), c_uint64()
        tenon.tn_scope_open.restype = c_uint64
        no_grad = 8
        for flags, status in [(no_grad, STATE), (0, 0)]:
            scope = c_uint64(tenon.tn_scope_open(flags))
            arrays = byref(x.handle), 1, byref(y), 1
            check(tenon.tn_scope_run_model(scope, self.model.handle, TRAINING, *arrays))
            self.assertEqual(tenon.tn_backward(y, c_uint64(), c_uint64(), 0), status)
            check(tenon.tn_scope_close(scope))
            self.assertNotEqual(tenon.tn_array_free(y), 0)
        self.assertEqual(b.grad().values(), [4, 4, 4])

    def test_gradients_reach_a_tied_weight_and_the_input(self):
        w, b = (self.model.parameter(name).requiring_grad() for name in "wb")
        x, seed = from_numpy(X).requiring_grad(), noise(4, 3)
        self.model.run_arrays([x], RECORD)[0].backward(from_numpy(seed))
        expected = [(X.T @ seed + seed.T @ X) @ self.w, seed.sum(0), seed @ self.w @ self.w.T]
        self.assert_same([to_numpy(each.grad()) for each in (w, b, x)], expected)

    def test_a_changed_weight_is_used_and_saved(self):
        self.model.run([X])
        run("multiply", self.model.parameter("w"), 2.0, flags=IN_PLACE)
        self.model.set_parameter("b", -self.b)
        expected = [4 * X @ self.w @ self.w.T - self.b]
        self.assert_same(self.model.run([X]), expected)
        path = self.scratch_folder() / "tuned.onnx"
        self.model.save(path)
        self.assertEqual(onnx.load(path), tied(2 * self.w, -self.b))

    def test_a_wrong_parameter_is_refused(self):
        self.assert_fails(ARGUMENT, lambda: self.model.parameter("v"), '"v"')
        self.assert_fails(ARGUMENT, lambda: self.model.set_parameter("w", noise(5)), "(3, 5)")

    def test_inner_values_become_outputs(self):
        part = self.model.select(["hidden"])
        self.assertEqual([value.name for value in part.parameters], ["w"])
        self.model.set_parameter("w", -self.w)
        self.assert_same(part.run([X]), [-X @ self.w])
        path = self.scratch_folder() / "part.onnx"
        part.save(path)
        self.assert_same(by_runtime(path, FEEDS), [-X @ self.w])
        self.assert_fails(ARGUMENT, lambda: self.model.select(["hiden"]), '"hiden"')

    def test_a_run_that_is_not_recorded_keeps_no_graph(self):
        self.model.parameter("w").requiring_grad()
        (y,) = self.model.run_arrays([from_numpy(X)])
        self.assert_fails(STATE, call("sum", y).backward, "nothing was recorded")

    def test_threads_share_a_model(self):
        inputs = [noise(size, 3) for size in range(1, 200)]
        with ThreadPoolExecutor(8) as pool:
            results = list(pool.map(lambda x: self.model.run([x])[0], inputs))
        self.assert_same(results, [x @ self.w @ self.w.T + self.b for x in inputs])
