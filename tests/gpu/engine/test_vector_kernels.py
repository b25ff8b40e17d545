"""The kernels that read 16 bytes at a time, on shapes that the op table's are too small or odd for.

Each test also shows that the kernel which it is about has run. Answers come from plain loops.
"""

import itertools
import math
import operator
import random
import unittest
from collections.abc import Iterator, Sequence

import binding as tn
from binding import GPU, call
from kernel_stage import KernelStage

EPSILONS = {tn.FLOAT32: 2**-23, tn.FLOAT16: 2**-10}


def whole_numbers(shape: Sequence[int], most: int = 9) -> list[int]:
    draw = random.Random(str((shape, most)))
    return [draw.randint(-most, most) for _ in range(math.prod(shape))]


def indices(shape: Sequence[int]) -> Iterator[tuple[int, ...]]:
    return itertools.product(*map(range, shape))


def images(values: Sequence[float], shape: list[int], dtype: int, *, last: bool) -> tn.Array:
    """With the channels last in memory, if asked."""
    if not last:
        return tn.array(values, GPU, shape, dtype)
    count, channels, height, width = shape
    moved = [
        values[((n * channels + c) * height + h) * width + w]
        for n, h, w, c in indices([count, height, width, channels])
    ]
    stored = tn.array(moved, GPU, [count, height, width, channels], dtype)
    return call("transpose", stored, [0, 3, 1, 2])


