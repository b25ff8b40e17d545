"""MXNet's operators, against what the real MXNet gave."""

import unittest

import numpy as np

from binding import UNSUPPORTED, TenonError
from mxnet_cases import CASES, RECORDED, check_case, load, title_of
from tenon_model import TRAINING


def one_node(op, inputs=1, **settings):
    variables = [{"op": "null", "name": f"in{i}", "inputs": []} for i in range(inputs)]
    ports = [[i, 0, 0] for i in range(inputs)]
    node = {"op": op, "name": "node", "attrs": settings, "inputs": ports}
    return {"nodes": [*variables, node], "heads": [[inputs, 0, 0]]}


def is_offered(op):
    try:
        load(one_node(op))
    except TenonError as error:
        return error.status != UNSUPPORTED
    return True


class OperatorTest(unittest.TestCase):
    def test_each_case_gives_what_mxnet_gave(self):
        for index, case in enumerate(CASES):
            with self.subTest(f"{index}: {title_of(case)}"):
                check_case(case)

    def test_each_operator_that_is_offered_has_a_case(self):
        tested = {node["op"] for case in CASES for node in case["symbol"]["nodes"]}
        untested = [op for op in RECORDED["operators"] if op not in tested and is_offered(op)]
        self.assertEqual(untested, [])


class RandomTest(unittest.TestCase):
    """Draws cannot be MXNet's own, so these hold them to their distributions."""

    ONES = np.ones((100, 200), np.float32)

    def test_dropout_acts_in_training_or_always(self):
        for mode, flags in (("training", TRAINING), ("always", 0)):
            (y,) = load(one_node("Dropout", p="0.75", mode=mode)).run([self.ONES], flags)
            self.assertEqual(set(y.flat), {0, 4})
            self.assertAlmostEqual((y == 0).mean(), 0.75, delta=0.03)

    def test_dropout_draws_once_along_its_axes(self):
        (y,) = load(one_node("Dropout", axes="(0,)")).run([self.ONES], TRAINING)
        self.assertEqual(set(y.flat), {0, 2})
        self.assertTrue((y == y[0]).all())

    def test_rrelu_draws_its_slopes_in_training(self):
        model = load(one_node("LeakyReLU", act_type="rrelu", lower_bound="0.2", upper_bound="0.4"))
        (y,) = model.run([-self.ONES], TRAINING)
        np.testing.assert_allclose([y.min(), y.mean(), y.max()], [-0.4, -0.3, -0.2], atol=0.01)

    def test_each_run_draws_anew(self):
        model = load(one_node("_random_normal", 0, loc="3", scale="2", shape="(20000,)"))
        (first,), (second,) = model.run([]), model.run([])
        np.testing.assert_allclose([first.mean(), first.std()], [3, 2], atol=0.1)
        self.assertFalse(np.array_equal(first, second))
