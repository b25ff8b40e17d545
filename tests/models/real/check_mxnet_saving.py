"""Has Tenon save each of the tests' small symbols, and the real MXNet open and run the files."""

import logging
import os
import sys
import tempfile
from pathlib import Path

# As for the fixtures, MXNet's own kernels are the reference.
os.environ.update(MXNET_MKLDNN_ENABLED="0", MXNET_USE_MKLDNN_RNN="0")

import mxnet as mx
import numpy as np

from mxnet_cases import CASES, FIXTURES, array_of, arrays_of, assert_close, load_case, title_of
from tenon_model import Model


def run_saved(model: Model, given: dict[str, np.ndarray], training=False) -> list[np.ndarray]:
    with tempfile.TemporaryDirectory() as folder:
        model.save(Path(folder, "saved-symbol.json"))
        symbol, weights, statistics = mx.model.load_checkpoint(f"{folder}/saved", 0)
    stored = {value.name for value in model.parameters}
    for name in set(symbol.list_arguments()) - stored:
        weights[name] = mx.nd.array(given[name], dtype=given[name].dtype)
    executor = symbol.bind(mx.cpu(), weights, grad_req="null", aux_states=statistics)
    return [output.asnumpy() for output in executor.forward(training)]


def check_case(case) -> bool:
    try:
        with mx.util.np_shape("is_np_shape" in case["symbol"]["attrs"]):
            outputs = run_saved(load_case(case), arrays_of(case["inputs"]), case["training"])
        for output, wanted in zip(outputs, case["outputs"], strict=True):
            assert_close(output, array_of(wanted))
    except Exception as failure:
        print(f"FAILED {title_of(case)}: {failure}")
        return False
    return True


def main() -> int:
    logging.disable(logging.WARNING)  # MXNet warns of each symbol that has no weights
    for name in ("net", "old"):
        run = np.load(FIXTURES / f"{name}-run.npz")
        given = {"data": run["image"], "softmax_label": np.zeros(2, np.float32)}
        assert_close(
            *run_saved(Model(FIXTURES / f"{name}-symbol.json"), given), run["output"], name
        )
    passes = [check_case(case) for case in CASES if case["runs_in_mxnet"]]
    print(f"MXNet ran {sum(passes)} of {len(passes)} saved operator cases as it ran the originals")
    return 0 if all(passes) else 1


if __name__ == "__main__":
    sys.exit(main())
