"""What is timed. Every engine's worker builds its step from the same job."""

import math
from dataclasses import dataclass, replace
from typing import Any

# Several batches and a low rate keep the loss from vanishing, and the gradients with it.
RECIPE = {"rate": 1e-3, "momentum": 0.9, "batches": 8}


@dataclass(frozen=True)
class Case:
    name: str
    # "train", "infer" or "gradient" for a network; "run", "decode", "tune" or "detect" for a real
    # model; "kernel" or "kernel-gradient" for the op that `network` names; otherwise "add",
    # "matmul", "sum" or "max".
    task: str
    shapes: list[list[int]]  # of the inputs
    network: str = ""
    optimizer: str = ""
    weights: int = 0
    flop: int = 0  # of one step, in its matrix products and convolutions
    dtype: str = "float32"  # of a real model's weights
    bytes_moved: int = 0  # the least that a step must read from memory and write to it
    stride: int = 1  # of a convolution
    axis: int = 0  # of a reduction
    transposed: tuple[int, ...] = ()  # the operands that are views of a transposed matrix
    repeats: int = 1  # steps between two readings of the clock

    @property
    def batch(self) -> int:
        return self.shapes[0][0]

    def with_batch(self, batch: int) -> "Case":
        shape = [batch, *self.shapes[0][1:]]
        return replace(self, shapes=[shape], flop=self.flop // self.batch * batch)

    def job(self) -> dict[str, Any]:
        return vars(self) | RECIPE


def training(
    network: str, shape: list[int], optimizer: str, weights: int, flop_per_example: int = 0
) -> Case:
    return Case(network, "train", [shape], network, optimizer, weights, flop_per_example * shape[0])


def matmul(name: str, size: int, *transposed: int) -> Case:
    return Case(name, "matmul", [[size, size]] * 2, flop=2 * size**3, transposed=transposed)


def real_model(model: str, *tokens: int, name: str = "", dtype: str = "float32") -> Case:
    return Case(name or model, "run", [list(tokens)], model, dtype=dtype)


def decoding(model: str, weights_read: int) -> list[Case]:
    return [
        Case(
            f"{model}-{dtype}", "decode", [[]], model, dtype=dtype, bytes_moved=size * weights_read
        )
        for dtype, size in (("float32", 4), ("bfloat16", 2))
    ]


def product(name: str, op: str, *shapes: list[int], stride: int = 1) -> Case:
    x, other = shapes[:2]
    if op == "attention":
        multiplications = 2 * math.prod(x) * other[-2]
    else:
        multiplications = math.prod(x) // x[1] // stride**2 * math.prod(other)
    return Case(name, "kernel", list(shapes), op, flop=2 * multiplications, stride=stride)


def with_gradient(case: Case) -> Case:
    """Each product of the forward pass has two in the backward pass."""
    return replace(case, task="kernel-gradient", flop=3 * case.flop)


def sweep(name: str, op: str, passes: int, *shapes: list[int]) -> Case:
    return Case(name, "kernel", list(shapes), op, bytes_moved=4 * passes * math.prod(shapes[0]))


# Python calls Tenon's C API for these. The first four run real models, which are downloaded.
MODEL_GROUPS = ("models", "decoding", "tuning", "detection", "arithmetic", "memory")

# 128 MiB each, so that no cache holds them.
ROWS = [32768, 1024]
IMAGES = [32, 256, 64, 64]

MATRIX = [1024, 1024]

RESNET20 = training("resnet20", [32, 3, 32, 32], "adam", 272_442, 243_994_368)

GROUPS = {
    "networks": [
        training("mlp", [128, 784], "sgd", 109_386, 454_400),
        training("lenet", [128, 1, 28, 28], "sgd", 431_080, 13_182_000),
        RESNET20,
        training("resnet50", [32, 3, 32, 32], "adam", 23_539_594, 7_330_455_552),
    ],
    "ranks": [replace(RESNET20, name="resnet20-ranks")],
    "models": [
        *(real_model(model, name=f"{model}-onnx") for model in ("resnet18", "resnet50")),
        *map(real_model, ("vit", "detr")),
        *(real_model("minilm", 1, length, name=f"minilm-{length}") for length in (16, 128)),
        real_model("distilbert", 1, 128),
        *map(real_model, ("distilgpt2", "smollm2", "whisper-encoder")),
        real_model("whisper-decoder", 1, 12),
        *map(real_model, ("ocr-det", "ocr-rec", "ocr-cls", "magika", "silero", "piper", "kokoro")),
        real_model("minilm-int8", 1, 128, dtype="int8"),
    ],
    "decoding": [*decoding("distilgpt2", 81_126_144), *decoding("smollm2", 134_515_008)],
    "tuning": [Case("minilm-tuning", "tune", [[8, 128]], "minilm", weights=22_565_376)],
    "detection": [Case("ssd-512", "detect", [[1, 3, 512, 512]], "ssd_512_resnet50_v1_custom")],
    "arithmetic": [
        product("linear", "linear", [128, 768], [3072, 768]),
        with_gradient(product("linear-gradient", "linear", [1024, 384], [1536, 384])),
        with_gradient(product("small-gradient", "linear", [128, 784], [128, 784])),
        product("attention", "attention", *[[1, 6, 1500, 64]] * 3),
        with_gradient(product("attention-gradient", "attention", *[[8, 12, 128, 32]] * 3)),
        product("conv-1x1", "convolution", [1, 256, 14, 14], [1024, 256, 1, 1]),
        product("conv-1x1-shallow", "convolution", [1, 48, 160, 160], [96, 48, 1, 1]),
        with_gradient(
            product("conv-1x1-gradient", "convolution", [32, 512, 16, 16], [128, 512, 1, 1])
        ),
        product("conv-3x3", "convolution", [1, 128, 28, 28], [128, 128, 3, 3]),
        product("conv-3x3-small", "convolution", [1, 512, 7, 7], [512, 512, 3, 3]),
        product("conv-3x3-strided", "convolution", [1, 256, 28, 28], [256, 256, 3, 3], stride=2),
        product("depthwise-7x7", "convolution", [1, 96, 160, 160], [96, 1, 7, 7]),
    ],
    "memory": [
        sweep("add", "add", 3, ROWS, ROWS),
        sweep("gelu", "gelu", 2, ROWS),
        sweep("layer-norm", "layer_norm", 2, ROWS),
        sweep("batch-norm", "batch_norm_train", 3, IMAGES),
        sweep("depthwise-3x3", "convolution", 2, IMAGES, [256, 1, 3, 3]),
        sweep("adam", "adam_update", 7, *[ROWS] * 4),
    ],
    "overhead": [Case("add-16", "add", [[16], [16]], repeats=1000)],
    "matmul": [matmul(f"matmul-{size}", size) for size in (256, 512, 1024, 2048)],
    "cliffs": [
        Case("inference", "infer", [[1, 3, 224, 224]], "resnet50-imagenet", weights=25_575_912),
        Case("depthwise", "gradient", [[16, 256, 28, 28]], "depthwise", weights=2304),
        Case("lstm", "gradient", [[64, 256]] * 3, "lstm", weights=526_336),
        training("transformer", [16, 128, 256], "adam", 792_330),
        *(
            Case(f"{task}-axis{axis}", task, [[128, 128, 256]], axis=axis)
            for task in ("sum", "max")
            for axis in range(3)
        ),
        Case("add-transposed", "add", [MATRIX, MATRIX], transposed=(1,)),
        Case("add-row", "add", [MATRIX, [1, MATRIX[1]]]),
        Case("add-column", "add", [MATRIX, [MATRIX[0], 1]]),
        matmul("matmul-tn", 512, 0),
        matmul("matmul-nt", 512, 1),
        matmul("matmul-tt", 512, 0, 1),
    ],
}


def select(names: list[str]) -> list[tuple[str, Case]]:
    """The cases that the names of groups or of cases stand for, each with its group."""
    return [
        (group, case)
        for group, cases in GROUPS.items()
        for case in cases
        if group in names or case.name in names
    ]
