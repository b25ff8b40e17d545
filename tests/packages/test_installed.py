"""Each way to take Tenon trains LeNet, outside the checkout. ./run test-packages runs this."""

import os
import shlex
import shutil
import tarfile
import unittest
import zipfile
from pathlib import Path

from outside import DIST, ROOT, OutsideTest, only

# Where each platform's C archive has its library.
LIBRARIES = {
    "linux-amd64": "lib/libtenon.so",
    "linux-aarch64": "lib/libtenon.so",
    "linux-musl-amd64": "lib/libtenon.so",
    "mac-aarch64": "lib/libtenon.dylib",
    "windows-amd64": "bin/tenon.dll",
}
MINGW = "x86_64-w64-mingw32-gcc"


def names_in(pattern: str) -> set[str]:
    """The files in an archive of dist/."""
    path = only(DIST, pattern)
    if path.suffix == ".gz":
        with tarfile.open(path) as tar:
            return set(tar.getnames())
    with zipfile.ZipFile(path) as archive:
        return set(archive.namelist())


class TrainingTest(OutsideTest):
    def assert_trains(self, *command: str | Path, in_sight: bool = False) -> None:
        self.copy("samples/data", "data")
        output = self.call(*command, "--data", "data", "--epochs", "1", in_sight=in_sight)
        self.assertIn("LeNet on Tenon", output)
        self.assertGreater(float(output.splitlines()[-1].removeprefix("test accuracy: ")), 0.85)

    def unpack(self, platform: str) -> Path:
        shutil.unpack_archive(only(DIST, f"tenon-*-{platform}.*"), self.folder / "unpacked")
        return only(self.folder / "unpacked", f"tenon-*-{platform}")


class ContentsTest(TrainingTest):
    def test_the_core_jar_is_small_and_holds_the_libraries_of_the_archives(self) -> None:
        path = only(DIST, "tenon-core-*[0-9].jar")
        self.assertLess(path.stat().st_size, 20_000_000)
        with zipfile.ZipFile(path) as jar:
            for platform, file in LIBRARIES.items():
                library = jar.read(f"dev/tenon/lib/{platform}/{Path(file).name}")
                self.assertTrue(library == (self.unpack(platform) / file).read_bytes(), platform)
            classes = [name for name in jar.namelist() if name.endswith(".class")]
        self.assertEqual([name for name in classes if not name.startswith("dev/tenon/")], [])

    def test_sources_and_javadoc_are_there(self) -> None:
        for module, name in (("core", "dev/tenon/NDArray"), ("djl", "dev/tenon/djl/TenonEngine")):
            sources = names_in(f"tenon-{module}-*-sources.jar")
            self.assertIn(f"{name}.java", sources)
            self.assertEqual([file for file in sources if file.startswith("dev/tenon/lib/")], [])
            self.assertIn(f"{name}.html", names_in(f"tenon-{module}-*-javadoc.jar"))

    def test_the_licences_travel_with_each_library(self) -> None:
        wanted = {"LICENSE", "NOTICE", *(file.name for file in ROOT.glob("licenses/*"))}
        for pattern in ("tenon-core-*[0-9].jar", *(f"tenon-*-{each}.*" for each in LIBRARIES)):
            self.assertLessEqual(wanted, {Path(name).name for name in names_in(pattern)}, pattern)


class JavaTest(TrainingTest):
    def test_class_path(self) -> None:
        self.copy("dist", "tenon")
        self.copy("samples/java")
        jars = "tenon/*:tenon/dependencies/*"
        self.call("javac", "-cp", jars, *self.folder.glob("*.java"))
        self.assert_trains("java", "-cp", f"{jars}:.", "TrainLeNet")
        only(self.folder, "cache/tenon/*/libtenon.so")

    def test_the_aliases_answer_for_an_absent_engine(self) -> None:
        self.copy("dist", "tenon")
        jars = "tenon/*:tenon/dependencies/*"
        self.copy("samples/java")
        self.call("javac", "-cp", jars, *self.folder.glob("*.java"))
        self.assert_trains(
            "java", "-Dai.djl.default_engine=MXNet", "-cp", f"{jars}:.", "TrainLeNet"
        )

    def assert_is_a_doctor(self, jar: Path) -> None:
        self.assertIn("with GPU support", self.attempt("java", "-jar", jar)[1])

    def test_java_jar_finds_jna_or_says_that_it_cannot(self) -> None:
        self.copy("dist", "tenon")
        jar = only(self.folder, "tenon/tenon-core-*[0-9].jar")
        self.assert_is_a_doctor(jar)
        status, output = self.attempt("java", "-jar", shutil.copy(jar, self.folder))
        self.assertEqual(status, 1)
        self.assertIn("JNA (net.java.dev.jna:jna) must be", output)

    def private_repository(self) -> Path:
        """Borrows the user's downloads, but keeps dev.tenon out of the user's repository."""
        repository = self.folder / "repository"
        repository.mkdir()
        for group in Path.home().glob(".m2/repository/*"):
            if group.name != "dev":
                (repository / group.name).symlink_to(group)
        return repository

    def test_maven(self) -> None:
        maven = ["mvn", "--batch-mode", f"-Dmaven.repo.local={self.private_repository()}"]
        install = ["-f", str(ROOT / "java/pom.xml"), "-Dmaven.test.skip=true", "install"]
        self.call(*maven, *install, in_sight=True)
        self.copy("tests/packages/projects/maven")
        self.copy("samples/java", "src/main/java")
        listing = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:build-classpath"
        self.call(*maven, "compile", listing, "-Dmdep.outputFile=jars.txt")
        jars = (self.folder / "jars.txt").read_text(encoding="utf-8")
        self.assert_trains("java", "-cp", f"target/classes:{jars}", "TrainLeNet")
        self.assert_is_a_doctor(only(self.folder, "repository/dev/tenon/tenon-core/*/*.jar"))


