"""Files as NumPy, safetensors and MXNet write them."""

import struct
import zipfile
from concurrent.futures import ThreadPoolExecutor

from binding import ARGUMENT, UNSUPPORTED
from case import Case, npy, safetensors
from expected import NUMPY_DTYPES
from weight_files import FIXTURES, Array, WeightFile, load, usual

MATRIX = usual("float32", 2, 3)
EVERY_DTYPE = {dtype: usual(dtype, 2, 3) for dtype in NUMPY_DTYPES}
BFLOAT16 = {"bfloat16": usual("bfloat16", 2, 3)}
ODD_SHAPES = {
    "scalar": usual("float32"),
    "empty": usual("float32", 2, 0, 3),
    "größe/1": usual("int32", 2, 3, 4),
}
UNNAMED = {"arr_0": usual("int8", 3), "arr_1": MATRIX}

CONTENTS: dict[str, dict[str, Array]] = {
    "version1.npy": {"arr_0": MATRIX},
    "version2.npy": {"arr_0": MATRIX},
    "version3.npy": {"arr_0": MATRIX},
    "fortran.npy": {"arr_0": usual("float64", 2, 3, 4)},
    "appended.npy": UNNAMED,
    "stored.npz": EVERY_DTYPE | ODD_SHAPES,
    "compressed.npz": EVERY_DTYPE | ODD_SHAPES,
    "fortran_big_endian.npz": EVERY_DTYPE | ODD_SHAPES,
    "zip64.npz": EVERY_DTYPE | ODD_SHAPES,
    "nothing.npz": {},
    "arrays.safetensors": EVERY_DTYPE | ODD_SHAPES,
    "bfloat16.safetensors": BFLOAT16,
    "arrays.params": {name: each for name, each in EVERY_DTYPE.items() if name != "bool"}
    | BFLOAT16,
    "list.params": UNNAMED,
    "checkpoint-0001.params": {"fc_weight": MATRIX, "bn_moving_mean": usual("float32", 2)},
    "version0.params": {"w": MATRIX},
    "version1.params": {"w": MATRIX},
    "version3.params": ODD_SHAPES | {"bool": EVERY_DTYPE["bool"]},
}


class LoadingTest(Case):
    def test_each_fixture_under_a_name_that_says_nothing(self) -> None:
        for name, arrays in CONTENTS.items():
            with self.subTest(name):
                self.file.write_bytes((FIXTURES / name).read_bytes())
                self.assertEqual(load(self.file), arrays)
                with WeightFile(self.file) as file:
                    self.assertEqual(file.format, name.split(".")[1].replace("params", "mxnet"))

    def test_metadata(self) -> None:
        with WeightFile(FIXTURES / "arrays.safetensors") as file:
            self.assertEqual(file.metadata, {"note": 'größe "\n'})

    def test_foreign_types_are_refused_one_by_one(self) -> None:
        with WeightFile(FIXTURES / "foreign_types.npz") as file:
            for name in ("string", "object", "structured", "complex128"):
                self.assertEqual(file.entries[name].dtype, -1)
                with self.fails(UNSUPPORTED, "foreign_types.npz", f"of type {name}"):
                    file.read(name)
            self.assertEqual(file.read("numbers"), MATRIX)
        with self.fails(UNSUPPORTED, "object.npy", "pickled"):
            load(FIXTURES / "object.npy")
        with self.fails(UNSUPPORTED, "sparse.params", "sparse (csr)"):
            load(FIXTURES / "sparse.params")
        header = {"w": {"dtype": "F4", "shape": [4], "data_offsets": [0, 2]}}
        self.file.write_bytes(safetensors(header, b"ab"))
        with self.fails(UNSUPPORTED, "F4"):
            load(self.file)

    def test_an_unknown_name_lists_the_known_ones(self) -> None:
        with WeightFile(FIXTURES / "list.params") as file, self.fails(ARGUMENT, '"w"', '"arr_1"'):
            file.read("w")

    def test_header_lengths_that_look_like_other_formats(self) -> None:
        header = b'{"w":{"dtype":"U8","shape":[1],"data_offsets":[0,1],"more":[{"shape":-1}]}}'
        for length in (0x112, 0x280, 0x100 + ord("<"), ord("{"), 0x4B50):
            self.file.write_bytes(safetensors(header.ljust(length), b"a"))
            self.assertEqual(load(self.file), {"w": Array("uint8", (1,), b"a")})

    def test_python_2_sizes_and_untidy_bools(self) -> None:
        self.file.write_bytes(npy("(1L, 3L)", b"\0\1\x80", "|b1"))
        self.assertEqual(load(self.file), {"arr_0": Array("bool", (1, 3), b"\0\1\1")})

    def test_an_archive_from_another_tool(self) -> None:
        data = b"".join(struct.pack("<i", number**2 % 1000003) for number in range(100_000))
        with zipfile.ZipFile(self.file, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.comment = b"weights"
            archive.writestr("notes.txt", "text")
            archive.writestr("__MACOSX/._w.npy", "shadow")
            archive.writestr("w.npy", npy("(100000,)", data, "<i4"))
        self.assertEqual(load(self.file), {"w": Array("int32", (100_000,), data)})

    def test_threads_share_a_file(self) -> None:
        arrays = CONTENTS["compressed.npz"]
        with WeightFile(FIXTURES / "compressed.npz") as file, ThreadPoolExecutor(8) as pool:
            found = list(pool.map(file.read, list(arrays) * 50))
        self.assertEqual(found, list(arrays.values()) * 50)
