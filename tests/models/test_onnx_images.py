"""The operators on images, signals and bits, in the forms that ONNX's node tests leave out."""

import itertools
import tempfile
import unittest
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from onnx import helper
from onnx.reference import ReferenceEvaluator

from binding import ARGUMENT, OUT_OF_MEMORY, UNSUPPORTED, TenonError
from tenon_model import Model

RANDOM = np.random.default_rng(0)
HUGE = 2**31 - 1
onnxruntime.set_default_logger_severity(3)


def noise(*shape):
    return RANDOM.standard_normal(shape).astype(np.float32)


def floats(*values):
    return np.array(values, np.float32)


def longs(*values):
    return np.array(values, np.int64)


def by_runtime(model, feeds):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(model.SerializeToString(), options).run(None, feeds)


def by_reference(model, feeds):
    with np.errstate(all="ignore"):
        return ReferenceEvaluator(model).run(None, feeds)


def one_node(operator, opset, inputs, outputs=1, **attributes):
    """Gives the model and its inputs by name. An input that is None is left out."""
    names = ["" if value is None else f"in{i}" for i, value in enumerate(inputs)]
    feeds = {name: value for name, value in zip(names, inputs, strict=True) if name}
    results = [f"out{i}" for i in range(outputs)]
    graph = helper.make_graph(
        [helper.make_node(operator, names, results, **attributes)],
        operator,
        [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
            for name, x in feeds.items()
        ],
        [helper.make_empty_tensor_value_info(name) for name in results],
    )
    imports = [helper.make_opsetid("", opset)]
    return helper.make_model(graph, opset_imports=imports, ir_version=10), feeds


def by_tenon(model, feeds):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "model.onnx"
        onnx.save(model, path)
        return Model(path).run(list(feeds.values()))


class OperatorTest(unittest.TestCase):
    def check(self, operator, opset, *inputs, oracle=by_runtime, **attributes):
        with self.subTest(operator, opset=opset, first=inputs[0].shape, **attributes):
            model, feeds = one_node(operator, opset, inputs, **attributes)
            for ours, theirs in zip(by_tenon(model, feeds), oracle(model, feeds), strict=True):
                self.assertEqual((ours.dtype, ours.shape), (theirs.dtype, theirs.shape))
                if ours.dtype.kind == "f":
                    np.testing.assert_allclose(ours, theirs, rtol=1e-5, atol=2e-5)
                else:
                    np.testing.assert_array_equal(ours, theirs)


class ResizeTest(OperatorTest):
    def test_the_forms_before_opset_11(self):
        x = noise(2, 3, 5, 6)
        for mode in ("nearest", "linear"):
            for scales in ([1.0, 1.0, 2.0, 3.0], [1.0, 1.0, 1.5, 2.25]):
                self.check("Upsample", 7, x, mode=mode, scales=scales)
                self.check("Upsample", 9, x, floats(*scales), mode=mode)
                self.check("Resize", 10, x, floats(*scales), mode=mode)
            self.check("Resize", 10, x, floats(1, 1, 0.625, 0.75), mode=mode)

    def test_each_mode_with_each_mapping(self):
        x = noise(2, 2, 5, 10)
        mappings = ("half_pixel", "pytorch_half_pixel", "align_corners", "asymmetric")
        for mode, mapping in itertools.product(("nearest", "linear", "cubic"), mappings):
            options = {"mode": mode, "coordinate_transformation_mode": mapping}
            self.check("Resize", 11, x, floats(), floats(1, 1, 2, 0.7), **options)
            self.check("Resize", 11, x, floats(), floats(), longs(2, 2, 1, 40), **options)
            self.check("Resize", 13, x, None, floats(1, 1, 2, 4), nearest_mode="floor", **options)
        old = {"coordinate_transformation_mode": "tf_half_pixel_for_nn", "nearest_mode": "floor"}
        self.check("Resize", 11, x, floats(), floats(1, 1, 1.5, 0.75), **old)

    def test_other_ranks_and_dtypes(self):
        self.check("Resize", 13, noise(1, 2, 7), None, floats(1, 1, 300), mode="linear")
        self.check("Resize", 13, noise(1, 4, 5, 3), None, floats(1, 2, 2, 1), mode="linear")
        self.check("Resize", 13, noise(1, 2, 3, 4, 5), None, floats(1, 1, 2, 2, 2), mode="linear")
        pixels = RANDOM.integers(0, 256, (1, 2, 4, 5), np.uint8)
        self.check("Resize", 13, pixels, None, floats(1, 1, 1.5, 2))
        self.check(
            "Resize", 19, pixels, None, floats(1, 1, 2, 2), mode="cubic", oracle=by_reference
        )


