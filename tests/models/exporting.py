"""tn_export_onnx() for a Python function of ops, and the arrays that such a function needs."""

import ctypes
from collections.abc import Callable, Mapping, Sequence
from ctypes import POINTER, byref, c_char_p, c_int32, c_uint64, c_void_p
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from binding import CPU, STATE, Array, Tagged, TenonError, check, invoke, tenon
from tenon_model import encoded, from_numpy, handles

# In a shape, the batch axis.
B = -1
NO_BATCH_AXIS = -1
KIND_BOOL = 4


@dataclass(frozen=True)
class Draw:
    """An input whose elements are uniform from `low` up to `high`."""

    shape: tuple[int, ...]
    low: float = -2
    high: float = 2
    dtype: type = np.float32

    @property
    def batch_axis(self) -> int:
        return self.shape.index(B) if B in self.shape else NO_BATCH_AXIS

    def of(self, batch_size: int, seed: int) -> np.ndarray:
        sizes = [batch_size if size == B else size for size in self.shape]
        values = np.random.default_rng([batch_size, seed]).uniform(self.low, self.high, sizes)
        whole = not np.issubdtype(self.dtype, np.floating)
        return (np.floor(values) if whole else values).astype(self.dtype)


class Ops:
    """Its attributes are the ops."""

    @staticmethod
    def exists(name: str) -> bool:
        return tenon.tn_op_find(name.encode(), byref(c_int32())) == 0

    def __getattr__(self, name: str):
        def op(*arguments, results=1):
            tagged = [Tagged(KIND_BOOL, x) if isinstance(x, bool) else x for x in arguments]
            arrays = invoke(name, tagged, 0, results)
            return arrays if results > 1 else arrays[0]

        return op


ops = Ops()


def constant(values) -> Array:
    return from_numpy(np.asarray(values))


def weight(*sizes: int, seed: int | tuple[int, ...] = 0) -> Array:
    """A new array, with the same elements whenever the arguments are the same."""
    source = np.random.default_rng([*sizes, *np.atleast_1d(seed)])
    return constant(source.uniform(-1, 1, sizes).astype(np.float32))


def shape(array: Array) -> list[int]:
    info = array.info()
    return info.shape[: info.rank]


def as_list(results: Array | list[Array]) -> list[Array]:
    return results if isinstance(results, list) else [results]


ForwardFunction = ctypes.CFUNCTYPE(c_int32, c_void_p, POINTER(c_uint64), POINTER(c_uint64))


class NetworkInput(ctypes.Structure):
    _fields_ = (
        ("name", c_char_p),
        ("example", c_uint64),
        ("batch_axis", c_int32),
        ("reserved", c_int32),
    )


class Network(ctypes.Structure):
    _fields_ = (
        ("forward", ForwardFunction),
        ("context", c_void_p),
        ("inputs", POINTER(NetworkInput)),
        ("output_names", POINTER(c_char_p)),
        ("parameter_names", POINTER(c_char_p)),
        ("parameters", POINTER(c_uint64)),
        ("n_inputs", c_int32),
        ("n_outputs", c_int32),
        ("n_parameters", c_int32),
        ("reserved", c_int32),
    )


def shared(handle: int | c_uint64) -> int:
    out = c_uint64()
    check(tenon.tn_array_share(c_uint64(getattr(handle, "value", handle)), byref(out)))
    return out.value


def names(texts: Sequence[str]) -> ctypes.Array:
    return (c_char_p * len(texts))(*(text.encode() for text in texts))


def export(
    path: Path,
    forward: Callable[..., Array | list[Array]],
    draws: Sequence[Draw],
    parameters: Mapping[str, Array] | None = None,
    example_size: int = 1,
    device: int = CPU,
) -> None:
    """The file's inputs are x0, x1 and so on, and its outputs y0, y1 and so on."""
    parameters = parameters or {}
    examples = [from_numpy(draw.of(example_size, i), device) for i, draw in enumerate(draws)]
    output_count = len(as_list(forward(*map(ops.copy, examples))))
    # An exception cannot cross native frames.
    slips = []

    def call_forward(_context, inputs, outputs):
        try:
            results = forward(*(Array(shared(inputs[i])) for i in range(len(draws))))
            for index, result in enumerate(as_list(results)[:output_count]):
                outputs[index] = shared(result.handle)
        except TenonError as error:
            return error.status
        except Exception as slip:
            slips.append(slip)
            return STATE
        return 0

    inputs = [
        NetworkInput(f"x{i}".encode(), examples[i].handle, draw.batch_axis)
        for i, draw in enumerate(draws)
    ]
    network = Network(
        forward=ForwardFunction(call_forward),
        inputs=(NetworkInput * len(inputs))(*inputs),
        output_names=names([f"y{i}" for i in range(output_count)]),
        parameter_names=names(list(parameters)),
        parameters=handles(list(parameters.values()))[0],
        n_inputs=len(inputs),
        n_outputs=output_count,
        n_parameters=len(parameters),
    )
    status = tenon.tn_export_onnx(byref(network), encoded(path))
    if slips:
        raise slips[0]
    check(status)
