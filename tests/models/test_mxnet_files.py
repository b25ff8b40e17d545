"""MXNet's files: finding weights, roles, saving, and symbols that are damaged or unsupported."""

import json
import random
import shutil
import tempfile
import unittest
from pathlib import Path

import numpy as np

from binding import ARGUMENT, GRAD_ADD, IO, OUT_OF_MEMORY, RECORD, UNSUPPORTED, TenonError, call
from mxnet_cases import CASES, FIXTURES, arrays_of, assert_close, load, load_case, title_of
from onnx_models import ops_run_by
from tenon_model import FIXED, INNER, STATISTIC, TRAINING, WEIGHT, Model, from_numpy, to_numpy

NET, OLD = FIXTURES / "net-symbol.json", FIXTURES / "old-symbol.json"
NET_RUN, OLD_RUN = dict(np.load(FIXTURES / "net-run.npz")), dict(np.load(FIXTURES / "old-run.npz"))


def names(values):
    return [value.name for value in values]


def weights_of(model):
    return {name: to_numpy(model.parameter(name)) for name in names(model.parameters)}


def variable(name):
    return {"op": "null", "name": name, "inputs": []}


def node(op, *inputs, **settings):
    return {"op": op, "name": op.lower(), "attrs": settings, "inputs": [[i, 0] for i in inputs]}


def symbol(*nodes):
    return {"nodes": [variable("data"), *nodes], "heads": [[len(nodes), 0]]}


class FilesTest(unittest.TestCase):
    def setUp(self):
        self.folder = Path(tempfile.mkdtemp())
        self.addCleanup(shutil.rmtree, self.folder)

    def assert_refused(self, status, words, action, *arguments):
        with self.assertRaises(TenonError) as caught:
            action(*arguments)
        for word in words:
            self.assertIn(word, str(caught.exception))
        self.assertEqual(caught.exception.status, status)


class LoadingTest(FilesTest):
    def test_a_gluon_export_gives_what_mxnet_gave(self):
        model = Model(NET)
        self.assertEqual(model.info().format, b"mxnet")
        self.assertEqual(names(model.inputs), ["data"])
        assert_close(model.run([NET_RUN["image"]])[0], NET_RUN["output"])

    def test_a_convolution_takes_in_its_batch_norm_except_in_training(self):
        model = Model(NET)
        ops = ops_run_by(lambda: model.run([NET_RUN["image"]]))
        self.assertEqual((ops["fused_convolution"], ops["batch_norm"]), (1, 0))
        ops = ops_run_by(lambda: model.run([NET_RUN["image"]], TRAINING))
        self.assertEqual((ops["fused_convolution"], ops["batch_norm_train"]), (0, 1))

    def test_an_inner_value_can_be_the_output(self):
        front = Model(NET).select(["net_pool0_fwd_output"])
        assert_close(front.run([NET_RUN["image"]])[0], NET_RUN["pooled"])
        self.assertNotIn("net_anchors", names(front.parameters))

    def test_a_layer_that_is_called_twice_has_two_names(self):
        inner = names(Model(NET).values(INNER))
        twice = [name for name in inner if name.startswith("net_dense0_fwd")]
        self.assertEqual(twice, ["net_dense0_fwd_output", "net_dense0_fwd_output#2"])

    def test_a_symbol_of_version_0_8_gives_what_mxnet_gave(self):
        model = Model(OLD)
        self.assertEqual(names(model.inputs), ["data"])
        assert_close(model.run([OLD_RUN["image"]])[0], OLD_RUN["output"])

    def test_the_weights_of_the_highest_number_are_taken(self):
        model, path = Model(NET), self.folder / "net-symbol.json"
        for epoch, ending in ((2, ".params"), (9, "-9.params"), (10, "-0010.params")):
            model.set_parameter("net_anchors", np.full((1, 3), epoch, np.float32))
            model.save(path, self.folder / f"net{ending}")
            self.assertEqual(weights_of(Model(path))["net_anchors"][0, 0], epoch)
        named = Model(path, self.folder / "net-9.params")
        self.assertEqual(weights_of(named)["net_anchors"][0, 0], 9)

    def test_missing_weights_are_named(self):
        path = Path(shutil.copy(NET, self.folder))
        self.assert_refused(IO, ["net_conv0_weight", "net-0000.params"], Model, path)

    def test_weights_of_other_names_are_refused(self):
        weights = {"conv.weight": np.ones(1, np.float32)}
        self.assert_refused(IO, ["conv.weight", "save_parameters"], load, NET.read_text(), weights)

    def test_weights_that_are_cut_short_are_refused(self):
        weights = self.folder / "cut.params"
        weights.write_bytes((FIXTURES / "net-0003.params").read_bytes()[:300])
        self.assert_refused(IO, ["cut.params"], Model, NET, weights)

    def test_a_weight_of_the_wrong_shape_names_its_node(self):
        weights = weights_of(Model(NET)) | {"net_conv0_weight": np.ones((4, 5, 3, 3), np.float32)}
        model = load(NET.read_text(), weights)
        self.assert_refused(
            ARGUMENT, ["net_conv0_fwd", "(4, 5, 3, 3)"], model.run, [NET_RUN["image"]]
        )