class PoolTest(OperatorTest):
    WINDOWS = (
        {"kernel_shape": [3, 2], "strides": [2, 1], "pads": [1, 1, 1, 1]},
        {"kernel_shape": [3, 3], "strides": [2, 3], "pads": [0, 2, 1, 0]},
        {"kernel_shape": [2, 2], "auto_pad": "SAME_UPPER"},
        {"kernel_shape": [3, 4], "strides": [2, 2], "auto_pad": "SAME_LOWER"},
    )

    def test_old_versions_with_even_and_uneven_padding(self):
        x = noise(2, 3, 8, 7)
        for window in self.WINDOWS:
            self.check("MaxPool", 7, x, **window)
            self.check("LpPool", 7, x, p=3, **window)
            for flag in (0, 1):
                self.check("MaxPool", 8, x, outputs=2, storage_order=flag, **window)
                self.check("AveragePool", 7, x, count_include_pad=flag, **window)
        for operator in ("GlobalAveragePool", "GlobalMaxPool", "GlobalLpPool"):
            self.check(operator, 7, x)

    def test_rounding_up_and_dilations(self):
        x = noise(2, 3, 8, 7)
        for window, dilations in itertools.product(self.WINDOWS[:2], ([1, 1], [2, 2])):
            options = {"ceil_mode": 1, "dilations": dilations, **window}
            self.check("MaxPool", 12, x, outputs=2, **options)
            self.check("LpPool", 18, x, **options)
            self.check("AveragePool", 19, x, **options)
            self.check("AveragePool", 19, x, count_include_pad=1, **options)

    def test_the_first_of_equal_maxima_wins(self):
        for dtype in (np.int8, np.uint8):
            x = RANDOM.integers(1, 3, (2, 2, 8, 7), dtype)
            self.check("MaxPool", 12, x, outputs=2, **self.WINDOWS[0])

    def test_unpooling_and_response_norm(self):
        places = RANDOM.permutation(72)[:18].reshape(1, 2, 3, 3)
        self.check("MaxUnpool", 9, noise(1, 2, 3, 3), places, kernel_shape=[2, 2], strides=[2, 2])
        for size in (1, 5, 15):
            self.check("LRN", 7, noise(2, 6, 3, 4), size=size, alpha=0.5, beta=0.6, bias=2.0)
        self.check("LRN", 13, noise(2, 6, 3), size=4, alpha=0.5, oracle=by_reference)


class SamplingTest(OperatorTest):
    def test_the_first_grid_sample(self):
        x, grid = noise(2, 3, 4, 5), noise(2, 3, 6, 2)
        modes = ("nearest", "bilinear", "bicubic")
        for mode, padding, aligns in itertools.product(
            modes, ("zeros", "border", "reflection"), (0, 1)
        ):
            options = {"mode": mode, "padding_mode": padding, "align_corners": aligns}
            self.check("GridSample", 16, x, grid, **options)

    def test_deformed_groups_with_uneven_padding(self):
        inputs = noise(2, 4, 5, 6), noise(6, 2, 2, 3), noise(2, 24, 3, 3), noise(6)
        window = {"strides": [2, 1], "dilations": [1, 2], "pads": [1, 0, 0, 1]}
        self.check("DeformConv", 19, *inputs, noise(2, 12, 3, 3), group=2, offset_group=2, **window)

    def test_columns_with_uneven_padding(self):
        window = {"strides": [2, 1], "dilations": [1, 2], "pads": [1, 0, 0, 1]}
        self.check("Col2Im", 18, noise(2, 18, 9), longs(5, 6), longs(2, 3), **window)


