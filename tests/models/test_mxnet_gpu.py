"""MXNet's operators and files on the simulated GPU, against what the real MXNet gave."""

import tempfile
import unittest
from pathlib import Path

import numpy as np

from binding import GPU
from devices import SIM
from mxnet_cases import CASES, FIXTURES, assert_close, check_case, title_of
from tenon_model import Model


@unittest.skipUnless(SIM, "this build has no simulated GPU")
class GpuTest(unittest.TestCase):
    def test_each_case_gives_what_mxnet_gave(self):
        for index, case in enumerate(CASES):
            with self.subTest(f"{index}: {title_of(case)}"):
                check_case(case, GPU)

    def test_a_network_runs_and_is_saved(self):
        run = np.load(FIXTURES / "net-run.npz")
        model = Model(FIXTURES / "net-symbol.json", device=GPU)
        assert_close(model.run([run["image"]])[0], run["output"])
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "saved-symbol.json")
            model.save(path)
            assert_close(Model(path).run([run["image"]])[0], run["output"])