class RolesTest(FilesTest):
    def assert_roles(self, model, statistics, fixed):
        for value in model.parameters:
            role = (
                STATISTIC if value.name in statistics else FIXED if value.name in fixed else WEIGHT
            )
            self.assertEqual(value.role, role, value.name)
        self.assertLess({*statistics, *fixed}, set(names(model.parameters)))

    def test_roles_of_a_gluon_export(self):
        statistics = ["net_batchnorm0_running_mean", "net_batchnorm0_running_var"]
        self.assert_roles(Model(NET), statistics, ["net_anchors"])

    def test_an_ignored_gamma_and_a_rate_of_0_are_fixed(self):
        self.assert_roles(
            Model(OLD), ["bn_moving_mean", "bn_moving_var"], ["bn_gamma", "conv_bias"]
        )

    def test_only_weights_get_gradients_even_if_others_ask(self):
        model = Model(NET)
        arrays = {name: model.parameter(name).requiring_grad() for name in names(model.parameters)}
        (output,) = model.run_arrays([from_numpy(NET_RUN["image"])], RECORD)
        call("sum", output).backward(round_=GRAD_ADD)
        for value in model.parameters:
            moves = to_numpy(arrays[value.name].grad()).any()
            self.assertEqual(moves, value.role == WEIGHT, value.name)

    def test_a_run_moves_only_statistics_and_only_in_training(self):
        model = Model(NET)
        before = weights_of(model)
        for flags in (0, RECORD, TRAINING):
            model.run([NET_RUN["image"]], flags)
            after = weights_of(model)
            for value in model.parameters:
                moved = not np.array_equal(before[value.name], after[value.name])
                self.assertEqual(moved, flags == TRAINING and value.role == STATISTIC, value.name)


class SavingTest(FilesTest):
    def test_the_saved_graph_is_the_one_that_mxnet_wrote(self):
        path = self.folder / "saved-symbol.json"
        Model(NET).save(path)

        def essentials(graph):
            nodes = [
                (n["op"], n["name"], n.get("attrs", {}), [port[:2] for port in n["inputs"]])
                for n in graph["nodes"]
            ]
            return nodes, graph["arg_nodes"], graph["heads"], graph["attrs"]

        self.assertEqual(*(essentials(json.loads(file.read_text())) for file in (path, NET)))
        self.assertIn(
            b"aux:net_batchnorm0_running_var", (self.folder / "saved-0000.params").read_bytes()
        )

    def test_changed_weights_are_saved(self):
        model, path = Model(NET), self.folder / "saved-symbol.json"
        model.set_parameter("net_anchors", np.array([[11, 12, 13]], np.float32))
        for weights in (None, self.folder / "saved.safetensors"):
            model.save(path, weights)
            (output,) = Model(path, weights).run([NET_RUN["image"]])
            assert_close(output, NET_RUN["output"] + 10)

    def test_a_part_is_saved_alone(self):
        path = self.folder / "front-symbol.json"
        Model(NET).select(["net_pool0_fwd_output"]).save(path)
        self.assertNotIn("dense", path.read_text())
        self.assertNotIn(b"dense", (self.folder / "front-0000.params").read_bytes())
        assert_close(Model(path).run([NET_RUN["image"]])[0], NET_RUN["pooled"])

    def test_an_old_symbol_is_saved_with_its_statistics(self):
        path = self.folder / "old-symbol.json"
        Model(OLD).save(path)
        self.assertIn("bn_moving_var", path.read_text())
        assert_close(Model(path).run([OLD_RUN["image"]])[0], OLD_RUN["output"])

    def test_a_failed_save_leaves_no_symbol(self):
        path = self.folder / "saved-symbol.json"
        self.assert_refused(IO, ["absent"], Model(NET).save, path, self.folder / "absent/a.params")
        self.assert_refused(ARGUMENT, ["a file each"], Model(NET).save, path, path)
        self.assertEqual(list(self.folder.iterdir()), [])


