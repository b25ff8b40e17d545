"""Models as Hugging Face's libraries save them: in shards, and in 8-bit floats."""

import io
import json
import math
import struct
import tarfile

from binding import IO
from case import Case, safetensors
from weight_files import WeightFile, load, save, usual

NAN = math.nan

# Known values, from the OCP 8-bit and microscaling specifications and ONNX's page on float8.
FLOAT8 = {
    "F8_E4M3": {0: 0, 1: 2**-9, 8: 2**-6, 0x44: 3, 0x7E: 448, 0x7F: NAN, 0x80: -0.0, 0xFF: NAN},
    "F8_E5M2": {1: 2**-16, 0x3C: 1, 0x7B: 57344, 0x7C: math.inf, 0x7D: NAN, 0xFC: -math.inf},
    "F8_E4M3FNUZ": {0: 0, 1: 2**-10, 0x40: 1, 0x7F: 240, 0x80: NAN, 0xFF: -240},
    "F8_E5M2FNUZ": {1: 2**-17, 0x40: 1, 0x7F: 57344, 0x80: NAN, 0xC0: -1},
    "F8_E8M0": {0: 2**-127, 1: 2**-126, 127: 1, 254: 2**127, 255: NAN},
}


class Float8Test(Case):
    def values(self, code, data):
        header = {"w": {"dtype": code, "shape": [len(data)], "data_offsets": [0, len(data)]}}
        self.file.write_bytes(safetensors(header, data))
        array = load(self.file)["w"]
        self.assertEqual(array.dtype, "bfloat16")
        halves = struct.iter_unpack("2s", array.data)
        return [repr(struct.unpack("<f", b"\0\0" + half)[0]) for (half,) in halves]

    def test_known_values(self):
        for code, known in FLOAT8.items():
            with self.subTest(code):
                expected = [repr(float(value)) for value in known.values()]
                self.assertEqual(self.values(code, bytes(known)), expected)

    def test_e5m2_is_the_upper_half_of_a_float16(self):
        expected = [repr(struct.unpack("<e", bytes([0, bits]))[0]) for bits in range(256)]
        self.assertEqual(self.values("F8_E5M2", bytes(range(256))), expected)


class ShardsTest(Case):
    def setUp(self):
        super().setUp()
        self.arrays = {"a": usual("float32", 2, 3), "b": usual("int32", 4), "c": usual("int8", 2)}
        save(self.folder / "one", {name: self.arrays[name] for name in "ca"}, {"format": "pt"})
        save(self.folder / "two", {"b": self.arrays["b"]})

    @staticmethod
    def index(**places):
        content = {"metadata": {"total_size": 42, "x": {"y": "z"}}, "weight_map": places}
        return json.dumps(content, indent=2).encode()

    def test_an_index_opens_as_one_file(self):
        self.file.write_bytes(self.index(a="one", b="two", c="one"))
        self.assertEqual(list(load(self.file).items()), list(self.arrays.items()))
        with WeightFile(self.file) as file:
            self.assertEqual((file.format, file.metadata), ("safetensors", {"format": "pt"}))

    def test_a_faulty_index_names_its_fault(self):
        self.assert_refused(self.index(a="one", b="three"), "three", "No such file")
        self.assert_refused(self.index(b="one"), '"b"', '"one"', "no such array")
        self.assert_refused(self.index(a=["one"]), "no file's name", '"a"')
        self.assert_refused(self.index(a=self.file.name), "JSON")
        self.assert_refused(self.index(a="one", b="two")[:-9], "cut short")
        self.assert_refused(b'{"a":' * 100_000, "limit of 32")

    def test_shards_stay_in_the_folder(self):
        for name in ("../one", str(self.folder / "one"), "..\\one", "one\0"):
            self.assert_refused(self.index(a=name), "own folder")

    def test_a_damaged_shard_is_named(self):
        shard = self.folder / "two"
        shard.write_bytes(shard.read_bytes()[:-1])
        self.file.write_bytes(self.index(a="one", b="two"))
        with self.fails(IO, "two", "cut short"):
            load(self.file)


class OtherFormatsTest(Case):
    def test_tar_and_onnx_files_are_named(self):
        archive = io.BytesIO()
        with tarfile.open(fileobj=archive, mode="w") as tar:
            tar.addfile(tarfile.TarInfo("model.safetensors"))
        self.assert_refused(archive.getvalue(), "tar archive")
        self.assert_refused(b"\x08\x07\x12\x07pytorch\x1a\x052.1.0", "ONNX")
