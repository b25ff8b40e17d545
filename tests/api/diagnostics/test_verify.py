"""The "verify" switch, on a simulated GPU that is made to go wrong."""

import functools
import itertools
import math
import os
import subprocess
import sys
import unittest
from collections.abc import Callable

from binding import (
    ARGUMENT,
    CPU,
    DEVICE_FAILURE,
    FLOAT16,
    GPU,
    IN_PLACE,
    INT64,
    Argument,
    Array,
    TenonError,
    array,
    call,
    noise,
    of_dtype,
    on_device,
    run,
    switch,
)
from devices import fault

# Each step has other data, as a skipped kernel would else find the right answer in a reused block.
SHIFTS = itertools.count(0.1, 0.1)


def network_loss(shift: float = 0, device: int = GPU) -> tuple[Array, list[Array]]:
    filters = noise(device, 16, 16, 3, 3, scale=0.1).requiring_grad()
    gamma = noise(device, 16, mean=1, scale=0.1).requiring_grad()
    weight = noise(device, 5, 64, scale=0.1).requiring_grad()
    y = call("convolution", noise(device, 3, 16, 6, 6, mean=shift), filters)
    y = call("batch_norm_train", y, array([0] * 16, device), array([1] * 16, device), gamma)
    y = call("reshape", call("max_pool", call("tanh", y), [2, 2]), [3, 64])
    y = call("log_softmax", call("linear", y, weight))
    labels = array([4, 0, 2], device, (3, 1), INT64)
    return call("mean", call("take_along_axis", y, labels, 1)), [filters, gamma, weight]


def train_one_step() -> None:
    loss, weights = network_loss(next(SHIFTS))
    loss.backward()
    for weight in weights:
        run("sgd_update", weight, weight.grad(), None, -0.01)


class Case(unittest.TestCase):
    def failure(self, faults: str, action: Callable[[], object]) -> str:
        with fault(faults), switch("verify"), self.assertRaises(TenonError) as caught:
            action()
        self.assertEqual(caught.exception.status, DEVICE_FAILURE, caught.exception)
        return str(caught.exception)


class WrongResults(Case):
    def test_one_wrong_element_is_located(self) -> None:
        y = array([0, 0, 0, 0, 5, 0], GPU, (2, 3))
        message = self.failure(
            "wrong_kernel=map_basic", lambda: run("multiply", y, 2, flags=IN_PLACE)
        )
        self.assertRegex(message, r"^multiply: .* disagrees with the CPU")
        self.assertIn("1 of 6 elements differ in the result, float32 (2, 3)", message)
        self.assertIn("the worst is at (1, 1): expected 10, actual 5", message)

    def test_each_broken_kernel_is_blamed_on_its_op(self) -> None:
        for faults, culprit in {
            "wrong_convolution": "convolution",
            "wrong_gemm": "linear",
            "wrong_kernel=moments": "batch_norm_train",
            "wrong_kernel=normalize_forward": "batch_norm_train",
            "wrong_kernel=map_vectors": "tanh",
            "wrong_kernel=pool_forward": "max_pool",
            "wrong_kernel=pool_backward": "the gradient of max_pool",
            "wrong_kernel=softmax_forward": "log_softmax",
            "wrong_kernel=index_gather": "take_along_axis",
            "wrong_kernel=reduce": "mean",
            "wrong_kernel=scatter": "the gradient of take_along_axis",
            "wrong_kernel=softmax_backward": "the gradient of log_softmax",
            "wrong_kernel=gradient_sums": "the gradient of batch_norm_train",
            "wrong_kernel=update_weights": "sgd_update",
        }.items():
            with self.subTest(faults):
                self.assertRegex(
                    self.failure(faults, train_one_step), f"^(tn_backward: )?{culprit}: gpu"
                )

    def test_a_gradient_is_named_though_the_switch_was_off_when_it_was_recorded(self) -> None:
        loss, _ = network_loss(next(SHIFTS))
        message = self.failure("wrong_kernel=normalize_backward", loss.backward)
        self.assertIn("the gradient of batch_norm_train: ", message)
        self.assertIn("in the gradient of x, float32 (3, 16, 4, 4)", message)

    def test_the_gradients_of_a_convolution_are_checked(self) -> None:
        loss, _ = network_loss(next(SHIFTS))
        self.assertIn(
            "the gradient of convolution", self.failure("wrong_convolution", loss.backward)
        )

    def test_a_tiny_update_that_is_skipped(self) -> None:
        weight, grad = array([1.0] * 8, GPU), array([1e-3] * 8, GPU)
        message = self.failure(
            "silent_kernels", lambda: run("sgd_update", weight, grad, None, 0.01)
        )
        self.assertIn("8 of 8 elements differ in the weight", message)

    def test_tf32_does_not_excuse_a_wrong_product(self) -> None:
        with switch("tf32"):
            self.assertIn("linear: ", self.failure("wrong_gemm", train_one_step))
            self.assertIn("convolution: ", self.failure("wrong_convolution", train_one_step))

    def test_nothing_is_checked_while_it_is_off(self) -> None:
        x = array([3, 4], GPU)
        with fault("silent_kernels"):
            run("multiply", x, 2, flags=IN_PLACE)
            self.assertEqual(x.values(), [3, 4])


