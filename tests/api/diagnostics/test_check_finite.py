"""The "check_finite" switch, on the CPU and the simulated GPU."""

import math
import unittest
from collections.abc import Iterator
from contextlib import contextmanager

from binding import (
    CPU,
    FLOAT16,
    GPU,
    GRAD_ADD,
    IN_PLACE,
    STATE,
    TenonError,
    array,
    call,
    of_dtype,
    on_device,
    run,
    switch,
)
from devices import SIM


class OnTheCpu(unittest.TestCase):
    device = CPU

    @contextmanager
    def stops(self, *fragments: str) -> Iterator[None]:
        with switch("check_finite"), self.assertRaises(TenonError) as caught:
            yield
        self.assertEqual(caught.exception.status, STATE, caught.exception)
        for fragment in fragments:
            self.assertIn(fragment, str(caught.exception))

    def test_an_op_is_named_with_its_shapes_and_counts(self) -> None:
        x = array([0, 1, 0, -2, 0, 0], self.device, (2, 3))
        with self.stops("divide: ", "4 NaN and 2 infinite of 6", "a=float32 (2, 3)"):
            call("divide", x, 0)
        self.assertEqual(x.values(), [0, 1, 0, -2, 0, 0])
        self.assertEqual(call("divide", x, 0).values()[1], math.inf)

    def test_an_op_in_place(self) -> None:
        with self.stops("multiply: ", "0 NaN and 1 infinite of 2"):
            run("multiply", array([1, 3e38], self.device), 2, flags=IN_PLACE)

    def test_a_cast_that_overflows(self) -> None:
        with self.stops("astype: ", "float16 (2)"):
            call("astype", array([1, 1e5], self.device), of_dtype(FLOAT16))

    def test_an_update_names_what_it_spoilt(self) -> None:
        weight, grad = array([1, 1], self.device), array([1, 1e30], self.device)
        with self.stops("sgd_update: ", "weight, float32 (2)", "1 infinite"):
            run("sgd_update", weight, grad, None, 1e10)

    def test_a_gradient_names_its_op(self) -> None:
        root = call("sqrt", array([4, 0], self.device).requiring_grad())
        with self.stops("the gradient of sqrt: ", "0 NaN and 1 infinite of 2", "grad=float32 (2)"):
            root.backward()

    def test_gradients_that_overflow_as_they_add_up(self) -> None:
        x = array([1], self.device).requiring_grad()
        huge = array([3e38], self.device)
        with self.stops("the gradient of add: "):
            call("add", x, x).backward(huge)
        call("add", x, 1).backward(huge)
        with self.stops("an accumulated gradient"):
            call("add", x, 1).backward(huge, GRAD_ADD)

    def test_an_op_that_is_asked_for_one_or_given_one_is_not_at_fault(self) -> None:
        x = array([1, 2], self.device).requiring_grad()
        with switch("check_finite"):
            mask = call("full", [2], -math.inf, None, on_device(self.device))
            self.assertEqual(call("add", x, math.inf).values(), [math.inf] * 2)
            call("multiply", call("multiply", x, 2), mask).backward()
        self.assertEqual(x.grad().values(), [-math.inf] * 2)

    def test_large_and_empty_arrays_pass(self) -> None:
        with switch("check_finite"):
            self.assertGreater(
                call("multiply", array([3e38] * 2, self.device), 1).values()[0], 2e38
            )
            self.assertEqual(call("multiply", array([], self.device), 2).values(), [])


@unittest.skipUnless(SIM, "this build has no simulated GPU")
class OnTheGpu(OnTheCpu):
    device = GPU
