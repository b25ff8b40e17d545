"""Runs the programs of the README and the docs, straight from the Markdown.

Each must print what its `// prints` comments say. For C, TENON_LIBRARY names the built library, and
CC and CXX the compilers. For Java, TENON_CLASSPATH holds Tenon and DJL.
"""

import os
import re
import subprocess
import tempfile
import unittest
from pathlib import Path

from pages import ROOT, read


def programs(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```$", read(page), re.DOTALL | re.MULTILINE)


class ProgramTest(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def output_of(self, *command):
        done = subprocess.run(
            command,
            cwd=self.folder,
            env=os.environ | {"OPT_OUT_TRACKING": "true", "DJL_OFFLINE": "true"},
            capture_output=True,
            text=True,
            check=False,
        )
        self.assertEqual(done.returncode, 0, done.stderr)
        return done.stdout.splitlines()

    def assert_prints_what_it_says(self, source, *command):
        expected = re.findall(r"// prints (.+)", source)
        self.assertTrue(expected, "the program does not say what it prints")
        self.assertEqual(self.output_of(*command), expected)


class CTest(ProgramTest):
    def run_all_of(self, page, language, *compiler):
        sources = [source for source in programs(page, language) if "int main(" in source]
        self.assertTrue(sources, f"{page} has no whole program in {language}")
        libraries = Path(os.environ["TENON_LIBRARY"]).parent
        options = ["-pedantic-errors", "-Wall", "-Wextra", "-Werror", f"-I{ROOT / 'include'}"]
        linking = [f"-L{libraries}", "-ltenon", f"-Wl,-rpath,{libraries}"]
        for source in sources:
            with self.subTest(page=page, compiler=compiler):
                (self.folder / "program.c").write_text(source, encoding="utf-8")
                self.output_of(*compiler, *options, "program.c", *linking)
                self.assert_prints_what_it_says(source, self.folder / "a.out")

    def test_c_programs_as_c_and_as_cpp(self):
        for page in ("README.md", "docs/tutorial.md", "docs/c-api.md", "docs/shared-memory.md"):
            self.run_all_of(page, "c", os.environ["CC"], "-std=c11")
            self.run_all_of(page, "c", os.environ["CXX"], "-xc++", "-std=c++11")

    def test_cpp_program(self):
        self.run_all_of("docs/cpp.md", "cpp", os.environ["CXX"], "-xc++", "-std=c++11")


class JavaTest(ProgramTest):
    def run_all_of(self, page, only=""):
        sources = [source for source in programs(page, "java") if only in source]
        self.assertTrue(sources, f"{page} has no Java program")
        java = ["java", "-XX:TieredStopAtLevel=1", "-cp", os.environ["TENON_CLASSPATH"]]
        for source in sources:
            name = re.search(r"public class (\w+)", source)[1]
            with self.subTest(name):
                (self.folder / f"{name}.java").write_text(source, encoding="utf-8")
                self.assert_prints_what_it_says(source, *java, f"{name}.java")

    def test_readme(self):
        self.run_all_of("README.md")

    def test_tutorial(self):
        self.run_all_of("docs/tutorial.md")

    def test_plain_java(self):
        self.run_all_of("docs/java.md", only="public class Fit ")

    def test_export(self):
        self.run_all_of("docs/export.md")


if __name__ == "__main__":
    unittest.main()
