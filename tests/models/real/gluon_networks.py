"""Networks of GluonCV, GluonNLP and Gluon, with random weights, exported by the real MXNet."""

import json
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import mxnet as mx
import numpy as np
from mxnet import gluon

with warnings.catch_warnings():
    warnings.simplefilter("ignore")
    import gluoncv
    import gluonnlp

Inputs = list[np.ndarray]
WORDS = 100


@dataclass
class Network:
    build: Callable[[], gluon.HybridBlock]
    # Inputs of different shapes. The largest also sets the running statistics.
    trials: list[Inputs]


def images(*shape: int) -> Inputs:
    return [np.random.RandomState(sum(shape)).normal(size=shape).astype("float32")]


def tokens(batch: int, steps: int) -> Inputs:
    return [np.random.RandomState(steps).randint(0, WORDS, (batch, steps)).astype("float32")]


def sentences(batch: int, steps: int) -> Inputs:
    (words,) = tokens(batch, steps)
    return [words, words % 2, steps - np.arange(batch, dtype="float32")]


def from_zoo(name: str, *shapes: tuple[int, ...], **options: object) -> Network:
    trials = [images(*shape) for shape in shapes]
    return Network(lambda: gluoncv.model_zoo.get_model(name, **options), trials)


def bert() -> gluon.HybridBlock:
    encoder = gluonnlp.model.BERTEncoder(
        num_layers=2, units=64, hidden_size=128, max_length=32, num_heads=4, dropout=0.1
    )
    return gluonnlp.model.BERTModel(
        encoder, WORDS, 2, units=64, embed_size=64, use_decoder=False, use_classifier=False
    )


def lstm() -> gluon.HybridBlock:
    network = gluon.nn.HybridSequential()
    network.add(
        gluon.nn.Embedding(WORDS, 16),
        gluon.rnn.LSTM(32, num_layers=2, layout="NTC", bidirectional=True, dropout=0.2),
        gluon.nn.Dense(5, flatten=False),
    )
    return network


def unrolled_gru() -> gluon.HybridBlock:
    class Unrolled(gluon.HybridBlock):
        def __init__(self) -> None:
            super().__init__()
            self.embedding = gluon.nn.Embedding(WORDS, 8)
            self.cell = gluon.rnn.GRUCell(8)

        def hybrid_forward(self, _, words):
            return self.cell.unroll(4, self.embedding(words), merge_outputs=True)[0]

    return Unrolled()


SSD = "ssd_512_resnet50_v1_custom"
SMALL = (2, 3, 64, 64), (1, 3, 96, 128)
UNTRAINED = {"pretrained_base": False}
NETWORKS = {
    SSD: from_zoo(SSD, (2, 3, 128, 160), (1, 3, 512, 512), classes=["a", "b", "c"], **UNTRAINED),
    "yolo3_darknet53_voc": from_zoo(
        "yolo3_darknet53_voc", (2, 3, 64, 96), (1, 3, 416, 416), **UNTRAINED
    ),
    "resnet50_v1": from_zoo("resnet50_v1", (2, 3, 64, 96), (1, 3, 224, 224)),
    "mobilenet1.0": from_zoo("mobilenet1.0", (2, 3, 64, 96), (1, 3, 224, 224)),
    "bert": Network(bert, [sentences(2, 12), sentences(3, 7)]),
    "lstm": Network(lstm, [tokens(2, 12), tokens(3, 7)]),
    "unrolled_gru": Network(unrolled_gru, [tokens(2, 4), tokens(3, 4)]),
    "mobilenetv3_small": from_zoo("mobilenetv3_small", *SMALL),
    "squeezenet1.1": from_zoo("squeezenet1.1", (1, 3, 224, 224), (2, 3, 224, 224)),
    "resnet18_v2": from_zoo("resnet18_v2", *SMALL),
    "resnest14": from_zoo("resnest14", *SMALL),
    "simple_pose_resnet18_v1b": from_zoo("simple_pose_resnet18_v1b", *SMALL, **UNTRAINED),
    "center_net_resnet18_v1b_voc": from_zoo("center_net_resnet18_v1b_voc", *SMALL, **UNTRAINED),
    "psp_resnet50_ade": from_zoo(
        "psp_resnet50_ade", (2, 3, 64, 64), (1, 3, 64, 64), crop_size=64, **UNTRAINED
    ),
    "mask_rcnn_resnet18_v1b_coco": from_zoo(
        "mask_rcnn_resnet18_v1b_coco",
        (1, 3, 96, 128),
        (1, 3, 128, 96),
        rcnn_max_dets=10,
        rpn_test_pre_nms=100,
        rpn_test_post_nms=10,
        **UNTRAINED,
    ),
}


