"""Who takes part in a case, and the command that starts each one's worker."""

import json
from argparse import Namespace
from dataclasses import dataclass, field
from pathlib import Path

from cases import Case

HERE = Path(__file__).parent

TENON = "Tenon"
OTHER_TENON = "Other Tenon"
PEAK = "FMA peak"

# glibc otherwise hands a rival's large buffers back to the kernel, and faults them in every step.
TUNED_MALLOC = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(1 << 36)}

# DJL would otherwise report its use, and download native libraries.
OFFLINE_DJL = {"OPT_OUT_TRACKING": "true", "DJL_OFFLINE": "true"}


@dataclass(frozen=True)
class Entrant:
    engine: str
    variant: str
    command: list[str]
    environment: dict[str, str] = field(default_factory=dict)


def java(classpath: str, *arguments: str) -> list[str]:
    return ["java", "-Dslf4j.internal.verbosity=ERROR", "-cp", classpath, *arguments]


def python(venv: Path, script: str, *arguments: str) -> list[str]:
    no_numpy = "ignore:Failed to initialize NumPy"
    return [str(venv / "bin/python"), "-W", no_numpy, str(HERE / script), *arguments]


def rival_environment(options: Namespace) -> dict[str, str]:
    pools = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS")
    return TUNED_MALLOC | dict.fromkeys(pools, str(options.threads))


def tenon(group: str, case: Case, job: str, options: Namespace) -> list[Entrant]:
    environment = OFFLINE_DJL | {"TENON_THREADS": str(options.threads)}
    djl = java(options.classpath, "DjlWorker", "Tenon", job)
    if group != "overhead":
        return [Entrant(TENON, "", djl, environment)]
    native = [str(options.build / "bin/bench_add"), str(case.shapes[0][0]), str(case.repeats)]
    return [
        Entrant(TENON, "DJL", djl, environment),
        Entrant(TENON, "Java", java(options.classpath, "AddWorker", job), environment),
        Entrant(TENON, "C", native, environment),
    ]


def other_tenon(job: str, options: Namespace) -> Entrant:
    """This tree's worker on another checkout's jars, so that both take the very same steps."""
    classpath = f"{options.build}/java/bench:{options.other_classpath}"
    # The variable would have it load some library other than the one in its jar.
    environment = OFFLINE_DJL | {"TENON_THREADS": str(options.threads), "TENON_LIBRARY_PATH": ""}
    return Entrant(OTHER_TENON, "", java(classpath, "DjlWorker", "Tenon", job), environment)


def pytorch(case: Case, job: str, options: Namespace) -> list[Entrant]:
    layouts = ["contiguous", "channels-last"] if len(case.shapes[0]) == 4 else ["contiguous"]
    return [
        Entrant(
            "PyTorch",
            layout if len(layouts) > 1 else "",
            python(options.build / "venv/bench", "pytorch_worker.py", layout, job),
            rival_environment(options),
        )
        for layout in layouts
    ]


def djl_pytorch(_: Case, job: str, options: Namespace) -> list[Entrant]:
    venv = options.build / "venv/bench-djl-pytorch"
    torch = next(venv.glob("lib/*/site-packages/torch"))
    metadata = next(torch.parent.glob("torch-*.dist-info"))
    jars = (venv / "classpath.txt").read_text(encoding="utf-8")
    threads = f"-Dai.djl.pytorch.num_threads={options.threads}"
    command = java(f"{options.build}/java/bench:{jars}", threads, "DjlWorker", "PyTorch", job)
    libraries = {
        "PYTORCH_LIBRARY_PATH": str(torch / "lib"),
        "PYTORCH_VERSION": metadata.stem.removeprefix("torch-"),
        "PYTORCH_FLAVOR": "cpu",
        "DJL_CACHE_DIR": str(venv / "djl-cache"),
    }
    environment = rival_environment(options) | OFFLINE_DJL | libraries
    return [Entrant("DJL's PyTorch", "", command, environment)]


def mxnet(_: Case, job: str, options: Namespace) -> list[Entrant]:
    command = python(options.build / "venv/bench-mxnet", "mxnet_worker.py", job)
    return [Entrant("MXNet", "", command, rival_environment(options))]


RIVALS = {"pytorch": pytorch, "djl-pytorch": djl_pytorch, "mxnet": mxnet}


def entrants(group: str, case: Case, options: Namespace) -> list[Entrant]:
    """The first is Tenon through DJL, with which the others are compared."""
    job = json.dumps(case.job() | {"threads": options.threads})
    chosen = tenon(group, case, job, options)
    if options.against:
        chosen.append(other_tenon(job, options))
    for rival in options.rivals:
        if rival == "pytorch" or group == "networks":
            chosen += RIVALS[rival](case, job, options)
    if group in ("networks", "matmul"):
        command = [str(options.build / "bin/bench_peak"), str(options.threads)]
        chosen.append(Entrant(PEAK, "", command))
    return chosen