class RefusalTest(FilesTest):
    def test_all_that_is_lacking_is_in_one_message(self):
        graph = symbol(
            node("Custom", 0, op_type="mine"),
            node("CTCLoss", 1),
            node("CTCLoss", 2),
            node("Activation", 3, act_type="mish"),
            node("LayerNorm", 4, output_mean_var="True"),
        )
        words = ["Custom", "mine", "CTCLoss (2 times)", "mish", "output_mean_var"]
        self.assert_refused(UNSUPPORTED, words, load, graph)

    def test_a_node_that_no_output_needs_is_not_refused(self):
        model = load(symbol(node("Custom", 0), node("negative", 0)))
        self.assertEqual(model.run([np.ones(1, np.float32)])[0], -1)

    def test_damage_is_named(self):
        relu = node("relu", 0)
        for words, graph in (
            ("breaks off", NET.read_text()[:500]),
            ('no "nodes"', {"layers": []}),
            ('no "heads"', {"nodes": [variable("data")]}),
            ("an output is of node 7", symbol(relu) | {"heads": [[7, 0]]}),
            ("reads output 1", symbol(relu) | {"heads": [[1, 1]]}),
            ("does not come before", symbol(node("relu", 1))),
            ('"inputs" of node 1', symbol(node("relu", -1))),
            ('"inputs" of node 1', symbol(relu | {"inputs": [[0]]})),
            ('"axis" of node 1', symbol(node("sum", 0, axis=1))),
            ('no "op"', symbol({"name": "nameless", "inputs": []})),
            ("is a variable", symbol(node("null", 0))),
            ("NUL", symbol(relu | {"name": "a\0b"})),
            ("num_outputs", symbol(node("SliceChannel", 0, num_outputs="some"))),
        ):
            with self.subTest(words):
                self.assert_refused(IO, [words, "case-symbol.json"], load, graph)

    def test_limits_are_named(self):
        for limit, graph in (
            (32, '{"extra": ' + "[" * 100_000),
            (1024, symbol(node("relu", 0) | {"name": "n" * 1025})),
            (256, symbol(node("relu", 0, **{f"a{i}": "1" for i in range(257)}))),
            (2_000_000, symbol(node("SliceChannel", 0, num_outputs="2000001"))),
        ):
            with self.subTest(limit):
                self.assert_refused(IO, [f"limit of {limit}"], load, graph)

    def test_a_huge_file_is_not_read(self):
        path = self.folder / "huge-symbol.json"
        with path.open("wb") as file:
            file.write(NET.read_bytes())
            file.truncate(2**26 + 1)
        self.assert_refused(IO, [f"is {2**26}"], Model, path)

    def test_wrong_settings_and_inputs_give_errors(self):
        """A run may still succeed, but must not crash or call the fault internal."""
        choose = random.Random(0).choice
        wrong = ("0", "-1", "-9", "()", "(0, 0)", "(1, 2, 3, 4, 5)", "None", "nan", "x", str(2**62))
        for case in CASES:
            graph = json.loads(json.dumps(case["symbol"]))
            last = graph["nodes"][-1]
            if last.get("attrs"):
                last["attrs"][choose(list(last["attrs"]))] = choose(wrong)
            else:
                del last["inputs"][-1:]
            with self.subTest(title_of({"symbol": graph})):
                try:
                    model, given = load_case(case | {"symbol": graph}), arrays_of(case["inputs"])
                    model.run_arrays([from_numpy(given[name]) for name in names(model.inputs)])
                except TenonError as error:
                    self.assertIn(error.status, (ARGUMENT, IO, UNSUPPORTED, OUT_OF_MEMORY), error)
