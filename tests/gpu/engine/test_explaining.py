"""What a request for an unusable GPU says, and what the doctor prints."""

import shutil
import unittest
from pathlib import Path

import binding as tn
from binding import CPU, GPU
from stage import SYSTEM_LIB, TOOLKIT, Stage

TROUBLESHOOTING = (Path(__file__).parents[3] / "docs" / "troubleshooting.md").read_text()


class CausesTest(Stage):
    def assert_cause(self, cause, *fragments, **variables):
        """The call itself fails, with the cause, the evidence and the remedy as its first lines."""
        problem = self.doctor(**variables)["problem"]
        self.assertEqual(problem["cause"], cause, problem)
        self.assertIn(f"`{cause}`", TROUBLESHOOTING)
        lines = "gpu(0) is unavailable: {summary}\n  evidence: {evidence}\n  remedy: {remedy}\n"
        self.assert_mentions(lines.format(**problem), *fragments)

        def program(engine):
            with self.failing(tn.UNAVAILABLE, lines.format(**problem)):
                engine.ones([2])
            self.assertEqual(engine.number("tn_gpu_count"), 0)
            self.assertEqual(engine.ones([2], on=CPU).values(), [1, 1])

        self.inside(program, **variables)

    def test_no_driver(self):
        toolkit = self.put("cuda12", TOOLKIT)
        self.assert_cause("no_driver", "libcuda.so.1", toolkit, "Colab")

    def test_a_card_with_no_driver(self):
        self.write("sys/bus/pci/devices/0000:01:00.0/vendor", "0x10de\n")
        self.write("sys/bus/pci/devices/0000:01:00.0/class", "0x030200\n")
        self.assert_cause("no_driver", "has an NVIDIA card")
        self.inside(lambda engine: self.assertEqual(engine.number("tn_gpu_count_present"), 1))

    def test_the_stub_driver(self):
        for place in ("cuda/stubs", "copied"):
            stub = self.put("stub", place)
            self.assert_cause("stub_driver", stub, TENON_CUDA_PATH=stub)

    def test_a_driver_too_old_for_any_cuda(self):
        self.install()
        self.assert_cause("driver_too_old", "CUDA 10.2", "450.80.02", TENON_SIM_DRIVER=10020)

    def test_a_driver_too_old_for_the_toolkit(self):
        self.install("cuda13")
        fragments = "CUDA 13", "CUDA 12.2", "pip install --upgrade nvidia-cuda-nvrtc-cu12"
        self.assert_cause("driver_too_old", *fragments, TENON_SIM_DRIVER=12020)

    def test_a_toolkit_too_old(self):
        self.install(None)
        for file in (
            "libnvrtc.so.10.2",
            "libnvrtc.so.11.0",
            "libnvrtc.so.11.1",
            "libcudart.so.10.1",
        ):
            self.write(f"{TOOLKIT}/{file}", "never loaded")
            fragments = f"CUDA {file[-4:]} is too old", "nvidia-cuda-nvrtc-cu11 nvidia-cublas-cu11"
            self.assert_cause("toolkit_too_old", *fragments, TENON_SIM_DRIVER=11000)
            shutil.rmtree(self.root / TOOLKIT)

    def test_no_card(self):
        self.install()
        self.assert_cause("no_card", "nvidia-smi", TENON_SIM_GPUS="none")

    def test_hidden_cards(self):
        self.install()
        for value in ("", "-1", "3"):
            setting = f'CUDA_VISIBLE_DEVICES is "{value}"'
            self.assert_cause("cards_hidden", setting, CUDA_VISIBLE_DEVICES=value)

    def test_no_such_index(self):
        self.install()

        def program(engine):
            with self.failing(tn.UNAVAILABLE, "gpu(2)", "sees 2", "from 0 to 1"):
                engine.ones([1], on=GPU + 2)

        self.inside(program, TENON_SIM_GPUS="8.0,8.0")

    def test_a_driver_whose_halves_differ(self):
        self.install()
        self.write("proc/driver/nvidia/version", "NVRM version: Kernel Module  367.44\n")
        for status in (803, 804):
            fault = f"cuInit={status}"
            self.assert_cause("driver_mismatch", status, "367.44", "reboot", TENON_SIM_FAULT=fault)

    def test_a_driver_stuck_after_a_suspend(self):
        self.install()
        self.assert_cause("driver_failed", "999", "nvidia_uvm", TENON_SIM_FAULT="cuInit=999")

    def test_a_container_without_the_uvm_device(self):
        self.install()
        self.write("dev/nvidiactl", "")
        self.assert_cause("driver_failed", "/dev/nvidia-uvm", TENON_SIM_FAULT="cuInit=999")

    def test_a_library_not_found(self):
        self.install(None)
        typo = self.root / "cdua"
        fragments = "libnvrtc.so", self.root / SYSTEM_LIB, f"{typo} (from TENON_CUDA_PATH, but does"
        self.assert_cause("library_not_found", *fragments, "nvrtc==13.*", TENON_CUDA_PATH=typo)
        self.put("cuda12", TOOLKIT, "libnvrtc*")
        self.assert_cause("library_not_found", "libcublas.so.12")

    def test_a_missing_dependency_is_named(self):
        toolkit = self.install()
        (toolkit / "libcublasLt.so.12").unlink()
        self.assert_cause("missing_dependency", "libcublas.so.12 needs libcublasLt.so.12")
        self.put("cuda12", TOOLKIT)
        self.patch(toolkit / "libcublasLt.so.12", b"libtenon_sim_core.so", b"libdeeper.so.3")
        self.assert_cause("missing_dependency", "libcublasLt.so.12 needs libdeeper.so.3")

    def test_missing_builtins(self):
        (self.install() / "libnvrtc-builtins.so.12.9").unlink()
        self.assert_cause("missing_dependency", "libnvrtc-builtins.so.12.9")

    def test_a_file_for_another_architecture(self):
        file = self.install() / "libnvrtc.so.12"
        elf = file.read_bytes()
        windows = b"MZ".ljust(60, b"\0") + b"\x40\0\0\0PE\0\0\x4c\x01".ljust(100, b"\0")
        for content, platform in [
            (elf[:18] + b"\xb7\0" + elf[20:], "Linux on 64-bit Arm"),
            (elf[:4] + b"\1" + elf[5:18] + b"\3\0" + elf[20:], "Linux on 32-bit x86"),
            (windows, "Windows on 32-bit x86"),
        ]:
            file.write_bytes(content)
            self.assert_cause("wrong_architecture", file, f"is for {platform}")

    def test_a_file_that_is_no_whole_library(self):
        file = self.install() / "libcublas.so.12"
        elf = file.read_bytes()
        for content, reason in [
            (b"", "empty"),
            (b"<html>", "not a library"),
            (elf[:5000], "trunc"),
        ]:
            file.write_bytes(content)
            self.assert_cause("unloadable_library", file, reason)
        file.unlink()
        file.symlink_to("libcublas.so.12.1")
        self.assert_cause("unloadable_library", "link to libcublas.so.12.1, which is missing")

    def test_a_card_too_old_for_the_toolkit(self):
        self.install("cuda13")
        fragments = "6.1", "CUDA 13.0", "7.5 to", "nvidia-cublas-cu12", "nvidia-cudnn-cu12<9.11"
        self.assert_cause("card_too_old", *fragments, TENON_SIM_GPUS="6.1")

    def test_a_card_too_new_for_the_toolkit(self):
        self.install("cuda11")
        self.assert_cause("card_too_new", "12.0", "CUDA 11.8", "==13.*", TENON_SIM_GPUS="12.0")

    def test_mixed_versions(self):
        toolkit = self.install(None)
        self.put("cuda12", TOOLKIT, "libnvrtc*")
        self.put("cuda11", TOOLKIT, "libcublas*")
        self.assert_cause("mixed_versions", "NVRTC is of CUDA 12", "cuBLAS is of CUDA 11")
        (toolkit / "libcublas.so.12").symlink_to("libcublas.so.11")
        self.assert_cause("mixed_versions", "libcublas.so.12 is really cuBLAS 11")
        (toolkit / "libnvrtc-builtins.so.12.9").rename(toolkit / "libnvrtc-builtins.so.12.4")
        self.assert_cause("mixed_versions", "builtins.so.12.9", "12.4")

    def test_a_card_that_another_process_holds(self):
        self.install()
        self.assert_cause("card_unavailable", "46", TENON_SIM_FAULT="cuDevicePrimaryCtxRetain=46")

    def test_a_gpu_that_computes_wrongly_is_refused_before_any_work(self):
        self.install()
        for fault, check in [
            ("silent_kernels", "x * 2"),
            ("wrong_kernel=copy_transposed", "transposing"),
            ("wrong_kernel=reduce", "a sum"),
            ("wrong_gemm", "matrix product"),
            ("wrong_kernel=unfold_images", "a convolution gave"),
            ("wrong_kernel=fold_columns", "input gradient"),
        ]:
            with self.subTest(fault):
                fragments = check, "expected ", "actual "
                self.assert_cause("self_test_failed", *fragments, TENON_SIM_FAULT=fault)

    def test_the_cpu_stands_in_only_when_asked_to_and_warns_once(self):
        def program(engine):
            for _ in range(2):
                self.assertEqual(engine.ones([1]).info().device, CPU)
            self.assertEqual(engine.number("tn_gpu_count"), 0)

        log = self.inside(program, TENON_GPU_FALLBACK=1)
        self.assertEqual(log.count("using the CPU in place of gpu(0)"), 1)
        self.assertIn("libcuda.so.1", log)