class DetectionTest(OperatorTest):
    def test_pools_of_regions(self):
        x = noise(2, 3, 9, 11)
        corners = RANDOM.uniform(-4, 20, (12, 2))
        boxes = np.hstack([corners, corners + RANDOM.uniform(0, 16, (12, 2))]).astype(np.float32)
        owners = RANDOM.integers(0, 2, 12)
        bins = {"output_height": 2, "output_width": 3, "spatial_scale": 0.5}
        for opset, mode, ratio in itertools.product((10, 16), ("avg", "max"), (0, 2)):
            self.check("RoiAlign", opset, x, boxes, owners, mode=mode, sampling_ratio=ratio, **bins)
        regions = np.hstack([owners[:, None], boxes]).astype(np.float32)
        self.check("MaxRoiPool", 7, x, regions, pooled_shape=[2, 3], spatial_scale=0.5)

    def test_suppression_of_many_boxes(self):
        boxes, scores = np.abs(noise(2, 300, 4)), noise(2, 3, 300)
        for most, centred in itertools.product((3, 20, 2**63 - 1), (0, 1)):
            inputs = boxes, scores, longs(most), floats(0.1)
            self.check("NonMaxSuppression", 10, *inputs, center_point_box=centred)
            self.check("NonMaxSuppression", 11, *inputs, floats(0.5), center_point_box=centred)
        self.check("NonMaxSuppression", 11, boxes, scores, longs(5), floats(0.5), floats(9))


class SignalTest(OperatorTest):
    def test_the_first_fourier_transform(self):
        self.check("DFT", 17, noise(2, 6, 3, 1), onesided=1)
        self.check("DFT", 17, noise(2, 3, 5, 2), np.array(8), axis=2, inverse=1)
        self.check("STFT", 17, noise(2, 40), np.array(5), noise(12), np.array(12))

    def test_the_first_windows(self):
        for operator, periodic in itertools.product(("Hann", "Hamming", "Blackman"), (0, 1)):
            self.check(f"{operator}Window", 17, np.array(9), periodic=periodic)


class BlockFormatTest(OperatorTest):
    # The elements and the bytes of a block.
    FORMATS = (
        ("q1_0", 128, 18), ("q2_0", 64, 18), ("q4_0", 32, 18), ("q4_1", 32, 20), ("q5_0", 32, 22),
        ("q5_1", 32, 24), ("q8_0", 32, 34), ("q8_1", 32, 36), ("q2_k", 256, 84), ("q3_k", 256, 110),
        ("q4_k", 256, 144), ("q5_k", 256, 176), ("q6_k", 256, 210), ("q8_k", 256, 292),
        ("iq4_nl", 32, 18), ("iq4_xs", 256, 136), ("tq1_0", 256, 54), ("tq2_0", 256, 66),
        ("mxfp4", 32, 17), ("nvfp4", 64, 36),
    )  # fmt: skip

    def test_random_bytes_in_each_format(self):
        for name, elements, size in self.FORMATS:
            x = RANDOM.integers(0, 256, 40 * size, np.uint8)
            options = {"format": f"gguf:{name}", "shape": [20, 2 * elements]}
            self.check("DequantizePacked", 29, x, oracle=by_reference, **options)

    def test_a_lattice_format_is_refused_by_name(self):
        x = np.zeros(66, np.uint8)
        with self.assertRaisesRegex(TenonError, "iq2_xxs") as caught:
            by_tenon(*one_node("DequantizePacked", 29, [x], format="gguf:iq2_xxs", shape=[256]))
        self.assertEqual(caught.exception.status, UNSUPPORTED)


