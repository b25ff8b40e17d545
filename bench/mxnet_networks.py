"""The four reference networks as Gluon blocks. Networks.java builds the same ones."""

from collections.abc import Callable
from typing import Any

from mxnet.gluon import HybridBlock, nn

CLASSES = 10


class Residual(HybridBlock):
    def __init__(self, body: HybridBlock, shortcut: HybridBlock) -> None:
        super().__init__()
        self.body = body
        self.shortcut = shortcut

    def hybrid_forward(self, ops: Any, x: Any) -> Any:
        return ops.Activation(self.body(x) + self.shortcut(x), act_type="relu")


def chain(*blocks: HybridBlock) -> HybridBlock:
    sequence = nn.HybridSequential()
    sequence.add(*blocks)
    return sequence


def mlp() -> HybridBlock:
    return chain(nn.Dense(128, "relu"), nn.Dense(64, "relu"), nn.Dense(CLASSES))


def lenet() -> HybridBlock:
    return chain(
        *(nn.Conv2D(20, 5, activation="tanh"), nn.MaxPool2D(2)),
        *(nn.Conv2D(50, 5, activation="tanh"), nn.MaxPool2D(2)),
        *(nn.Dense(500, "tanh"), nn.Dense(CLASSES)),
    )


def normalized(outputs: int, window: int, stride: int = 1, *, bias: bool = False) -> HybridBlock:
    return chain(nn.Conv2D(outputs, window, stride, window // 2, use_bias=bias), nn.BatchNorm())


def basic(width: int, stride: int) -> HybridBlock:
    return chain(normalized(width, 3, stride), nn.Activation("relu"), normalized(width, 3))


def bottleneck(width: int, stride: int) -> HybridBlock:
    return chain(
        *(normalized(width, 1, stride, bias=True), nn.Activation("relu")),
        *(normalized(width, 3), nn.Activation("relu")),
        normalized(4 * width, 1, bias=True),
    )


def resnet(stem_width: int, units_per_stage: list[int], *, bottlenecks: bool) -> HybridBlock:
    layers = [nn.Conv2D(stem_width, 3, padding=1, use_bias=False)]
    inputs = stem_width
    for stage, units in enumerate(units_per_stage):
        width = stem_width << stage
        outputs = 4 * width if bottlenecks else width
        for unit in range(units):
            stride = 2 if stage > 0 and unit == 0 else 1
            body = (bottleneck if bottlenecks else basic)(width, stride)
            shortcut = chain() if inputs == outputs else normalized(outputs, 1, stride)
            layers.append(Residual(body, shortcut))
            inputs = outputs
    return chain(*layers, nn.GlobalAvgPool2D(), nn.Dense(CLASSES))


NETWORKS: dict[str, Callable[[], HybridBlock]] = {
    "mlp": mlp,
    "lenet": lenet,
    "resnet20": lambda: resnet(16, [3, 3, 3], bottlenecks=False),
    "resnet50": lambda: resnet(64, [3, 4, 6, 3], bottlenecks=True),
}
