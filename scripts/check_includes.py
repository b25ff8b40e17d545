"""Checks that includes point one way through the layers of the engine."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]

PUBLIC = "tenon"
FOUNDATION = {PUBLIC, "base", "math"}

# What each layer may include, besides itself. math is freestanding, so that a GPU compiler can
# take it; ops knows no back end, and the back ends know neither each other nor ops.
MAY_INCLUDE: dict[str, set[str]] = {
    PUBLIC: set(),
    "math": set(),
    "base": {PUBLIC},
    "array": FOUNDATION,
    "cpu": FOUNDATION | {"array"},
    "cuda": FOUNDATION | {"array", "diagnostics"},
    "autograd": FOUNDATION | {"array"},
    "formats": FOUNDATION | {"array"},
    "dispatch": FOUNDATION | {"array", "autograd"},
    "ops": FOUNDATION | {"array", "autograd", "dispatch"},
    "graph": FOUNDATION | {"array", "autograd", "dispatch", "formats", "ops"},
    "training": FOUNDATION | {"array", "autograd", "dispatch", "formats"},
    "diagnostics": FOUNDATION | {"array", "autograd", "cpu", "dispatch"},
    "distributed": FOUNDATION | {"array", "autograd", "cpu"},
    "runtime": FOUNDATION | {"array", "cpu", "cuda", "diagnostics"},
    "capi": FOUNDATION
    | {"array", "autograd", "cpu", "cuda", "diagnostics", "dispatch", "formats", "ops", "runtime"}
    | {"distributed", "graph", "training"},
    "cli": {PUBLIC},
    "samples": {PUBLIC},
}

# Headers that need nothing but the standard library, which any layer may include.
SELF_CONTAINED = {"diagnostics/plain_convolution.h"}

SUFFIXES = {".c", ".cpp", ".h", ".hpp", ".cu", ".cuh", ".inc"}

# Highway includes a file once for each target, and is told its name through a macro.
INCLUDE = re.compile(r'\s*#\s*(?:include|define\s+HWY_TARGET_INCLUDE)\s*["<]([^">]+)[">]')


def layer_folders() -> list[Path]:
    layers = [folder for folder in (ROOT / "src").iterdir() if folder.is_dir()]
    return [ROOT / "include" / PUBLIC, ROOT / "capi", ROOT / "samples", *sorted(layers)]


def fault_of(layer: str, header: str) -> str | None:
    parts = header.split("/")
    if ".." in parts or parts[0] in ("", ".", "src"):
        return f'"{header}" must be named from its layer, as in "base/error.h"'
    if header in SELF_CONTAINED:
        return None
    allowed = MAY_INCLUDE[layer] | {layer}
    if len(parts) > 1 and parts[0] in MAY_INCLUDE and parts[0] not in allowed:
        return f'{layer} may not include "{header}", only: {", ".join(sorted(allowed))}'
    return None


def faults_in(folder: Path) -> Iterator[str]:
    if folder.name not in MAY_INCLUDE:
        yield f"{folder.relative_to(ROOT)}: a new layer; add it to scripts/check_includes.py"
        return
    for path in sorted(path for path in folder.rglob("*") if path.suffix in SUFFIXES):
        for number, line in enumerate(path.read_text(encoding="utf-8").splitlines(), start=1):
            include = INCLUDE.match(line)
            if include and (fault := fault_of(folder.name, include[1])):
                yield f"{path.relative_to(ROOT)}:{number}: {fault}"


def main() -> int:
    faults = [fault for folder in layer_folders() for fault in faults_in(folder)]
    for fault in faults:
        print(fault)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