class DoctorTest(Stage):
    def test_the_report_fits_a_screen_and_verbose_tells_the_rest(self):
        toolkit = self.install("cuda12", "cudnn9-cuda12")
        newer = self.put("cuda13", "usr/local/cuda-13")
        spare = self.put("cuda11", "opt/cuda")
        brief = self.tenon("doctor", TENON_SIM_GPUS="6.1")
        self.assertEqual((brief.returncode, brief.stderr), (0, ""))
        self.assertLessEqual(len(brief.stdout.splitlines()), 24)
        self.assert_mentions(
            brief.stdout,
            "with GPU support",
            "threads",
            "chosen: CUDA 13.0",
            f"chosen: 12.9, {toolkit}/libnvrtc.so.12",
            f"rejected: 13.0, {newer}/libnvrtc.so.13",
            "too old for CUDA 13.0",
            "self-test passed",
            "1 GPU works",
        )
        self.assertNotIn(str(spare), brief.stdout)
        verbose = self.tenon("doctor", "--verbose", TENON_SIM_GPUS="6.1").stdout
        self.assert_mentions(verbose, f"searched {spare}", f"unused: 11, {spare}/libnvrtc.so.11.2")

    def test_with_no_driver_it_still_gives_each_sets_versions(self):
        for major, cudnn in [(11, "cudnn8-cuda11"), (12, "cudnn9-cuda12"), (13, "cudnn9-cuda13")]:
            self.put(f"cuda{major}", f"usr/local/cuda-{major}")
            self.put(cudnn, f"usr/local/cuda-{major}")
        versions = {
            (library["role"], library["version"])
            for library in self.doctor()["libraries"]
            # The first cuDNN 9 cannot be unloaded, so the second is only read.
            if library["status"] != "rejected" and library["role"] in ("nvrtc", "cudnn")
        }
        compilers = {("nvrtc", version) for version in ("11.8", "12.9", "13.0")}
        cudnns = {("cudnn", version) for version in ("8.9.7", "9.10.2", "9.19.0")}
        self.assertEqual(versions, compilers | cudnns)

    def test_it_survives_a_library_that_crashes(self):
        self.install("cuda12", "cudnn9-cuda12")
        for function, culprit in [
            ("cuInit", "libcuda.so.1"),
            ("nvrtcVersion", "libnvrtc.so.12"),
            ("cuLaunchKernel", "compute capability 8.0"),
            ("cudnnConvolutionForward", "libcudnn.so.9"),
        ]:
            problem = self.doctor(TENON_SIM_FAULT=f"crash={function}")["problem"]
            self.assertEqual(problem["cause"], "library_crashed")
            self.assertIn(culprit, problem["summary"])
        self.assertIn("TENON_CUDNN=0", problem["remedy"])
        self.assertEqual(
            self.doctor(TENON_SIM_FAULT="crash=cudnnCreate", TENON_CUDNN=0)["problem"], None
        )

    def test_the_c_call_gives_the_same_report(self):
        self.install("cuda12", "cudnn9-cuda12")
        expected = self.doctor()
        self.inside(lambda engine: self.assertEqual(engine.report(), expected))

    def test_a_folders_name_stays_text(self):
        folder = self.put("cuda12", "a\x1b[2J\nresult 1 GPU works")
        printed = self.tenon("doctor", TENON_CUDA_PATH=folder).stdout
        self.assertNotIn("\x1b", printed)
        self.assertEqual(printed.count("\nresult"), 1)

    def test_it_needs_no_temporary_folder_and_refuses_unknown_options(self):
        self.install()
        self.assertEqual(self.tenon("doctor", TMPDIR=self.root / "absent").returncode, 0)
        done = self.tenon("doctor", "--jsno")
        self.assertEqual(done.returncode, 2)
        self.assertIn("--jsno", done.stderr)


if __name__ == "__main__":
    unittest.main()
