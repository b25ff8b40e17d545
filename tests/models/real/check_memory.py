"""Measures what MiniLM needs beyond its weights for a large batch."""

import sys
from ctypes import byref, c_int64
from pathlib import Path

import numpy as np
from measures import report
from model_files import path_of

import binding
from binding import CPU, tenon
from tenon_model import Model

SHAPE = (32, 254)
MOST_MEGABYTES = 400
PEAK_BYTES = 1


def by_allocator(stat: int) -> int:
    value = c_int64()
    binding.check(tenon.tn_memory_stat(CPU, stat, byref(value)))
    return value.value


def by_system(field: str) -> int:
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) * 1024 for line in lines if line.startswith(field))


def main() -> bool:
    model = Model(path_of("minilm"))
    ids = np.random.default_rng(0).integers(1000, 20000, SHAPE)
    binding.check(tenon.tn_memory_trim(CPU))
    binding.check(tenon.tn_memory_reset_peak(CPU))
    weights, resident = by_allocator(binding.BYTES_IN_USE), by_system("VmRSS")
    model.run([ids, np.ones_like(ids), np.zeros_like(ids)])
    peak = (by_allocator(PEAK_BYTES) - weights) / 1e6
    growth = (by_system("VmHWM") - resident) / 1e6
    figures = f"{peak:.0f} MB beyond {weights / 1e6:.0f} MB; the process grew by {growth:.0f} MB"
    return report(f"minilm on {SHAPE}", figures, max(peak, growth) < MOST_MEGABYTES)


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
