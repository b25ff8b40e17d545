"""Starts jobs under real launchers, each in a network namespace of its own."""

import json
import os
import subprocess
import sys
import tempfile
import time
import unittest
from dataclasses import dataclass, field
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
ISOLATED = ROOT / "scripts/namespaces/isolated.sh"
WHEEL = os.environ.get("TENON_MPI_WHEEL")

only_in_all = unittest.skipUnless(WHEEL, "it runs with --all")


@dataclass(frozen=True)
class Mpi:
    name: str
    launcher: list[str]
    file: str  # the library that must be picked
    environment: dict[str, str] = field(default_factory=dict)


OPEN_MPI = Mpi(
    "Open MPI",
    ["mpirun.openmpi", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none"],
    "libmpi.so.40",
)
MPICH = Mpi("MPICH", ["mpirun.mpich"], "libmpich.so.12")
NEW_MPICH = Mpi(
    "MPICH 5", ["mpiexec"], f"{WHEEL}/lib/libmpi.so.12", {"PATH": f"{WHEEL}/bin:{os.defpath}"}
)
STANDARD = Mpi(
    "the standard ABI",
    [f"{WHEEL}/bin/mpiexec"],
    "libmpi_abi.so.1",
    {"TENON_MPI_LIBRARY": f"{WHEEL}/lib/libmpi_abi.so.1"},
)
DEBIANS = [OPEN_MPI, MPICH]
EVERY_MPI = [*DEBIANS, NEW_MPICH, STANDARD] if WHEEL else DEBIANS


def python(*arguments):
    return [sys.executable, str(HERE / "rank.py"), *map(str, arguments)]


def java(*arguments):
    quick = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData"]
    program = ["-Dslf4j.internal.verbosity=ERROR", "-cp", os.environ["TENON_CLASSPATH"], "Train"]
    return ["java", *quick, *program, *map(str, arguments)]


@dataclass
class Outcome:
    status: int
    stdout: str
    output: str  # both streams
    ended: float  # by time.time()
    reports: dict[int, dict]  # what each rank left in REPORTS


def run(command, **environment):
    """A job that is still running after five minutes fails the test."""
    with tempfile.TemporaryDirectory() as folder:
        settings = {"OPT_OUT_TRACKING": "true", "DJL_OFFLINE": "true", "TENON_CUDA_PATH_ONLY": "1"}
        done = subprocess.run(
            [ISOLATED, *command],
            env=os.environ | settings | {"TMPDIR": folder, "REPORTS": folder} | environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=300,
            check=False,
        )
        ended = time.time()
        reports = {int(f.stem): json.loads(f.read_text()) for f in Path(folder).glob("*.json")}
    return Outcome(done.returncode, done.stdout, done.stdout + done.stderr, ended, reports)


def launch(mpi, ranks, command, **environment):
    return run([*mpi.launcher, "-n", str(ranks), *command], **mpi.environment | environment)


class JobTest(unittest.TestCase):
    def reports_of(self, outcome, ranks):
        self.assertEqual(outcome.status, 0, outcome.output)
        self.assertEqual(sorted(outcome.reports), list(range(ranks)), outcome.output)
        return [outcome.reports[rank] for rank in range(ranks)]

    def assert_failed(self, outcome, *words):
        self.assertNotEqual(outcome.status, 0, outcome.output)
        for word in words:
            self.assertIn(word, outcome.output)

    def assert_killed(self, outcome):
        self.assert_failed(outcome)
        self.assertRegex(outcome.output, "Killed|BAD TERMINATION")

    def assert_ended_within(self, outcome, seconds):
        """Counts from the moment that a rank noted just before it did its harm."""
        harmed = max(report.get("harmed", 0) for report in outcome.reports.values())
        self.assertLess(outcome.ended - harmed, seconds, outcome.output)

    def assert_close(self, actual, expected, tolerance=1e-5):
        self.assertEqual(len(actual), len(expected))
        self.assertGreater(len(actual), 0)
        far = [(a, b) for a, b in zip(actual, expected, strict=True) if not abs(a - b) <= tolerance]
        self.assertEqual(far[:5], [])
