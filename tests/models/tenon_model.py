"""The models of tenon.h, on NumPy's arrays."""

import ctypes
import os
from collections.abc import Sequence
from ctypes import byref, c_char_p, c_int32, c_int64, c_uint64, c_void_p
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from binding import CPU, Array, check, tenon

INPUTS, OUTPUTS, PARAMETERS, INNER = range(4)
WEIGHT, STATISTIC, FIXED = range(3)
TRAINING = 4
# In the order of tn_dtype. NumPy knows bfloat16 once ml_dtypes has been imported, as onnx does.
DTYPES = (
    *("float32", "float64", "float16", "uint8", "int32", "int8", "int64", "bool", "bfloat16"),
    *("int16", "uint16", "uint32", "uint64", "complex64"),
)


def from_numpy(values: np.ndarray, device: int = CPU) -> Array:
    dense = np.asarray(values, order="C")
    shape = (c_int64 * dense.ndim)(*dense.shape)
    data, size, out = c_void_p(dense.ctypes.data), c_int64(dense.nbytes), c_uint64()
    dtype = DTYPES.index(dense.dtype.name)
    check(tenon.tn_array_create(dtype, shape, dense.ndim, data, size, device, byref(out)))
    return Array(out.value)


def to_numpy(array: Array) -> np.ndarray:
    info = array.info()
    values = np.empty(info.shape[: info.rank], DTYPES[info.dtype])
    check(tenon.tn_array_read(array.handle, c_void_p(values.ctypes.data), c_int64(values.nbytes)))
    return values


class ModelInfo(ctypes.Structure):
    _fields_ = (
        ("format", c_char_p),
        ("device", c_int32),
        ("counts", c_int32 * 4),
        ("n_nodes", c_int32),
        ("n_metadata", c_int32),
        ("reserved", c_int32),
    )


class ValueInfo(ctypes.Structure):
    _fields_ = (
        ("name", c_char_p),
        ("dtype", c_int32),
        ("role", c_int32),
        ("rank", c_int32),
        ("reserved", c_int32),
        ("shape", c_int64 * 16),
    )


@dataclass(frozen=True)
class Value:
    name: str
    dtype: str | None
    shape: tuple[int, ...] | None
    role: int


def encoded(path: Path | str | None) -> bytes | None:
    return None if path is None else os.fsencode(path)


def handles(arrays: Sequence[Array]) -> tuple[ctypes.Array, int]:
    return (c_uint64 * len(arrays))(*(array.handle for array in arrays)), len(arrays)


class Model:
    def __init__(
        self, path: Path | str, weights: Path | str | None = None, device: int = CPU
    ) -> None:
        self.handle = c_uint64()
        check(tenon.tn_model_load(encoded(path), encoded(weights), device, byref(self.handle)))

    def __del__(self) -> None:
        tenon.tn_model_free(self.handle)

    def info(self) -> ModelInfo:
        info = ModelInfo()
        check(tenon.tn_model_describe(self.handle, byref(info)))
        return info

    def values(self, which: int) -> list[Value]:
        found, info = [], ValueInfo()
        for index in range(self.info().counts[which]):
            check(tenon.tn_model_describe_value(self.handle, which, index, byref(info)))
            dtype = DTYPES[info.dtype] if info.dtype >= 0 else None
            shape = tuple(info.shape[: info.rank]) if info.rank >= 0 else None
            found.append(Value(info.name.decode(), dtype, shape, info.role))
        return found

    @property
    def inputs(self) -> list[Value]:
        return self.values(INPUTS)

    @property
    def outputs(self) -> list[Value]:
        return self.values(OUTPUTS)

    @property
    def parameters(self) -> list[Value]:
        return self.values(PARAMETERS)

    def parameter(self, name: str) -> Array:
        out = c_uint64()
        check(tenon.tn_model_parameter(self.handle, name.encode(), byref(out)))
        return Array(out.value)

    def set_parameter(self, name: str, values: np.ndarray) -> None:
        array = from_numpy(values)
        check(tenon.tn_model_set_parameter(self.handle, name.encode(), array.handle))

    def run_arrays(self, inputs: Sequence[Array], flags: int = 0) -> list[Array]:
        outs = (c_uint64 * self.info().counts[OUTPUTS])()
        check(tenon.tn_model_run(self.handle, flags, *handles(inputs), None, 0, outs, len(outs)))
        return [Array(handle) for handle in outs]

    def run(self, inputs: Sequence[np.ndarray], flags: int = 0) -> list[np.ndarray]:
        return [to_numpy(y) for y in self.run_arrays([from_numpy(x) for x in inputs], flags)]

    def select(self, names: Sequence[str]) -> "Model":
        part = Model.__new__(Model)
        part.handle = c_uint64()
        listed = (c_char_p * len(names))(*(name.encode() for name in names))
        check(tenon.tn_model_select(self.handle, listed, len(names), byref(part.handle)))
        return part

    def save(self, path: Path | str, weights: Path | str | None = None) -> None:
        check(tenon.tn_model_save(self.handle, encoded(path), encoded(weights), None, 0))
