"""The devices that these tests run on. TENON_SIM names the simulated GPU's folder, if any."""

import ctypes
import os
from collections.abc import Iterator
from contextlib import contextmanager

from binding import CPU, GPU, check, tenon

SIM = os.environ.get("TENON_SIM")
DEVICES = [CPU, GPU] if SIM else [CPU]
os.environ["TENON_CUDA_PATH_ONLY"] = "1"
os.environ["TENON_CUDA_PATH"] = ":".join(
    f"{SIM}/{folder}" for folder in ("driver", "cuda12", "cudnn9-cuda12") if SIM
)


@contextmanager
def fault(faults: str) -> Iterator[None]:
    """Breaks the simulated GPU, once it has passed its own first test."""
    check(tenon.tn_device_check(GPU))
    driver = ctypes.CDLL(f"{SIM}/driver/libcuda.so.1")
    driver.tenon_sim_set_fault(faults.encode())
    try:
        yield
    finally:
        driver.tenon_sim_set_fault(b"")
