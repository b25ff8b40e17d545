"""Exchanges arrays with PyTorch through DLPack, and holds Tenon's optimisers against PyTorch's."""

import unittest
from ctypes import byref, c_double, c_uint64

import torch  # type: ignore[import-not-found]

from binding import IN_PLACE, UNSUPPORTED, Array, TenonError, call, check, run, tenon
from tenon_dlpack import COPY, LEGACY, Offer, bytes_in_use, from_dlpack
from tenon_model import DTYPES

torch.set_num_threads(1)


def cube(dtype: torch.dtype = torch.float32) -> torch.Tensor:
    return (torch.arange(24).reshape(2, 3, 4) % 7).to(dtype)


def to_torch(array: Array, flags: int = 0) -> torch.Tensor:
    return torch.from_dlpack(Offer(array, flags))


def assert_same(actual: torch.Tensor, expected: torch.Tensor) -> None:
    torch.testing.assert_close(actual, expected, rtol=0, atol=0)


class ExchangeTest(unittest.TestCase):
    def test_every_dtype_and_layout_goes_there_and_back(self) -> None:
        for number, name in enumerate(DTYPES):
            x = cube(getattr(torch, name))
            views = [x, x.permute(2, 0, 1), x[1:, ::2], x[:, :1].expand(2, 5, 4), x[1, 1, 1], x[:0]]
            for view in views:
                for flags in (0, COPY, LEGACY):
                    with self.subTest(dtype=name, strides=view.stride(), flags=flags):
                        array = from_dlpack(view, flags)
                        self.assertEqual(array.info().dtype, number)
                        back = to_torch(array, flags)
                        assert_same(back, view)
                        if view.numel():
                            self.assertEqual(back.data_ptr() == view.data_ptr(), flags == 0)

    def test_results_arrive_in_any_layout(self) -> None:
        images = cube().repeat(2, 1, 1, 1).contiguous(memory_format=torch.channels_last)
        weight = cube()[:, :2, :2].repeat(3, 1, 1, 1)
        result = call("convolution", from_dlpack(images), from_dlpack(weight))
        expected = torch.nn.functional.conv2d(images, weight)
        assert_same(to_torch(result), expected)
        assert_same(to_torch(call("flip", result, [0, 3])), expected.flip(0, 3))
        halves = call("divide", from_dlpack(cube(torch.bfloat16)), 2)
        assert_same(to_torch(halves), cube(torch.bfloat16) / 2)

    def test_only_pytorchs_writes_cross_over(self) -> None:
        x = cube()
        array = from_dlpack(x)
        x += 1
        run("multiply", array, 2, flags=IN_PLACE)
        assert_same(x, cube() + 1)
        to_torch(array, COPY).zero_()
        assert_same(to_torch(array), (cube() + 1) * 2)
        # PyTorch takes no notice of the read-only mark, as the docs warn.
        to_torch(array).zero_()
        self.assertEqual(set(array.values()), {0})

    def test_the_memory_goes_with_its_last_user(self) -> None:
        before = bytes_in_use()
        row = to_torch(call("add", from_dlpack(cube()), 1))[1]
        self.assertGreater(bytes_in_use(), before)
        assert_same(row, cube()[1] + 1)
        del row
        self.assertEqual(bytes_in_use(), before)

    def test_a_dtype_that_tenon_lacks_is_refused(self) -> None:
        with self.assertRaises(TenonError) as caught:
            from_dlpack(cube(torch.float8_e4m3fn))
        self.assertEqual(caught.exception.status, UNSUPPORTED)


class OptimizerTest(unittest.TestCase):
    def test_fifty_steps_match(self) -> None:
        common = {"lr": 0.02, "weight_decay": 0.1}
        rules = {
            "sgd": lambda weights: torch.optim.SGD(weights, momentum=0.9, **common),
            "nag": lambda weights: torch.optim.SGD(weights, momentum=0.9, nesterov=True, **common),
            "adam": lambda weights: torch.optim.Adam(weights, **common),
            "adamw": lambda weights: torch.optim.AdamW(weights, **common),
        }
        for rule, make in rules.items():
            with self.subTest(rule):
                expected = cube(torch.float64).requires_grad_()
                theirs = make([expected])
                weight, ours = from_dlpack(cube(torch.float64)), c_uint64()
                check(
                    tenon.tn_optimizer_create(rule.encode(), byref(weight.handle), 1, byref(ours))
                )
                settings = {b"learning_rate": 0.02, b"weight_decay": 0.1}
                if rule in ("sgd", "nag"):
                    settings[b"momentum"] = 0.9
                for name, value in settings.items():
                    check(tenon.tn_optimizer_set(ours, name, c_double(value)))
                for _ in range(50):
                    theirs.zero_grad()
                    expected.sin().sum().backward()
                    theirs.step()
                    loss = call("sum", call("sin", weight))
                    check(tenon.tn_optimizer_minimize(ours, loss.handle))
                check(tenon.tn_optimizer_free(ours))
                torch.testing.assert_close(to_torch(weight), expected.detach(), rtol=0, atol=1e-12)


if __name__ == "__main__":
    unittest.main()
