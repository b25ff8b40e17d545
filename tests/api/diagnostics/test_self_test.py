"""`tenon selftest`, whose program TENON_PROGRAM names."""

import os
import subprocess
import unittest

from devices import SIM

needs_sim = unittest.skipUnless(SIM, "this build has no simulated GPU")


def self_test(*words: str, **settings: str) -> tuple[int, str]:
    result = subprocess.run(
        [os.environ["TENON_PROGRAM"], "selftest", *words],
        env={**os.environ, **settings},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=False,
    )
    return result.returncode, result.stdout


class SelfTest(unittest.TestCase):
    def test_the_cpu_passes(self) -> None:
        status, output = self_test("cpu")
        self.assertEqual(status, 0, output)
        self.assertRegex(output, r"cpu +batch norm +ok")
        self.assertNotIn("gpu", output)

    def test_a_name_that_is_no_device(self) -> None:
        for name in ("tpu", "gpu:", "gpu:-1", "gpu:1x", "gpu:99999999999"):
            status, output = self_test(name)
            self.assertEqual(status, 2, output)
            self.assertIn("give cpu, gpu or gpu:N", output)

    def test_the_cpu_never_stands_in_for_a_missing_gpu(self) -> None:
        status, output = self_test("gpu", TENON_SIM_GPUS="none", TENON_GPU_FALLBACK="1")
        self.assertEqual(status, 1, output)
        self.assertNotIn(" ok, ", output)

    @needs_sim
    def test_every_device_passes_and_verify_agrees(self) -> None:
        status, output = self_test(TENON_VERIFY="1", TENON_TF32="1")
        self.assertEqual(status, 0, output)
        self.assertIn("cpu passed all", output)
        self.assertIn("gpu:0 passed all", output)

    @needs_sim
    def test_a_wrong_kernel_fails_its_group_with_both_values(self) -> None:
        status, output = self_test("gpu:0", TENON_SIM_FAULT="wrong_kernel=update_weights")
        self.assertEqual(status, 1, output)
        self.assertRegex(output, r"gpu:0 +softmax +ok")
        self.assertRegex(output, r"gpu:0 +training +FAILED")
        # The first weight is -31/64, and its gradient -25/64.
        self.assertRegex(
            output,
            r"optimisers +FAILED.*\n  SGD: .*element 0: expected -0.4453125, actual -0.484375",
        )