class NativeTest(TrainingTest):
    def build_with_cmake(self, project: str, *options: str) -> None:
        self.copy(f"tests/packages/projects/{project}")
        self.copy("samples/c/lenet")
        self.call("cmake", "-G", "Ninja", "-B", "out", *options)
        self.call(
            "cmake",
            "--build",
            "out",
            "--parallel",
            os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL", str(os.cpu_count())),
        )

    def build_with_pkg_config(self, compiler: str, prefix: Path) -> None:
        self.copy("samples/c/lenet")
        self.environment["PKG_CONFIG_PATH"] = str(prefix / "lib/pkgconfig")
        flags = shlex.split(self.call("pkg-config", "--cflags", "--libs", "tenon"))
        sample = ['-DBUNDLED_DIGITS="data"', *map(str, self.folder.glob("*.c")), "-l:libz.a", "-lm"]
        self.call(compiler, "-o", "digits", *sample, *flags)

    def assert_trains_under_wine(self, program: str, prefix: Path) -> None:
        shutil.copy(prefix / "bin/tenon.dll", (self.folder / program).parent)
        self.assert_trains(ROOT / "tests/windows/wine.sh", program, in_sight=True)

    def test_the_program_finds_its_library(self) -> None:
        _, report = self.attempt(self.unpack("linux-amd64") / "bin/tenon", "doctor")
        self.assertIn("with GPU support", report)

    def test_find_package(self) -> None:
        self.build_with_cmake("find_package", f"-DCMAKE_PREFIX_PATH={self.unpack('linux-amd64')}")
        self.assert_trains("out/digits")

    def test_pkg_config(self) -> None:
        self.build_with_pkg_config("cc", self.unpack("linux-amd64"))
        self.assert_trains("./digits")

    def test_find_package_for_windows(self) -> None:
        prefix = self.unpack("windows-amd64")
        cross = ["-DCMAKE_SYSTEM_NAME=Windows", f"-DCMAKE_C_COMPILER={MINGW}"]
        self.build_with_cmake("find_package", f"-DCMAKE_PREFIX_PATH={prefix}", *cross)
        self.assert_trains_under_wine("out/digits.exe", prefix)

    def test_pkg_config_for_windows(self) -> None:
        prefix = self.unpack("windows-amd64")
        self.build_with_pkg_config(MINGW, prefix)
        self.assert_trains_under_wine("digits.exe", prefix)

    def commit_working_tree(self) -> Path:
        """Makes a repository of the files as they are now, whether committed or not."""
        repository = self.folder / "tenon.git"
        self.call("git", "init", "--bare", "--initial-branch=main", repository)
        git = ["git", f"--git-dir={repository}", f"--work-tree={ROOT}"]
        self.call(*git, "add", "--all", in_sight=True)
        author = ["-c", "user.name=test", "-c", "user.email=", "-c", "commit.gpgSign=false"]
        self.call(*git, *author, "commit", "--message=test", in_sight=True)
        return repository

    @unittest.skipUnless(os.environ.get("TENON_TEST_ALL"), "it builds Tenon anew, so needs --all")
    def test_fetch_content(self) -> None:
        url = self.commit_working_tree().as_uri()
        self.build_with_cmake("fetch_content", f"-DTENON_REPOSITORY={url}")
        self.assert_trains("out/digits")
        # The project gets the library, optimised, and none of Tenon's tests or settings.
        self.assertIn("-O3", self.call("ninja", "-C", "out", "-t", "commands", "tenon"))
        self.assertNotIn(
            "-O3",
            self.call("ninja", "-C", "out", "-t", "commands", "CMakeFiles/digits.dir/main.c.o"),
        )
        self.assertNotIn("tenon_tests", self.call("ninja", "-C", "out", "-t", "targets", "all"))


if __name__ == "__main__":
    unittest.main()
