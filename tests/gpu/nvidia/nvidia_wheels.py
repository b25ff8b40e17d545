"""NVIDIA's own wheels, unpacked as pip would, in a tree for each major version of CUDA."""

import shutil
import subprocess
import sys
import tempfile
import zipfile
from dataclasses import dataclass
from pathlib import Path

# By part. "crt" and "cccl" hold headers that those of cuBLAS and cuDNN include.
PINS = {
    11: {
        "nvrtc": "nvidia-cuda-nvrtc-cu11==11.8.89",
        "cudart": "nvidia-cuda-runtime-cu11==11.8.89",
        "crt": "nvidia-cuda-nvcc-cu11==11.8.89",
        "cublas": "nvidia-cublas-cu11==11.11.3.6",
        "cudnn": "nvidia-cudnn-cu11==8.9.6.50",
    },
    12: {
        "nvrtc": "nvidia-cuda-nvrtc-cu12==12.9.86",
        "cudart": "nvidia-cuda-runtime-cu12==12.9.79",
        "crt": "nvidia-cuda-nvcc-cu12==12.9.86",
        "cccl": "nvidia-cuda-cccl-cu12==12.9.27",
        "cublas": "nvidia-cublas-cu12==12.9.1.4",
        "cudnn": "nvidia-cudnn-cu12==9.10.2.21",
    },
    13: {
        "nvrtc": "nvidia-cuda-nvrtc==13.5.79",
        "cudart": "nvidia-cuda-runtime==13.5.76",
        "crt": "nvidia-cuda-crt==13.5.79",
        "cccl": "nvidia-cuda-cccl==13.0.85",
        "cublas": "nvidia-cublas==13.1.0.3",
        "cudnn": "nvidia-cudnn-cu13==9.19.0.56",
    },
}

DISASSEMBLER_PINS = {"nvdisasm": "nvidia-cuda-nvdisasm==13.5.37"}

SMALL_PARTS = ("nvrtc", "cudart")

# In an order in which they can be loaded.
CUDNN_PARTS = {
    8: ("ops_infer", "ops_train", "cnn_infer", "cnn_train"),
    9: ("graph", "ops", "cnn"),
}


@dataclass(frozen=True)
class Tree:
    major: int
    folder: Path
    pins: dict[str, str]

    def record(self, part: str) -> Path:
        name, version = self.pins[part].split("==")
        return self.folder / f"{name.replace('-', '_')}-{version}.dist-info"

    def version(self, part: str) -> list[str]:
        """As the wheel's metadata states it."""
        lines = (self.record(part) / "METADATA").read_text(encoding="utf-8").splitlines()
        return next(line.split()[1] for line in lines if line.startswith("Version:")).split(".")

    def library(self, name: str) -> Path:
        (path,) = self.folder.glob(f"nvidia/*/lib/lib{name}.so.*")
        return path

    def libraries(self, part: str) -> list[Path]:
        """The part's library, after those that it needs."""
        if part == "cudnn":
            parts = CUDNN_PARTS[int(self.version(part)[0])]
            own = [self.library(name) for name in (*(f"cudnn_{each}" for each in parts), "cudnn")]
            return self.libraries("nvrtc") + self.libraries("cublas") + own
        needed = {"nvrtc": "nvrtc-builtins", "cublas": "cublasLt"}[part]
        return [self.library(needed), self.library(part)]

    def include_folders(self) -> list[Path]:
        return sorted(self.folder.glob("nvidia/*/include"))

    def drop_if_stale(self) -> None:
        pinned = {self.record(part) for part in self.pins}
        if set(self.folder.glob("*.dist-info")) - pinned:
            shutil.rmtree(self.folder)

    def install(self, part: str) -> None:
        done = self.record(part) / "INSTALLER"
        if done.exists():
            return
        pin = self.pins[part]
        print(f"downloading {pin}", flush=True)
        self.folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=self.folder.parent) as downloads:
            pip = [sys.executable, "-m", "pip", "download", "--quiet", "--dest", downloads]
            options = ["--no-deps", "--only-binary=:all:", "--disable-pip-version-check"]
            subprocess.run([*pip, *options, "--no-cache-dir", pin], check=True)
            (wheel,) = Path(downloads).glob("*.whl")
            with zipfile.ZipFile(wheel) as archive:
                archive.extractall(self.folder)
        done.write_text("tenon\n", encoding="utf-8")


def trees(build: Path) -> list[Tree]:
    return [Tree(major, build / "nvidia" / f"cuda{major}", pins) for major, pins in PINS.items()]


def disassembler(build: Path) -> Path:
    """Installs it if need be."""
    tree = Tree(13, build / "nvidia" / "disassembler", DISASSEMBLER_PINS)
    tree.drop_if_stale()
    tree.install("nvdisasm")
    (program,) = tree.folder.glob("nvidia/*/bin/nvdisasm")
    program.chmod(0o755)
    return program