class BadInputTest(unittest.TestCase):
    def test_each_gets_an_error(self):
        x = noise(1, 2, 4, 4)
        box, owner, one = floats(0, 0, 1, 1)[None], longs(0), np.array(1)
        codes = np.zeros(4, np.uint8)
        cases = [
            ("Resize", [x, None, floats(1, 1, np.nan, 1)], {}, "scale"),
            ("Resize", [x, None, floats(1, 1, 2)], {}, "3 scales"),
            ("Resize", [x, None, None, longs(1, 2, 2**40, 4)], {}, "limit"),
            ("Resize", [x, None, None, longs(1, 2, -1, 4)], {}, "-1"),
            ("Resize", [x, None, floats(2, 2)], {"axes": [2, 2]}, "ax"),
            ("Resize", [x, None, floats(1, 1, 2, 2)], {"mode": "area"}, "area"),
            ("CenterCropPad", [x, longs(2)], {}, "4 axes"),
            ("MaxPool", [x], {"kernel_shape": [HUGE, 1], "dilations": [HUGE, 1]}, "does not fit"),
            ("MaxPool", [x], {"kernel_shape": [2]}, "kernel"),
            ("MaxPool", [x], {"kernel_shape": [HUGE, 1], "pads": [HUGE, 0, HUGE, 0]}, "limit"),
            ("AveragePool", [x], {"kernel_shape": [2, 2], "strides": [0, 1]}, "strides"),
            ("LpPool", [x], {"kernel_shape": [2, 2], "p": 0}, "p is 0"),
            ("MaxUnpool", [x, np.full(x.shape, 999)], {"kernel_shape": [1, 1]}, "999"),
            ("LRN", [x], {"size": 0}, "0 channels"),
            ("Col2Im", [noise(1, 4, 4), longs(2**50, 2), longs(2, 2)], {}, "blocks"),
            ("DeformConv", [x, noise(2, 2, 2, 2), noise(1, 8, 3, 3)], {"group": 0}, "groups"),
            ("AffineGrid", [noise(1, 2, 3), longs(2, 1, 4, 4)], {}, "theta"),
            ("RoiAlign", [x, box * 1e30, owner], {}, "samples"),
            ("RoiAlign", [x, box, owner + 1], {}, "index 1"),
            ("MaxRoiPool", [x, floats(0, 0, 0, np.inf, 1)[None]], {"pooled_shape": [2, 2]}, "fin"),
            ("NonMaxSuppression", [noise(1, 3, 4), noise(1, 1, 2), longs(1)], {}, "scores"),
            ("DFT", [noise(1, 4, 1), np.array(2**40)], {}, "length"),
            ("STFT", [noise(1, 8, 1), one - 1, None, one], {}, "0 apart"),
            ("HannWindow", [np.array(-1)], {}, "-1"),
            ("Pack", [codes], {"radix": 2, "group_size": 2**62}, "int64"),
            ("Unpack", [codes, np.array(2**62)], {"bits": 4}, "count"),
            ("BitCast", [codes], {"to": onnx.TensorProto.DOUBLE}, "size"),
            ("DequantizePacked", [codes], {"format": "gguf:q4_0", "shape": [2**40, 32]}, "match"),
        ]
        for operator, inputs, attributes, cause in cases:
            with self.subTest(operator, **attributes):
                with self.assertRaisesRegex(TenonError, f"{operator}.*{cause}") as caught:
                    by_tenon(*one_node(operator, 29, inputs, **attributes))
                self.assertIn(caught.exception.status, (ARGUMENT, OUT_OF_MEMORY))


if __name__ == "__main__":
    unittest.main()
