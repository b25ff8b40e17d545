"""What the tests of weight files share."""

import json
import struct
import tempfile
import unittest
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from binding import IO, TenonError
from weight_files import load


def safetensors(header: object, data: bytes = b"") -> bytes:
    text = header if isinstance(header, bytes) else json.dumps(header).encode()
    return struct.pack("<Q", len(text)) + text + data


def npy(shape: str, data: bytes = b"", descr: str = "<f4") -> bytes:
    header = f"{{'descr': '{descr}', 'fortran_order': False, 'shape': {shape}, }}\n".encode()
    return b"\x93NUMPY\1\0" + struct.pack("<H", len(header)) + header + data


class Case(unittest.TestCase):
    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        self.file = self.folder / "wéights.bin"

    @contextmanager
    def fails(self, status: int, *fragments: str) -> Iterator[None]:
        with self.assertRaises(TenonError) as caught:
            yield
        for fragment in fragments:
            self.assertIn(fragment, str(caught.exception))
        self.assertEqual(caught.exception.status, status, caught.exception)

    def assert_refused(self, content: bytes, *fragments: str) -> None:
        self.file.write_bytes(content)
        with self.fails(IO, self.file.name, *fragments):
            load(self.file)