class LateErrors(Case):
    def test_a_bad_index_fails_in_its_own_call(self) -> None:
        x = array([1, 2, 3], GPU)
        with switch("verify"), self.assertRaises(TenonError) as caught:
            call("take", x, array([7], GPU, dtype=INT64))
        self.assertEqual(caught.exception.status, ARGUMENT)
        self.assertRegex(str(caught.exception), "^take: index 7 is out of range")
        self.assertEqual(x.values(), [1, 2, 3])

    def test_a_sticky_fault_fails_in_its_own_call(self) -> None:
        program = (
            "from binding import *\nfrom devices import fault\n"
            "x = array([1, 2], GPU)\nwith fault('sticky'): call('tanh', x)\n"
        )
        result = subprocess.run(
            [sys.executable, "-B", "-c", program],
            env={**os.environ, "TENON_VERIFY": "1"},
            capture_output=True,
            text=True,
            check=False,
        )
        self.assertRegex(result.stderr, "TenonError: tanh: .*(700|ILLEGAL_ADDRESS)")


def gradients(device: int = GPU) -> list[float]:
    loss, weights = network_loss(device=device)
    loss.backward()
    return [element for weight in weights for element in weight.grad().values()]


class NoFalseAlarms(unittest.TestCase):
    def assert_passes(self, compute: Callable[[], list[float]]) -> list[float]:
        """Verifying raises no alarm and changes no bit."""
        with switch("verify"):
            verified = compute()
        self.assertEqual(repr(verified), repr(compute()))
        return verified

    def assert_near(self, actual: list[float], expected: list[float], share: float) -> None:
        allowed = share * max(map(abs, expected))
        for found, wanted in zip(actual, expected, strict=True):
            self.assertAlmostEqual(found, wanted, delta=allowed)

    def test_a_network_step_gives_the_same_bits_as_without(self) -> None:
        self.assert_near(self.assert_passes(gradients), gradients(CPU), 1e-4)
        with switch("verify"):
            train_one_step()

    def test_tf32_and_no_cudnn(self) -> None:
        with switch("tf32"):
            # TF32 keeps ten bits of each factor.
            self.assert_near(self.assert_passes(gradients), gradients(CPU), 2e-2)
        with switch("cudnn", False):
            self.assert_near(self.assert_passes(gradients), gradients(CPU), 1e-4)

    def test_sums_that_cancel(self) -> None:
        terms = noise(GPU, 2000, scale=1e6).values()
        x = array(terms + [-term for term in sorted(terms)], GPU)
        with switch("verify"):
            self.assertLess(abs(call("sum", x).values()[0]), 1e3)
            self.assertLess(abs(call("matmul", x, array([0.1] * 4000, GPU)).values()[0]), 1e2)

    def test_batch_norm_of_nearly_constant_channels(self) -> None:
        def result_and_gradient(scale: float) -> list[float]:
            x = noise(GPU, 50, 3, 7, mean=1000.1, scale=scale).requiring_grad()
            y = call("batch_norm_train", x)
            y.backward(noise(GPU, 50, 3, 7))
            return y.values() + x.grad().values()

        for scale in (0, 1e-3):
            elements = self.assert_passes(functools.partial(result_and_gradient, scale))
            self.assertTrue(all(map(math.isfinite, elements)))
            # Epsilon outweighs the variance, so its root is what the deviations are divided by.
            self.assertLess(max(map(abs, elements[: 50 * 3 * 7])), 0.1 + 6 * scale / 1e-5**0.5)

    def test_nan_infinity_overflow_and_16_bits(self) -> None:
        x = array([math.nan, math.inf, -math.inf, 3e38, 3e38, -3e38, 1e-44, 88.7], GPU, (4, 2))

        def passes(op: str, *arguments: Argument) -> list[float]:
            return self.assert_passes(lambda: call(op, *arguments).values())

        self.assertEqual(passes("exp", x)[1:7], [math.inf, 0, math.inf, math.inf, 0, 1])
        self.assertEqual(passes("tanh", x)[1:6], [1, -1, 1, 1, -1])
        for op in ("sum", "prod", "max", "softmax", "log_softmax"):
            self.assertTrue(math.isnan(passes(op, x)[0]), op)
        # The order of the terms decides whether this one overflows.
        self.assertGreater(passes("sum", call("slice", call("reshape", x, [8]), 3, 6))[0], 2.9e38)
        self.assertTrue(math.isnan(passes("matmul", x, call("transpose", x))[0]))
        halves = call("astype", noise(GPU, 99, scale=12), of_dtype(FLOAT16))
        overflows = [value > math.log(65520) for value in halves.values()]
        self.assertIn(True, overflows)
        self.assertEqual(list(map(math.isinf, passes("exp", halves))), overflows)
        with switch("verify"):
            draws = call("random_normal", [999], 5.0, 2.0, None, on_device(GPU)).values()
        self.assertAlmostEqual(sum(draws) / len(draws), 5, delta=0.4)
