"""The docs keep up with the tree: settings, test folders and links."""

import re
import unittest

from pages import ROOT, files, read

NATIVE = ("src/**/*.cpp", "src/**/*.h", "capi/**/*.cpp", "capi/**/*.h")
JAVA = ("java/*/src/main/**/*.java",)
CMAKE = ("CMakeLists.txt", "cmake/*.cmake", "tests/**/CMakeLists.txt")
SWITCH = r'\{"(\w+)", "TENON_\w+", (?:true|false)\}'

# How each kind of setting shows in the source, and one that the pattern must find.
KINDS = [
    (r'"(TENON_[A-Z0-9_]+)"', NATIVE + JAVA, "TENON_THREADS"),
    (r'(?:environment|getenv|listed_in|variable)\("([A-Z_]+)"', NATIVE + JAVA, "CONDA_PREFIX"),
    (r'"(tenon\.(?!dll")[a-z][a-z0-9.]*)"', JAVA, "tenon.cache.dir"),
    (SWITCH, NATIVE, "check_finite"),
    (r"^\s*option\((\w+)", CMAKE, "USE_CUDA"),
    (r"set\((TENON_\w+) [^)]*\bCACHE\b", CMAKE, "TENON_SANITIZE"),
    (r"find_(?:path|library|program)\((TENON_\w+)", CMAKE, "TENON_CCACHE"),
    (r"<(tenon\.[a-z.]+)>", ("java/pom.xml", "java/*/pom.xml"), "tenon.native.dir"),
    (r'getenv\("(TENON_TEST_\w+)"', ("tests/**/*.cpp",), "TENON_TEST_SEED"),
]


def found(pattern, places):
    return {name for file in files(*places) for name in re.findall(pattern, read(file), re.M)}


def quoted_in(page):
    return set(re.findall(r"`([^`\n]+)`", read(page)))


def without_code(page):
    return re.sub(r"^```.*?^```", "", read(page), flags=re.DOTALL | re.MULTILINE)


def anchors(page):
    headings = re.findall(r"^#+ (.+)", without_code(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


class SettingsTest(unittest.TestCase):
    def test_every_setting_that_the_source_reads_is_listed(self):
        for pattern, places, known in KINDS:
            with self.subTest(pattern):
                names = found(pattern, places)
                self.assertIn(known, names)
                self.assertEqual(names - quoted_in("docs/settings.md"), set())

    def test_every_switch_is_listed_with_its_java_property(self):
        properties = {"tenon." + name.replace("_", ".") for name in found(SWITCH, NATIVE)}
        self.assertIn("tenon.check.finite", properties)
        self.assertEqual(properties - quoted_in("docs/settings.md"), set())


class FoldersTest(unittest.TestCase):
    def test_every_folder_of_tests_is_listed(self):
        folders = {
            f"{path.relative_to(ROOT / 'tests').as_posix()}/"
            for path in files("tests/*", "tests/gpu/*")
            if path.is_dir() and any(part.is_file() for part in path.iterdir())
            if path.name != "__pycache__"
        }
        self.assertIn("gpu/sim/", folders)
        self.assertEqual(folders - quoted_in("docs/testing.md"), set())


class LinksTest(unittest.TestCase):
    def test_every_link_within_the_project_leads_somewhere(self):
        for page in files("README.md", "docs/*.md", "samples/README.md"):
            for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", without_code(page)):
                name, _, anchor = link.partition("#")
                target = page.parent / name if name else page
                with self.subTest(page=page.name, link=link):
                    self.assertTrue(target.exists())
                    if anchor:
                        self.assertIn(anchor, anchors(target))


if __name__ == "__main__":
    unittest.main()
