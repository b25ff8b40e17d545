"""What a user brings to the notebook on pictures: an image model, and a folder of pictures."""

from pathlib import Path

import numpy as np
import onnx
from PIL import Image

COLOURS = {"blue": (60, 60, 190), "green": (60, 190, 60), "red": (190, 60, 60)}


def write_model(file: Path) -> None:
    """A classifier with random weights, whose features are enough to tell colours apart."""
    model = onnx.parser.parse_model("""
        <ir_version: 8, opset_import: ["" : 17]>
        classifier (float[batch, 3, height, width] pixels) => (float[batch, 5] scores) {
          sums = Conv <strides = [8, 8]> (pixels, filters)
          maps = Relu(sums)
          means = GlobalAveragePool(maps)
          features = Flatten(means)
          scores = Gemm(features, dense)
        }""")
    random = np.random.default_rng(1)
    for name, shape in (("filters", (16, 3, 3, 3)), ("dense", (16, 5))):
        values = random.normal(0, 0.2, shape).astype(np.float32)
        model.graph.initializer.append(onnx.numpy_helper.from_array(values, name))
    file.parent.mkdir(parents=True)
    onnx.save(model, file)


def write_pictures(folder: Path) -> None:
    """Ten of each colour, in several sizes and formats, among the litter of a real folder."""
    random = np.random.default_rng(2)
    for name, colour in COLOURS.items():
        (folder / name).mkdir(parents=True)
        (folder / name / ".DS_Store").write_text("")
        for number in range(10):
            pixels = colour + random.integers(-50, 50, (40 + 9 * number, 70, 3))
            picture = Image.fromarray(pixels.astype(np.uint8))
            mode, ending = (("RGB", "jpg"), ("RGBA", "png"), ("P", "gif"))[number % 3]
            picture.convert(mode).save(folder / name / f"{number}.{ending}")
    (folder / "red/notes.txt").write_text("not a picture")
    (folder / "README").write_text("not a class")
