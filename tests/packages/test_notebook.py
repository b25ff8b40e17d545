"""Sets up and runs the notebooks of samples/notebook on the real JJava kernel.

./run test-packages runs this, and it leaves the notebook's pictures in build/notebook.
"""

import gzip
import json
import os
import re
import shutil
import sys
import unittest
from pathlib import Path
from unittest import mock

import nbformat  # type: ignore[import-not-found]
from PIL import Image  # type: ignore[import-not-found]

import pictures
from kernel import Kernel, Output
from outside import DIST, ROOT, OutsideTest, only

NOTEBOOK = nbformat.read(ROOT / "samples/notebook/digits.ipynb", as_version=4)
FINE_TUNING = nbformat.read(ROOT / "samples/notebook/pictures.ipynb", as_version=4)
CELLS, FINE_TUNING_CELLS = (
    {cell.id: cell.source for cell in notebook.cells if cell.cell_type == "code"}
    for notebook in (NOTEBOOK, FINE_TUNING)
)
BLUE = (0x1F, 0x5F, 0xBF)
RED = (0xD0, 0x20, 0x20)


def accuracies(output: Output) -> list[float]:
    return [float(found) for found in re.findall(r"test accuracy (\S+)", output.text)]


def is_near(colour: object, wanted: tuple[int, int, int]) -> bool:
    return isinstance(colour, tuple) and all(
        abs(a - b) < 60 for a, b in zip(colour, wanted, strict=True)
    )


def rows_of(colour: tuple[int, int, int], picture: Image.Image, columns: range) -> list[int]:
    rows = range(picture.height)
    return [y for x in columns for y in rows if is_near(picture.getpixel((x, y)), colour)]


