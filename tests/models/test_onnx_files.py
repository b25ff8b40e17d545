"""ONNX files as people have them: with functions, external data, gaps and damage."""

import os
import random
import shutil

import numpy as np
import onnx
from onnx import AttributeProto, TensorProto, helper

from binding import ARGUMENT, IO, UNSUPPORTED, TenonError
from onnx_models import (
    ModelTest,
    by_runtime,
    floats,
    graph_of,
    loaded,
    longs,
    model_of,
    node,
    noise,
)
from tenon_model import Model, Value

FEEDS = {"x": noise(2, 3)}
X = [FEEDS["x"]]
WEIGHT = noise(3, 400)


def product():
    return model_of([node("MatMul", "x w", "y")], FEEDS, stored={"w": WEIGHT})


def function(name, nodes, **fields):
    imports = [helper.make_opsetid("", 20), helper.make_opsetid("local", 1)]
    return helper.make_function("local", name, ["a"], ["b"], nodes, imports, **fields)


def call(name, inputs, outputs, **attributes):
    return node(name, inputs, outputs, domain="local", **attributes)


class OrdinaryFilesTest(ModelTest):
    def test_it_describes_itself(self):
        model = product()
        model.graph.input[0].type.tensor_type.shape.dim[1].dim_value = 3
        ours = loaded(model)
        self.assertEqual(ours.inputs, [Value("x", "float32", (-1, 3), -1)])
        self.assertEqual(ours.parameters, [Value("w", "float32", (3, 400), 0)])
        self.assert_fails(ARGUMENT, lambda: ours.run([noise(2, 4)]), '"x"', "(-1, 3)", "(2, 4)")
        self.assert_fails(ARGUMENT, lambda: ours.run([longs([1, 2, 3])]), "float32", "int64")
        self.assert_fails(ARGUMENT, lambda: ours.run([]), 'it takes "x"')

    def test_elements_in_typed_fields(self):
        for name in ("FLOAT", "DOUBLE", "FLOAT16", "INT8", "UINT16", "INT64", "UINT64", "BOOL"):
            model = model_of([node("Identity", "c", "y")], {})
            values = [1, 0, 1 if name[0] in "UB" else -100]
            model.graph.initializer.append(
                helper.make_tensor("c", getattr(TensorProto, name), [3], values)
            )
            with self.subTest(name):
                self.assert_runs(model, {})

    def test_initializers_among_the_inputs_and_nodes_out_of_order(self):
        nodes = [node("Relu", "p", "y"), node("MatMul", "x w", "p")]
        model = model_of(nodes, FEEDS | {"w": WEIGHT}, stored={"w": WEIGHT})
        self.assert_same(loaded(model).run(X), [np.maximum(X[0] @ WEIGHT, 0)])

    def test_an_output_may_be_an_input_or_come_twice(self):
        model = model_of([node("Neg", "x", "y")], FEEDS, "y x y")
        self.assert_same(loaded(model).run(X), [-X[0], X[0], -X[0]])

    def test_functions_pass_on_their_attributes(self):
        leaky = node("LeakyRelu", "a", "b")
        leaky.attribute.append(
            helper.make_attribute_ref("alpha", AttributeProto.FLOAT, ref_attr_name="slope")
        )
        functions = [
            function("Leaky", [leaky], attribute_protos=[helper.make_attribute("slope", 0.5)]),
            function("Twice", [call("Leaky", "a", "t", slope=0.25), call("Leaky", "t", "b")]),
        ]
        nodes = [call("Twice", "x", "y"), call("Leaky", "x", "z", slope=3.0)]
        ours = loaded(model_of(nodes, FEEDS, "y z", functions=functions)).run([floats([-8, 1])])
        self.assert_same(ours, [floats([-1, 1]), floats([-24, 1])])

    def test_all_that_is_missing_comes_in_one_message(self):
        nodes = [
            node("TfIdfVectorizer", "x", "a"),
            node("ZipMap", "a", "b", domain="ai.onnx.ml"),
            node("ZipMap", "b", "c", domain="ai.onnx.ml"),
            node("Cast", "c", "y", to=TensorProto.FLOAT8E4M3FN),
        ]
        words = '"TfIdfVectorizer"', '"ai.onnx.ml.ZipMap" (2 times)', "float8"
        self.assert_fails(UNSUPPORTED, lambda: loaded(model_of(nodes, FEEDS)), *words)
        for opset in (6, 99):
            model = model_of([node("Relu", "x", "y")], FEEDS, opset=opset)
            self.assert_fails(UNSUPPORTED, lambda m=model: loaded(m), f"opset {opset}", "7 to 29")


