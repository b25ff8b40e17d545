"""Summaries and monitors, through the C API."""

import ctypes
import fnmatch
import math
import random
import subprocess
import sys
import unittest
from concurrent.futures import ThreadPoolExecutor
from ctypes import byref, c_char_p, c_double, c_int32, c_int64, c_uint64

from binding import (
    ARGUMENT,
    BOOL,
    CPU,
    FLOAT16,
    HANDLE,
    IN_PLACE,
    INT64,
    Array,
    array,
    call,
    check,
    invoke,
    run,
    tenon,
)
from devices import DEVICES

OPS = 1
ALLOCATIONS = 4


class Summary(ctypes.Structure):
    _fields_ = (
        *((name, c_double) for name in ("rms", "min", "max")),
        *((name, c_int64) for name in ("size", "nans", "infinities")),
    )


class Reading(ctypes.Structure):
    _fields_ = (("name", c_char_p), ("step", c_int64), ("summary", Summary))


def summarize(x: Array) -> list[float]:
    out = Summary()
    check(tenon.tn_array_summarize(x.handle, byref(out)))
    return [out.rms, out.min, out.max, out.size, out.nans, out.infinities]


class Monitor:
    def __init__(self, interval: int, pattern: str | None, flags: int = 0) -> None:
        self.handle = c_uint64()
        text = None if pattern is None else pattern.encode()
        check(tenon.tn_monitor_create(c_int64(interval), text, flags, byref(self.handle)))

    def __del__(self) -> None:
        tenon.tn_monitor_free(self.handle)

    def watch(self, name: str, x: Array) -> None:
        check(tenon.tn_monitor_watch(self.handle, name.encode(), x.handle))

    def observe(self, name: str, x: Array) -> None:
        check(tenon.tn_monitor_observe(self.handle, name.encode(), x.handle))

    def step(self) -> list[tuple[str, float]]:
        """The name and the maximum of each reading."""
        count, reading = c_int32(), Reading()
        check(tenon.tn_monitor_step(self.handle, byref(count)))
        found = []
        for index in range(count.value):
            check(tenon.tn_monitor_reading(self.handle, index, byref(reading)))
            found.append((reading.name.decode(), reading.summary.max))
        return found

    def report(self) -> str:
        text = ctypes.create_string_buffer(4096)
        check(tenon.tn_monitor_report(self.handle, text, c_int64(len(text)), None))
        return text.value.decode()


class Summaries(unittest.TestCase):
    def assert_summary(self, x: Array, *expected: float) -> None:
        for actual, wanted in zip(summarize(x), expected, strict=True):
            both_nan = math.isnan(actual) and math.isnan(wanted)
            self.assertTrue(both_nan or math.isclose(actual, wanted, rel_tol=1e-6), summarize(x))

    def test_on_each_device(self) -> None:
        nan, inf = math.nan, math.inf
        for device in DEVICES:
            with self.subTest(device=device):
                mixed = array([-1, 7, nan, inf, -inf], device)
                self.assert_summary(mixed, 5, -1, 7, 5, 1, 2)
                self.assert_summary(array([0, 0], device), 0, 0, 0, 2, 0, 0)
                self.assert_summary(array([nan], device, ()), nan, nan, nan, 1, 1, 0)
                self.assert_summary(array([], device), nan, nan, nan, 0, 0, 0)
                for unit in (1e30, 1e-30):
                    self.assert_summary(
                        array([unit, 7 * unit], device), 5 * unit, unit, 7 * unit, 2, 0, 0
                    )
                many = 2**40
                self.assert_summary(
                    call("broadcast_to", mixed, [many, 5]), 5, -1, 7, 5 * many, many, 2 * many
                )

    def test_other_dtypes(self) -> None:
        self.assert_summary(array([-1000, 7000], CPU, dtype=FLOAT16), 5000, -1000, 7000, 2, 0, 0)
        self.assert_summary(array([-7, 1], CPU, dtype=INT64), 5, -7, 1, 2, 0, 0)
        self.assert_summary(array([0, 0, 1, 0], CPU, dtype=BOOL), 0.5, 0, 1, 4, 0, 0)


