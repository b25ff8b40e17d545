"""Repeats in Tenon the runs of the real MXNet that mxnet_fixtures/make_fixtures.py recorded."""

import gzip
import json
import tempfile
from pathlib import Path

import numpy as np

from binding import CPU, GRAD_ADD, RECORD, call
from tenon_model import INNER, TRAINING, WEIGHT, Model, from_numpy, to_numpy

FIXTURES = Path(__file__).parent / "mxnet_fixtures"
RECORDED = json.loads(gzip.decompress((FIXTURES / "operators.json.gz").read_bytes()))
CASES = RECORDED["cases"]


def title_of(case) -> str:
    node = case["symbol"]["nodes"][case["symbol"]["heads"][0][0]]
    return f"{node['op']} {node.get('attrs', node.get('attr', ''))}"


def arrays_of(listed) -> dict[str, np.ndarray]:
    return {name: array_of(array) for name, array in listed.items()}


def array_of(listed) -> np.ndarray:
    return np.array(listed["values"], listed["dtype"]).reshape(listed["shape"])


def load(symbol, weights=None, device=CPU) -> Model:
    """`symbol` is its JSON, as text or not."""
    with tempfile.TemporaryDirectory() as folder:
        path, weights_path = Path(folder, "case-symbol.json"), Path(folder, "weights.npz")
        path.write_text(symbol if isinstance(symbol, str) else json.dumps(symbol))
        np.savez(weights_path, **weights or {})
        return Model(path, weights_path if weights else None, device)


def load_case(case, device=CPU) -> Model:
    """The first variable is the model's input, and the others are its parameters."""
    _, *weights = arrays_of(case["inputs"]).items() or [None]
    return load(case["symbol"], dict(weights) | arrays_of(case["statistics"]), device)


def assert_close(found: np.ndarray, wanted: np.ndarray, what: str = "") -> None:
    assert (found.dtype, found.shape) == (wanted.dtype, wanted.shape), (
        f"{what} is {found.dtype} {found.shape}, but MXNet's is {wanted.dtype} {wanted.shape}"
    )
    if wanted.dtype.kind != "f":
        np.testing.assert_array_equal(found, wanted, err_msg=what)
        return
    tolerance = 1e-3 if wanted.dtype == np.float16 else 1e-5
    np.testing.assert_allclose(found, wanted, rtol=tolerance, atol=tolerance / 5, err_msg=what)


def check_case(case, device=CPU) -> None:
    """Compares the inner names, the outputs, the gradients and the statistics after the run."""
    model = load_case(case, device)
    given, gradients = arrays_of(case["inputs"]), arrays_of(case["gradients"])
    inputs = {value.name: from_numpy(given[value.name], device) for value in model.inputs}
    weights = {p.name: model.parameter(p.name) for p in model.parameters if p.role == WEIGHT}
    tracked = {
        name: x.requiring_grad() for name, x in (inputs | weights).items() if name in gradients
    }
    flags = (RECORD if gradients else 0) | (TRAINING if case["training"] else 0)
    outputs = model.run_arrays(list(inputs.values()), flags)

    for index, (output, wanted) in enumerate(zip(outputs, case["outputs"], strict=True)):
        assert output.info().device == device
        assert_close(to_numpy(output), array_of(wanted), f"output {index}")
    for name, wanted in arrays_of(case["new_statistics"]).items():
        assert_close(to_numpy(model.parameter(name)), wanted, f"the statistic {name}")
    if gradients:
        first, *others = (weighted_sum(output, device) for output in outputs)
        for other in others:
            first = call("add", first, other)
        first.backward(round_=GRAD_ADD)
    for name, wanted in gradients.items():
        found = to_numpy(tracked[name].grad()) if name in tracked else np.zeros_like(wanted)
        assert_close(found, wanted, f"the gradient of {name}")
    inner = [value.name for value in model.values(INNER)]
    assert inner == case["inner"], f"the inner values are {inner}, but MXNet's are {case['inner']}"


def weighted_sum(output, device):
    """Its gradient is the seed that MXNet gave the output."""
    shape = to_numpy(output).shape
    seed = np.cos(np.arange(np.prod(shape))).reshape(shape).astype(np.float32)
    return call("sum", call("multiply", output, from_numpy(seed, device)))
