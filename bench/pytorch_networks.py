"""The networks as PyTorch modules. Networks.java builds the same ones."""

from collections.abc import Callable

from torch import Tensor, nn

CLASSES = 10
IMAGENET_CLASSES = 1000
WIDTH = 256  # of the depthwise convolution, the LSTM cell and the transformer block


class Residual(nn.Module):
    def __init__(self, body: nn.Module, shortcut: nn.Module) -> None:
        super().__init__()
        self.body = body
        self.shortcut = shortcut

    def forward(self, x: Tensor) -> Tensor:
        return self.body(x).add_(self.shortcut(x)).relu_()


def relu() -> nn.Module:
    return nn.ReLU(inplace=True)


def mlp() -> nn.Module:
    return nn.Sequential(
        nn.Linear(784, 128), relu(), nn.Linear(128, 64), relu(), nn.Linear(64, CLASSES)
    )


def lenet() -> nn.Module:
    return nn.Sequential(
        *(nn.Conv2d(1, 20, 5), nn.Tanh(), nn.MaxPool2d(2)),
        *(nn.Conv2d(20, 50, 5), nn.Tanh(), nn.MaxPool2d(2)),
        *(nn.Flatten(), nn.Linear(800, 500), nn.Tanh(), nn.Linear(500, CLASSES)),
    )


def normalized(
    inputs: int, outputs: int, window: int, stride: int = 1, *, bias: bool = False
) -> nn.Module:
    convolution = nn.Conv2d(inputs, outputs, window, stride, padding=window // 2, bias=bias)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs))


def basic(inputs: int, width: int, stride: int) -> nn.Module:
    return nn.Sequential(normalized(inputs, width, 3, stride), relu(), normalized(width, width, 3))


def bottleneck(inputs: int, width: int, stride: int) -> nn.Module:
    return nn.Sequential(
        *(normalized(inputs, width, 1, stride, bias=True), relu()),
        *(normalized(width, width, 3), relu()),
        normalized(width, 4 * width, 1, bias=True),
    )


def resnet(
    stem: nn.Module, stem_width: int, units_per_stage: list[int], classes: int, *, bottlenecks: bool
) -> nn.Module:
    layers = [stem]
    inputs = stem_width
    for stage, units in enumerate(units_per_stage):
        width = stem_width << stage
        outputs = 4 * width if bottlenecks else width
        for unit in range(units):
            stride = 2 if stage > 0 and unit == 0 else 1
            body = (bottleneck if bottlenecks else basic)(inputs, width, stride)
            same = inputs == outputs
            shortcut = nn.Identity() if same else normalized(inputs, outputs, 1, stride)
            layers.append(Residual(body, shortcut))
            inputs = outputs
    return nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(inputs, classes))


def cifar_resnet(stem_width: int, units_per_stage: list[int], *, bottlenecks: bool) -> nn.Module:
    stem = nn.Conv2d(3, stem_width, 3, padding=1, bias=False)
    return resnet(stem, stem_width, units_per_stage, CLASSES, bottlenecks=bottlenecks)


def imagenet_resnet50() -> nn.Module:
    stem = nn.Sequential(normalized(3, 64, 7, 2), relu(), nn.MaxPool2d(3, 2, padding=1))
    return resnet(stem, 64, [3, 4, 6, 3], IMAGENET_CLASSES, bottlenecks=True)


class LstmStep(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.cell = nn.LSTMCell(WIDTH, WIDTH)

    def forward(self, x: Tensor, hidden: Tensor, memory: Tensor) -> Tensor:
        return self.cell(x, (hidden, memory))[0]


class Transformer(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.encoder = nn.TransformerEncoderLayer(WIDTH, 8, 4 * WIDTH, dropout=0, batch_first=True)
        self.classifier = nn.Linear(WIDTH, CLASSES)

    def forward(self, tokens: Tensor) -> Tensor:
        return self.classifier(self.encoder(tokens).mean(1))


NETWORKS: dict[str, Callable[[], nn.Module]] = {
    "mlp": mlp,
    "lenet": lenet,
    "resnet20": lambda: cifar_resnet(16, [3, 3, 3], bottlenecks=False),
    "resnet50": lambda: cifar_resnet(64, [3, 4, 6, 3], bottlenecks=True),
    "resnet50-imagenet": imagenet_resnet50,
    "depthwise": lambda: nn.Conv2d(WIDTH, WIDTH, 3, padding=1, groups=WIDTH, bias=False),
    "lstm": LstmStep,
    "transformer": Transformer,
}
