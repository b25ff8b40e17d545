"""Who takes part in a case, and the command that starts each one's worker."""

import json
import os
from argparse import Namespace
from dataclasses import dataclass, field
from pathlib import Path

from cases import MODEL_GROUPS, Case

HERE = Path(__file__).parent

TENON = "Tenon"
OTHER_TENON = "Other Tenon"
PEAK = "Peak"
ONE_RANK = "1 rank"
TWO_RANKS = "2 ranks"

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


def ranks(case: Case, options: Namespace) -> list[Entrant]:
    """Each rank has one core and a whole batch. Launchers run in a network namespace."""
    cores = [str(core) for core in sorted(os.sched_getaffinity(0))[:2]]
    if len(cores) < 2:
        raise OSError("two ranks need two cores")
    job = json.dumps(case.job() | {"threads": 1})
    pair = [str(HERE.parent / "scripts/namespaces/isolated.sh"), str(HERE / "two_ranks.sh")]
    environment = OFFLINE_DJL | {"TENON_THREADS": "1"}
    # Process ids repeat between namespaces, and a JVM names a file in /tmp after its own.
    shared = java(options.classpath, "-XX:-UsePerfData", "RankWorker", job)
    alone = java(options.classpath, "-XX:-UsePerfData", "DjlWorker", "Tenon", job)
    chosen = [
        Entrant(TENON, TWO_RANKS, [*pair, "mpi", *cores, *shared], environment),
        Entrant(TENON, ONE_RANK, ["taskset", "-c", cores[0], *alone], environment),
    ]
    for layout in ("contiguous", "channels-last") if "pytorch" in options.rivals else ():
        worker = python(options.build / "venv/bench", "pytorch_rank_worker.py", layout, job)
        command, one_thread = [*pair, "gloo", *cores, *worker], Namespace(threads=1)
        chosen.append(
            Entrant("PyTorch", f"{TWO_RANKS}, {layout}", command, rival_environment(one_thread))
        )
    return chosen


def ceiling(case: Case, options: Namespace) -> Entrant:
    program = "bench_bandwidth" if case.bytes_moved else "bench_peak"
    return Entrant(PEAK, "", [str(options.build / "bin" / program), str(options.threads)])


def model_rivals(case: Case) -> list[str]:
    if case.task == "decode":
        # ONNX Runtime has no product for bfloat16 on a CPU.
        return ["PyTorch"] if case.dtype == "bfloat16" else ["ONNX Runtime", "PyTorch"]
    return [{"run": "ONNX Runtime", "detect": "MXNet"}.get(case.task, "PyTorch")]


def real_model(case: Case, job: str, options: Namespace) -> list[Entrant]:
    """Tenon is called through its C API. The workers share the files of ./run test-models."""
    tests = HERE.parent / "tests"
    shared = {
        "PYTHONPATH": f"{tests}/support:{tests}/models:{tests}/models/real",
        "TENON_TEST_MODELS": os.environ.get("TENON_TEST_MODELS", str(options.build / "models")),
        "TENON_THREADS": str(options.threads),
    }

    def worker(engine: str) -> list[str]:
        if case.task == "detect":
            return python(options.build / "venv/mxnet", "symbol_worker.py", engine, job)
        script = "kernel_worker.py" if case.task.startswith("kernel") else "model_worker.py"
        return python(options.build / "venv/real-models", script, engine, job)

    builds = {TENON: options.build}
    if options.against:
        builds[OTHER_TENON] = options.against / "build"
    chosen = [
        Entrant(name, "", worker(TENON), shared | {"TENON_LIBRARY": f"{build}/lib/libtenon.so"})
        for name, build in builds.items()
    ]
    for rival in model_rivals(case) if options.rivals else ():
        chosen.append(Entrant(rival, "", worker(rival), shared | rival_environment(options)))
    if case.bytes_moved or case.flop:
        chosen.append(ceiling(case, options))
    return chosen


def entrants(group: str, case: Case, options: Namespace) -> list[Entrant]:
    """The first is Tenon, with which the others are compared."""
    if group == "ranks":
        return ranks(case, options)
    job = json.dumps(case.job() | {"threads": options.threads})
    if group in MODEL_GROUPS:
        return real_model(case, job, options)
    chosen = tenon(group, case, job, options)
    if options.against:
        chosen.append(other_tenon(job, options))
    for rival in options.rivals:
        if rival == "pytorch" or group == "networks":
            chosen += RIVALS[rival](case, job, options)
    if group in ("networks", "matmul"):
        chosen.append(ceiling(case, options))
    return chosen
