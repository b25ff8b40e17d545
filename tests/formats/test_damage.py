"""Damaged, foreign and hostile files, refused while the process may grow by only 256 MiB."""

import gzip
import io
import os
import pickle
import resource
import struct
import zipfile
from ctypes import c_int64
from pathlib import Path

from binding import CPU, IO, OUT_OF_MEMORY, TenonError, tenon
from case import Case, npy, safetensors
from test_loading import CONTENTS
from weight_files import FIXTURES, WeightFile, load

MXNET = struct.pack("<2Q", 0x112, 0)


def array(shape: object, start: object, end: object, dtype: str = "F32") -> dict[str, object]:
    return {"dtype": dtype, "shape": shape, "data_offsets": [start, end]}


def zipped(*members: tuple[str, bytes], method: int = zipfile.ZIP_DEFLATED) -> bytearray:
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", method) as archive:
        for name, content in members:
            archive.writestr(name, content)
    return bytearray(file.getvalue())


def claiming(archive: bytearray, size: int) -> bytes:
    """Changes the unpacked size that the directory gives for the last member."""
    struct.pack_into("<I", archive, archive.rindex(b"PK\1\2") + 24, size)
    return bytes(archive)


class DamageTest(Case):
    def setUp(self) -> None:
        super().setUp()
        limits = resource.getrlimit(resource.RLIMIT_AS)
        used = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (used + (256 << 20), limits[1]))
        self.addCleanup(resource.setrlimit, resource.RLIMIT_AS, limits)

    def test_other_kinds_of_file_are_named(self) -> None:
        for content, kind in (
            (b"", "is empty"),
            (b"DJL@\0\0\0\1\0\3net", "Model.load"),
            (pickle.dumps({}, protocol=2), "pickle"),
            (bytes(zipped(("model/data.pkl", b""))), "PyTorch checkpoint"),
            (bytes(zipped(("net-0000.params", b""))), "unpack it first"),
            (b"version https://git-lfs.github.com/spec/v1\noid sha256:0\n", "git lfs pull"),
            (b"\xef\xbb\xbf\r\n<!DOCTYPE html><html>", "HTML"),
            (b'{"meta":{"total_size": 1}}', "JSON"),
            (gzip.compress(b"weights"), "gzip"),
            (b"Entry not found", '"Entry not found"'),
        ):
            with self.subTest(kind):
                self.assert_refused(content, kind)

    def test_paths_that_are_not_files(self) -> None:
        with self.fails(IO, "is a folder"):
            load(self.folder)
        with self.fails(IO, "last.npz", "No such file"):
            load(self.folder / ("long" * 60) / "last.npz")
        os.mkfifo(self.file)
        with self.fails(IO, "pipe"):
            load(self.file)

    def test_a_file_cut_anywhere(self) -> None:
        for name in ("fortran.npy", "zip64.npz", "arrays.safetensors", "version3.params"):
            self.file.write_bytes((FIXTURES / name).read_bytes())
            for length in reversed(range(self.file.stat().st_size)):
                os.truncate(self.file, length)
                with self.fails(IO, self.file.name):
                    load(self.file)

    def test_a_file_cut_while_it_is_open(self) -> None:
        self.file.write_bytes(npy("(100000,)", bytes(400_000)))
        with WeightFile(self.file) as file, self.fails(IO, "shrunk"):
            os.truncate(self.file, 200_000)
            file.read("arr_0")

    def test_no_changed_bit_of_an_archive_changes_what_loads(self) -> None:
        whole = (FIXTURES / "compressed.npz").read_bytes()
        self.file.write_bytes(whole)
        with self.file.open("r+b", buffering=0) as file:
            for place, byte in enumerate(whole):
                os.pwrite(file.fileno(), bytes([byte ^ 1 << place % 8]), place)
                try:
                    self.assertEqual(load(self.file), CONTENTS["compressed.npz"], place)
                except TenonError as error:
                    self.assertIn(self.file.name, str(error))
                os.pwrite(file.fileno(), bytes([byte]), place)

    def test_safetensors_headers(self) -> None:
        one = array([1], 0, 4)
        empty = b'"w":{"dtype":"U8","shape":[0],"data_offsets":[0,0]}'
        for content, fault in (
            (struct.pack("<Q", 2**63) + b"{}", "above the limit of 33554432"),
            (struct.pack("<Q", 1000) + b"{}", "takes 1000 bytes, but only 2 are left"),
            (safetensors({"w": array([2**38], 0, 2**40)}), "takes 1099511627776 bytes"),
            (safetensors({"w": array([2**32, 2**32], 0, 0)}), "2^59"),
            (safetensors({"w": array([1] * 17, 0, 4)}, bytes(4)), "limit of 16"),
            (safetensors({"w": array([-1], 0, 4)}, bytes(4)), '-1 does not belong in "shape"'),
            (safetensors({"w": array([2], 0, 4)}, bytes(4)), "takes 8 bytes"),
            (safetensors({"w": array([1], 4, 0)}, bytes(4)), "ends at 0"),
            (safetensors({"w": array([1], 4, 8)}, bytes(8)), "starts at 4"),
            (safetensors({"a": one, "b": one}, bytes(4)), "starts at 0"),
            (safetensors({"w": one}, bytes(5)), "1 bytes follow"),
            (safetensors({"w": {"dtype": "F32"}}), "lacks"),
            (safetensors({"w\0": one}, bytes(4)), "NUL"),
            (safetensors({"w" * 1025: one}, bytes(4)), "limit of 1024"),
            (safetensors({"__metadata__": {"epoch": 1}}), '"epoch"'),
            (safetensors(b"{" + empty + b"," + empty + b"}"), 'two arrays are named "w"'),
            (safetensors(b"{" + b",".join([empty] * 100_001) + b"}"), "limit of 100000"),
            (safetensors(b'{"w":{"x":' + b"[" * 10**7), "a list does not belong"),
            (safetensors(b'{"\xff":1}'), "not valid JSON"),
        ):
            with self.subTest(fault):
                self.assert_refused(content, fault)

    def test_npy_headers(self) -> None:
        for content, fault in (
            (npy("(1000000, 1000000)"), "takes 4000000000000 bytes, but only 0"),
            (npy("(-1,)"), "negative"),
            (npy("(" + "9" * 30 + ",)"), "expected a size"),
            (npy(str((1,) * 17), bytes(4)), "limit of 16"),
            (npy("(1,)", bytes(40)), "what follows array 0"),
            (b"\x93NUMPY\2\0\xff\xff\xff\xff", "above the limit of 1048576"),
            (b"\x93NUMPY\4\0\0\0", "version is 4.0"),
        ):
            with self.subTest(fault):
                self.assert_refused(content, fault)

    def test_mxnet_headers(self) -> None:
        one_array = MXNET + struct.pack("<QIi", 1, 0xF993FAC9, 0)
        scalar = one_array + struct.pack("<iq3if", 1, 1, 1, 0, 0, 0)
        for content, fault in (
            (MXNET + struct.pack("<Q", 2**60), "limit of 100000"),
            (one_array + struct.pack("<i", 2**30), "limit is 16"),
            (one_array + struct.pack("<iq3i", 1, 2**40, 1, 0, 0), "takes 4398046511104 bytes"),
            (one_array + struct.pack("<iq3i", 1, 1, 1, 0, 99), "type flag is 99"),
            (scalar + struct.pack("<Q", 2), "1 arrays, but 2 names"),
            (scalar + struct.pack("<2Q", 1, 2**40), "limit of 1024"),
        ):
            with self.subTest(fault):
                self.assert_refused(content, fault)

    def test_zip_bombs(self) -> None:
        overlapping = zipped(("a.npy", npy("(0,)")), ("a.npz", npy("(0,)")))
        listing = overlapping.rindex(b"PK\1\2")
        overlapping[listing + 42 : listing + 51] = bytes(4) + b"a.npy"
        padded = npy("(0,)" + " " * 60_000)
        header = npy("(1000000,)", descr="|u1")
        for content, fault in (
            (bytes(overlapping), "overlap"),
            (bytes(zipped(*((f"{i}.npy", padded) for i in range(600)))), "limit of 33554432"),
            (claiming(zipped(("a.npy", npy("(0,)"))), 2**31), "limit of 1073741824"),
            (claiming(zipped(("a.npy", npy("(0,)"))), 2**29), "cannot hold"),
            (claiming(zipped(("a.npy", header + bytes(999_000))), len(header) + 10**6), "early"),
            (bytes(zipped(("a.npy", npy("(1,)", bytes(10**7))))), "followed by 10000000 bytes"),
            (bytes(zipped(("a.npy", npy("(0,)")), method=zipfile.ZIP_BZIP2)), "zip method 12"),
        ):
            with self.subTest(fault):
                self.assert_refused(content, fault)

    def test_a_sound_array_past_the_memory_limit(self) -> None:
        self.file.write_bytes(zipped(("a.npy", npy("(1000000,)", bytes(4_000_000)))))
        tenon.tn_memory_set_limit(CPU, c_int64(1 << 20))
        self.addCleanup(tenon.tn_memory_set_limit, CPU, c_int64(0))
        with self.fails(OUT_OF_MEMORY, self.file.name, '"a"'):
            load(self.file)
