"""Checks that the sources compile for Apple silicon and for Linux on arm64. No code is made.

For macOS every file is checked, as int64_t is long long there, which can break any of them. That
also covers the NEON kernels. For Linux, only the files that name the processor are.
"""

import argparse
import re
import subprocess
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
MAC = "aarch64-macos.13.3"
LINUX = "aarch64-linux-gnu.2.17"
BORROWED = ("eigen3/Eigen", "fmt", "hwy", "nlohmann", "protozero", "spdlog", "zconf.h", "zlib.h")
OPTIONS = [
    *("-std=c++20", "-g0", "-fno-sanitize=undefined", "-Wall", "-Wextra", "-Wpedantic", "-Werror"),
    *("-Wno-missing-field-initializers", "-Wno-bitwise-instead-of-logical", '-DTN_VERSION="0"'),
    *("-DFMT_HEADER_ONLY", "-DSPDLOG_FMT_EXTERNAL", f"-I{ROOT}", f"-I{ROOT}/src"),
    *("-Wno-tautological-overlap-compare", f"-I{ROOT}/include"),
]


def batches(sources: list[Path]) -> list[list[Path]]:
    """As the build has them: a folder at a time, but each of the CPU's kernels alone."""
    groups = defaultdict(list)
    for source in sources:
        groups[source if source.is_relative_to(ROOT / "src/cpu") else source.parent].append(source)
    return list(groups.values())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--zig", required=True)
    parser.add_argument("--jobs", type=int, default=1)
    options = parser.parse_args()

    sources = sorted([*ROOT.glob("src/**/*.cpp"), *ROOT.glob("capi/*.cpp")])
    for_mac = [file for file in sources if not file.is_relative_to(ROOT / "src/cuda")]
    for_linux = [file for file in sources if "__aarch64__" in file.read_text(encoding="utf-8")]
    settings = (ROOT / "cmake/CompileTime.cmake").read_text(encoding="utf-8")
    standard = re.findall(r"set\(tenon_standard_headers([^)]+)", settings)[0].split()

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for library in BORROWED:
            (folder / Path(library).name).symlink_to(Path("/usr/include", library))

        def faults(target: str, unit: Path, *words: str) -> str:
            command = [options.zig, "c++", "-target", target, *OPTIONS, "-isystem", name, *words]
            # With a dependency file of the caller's, zig neither caches nor looks for an object.
            command += ["-MD", "-MF", f"{unit}.d", "-c", str(unit), "-o", f"{unit}.out"]
            done = subprocess.run(command, capture_output=True, text=True, check=False)
            return "" if done.returncode == 0 else f"For {target}:\n{done.stderr}"

        def check(number: int, target: str, files: list[Path]) -> str:
            unit = folder / f"{number}.cpp"
            unit.write_text("".join(f'#include "{file}"\n' for file in files), encoding="utf-8")
            words = ["-fsyntax-only", *(["-include-pch", f"{header}.out"] if target == MAC else [])]
            return faults(target, unit, *(part for word in words for part in ("-Xclang", word)))

        header = folder / "standard.hpp"
        header.write_text("".join(f"#include <{each}>\n" for each in [*standard, "filesystem"]))
        found = [faults(MAC, header, "-x", "c++-header", "-fpch-instantiate-templates")]
        jobs = [(MAC, each) for each in batches(for_mac)]
        jobs += [(LINUX, each) for each in batches(for_linux)]
        with ThreadPoolExecutor(options.jobs) as pool:
            found += pool.map(lambda number: check(number, *jobs[number]), range(len(jobs)))
    if any(found):
        sys.exit("".join(found))
    print(f"{len(for_mac)} files compile for {MAC}, and {len(for_linux)} for {LINUX}")


if __name__ == "__main__":
    main()
