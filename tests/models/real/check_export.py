"""ONNX Runtime runs the files that ExportBlocks.java wrote, and must give the blocks' outputs.

usage: check_export.py FOLDER
"""

import sys
from pathlib import Path

import numpy as np
import onnx
import onnxruntime

NETWORKS = ("lenet", "resnet50", "lstm", "transformer")
BATCH_SIZES = (1, 11)
TOLERANCE = 1e-4


def error_of(session: onnxruntime.InferenceSession, record: Path) -> float:
    """The largest difference in any output, as a share of that output's largest element."""
    with np.load(record) as arrays:
        given, *expected = (arrays[f"array_{index}"] for index in range(len(arrays)))
    errors = [
        np.abs(got - wanted).max() / np.abs(wanted).max() if got.shape == wanted.shape else np.inf
        for got, wanted in zip(session.run(None, {"input": given}), expected, strict=True)
    ]
    return float(np.max(errors))


def main() -> int:
    folder = Path(sys.argv[1])
    passed = True
    for name in NETWORKS:
        model = folder / f"{name}.onnx"
        onnx.checker.check_model(model, full_check=True)
        session = onnxruntime.InferenceSession(model)
        for size in BATCH_SIZES:
            error = error_of(session, folder / f"{name}-{size}.npz")
            agrees = error <= TOLERANCE
            print(f"{name:12} batch {size:2}  error {error:.1e}  {'ok' if agrees else 'FAILED'}")
            passed = passed and agrees
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
