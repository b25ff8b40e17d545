"""Checks the GPU back end against NVIDIA's own compilers, headers and libraries. No GPU is used."""

import argparse
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from count_instructions import check_instructions
from lenet_compile_time import check_compile_time, lenet_programs
from nvidia_wheels import PINS, SMALL_PARTS, Tree, trees
from real_checks import (
    CheckError,
    check_declarations,
    check_doctor,
    check_kernels,
    check_layouts,
    check_library,
    check_plans,
)

Checks = dict[str, Callable[[], str]]

LEFT_OUT = """This compiled each family and each formula on each NVRTC, but not in every dtype and
for both architectures, and left out the cuBLAS and cuDNN of CUDA 11 and 12. --all does the rest."""


def compiler_checks(build: Path, tree: Tree, extent: str) -> Checks:
    return {
        "kernels, oldest": partial(check_kernels, build, tree, "oldest", extent),
        "kernels, newest": partial(check_kernels, build, tree, "newest", extent),
        "cuda.h": partial(check_declarations, tree, "driver"),
        "nvrtc.h": partial(check_declarations, tree, "nvrtc"),
        "NVRTC": partial(check_library, build, tree, "nvrtc"),
        "params.h": partial(check_layouts, tree),
    }


def library_checks(build: Path, tree: Tree) -> Checks:
    return {
        "cublas_v2.h": partial(check_declarations, tree, "cublas"),
        "cublasLt.h": partial(check_declarations, tree, "cublaslt"),
        "cudnn.h": partial(check_declarations, tree, "cudnn"),
        "cuBLAS": partial(check_library, build, tree, "cublas"),
        "cuDNN": partial(check_library, build, tree, "cudnn"),
        "plans for ResNet-50 and BERT": partial(check_plans, build, tree),
        "doctor": partial(check_doctor, build, tree),
    }


def passes(tree: Tree, name: str, check: Callable[[], str]) -> bool:
    try:
        passed, remark = True, check()
    except CheckError as error:
        passed, remark = False, str(error)
    sys.stdout.write(f"{'ok' if passed else 'FAILED':6} CUDA {tree.major} {name}: {remark}\n")
    sys.stdout.flush()
    return passed


def run_checks(build: Path, jobs: int, *, everything: bool) -> list[bool]:
    """The large downloads go on while the kernels compile."""
    with ThreadPoolExecutor(jobs) as pool:
        results = []
        for tree in trees(build):
            for part in SMALL_PARTS:
                tree.install(part)
            checks = compiler_checks(build, tree, "all" if everything else "sample")
            results += [pool.submit(passes, tree, *each) for each in checks.items()]
        for tree in trees(build) if everything else trees(build)[-1:]:
            for part in PINS[tree.major]:
                tree.install(part)
            checks = library_checks(build, tree)
            results += [pool.submit(passes, tree, *each) for each in checks.items()]
        return [result.result() for result in results]


def time_lenet(build: Path) -> list[bool]:
    names = lenet_programs(build)
    print("LeNet compiles", *names, flush=True)
    for tree in trees(build):
        tree.install("nvrtc")
    return [
        passes(tree, "LeNet", partial(check_compile_time, build, tree, names))
        for tree in trees(build)
    ]


def count_instructions(build: Path) -> list[bool]:
    tree = trees(build)[-1]
    tree.install("nvrtc")
    return [passes(tree, "hot kernels", partial(check_instructions, build, tree))]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, required=True)
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("tier", choices=["default", "all", "lenet", "instructions"])
    options = parser.parse_args()
    build = options.build.resolve()
    for tree in trees(build):
        tree.drop_if_stale()
    try:
        if options.tier == "lenet":
            results = time_lenet(build)
        elif options.tier == "instructions":
            results = count_instructions(build)
        else:
            results = run_checks(build, options.jobs, everything=options.tier == "all")
    except (CheckError, subprocess.CalledProcessError) as error:
        print(error, file=sys.stderr)
        return 1
    print(f"{sum(results)} of {len(results)} checks passed.")
    if options.tier == "default":
        print(LEFT_OUT)
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
