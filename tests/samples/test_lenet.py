"""A LeNet sample, in C or in Java, learns, repeats itself and explains bad input.

usage: test_lenet.py [UNITTEST_ARGUMENTS] -- COMMAND...
"""

import gzip
import os
import struct
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

BUNDLED = Path(__file__).resolve().parents[2] / "samples" / "data"
SEPARATOR = sys.argv.index("--")
COMMAND = sys.argv[SEPARATOR + 1 :]

IMAGES, LABELS = "train-images-idx3-ubyte", "train-labels-idx1-ubyte"
TEST_IMAGES, TEST_LABELS = "t10k-images-idx3-ubyte", "t10k-labels-idx1-ubyte"
PIXELS = 28 * 28

# A whole batch and part of another.
FEW = 70

Finished = subprocess.CompletedProcess[str]


def run(*args: str | Path, **environment: str) -> Finished:
    offline = {"OPT_OUT_TRACKING": "true", "DJL_OFFLINE": "true"}
    result = subprocess.run(
        [*COMMAND, *args],
        env=os.environ | offline | environment,
        capture_output=True,
        timeout=300,
        check=False,
    )
    # Text mode would turn a carriage return into a newline, and so hide it.
    stdout, stderr = result.stdout.decode(), result.stderr.decode()
    notices = ("Picked up JAVA_TOOL_OPTIONS", "Picked up _JAVA_OPTIONS", "NOTE: Picked up")
    stderr = "".join(x for x in stderr.splitlines(keepends=True) if not x.startswith(notices))
    return subprocess.CompletedProcess(result.args, result.returncode, stdout, stderr)


def header(*words: int) -> bytes:
    return struct.pack(f">{len(words)}I", *words)


def bundled(name: str) -> bytes:
    return gzip.decompress((BUNDLED / f"{name}.gz").read_bytes())


def first_images(name: str, count: int) -> bytes:
    return header(0x803, count, 28, 28) + bundled(name)[16 : 16 + count * PIXELS]


def first_labels(name: str, count: int) -> bytes:
    return header(0x801, count) + bundled(name)[8 : 8 + count]


SMALL_SET = {
    IMAGES: first_images(IMAGES, FEW),
    LABELS: first_labels(LABELS, FEW),
    TEST_IMAGES: first_images(TEST_IMAGES, 10),
    TEST_LABELS: first_labels(TEST_LABELS, 10),
}


