"""The checks against NVIDIA's files. Each gives a remark, or raises CheckError."""

import ctypes
import json
import os
import re
import subprocess
import tempfile
from pathlib import Path

from nvidia_wheels import Tree

HERE = Path(__file__).resolve().parent
SOURCES = HERE.parents[2] / "src"
PARAMS = sorted((SOURCES / "cuda" / "kernels").glob("*params.h"))
PARAMS_INCLUDES = "".join(f'#include "cuda/kernels/{path.name}"\n' for path in PARAMS)
COMPILER = [os.environ.get("CXX", "c++"), "-std=c++20", f"-I{SOURCES}"]


class CheckError(Exception):
    pass


def output_of(*command: str | Path) -> str:
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        raise CheckError(f"status {result.returncode}\n{result.stdout}{result.stderr}")
    return result.stdout.strip()


def check_kernels(build: Path, tree: Tree, architecture: str, extent: str) -> str:
    program, stamps = build / "bin" / "tenon_check_kernels", build / "nvidia" / "passed"
    return output_of(program, *tree.libraries("nvrtc"), architecture, extent, stamps)


def check_declarations(tree: Tree, header: str) -> str:
    includes = [f"-isystem{folder}" for folder in tree.include_folders()]
    options = ["-fsyntax-only", "-w", f"-DCHECK_{header.upper()}", *includes]
    output_of(*COMPILER, *options, HERE / "declarations.cpp")
    return "agrees"


def reported_version(tree: Tree, part: str) -> str:
    """As much of the wheel's version as the library itself can tell."""
    if part == "cudart" and tree.major == 11:
        return tree.version(part)[0]  # without a driver, it answers only with error 35
    return ".".join(tree.version(part)[: 2 if part in ("nvrtc", "cudart") else 3])


def check_library(build: Path, tree: Tree, part: str) -> str:
    version = output_of(build / "bin" / "tenon_check_library", part, *tree.libraries(part))
    expected = reported_version(tree, part)
    if version != expected:
        raise CheckError(f"the version is {expected}, but was read as {version}")
    return f"{version} binds" + (", and accepts our descriptors" if part != "nvrtc" else "")


def check_plans(build: Path, tree: Tree) -> str:
    if tree.version("cudnn")[0] == "8":
        return "not tried, as Tenon uses the graph API only from cuDNN 9 on"
    with tempfile.TemporaryDirectory() as folder:
        driver = Path(folder, "libcuda.so.1")
        options = ["-shared", "-fPIC", f"-Wl,-soname,{driver.name}", "-o", str(driver)]
        output_of(os.environ.get("CC", "cc"), *options, HERE / "idle_driver.c")
        program = build / "bin" / "tenon_plan_convolutions"
        plans = output_of(program, driver, *tree.libraries("cudnn"))
    # Two of the cards can, in two dtypes each.
    if int(tree.version("cudnn")[1]) >= 13 and plans.count("attention planned") != 4:
        raise CheckError(f"cuDNN should plan attention from compute capability 8.0 on\n{plans}")
    return f"convolutions are deterministic, and in float16 use tensor cores\n{plans}"


def check_doctor(build: Path, tree: Tree) -> str:
    """The search is limited to the tree, so no driver is found even where there is one."""
    run = subprocess.run(
        [build / "bin" / "tenon", "doctor", "--json"],
        env=os.environ | {"TENON_CUDA_PATH": str(tree.folder), "TENON_CUDA_PATH_ONLY": "1"},
        capture_output=True,
        text=True,
        check=False,
    )
    if run.returncode != 1 or not run.stdout:
        raise CheckError(f"status {run.returncode}\n{run.stdout}{run.stderr}")
    report = json.loads(run.stdout)
    found = {
        each["role"]: (Path(each["path"]), each["version"])
        for each in report["libraries"]
        if each["status"] == "loadable"
    }
    expected = {
        part: (tree.library(part), reported_version(tree, part))
        for part in ("cudart", "nvrtc", "cublas", "cudnn")
    }
    if found != expected or report["problem"]["cause"] != "no_driver":
        raise CheckError(f"expected no driver, and {expected}\n{run.stdout}")
    return "finds " + ", ".join(f"{part} {version}" for part, (_, version) in expected.items())


def host_layouts() -> list[str]:
    """For each struct of parameters, a claim in C++ of the host's size and alignment."""
    text = "".join(path.read_text(encoding="utf-8") for path in PARAMS)
    # A template is covered by the structs that hold it.
    names = re.findall(r"(?<!>\n)^struct (\w+) \{", text, re.MULTILINE)
    prints = "".join(
        f'std::printf("sizeof({x}) == %zu && alignof({x}) == %zu\\n", sizeof({x}), alignof({x}));'
        for x in names
    )
    with tempfile.TemporaryDirectory() as folder:
        source, program = Path(folder, "sizes.cpp"), Path(folder, "sizes")
        source.write_text(
            f"#include <cstdio>\n{PARAMS_INCLUDES}"
            f"using namespace tn::cuda;\nint main() {{ {prints} }}\n",
            encoding="utf-8",
        )
        output_of(*COMPILER, source, "-o", program)
        return output_of(program).splitlines()


def nvrtc_objection(tree: Tree, claims: list[str]) -> str:
    """NVRTC's log if it finds one of the claims false, and otherwise nothing."""
    nvrtc = [ctypes.CDLL(str(path)) for path in tree.libraries("nvrtc")][-1]
    source = f"{PARAMS_INCLUDES}using namespace tn::cuda;\n"
    source += "".join(f'static_assert({claim}, "{claim}");\n' for claim in claims)
    unit = ctypes.c_void_p()
    nvrtc.nvrtcCreateProgram(ctypes.byref(unit), source.encode(), b"sizes", 0, None, None)
    options = (ctypes.c_char_p * 3)(b"--std=c++17", b"-default-device", b"-I" + bytes(SOURCES))
    status = nvrtc.nvrtcCompileProgram(unit, len(options), options)
    size = ctypes.c_size_t()
    nvrtc.nvrtcGetProgramLogSize(unit, ctypes.byref(size))
    log = ctypes.create_string_buffer(size.value + 1)
    nvrtc.nvrtcGetProgramLog(unit, log)
    nvrtc.nvrtcDestroyProgram(ctypes.byref(unit))
    return f"status {status}\n{log.value.decode()}" if status != 0 else ""


def check_layouts(tree: Tree) -> str:
    claims = host_layouts()
    if not claims or not nvrtc_objection(tree, [claims[0].replace("==", "!=")]):
        raise CheckError("a wrong size would go unnoticed")
    if objection := nvrtc_objection(tree, claims):
        raise CheckError(objection)
    return f"{len(claims)} structs have the host's size and alignment"
