"""The weight functions of tenon.h, on top of the binding."""

import ctypes
import math
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from ctypes import byref, c_char_p, c_int32, c_int64, c_uint64
from dataclasses import dataclass
from pathlib import Path

from binding import CPU, check, tenon
from expected import LETTERS, pack, values

FIXTURES = Path(__file__).parent / "fixtures"
DTYPES = list(LETTERS)
# With those that no fixture holds.
ALL_DTYPES = [*DTYPES, "int16", "uint16", "uint32", "uint64", "complex64"]


class Info(ctypes.Structure):
    _fields_ = (("format", c_char_p), ("n_arrays", c_int32), ("n_metadata", c_int32))


class Entry(ctypes.Structure):
    _fields_ = (("name", c_char_p), ("dtype", c_int32), ("rank", c_int32), ("shape", c_int64 * 16))


@dataclass(frozen=True)
class Array:
    dtype: str
    shape: tuple[int, ...]
    data: bytes


def usual(dtype: str, *shape: int) -> Array:
    return Array(dtype, shape, pack(dtype, values(dtype, shape)))


class WeightFile:
    def __init__(self, path: Path) -> None:
        self.handle = c_uint64()
        check(tenon.tn_weights_open(os.fsencode(path), byref(self.handle)))
        info = Info()
        check(tenon.tn_weights_describe(self.handle, byref(info)))
        self.format: str = info.format.decode()
        self.entries: dict[str, Entry] = {}
        self.metadata: dict[str, str] = {}
        for index in range(info.n_arrays):
            entry = Entry()
            check(tenon.tn_weights_describe_entry(self.handle, index, byref(entry)))
            self.entries[entry.name.decode()] = entry
        for index in range(info.n_metadata):
            key, value = c_char_p(), c_char_p()
            check(tenon.tn_weights_metadata(self.handle, index, byref(key), byref(value)))
            self.metadata[(key.value or b"").decode()] = (value.value or b"").decode()

    def __enter__(self) -> "WeightFile":
        return self

    def __exit__(self, *_: object) -> None:
        check(tenon.tn_weights_free(self.handle))

    @contextmanager
    def loaded(self, name: str) -> Iterator[c_uint64]:
        array = c_uint64()
        check(tenon.tn_weights_load(self.handle, name.encode(), CPU, byref(array)))
        try:
            yield array
        finally:
            check(tenon.tn_array_free(array))

    def read(self, name: str) -> Array:
        with self.loaded(name) as array:
            entry = self.entries[name]
            shape = tuple(entry.shape[: entry.rank])
            data = ctypes.create_string_buffer(math.prod(shape) * tenon.tn_dtype_size(entry.dtype))
            check(tenon.tn_array_read(array, data, c_int64(len(data))))
            return Array(ALL_DTYPES[entry.dtype], shape, data.raw)


def load(path: Path) -> dict[str, Array]:
    with WeightFile(path) as file:
        return {name: file.read(name) for name in file.entries}


def strings(texts: Sequence[str]) -> "ctypes.Array[c_char_p]":
    return (c_char_p * len(texts))(*(text.encode() for text in texts))


def save_handles(path: Path, arrays: Mapping[str, c_uint64], metadata: Mapping[str, str]) -> None:
    handles = (c_uint64 * len(arrays))(*arrays.values())
    pairs = strings(list(metadata)), strings(list(metadata.values())), len(metadata)
    names = strings(list(arrays))
    check(tenon.tn_weights_save(os.fsencode(path), names, handles, len(arrays), *pairs))


def save(
    path: Path, arrays: Mapping[str, Array], metadata: Mapping[str, str] | None = None
) -> None:
    handles = {name: c_uint64() for name in arrays}
    try:
        for name, array in arrays.items():
            shape = (c_int64 * len(array.shape))(*array.shape), len(array.shape)
            data = array.data, c_int64(len(array.data))
            dtype = ALL_DTYPES.index(array.dtype)
            check(tenon.tn_array_create(dtype, *shape, *data, CPU, byref(handles[name])))
        save_handles(path, handles, metadata or {})
    finally:
        for handle in handles.values():
            tenon.tn_array_free(handle)
