"""What the op table cannot show of layer norm, attention and dropout on a GPU.

Attention over millions of scores is held against the CPU's kernel, which shares no code with it.
"""

import ctypes
import itertools
import math
import os
import random
import unittest
from collections.abc import Sequence

import binding as tn
from binding import CPU, GPU, call
from engine import Engine, Simulator
from kernel_stage import KernelStage

PEAK_BYTES = 1
FALSE, TRUE = tn.Tagged(4, 0), tn.Tagged(4, 1)
DEFAULT_GENERATOR = ctypes.c_uint64(1)


def eighths(*shape: int) -> list[float]:
    """Every floating dtype holds these exactly."""
    draw = random.Random(str(shape))
    return [draw.randint(-16, 16) / 8 for _ in range(math.prod(shape))]


def floats_of(array: tn.Array) -> list[float]:
    return call("astype", array, tn.of_dtype(tn.FLOAT64)).values()


def leaf(values: Sequence[float], device: int, shape: Sequence[int], dtype: int) -> tn.Array:
    return call("astype", tn.array(values, device, shape), tn.of_dtype(dtype)).requiring_grad()


def reseed() -> None:
    Engine().tn_generator_seed(DEFAULT_GENERATOR, ctypes.c_uint64(7))


def solve_layer_norm(
    x: list[float], gamma: list[float], beta: list[float], grad: list[float]
) -> list[list[float]]:
    """The result, and the gradients of x, gamma and beta."""
    length = len(gamma)
    y, of_x, of_gamma, of_beta = [], [], [0.0] * length, [0.0] * length
    for start in range(0, len(x), length):
        row, seeds = x[start : start + length], grad[start : start + length]
        mean = sum(row) / length
        root = math.sqrt(sum((v - mean) ** 2 for v in row) / length + 1e-5)
        standard = [(v - mean) / root for v in row]
        scaled = [seed * factor for seed, factor in zip(seeds, gamma, strict=True)]
        shift = sum(scaled) / length
        slope = sum(a * b for a, b in zip(scaled, standard, strict=True)) / length
        for i in range(length):
            y.append(standard[i] * gamma[i] + beta[i])
            of_x.append((scaled[i] - shift - standard[i] * slope) / root)
            of_gamma[i] += seeds[i] * standard[i]
            of_beta[i] += seeds[i]
    return [y, of_x, of_gamma, of_beta]


def attend(
    device: int, heads: tuple[int, int], steps: tuple[int, int], *settings: tn.Argument
) -> list[tn.Array]:
    """The result and three gradients, for heads interleaved as a projection leaves them."""
    shapes = [[2, steps[0], heads[0], 2], [2, steps[1], heads[1], 2], [2, steps[1], heads[1], 1]]
    leaves = [tn.noise(device, *shape).requiring_grad() for shape in shapes]
    mask = tn.noise(device, 2, 1, 1, steps[1])
    reseed()
    y = call("attention", *(call("transpose", x, [0, 2, 1, 3]) for x in leaves), mask, *settings)
    y.backward(tn.noise(device, 2, heads[0], steps[0], 1))
    return [y, *(x.grad() for x in leaves)]


