"""Exchanges arrays with NumPy through DLPack."""

import ctypes
import mmap
import unittest
import weakref

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

from binding import ARGUMENT, GPU, IN_PLACE, UNSUPPORTED, TenonError, call, run, tenon
from devices import DEVICES
from tenon_dlpack import COPY, LEGACY, NAMES, Offer, bytes_in_use, capsule_pointer, from_dlpack
from tenon_model import DTYPES, from_numpy, to_numpy

NUMPYS_DTYPES = [name for name in DTYPES if name != "bfloat16"]
LAYOUTS = {
    "row-major": lambda x: x,
    "transposed": lambda x: x.transpose(2, 0, 1),
    "stepped": lambda x: x[1:, ::2, 1:],
    "reversed": lambda x: x[::-1, :, ::-2],
    "broadcast": lambda x: np.broadcast_to(x[:, :1], (5, 2, 3, 4)),
    "sliding": lambda x: np.lib.stride_tricks.sliding_window_view(x, 2, axis=2),
    "scalar": lambda x: x[1, 1, 1, ...],
    "empty": lambda x: x[:, :0],
}


def cube(dtype="float32"):
    return (np.arange(24).reshape(2, 3, 4) % 7).astype(dtype)


class ImportTest(unittest.TestCase):
    def test_every_dtype_and_layout_arrives(self):
        for dtype in NUMPYS_DTYPES:
            for name, layout in LAYOUTS.items():
                with self.subTest(dtype=dtype, layout=name):
                    x = layout(cube(dtype))
                    assert_array_equal(to_numpy(from_dlpack(x)), x, strict=True)

    def test_ops_read_every_layout_on_every_device(self):
        for name, layout in LAYOUTS.items():
            for device in DEVICES:
                with self.subTest(layout=name, device=device):
                    x = layout(cube())
                    shared = from_dlpack(x).to(device)
                    assert_array_equal(to_numpy(call("multiply", shared, shared)), x * x)
                    assert_array_equal(to_numpy(call("sum", shared)), x.sum())

    def test_a_product_sees_the_other_side_write_to_a_weight(self):
        x, lent = from_numpy(np.ones((8, 64), np.float32)), np.ones((64, 64), np.float32)
        own = from_numpy(lent)
        for _ in range(3):
            call("linear", x, own)
        for weight, memory in ((from_dlpack(lent), lent), (own, np.from_dlpack(Offer(own)))):
            for _ in range(3):
                assert_array_equal(to_numpy(call("linear", x, weight)), 64)
            # As PyTorch would, whatever the mark says.
            ctypes.memset(memory.ctypes.data, 0, memory.nbytes)
            assert_array_equal(to_numpy(call("linear", x, weight)), 0)

    def test_memory_is_shared_unless_a_copy_is_asked_for(self):
        for form in (0, LEGACY):
            x = cube()
            before = bytes_in_use()
            shared = from_dlpack(x, form)
            self.assertEqual(bytes_in_use(), before)
            copied = from_dlpack(x, form | COPY)
            x += 1
            assert_array_equal(to_numpy(shared), cube() + 1)
            assert_array_equal(to_numpy(copied), cube())

    def test_tenon_never_writes_to_numpys_memory(self):
        x = cube()
        shared = from_dlpack(x)
        run("add", shared, 1, flags=IN_PLACE)
        assert_array_equal(x, cube())
        assert_array_equal(to_numpy(shared), cube() + 1)

    def test_numpys_array_lives_as_long_as_the_last_view(self):
        for form in (0, LEGACY):
            x = cube()
            alive = weakref.ref(x)
            view = call("slice", from_dlpack(x, form), 1, 2)
            del x
            self.assertIsNotNone(alive())
            del view
            self.assertIsNone(alive())

    def test_kernels_read_nothing_beyond_the_elements(self):
        page = mmap.PAGESIZE
        memory = np.frombuffer(mmap.mmap(-1, 3 * page), np.float32)
        protect = ctypes.CDLL(None).mprotect
        for fence in (0, 2 * page):
            self.assertEqual(protect(ctypes.c_void_p(memory.ctypes.data + fence), page, 0), 0)
        room = memory[page // 4 : page // 2]
        room[:] = np.arange(room.size) % 5
        window = from_numpy(np.ones((1, 1, 3, 3), np.float32))
        for x in (room[:91].reshape(7, 13), room[-91:].reshape(7, 13)):
            shared = from_dlpack(x)
            assert_allclose(to_numpy(call("exp", shared)), np.exp(x), rtol=1e-6)
            assert_array_equal(to_numpy(call("sum", shared, 0)), x.sum(0))
            assert_array_equal(to_numpy(call("max", shared, 1)), x.max(1))
            assert_array_equal(to_numpy(call("linear", shared, shared)), x @ x.T)
            sums = call("convolution", call("reshape", shared, [1, 1, 7, 13]), window)
            windows = np.lib.stride_tricks.sliding_window_view(x, (3, 3))
            assert_array_equal(to_numpy(sums)[0, 0], windows.sum((2, 3)))

    def test_a_refused_tensor_stays_numpys(self):
        for make, status, phrase in [
            (lambda: np.ones(2, np.complex128), UNSUPPORTED, "128 bits"),
            (lambda: np.zeros(9, np.uint8)[1:].view(np.float32), ARGUMENT, "aligned"),
            (lambda: np.full(2, 2, np.uint8).view(bool), ARGUMENT, "0 or 1"),
        ]:
            with self.subTest(phrase):
                x = make()
                alive = weakref.ref(x)
                with self.assertRaisesRegex(TenonError, phrase) as caught:
                    from_dlpack(x)
                self.assertEqual(caught.exception.status, status)
                del x
                self.assertIsNone(alive())

    def test_a_newer_version_and_a_gpus_memory_are_refused(self):
        major_version_at, device_type_at = 0, 40
        for offset, phrase in [(major_version_at, b"version is 2"), (device_type_at, b"type 2")]:
            capsule = cube().__dlpack__(max_version=(1, 0))
            tensor = capsule_pointer(capsule, NAMES[0])
            ctypes.c_int32.from_address(tensor + offset).value = 2
            out = ctypes.byref(ctypes.c_uint64())
            self.assertEqual(
                tenon.tn_array_from_dlpack(ctypes.c_void_p(tensor), 0, out), UNSUPPORTED
            )
            self.assertIn(phrase, tenon.tn_last_error())


class ExportTest(unittest.TestCase):
    def test_every_dtype_and_layout_arrives(self):
        for dtype in NUMPYS_DTYPES:
            x = cube(dtype)
            array = from_numpy(x)
            for made, expected in [
                (array, x),
                (call("transpose", array), x.T),
                (call("slice", array, [1, 0], [2, 3], [1, 2]), x[1:, ::2]),
                (call("slice", array, 0, 0), x[:0]),
                (call("flip", array), np.flip(x)),
                (call("broadcast_to", array, [2, 2, 3, 4]), np.stack([x, x])),
                (from_numpy(x[1, 1, 1]), x[1, 1, 1]),
            ]:
                for flags in (0, COPY, LEGACY):
                    with self.subTest(dtype=dtype, shape=expected.shape, flags=flags):
                        given = np.from_dlpack(Offer(made, flags))
                        assert_array_equal(given, expected, strict=True)

    def test_shared_memory_is_read_only_and_a_copy_is_not(self):
        array = from_numpy(cube())
        first, second = np.from_dlpack(Offer(array)), np.from_dlpack(Offer(array))
        self.assertTrue(np.shares_memory(first, second))
        self.assertFalse(first.flags.writeable)
        np.from_dlpack(Offer(array, COPY))[:] = 0
        assert_array_equal(to_numpy(array), cube())

    def test_numpy_keeps_the_value_and_the_memory(self):
        before = bytes_in_use()
        array = from_numpy(cube())
        x = np.from_dlpack(Offer(array))
        run("add", array, 1, flags=IN_PLACE)
        del array
        assert_array_equal(x, cube())
        self.assertGreater(bytes_in_use(), before)
        del x
        self.assertEqual(bytes_in_use(), before)

    def test_a_round_trip_copies_nothing(self):
        x = cube()[:, 1:]
        self.assertEqual(np.from_dlpack(Offer(from_dlpack(x))).ctypes.data, x.ctypes.data)

    @unittest.skipUnless(GPU in DEVICES, "needs the simulated GPU")
    def test_an_array_on_a_gpu_is_refused(self):
        with self.assertRaisesRegex(TenonError, "to_device"):
            Offer(from_numpy(cube(), GPU)).__dlpack__()
