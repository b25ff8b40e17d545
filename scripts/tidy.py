"""Runs clang-tidy over the project's own C and C++ files, in parallel.

A file that passed is not checked again until it, a header of ours that it includes, its flags or
the checks change. Most of the time goes to the standard headers, so neighbouring files are checked
as one. A batch that fails, if only because two files use one name, is split until one file does.
"""

import argparse
import hashlib
import json
import re
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]

TIDY_OPTIONS = [
    "--quiet",
    # The flags are meant for GCC, and the compiler's warnings are the build's business.
    "--extra-arg=-w",
    "--extra-arg=-Qunused-arguments",
    # Skips the bodies of templates that a file never uses, which halves the time.
    "--extra-arg=-fdelayed-template-parsing",
]

MOST_IN_BATCH = 30
INCLUDE = re.compile(r'#\s*include\s*["<]([^">]+)')


@dataclass(frozen=True)
class Unit:
    source: Path
    directory: str
    command: list[str]

    def flags(self) -> list[str]:
        """Less the precompiled header, which is GCC's and would hide a missing include."""
        flags = self.command[1 : self.command.index("-o")]
        for place, flag in enumerate(flags):
            if flag == "-include" and "cmake_pch" in flags[place + 1]:
                return flags[:place] + flags[place + 2 :]
        return flags


def members_of(compiled: Path) -> list[Path]:
    """CMake lists a folder that is compiled as one under a file of its own, which includes them."""
    if compiled.parent.name != "Unity":
        return [compiled]
    return [Path(name).resolve() for name in INCLUDE.findall(compiled.read_text(encoding="utf-8"))]


def own_units(build: Path) -> list[Unit]:
    """The compiled files, less fetched and generated ones, which live in the build folder."""
    units = {}
    for entry in json.loads((build / "compile_commands.json").read_text(encoding="utf-8")):
        for source in members_of(Path(entry["file"]).resolve()):
            if source.is_relative_to(ROOT) and not source.is_relative_to(build):
                units[source] = Unit(source, entry["directory"], shlex.split(entry["command"]))
    return list(units.values())


def digest(unit: Unit, settings: bytes) -> str:
    """Covers the flags, the file, and the project's headers that it reaches."""
    folders = [Path(flag[2:]) for flag in unit.flags() if flag.startswith("-I")]
    total = hashlib.sha256(settings + repr(unit.flags()).encode())
    files = [unit.source]
    for file in files:
        text = file.read_text(encoding="utf-8")
        total.update(text.encode())
        for name in INCLUDE.findall(text):
            for folder in [file.parent, *folders]:
                header = (folder / name).resolve()
                if header.is_file() and header not in files:
                    files.append(header)
    return total.hexdigest()


def batches_of(units: list[Unit]) -> list[list[Unit]]:
    groups: dict[object, list[Unit]] = {}
    for unit in sorted(units, key=lambda unit: unit.source):
        text = unit.source.read_text(encoding="utf-8")
        # Highway's files include themselves, and two programs cannot share a batch.
        alone = unit.source.suffix == ".c" or "foreach_target" in text or "int main(" in text
        flags = tuple(flag for flag in unit.flags() if not flag.startswith(("-O", "-W")))
        groups.setdefault(unit.source if alone else (unit.source.parent, flags), []).append(unit)
    batches: list[list[Unit]] = []
    for group in groups.values():
        count = -(-len(group) // MOST_IN_BATCH)
        batches += [group[first::count] for first in range(count)]
    return sorted(batches, key=len, reverse=True)


def run_tidy(tidy: list[str], batch: list[Unit]) -> subprocess.CompletedProcess[str]:
    with tempfile.TemporaryDirectory() as folder:
        source = batch[0].source
        if len(batch) > 1:
            source = Path(folder) / "batch.cpp"
            includes = "".join(f'#include "{unit.source}"\n' for unit in batch)
            source.write_text(includes, encoding="utf-8")
        command = [*tidy, str(source), "--", *batch[0].flags()]
        return subprocess.run(
            command, cwd=batch[0].directory, capture_output=True, text=True, check=False
        )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path, help="files or folders (default: all)")
    parser.add_argument("--clang-tidy", default="clang-tidy-16")
    parser.add_argument("--build", type=Path, default=ROOT / "build")
    parser.add_argument("--jobs", type=int, default=1)
    options = parser.parse_args()

    build = options.build.resolve()
    tidy = [options.clang_tidy, f"--config-file={ROOT / '.clang-tidy'}", *TIDY_OPTIONS]
    settings = subprocess.check_output([options.clang_tidy, "--version"]) + repr(tidy).encode()
    settings += (ROOT / ".clang-tidy").read_bytes()
    passed = build / "tidy-passed"
    passed.mkdir(exist_ok=True)

    def count_failures(batch: list[Unit]) -> int:
        result = run_tidy(tidy, batch)
        if result.returncode == 0:
            for unit in batch:
                (passed / digest(unit, settings)).touch()
            return 0
        if len(batch) == 1:
            print(result.stdout + result.stderr, end="", flush=True)
            return 1
        # The files that the findings name are the likely cause, so they leave the rest.
        named = [unit for unit in batch if f"{unit.source}:" in result.stdout]
        apart = named[::2] if len(named) > 1 else named or batch[::2]
        return count_failures(apart) + count_failures([u for u in batch if u not in apart])

    wanted = [path.resolve() for path in options.files] or [ROOT]
    units = [unit for unit in own_units(build) if any(map(unit.source.is_relative_to, wanted))]
    if not units:
        sys.exit(f"{build} compiles none of the files to check")
    with ThreadPoolExecutor(options.jobs) as pool:
        new = [unit for unit in units if not (passed / digest(unit, settings)).exists()]
        failures = sum(pool.map(count_failures, batches_of(new)))
    print(f"clang-tidy: {len(units) - failures} of {len(units)} files are clean")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
