"""The processor time in which each NVRTC compiles all that the C LeNet sample asks for."""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from nvidia_wheels import Tree
from real_checks import HERE, CheckError, output_of

LIMIT_SECONDS = 5
TARGET = "sm_80"
ROUNDS = 7
COSTLIEST_SHOWN = 5


def lenet_programs(build: Path) -> list[str]:
    """What the library compiles in a first run on the simulated GPU, so no list can go stale."""
    folders = (str(build / "sim" / name) for name in ("driver", "cuda12", "cudnn9-cuda12"))
    with tempfile.TemporaryDirectory() as scratch:
        output_of(sys.executable, HERE.parent / "card" / "few_digits.py", scratch)
        settings = {
            "TENON_CUDA_PATH": os.pathsep.join(folders),
            "TENON_CUDA_PATH_ONLY": "1",
            "TENON_CACHE_DIR": scratch,
            "TENON_LOG": "debug",
        }
        run = subprocess.run(
            [build / "bin" / "lenet", "--device", "gpu", "--epochs", "1", "--data", scratch],
            env=os.environ | settings,
            capture_output=True,
            text=True,
            check=False,
        )
    names = re.findall(r"compiled (\S+) for", run.stderr)
    if run.returncode != 0 or not names:
        raise CheckError(f"LeNet did not train on the simulated GPU\n{run.stderr}")
    return names


def seconds_to_compile(build: Path, tree: Tree, names: list[str]) -> dict[str, float]:
    program = build / "bin" / "tenon_compile_kernels"
    report = output_of(program, *tree.libraries("nvrtc"), TARGET, "|".join(names))
    seconds = {name: float(x) for name, x in re.findall(r"(\S+): \d+ bytes, (\S+) s", report)}
    if seconds.keys() != set(names):
        raise CheckError(f"these were not compiled: {sorted(set(names) - seconds.keys())}")
    return seconds


def check_compile_time(build: Path, tree: Tree, names: list[str]) -> str:
    rounds = [seconds_to_compile(build, tree, names) for _ in range(ROUNDS)]
    rounds.sort(key=lambda seconds: sum(seconds.values()))
    least, median, most = (sum(rounds[place].values()) for place in (0, ROUNDS // 2, -1))
    seconds = rounds[ROUNDS // 2]
    costliest = sorted(seconds, key=seconds.__getitem__, reverse=True)[:COSTLIEST_SHOWN]
    remark = (
        f"{median:.1f} CPU-s ({least:.1f} to {most:.1f}) for {len(names)} programs, on {TARGET}; "
        "most in " + ", ".join(f"{name} ({seconds[name]:.2f})" for name in costliest)
    )
    if median >= LIMIT_SECONDS:
        raise CheckError(f"over {LIMIT_SECONDS} s: {remark}")
    return remark
