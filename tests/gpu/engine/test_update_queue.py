"""Optimiser updates share launches, and no caller can tell. All values here are exact."""

import unittest
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import binding as tn
from binding import GPU, call
from engine import Engine, Simulator
from stage import Stage


def descend(weight: tn.Array, grad: tn.Array, rate: float, skip: tn.Array | None = None) -> None:
    tn.run("sgd_update", weight, grad, None, float(rate), 0.0, 0.0, 1.0, -1.0, skip)


def update_launches() -> int:
    return Simulator().count("kernel update_weights")


class UpdateQueueTest(Stage):
    def warmed(self, program: Callable[[Engine], None], **variables: object) -> None:
        """The first update of a kind is never queued."""

        def whole(engine: Engine) -> None:
            descend(engine.ones([1]), engine.ones([1]), 1)
            program(engine)
            self.assertEqual(Simulator().count("errors"), 0)

        self.install()
        self.assertEqual(self.inside(whole, **variables), "")

    def test_weights_share_launches_but_keep_their_own_settings(self) -> None:
        def program(_: Engine) -> None:
            sizes = [1, 5, 4096, 4097, 3 * 4096 + 2, 64, 0] * 10
            weights = [tn.array([0] * size, GPU) for size in sizes]
            grads = [tn.array(range(size), GPU) for size in sizes]
            flags = [tn.array([i % 3 == 0], GPU, [], tn.BOOL) for i in range(len(sizes))]
            before = update_launches()
            for i, weight in enumerate(weights):
                descend(weight, grads[i], i, flags[i])
            for i, weight in enumerate(weights):
                rate = 0 if i % 3 == 0 else i
                self.assertEqual(weight.values(), [-rate * j for j in range(sizes[i])])
            self.assertEqual(update_launches() - before, 2)

        self.warmed(program)
        self.warmed(program, TENON_GPU_MEMORY_CACHE=0, TENON_SIM_WARP_ORDER="reverse")

    def test_updates_that_depend_on_each_other_keep_their_order(self) -> None:
        def program(_: Engine) -> None:
            a, b, c = (tn.array([value], GPU) for value in (1, 10, 100))
            descend(a, b, 1)
            descend(b, c, 1)  # writes what the first reads
            descend(c, b, 1)  # reads what the second writes
            descend(c, a, 1)  # writes what the third writes
            self.assertEqual(a.values() + b.values() + c.values(), [-9, -90, 199])

        self.warmed(program, TENON_SIM_WARP_ORDER="reverse")

    def test_another_rule_or_dtype_gets_its_own_launch(self) -> None:
        def program(_: Engine) -> None:
            dtypes = [tn.FLOAT32, tn.FLOAT64, tn.FLOAT16] * 2
            weights = [tn.array([8], GPU, dtype=dtype) for dtype in dtypes]
            grads = [tn.array([1], GPU, dtype=dtype) for dtype in dtypes]
            moving, velocity = tn.array([8], GPU), tn.array([4], GPU)
            for weight, grad in zip(weights, grads, strict=True):
                descend(weight, grad, 2)
                tn.run("sgd_update", moving, grads[0], velocity, 2.0, 0.5)
            self.assertEqual([weight.values() for weight in weights], [[6]] * 6)
            self.assertEqual(moving.values(), [8 - 6 * 4])

        self.warmed(program)

    def test_arrays_may_be_freed_or_written_while_their_update_is_queued(self) -> None:
        def program(_: Engine) -> None:
            weight, grad = tn.array([1], GPU), tn.array([2], GPU)
            descend(weight, tn.array([4], GPU), 1)
            descend(weight, grad, 1)
            tn.run("multiply", grad, 100.0, flags=tn.IN_PLACE)
            descend(tn.array([7], GPU), grad, 1)
            reused = tn.array([9], GPU)
            self.assertEqual(weight.values() + reused.values(), [-5, 9])

        self.warmed(program)
        self.warmed(program, TENON_GPU_MEMORY_CACHE=0)

    def test_threads_share_the_queue(self) -> None:
        def train(rate: int) -> list[float]:
            weight = tn.array([0], GPU)
            for _ in range(50):
                descend(weight, call("add", tn.array([1], GPU), 1.0), rate)
            return weight.values()

        def program(_: Engine) -> None:
            with ThreadPoolExecutor(4) as pool:
                self.assertEqual(list(pool.map(train, range(4))), [[0], [-100], [-200], [-300]])

        self.warmed(program)

    def test_a_refused_launch_is_reported_and_loses_no_update(self) -> None:
        def program(_: Engine) -> None:
            weight, grad = tn.array([1], GPU), tn.array([2], GPU)
            descend(weight, grad, 1)
            Simulator().fault("cuLaunchKernel=2")
            with self.failing(tn.OUT_OF_MEMORY, "update_weights"):
                weight.values()
            Simulator().fault("")
            self.assertEqual(weight.values(), [-1])
            descend(weight, grad, 1)
            Simulator().fault("cuLaunchKernel=719")
            with self.failing(tn.DEVICE_FAILURE, "update_weights"):
                weight.values()
            with self.failing(tn.DEVICE_FAILURE, "has failed"):
                descend(grad, weight, 1)

        self.warmed(program)

    def test_verify_mode_blames_the_update_itself(self) -> None:
        def program(engine: Engine) -> None:
            Simulator().fault("wrong_kernel=update_weights")
            with tn.switch("verify"), self.failing(tn.DEVICE_FAILURE, "sgd_update", "the weight"):
                descend(engine.ones([3]), engine.ones([3]), 1)

        self.warmed(program)

    def test_the_profiler_charges_each_update_with_its_own_launch(self) -> None:
        def program(engine: Engine) -> None:
            weight, grad, before = engine.ones([3]), engine.ones([3]), update_launches()
            engine.tn_profile_start()
            descend(weight, grad, 1)
            self.assertEqual(update_launches() - before, 1)

        self.warmed(program)


if __name__ == "__main__":
    unittest.main()
