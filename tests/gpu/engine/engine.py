"""Short ways to drive a GPU through the binding, and the simulated driver's controls."""

import ctypes
import json
import os
import sys
from pathlib import Path

import binding
from binding import FLOAT32, GPU, check, of_dtype, on_device, tenon

BUILD = Path(os.environ["TENON_BUILD"])
LIBRARY = BUILD / "lib" / ("libtenon.dylib" if sys.platform == "darwin" else "libtenon.so")


class Engine:
    """Makes arrays on the first GPU. Its other attributes are tenon.h's functions, which raise."""

    call = staticmethod(binding.call)

    def __getattr__(self, name):
        return lambda *arguments: check(getattr(tenon, name)(*arguments))

    def array(self, values, shape=None, on=GPU):
        return binding.array(values, on, shape)

    def ones(self, shape, on=GPU, kind=FLOAT32):
        return self.call("ones", shape, of_dtype(kind), on_device(on))

    def number(self, function):
        value = ctypes.c_int32(-1)
        getattr(self, function)(ctypes.byref(value))
        return value.value

    def memory(self, stat):
        value = ctypes.c_int64()
        self.tn_memory_stat(GPU, stat, ctypes.byref(value))
        return value.value

    def report(self):
        text = ctypes.create_string_buffer(1 << 20)
        self.tn_doctor_report(1, text, ctypes.c_int64(len(text)), None)
        return json.loads(text.value)


class Simulator:
    """The driver that the engine has loaded."""

    def __init__(self):
        self.driver = ctypes.CDLL("libcuda.so.1", mode=os.RTLD_NOLOAD)
        self.driver.tenon_sim_count.restype = ctypes.c_longlong

    def count(self, name):
        return self.driver.tenon_sim_count(name.encode())

    def fault(self, faults):
        self.driver.tenon_sim_set_fault(faults.encode())
