"""Times Tenon beside other engines. See docs/benchmarks.md."""

import argparse
import json
import math
import os
import platform
import re
import subprocess
import sys
from dataclasses import asdict, replace
from pathlib import Path

from cases import GROUPS, MODEL_GROUPS, select
from entrants import RIVALS, entrants
from measure import Measurement, Pace, measure
from report import print_report
from worker import WorkerError

NETWORK_PACE = Pace(rounds=7, seconds=2, warm_up=10, pause=0.25)
MODEL_PACE = Pace(rounds=7, seconds=0.5, warm_up=1, pause=0.25)
BRISK_PACE = Pace(rounds=5, seconds=0.2, warm_up=1, pause=0.1)


def cpu_name() -> str:
    names = re.findall(r"model name\s*: (.+)", Path("/proc/cpuinfo").read_text(encoding="utf-8"))
    return str(names[0]) if names else platform.machine()


def usable_cores() -> int:
    """PyTorch would count every core of the host, even in a container with a quota."""
    cores = len(os.sched_getaffinity(0))
    try:
        quota, period = map(int, Path("/sys/fs/cgroup/cpu.max").read_text().split())
    except (OSError, ValueError):
        return cores
    return min(cores, math.ceil(quota / period))


def count(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError(f"must be at least 1, not {text}")
    return int(text)


def duration(text: str) -> float:
    if not 0 <= float(text) < math.inf:
        raise argparse.ArgumentTypeError(f"must be a number of seconds, not {text}")
    return float(text)


def rival_list(text: str) -> list[str]:
    names = list(RIVALS) if text == "all" else text.split(",")
    if not set(names) <= set(RIVALS):
        raise argparse.ArgumentTypeError(f"must be all, or some of {','.join(RIVALS)}, not {text}")
    return [name for name in RIVALS if name in names]


def checkout(text: str) -> Path:
    folder = Path(text).resolve()
    if not (folder / "run").is_file() or not (folder / "include/tenon/tenon.h").is_file():
        raise argparse.ArgumentTypeError(f"must be a checkout of Tenon, which {text} is not")
    return folder


def classpath_of(folder: Path) -> str:
    """The checkout builds itself first, if it is out of date."""
    command = [str(folder / "run"), "classpath"]
    done = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
    if done.returncode != 0:
        sys.exit(f"{folder}/run classpath failed with status {done.returncode}")
    return done.stdout.strip()


def parse_options() -> argparse.Namespace:
    listing = "; ".join(
        f"{group} ({', '.join(case.name for case in cases)})" for group, cases in GROUPS.items()
    )
    parser = argparse.ArgumentParser(
        prog="./run bench", description=__doc__, epilog=f"Groups and their cases: {listing}."
    )

    def paces(setting: str) -> str:
        figures = (getattr(pace, setting) for pace in (NETWORK_PACE, MODEL_PACE, BRISK_PACE))
        return "(default: {} for the networks, {} for real models, otherwise {})".format(*figures)

    add = parser.add_argument
    add("names", nargs="*", metavar="NAME", help="a group or a case (default: networks)")
    add("--batch", type=count, help="examples in a step of the networks (default: their own)")
    add("--threads", type=count, default=usable_cores(), help="(default: %(default)s)")
    add("--rounds", type=count, help=f"turns for each engine {paces('rounds')}")
    add("--seconds", type=duration, help=f"length of a turn {paces('seconds')}")
    add("--warm-up", type=duration, help=f"untimed seconds {paces('warm_up')}")
    add("--busy", action="store_true", help="also time Tenon while a process keeps one core busy")
    rivals = f"all, or some of {','.join(RIVALS)} (default: pytorch, or none with --against)"
    add("--rivals", type=rival_list, help=rivals)
    add("--against", type=checkout, metavar="DIR", help="also time the Tenon of that checkout")
    add("--tenon-only", action="store_true", help="time no rival, and install none")
    add("--json", type=Path, metavar="FILE", help="also save every turn's time there")
    # ./run supplies these.
    add("--build", type=Path, help=argparse.SUPPRESS)
    add("--classpath", help=argparse.SUPPRESS)
    add("--print-needs", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_intermixed_args()
    for name in options.names:
        if not select([name]):
            parser.error(f"unknown name '{name}'; choose from {listing}")
    if options.json and (options.json.is_dir() or not options.json.parent.is_dir()):
        parser.error(f"--json must name a file in a folder that exists, not {options.json}")
    if options.rivals is None:
        options.rivals = [] if options.against else ["pytorch"]
    if options.tenon_only:
        options.rivals = []
    return options


def pace_for(group: str, options: argparse.Namespace) -> Pace:
    given = {name: getattr(options, name) for name in ("rounds", "seconds", "warm_up")}
    pace = NETWORK_PACE if group in ("networks", "ranks") else BRISK_PACE
    if group in MODEL_GROUPS:
        pace = MODEL_PACE
    return replace(pace, **{name: value for name, value in given.items() if value is not None})


def save(measurements: list[Measurement], options: argparse.Namespace) -> None:
    machine = {"cpu": cpu_name(), "threads": options.threads}
    saved = machine | {"measurements": [asdict(measurement) for measurement in measurements]}
    options.json.write_text(json.dumps(saved, indent=1) + "\n", encoding="utf-8")


def needs(groups: set[str], rivals: list[str]) -> list[str]:
    """What ./run has to install first."""
    wanted = list(rivals) if groups - set(MODEL_GROUPS) else []
    by_group = dict.fromkeys(MODEL_GROUPS, "models") | {"ranks": "mpich", "detection": "symbols"}
    return wanted + sorted({by_group[group] for group in groups if group in by_group})


def main() -> int:
    options = parse_options()
    chosen = select(options.names or ["networks"])
    if options.print_needs:
        print("tenon", *needs({group for group, _ in chosen}, options.rivals))
        return 0
    if options.against:
        options.other_classpath = classpath_of(options.against)
    measurements = []
    for group, case in chosen:
        if options.batch and group in ("networks", "ranks"):
            case = case.with_batch(options.batch)
        print(f"timing {case.name}", file=sys.stderr)
        try:
            pace = pace_for(group, options)
            results = measure(case, entrants(group, case, options), pace, busy=options.busy)
            measurements.append(Measurement(group, case, results))
        except (WorkerError, OSError) as error:
            print(f"{case.name}: {error}", file=sys.stderr)
    if measurements:
        print_report(measurements, cpu_name(), options.threads)
        if options.json:
            save(measurements, options)
    return 0 if len(measurements) == len(chosen) else 1


if __name__ == "__main__":
    sys.exit(main())
