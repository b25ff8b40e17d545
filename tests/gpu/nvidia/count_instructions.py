"""Counts the hot kernels' instructions and spills in real NVRTC's machine code.

The count is static. A kernel's hot loop is the innermost one that loads the most bytes. Both sides
of each branch in it are counted, and the rest of the kernel is shared among the loop's rounds. Out
of line subroutines, which serve rare cases such as a division of tiny numbers, are left out.
"""

import re
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from nvidia_wheels import Tree, disassembler
from real_checks import CheckError, output_of

ARCHITECTURES = ("sm_75", "sm_90")
# With more for each float that it moves, a kernel could not keep up with an H100's memory.
MOST_INSTRUCTIONS = 44
# A line is cut only into pieces that give each thread this many rounds of four vectors.
ROUNDS_OF_A_FOLD = 4
# The gradient of a layer norm writes its sums once for at least this many rows.
SHORTEST_BAND = 4


@dataclass(frozen=True)
class Work:
    """`floats` is what one round of the hot loop has to read and write, in units of four bytes."""

    title: str
    program: str
    kernel: str
    floats: float
    rounds: int = 1
    skips_vectors: bool = False  # the work is done by the loop after the one over vectors


def fold(title: str, program: str, kernel: str, operands: int) -> Work:
    return Work(title, program, kernel, 16 * operands, ROUNDS_OF_A_FOLD)


def normalization(layout: str, program: str) -> list[Work]:
    return [
        fold(f"batch norm's moments, {layout}", program, "moments_lines", 1),
        fold(f"batch norm's gradient sums, {layout}", program, "gradient_sums_lines", 2),
        Work(f"batch norm, {layout}", program, "normalize_forward", 8),
        Work(f"batch norm's gradient, {layout}", program, "normalize_backward", 12),
    ]


def row_norm(dtype: str, size: int) -> list[Work]:
    """Rows of 768, of which a thread has 24 elements. Gamma and beta come from the cache."""
    program, floats = f"row_norm-{dtype}-2", 24 * size / 4
    return [
        Work(f"layer norm in {dtype}, rows of 768", program, "row_norm_forward", 2 * floats),
        Work("its gradient", program, "row_norm_backward", 3 * floats, SHORTEST_BAND),
    ]


def pooling(layout: str, program: str) -> list[Work]:
    """3x3 windows with a stride of 2, so that x has four elements for each of y."""
    return [
        Work(f"max pooling, {layout}", program, "max_pool_forward", 16 + 4),
        Work(f"max pooling's winners, {layout}", program, "max_pool_winners", 16 + 1),
        Work(f"max pooling's gradient, {layout}", program, "max_pool_backward", 4 + 1 + 0.25),
    ]


HOT_WORK = [
    Work("add, of which one operand is a bias", "map-float32-add", "map_vectors", 8),
    Work("add over any four axes", "map-float32-add", "map_vectors", 3, skips_vectors=True),
    Work("add in bfloat16", "map-bfloat16-add", "map_vectors", 12),
    Work("add in float16", "map-float16-add", "map_vectors", 12),
    Work("a strided copy of rows", "copy-float32", "copy_vectors", 8),
    Work("a strided copy of elements", "copy-float32", "copy_elements", 2),
    *normalization("row-major", "normalize-float32-1"),
    *normalization("channels-last", "normalize-float32-2"),
    fold("a bias's gradient, row-major", "sum-float32-0", "sum_lines", 1),
    fold("a bias's gradient, channels-last", "sum-float32-1", "sum_lines", 1),
    Work("softmax, rows of 512", "softmax_rows-float32-1", "softmax_rows_forward", 32),
    Work("its gradient", "softmax_rows-float32-1", "softmax_rows_backward", 48),
    *row_norm("float32", 4),
    *row_norm("bfloat16", 2),
    Work("dropout in float32", "dropout-float32", "drop_elements", 8),
    *pooling("row-major", "max_pool-float32-0"),
    *pooling("channels-last", "max_pool-float32-1"),
    Work("Adam", "update-float32-2", "update_weights", 28),
]


@dataclass
class Code:
    instructions: list[str] = field(default_factory=list)
    labels: dict[str, int] = field(default_factory=dict)

    def loops(self) -> list[range]:
        found = []
        for place, instruction in enumerate(self.instructions):
            branch = re.search(r"\bBRA\b.*`\((\S+)\)", instruction)
            if branch and self.labels.get(branch[1], place) < place:
                found.append(range(self.labels[branch[1]], place + 1))
        return found

    def bytes_loaded(self, loop: range) -> int:
        loads = (re.search(r"\bLDG\S*", self.instructions[place]) for place in loop)
        return sum(16 if ".128" in load[0] else 4 for load in loads if load)

    def hot_loop(self) -> range:
        loading = [loop for loop in self.loops() if self.bytes_loaded(loop) > 0]
        innermost = [
            loop
            for loop in loading
            if not any(
                other != loop and other[0] in loop and other[-1] in loop for other in loading
            )
        ]
        if not innermost:
            raise CheckError("a kernel has no loop that loads")
        return max(innermost, key=self.bytes_loaded)

    def spills(self) -> int:
        return sum(bool(re.search(r"\b(STL|LDL)\b", each)) for each in self.instructions)


def code_of(listing: str, kernel: str) -> Code:
    code = Code()
    for line in listing.split(f"\n.text.{kernel}:\n")[1].splitlines():
        if re.match(r"\s*\.(section|type|weak)\b", line):
            break
        if label := re.match(r"(\S+):$", line):
            code.labels[label[1]] = len(code.instructions)
        elif (step := re.match(r"\s*/\*\w+\*/\s+(.*);", line)) and not step[1].startswith("NOP"):
            code.instructions.append(step[1])
    return code


def instructions_per_float(code: Code, work: Work) -> float:
    loop = len(code.hot_loop())
    if work.skips_vectors:
        return (len(code.instructions) - loop) / work.floats
    return (loop + (len(code.instructions) - loop) / work.rounds) / work.floats


def listings(build: Path, tree: Tree, architecture: str) -> dict[str, str]:
    names = sorted({work.program for work in HOT_WORK})
    compiler, reader = build / "bin" / "tenon_compile_kernels", disassembler(build)
    with tempfile.TemporaryDirectory() as folder:
        output_of(compiler, *tree.libraries("nvrtc"), architecture, "|".join(names), folder)
        return {name: output_of(reader, "--print-code", Path(folder, name)) for name in names}


def check_instructions(build: Path, tree: Tree) -> str:
    compiled = [listings(build, tree, architecture) for architecture in ARCHITECTURES]
    headings = "".join(f"{architecture:>7}" for architecture in ARCHITECTURES)
    lines = [f"{'instructions for each float moved':44}{headings}  spills"]
    is_within_bounds = True
    for work in HOT_WORK:
        codes = [code_of(each[work.program], work.kernel) for each in compiled]
        counts = [instructions_per_float(code, work) for code in codes]
        spills = sum(code.spills() for code in codes)
        is_within_bounds &= max(counts) <= MOST_INSTRUCTIONS and spills == 0
        lines.append(f"{work.title:44}{counts[0]:7.1f}{counts[1]:7.1f}{spills:8}")
    table = "\n".join(lines)
    if not is_within_bounds:
        raise CheckError(f"a kernel spills, or takes more than {MOST_INSTRUCTIONS}\n{table}")
    return f"none spills, or takes more than {MOST_INSTRUCTIONS}\n{table}"
