"""Exchanges files with the real safetensors and NumPy, among them an array of over 2 GiB."""

import unittest

import numpy as np
import safetensors  # type: ignore[import-not-found]

from case import Case
from test_loading import ODD_SHAPES
from test_saving import CODES
from weight_files import DTYPES, WeightFile, save, save_handles, usual


class PeerTest(Case):
    def test_safetensors_opens_what_tenon_saves(self) -> None:
        arrays = {dtype: usual(dtype, 3) for dtype in DTYPES} | ODD_SHAPES
        metadata = {"note": 'größe "\\\n😀'}
        save(self.file, arrays, metadata)
        found = {
            name: (each["dtype"], tuple(each["shape"]), bytes(each["data"]))
            for name, each in safetensors.deserialize(self.file.read_bytes())
        }
        self.assertEqual(
            found,
            {name: (CODES[DTYPES.index(a.dtype)], a.shape, a.data) for name, a in arrays.items()},
        )
        with safetensors.safe_open(self.file, "numpy") as file:
            self.assertEqual(file.metadata(), metadata)
        save(self.file, {})
        self.assertEqual(safetensors.deserialize(self.file.read_bytes()), [])

    def test_a_large_array_passes_from_numpy_to_safetensors(self) -> None:
        large = np.zeros(2**31 + 5, dtype=np.uint8)
        marks = [0, 2**24, 2**31 - 1, 2**31, 2**31 + 4]
        large[marks] = [1, 2, 3, 4, 5]
        np.savez(self.folder / "large.npz", large=large, after=np.arange(3, dtype=np.int8))
        with (
            WeightFile(self.folder / "large.npz") as source,
            source.loaded("large") as first,
            source.loaded("after") as second,
        ):
            save_handles(self.file, {"large": first, "after": second}, {})
        with safetensors.safe_open(self.file, "numpy") as file:
            self.assertEqual(list(file.get_tensor("after")), [0, 1, 2])
            found = file.get_tensor("large")
            self.assertEqual(found.shape, large.shape)
            self.assertEqual(list(found[marks]), [1, 2, 3, 4, 5])
            self.assertEqual(np.count_nonzero(found), len(marks))


if __name__ == "__main__":
    unittest.main()