class ExternalDataTest(ModelTest):
    def setUp(self):
        self.path = self.write(product(), "é.onnx", save_as_external_data=True, location="w.data")
        self.data = self.path.with_name("w.data")

    def point_to(self, **entries):
        model = onnx.load(self.path, load_external_data=False)
        for entry in model.graph.initializer[0].external_data:
            entry.value = str(entries.get(entry.key, entry.value))
        self.path.write_bytes(model.SerializeToString())

    def assert_refused(self, *words):
        self.assert_fails(IO, lambda: Model(self.path), *words)

    def test_it_is_read_and_then_saved_inside(self):
        model = Model(self.path)
        self.assert_same(model.run(X), [X[0] @ WEIGHT])
        self.data.unlink()
        model.save(self.path)
        self.assert_same(by_runtime(self.path, FEEDS), [X[0] @ WEIGHT])

    def test_both_files_may_be_links_into_a_cache(self):
        snapshot = self.scratch_folder()
        for file in (self.path, self.data):
            (snapshot / file.name).symlink_to(file)
        self.assert_same(Model(snapshot / self.path.name).run(X), [X[0] @ WEIGHT])

    def test_it_stays_inside_the_folder(self):
        outside = self.scratch_folder() / "w.data"
        shutil.move(self.data, outside)
        self.assert_refused('"w.data"', "keep it in the model's folder")
        self.data.symlink_to(outside)
        self.assert_refused("a link that leads out")
        for location in (outside, os.path.relpath(outside, self.path.parent)):
            self.point_to(location=location)
            self.assert_refused("outside the model's folder")

    def test_it_must_hold_the_tensor(self):
        self.point_to(offset=4)
        self.assert_refused('"w.data"', '"w"')
        self.point_to(offset=-1)
        self.assert_refused("not a count of bytes")
        self.point_to(offset=0, length=8)
        self.assert_refused("takes 4800 bytes")


class DamagedFilesTest(ModelTest):
    def assert_refused(self, model, *words):
        self.assert_fails(IO, lambda: loaded(model), *words)

    def test_other_files_are_named(self):
        self.assert_refused(b"", "empty")
        self.assert_refused(b"PK\3\4" + bytes(40), "zip archive")
        self.assert_refused(b"version https://git-lfs.github.com/spec/v1\n", "LFS")
        self.assert_fails(IO, lambda: Model(self.scratch_folder() / "absent.onnx"), "absent.onnx")

    def test_a_file_that_is_cut_short(self):
        whole = product().SerializeToString()
        for length in (3, 40, len(whole) // 2):
            self.assert_refused(whole[:length], "cut short")

    def test_broken_graphs(self):
        self.assert_refused(model_of([node("Relu", "z", "y")], FEEDS), '"z"', "never defined")
        self.assert_refused(model_of([node("Relu", "x", "y")] * 2, FEEDS), '"y"', "twice")
        self.assert_refused(model_of([node("Neg", "y", "z"), node("Neg", "z", "y")], {}), "cycle")

    def test_a_tensor_cannot_claim_more_than_it_holds(self):
        model = product()
        model.graph.initializer[0].dims[0] = 2**40
        self.assert_refused(model, '"w"', "holds 4800")

    def test_functions_cannot_nest_or_multiply_without_end(self):
        endless = [function("F0", [call("F0", "a", "b")])]
        self.assert_refused(model_of([call("F0", "x", "y")], FEEDS, functions=endless), "32 deep")
        doubling = [
            function(f"F{i}", [call(f"F{i + 1}", "a", "t"), call(f"F{i + 1}", "t", "b")])
            for i in range(30)
        ] + [function("F30", [node("Neg", "a", "b", doc_string="." * 4000)])]
        self.assert_refused(model_of([call("F0", "x", "y")], FEEDS, functions=doubling), "limit")

    def test_changed_bytes_give_an_error_or_a_model(self):
        branch = graph_of([node("MatMul", "x w", "a")], {}, "a", {"w": noise(3, 2)})
        nodes = [node("If", "yes", "y", then_branch=branch, else_branch=branch)]
        whole = model_of(nodes, FEEDS, stored={"yes": True}).SerializeToString()
        source, statuses = random.Random(1), set()
        for _ in range(1000):
            changed = bytearray(whole)
            changed[source.randrange(len(whole))] = source.randrange(256)
            try:
                loaded(bytes(changed)).run(X)
            except TenonError as error:
                statuses.add(error.status)
        self.assertEqual(statuses, {ARGUMENT, IO, UNSUPPORTED})
