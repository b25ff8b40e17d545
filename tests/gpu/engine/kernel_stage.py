"""Runs a test of kernels under the simulator's strict rules, and shows which of them ran."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from binding import GPU
from engine import Engine, Simulator
from stage import Stage


class KernelStage(Stage):
    def setUp(self) -> None:
        super().setUp()
        self.install()

    def strictly(self, program: Callable[[], None]) -> None:
        def started(engine: Engine) -> None:
            engine.tn_device_check(GPU)
            program()

        for order in ("forward", "reverse"):
            log = self.inside(started, TENON_SIM_WARP_ORDER=order, TENON_GPU_MEMORY_CACHE=0)
            self.assertEqual(log, "")

    @contextmanager
    def running(self, *kernels: str) -> Iterator[None]:
        before = [Simulator().count(f"kernel {name}") for name in kernels]
        yield
        for name, count in zip(kernels, before, strict=True):
            self.assertGreater(Simulator().count(f"kernel {name}"), count, name)
