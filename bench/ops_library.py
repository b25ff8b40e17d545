"""Calls Tenon's ops through ctypes, on copies of PyTorch's tensors."""

import ctypes
import struct
from collections.abc import Callable, Sequence
from ctypes import byref, c_char_p, c_int32, c_int64, c_uint64, c_void_p
from pathlib import Path

import torch

# In the order of tn_dtype.
DTYPES = (
    *(torch.float32, torch.float64, torch.float16, torch.uint8, torch.int32, torch.int8),
    *(torch.int64, torch.bool, torch.bfloat16, torch.int16, torch.uint16, torch.uint32),
    *(torch.uint64, torch.complex64),
)
NONE, ARRAY, INT, FLOAT, BOOL, INTS, FLOATS, ARRAYS, STRING, DTYPE = range(10)
BYTES_IN_USE, PEAK_BYTES = 0, 1
CPU = 0
RECORD = 1
MOST_RESULTS = 1 << 14


class TenonError(Exception):
    pass


class OpInfo(ctypes.Structure):
    _fields_ = (
        *(("name", c_char_p), ("schema", c_char_p), ("summary", c_char_p)),
        *(("n_params", c_int32), ("n_results", c_int32), ("flags", c_int32), ("reserved", c_int32)),
    )


class Library:
    def __init__(self, path: Path, threads: int) -> None:
        self.c = ctypes.CDLL(str(path))
        self.c.tn_last_error.restype = c_char_p
        self.check(self.c.tn_cpu_set_threads(threads))

    def check(self, status: int) -> None:
        if status != 0:
            raise TenonError(self.c.tn_last_error().decode())

    def schemas(self) -> dict[str, str]:
        """Every registered op, by name."""
        count, op, info = c_int32(), c_int32(), OpInfo()
        self.check(self.c.tn_op_count(byref(count)))
        found = {}
        for index in range(count.value):
            self.check(self.c.tn_op_at(index, byref(op)))
            self.check(self.c.tn_op_describe(op, byref(info)))
            found[info.name.decode()] = info.schema.decode()
        return found

    def peak_bytes(self, step: Callable[[], object]) -> int:
        """The most that one step holds beyond its inputs, with its results."""
        before, peak = c_int64(), c_int64()
        self.check(self.c.tn_memory_reset_peak(CPU))
        self.check(self.c.tn_memory_stat(CPU, BYTES_IN_USE, byref(before)))
        step()
        self.check(self.c.tn_memory_stat(CPU, PEAK_BYTES, byref(peak)))
        return peak.value - before.value


class Call:
    """One op with its arguments packed. It owns their arrays until it is closed."""

    def __init__(self, library: Library, op: str, arguments: Sequence[object]) -> None:
        self.library = library
        self.arrays: list[int] = []
        self.buffers: list[object] = []
        self.op = c_int32()
        library.check(library.c.tn_op_find(op.encode(), byref(self.op)))
        self.count = len(arguments)
        self.packed = b"".join(map(self.pack, arguments))
        self.results = (c_uint64 * MOST_RESULTS)()
        self.result_count = self.count_results(arguments)

    def count_results(self, arguments: Sequence[object]) -> int:
        """An op that gives a list gives one array more than the list that it is given has items."""
        info = OpInfo()
        self.library.check(self.library.c.tn_op_describe(self.op, byref(info)))
        if info.n_results >= 0:
            return info.n_results
        listed = next(each for each in arguments if isinstance(each, list))
        return len(listed) + 1

    def close(self) -> None:
        for array in self.arrays:
            self.library.c.tn_array_free(c_uint64(array))

    def address(self, buffer: ctypes.Array) -> int:
        self.buffers.append(buffer)
        return ctypes.addressof(buffer)

    def copy_of(self, tensor: torch.Tensor) -> int:
        """An array with the tensor's elements and its order of strides."""
        order = sorted(range(tensor.dim()), key=lambda axis: -tensor.stride(axis))
        dense = tensor.detach().permute(order).contiguous()
        shape = (c_int64 * dense.dim())(*dense.shape)
        data, size = c_void_p(dense.data_ptr()), c_int64(dense.nbytes)
        made, turned, c = c_uint64(), c_uint64(), self.library.c
        dtype = DTYPES.index(dense.dtype)
        self.library.check(c.tn_array_create(dtype, shape, len(shape), data, size, 0, byref(made)))
        back = (c_int64 * len(order))(*(order.index(axis) for axis in range(len(order))))
        packed = struct.pack("iiQiiQ", ARRAY, 0, made.value, INTS, len(back), self.address(back))
        self.library.check(c.tn_call(b"transpose", 0, packed, 2, byref(turned), 1))
        c.tn_array_free(made)
        self.arrays.append(turned.value)
        return turned.value

    def pack(self, argument: object) -> bytes:
        match argument:
            case None:
                return struct.pack("iiq", NONE, 0, 0)
            case torch.Tensor():
                return struct.pack("iiQ", ARRAY, 0, self.copy_of(argument))
            case torch.dtype():
                return struct.pack("iiq", DTYPE, 0, DTYPES.index(argument))
            case int():
                return struct.pack("iiq", BOOL if isinstance(argument, bool) else INT, 0, argument)
            case float():
                return struct.pack("iid", FLOAT, 0, argument)
            case str():
                text = ctypes.create_string_buffer(argument.encode())
                return struct.pack("iiQ", STRING, 0, self.address(text))
            case [torch.Tensor(), *_]:
                return self.pack_list(ARRAYS, c_uint64, [self.copy_of(each) for each in argument])
            case [float(), *_]:
                return self.pack_list(FLOATS, ctypes.c_double, argument)
            case [*_]:
                return self.pack_list(INTS, c_int64, argument)
        raise TypeError(f"an op cannot be given {argument!r}")

    def pack_list(self, kind: int, element: type, items: Sequence[float]) -> bytes:
        return struct.pack("iiQ", kind, len(items), self.address((element * len(items))(*items)))

    def invoke(self, flags: int) -> None:
        self.library.check(
            self.library.c.tn_invoke(
                self.op, flags, self.packed, self.count, self.results, self.result_count
            )
        )

    def free_results(self) -> None:
        self.library.c.tn_array_free_many(self.results, c_int64(self.result_count))

    def forward(self) -> None:
        self.invoke(0)
        self.free_results()

    def with_gradient(self, seed: torch.Tensor) -> Callable[[], None]:
        """A step that also joins the results, and differentiates that for the first array."""
        c, check = self.library.c, self.library.check
        first, seed_array = c_uint64(self.arrays[0]), c_uint64(self.copy_of(seed))
        check(c.tn_array_set_requires_grad(first, 1))
        pieces = struct.pack("iiQ", ARRAYS, self.result_count, ctypes.addressof(self.results))
        joined, gradient = c_uint64(), c_uint64()

        def step() -> None:
            self.invoke(RECORD)
            check(c.tn_call(b"concatenate", RECORD, pieces, 1, byref(joined), 1))
            check(c.tn_grad(joined, seed_array, byref(first), 1, 0, byref(gradient)))
            c.tn_array_free(gradient)
            c.tn_array_free(joined)
            self.free_results()

        return step
