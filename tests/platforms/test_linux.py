"""The Linux packages, each on the C library that it is for. Arm's runs under qemu."""

import json
import os
import re
import unittest
from collections.abc import Sequence
from pathlib import Path

from packaged import DIST, FOREIGN, ROOT, PackageTest, declared_functions

OLD_GLIBC = FOREIGN / "glibc-2.17/x86_64-conda-linux-gnu/sysroot/lib64"
MUSL = FOREIGN / "musl/lib/ld-musl-x86_64.so.1"
ARM = FOREIGN / "arm64"
QEMU = ["qemu-aarch64", "-L", str(ARM)]
FIT = "tests/platforms/FitAndCheck.java"


class Shared:
    """Keeps unittest from running the base class by itself."""

    class LinuxTest(PackageTest):
        system_libraries = r"(lib(c|m|dl|pthread|rt)|ld-linux[\w-]*)\.so\.\d"
        table_settings: dict[str, str]
        left_out = ""

        def launcher(self) -> list[str]:
            """Starts a program on the platform's C library, and on the archive's libtenon."""
            raise NotImplementedError

        def start(self, program: str, *arguments: str, **variables: str) -> str:
            return self.call(
                *self.launcher(), self.build / "bin" / program, *arguments, **variables
            )

        def doctor(self, **variables: str) -> str:
            command: list[str | Path] = [*self.launcher(), self.prefix / "bin/tenon"]
            return self.attempt(*command, "doctor", "--json", **variables).stdout

        def read_library(self, option: str) -> str:
            return self.call("llvm-readelf", "--wide", option, self.prefix / "lib/libtenon.so")

        def assert_needs_at_most_glibc_2_17(self) -> None:
            versions = re.findall(r"Name: GLIBC_([\d.]+)", self.read_library("--version-info"))
            self.assertLessEqual(max(tuple(map(int, v.split("."))) for v in versions), (2, 17))

        def assert_catch_passes(self, tests: str) -> None:
            output = self.start("tenon_tests", tests, **self.table_settings)
            self.assertIn("All tests passed", output)
            print(output.strip().splitlines()[-1], end=" ", flush=True)

        def assert_trains_from_java(self, java: Sequence[str], **variables: str) -> None:
            """The jars of dist/ fit a small network, and get the loss that plain Java gets."""
            jars = f"{DIST}/*:{DIST}/dependencies/*"
            self.call("javac", "--release", "11", "-cp", jars, "-d", ".", ROOT / FIT)
            output = self.call(*java, "-cp", f"{jars}:.", "FitAndCheck", **variables)
            self.assertIn("the trained network agrees with plain Java", output)
            (unpacked,) = self.folder.glob("cache/*/libtenon.so")
            self.assertTrue(unpacked.read_bytes() == (self.prefix / "lib/libtenon.so").read_bytes())

        def test_it_needs_only_the_c_library(self) -> None:
            dynamic = self.read_library("--dynamic")
            needed = re.findall(r"\(NEEDED\).*\[(.+)\]", dynamic)
            self.assertTrue(needed)
            self.assertEqual([n for n in needed if not re.fullmatch(self.system_libraries, n)], [])
            self.assertNotRegex(dynamic, "RPATH|RUNPATH")
            self.assertIn("NODELETE", dynamic)

        def test_it_exports_the_header_and_no_more(self) -> None:
            library = self.prefix / "lib/libtenon.so"
            listing = self.call("llvm-nm", "--dynamic", "--defined-only", "-j", library)
            self.assertCountEqual(listing.split(), declared_functions())

        def test_hello(self) -> None:
            *array, error = self.start("hello").splitlines()
            self.assertEqual(array, ["[[ 2.,  4.,  6.],", " [ 8., 10., 12.]]"])
            self.assertRegex(error, r"^TN_ERROR_ARGUMENT: matmul: ")

        def test_op_table(self) -> None:
            self.assert_catch_passes("[table]")

        def test_threads(self) -> None:
            self.assert_catch_passes("[threads]")

        def test_the_rest_of_the_api(self) -> None:
            # The tests of the environment start a program, which would lack the launcher.
            others = "~[table]~[threads]~[sweep]~[rationed]~[environment]"
            self.assert_catch_passes(others + self.left_out)


