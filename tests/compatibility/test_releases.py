"""The programs and files of each release work on this tree. ./run test-compatibility runs this.

TENON_CLASSPATH and TENON_LIBRARY are the new jars and library, and TENON_TEST_JAPICMP is the class
path of japicmp. Each release lies in build/releases, unless this clone lacks its commit.
"""

import os
import random
import re
import subprocess
import tempfile
import unittest
import zipfile
from collections.abc import Callable
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
VERSION = re.findall(r"project\(tenon VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())[0]
RELEASES = [line.split()[0] for line in (HERE / "releases.txt").read_text().splitlines()]

NEW_CLASSPATH = os.environ["TENON_CLASSPATH"]
NEW_LIBRARY = Path(os.environ["TENON_LIBRARY"])
JAVA = ["java", "-XX:TieredStopAtLevel=1"]

# What SavedFiles saves. The layer gives (1, 10, 100) . (1, 2, 3) + 0.5, and so on.
SAVED = [
    "{epoch=3}",
    "BFLOAT16: BFLOAT16 [2, 3] [0.0, 1.0, 2.0, 3.0, 4.0, 5.0]",
    "BOOL: BOOL [2, 3] [0.0, 1.0, 1.0, 1.0, 1.0, 1.0]",
    *(
        f"{dtype}: {dtype} [2, 3] [0.0, 1.0, 2.0, 3.0, 4.0, 5.0]"
        for dtype in ("FLOAT16", "FLOAT32", "FLOAT64", "INT32", "INT64", "INT8", "UINT8")
    ),
    "model: [321.5, 653.0]",
    "block: [321.5, 653.0]",
    "list: [7, -8, 9]",
]


def jars_of_tenon(classpath: str) -> list[str]:
    return [jar for jar in classpath.split(":") if re.match("tenon-(core|djl)", Path(jar).name)]


class ReleasesTest(unittest.TestCase):
    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def attempt(self, *command: str | Path, **variables: str) -> subprocess.CompletedProcess[str]:
        inherited = {name: value for name, value in os.environ.items() if name[:6] != "TENON_"}
        settings = {
            "OPT_OUT_TRACKING": "true",
            "DJL_OFFLINE": "true",
            "DJL_CACHE_DIR": str(self.folder / "djl"),
            "TENON_CACHE_DIR": str(self.folder / "cache"),
        }
        return subprocess.run(
            command,
            cwd=self.folder,
            env=inherited | settings | variables,
            capture_output=True,
            text=True,
            check=False,
        )

    def call(self, *command: str | Path, **variables: str) -> str:
        done = self.attempt(*command, **variables)
        self.assertEqual(done.returncode, 0, f"{command}\n{done.stdout}{done.stderr}")
        return done.stdout

    def for_each_release(self, check: Callable[[Path], None]) -> None:
        for version in RELEASES:
            with self.subTest(version):
                release = ROOT / "build/releases" / version
                if not release.is_dir():
                    self.skipTest(f"this clone lacks {version}'s commit; git fetch --unshallow")
                check(release)

    def classpath_of(self, release: Path) -> str:
        jars = [
            release / f"java/{module}/target/tenon-{module}-{release.name}.jar"
            for module in ("core", "djl")
        ]
        return ":".join([*map(str, jars), (release / "java/djl/target/classpath.txt").read_text()])

    def compile_java(self, classpath: str, *sources: Path) -> str:
        """Gives the class path on which the classes run with the new jars."""
        classes = tempfile.mkdtemp(dir=self.folder)
        self.call("javac", "-proc:none", "-cp", classpath, "-d", classes, *sources)
        return f"{classes}:{NEW_CLASSPATH}"

    def library_to_link(self, release: Path) -> Path:
        """The release's own, which --all builds, or else one with just its header's symbols."""
        if (release / "build/lib/libtenon.so").exists():
            return release / "build/lib"
        header = (release / "include/tenon/tenon.h").read_text(encoding="utf-8")
        names = re.findall(r"^TN_API [^(;]*?(\w+)\(", header, re.MULTILINE)
        (self.folder / "symbols.c").write_text("".join(f"void {n}(void) {{}}\n" for n in names))
        self.call("cc", "-shared", "-fPIC", "-o", "libtenon.so", "symbols.c")
        return self.folder

    def assert_trained(self, output: str) -> None:
        self.assertIn(f"LeNet on Tenon {VERSION},", output)
        self.assertGreater(float(output.splitlines()[-1].removeprefix("test accuracy: ")), 0.85)

    def test_the_c_samples_run_without_recompiling(self) -> None:
        def check(release: Path) -> None:
            samples = release / "samples"
            against = [f"-I{release}/include", f"-L{self.library_to_link(release)}", "-ltenon"]
            self.call("cc", "-o", "hello", samples / "c/hello.c", *against)
            lenet = [f'-DBUNDLED_DIGITS="{samples}/data"', *samples.glob("c/lenet/*.c")]
            self.call("cc", "-o", "lenet", *lenet, *against, "-lz", "-lm")
            new = {"LD_LIBRARY_PATH": str(NEW_LIBRARY.parent)}
            self.assertRegex(self.call("./hello", **new), r"(?s)2\b.*4\b.*6\b.*8\b.*10\b.*12\b")
            self.assert_trained(self.call("./lenet", "--epochs", "1", **new))

        self.for_each_release(check)

    def test_the_java_demo_runs_without_recompiling(self) -> None:
        def check(release: Path) -> None:
            samples = release / "samples"
            classpath = self.compile_java(self.classpath_of(release), *samples.glob("java/*.java"))
            options = ["--data", str(samples / "data"), "--epochs", "1"]
            self.assert_trained(self.call(*JAVA, "-cp", classpath, "TrainLeNet", *options))

        self.for_each_release(check)

    def test_the_cifar_sample_runs_without_recompiling(self) -> None:
        # Two classes of noise, one darker than the other.
        chance = random.Random(1)
        for name, count in (("data_batch.bin", 96), ("test_batch.bin", 16)):
            images = (
                bytes([i % 2, *(level >> i % 2 for level in chance.randbytes(3072))])
                for i in range(count)
            )
            (self.folder / name).write_bytes(b"".join(images))
        zoo = (ROOT / "build/java/zoo/classpath.txt").read_text()

        def check(release: Path) -> None:
            sources = release.glob("samples/cifar10/*.java")
            classpath = self.compile_java(f"{self.classpath_of(release)}:{zoo}", *sources)
            options = ["--data", ".", "--device", "cpu", "--layers", "8", "--epochs", "4"]
            output = self.call(*JAVA, "-cp", f"{classpath}:{zoo}", "TrainCifar10", *options)
            losses = [float(loss) for loss in re.findall(r"training loss (\S+),", output)]
            self.assertLess(losses[-1], losses[0] / 2, output)

        self.for_each_release(check)

    def assert_loads(self, classpath: str, files: Path) -> None:
        shown = self.call(*JAVA, "-cp", classpath, "SavedFiles", "show", files).splitlines()
        self.assertEqual(shown, [f"Tenon {VERSION}", *SAVED])

    def test_the_files_that_each_release_saved_load(self) -> None:
        classpath = self.compile_java(NEW_CLASSPATH, HERE / "SavedFiles.java")
        for version in RELEASES:
            with self.subTest(version):
                self.assert_loads(classpath, HERE / "saved" / version)

    def test_files_that_a_release_saves_now_load(self) -> None:
        def check(release: Path) -> None:
            if not (release / "build/lib/libtenon.so").exists():
                self.skipTest("it needs the release's library, which --all builds")
            old = self.classpath_of(release)
            new = self.compile_java(old, HERE / "SavedFiles.java")
            files = self.folder / release.name
            save = [*JAVA, "-cp", f"{new.split(':')[0]}:{old}", "SavedFiles", "save", str(files)]
            saver = self.call(*save, TENON_LIBRARY_PATH=str(release / "build/lib"))
            self.assertEqual(saver, f"Tenon {release.name}\n")
            self.assert_loads(new, files)

        self.for_each_release(check)

    def compare_api(self, release: Path, new_jars: list[str]) -> subprocess.CompletedProcess[str]:
        old = self.classpath_of(release)
        return self.attempt(
            *(*JAVA, "-cp", os.environ["TENON_TEST_JAPICMP"], "japicmp.JApiCmp"),
            *("--old", ";".join(jars_of_tenon(old)), "--old-classpath", old),
            *("--new", ";".join(new_jars), "--new-classpath", NEW_CLASSPATH),
            # Its classes are public only so that the engine can reach them, and have no Javadoc.
            *("--exclude", "dev.tenon.djl.workarounds"),
            "--only-incompatible",
            "--error-on-binary-incompatibility",
            "--error-on-source-incompatibility",
        )

    def test_the_public_java_api_has_only_grown(self) -> None:
        def check(release: Path) -> None:
            done = self.compare_api(release, jars_of_tenon(NEW_CLASSPATH))
            self.assertEqual(done.returncode, 0, done.stdout + done.stderr)

        self.for_each_release(check)

    def test_a_class_that_is_gone_would_be_noticed(self) -> None:
        with zipfile.ZipFile(self.folder / "less.jar", "w") as less:
            for jar in jars_of_tenon(NEW_CLASSPATH):
                with zipfile.ZipFile(jar) as whole:
                    for name in whole.namelist():
                        if name.endswith(".class") and name != "dev/tenon/Profiler.class":
                            less.writestr(name, whole.read(name))

        def check(release: Path) -> None:
            done = self.compare_api(release, [less.filename or ""])
            self.assertNotEqual(done.returncode, 0)
            self.assertRegex(done.stdout, r"REMOVED CLASS.* dev\.tenon\.Profiler\b")

        self.for_each_release(check)


if __name__ == "__main__":
    unittest.main()
