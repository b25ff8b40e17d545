"""Python's DLPack protocol on top of tenon.h: the capsules, and no knowledge of their contents."""

import ctypes
from ctypes import byref, c_char_p, c_uint64, c_void_p, py_object
from dataclasses import dataclass

from binding import Array, check, tenon

COPY, LEGACY = 1, 2
# A capsule keeps the pointer to its name, so these must stay alive.
NAMES = {0: b"dltensor_versioned", LEGACY: b"dltensor"}
USED_NAMES = {0: b"used_dltensor_versioned", LEGACY: b"used_dltensor"}


def python_function(name, result, *parameters):
    return ctypes.PYFUNCTYPE(result, *parameters)((name, ctypes.pythonapi))


new_capsule = python_function("PyCapsule_New", py_object, c_void_p, c_char_p, c_void_p)
capsule_pointer = python_function("PyCapsule_GetPointer", c_void_p, py_object, c_char_p)
rename_capsule = python_function("PyCapsule_SetName", ctypes.c_int, py_object, c_char_p)


def from_dlpack(producer, flags: int = 0) -> Array:
    form = flags & LEGACY
    capsule = producer.__dlpack__(max_version=None if form else (1, 0))
    out = c_uint64()
    tensor = c_void_p(capsule_pointer(capsule, NAMES[form]))
    check(tenon.tn_array_from_dlpack(tensor, flags, byref(out)))
    rename_capsule(capsule, USED_NAMES[form])
    return Array(out.value)


@dataclass
class Offer:
    """What numpy.from_dlpack and torch.from_dlpack take."""

    array: Array
    flags: int = 0

    def __dlpack_device__(self) -> tuple[int, int]:
        return 1, 0

    def __dlpack__(self, **_options):
        tensor = c_void_p()
        check(tenon.tn_array_to_dlpack(self.array.handle, self.flags, byref(tensor)))
        return new_capsule(tensor, NAMES[self.flags & LEGACY], None)


def bytes_in_use() -> int:
    count = ctypes.c_int64()
    check(tenon.tn_memory_stat(0, 0, byref(count)))
    return count.value
