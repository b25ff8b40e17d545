"""ONNX Runtime runs the files that ExportBlocks.java wrote, and must give the blocks' outputs.

usage: check_export.py FOLDER
"""

import sys
from pathlib import Path

import numpy as np
import onnx
import onnxruntime

TOLERANCE = 1e-4


def difference(got: np.ndarray, wanted: np.ndarray) -> float:
    """The largest, as a share of the largest element. Tokens must all be the same."""
    if (got.dtype, got.shape) != (wanted.dtype, wanted.shape):
        return np.inf
    if wanted.dtype.kind != "f":
        return 0 if np.array_equal(got, wanted) else np.inf
    return float(np.abs(got - wanted).max() / np.abs(wanted).max())


def error_of(session: onnxruntime.InferenceSession, record: Path) -> float:
    with np.load(record) as stored:
        arrays = [stored[f"array_{index}"] for index in range(len(stored))]
    given = {value.name: arrays.pop(0) for value in session.get_inputs()}
    pairs = zip(session.run(None, given), arrays, strict=True)
    return float(np.max([difference(got, wanted) for got, wanted in pairs]))


def main() -> int:
    records = sorted(Path(sys.argv[1]).glob("*.npz"))
    passed = bool(records)
    for record in records:
        name, size = record.stem.split("-")
        model = record.with_name(f"{name}.onnx")
        onnx.checker.check_model(model, full_check=True)
        error = error_of(onnxruntime.InferenceSession(model), record)
        agrees = error <= TOLERANCE
        print(f"{name:15} batch {size:>2}  error {error:.1e}  {'ok' if agrees else 'FAILED'}")
        passed = passed and agrees
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