class SampleTest(unittest.TestCase):
    def folder_of(self, files: dict[str, bytes]) -> Path:
        scratch = tempfile.TemporaryDirectory(prefix="digits with spaces ")
        self.addCleanup(scratch.cleanup)
        for name, content in files.items():
            path = Path(scratch.name, name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
        return Path(scratch.name)

    def lines_of(self, result: Finished) -> list[str]:
        self.assertEqual((result.returncode, result.stderr), (0, ""))
        return result.stdout.removesuffix("\n").split("\n")

    def outcome(self, files: dict[str, bytes], *args: str, **environment: str) -> list[str]:
        """The checksum and the accuracy after one epoch."""
        result = run("--data", self.folder_of(files), "--epochs", "1", *args, **environment)
        checksum, accuracy = self.lines_of(result)[-2:]
        self.assertRegex(checksum, r"^weights checksum: [0-9a-f]{8}$")
        return [checksum, accuracy]

    def assert_refused(self, result: Finished, status: int, *phrases: str) -> None:
        self.assertEqual((result.returncode, result.stdout), (status, ""), result.stderr)
        # An unusable GPU adds indented lines of evidence and remedy.
        self.assertRegex(result.stderr, r"\Aerror: [^\n]+\n(  [^\n]+\n)*\Z")
        for phrase in phrases:
            self.assertIn(phrase, result.stderr)


class LearningTest(SampleTest):
    def test_reaches_95_percent_and_reports_tidily_in_any_locale(self) -> None:
        german = "-Duser.language=de -Duser.country=DE"
        lines = self.lines_of(run("--data", BUNDLED, JAVA_TOOL_OPTIONS=german))
        self.assertIn("4000 training and 1000 test digits", lines[0])
        epochs = lines[1:-2]
        self.assertEqual(len(epochs), 8)
        for number, line in enumerate(epochs, start=1):
            figures = r"loss \d\.\d{4}  accuracy \d\.\d{4}  test \d\.\d{4}  \d+\.\d s"
            self.assertRegex(line, rf"^epoch {number}/8 \[={{20}}\] {figures}$")
        self.assertRegex(lines[-1], r"^test accuracy: 0\.9[5-9]\d\d$")

    def test_accuracy_comes_from_the_test_labels(self) -> None:
        files = {name: bundled(name) for name in SMALL_SET}
        labels = files[TEST_LABELS]
        files[TEST_LABELS] = labels[:8] + bytes((label + 1) % 10 for label in labels[8:])
        self.assertRegex(self.outcome(files)[1], r"^test accuracy: 0\.0[0-4]")


class ReproducibilityTest(SampleTest):
    def test_the_seed_decides_the_bits_and_the_threads_do_not(self) -> None:
        expected = self.outcome(SMALL_SET, "--seed", "7", TENON_THREADS="1")
        for threads in ("2", "4"):
            self.assertEqual(self.outcome(SMALL_SET, "--seed=7", TENON_THREADS=threads), expected)
        self.assertNotEqual(self.outcome(SMALL_SET, "--seed", "-7")[0], expected[0])


class DataFormsTest(SampleTest):
    def test_every_usual_form_reads_the_same(self) -> None:
        images, labels, test_images, test_labels = SMALL_SET.values()
        forms = {
            "names that tell the truth": {
                f"{IMAGES}.gz": gzip.compress(images),
                "train-labels.idx1-ubyte": labels,
                "t10k-images.idx3-ubyte.gz": gzip.compress(test_images),
                f"{TEST_LABELS}/{TEST_LABELS}": test_labels,
            },
            "torchvision's folder": {f"MNIST/raw/{name}": data for name, data in SMALL_SET.items()},
            "names that mislead": {
                IMAGES: gzip.compress(images[:1000]) + gzip.compress(images[1000:]),
                f"{LABELS}.gz": labels,
                f"{TEST_IMAGES}/t10k-images.idx3-ubyte": test_images,
                f"{TEST_LABELS}/unrelated": b"",
                "t10k-labels.idx1-ubyte": test_labels,
            },
        }
        expected = self.outcome(SMALL_SET)
        for form, files in forms.items():
            with self.subTest(form):
                self.assertEqual(self.outcome(files), expected)


class BadDataTest(SampleTest):
    def test_a_faulty_file_is_named_with_its_fault(self) -> None:
        images, labels = SMALL_SET[IMAGES], SMALL_SET[LABELS]
        pixels, packed = images[16:], gzip.compress(images)
        wrong_checksum = packed[:-8] + bytes([packed[-8] ^ 1]) + packed[-7:]
        for name, content, fault in [
            (IMAGES, b"", "ends inside its header"),
            (IMAGES, images[:10], "ends inside its header"),
            (IMAGES, images[:-1], "promises 70 images, but the file holds 69"),
            (LABELS, labels[:-5], "promises 70 labels, but the file holds 65"),
            (IMAGES, images + b"\0", "promises 70 images, but the file holds more"),
            (IMAGES, header(0x803, 2_000_000, 28, 28) + pixels, "2000000 images, but"),
            (IMAGES, header(0x803, 0xFFFFFFFF, 28, 28) + pixels, "promises 4294967295 images"),
            (IMAGES, header(0x803, 0, 28, 28), "promises 0 images"),
            (IMAGES, header(0x803, FEW, 14, 56) + pixels, "are 14x56, not 28x28"),
            (IMAGES, labels, "holds labels, not images"),
            (TEST_LABELS, images, "holds images, not labels"),
            (IMAGES, b"<!DOCTYPE html>\n", "not an IDX file of images: it starts with 0x3c21444f"),
            (IMAGES, struct.pack("<4I", 0x803, FEW, 28, 28) + pixels, "starts with 0x03080000"),
            (IMAGES, packed[: len(packed) // 2], "gzip data is cut short or damaged"),
            (IMAGES, packed[:-4], "gzip data is cut short or damaged"),
            (IMAGES, wrong_checksum, "gzip data is cut short or damaged"),
            (LABELS, SMALL_SET[TEST_LABELS], "holds 70 images, but"),
            (LABELS, labels[:-1] + b"\xc8", "label 69 is 200, not a digit"),
            (LABELS, labels[:-1] + b"\x0a", "label 69 is 10, not a digit"),
        ]:
            with self.subTest(fault):
                folder = self.folder_of(SMALL_SET | {name: content})
                self.assert_refused(run("--data", folder), 1, str(folder / name), fault)

    def test_a_missing_file_is_named(self) -> None:
        folder = self.folder_of({name: SMALL_SET[name] for name in (IMAGES, LABELS, TEST_IMAGES)})
        self.assert_refused(run("--data", folder), 1, str(folder), f"has no {TEST_LABELS}")
        self.assert_refused(run("--data", folder / "absent"), 1, "absent: not a folder")


class FlagsTest(SampleTest):
    def test_a_bad_flag_is_named(self) -> None:
        for args, fault in [
            (["--epoch", "2"], "unknown option '--epoch'"),
            (["digits"], "unknown option 'digits'"),
            (["--epochs"], "--epochs needs a value"),
            (["--data", "--epochs", "2"], "--data needs a value"),
            (["--epochs", "0"], "--epochs must be an integer from 1 to 10000, not '0'"),
            (["--epochs=1.5"], "not '1.5'"),
            (["--seed", "4294967296"], "--seed must be an integer"),
            (["--device", "tpu"], "--device must be cpu, gpu or gpu:INDEX, not 'tpu'"),
            (["--device", "gpu:"], "not 'gpu:'"),
        ]:
            with self.subTest(args):
                self.assert_refused(run(*args), 2, fault)

    def test_an_absent_gpu_is_an_error_and_not_a_run_on_the_cpu(self) -> None:
        self.assert_refused(run("--data", self.folder_of(SMALL_SET), "--device", "gpu:99"), 1, "99")

    def test_help_lists_every_flag(self) -> None:
        text = "\n".join(self.lines_of(run("--help")))
        for flag in ("--data", "--epochs", "--device", "--seed"):
            self.assertIn(flag, text)


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:SEPARATOR])
