"""The C sample serves the network that the Java demo trained and exported.

usage: test_serve.py SERVE DEMO_COMMAND...
"""

import gzip
import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

SAMPLES = Path(__file__).resolve().parents[2] / "samples"
DATA = SAMPLES / "data"


def serve(*args: Path) -> subprocess.CompletedProcess[str]:
    return subprocess.run([sys.argv[1], *args], capture_output=True, text=True, check=False)


class ServeTest(unittest.TestCase):
    def test_it_is_as_accurate_as_the_training_said(self) -> None:
        with tempfile.TemporaryDirectory() as folder:
            model, images = Path(folder, "lenet.onnx"), Path(folder, "digits.idx")
            packed = DATA / "t10k-images-idx3-ubyte.gz"
            images.write_bytes(gzip.decompress(packed.read_bytes()))
            report = subprocess.check_output(
                [*sys.argv[2:], "--data", DATA, "--epochs", "1", "--export", model],
                env=os.environ | {"OPT_OUT_TRACKING": "true", "DJL_OFFLINE": "true"},
                text=True,
            )
            served = serve(model, images)
            self.assertIn("must be an unpacked IDX file", serve(model, packed).stderr)
            images.write_bytes(images.read_bytes()[:1000])
            cut = serve(model, images)
            self.assertEqual((cut.returncode, cut.stderr), (1, "the last image is cut short\n"))

        self.assertEqual((served.returncode, served.stderr), (0, ""))
        labels = gzip.decompress((DATA / "t10k-labels-idx1-ubyte.gz").read_bytes())[8:]
        digits = map(int, served.stdout.split())
        accuracy = sum(a == b for a, b in zip(digits, labels, strict=True)) / len(labels)
        self.assertGreater(accuracy, 0.8)
        # Another batch size rounds differently, which may turn a near tie.
        self.assertAlmostEqual(accuracy, float(report.split()[-1]), delta=1.5 / len(labels))

    def test_a_missing_model_is_named(self) -> None:
        served = serve(Path("absent.onnx"), Path("absent.idx"))
        self.assertEqual(served.returncode, 1)
        self.assertIn("absent.onnx", served.stderr)

    def test_it_is_as_short_as_the_readme_says(self) -> None:
        self.assertLess(len((SAMPLES / "c" / "serve.c").read_bytes().splitlines()), 40)


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