class OldGlibcTest(Shared.LinuxTest):
    platform = "linux-amd64"
    table_settings = {}  # noqa: RUF012

    def launcher(self) -> list[str]:
        return [f"{OLD_GLIBC}/ld-2.17.so", "--library-path", f"{self.prefix}/lib:{OLD_GLIBC}"]

    def test_nothing_of_this_machine_is_loaded(self) -> None:
        self.assert_needs_at_most_glibc_2_17()
        listing = self.call(*self.launcher(), "--list", self.build / "bin/lenet")
        folders = {Path(path).parent for path in re.findall(r"=> (/.*) \(0x", listing)}
        self.assertEqual(folders, {self.prefix / "lib", OLD_GLIBC})

    def test_lenet(self) -> None:
        self.assert_trained(self.start("lenet", "--epochs", "1"))

    def test_the_script_that_the_workflow_runs(self) -> None:
        script = ROOT / "tests/platforms/try_package.sh"
        self.assertIn("linux-amd64 works", self.call(script, DIST, self.platform))


class MuslTest(Shared.LinuxTest):
    platform = "linux-musl-amd64"
    system_libraries = r"libc\.so"
    table_settings = {"TENON_TEST_TARGETS": "best"}  # noqa: RUF012

    def launcher(self) -> list[str]:
        return [str(MUSL), "--library-path", f"{self.prefix}/lib"]

    def test_lenet(self) -> None:
        self.assert_trained(self.start("lenet", "--epochs", "1", TENON_THREADS="3"))

    def test_the_doctor_says_why_there_is_no_gpu(self) -> None:
        problem = json.loads(self.doctor())["problem"]
        self.assertEqual(problem["cause"], "no_cuda_on_system")
        self.assertIn("glibc", problem["remedy"])

    @unittest.skipUnless(
        "TENON_TEST_MUSL_JAVA" in os.environ,
        "Debian and conda-forge have no JVM for musl; TENON_TEST_MUSL_JAVA may name one",
    )
    def test_djl_training(self) -> None:
        self.assert_trains_from_java([os.environ["TENON_TEST_MUSL_JAVA"]])


class ArmTest(Shared.LinuxTest):
    platform = "linux-aarch64"
    table_settings = {"TENON_TEST_LAYOUT_STEP": "3"}  # noqa: RUF012
    # qemu 7.2 fails an assertion of its own when a forked child starts a thread.
    left_out = "~[fork]"

    def launcher(self) -> list[str]:
        return [*QEMU, "-E", f"LD_LIBRARY_PATH={self.prefix}/lib"]

    def test_it_needs_no_newer_glibc(self) -> None:
        self.assert_needs_at_most_glibc_2_17()

    def test_it_checks_known_answers_as_it_starts(self) -> None:
        self.assertIn("neon kernels gave the known answers", self.start("hello", TENON_LOG="info"))
        self.assertNotIn(
            "known answers", self.start("hello", TENON_LOG="info", TENON_CPU_CHECK="0")
        )

    def test_cuda_is_looked_for_where_servers_and_jetsons_have_it(self) -> None:
        files = {
            self.folder / file
            for file in (
                "usr/lib/aarch64-linux-gnu/libcuda.so.1",
                "usr/lib/aarch64-linux-gnu/tegra/libcuda.so.1",
                "usr/lib/aarch64-linux-gnu/nvidia/libcuda.so.1",
                "usr/local/cuda-12.6/targets/aarch64-linux/lib/libnvrtc.so.12",
                "usr/local/cuda-13.0/targets/sbsa-linux/lib/libnvrtc.so.13",
            )
        }
        for file in files:
            file.parent.mkdir(parents=True, exist_ok=True)
            file.touch()
        report = json.loads(self.doctor(TENON_SYSTEM_ROOT=str(self.folder)))
        self.assertEqual(report["build"]["platform"], "Linux on 64-bit Arm")
        self.assertLessEqual(files, {Path(library["path"]) for library in report["libraries"]})

    def test_djl_training(self) -> None:
        java = ARM / "usr/lib/jvm/java-17-openjdk-arm64/bin/java"
        self.assert_trains_from_java([*QEMU, str(java), "-XX:+UseSerialGC"])
