"""Models on the simulated GPU. Each kernel is compiled first, so only a slice of them runs."""

import os
import unittest

import numpy as np

from binding import GPU, RECORD, switch
from devices import SIM
from node_cases import all_cases, outcome_of
from onnx_models import ModelTest, by_runtime, loaded, longs, model_of, node, noise, ops_run_by
from tenon_model import from_numpy, to_numpy

STEP = int(os.environ.get("TENON_TEST_NODE_STEP", "100"))


@unittest.skipUnless(SIM, "there is no simulated GPU")
class GpuTest(ModelTest):
    def test_node_tests_that_pass_on_the_cpu(self):
        for case in all_cases()[::STEP]:
            if case.is_core and outcome_of(case) == "passes":
                with self.subTest(case.name):
                    self.assertIsNone(case.refusal(GPU))

    def test_shape_arithmetic_stays_on_the_host(self):
        nodes = [
            node("Shape", "x", "shape"),
            node("Mul", "shape factors", "scaled"),
            node("Reshape", "x scaled", "flat"),
            node("MatMul", "flat w", "y"),
        ]
        feeds, weight = {"x": noise(1, 6)}, noise(6, 2)
        model = model_of(nodes, feeds, stored={"factors": longs(-1, 1), "w": weight})
        ours, x = loaded(model, GPU), from_numpy(feeds["x"], GPU)
        w = ours.parameter("w").requiring_grad()
        with switch("verify"):
            (y,) = ours.run_arrays([x], RECORD)
        self.assertEqual(y.info().device, GPU)
        self.assert_same([to_numpy(y)], by_runtime(model, feeds))
        y.backward(from_numpy(np.ones((1, 2), np.float32), GPU))
        self.assert_same([to_numpy(w.grad())], [feeds["x"].T.repeat(2, 1)])
        self.assertEqual(ops_run_by(lambda: ours.run_arrays([x]))["to_device"], 0)