class Monitors(unittest.TestCase):
    def test_ops_gradients_and_weights_in_the_steps_that_are_due(self) -> None:
        for device in DEVICES:
            weight = array([1, 2], device).requiring_grad()
            monitor = Monitor(2, None, OPS)
            monitor.watch("w", weight)
            steps = []
            for _ in range(3):
                call("multiply", call("multiply", weight, 2), 3).backward()
                run("sgd_update", weight, weight.grad(), None, 1.0)
                steps.append(monitor.step())
            self.assertEqual(
                steps[0],
                [
                    ("multiply#1", 4),
                    ("multiply#2", 12),
                    ("multiply#2.grad", 1),
                    ("multiply#1.grad", 3),
                    ("sgd_update#1.weight", -4),
                    ("w", -4),
                    ("w.grad", 6),
                ],
            )
            self.assertEqual(steps[1], [])
            self.assertEqual(steps[2][0], ("multiply#1", -20))

    def test_several_results_and_results_in_place(self) -> None:
        x = array([1, 2], CPU)
        monitor = Monitor(1, "*", OPS)
        invoke("split", [x, [1]], 0, 2)
        run("add", x, 1, flags=IN_PLACE)
        self.assertEqual(monitor.step(), [("split#1.0", 1), ("split#1.1", 2), ("add#1", 3)])

    def test_patterns_agree_with_fnmatch(self) -> None:
        source = random.Random(4)
        x = array([1], CPU)
        names = sorted({"".join(source.choices("ab.", k=source.randrange(6))) for _ in range(40)})
        for _ in range(200):
            pattern = "".join(source.choices("ab.**?|", k=source.randrange(7)))
            monitor = Monitor(1, pattern)
            for name in names:
                monitor.observe(name, x)
            parts = pattern.split("|")
            expected = [n for n in names if any(fnmatch.fnmatchcase(n, part) for part in parts)]
            self.assertEqual([name for name, _ in monitor.step()], expected, pattern)

    def test_a_step_that_is_not_due_does_no_work(self) -> None:
        def allocations_of_an_op() -> int:
            before, after = c_int64(), c_int64()
            check(tenon.tn_memory_stat(CPU, ALLOCATIONS, byref(before)))
            call("add", x, 1)
            check(tenon.tn_memory_stat(CPU, ALLOCATIONS, byref(after)))
            return after.value - before.value

        x = array([1, 2], CPU)
        monitor = Monitor(5, None, OPS)
        self.assertGreater(allocations_of_an_op(), 1)
        monitor.step()
        self.assertEqual(allocations_of_an_op(), 1)

    def test_watching_follows_the_name_and_keeps_nothing_alive(self) -> None:
        monitor = Monitor(1, None)
        first, second = array([1], CPU), array([2], CPU)
        monitor.watch("w", first)
        monitor.watch("w", second)
        self.assertEqual(monitor.step(), [("w", 2)])
        del second
        self.assertEqual(monitor.step(), [])
        self.assertEqual(monitor.report(), "")

    def test_the_table_keeps_a_name_on_its_line(self) -> None:
        monitor = Monitor(1, None)
        monitor.observe("a\nb", array([-1, 7, math.nan], CPU))
        monitor.step()
        self.assertEqual(
            [line.split() for line in monitor.report().splitlines()],
            [
                ["step", "0", "size", "rms", "min", "max", "nan", "inf"],
                ['"a\\x0ab"', "3", "5", "-1", "7", "1", "0"],
            ],
        )

    def test_printing(self) -> None:
        program = (
            "from test_monitor import *\n"
            "monitor = Monitor(1, None, OPS | 2)\n"
            "call('relu', array([3], CPU))\n"
            "monitor.step()\n"
        )
        result = subprocess.run(
            [sys.executable, "-B", "-c", program], capture_output=True, text=True, check=True
        )
        self.assertRegex(result.stderr, r"\nrelu#1 +1 +3 +3 +3 +0 +0\n$")

    def test_ops_on_many_threads_are_each_read_once(self) -> None:
        x = array([0], CPU)
        monitor = Monitor(1, None, OPS)
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(lambda _: run("add", x, 1, flags=IN_PLACE), range(200)))
        self.assertEqual(monitor.step(), [(f"add#{i}", i) for i in range(1, 201)])

    def test_bad_arguments(self) -> None:
        out, x, monitor = c_uint64(), array([1], CPU), Monitor(1, None)
        self.assertEqual(tenon.tn_monitor_create(c_int64(0), None, 0, byref(out)), ARGUMENT)
        self.assertEqual(tenon.tn_monitor_create(c_int64(1), None, 4, byref(out)), ARGUMENT)
        self.assertEqual(tenon.tn_monitor_watch(monitor.handle, None, x.handle), ARGUMENT)
        self.assertEqual(tenon.tn_monitor_reading(monitor.handle, 0, byref(Reading())), ARGUMENT)
        self.assertEqual(tenon.tn_array_summarize(x.handle, None), ARGUMENT)
        self.assertEqual(tenon.tn_monitor_step(x.handle, None), HANDLE)
