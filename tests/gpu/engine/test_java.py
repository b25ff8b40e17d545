"""The GPU from Java and through DJL. TENON_CLASSPATH holds Tenon, DJL and OnGpu."""

import json
import os
import shutil
import unittest

from engine import BUILD
from stage import SYSTEM_LIB, Stage

JAVA = [shutil.which("java"), "-XX:TieredStopAtLevel=1", "-Xshare:auto", "-XX:+UseSerialGC"]
CLASSPATH = os.environ["TENON_CLASSPATH"]


class JavaTest(Stage):
    def setUp(self):
        super().setUp()
        self.environment["TENON_LIBRARY_PATH"] = BUILD / "lib"

    def java(self, *words, main="OnGpu", properties=(), **variables):
        return self.execute([*JAVA, *properties, "-cp", CLASSPATH, main, *words], **variables)

    def lines(self, *steps, **options):
        done = self.java(*steps, **options)
        self.assertEqual(done.returncode, 0, done.stderr)
        return done.stdout.splitlines(), done.stderr

    def test_lenet_has_the_cpus_losses_with_and_without_cudnn(self):
        self.install("cuda12", "cudnn9-cuda12")
        for cudnn in (1, 0):
            (default, cpu, gpu), log = self.lines("default", "cpu", "gpu", TENON_CUDNN=cudnn)
            self.assertEqual((default, cpu[:6], gpu[:7]), ("gpu(0) of 1", "cpu() ", "gpu(0) "))
            expected = [float(loss) for loss in cpu.split()[1:]]
            self.assertLess(expected[-1], expected[0] * 0.9)
            for wanted, loss in zip(expected, gpu.split()[1:], strict=True):
                self.assertAlmostEqual(float(loss), wanted, delta=1e-4)
            self.assertNotIn("simulated GPU:", log)

    def test_an_unusable_card_warns_once_fails_with_its_cause_and_can_be_mended(self):
        self.put("driver", SYSTEM_LIB)
        toolkit = self.put("cuda12", "mon dossier/é")
        lines, log = self.lines("default", "default", "gpu", f"add={toolkit}", "default", "doctor")
        self.assertEqual(lines[:2] + lines[4:5], ["cpu() of 0", "cpu() of 0", "gpu(0) of 1"])
        self.assertEqual(log.count("Tenon uses the CPU"), 1)
        self.assert_mentions(log, "NVRTC", "pip install")
        self.assert_mentions(lines[2], "refused: ", "NVRTC", "|  evidence: ", "|  remedy: ")
        self.assert_chosen(json.loads(lines[5]), nvrtc=toolkit)

    def test_a_gpu_program_runs_on_a_laptop_only_when_that_is_asked_for(self):
        (default, gpu), log = self.lines("default", "gpu")
        self.assertEqual(default, "cpu() of 0")
        self.assertNotIn("Tenon uses", log)
        self.assert_mentions(gpu, "refused: ", "libcuda.so.1")
        (cpu, gpu), log = self.lines("cpu", "gpu", properties=["-Dtenon.gpu.fallback=true"])
        self.assertEqual(gpu, cpu)
        self.assertEqual(log.count("in place of gpu(0)"), 1)

    def test_silent_kernels_are_refused_before_training_starts(self):
        self.install()
        (gpu,), _ = self.lines("gpu", TENON_SIM_FAULT="silent_kernels")
        self.assert_mentions(gpu, "refused: ", "self-test", "expected 2")

    def test_the_jars_doctor_is_the_programs_and_survives_a_crash(self):
        self.put("driver", SYSTEM_LIB)
        toolkit = self.put("cuda12", "elsewhere")
        options = {"main": "dev.tenon.Main", "properties": [f"-Dtenon.cuda.path={toolkit}"]}
        done = self.java("--json", **options)
        self.assertEqual(done.returncode, 0)
        self.assert_chosen(json.loads(done.stdout), nvrtc=toolkit)
        done = self.java("doctor", **options, TENON_SIM_FAULT="crash=nvrtcVersion")
        self.assertEqual(done.returncode, 1)
        self.assert_mentions(done.stdout, "crashed", toolkit / "libnvrtc.so.12")
        self.assertEqual(list(self.root.glob("hs_err*")), [])


if __name__ == "__main__":
    unittest.main()
