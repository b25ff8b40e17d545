"""Offsets past 4 GiB, in files that are mostly holes and so cost nothing."""

import os
import struct

from case import Case, npy, safetensors
from weight_files import WeightFile, usual

HOLE = 5 << 30
LAST = usual("float32", 2, 3)


class LargeTest(Case):
    def assert_last_loads(self, before_hole: bytes, after_hole: bytes, name: str) -> None:
        with self.file.open("wb") as out:
            out.write(before_hole)
            out.seek(HOLE, os.SEEK_CUR)
            out.write(after_hole)
        with WeightFile(self.file) as file:
            self.assertEqual([entry.shape[0] for entry in file.entries.values()], [HOLE, 2])
            self.assertEqual(file.read(name), LAST)

    def test_safetensors(self) -> None:
        header = {
            "hole": {"dtype": "U8", "shape": [HOLE], "data_offsets": [0, HOLE]},
            "last": {"dtype": "F32", "shape": [2, 3], "data_offsets": [HOLE, HOLE + 24]},
        }
        self.assert_last_loads(safetensors(header), LAST.data, "last")

    def test_npy(self) -> None:
        self.assert_last_loads(npy(f"({HOLE},)", descr="|u1"), npy("(2, 3)", LAST.data), "arr_1")

    def test_mxnet(self) -> None:
        first = struct.pack("<3QI2iq3i", 0x112, 0, 2, 0xF993FAC9, 0, 1, HOLE, 1, 0, 3)
        last = struct.pack("<I2i2q3i", 0xF993FAC9, 0, 2, 2, 3, 1, 0, 0) + LAST.data + bytes(8)
        self.assert_last_loads(first, last, "arr_1")
