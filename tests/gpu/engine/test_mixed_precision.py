"""Training under mixed precision, on cards with and without bfloat16."""

import math
import unittest
from ctypes import byref, c_double, c_uint64

import binding as tn
from binding import CPU, GPU, call, check, tenon
from engine import Engine, Simulator
from stage import Stage

CARDS = {"7.5": tn.FLOAT16, "8.0": tn.BFLOAT16}
BATCH = 4
WAITS_AND_READS = ("synchronizations", "cuMemcpyDtoHAsync_v2")


class LeNet:
    """A narrow LeNet that learns one batch by heart."""

    def __init__(self, device: int, *, is_mixed: bool) -> None:
        self.flags = tn.RECORD | (tn.MIXED if is_mixed else 0)
        self.weights = []
        for shape in [(4, 1, 5, 5), (8, 4, 5, 5), (16, 128), (10, 16)]:
            self.weights.append(tn.noise(device, *shape, scale=math.prod(shape[1:]) ** -0.5))
            self.weights.append(tn.noise(device, shape[0], scale=0.1))
        self.images = tn.noise(device, BATCH, 1, 28, 28)
        self.labels = tn.array(range(BATCH), device, dtype=tn.INT64)
        self.optimizer = c_uint64()
        handles = (c_uint64 * len(self.weights))(*(weight.handle for weight in self.weights))
        check(tenon.tn_optimizer_create(b"sgd", handles, len(handles), byref(self.optimizer)))
        settings = {"learning_rate": 0.03, "momentum": 0.9, "mixed_precision": float(is_mixed)}
        for name, value in settings.items():
            check(tenon.tn_optimizer_set(self.optimizer, name.encode(), c_double(value)))

    def op(self, name: str, *arguments: tn.Argument) -> tn.Array:
        return tn.invoke(name, arguments, self.flags, 1)[0]

    def scores(self) -> tn.Array:
        x, weights = self.images, self.weights
        for layer in (weights[0:2], weights[2:4]):
            x = self.op("max_pool", self.op("tanh", self.op("convolution", x, *layer)), [2, 2])
        x = self.op("tanh", self.op("linear", self.op("reshape", x, [BATCH, -1]), *weights[4:6]))
        return self.op("linear", x, *weights[6:8])

    def step(self, factor: float = 1) -> tn.Array:
        loss = self.op("cross_entropy", self.scores(), self.labels)
        magnified = self.op("multiply", loss, float(factor))
        check(tenon.tn_optimizer_minimize(self.optimizer, magnified.handle))
        return loss

    def losses(self, steps: int) -> list[float]:
        return [self.step().values()[0] for _ in range(steps)]

    def values(self) -> list[list[float]]:
        return [weight.values() for weight in self.weights]


class MixedPrecisionTest(Stage):
    def setUp(self) -> None:
        super().setUp()
        self.install("cuda12", "cudnn9-cuda12")

    def test_each_card_gets_its_dtype_and_follows_the_losses_of_float32(self) -> None:
        for card, dtype in CARDS.items():

            def program(_: Engine, dtype: int = dtype) -> None:
                expected = LeNet(CPU, is_mixed=False).losses(12)
                self.assertLess(expected[-1], expected[0] / 2)
                network = LeNet(GPU, is_mixed=True)
                self.assertEqual(network.scores().info().dtype, dtype)
                # Two roundings of a loss near 2.
                bound = 2**-8 if dtype == tn.FLOAT16 else 2**-5
                for actual, wanted in zip(network.losses(12), expected, strict=True):
                    self.assertAlmostEqual(actual, wanted, delta=bound)
                self.assertEqual({weight.info().dtype for weight in network.weights}, {tn.FLOAT32})

            with self.subTest(card):
                self.assertEqual(self.inside(program, TENON_SIM_GPUS=card), "")

    def test_an_overflow_skips_its_step_and_no_step_waits(self) -> None:
        def program(_: Engine) -> None:
            network = LeNet(GPU, is_mixed=True)
            network.losses(2)

            def changed_weights(factor: float) -> list[bool]:
                before = network.values()
                counts = [Simulator().count(name) for name in WAITS_AND_READS]
                network.step(factor)
                self.assertEqual([Simulator().count(name) for name in WAITS_AND_READS], counts)
                return [old != new for old, new in zip(before, network.values(), strict=True)]

            # The loss is still finite, but its float16 gradients are not.
            self.assertEqual(changed_weights(1e6), [False] * 8)
            self.assertEqual(changed_weights(1), [True] * 8)
            self.assertTrue(math.isfinite(network.losses(1)[0]))

        self.assertEqual(self.inside(program, TENON_SIM_GPUS="7.5"), "")

    def test_verify_mode_accepts_good_steps_and_overflows(self) -> None:
        def program(_: Engine) -> None:
            network = LeNet(GPU, is_mixed=True)
            first, second = network.losses(2)
            self.assertLess(second, first)
            network.step(1e6)

        for card in CARDS:
            with self.subTest(card):
                self.assertEqual(self.inside(program, TENON_SIM_GPUS=card, TENON_VERIFY=1), "")

    def overflows(self, gradients: list[tn.Array]) -> bool:
        scale, steps = tn.array([8], GPU, []), tn.array([0], GPU, [], tn.INT64)
        return bool(tn.invoke("update_loss_scale", [scale, steps, gradients], 0, 1)[0].values()[0])

    def test_an_overflow_is_found_anywhere_in_few_launches(self) -> None:
        def program(engine: Engine) -> None:
            size = 2 * 8192 + 7
            fine = [engine.ones([3]) for _ in range(200)]
            self.assertFalse(self.overflows(fine[:1]))
            before = Simulator().count("kernel find_overflow")
            self.assertFalse(self.overflows([*fine, engine.ones([size])]))
            self.assertEqual(Simulator().count("kernel find_overflow") - before, 2)
            for place, position in [(0, 0), (159, 8191), (160, 8192), (200, size - 1)]:
                for dtype, value in [(tn.FLOAT32, math.nan), (tn.FLOAT16, -math.inf)]:
                    values = [value if i == position else 1 for i in range(size)]
                    planted = tn.array(values, GPU, dtype=dtype)
                    self.assertTrue(self.overflows([*fine[:place], planted, *fine[place:]]))

        self.assertEqual(self.inside(program, TENON_GPU_MEMORY_CACHE=0), "")

    def test_verify_mode_notices_a_missed_overflow(self) -> None:
        def program(engine: Engine) -> None:
            planted = call("multiply", engine.ones([3]), math.inf)
            Simulator().fault("wrong_kernel=find_overflow")
            with tn.switch("verify"), self.failing(tn.DEVICE_FAILURE, "update_loss_scale", "CPU"):
                self.overflows([planted])

        self.inside(program)


if __name__ == "__main__":
    unittest.main()
