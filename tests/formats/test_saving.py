"""What a save writes, and what it leaves when it cannot finish."""

import json
import os
import resource
import signal
import struct
import subprocess
import sys
import time
from pathlib import Path

from binding import ARGUMENT, IO
from case import Case
from test_loading import ODD_SHAPES
from weight_files import DTYPES, Array, WeightFile, load, save, usual

OLD = {"w": usual("float32", 2, 3)}
NEW = {"w": Array("uint8", (100_000,), bytes(100_000))}
CODES = ["F32", "F64", "F16", "U8", "I32", "I8", "I64", "BOOL", "BF16"]

SAVE_FOR_EVER = """
import sys, weight_files
arrays = {"w": weight_files.Array("uint8", (1 << 25,), bytes(1 << 25))}
while True:
    weight_files.save(sys.argv[1], arrays)
"""


class SavingTest(Case):
    def test_the_layout_is_that_of_safetensors(self) -> None:
        arrays = {dtype: usual(dtype, 3) for dtype in DTYPES} | ODD_SHAPES
        metadata = {"note": 'größe "\\\n😀', "": ""}
        save(self.file, arrays, metadata)
        content = self.file.read_bytes()
        (length,) = struct.unpack_from("<Q", content)
        header, data = json.loads(content[8 : 8 + length]), content[8 + length :]
        self.assertEqual(length % 8, 0)
        self.assertEqual(header.pop("__metadata__"), metadata)
        self.assertEqual(len(data), sum(len(array.data) for array in arrays.values()))
        for name, array in arrays.items():
            start, end = header[name]["data_offsets"]
            self.assertEqual(header[name]["dtype"], CODES[DTYPES.index(array.dtype)])
            self.assertEqual(
                (tuple(header[name]["shape"]), data[start:end]), (array.shape, array.data)
            )
            self.assertEqual(start % len(usual(array.dtype).data), 0)
        self.assertEqual(list(load(self.file).items()), list(arrays.items()))

    def test_the_rarer_dtypes_have_their_codes(self) -> None:
        kinds = {
            "I16": ("int16", 4),
            "U16": ("uint16", 4),
            "U32": ("uint32", 2),
            "U64": ("uint64", 1),
            "C64": ("complex64", 1),
        }
        data = bytes(range(200, 208))
        arrays = {code: Array(dtype, (count,), data) for code, (dtype, count) in kinds.items()}
        save(self.file, arrays)
        content = self.file.read_bytes()
        (length,) = struct.unpack_from("<Q", content)
        header = json.loads(content[8 : 8 + length])
        self.assertEqual([header[code]["dtype"] for code in kinds], list(kinds))
        self.assertEqual(load(self.file), arrays)

    def test_bad_names_leave_the_old_file(self) -> None:
        save(self.file, OLD)
        for name, fault in (("__metadata__", "reserves"), ("w" * 1025, "1024")):
            with self.fails(ARGUMENT, fault):
                save(self.file, {name: OLD["w"]})
        self.assertEqual(load(self.file), OLD)

    def test_paths_that_cannot_be_written(self) -> None:
        with self.fails(IO, "Is a directory"):
            save(self.folder, OLD)
        with self.fails(IO, "absent", "No such file"):
            save(self.folder / "absent" / "w", OLD)
        self.file.symlink_to(self.file.name)
        with self.fails(IO, "symbolic links"):
            save(self.file, OLD)

    def test_links_and_permissions_stay(self) -> None:
        target = self.folder / ("t" * 255)
        self.file.symlink_to(target.name)
        save(self.file, OLD)
        target.chmod(0o640)
        save(self.file, NEW)
        self.assertTrue(self.file.is_symlink())
        self.assertEqual(target.stat().st_mode & 0o777, 0o640)
        self.assertEqual(load(target), NEW)

    def test_a_pipe_is_written_to_and_not_replaced(self) -> None:
        os.mkfifo(self.file)
        pipe = os.open(self.file, os.O_RDONLY | os.O_NONBLOCK)
        self.addCleanup(os.close, pipe)
        save(self.file, OLD)
        self.assertTrue(os.read(pipe, 1000).endswith(OLD["w"].data))
        self.assertTrue(self.file.is_fifo())

    def test_an_open_file_outlives_its_replacement(self) -> None:
        save(self.file, OLD)
        with WeightFile(self.file) as file:
            save(self.file, NEW)
            self.assertEqual(file.read("w"), OLD["w"])

    def test_a_file_size_limit_leaves_the_old_file(self) -> None:
        save(self.file, OLD)
        # As in a C program, the signal for a file that is too large would now end the process.
        self.addCleanup(
            signal.signal, signal.SIGXFSZ, signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
        )
        limits = resource.getrlimit(resource.RLIMIT_FSIZE)
        with self.fails(IO, self.file.name, "File too large"):
            resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, limits[1]))
            try:
                save(self.file, NEW)
            finally:
                resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        self.assertEqual(list(self.folder.iterdir()), [self.file])
        self.assertEqual(load(self.file), OLD)

    def test_a_kill_during_a_save_leaves_a_whole_file(self) -> None:
        save(self.file, OLD)
        command = [sys.executable, "-B", "-c", SAVE_FOR_EVER, str(self.file)]
        with subprocess.Popen(command, cwd=Path(__file__).parent) as saver:
            try:
                while not self.stop_while_writing(saver):
                    self.assertIsNone(saver.poll())
            finally:
                saver.kill()
        self.assertEqual(len(list(self.folder.glob(".tenon-*.part"))), 1)
        self.assertIn(load(self.file), (OLD, {"w": Array("uint8", (1 << 25,), bytes(1 << 25))}))

    def stop_while_writing(self, saver: "subprocess.Popen[bytes]") -> bool:
        saver.send_signal(signal.SIGSTOP)
        os.waitid(os.P_PID, saver.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
        if any(part.stat().st_size > 0 for part in self.folder.glob(".tenon-*.part")):
            return True
        saver.send_signal(signal.SIGCONT)
        time.sleep(0.002)
        return False
