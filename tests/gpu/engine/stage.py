"""A made-up machine: a folder tree of simulated libraries, and processes that see only it."""

import contextlib
import json
import os
import shutil
import subprocess
import tempfile
import traceback
import unittest
from pathlib import Path

from binding import TenonError
from engine import BUILD, LIBRARY, Engine

SIM = BUILD / "sim"
SYSTEM_LIB = "usr/lib/x86_64-linux-gnu"
TOOLKIT = "usr/local/cuda/lib64"
PACKAGES = "usr/local/lib/python3.12/dist-packages"
WHEELS = {"cuda_runtime": "libcudart*", "cuda_nvrtc": "libnvrtc*", "cublas": "libcublas*"}


class Stage(unittest.TestCase):
    def setUp(self):
        self.root = Path(tempfile.mkdtemp(prefix="tenon-stage-")).resolve()
        self.addCleanup(shutil.rmtree, self.root)
        # The simulated NVRTC needs the assembler and linker, but PATH must lead to no Python.
        tools = self.root / "tools" / "bin"
        tools.mkdir(parents=True)
        for tool in filter(None, map(shutil.which, ["as", "ld", "ld.gold", "ld.bfd"])):
            (tools / Path(tool).name).symlink_to(tool)
        self.environment = {
            "PATH": tools,
            "HOME": self.root / "home",
            "LC_ALL": "C.UTF-8",
            "TENON_SYSTEM_ROOT": self.root,
            "TENON_CACHE_DIR": SIM / "images",
            "OPT_OUT_TRACKING": "true",
            "DJL_OFFLINE": "true",
        }

    def put(self, source, folder, pattern="*"):
        """Copies simulated libraries into the tree, and gives the folder."""
        target = self.root / folder
        target.mkdir(parents=True, exist_ok=True)
        for library in (SIM / source).glob(pattern):
            shutil.copy(library, target)
        return target

    def put_wheels(self, source, packages=PACKAGES, cudnn=None):
        for wheel, pattern in WHEELS.items():
            self.put(source, f"{packages}/nvidia/{wheel}/lib", pattern)
        if cudnn:
            self.put(cudnn, f"{packages}/nvidia/cudnn/lib")
        return self.root / packages

    def install(self, toolkit="cuda12", cudnn=None):
        """The driver, and a toolkit in its usual place."""
        self.put("driver", SYSTEM_LIB)
        for source in filter(None, [toolkit, cudnn]):
            self.put(source, TOOLKIT)
        return self.root / TOOLKIT

    def write(self, file, content):
        (self.root / file).parent.mkdir(parents=True, exist_ok=True)
        (self.root / file).write_text(content)

    def patch(self, file, old, new):
        content = file.read_bytes()
        self.assertIn(old, content)
        file.write_bytes(content.replace(old, new.ljust(len(old), b"\0")))

    def variables(self, changes):
        return {name: str(value) for name, value in (self.environment | changes).items()}

    def execute(self, command, cwd=None, **variables):
        return subprocess.run(
            command,
            env=self.variables(variables),
            cwd=cwd or self.root,
            capture_output=True,
            text=True,
            timeout=300,
            check=False,
        )

    def tenon(self, *words, **variables):
        return self.execute([BUILD / "bin" / "tenon", *words], **variables)

    def doctor(self, **variables):
        done = self.tenon("doctor", "--json", **variables)
        report = json.loads(done.stdout)
        self.assertEqual(done.returncode, 0 if report["working_gpus"] else 1)
        return report

    def inside(self, program, **variables):
        """Runs `program(engine)` in a process of its own, and gives what it logged."""
        log = self.root / "stderr"
        child = os.fork()
        if child == 0:
            status = 1
            try:
                os.dup2(os.open(log, os.O_WRONLY | os.O_CREAT | os.O_TRUNC), 2)
                os.environ.clear()
                os.environ.update(self.variables({"TENON_LIBRARY": LIBRARY} | variables))
                program(Engine())
                status = 0
            except BaseException:
                os.write(2, traceback.format_exc().encode())
            finally:
                os._exit(status)
        status = os.waitpid(child, 0)[1]
        self.assertEqual(status, 0, log.read_text())
        return log.read_text()

    def assert_mentions(self, text, *fragments):
        for fragment in fragments:
            self.assertIn(str(fragment), text)

    @contextlib.contextmanager
    def failing(self, status, *fragments):
        with self.assertRaises(TenonError) as caught:
            yield
        self.assertEqual(caught.exception.status, status, caught.exception)
        self.assert_mentions(str(caught.exception), *fragments)

    def assert_chosen(self, report, **folders):
        """A GPU works, on the libraries of those roles from those folders. None stands for none."""
        self.assertIsNone(report["problem"])
        chosen = {
            library["role"]: Path(library["path"]).parent
            for library in report["libraries"]
            if library["status"] == "chosen"
        }
        self.assertEqual({role: chosen.get(role) for role in folders}, folders)
