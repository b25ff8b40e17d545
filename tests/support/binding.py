"""tenon.h through ctypes, for the tests that are written in Python.

TENON_LIBRARY names the built library. It is loaded by the first call, so that a test can set up
its process first.
"""

import ctypes
import functools
import math
import os
import random
import struct
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from ctypes import byref, c_char_p, c_int32, c_int64, c_uint64
from dataclasses import dataclass

CPU, GPU = 0, 0x10000
FLOAT32, FLOAT64, FLOAT16, INT64, BOOL, BFLOAT16 = 0, 1, 2, 6, 7, 8
ARGUMENT, HANDLE, OUT_OF_MEMORY, UNSUPPORTED, UNAVAILABLE, DEVICE_FAILURE, IO = range(1, 8)
STATE = 9
BYTES_IN_USE, BYTES_CACHED = 0, 2
RECORD, IN_PLACE, MIXED = 1, 2, 16
GRAD_ADD = 2**64 - 1
LETTERS = {FLOAT32: "f", FLOAT64: "d", FLOAT16: "e", INT64: "q", BOOL: "?"}


class Library:
    """Its attributes are the functions of tenon.h, which return their status."""

    @functools.cached_property
    def loaded(self) -> ctypes.CDLL:
        library = ctypes.CDLL(os.environ["TENON_LIBRARY"])
        library.tn_last_error.restype = c_char_p
        return library

    def __getattr__(self, name: str):
        if not name.startswith("tn_"):
            raise AttributeError(name)
        return getattr(self.loaded, name)


tenon = Library()


class TenonError(Exception):
    def __init__(self, status: int) -> None:
        super().__init__(tenon.tn_last_error().decode())
        self.status = status


def check(status: int) -> None:
    if status != 0:
        raise TenonError(status)


class Info(ctypes.Structure):
    _fields_ = (
        ("array", c_uint64),
        ("dtype", c_int32),
        ("device", c_int32),
        ("flags", c_int32),
        ("rank", c_int32),
        ("shape", c_int64 * 16),
    )


class Array:
    def __init__(self, handle: int) -> None:
        self.handle = c_uint64(handle)

    def __del__(self) -> None:
        tenon.tn_array_free(self.handle)

    def info(self) -> Info:
        info = Info()
        check(tenon.tn_array_describe(self.handle, byref(info)))
        return info

    def to(self, device: int) -> "Array":
        return call("to_device", self, on_device(device))

    def values(self) -> list[float]:
        info = self.info()
        layout = struct.Struct(f"{math.prod(info.shape[: info.rank])}{LETTERS[info.dtype]}")
        data = ctypes.create_string_buffer(layout.size)
        check(tenon.tn_array_read(self.handle, data, c_int64(layout.size)))
        return list(layout.unpack(data.raw))

    def requiring_grad(self) -> "Array":
        check(tenon.tn_array_set_requires_grad(self.handle, 1))
        return self

    def backward(self, seed: "Array | None" = None, round_: int = 0) -> None:
        seed_handle = seed.handle if seed else c_uint64()
        check(tenon.tn_backward(self.handle, seed_handle, c_uint64(round_), 0))

    def grad(self) -> "Array":
        out = c_uint64()
        check(tenon.tn_array_grad(self.handle, byref(out)))
        return Array(out.value)


def array(
    values: Sequence[float], device: int, shape: Sequence[int] | None = None, dtype: int = FLOAT32
) -> Array:
    sizes = [len(values)] if shape is None else shape
    data = struct.pack(f"{len(values)}{LETTERS[dtype]}", *values)
    out = c_uint64()
    listed = (c_int64 * len(sizes))(*sizes)
    check(
        tenon.tn_array_create(
            dtype, listed, len(sizes), data, c_int64(len(data)), device, byref(out)
        )
    )
    return Array(out.value)


def noise(device: int, *shape: int, mean: float = 0, scale: float = 1) -> Array:
    source = random.Random(str(shape))
    return array([source.gauss(mean, scale) for _ in range(math.prod(shape))], device, shape)


@dataclass(frozen=True)
class Tagged:
    """An argument whose kind its Python type does not tell."""

    kind: int
    value: int


def of_dtype(dtype: int) -> Tagged:
    return Tagged(9, dtype)


def on_device(device: int) -> Tagged:
    return Tagged(10, device)


Argument = Array | Tagged | float | str | list[int] | list[Array] | None


def invoke(op: str, arguments: Sequence[Argument], flags: int, results: int) -> list[Array]:
    packed = b""
    lists = []
    for argument in arguments:
        if isinstance(argument, Array):
            packed += struct.pack("iiQ", 1, 0, argument.handle.value)
        elif isinstance(argument, Tagged):
            packed += struct.pack("iiq", argument.kind, 0, argument.value)
        elif isinstance(argument, str):
            lists.append(ctypes.create_string_buffer(argument.encode()))
            packed += struct.pack("iiQ", 8, 0, ctypes.addressof(lists[-1]))
        elif isinstance(argument, list) and argument and isinstance(argument[0], Array):
            lists.append((c_uint64 * len(argument))(*(item.handle for item in argument)))
            packed += struct.pack("iiQ", 7, len(argument), ctypes.addressof(lists[-1]))
        elif isinstance(argument, list):
            lists.append((c_int64 * len(argument))(*argument))
            packed += struct.pack("iiQ", 5, len(argument), ctypes.addressof(lists[-1]))
        elif isinstance(argument, float):
            packed += struct.pack("iid", 3, 0, argument)
        else:
            packed += struct.pack("iiq", 0 if argument is None else 2, 0, argument or 0)
    outs = (c_uint64 * results)()
    check(tenon.tn_call(op.encode(), flags, packed, len(arguments), outs, results))
    return [Array(handle) for handle in outs]


def call(op: str, *arguments: Argument) -> Array:
    return invoke(op, arguments, RECORD, 1)[0]


def run(op: str, *arguments: Argument, flags: int = 0) -> None:
    invoke(op, arguments, flags, 0)


@contextmanager
def switch(name: str, on: bool = True) -> Iterator[None]:
    check(tenon.tn_switch_set(name.encode(), int(on)))
    try:
        yield
    finally:
        check(tenon.tn_switch_set(name.encode(), int(not on)))
