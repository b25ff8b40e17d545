"""Times every op beside PyTorch, and lists the slowest. See docs/op-benchmark.md."""

import argparse
import ctypes
import json
import sys
import warnings
from dataclasses import asdict
from fnmatch import fnmatchcase
from pathlib import Path

# PyTorch warns on import that NumPy is absent, and nothing here needs it.
warnings.filterwarnings("ignore", "Failed to initialize NumPy")

import torch  # noqa: E402

from bench import count, cpu_name, duration  # noqa: E402
from ops_arrays import array_cases  # noqa: E402
from ops_case import Case, Inputs  # noqa: E402
from ops_library import Library, TenonError  # noqa: E402
from ops_networks import network_cases  # noqa: E402
from ops_pointwise import pointwise_cases  # noqa: E402
from ops_report import LARGER, Row, print_report  # noqa: E402
from ops_timing import Pace, measure  # noqa: E402

# They have nothing to time on one CPU.
UNTIMED = {"to_device"}
SLOWEST = 30


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="./run bench ops", description=__doc__)
    add = parser.add_argument
    add("names", nargs="*", metavar="OP", help="an op, or a pattern such as '*fft*' (default: all)")
    add("--dtype", help="time only this dtype, such as float16")
    add("--threads", type=count, default=1, help="(default: %(default)s)")
    add("--rounds", type=count, default=3, help="turns for each engine (default: %(default)s)")
    add("--seconds", type=duration, default=0.01, help="length of a turn (default: %(default)s)")
    add("--all", action="store_true", help=f"list every case, and not only the {SLOWEST} slowest")
    add("--json", type=Path, metavar="FILE", help="also save every case's figures there")
    # ./run supplies this.
    add("--library", type=Path, required=True, help=argparse.SUPPRESS)
    return parser


def keep_freed_memory() -> None:
    """PyTorch is fastest when malloc keeps large blocks, as Tenon's allocator does."""
    trim_threshold, mmap_max = -1, -4
    libc = ctypes.CDLL(None)
    libc.mallopt(mmap_max, 0)
    libc.mallopt(trim_threshold, 2**31 - 1)


def name_of(dtype: torch.dtype) -> str:
    return str(dtype).removeprefix("torch.")


def time_cases(library: Library, chosen: list[tuple[Case, torch.dtype]], pace: Pace) -> list[Row]:
    rows = []
    for number, (case, dtype) in enumerate(chosen):
        name = ", ".join(filter(None, (f"{case.op} {name_of(dtype)}", case.note)))
        if number == 0 or case.op != chosen[number - 1][0].op:
            print(f"timing {case.op}", file=sys.stderr)
        try:
            timings = [measure(library, case, Inputs(dtype, scale), pace) for scale in (1, LARGER)]
            rows.append(Row(name, *timings))
        except (TenonError, RuntimeError) as error:
            print(f"{name} failed: {error}", file=sys.stderr)
    return rows


def main() -> int:
    parser = make_parser()
    options = parser.parse_intermixed_args()
    if options.json and (options.json.is_dir() or not options.json.parent.is_dir()):
        parser.error(f"--json must name a file in a folder that exists, not {options.json}")
    keep_freed_memory()
    torch.set_num_threads(options.threads)
    library = Library(options.library, options.threads)
    schemas = library.schemas()
    patterns = options.names or ["*"]
    for pattern in patterns:
        if not any(fnmatchcase(op, pattern) for op in schemas):
            parser.error(f"no op is named '{pattern}'; docs/ops.md lists them")
    ops = {op for op in schemas if any(fnmatchcase(op, pattern) for pattern in patterns)}
    cases = [*pointwise_cases(schemas), *array_cases(), *network_cases()]
    missing = sorted(ops - UNTIMED - {case.op for case in cases})
    chosen = [
        (case, dtype)
        for case in cases
        for dtype in case.dtypes
        if case.op in ops and options.dtype in (None, name_of(dtype))
    ]
    if not chosen and not missing:
        parser.error(f"those ops have no case in {options.dtype or 'any dtype'}")

    rows = time_cases(library, chosen, Pace(options.threads, options.rounds, options.seconds))
    print(f"{cpu_name()}, PyTorch {torch.__version__}, threads: {options.threads}")
    print("A ratio is PyTorch's time over Tenon's. MB is the most that Tenon's call allocates.")
    print_report(rows, None if options.all or options.names else SLOWEST)
    if options.json:
        saved = {"cpu": cpu_name(), "threads": options.threads, "cases": list(map(asdict, rows))}
        options.json.write_text(json.dumps(saved, indent=1) + "\n", encoding="utf-8")
    if missing:
        print(f"These ops need a case in bench/ops_*.py: {', '.join(missing)}", file=sys.stderr)
    return 0 if len(rows) == len(chosen) and not missing else 1


if __name__ == "__main__":
    sys.exit(main())
