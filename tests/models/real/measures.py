"""What the checks of real models share: the two runtimes, and the reporting of figures."""

import sys
from collections.abc import Callable, Iterable

import numpy as np
import onnxruntime

TOLERANCE = 1e-4


def by_runtime(model, inputs):
    """Runs a path or a model's bytes in ONNX Runtime."""
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    session = onnxruntime.InferenceSession(model, options)
    names = [input_.name for input_ in session.get_inputs()]
    return [session.run(None, dict(zip(names, call, strict=True))) for call in inputs]


def error_of(ours, theirs) -> float:
    """The largest difference as a share of the largest value, for the worst of the arrays."""
    errors = []
    for a, b in zip(ours, theirs, strict=True):
        if (a.dtype, a.shape) != (b.dtype, b.shape):
            raise AssertionError(f"got {a.dtype} {a.shape} in place of {b.dtype} {b.shape}")
        errors.append(np.abs(a - b).max() / np.abs(b).max())
    return float(np.max(errors))


def report(what: str, figure: str, holds: bool) -> bool:
    print(f"{'ok' if holds else 'FAILED':7}{what:58}{figure}", flush=True)
    return holds


def report_error(what: str, error: float) -> bool:
    return report(what, f"error {error:.1e}", error <= TOLERANCE)


def check_each(check: Callable[[str], bool], known: Iterable[str]) -> None:
    """Checks the models that the command line names, or else all, and exits."""
    results = []
    for name in sys.argv[1:] or known:
        try:
            results.append(check(name))
        except Exception as failure:
            results.append(report(name, f"{type(failure).__name__}: {failure}", holds=False))
    sys.exit(0 if all(results) else 1)
