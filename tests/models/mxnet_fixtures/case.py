"""Runs a symbol in the real MXNet, and records all that a test needs to repeat that."""

import json
from dataclasses import dataclass, field
from typing import Any

import mxnet as mx
import numpy as np

random = np.random.RandomState(0)
values: dict[str, np.ndarray] = {}


def given(data: Any, dtype: str = "float32") -> mx.sym.Symbol:
    """A new variable that will have this value."""
    name = f"v{len(values)}"
    values[name] = np.array(data, dtype=dtype)
    return mx.sym.var(name)


def x(*shape: int, low: float = -2, high: float = 2, dtype: str = "float32") -> mx.sym.Symbol:
    """A variable of distinct values, so that no maximum is tied, and none is 0."""
    count = int(np.prod(shape))
    shares = (random.permutation(count) + random.uniform(0.2, 0.8, count)) / count
    return given((low + (high - low) * shares).round(3).reshape(shape), dtype)


def positive(*shape: int) -> mx.sym.Symbol:
    return x(*shape, low=0.2, high=3)


def listed(array: np.ndarray) -> dict[str, Any]:
    digits = [float(str(v)) for v in array.flat] if array.dtype.kind == "f" else None
    flat = array.ravel().tolist() if digits is None else digits
    return {"dtype": array.dtype.name, "shape": list(array.shape), "values": flat}


@dataclass
class Case:
    symbol: mx.sym.Symbol
    gradients: bool = True
    training: bool = False
    # What MXNet runs in the symbol's place, where its CPU build cannot run the symbol itself.
    equivalent: mx.sym.Symbol | None = None
    # Variables that are not differentiated, such as indices.
    fixed: list[mx.sym.Symbol] = field(default_factory=list)
    # The JSON that Tenon is given, where that is not what MXNet would write for the symbol.
    graph: dict[str, Any] | None = None

    def record(self) -> dict[str, Any]:
        symbol = self.symbol if self.equivalent is None else self.equivalent

        def array(name: str) -> mx.nd.NDArray:
            return mx.nd.array(values[name], dtype=values[name].dtype)

        inputs = {name: array(name) for name in symbol.list_arguments()}
        statistics = {name: array(name) for name in symbol.list_auxiliary_states()}
        fixed = {variable.name for variable in self.fixed}
        gradients = {
            name: mx.nd.zeros_like(value)
            for name, value in inputs.items()
            if self.gradients and value.dtype == np.float32 and name not in fixed
        }
        requests = {name: "write" if name in gradients else "null" for name in inputs}
        executor = symbol.bind(mx.cpu(), inputs, gradients, requests, statistics)
        outputs = [output.asnumpy() for output in executor.forward(self.training or self.gradients)]
        if gradients:
            executor.backward([mx.nd.array(seed(o.shape), dtype=o.dtype) for o in outputs])
        variables = set(self.symbol.list_inputs())
        return {
            "symbol": self.graph or json.loads(self.symbol.tojson()),
            "training": self.training,
            "runs_in_mxnet": self.equivalent is None,
            "inner": [n for n in self.symbol.get_internals().list_outputs() if n not in variables],
            "inputs": {name: listed(values[name]) for name in inputs},
            "statistics": {name: listed(values[name]) for name in statistics},
            "outputs": [listed(output) for output in outputs],
            "gradients": {name: listed(grad.asnumpy()) for name, grad in gradients.items()},
            "new_statistics": {name: listed(s.asnumpy()) for name, s in statistics.items()},
        }


def seed(shape: tuple[int, ...]) -> np.ndarray:
    """The gradient that each output is given. mxnet_cases.py gives the same."""
    return np.cos(np.arange(np.prod(shape))).reshape(shape)


def flat(symbol: mx.sym.Symbol) -> Case:
    """A case without gradients."""
    return Case(symbol, gradients=False)
