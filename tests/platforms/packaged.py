"""What the tests of the platforms share: the archives of dist/, and running programs."""

import os
import re
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
DIST = ROOT / "dist"
FOREIGN = ROOT / "build/foreign"


def declared_functions() -> list[str]:
    header = (ROOT / "include/tenon/tenon.h").read_text(encoding="utf-8")
    return re.findall(r"^TN_API [^(;]*?(\w+)\(", header, re.MULTILINE)


class PackageTest(unittest.TestCase):
    """Each test has the platform's C archive unpacked at `prefix`."""

    platform: str

    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name).resolve()
        (archive,) = DIST.glob(f"tenon-*[0-9]-{self.platform}.*")
        shutil.unpack_archive(archive, self.folder)
        (self.prefix,) = self.folder.iterdir()
        self.build = ROOT / "build/platforms" / self.platform

    def attempt(self, *command: str | Path, **variables: str) -> subprocess.CompletedProcess[str]:
        inherited = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith(("TENON_", "LD_")) or name.startswith("TENON_TEST_")
        }
        settings = {
            "OPT_OUT_TRACKING": "true",
            "DJL_OFFLINE": "true",
            "TENON_CACHE_DIR": str(self.folder / "cache"),
        }
        return subprocess.run(
            command,
            cwd=self.folder,
            env=settings | variables | inherited,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            check=False,
        )

    def call(self, *command: str | Path, **variables: str) -> str:
        done = self.attempt(*command, **variables)
        self.assertEqual(done.returncode, 0, f"{command}\n{done.stdout[-6000:]}")
        return done.stdout

    def assert_trained(self, output: str) -> None:
        self.assertGreater(float(output.splitlines()[-1].removeprefix("test accuracy: ")), 0.85)
