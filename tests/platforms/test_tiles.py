"""Counts the instructions in the inner loops of the matrix tile, as the packages have them."""

import re
import subprocess
import unittest

from packaged import ROOT

OBJECT = "CMakeFiles/tenon_engine_cpu.dir/src/cpu/simd/gemm_kernels.cpp.o"


def inner_loops(platform: str, function: str) -> list[list[str]]:
    """The runs of instructions that end in a branch back to their start, and hold no loop."""
    listing = subprocess.check_output(
        ["llvm-objdump", "-dC", "--no-show-raw-insn", ROOT / "build/platforms" / platform / OBJECT],
        text=True,
    )
    (body,) = (part for part in listing.split("\n\n") if re.search(function, part.split("\n")[0]))
    lines = [(int(at, 16), text) for at, text in re.findall(r"^ *(\w+):\s+(.*)", body, re.M)]
    branches = [
        (int(found[1], 16), at)
        for at, text in lines
        if (found := re.match(r"(?:b\.\w+|b|[ct]bn?z|j\w+)\s.*?0x(\w+) <", text))
    ]
    return [
        [text for at, text in lines if start <= at <= end]
        for start, end in branches
        if start < end and not any(start <= at < end and to < at for to, at in branches)
    ]


def count(loop: list[str], pattern: str) -> int:
    return sum(re.search(pattern, text) is not None for text in loop)


class TileTest(unittest.TestCase):
    def rounds(self, platform: str, function: str, multiply_adds: int) -> list[list[str]]:
        """The loops that take four steps, shortest first. None may keep a vector on the stack."""
        loops = inner_loops(platform, function)
        loops = [loop for loop in loops if count(loop, "fmla|vfmadd") == multiply_adds]
        self.assertTrue(loops)
        for loop in loops:
            spills = r"\b[qsd]\d+, \[(sp|x29)|\(%rsp\).*%[yz]mm|%[yz]mm.*\(%rsp\)"
            self.assertEqual(count(loop, spills), 0, "\n".join(loop))
        lengths = sorted(map(len, loops))
        print(f"{platform}: {multiply_adds} multiply-adds in {lengths} instructions;", end=" ")
        return sorted(loops, key=len)

    def test_neon(self) -> None:
        for platform in ("linux-aarch64", "mac-aarch64"):
            by_lane, general = self.rounds(platform, r"multiply_tile<6l+, 4l+, float>", 96)
            # Six runs of A and sixteen vectors of B.
            self.assertEqual(count(by_lane, r"^ldu?r\s+q") + 2 * count(by_lane, r"^ldp\s+q"), 22)
            self.assertLess(len(by_lane), len(general))
            self.rounds(platform, r"multiply_tile<6l+, 4l+, double>", 96)

    def test_x86(self) -> None:
        self.rounds("linux-amd64", r"N_AVX2.*multiply_tile<6l, 2l, float>", 48)
        self.rounds("linux-amd64", r"N_AVX3.*multiply_tile<6l, 4l, float>", 96)
