"""A network on the simulated GPU is exported, and ONNX Runtime must give what NumPy does."""

import tempfile
import unittest
from pathlib import Path

import numpy as np
import onnxruntime

from binding import CPU, GPU
from devices import SIM
from exporting import B, Draw, export, ops, shape, weight
from tenon_model import Model, to_numpy


@unittest.skipUnless(SIM, "this build has no simulated GPU")
class GpuExportTest(unittest.TestCase):
    def test_a_network_and_then_its_loaded_file_are_exported(self):
        matrix = weight(5, 12).to(GPU)
        cube = Draw((B, 3, 4))
        x = cube.of(7, seed=0)
        expected = np.tanh(x.reshape(7, 12) @ to_numpy(matrix).T) + np.arange(7)[:, None]

        def forward(x):
            y = ops.tanh(ops.linear(ops.reshape(x, [shape(x)[0], -1]), matrix))
            return ops.add(y.to(CPU), ops.expand_dims(ops.arange(0, shape(x)[0]), 1))

        with tempfile.TemporaryDirectory() as folder:
            first, second = Path(folder, "first.onnx"), Path(folder, "second.onnx")
            export(first, forward, [cube], {"weight": matrix}, device=GPU)
            model = Model(first, device=GPU)
            export(second, lambda x: model.run_arrays([x]), [cube], device=GPU)
            for path in (first, second):
                (actual,) = onnxruntime.InferenceSession(path).run(None, {"x0": x})
                np.testing.assert_allclose(actual, expected, atol=2e-6)


if __name__ == "__main__":
    unittest.main()