class TransformerKernelTest(KernelStage):
    def assert_close(self, array: tn.Array, expected: Sequence[float]) -> None:
        """Within one rounding to its dtype, and 16 in float32 of the largest value."""
        epsilon = {tn.FLOAT16: 2**-11, tn.BFLOAT16: 2**-8}.get(array.info().dtype, 0)
        slack = 16 * 2**-23 * max(map(abs, expected))
        for place, (got, wanted) in enumerate(zip(floats_of(array), expected, strict=True)):
            bound = epsilon * abs(wanted) + slack
            self.assertTrue(abs(got - wanted) <= bound, f"at {place}: {got} for {wanted}")

    def test_layer_norm_reads_rows_and_weights_in_their_own_dtypes(self) -> None:
        def program() -> None:
            # Part of a warp, a warp, and blocks of two and eight warps. The last band is short.
            shapes = [(37, 24), (9, 768), (5, 1032), (2, 8192)]
            dtypes = [(tn.FLOAT32, tn.FLOAT32), (tn.BFLOAT16, tn.FLOAT32), (tn.FLOAT16, tn.FLOAT16)]
            for (rows, length), (dtype, of_weights) in itertools.product(shapes, dtypes):
                values, grad = eighths(rows, length), eighths(length, rows)
                vectors = [eighths(length), eighths(1, length)]
                x = leaf(values, GPU, [rows, length], dtype)
                gamma, beta = (leaf(vector, GPU, [length], of_weights) for vector in vectors)
                seed = leaf(grad, GPU, [rows, length], dtype)
                launches = Simulator().count("launches")
                with self.running("row_norm_forward", "row_norm_backward"):
                    arguments: list[tn.Argument] = [x, [length], gamma, beta]
                    (y,) = tn.invoke("layer_norm", arguments, tn.RECORD | tn.MIXED, 1)
                    y.backward(seed)
                # The third adds up the bands. The gradient of a 16-bit weight is then rounded.
                expected = 3 if of_weights == tn.FLOAT32 else 5
                self.assertEqual(Simulator().count("launches") - launches, expected)
                self.assertEqual(y.info().dtype, dtype)
                answers = solve_layer_norm(values, vectors[0], vectors[1], grad)
                found = [y, x.grad(), gamma.grad(), beta.grad()]
                for array, answer in zip(found, answers, strict=True):
                    self.assert_close(array, answer)

        self.strictly(program)

    def test_attention_in_blocks_of_heads_and_bands_of_queries(self) -> None:
        def program(engine: Engine) -> None:
            engine.tn_device_check(GPU)
            # Ten heads of keys make two blocks. Then bands cross from one query head to the next.
            for case, launches in [
                (((5, 5), (40, 10_500), FALSE, None, 0.25), 2),
                (((4, 2), (300, 309), TRUE, None, 0.25, -3), 3),
            ]:
                before = Simulator().count("kernel attend_backward")
                found = attend(GPU, *case)
                self.assertEqual(Simulator().count("kernel attend_backward") - before, launches)
                for array, answer in zip(found, attend(CPU, *case), strict=True):
                    self.assert_close(array, answer.values())

        self.assertEqual(self.inside(program, TENON_GPU_MEMORY_CACHE=0), "")

    def test_attention_never_holds_all_the_scores(self) -> None:
        def program(engine: Engine) -> None:
            engine.tn_device_check(GPU)
            steps = 16_384
            x = engine.ones([steps, 1]).requiring_grad()
            # Only the allocations matter here, so cuBLAS and the kernels are spared their work.
            Simulator().fault("silent_kernels,cublasSgemm_v2=0")
            engine.tn_memory_reset_peak(GPU)
            call("attention", x, x, x).backward()
            # The scores alone would take 1 GiB.
            self.assertLess(engine.memory(PEAK_BYTES), 80 << 20)

        self.inside(program)

    def test_16_bit_scores_are_made_on_tensor_cores(self) -> None:
        def program(_: Engine) -> None:
            shape = [2, 24, 8]
            x = leaf(eighths(*shape), GPU, shape, tn.BFLOAT16)
            call("attention", x, x, x)
            before = Simulator().count("cublasLtMatmul")
            y = call("attention", x, x, x)
            self.assertEqual(Simulator().count("cublasLtMatmul") - before, 1)
            wide = tn.array(eighths(*shape), CPU, shape, tn.FLOAT64)
            self.assert_close(y, call("attention", wide, wide, wide).values())

        self.assertEqual(self.inside(program), "")

    def test_dropout_gives_the_bits_of_its_composite(self) -> None:
        def results(_: Engine) -> None:
            values = [math.nan, -0.0, math.inf, *eighths(7 * 43 - 3)]
            for device, dtype in itertools.product((CPU, GPU), (tn.FLOAT32, tn.FLOAT16)):
                x = leaf(values, device, [7, 43], dtype)
                reseed()
                # The second call shows that the first has moved the generator as far.
                y = call("dropout", call("dropout", call("transpose", x), 0.3), 0.1)
                y.backward(tn.array(eighths(43, 7), device, [43, 7], dtype))
                os.write(2, f"{y.values()} {x.grad().values()}\n".encode())

        def fused(engine: Engine) -> None:
            results(engine)
            self.assertEqual(Simulator().count("kernel drop_elements"), 8)

        composite = self.inside(results, TENON_TEST_OPTIONAL_KERNELS=0)
        self.assertEqual(len(composite.splitlines()), 4)
        self.assertEqual(self.inside(fused, TENON_GPU_MEMORY_CACHE=0), composite)


if __name__ == "__main__":
    unittest.main()