def run_in_mxnet(
    symbol: mx.sym.Symbol, weights: Path, inputs: dict[str, np.ndarray], training=False
) -> Inputs:
    stored = mx.nd.load(str(weights))
    arguments = {name[4:]: value for name, value in stored.items() if name.startswith("arg:")}
    statistics = {name[4:]: value for name, value in stored.items() if name.startswith("aux:")}
    arguments |= {name: mx.nd.array(value, dtype=value.dtype) for name, value in inputs.items()}
    executor = symbol.bind(mx.cpu(), arguments, grad_req="null", aux_states=statistics)
    return [output.asnumpy() for output in executor.forward(training)]


def by_name(inputs: Inputs) -> dict[str, np.ndarray]:
    """Gluon's names for a network's inputs."""
    return {"data" if len(inputs) == 1 else f"data{i}": value for i, value in enumerate(inputs)}


def take_statistics(symbol: Path, weights: Path, inputs: Inputs) -> None:
    """Sets batch norm's from a real batch, or the values of a deep random network would vanish."""
    # A few pixels say little of a channel's variance, and one near 0 would magnify rounding.
    margin = 0.1
    graph = json.loads(symbol.read_text())
    norms = [node for node in graph["nodes"] if "BatchNorm" in node["op"]]
    if not norms:
        return
    for node in norms:
        node.setdefault("attrs", {}).update(eps=str(margin), use_global_stats="False")
    graph["heads"] = [node["inputs"][0] for node in norms]
    seen = run_in_mxnet(
        mx.sym.load_json(json.dumps(graph)), weights, by_name(inputs), training=True
    )
    stored = mx.nd.load(str(weights))
    for node, values in zip(norms, seen, strict=True):
        channels = values.swapaxes(0, 1).reshape(values.shape[1], -1)
        mean, variance = (graph["nodes"][port[0]]["name"] for port in node["inputs"][3:])
        stored[f"aux:{mean}"] = mx.nd.array(channels.mean(1))
        stored[f"aux:{variance}"] = mx.nd.array(channels.var(1) + margin)
    mx.nd.save(str(weights), stored)


@mx.init.register
class NearOne(mx.init.Initializer):
    def _init_weight(self, _, values):
        mx.random.uniform(0.7, 1.3, out=values)


def initialize(network: gluon.HybridBlock) -> None:
    """Gluon's own scales of 1 and shifts of 0 would hide an engine's ignoring them.

    Shifts near 1 also keep most units of a ReLU active. Without that a deep random network is
    chaotic, and MXNet's own outputs move by 5e-5 when its input changes in the last bit.
    """
    for name, parameter in network.collect_params().items():
        if isinstance(parameter, gluon.Constant):
            continue
        if name.endswith(("gamma", "beta", "_var")):
            parameter.init = NearOne()
        elif name.endswith(("bias", "_mean")):
            parameter.init = mx.init.Normal(0.1)
        elif "_rpn" in name:
            # Larger weights throw proposals out of the image, where their scores tie exactly.
            parameter.init = mx.init.Normal(0.002)
        else:
            parameter.init = mx.init.Xavier(factor_type="in", magnitude=6)
    network.initialize()


def export(name: str, folder: Path) -> tuple[Path, Path]:
    """Gives the files of the symbol and of its weights, and makes them if they are not there."""
    symbol, weights = folder / f"{name}-symbol.json", folder / f"{name}-0000.params"
    if symbol.exists():
        return symbol, weights
    mx.random.seed(0)
    inputs = max(NETWORKS[name].trials, key=lambda trial: trial[0].size)
    with mx.name.NameManager(), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        network = NETWORKS[name].build()
        initialize(network)
        network.hybridize()
        network(*map(mx.nd.array, inputs))
    network.export(str(folder / "unfinished"))
    take_statistics(folder / "unfinished-symbol.json", folder / "unfinished-0000.params", inputs)
    (folder / "unfinished-0000.params").replace(weights)
    (folder / "unfinished-symbol.json").replace(symbol)
    return symbol, weights