class VectorKernelTest(KernelStage):
    def assert_near(self, array: tn.Array, expected: Sequence[float], scale: float = 0) -> None:
        """Within four roundings of a value, or of `scale` where terms can cancel."""
        epsilon = EPSILONS[array.info().dtype]
        for place, (got, wanted) in enumerate(zip(array.values(), expected, strict=True)):
            bound = 4 * epsilon * max(abs(wanted), scale)
            self.assertTrue(abs(got - wanted) <= bound, f"at {place}: {got} for {wanted}")

    def test_formulas_and_copies_over_broadcasts_and_permutations(self) -> None:
        def program() -> None:
            shape = [5, 7, 31, 64]
            values = whole_numbers(shape)
            for dtype in EPSILONS:
                x = tn.array(values, GPU, shape, dtype)
                for axis in (1, 3):
                    sizes = [shape[axis]] + [1] * (3 - axis)
                    bias = whole_numbers(sizes)
                    with self.running("map_vectors"):
                        y = call("subtract", x, tn.array(bias, GPU, sizes, dtype))
                    places = zip(values, indices(shape), strict=True)
                    self.assertTrue(y.values() == [v - bias[at[axis]] for v, at in places])
                with self.running("map_vectors"):
                    y = call("subtract", x, call("flip", x))
                self.assertTrue(y.values() == list(map(operator.sub, values, values[::-1])))
                swapped = [
                    values[((a * 7 + b) * 31 + c) * 64 + d]
                    for a, c, b, d in indices([5, 31, 7, 64])
                ]
                with self.running("copy_vectors"):
                    self.assertTrue(call("transpose", x, [0, 2, 1, 3]).values() == swapped)
                with self.running("copy_elements"):
                    self.assertTrue(call("flip", x).values() == values[::-1])

        self.strictly(program)

    def test_sums_along_and_across_lines(self) -> None:
        def program() -> None:
            shape = [45, 8, 23, 8]
            values = whole_numbers(shape, 3)
            sums = [0] * 8
            for value, at in zip(values, indices(shape), strict=True):
                sums[at[1]] += value
            for dtype, last in itertools.product(EPSILONS, (False, True)):
                x = images(values, shape, dtype, last=last)
                with self.running("sum_lines"):
                    self.assertEqual(call("sum", x, [0, 2, 3]).values(), sums)
                with self.running("sum_pieces"):
                    self.assertEqual(call("sum", x).values(), [sum(sums)])

        self.strictly(program)

    def test_batch_norm_in_both_layouts(self) -> None:
        shape, plane = [9, 8, 57, 8], 57 * 8
        values = [100 + value for value in whole_numbers(shape)]
        seeds, gammas = whole_numbers(shape, 4), [1 + channel / 8 for channel in range(8)]
        y, grad = [0.0] * len(values), [0.0] * len(values)
        for channel, gamma in enumerate(gammas):
            places = [i for i in range(len(values)) if i // plane % 8 == channel]
            mean = sum(values[i] for i in places) / len(places)
            deviation = math.sqrt(sum((values[i] - mean) ** 2 for i in places) / len(places) + 1e-5)
            plain = {i: (values[i] - mean) / deviation for i in places}
            shift = sum(seeds[i] for i in places) / len(places)
            slope = sum(seeds[i] * plain[i] for i in places) / len(places)
            for i in places:
                y[i] = gamma * plain[i]
                grad[i] = gamma / deviation * (seeds[i] - shift - slope * plain[i])

        def program() -> None:
            for dtype, last in itertools.product(EPSILONS, (False, True)):
                x = images(values, shape, dtype, last=last)
                leaf = call("copy", x).requiring_grad()
                gamma = tn.array(gammas, GPU, dtype=dtype)
                seed = images(seeds, shape, dtype, last=last)
                # Only vectors across channels leave so short a line to a second kernel.
                with self.running(*(["moments_pieces", "gradient_sums_pieces"] if last else [])):
                    result = call("batch_norm_train", leaf, None, None, gamma)
                    result.backward(seed)
                # The mean, which is rounded to float32, is twenty deviations large.
                self.assert_near(result, y, 20 if dtype == tn.FLOAT32 else 0.01)
                self.assert_near(leaf.grad(), grad, 1)

        self.strictly(program)

    def test_softmax_over_rows_of_each_length(self) -> None:
        def check_rows(op: str, length: int, dtype: int) -> None:
            shape = [11, length]
            values = [value / 8 for value in whole_numbers(shape)]
            seeds = whole_numbers(shape, 2)
            x = tn.array(values, GPU, shape, dtype).requiring_grad()
            with self.running("softmax_rows_forward", "softmax_rows_backward"):
                result = call(op, x)
                result.backward(tn.array(seeds, GPU, shape, dtype))
            y, grad, scale = [], [], 0.0
            for start in range(0, len(values), length):
                row, seed = values[start : start + length], seeds[start : start + length]
                total = sum(map(math.exp, row))
                shares = [math.exp(value) / total for value in row]
                pairs = list(zip(shares, seed, strict=True))
                mean, whole = sum(share * own for share, own in pairs), sum(seed)
                if op == "softmax":
                    y += shares
                    grad += [share * (own - mean) for share, own in pairs]
                    scale = max(scale, 4 * max(shares))
                else:
                    y += map(math.log, shares)
                    grad += [own - share * whole for share, own in pairs]
                    scale = 2
            self.assert_near(result, y)
            self.assert_near(x.grad(), grad, scale)

        def program() -> None:
            for op in ("softmax", "log_softmax"):
                for length in (32, 260, 1024):
                    check_rows(op, length, tn.FLOAT32)
                check_rows(op, 264, tn.FLOAT16)
            rows = [[math.nan] + [0] * 31, [-math.inf] * 31 + [5], [math.inf] + [0] * 31]
            special = call("softmax", tn.array(list(itertools.chain(*rows)), GPU, [3, 32])).values()
            self.assertEqual(special[32:64], [0] * 31 + [1])
            self.assertTrue(all(map(math.isnan, special[:32] + special[64:])))

        self.strictly(program)

    def test_max_pooling_gives_each_gradient_to_the_first_maximum(self) -> None:
        shape = [3, 8, 9, 6]
        values: list[float] = list(whole_numbers(shape, 2))
        values[:54] = [-math.inf] * 54
        values[100] = values[101] = math.nan

        def solve(window: list[int], stride: list[int], pad: int) -> list[int]:
            """The place of each window's winner."""
            sizes = [(shape[2 + a] + 2 * pad - window[a]) // stride[a] + 1 for a in (0, 1)]
            winners = []
            for plane, row, column in indices([24, *sizes]):
                taps = (
                    (row * stride[0] - pad + down, column * stride[1] - pad + across)
                    for down, across in indices(window)
                )
                places = [(plane * 9 + h) * 6 + w for h, w in taps if 0 <= h < 9 and 0 <= w < 6]
                nans = [place for place in places if math.isnan(values[place])]
                winners.append(nans[0] if nans else max(places, key=values.__getitem__))
            return winners

        def program() -> None:
            windows = [([3, 3], [2, 2], 1), ([2, 3], [1, 3], 0), ([2, 2], [3, 2], 1)]
            for geometry, dtype, last in itertools.product(windows, EPSILONS, (False, True)):
                winners = solve(*geometry)
                seeds, grad = whole_numbers([len(winners)]), [0] * len(values)
                for place, seed in zip(winners, seeds, strict=True):
                    grad[place] += seed
                x = call("copy", images(values, shape, dtype, last=last)).requiring_grad()
                with self.running("max_pool_forward", "max_pool_backward"):
                    y = call("max_pool", x, *geometry)
                    y.backward(tn.array(seeds, GPU, y.info().shape[:4], dtype))
                self.assertEqual(str(y.values()), str([float(values[i]) for i in winners]))
                self.assertEqual(x.grad().values(), grad)

        self.strictly(program)


if __name__ == "__main__":
    unittest.main()
