"""ONNX Runtime runs each exported file at other batch sizes, and must agree with the ops."""

import re
import tempfile
import threading
import unittest
from ctypes import byref, c_int64
from pathlib import Path

import numpy as np
import onnx
import onnxruntime

from binding import ARGUMENT, IN_PLACE, IO, STATE, UNSUPPORTED, TenonError, check, run, tenon
from export_cases import CASES, CUBE, END, FLAGS, ROWS, batch, places
from exporting import B, Draw, as_list, constant, export, ops, weight
from tenon_model import Model, to_numpy

DOCS = Path(__file__).resolve().parents[2] / "docs" / "export.md"
ONLY_ERRORS = 3
o = ops


class ExportTest(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.path = Path(folder.name, "exported é.onnx")

    def assert_exports(self, forward, *draws, parameters=None):
        export(self.path, forward, draws, parameters)
        onnx.checker.check_model(onnx.load(self.path), full_check=True)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = ONLY_ERRORS
        session = onnxruntime.InferenceSession(self.path, options)
        for size in (1, 4, 9):
            inputs = [draw.of(size, seed=i) for i, draw in enumerate(draws)]
            expected = [to_numpy(y) for y in as_list(forward(*map(constant, inputs)))]
            actual = session.run(None, {f"x{i}": x for i, x in enumerate(inputs)})
            for index, (got, wanted) in enumerate(zip(actual, expected, strict=True)):
                where = f"output {index} at batch size {size}"
                self.assertEqual((got.dtype, got.shape), (wanted.dtype, wanted.shape), where)
                rtol = 1e-3 if wanted.dtype == np.float16 else 2e-5
                np.testing.assert_allclose(got, wanted, rtol=rtol, atol=2e-6, err_msg=where)

    def refusal(self, forward, *draws, status=UNSUPPORTED, **options):
        self.path.write_bytes(b"older")
        with self.assertRaises(TenonError) as caught:
            export(self.path, forward, draws, **options)
        self.assertEqual(caught.exception.status, status, caught.exception)
        self.assertEqual([file.read_bytes() for file in self.path.parent.iterdir()], [b"older"])
        return str(caught.exception)


class OpsTest(ExportTest):
    def test_each_case(self):
        for name, (forward, *draws) in CASES.items():
            with self.subTest(name):
                self.assert_exports(forward, *draws)

    def test_the_docs_list_the_ops_that_have_a_case(self):
        table = DOCS.read_text(encoding="utf-8").partition("## Ops")[2].partition("\n## ")[0]
        rows = "".join(line for line in table.splitlines() if line.startswith("|"))
        tested = {name for name in CASES if o.exists(name)}
        self.assertEqual(set(re.findall(r"`(\w+)`", rows)), tested)


class TracingTest(ExportTest):
    def test_writes_in_place_are_followed_and_spare_earlier_copies(self):
        def forward(x):
            y = o.exp(x)
            run("add", y, 1, flags=IN_PLACE)
            earlier = o.copy(y)
            total = constant(np.ones(6, np.float32))
            run("add", total, o.sum(y, 0), flags=IN_PLACE)
            run("multiply", y, total, flags=IN_PLACE)
            run("negative", x, flags=IN_PLACE)
            return [y, earlier, x]

        self.assert_exports(forward, ROWS)

    def test_a_write_from_the_host_replaces_a_traced_value(self):
        def forward(x):
            scale = o.sum(x, 0)
            check(
                tenon.tn_array_write(scale.handle, np.arange(6, dtype="f").tobytes(), c_int64(24))
            )
            return o.multiply(x, scale)

        self.assert_exports(forward, ROWS)

    def test_a_slice_that_is_the_whole_at_one_size_stays_a_slice(self):
        self.assert_exports(lambda x: [o.slice(x, [-2], [END]), o.exp(x)], ROWS)

    def test_a_billion_stands_for_no_end(self):
        self.assert_exports(lambda x: o.slice(x, [0, 1], [10**9, 10**9]), ROWS)

    def test_an_end_within_a_large_example_is_kept(self):
        export(self.path, lambda x: o.slice(x, 0, 100), [ROWS], example_size=101)
        x = ROWS.of(120, seed=0)
        (actual,) = onnxruntime.InferenceSession(self.path).run(None, {"x0": x})
        np.testing.assert_array_equal(actual, x[:100])

    def test_an_input_or_one_array_twice_may_be_the_outputs(self):
        def forward(x):
            y = o.exp(x)
            return [x, y, y, weight(2)]

        self.assert_exports(forward, ROWS)

    def test_host_arrays_may_hold_sizes_or_one_number(self):
        def forward(x):
            sizes = constant([batch(x), 6 * batch(x) - 1])
            return [o.add(x, constant(np.full((batch(x), 1), 2.5, np.float32))), sizes]

        self.assert_exports(forward, ROWS)

    def test_a_number_may_follow_the_batch(self):
        self.assert_exports(lambda x: o.divide(o.sum(x, 0), 2.0 * batch(x)), ROWS)

    def test_any_op_may_make_a_constant_or_a_value_that_no_output_needs(self):
        def forward(x):
            o.gammaln(x)
            scale = to_numpy(o.sum(weight(3))).item()
            return o.add(o.multiply(x, scale), o.cumprod(o.linspace(1, 2, 6)))

        self.assert_exports(forward, ROWS)

    def test_the_batch_may_lie_on_any_axis_or_on_none(self):
        self.assert_exports(
            lambda a, b, c: o.add(o.matmul(a, c), o.transpose(b)),
            Draw((6, 2)),
            Draw((B, 6)),
            Draw((2, B)),
        )
        shapes = [x.type.tensor_type.shape.dim for x in onnx.load(self.path).graph.input]
        sizes = [[size.dim_param or size.dim_value for size in shape] for shape in shapes]
        self.assertEqual(sizes, [[6, 2], ["batch", 6], [2, "batch"]])

    def test_parameters_keep_their_names_and_values_and_constants_are_not_among_them(self):
        matrix, bias, twin = weight(5, 4), weight(5), o.copy(weight(5))
        parameters = {"dense.weight": matrix, "dense.bias": bias, "twin": twin, "idle": weight(7)}

        def forward(x):
            return o.multiply(o.add(o.linear(x, matrix, bias), twin), weight(3, 5))

        self.assert_exports(forward, CUBE, parameters=parameters)
        stored = {
            x.name: onnx.numpy_helper.to_array(x) for x in onnx.load(self.path).graph.initializer
        }
        self.assertEqual(list(stored), ["dense.weight", "dense.bias", "twin"])
        np.testing.assert_array_equal(stored["dense.weight"], to_numpy(matrix))

    def test_other_threads_may_work_meanwhile(self):
        def forward(x):
            thread = threading.Thread(target=lambda: to_numpy(o.gammaln(weight(3))))
            thread.start()
            thread.join()
            return o.exp(x)

        self.assert_exports(forward, ROWS)

    def test_a_loaded_model_is_exported_again(self):
        first = self.path.with_name("first.onnx")
        export(first, lambda x: o.flip(o.reshape(o.exp(x), [batch(x), 1, -1]), 2), [CUBE])
        model = Model(first)
        self.assert_exports(lambda x: o.negative(*model.run_arrays([x])), CUBE)


class RefusalTest(ExportTest):
    def test_every_op_that_cannot_be_exported_is_named_in_one_message(self):
        def forward(x, mask):
            noisy = o.dropout(o.add(x, o.random_normal([6])), 0.5)
            return [o.gammaln(o.erfinv(noisy)), o.index(x, [mask]), o.abs(o.fft(x))]

        message = self.refusal(forward, ROWS, FLAGS)
        for name in ("random_normal", "dropout", "gammaln", "erfinv", "index with a mask", "fft"):
            self.assertIn(f"the op {name}", message)

    def test_a_branch_on_an_element_is_refused(self):
        message = self.refusal(lambda x: o.exp(x) if to_numpy(o.max(x)) < 99 else x, ROWS)
        self.assertIn("reads the elements of the result of max", message)

    def test_a_size_that_depends_on_elements_is_refused(self):
        message = self.refusal(lambda x: o.divide(x, batch(o.nonzero(x))), ROWS)
        self.assertIn("the op nonzero", message)
        self.assertEqual(self.refusal(o.nonzero, ROWS).count("nonzero"), 1)

    def test_more_than_a_file_can_hold_is_refused(self):
        table = o.broadcast_to(weight(1, 4), [2**27, 4])
        message = self.refusal(
            lambda i: o.embedding(i, table), places(below=9), parameters={"table": table}
        )
        self.assertIn(f"it takes {2**31} bytes", message)

    def test_work_on_another_thread_is_refused(self):
        def forward(x):
            results = []
            thread = threading.Thread(target=lambda: results.append(o.max(x, 0)))
            thread.start()
            thread.join()
            return o.add(x, results[0])

        self.assertIn("passes an input to another thread", self.refusal(forward, ROWS))

    def test_what_follows_the_batch_in_another_way_is_refused(self):
        def item_by_item(x):
            return o.concatenate([o.slice(x, i, i + 1) for i in range(batch(x))])

        for forward, fault in [
            (item_by_item, "other ops at other batch sizes"),
            (lambda x: o.exp(x) if batch(x) > 3 else o.sin(x), "other ops at other batch sizes"),
            (lambda x: o.multiply(x, 1 / batch(x)), "multiply with a fraction"),
            (lambda x: o.ones([batch(x) ** 2]), "is (4, 9, 25) at the batch sizes (2, 3, 5)"),
            (lambda x: o.slice(x, 0, 100), "slice with an end that lies beyond the batch"),
            (lambda x: o.take(x, constant(list(range(batch(x)))), 0), "not made by its ops"),
        ]:
            with self.subTest(fault):
                self.assertIn(fault, self.refusal(forward, ROWS))

    def test_state_that_carries_over_is_refused(self):
        state = constant(np.zeros(6, np.float32))

        def forward(x):
            run("add", state, o.sum(x, 0), flags=IN_PLACE)
            return o.add(x, state)

        self.assertIn("from one run to the next", self.refusal(forward, ROWS))
        self.assertIn("writes to a parameter", self.refusal(forward, ROWS, parameters={"s": state}))

    def test_a_file_that_gives_other_values_is_not_kept(self):
        # ONNX's norm squares in float32, which overflows here, and Tenon's in float64.
        message = self.refusal(lambda x: o.vector_norm(x, 3, 1), Draw((B, 6), 1e20, 2e20))
        self.assertIn("y0", message)
        self.assertIn("differs", message)

    def test_a_failure_of_the_function_comes_out_with_its_cause(self):
        message = self.refusal(lambda x: o.reshape(x, [1, 6]), ROWS, status=ARGUMENT)
        self.assertRegex(message, r"batch size 2.*do not fit shape \(1, 6\)")

    def test_an_export_cannot_start_another(self):
        def forward(x):
            if batch(x) > 1:
                export(self.path, o.exp, [ROWS])
            return x

        self.assertIn("already exporting", self.refusal(forward, ROWS, status=STATE))

    def test_bad_arguments_are_named(self):
        twice = self.refusal(o.exp, ROWS, status=ARGUMENT, parameters={"x0": weight(2)})
        self.assertIn('"x0" is given twice', twice)
        self.assertIn("no item", self.refusal(o.exp, ROWS, status=ARGUMENT, example_size=0))
        self.assertEqual(tenon.tn_export_onnx(None, b"a.onnx"), ARGUMENT)
        with self.assertRaises(TenonError) as caught:
            export(self.path / "absent" / "a.onnx", o.exp, [ROWS])
        self.assertEqual(caught.exception.status, IO)

    def test_no_handle_is_left_behind(self):
        def live():
            count = c_int64()
            check(tenon.tn_array_live_count(byref(count)))
            return count.value

        before = live()
        export(self.path, o.exp, [ROWS])
        self.assertEqual(live(), before)


if __name__ == "__main__":
    unittest.main()