class NotebookTest(OutsideTest):
    def setUp(self) -> None:
        super().setUp()
        jupyter = {"JUPYTER_DATA_DIR": str(self.folder / "jupyter"), "JUPYTER_PREFER_ENV_PATH": "0"}
        self.environment |= jupyter
        patch = mock.patch.dict(os.environ, jupyter)
        patch.start()
        self.addCleanup(patch.stop)

    def set_up_as_colab_would(self) -> tuple[int, str]:
        return self.attempt(sys.executable, "-c", CELLS["set-up"], in_sight=True)

    def start(self, name: str, transport: str) -> Kernel:
        kernel = Kernel(name, transport, self.folder, self.environment)
        self.addCleanup(kernel.close)
        kernel.wait_until_ready()
        return kernel

    def test_the_set_up_says_what_to_upload(self) -> None:
        nbformat.validate(NOTEBOOK)
        status, output = self.set_up_as_colab_would()
        self.assertNotEqual(status, 0)
        self.assertIn("Upload Tenon's notebook archive", output)

    def test_from_uploaded_jars_over_unix_sockets_as_on_colab(self) -> None:
        shutil.copy(only(DIST, "tenon-*-notebook.zip"), self.folder)
        status, output = self.set_up_as_colab_would()
        self.assertEqual(status, 0, output)
        kernel = self.start(NOTEBOOK.metadata.kernelspec.name, "ipc")
        shown = {name: kernel.run(code) for name, code in CELLS.items()}

        self.assertRegex(shown["doctor"].text, r"(?s)^build .*with GPU support.*\nresult ")
        self.assertEqual(shown["cuda-path"].text, "")
        self.assertRegex(shown["device"].text, r"Tenon will train on (cpu\(\)|gpu\(0\))")
        self.assertIn("[[-1. ,  1.5,  4. ],\n [ 6.5,  9. , 11.5],\n]", shown["small-array"].text)
        self.assertRegex(shown["large-array"].text, r"(?s)\(1000, 1000\).* 99\b.*999900 more}")
        self.assertEqual(shown["digits"].text, "(1000, 1, 28, 28)")
        learnt = accuracies(shown["training"])
        self.assertEqual(len(learnt), 4)
        self.assertGreater(learnt[-1], 0.95)
        (ROOT / "build/notebook").mkdir(exist_ok=True)
        for name in ("loss-curve", "predictions"):
            (picture,) = shown[name].pictures
            picture.save(ROOT / f"build/notebook/{name}.png")
        self.check_curve(shown["loss-curve"].pictures[0])
        self.check_grid(shown["predictions"].pictures[0])
        self.check_interrupting_and_running_again(kernel, learnt)
        if "cpu" in shown["device"].text:
            self.check_adding_a_cuda_path(kernel)
        self.check_resuming(shown)

    def check_resuming(self, shown: dict[str, Output]) -> None:
        """It works in one session, and in a new one that has only the first epoch's file."""
        self.assertIn("lenet.safetensors: 0 of 1 epochs were done", shown["checkpoint"].text)
        only(self.folder, "lenet.safetensors").unlink()

        def new_session() -> tuple[Kernel, Output]:
            kernel = self.start(NOTEBOOK.metadata.kernelspec.name, "ipc")
            for name in ("imports", "device", "digits"):
                kernel.run(CELLS[name])
            kernel.run(CELLS["training"].replace("epochs = 4", "epochs = 0"))
            return kernel, kernel.run(CELLS["checkpoint"])

        new_session()
        kernel, again = new_session()
        self.assertIn("lenet.safetensors: 1 of 1 epochs were done", again.text)
        for output in (shown["resume"], kernel.run(CELLS["resume"])):
            self.assertIn("lenet.safetensors: 1 of 2 epochs were done", output.text)
            self.assertIn("unbroken.safetensors: 0 of 2 epochs were done", output.text)
            self.assertIn("the same bits: true", output.text)

    def check_adding_a_cuda_path(self, kernel: Kernel) -> None:
        """A search that has already failed starts again, and meets what is in the new folder."""
        driver = self.folder / "cuda/lib64/libcuda.so.1"
        driver.parent.mkdir(parents=True)
        driver.write_text("not a library")
        cell = CELLS["cuda-path"].replace('= ""', f'= "{self.folder}/cuda"')
        self.assertIn(f"rejected: {driver}", kernel.run(cell).text)

    def check_curve(self, picture: Image.Image) -> None:
        self.assertLess(min(rows_of(BLUE, picture, range(45, 60))), picture.height / 3)
        self.assertGreater(min(rows_of(BLUE, picture, range(600, 670))), picture.height * 2 / 3)

    def check_grid(self, picture: Image.Image) -> None:
        """Each tile is a digit of the file, twice as large, over a caption; mistakes are last."""
        file = ROOT / "samples/data/t10k-images-idx3-ubyte.gz"
        pixels = gzip.decompress(file.read_bytes())[16:]
        for place in range(40):
            left, top = place % 10 * 70 + 7, place // 10 * 84 + 4
            tile = picture.crop((left, top, left + 56, top + 56)).convert("L").reduce(2).tobytes()
            digit = pixels[place * 784 :][:784]
            self.assertLessEqual(max(abs(a - b) for a, b in zip(tile, digit, strict=True)), 1)
            caption = picture.crop((left, top + 58, left + 56, top + 78)).convert("L").tobytes()
            self.assertLess(min(caption), 160)
        self.assertGreater(max(rows_of(RED, picture, range(70))), 4 * 84 + 60)

    def check_interrupting_and_running_again(self, kernel: Kernel, learnt: list[float]) -> None:
        endless = CELLS["training"].replace("epochs = 4", "epochs = 100_000")
        stopped = kernel.attempt(endless, interrupt_at="epoch 1:")
        self.assertRegex(stopped.errors, "(?i)interrupt")
        # A loop that went on would hold the collector, print, or draw from the same generator.
        short = CELLS["training"].replace("epochs = 4", "epochs = 1")
        self.assertEqual(accuracies(kernel.run(short)), learnt[:1])

        for code in (CELLS["imports"], CELLS["device"], CELLS["digits"]):
            kernel.run(code)
        kernel.run("System.gc(); System.runFinalization();")
        self.assertEqual(accuracies(kernel.run(short)), learnt[:1])

    def start_for_fine_tuning(self) -> Kernel:
        nbformat.validate(FINE_TUNING)
        self.assertEqual(FINE_TUNING_CELLS["set-up"], CELLS["set-up"])
        shutil.copy(only(DIST, "tenon-*-notebook.zip"), self.folder)
        status, output = self.set_up_as_colab_would()
        self.assertEqual(status, 0, output)
        return self.start("tenon", "tcp")

    def fine_tune(self, kernel: Kernel, choices: str) -> dict[str, Output]:
        cells = FINE_TUNING_CELLS | {"choices": f"{FINE_TUNING_CELLS['choices']}\n{choices}"}
        shown = {name: kernel.run(code) for name, code in cells.items()}
        losses = [float(found) for found in re.findall(r"loss (\S+),", shown["training"].text)]
        self.assertLess(losses[-1], losses[0] / 2)
        only(self.folder, "tuned/tuned-0000.params")
        return shown

    def test_fine_tuning_the_pretrained_resnet(self) -> None:
        """It downloads the weights. Small pictures keep the training short."""
        shown = self.fine_tune(self.start_for_fine_tuning(), "side = 96;")
        self.assertIn("240 training and 60 test pictures", shown["pictures"].text)
        self.assertEqual(len(accuracies(shown["training"])), 5)
        self.assertGreater(accuracies(shown["training"])[-1], 0.75)
        (ROOT / "build/notebook").mkdir(exist_ok=True)
        shown["predictions"].pictures[0].save(ROOT / "build/notebook/fine-tuning.png")

    def test_fine_tuning_a_users_model_on_a_users_pictures(self) -> None:
        pictures.write_model(self.folder / "own/colours.onnx")
        pictures.write_pictures(self.folder / "colours")
        self.environment["HF_ENDPOINT"] = (self.folder / "empty-mirror").as_uri()
        kernel = self.start_for_fine_tuning()

        choices = 'pictureFolder = "colours"; pretrained = "own/colours.onnx"; headEpochs = 20;'
        shown = self.fine_tune(kernel, choices)
        self.assertIn("notes.txt, which is not", shown["pictures"].text)
        self.assertIn(
            "24 training and 6 test pictures of [blue, green, red]", shown["pictures"].text
        )
        self.assertEqual(accuracies(shown["training"])[-1], 1)
        (grid,) = shown["predictions"].pictures
        self.assertTrue(is_near(grid.getpixel((46, 46)), pictures.COLOURS["blue"]))
        self.assertTrue(is_near(grid.getpixel((5 * 92 + 46, 46)), pictures.COLOURS["red"]))

        kernel.run(FINE_TUNING_CELLS["choices"])
        self.assertIn("cannot be downloaded", kernel.attempt(FINE_TUNING_CELLS["model"]).errors)

    def test_from_a_checkout_over_tcp(self) -> None:
        self.environment["TENON_WERROR"] = os.environ.get("TENON_WERROR", "")
        self.call(sys.executable, ROOT / "samples/notebook/install.py", in_sight=True)
        spec = json.loads(only(self.folder, "jupyter/kernels/tenon/kernel.json").read_bytes())
        self.assertNotIn(str(ROOT), str(spec["env"]))
        kernel = self.start("tenon", "tcp")
        shown = [kernel.run(CELLS[name]) for name in ("imports", "device", "digits")]
        self.assertEqual(shown[-1].text, "(1000, 1, 28, 28)")

    def test_habits_on_the_plain_kernel(self) -> None:
        kernel = self.start("java", "tcp")

        def add(*jars: Path) -> None:
            kernel.run("\n".join(f"%classpath {jar}" for jar in jars))

        add(*DIST.glob("dependencies/*.jar"))
        engines = kernel.attempt("ai.djl.engine.Engine.getAllEngines()")
        self.assertRegex(engines.text, r"^\[(?!.*Tenon).*\]$")
        add(*DIST.glob("tenon-*[0-9].jar"))
        kernel.run("dev.tenon.djl.TenonEngine.register();")
        kernel.run("var engine = ai.djl.engine.Engine.getInstance();")
        self.assertEqual(kernel.run("engine.getEngineName()").text, "Tenon")

        # One step, with each statement in a cell and on a thread of its own.
        kernel.run("""
            <T> T elsewhere(Callable<T> statement) throws Exception {
              FutureTask<T> task = new FutureTask<>(statement);
              new Thread(task).start();
              return task.get();
            }""")
        kernel.run("var x = elsewhere(() -> engine.newBaseManager().create(new float[] {1, 2}));")
        kernel.run("elsewhere(() -> { x.setRequiresGradient(true); return 0; });")
        kernel.run("var collector = elsewhere(() -> engine.newGradientCollector());")
        kernel.run("var y = elsewhere(() -> x.square().sum());")
        kernel.run("elsewhere(() -> { collector.backward(y); return 0; });")
        kernel.run("collector.close();")
        self.assertIn("[2., 4.]", kernel.run("x.getGradient()").text)

        # A cell fails with its collector open: first in a variable that lasts, then in a local one.
        cell = "var open = engine.newGradientCollector(); open.backward(x.{}); open.close();"
        broken, mended = cell.format("matMul(x.tile(2))"), cell.format("mul(7)")
        self.assertIn("matmul", kernel.attempt(broken).errors)
        self.assertIn("close it", kernel.attempt(mended).errors)
        kernel.run("open.close();")
        self.assertIn("matmul", kernel.attempt(f"if (true) {{ {broken} }}").errors)
        kernel.run(mended)
        self.assertIn("[7., 7.]", kernel.run("x.getGradient()").text)


if __name__ == "__main__":
    unittest.main()
