"""One program runs on DJL's MXNet and ONNX Runtime engines, and then on Tenon under their names.

./run test-models djl runs this. TENON_CLASSPATH holds the program and then Tenon's jars, and
TENON_TEST_ENGINES holds the other engines with their zoos.
"""

import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

import numpy as np
import small_zoo

PROGRAM, *TENON = os.environ["TENON_CLASSPATH"].split(":")
ENGINES = os.environ["TENON_TEST_ENGINES"].split(":")
RUNTIMES = ("mxnet-engine-", "mxnet-native-", "onnxruntime-1.")
ZOOS = [jar for jar in ENGINES if not Path(jar).name.startswith(RUNTIMES)]

MXNET_ZOO = "classify=djl://ai.djl.mxnet/resnet/0.0.1/small@MXNet"
ONNX_ZOO = "classify=djl://ai.djl.onnxruntime/resnet/0.0.1/small@OnnxRuntime"
BEYOND_TENON = "classify=classical@OnnxRuntime"


class EnginesTest(unittest.TestCase):
    folder: Path
    theirs: dict
    ours: dict

    @classmethod
    def setUpClass(cls) -> None:
        scratch = tempfile.TemporaryDirectory()
        cls.addClassCleanup(scratch.cleanup)
        cls.folder = Path(scratch.name)
        cache = cls.folder / "cache"
        small_zoo.write_mxnet(cls.folder / "start", "net")
        small_zoo.write_mxnet(small_zoo.add_to_zoo(cache, "ai.djl.mxnet", "small"), "small")
        small_zoo.write_onnx(small_zoo.add_to_zoo(cache, "ai.djl.onnxruntime", "small"), "Identity")
        small_zoo.write_onnx(cls.folder / "classical", 'ai.onnx.ml.Normalizer <norm = "L2">')
        (cls.folder / "classical/synset.txt").write_text("\n".join(small_zoo.CLASS_NAMES))

        zoos = (MXNET_ZOO, ONNX_ZOO)
        cls.theirs = cls.report(ENGINES, *zoos, BEYOND_TENON, "load=start", "tune=theirs")
        loads = ("load=theirs/whole", "load-tuned=theirs/tuned")
        cls.ours = cls.report(TENON + ZOOS, *zoos, "tune=ours", *loads)

    @classmethod
    def report(cls, jars: list[str], *tasks: str) -> dict:
        offline = {"OPT_OUT_TRACKING": "true", "DJL_OFFLINE": "true"}
        environment = os.environ | offline | {"DJL_CACHE_DIR": str(cls.folder / "cache")}
        result = subprocess.run(
            ["java", "-cp", ":".join([PROGRAM, *jars]), "AnyEngine", *tasks],
            cwd=cls.folder,
            env=environment,
            capture_output=True,
            text=True,
            check=False,
        )
        if result.returncode != 0:
            raise AssertionError(result.stdout + result.stderr)
        return json.loads((cls.folder / "report.json").read_text())

    def assert_matches(self, found: dict, engine: str, task: str) -> None:
        """Compares a result with what DJL's own engine gave for the task."""
        self.assertEqual(found["engine"], engine)
        self.assertNotEqual(self.theirs[task]["engine"], "Tenon")
        expected = np.array(self.theirs[task]["values"])
        np.testing.assert_allclose(
            found["values"], expected, rtol=0, atol=1e-4 * np.abs(expected).max(), equal_nan=False
        )

    def test_both_zoos_run_on_tenon(self) -> None:
        for task in (MXNET_ZOO, ONNX_ZOO):
            self.assert_matches(self.ours[task], "Tenon", task)

    def test_a_new_head_trains_to_the_same_outputs(self) -> None:
        self.assert_matches(self.ours["tune=ours"], "Tenon", "tune=theirs")

    def test_tenon_loads_the_checkpoints_of_the_mxnet_engine(self) -> None:
        self.assert_matches(self.ours["load=theirs/whole"], "Tenon", "load=start")
        self.assert_matches(self.ours["load-tuned=theirs/tuned"], "Tenon", "tune=theirs")

    def test_the_mxnet_engine_loads_what_tenon_saved(self) -> None:
        found = self.report(ENGINES, "load=ours/whole", "load-tuned=ours/tuned")
        self.assert_matches(found["load=ours/whole"], "MXNet", "load=start")
        self.assert_matches(found["load-tuned=ours/tuned"], "MXNet", "tune=theirs")

    def test_present_engines_keep_their_names_and_get_what_tenon_refuses(self) -> None:
        found = self.report(TENON + ENGINES, MXNET_ZOO, "classify=classical")
        self.assert_matches(found[MXNET_ZOO], "MXNet", MXNET_ZOO)
        self.assert_matches(found["classify=classical"], "OnnxRuntime", BEYOND_TENON)


if __name__ == "__main__":
    unittest.main()
