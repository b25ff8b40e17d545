"""The cases of layers, losses, optimiser updates and ops on images."""

import math
from collections.abc import Callable, Iterator

import torch
from torch.nn import functional

from ops_case import COLUMNS, FLOATS, Case, Inputs

Tensor = torch.Tensor


def layer_cases() -> Iterator[Case]:
    def rotary(x: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
        first, second = x.chunk(2, -1)
        return torch.cat((first * cos - second * sin, second * cos + first * sin), -1)

    def ctc(log_probs: Tensor, targets: Tensor) -> Tensor:
        steps, batch, _ = log_probs.shape
        return functional.ctc_loss(log_probs, targets, [steps] * batch, [targets.shape[1]] * batch)

    yield Case(
        "linear",
        lambda m: (m.array(m.rows, 256), m.array(256, 256), m.array(256)),
        functional.linear,
    )
    yield Case(
        "convolution", lambda m: (m.images(batch=2), m.array(32, 32, 3, 3)), functional.conv2d
    )
    yield Case(
        "fused_linear",
        lambda m: (
            m.array(m.rows, 256),
            m.array(256, 256),
            m.array(256),
            m.array(m.rows, 256),
            "relu",
        ),
        lambda x, weight, bias, residual, _: (functional.linear(x, weight, bias) + residual).relu(),
    )
    yield Case(
        "fused_convolution",
        lambda m: (m.images(batch=2), m.array(32, 32, 3, 3), m.array(32)),
        functional.conv2d,
    )
    yield Case(
        "attention",
        lambda m: [m.array(m.scale, 8, 128, 64) for _ in range(3)],
        functional.scaled_dot_product_attention,
    )
    yield Case(
        "transposed_convolution",
        lambda m: (m.images(batch=2), m.array(32, 32, 2, 2), None, 2),
        functional.conv_transpose2d,
    )
    yield Case(
        "embedding",
        lambda m: (m.indices(5000, 4 * m.rows), m.array(5000, 256)),
        functional.embedding,
    )
    yield Case("dropout", lambda m: (m.matrix(), 0.1), functional.dropout)
    yield Case("prelu", lambda m: (m.images(), m.array(32)), functional.prelu)
    yield Case(
        "rotary_embedding",
        lambda m: (m.array(32 * m.scale, 128, 64), m.array(128, 32), m.array(128, 32)),
        rotary,
    )
    for op in ("softmax", "log_softmax"):
        yield Case(op, lambda m: (m.matrix(), 1), getattr(torch, op), FLOATS, "axis 1")
        yield Case(op, lambda m: (m.matrix(), 0), getattr(torch, op), note="axis 0")
    yield Case(
        "cross_entropy",
        lambda m: (m.matrix(), m.indices(COLUMNS, m.rows)),
        functional.cross_entropy,
    )
    yield Case(
        "ctc_loss",
        lambda m: (
            m.array(100, 8 * m.scale, 30).log_softmax(2),
            m.indices(29, 8 * m.scale, 20) + 1,
        ),
        ctc,
    )


def norm_cases() -> Iterator[Case]:
    def statistics(m: Inputs, channels: int) -> list[Tensor]:
        return [m.positive(channels) for _ in range(4)]

    def train(*arguments: Tensor) -> Tensor:
        return functional.batch_norm(*arguments, training=True)

    for op, rival in (("batch_norm", functional.batch_norm), ("batch_norm_train", train)):
        yield Case(op, lambda m: (m.images(), *statistics(m, 32)), rival)
        yield Case(
            op,
            lambda m: (m.images(3, 104).contiguous(), *statistics(m, 3)),
            rival,
            note="3 channels",
        )
    yield Case(
        "layer_norm",
        lambda m: (m.matrix(), [COLUMNS], m.array(COLUMNS), m.array(COLUMNS)),
        functional.layer_norm,
    )
    yield Case("rms_norm", lambda m: (m.matrix(), [COLUMNS], m.array(COLUMNS)), functional.rms_norm)
    yield Case(
        "group_norm", lambda m: (m.images(), 8, m.array(32), m.array(32)), functional.group_norm
    )
    yield Case("instance_norm", lambda m: (m.images(),), functional.instance_norm)


def pooling_cases() -> Iterator[Case]:
    for kind in ("max", "avg"):
        adaptive = getattr(functional, f"adaptive_{kind}_pool2d")
        yield Case(
            f"{kind}_pool", lambda m: (m.images(), [2, 2]), getattr(functional, f"{kind}_pool2d")
        )
        yield Case(f"adaptive_{kind}_pool", lambda m: (m.images(), [7, 7]), adaptive)
        yield Case(
            f"global_{kind}_pool", lambda m: (m.images(),), lambda x, pool=adaptive: pool(x, 1)
        )
    yield Case("lp_pool", lambda m: (m.images(), 2.0, [2, 2]), functional.lp_pool2d)
    yield Case(
        "global_lp_pool",
        lambda m: (m.images(), 2.0),
        lambda x, p: torch.linalg.vector_norm(x, p, (2, 3)),
    )


def recurrent_case(op: str, gates: int, run: Callable[..., object]) -> Case:
    width = 128

    def arguments(m: Inputs) -> tuple[object, ...]:
        shapes = [(gates * width, width)] * 2 + [(gates * width,)] * 2
        return m.array(16 * m.scale, 16, width), [m.array(*shape) / width for shape in shapes]

    def rival(x: Tensor, parameters: list[Tensor]) -> object:
        state = torch.zeros(1, x.shape[1], width)
        return run(
            x,
            (state, state) if op == "lstm" else state,
            parameters,
            True,
            1,
            0.0,
            False,
            False,
            False,
        )

    return Case(op, arguments, rival)


def update_case(op: str, states: int, optimizer: type, **settings: object) -> Case:
    """PyTorch's optimiser keeps the state itself, and is fused where it can be."""
    current: dict[int, torch.optim.Optimizer] = {}

    def arguments(m: Inputs) -> tuple[object, ...]:
        weight = m.matrix()
        weight.grad = m.matrix()
        current.clear()
        current[id(weight)] = optimizer([weight], lr=0.01, **settings)
        unused = [None, None] if op == "rmsprop_update" else []
        momentum = [0.9] if "momentum" in settings else []
        rate = [] if op == "adadelta_update" else [0.01]
        return (
            weight,
            weight.grad,
            *(m.matrix(0.5) for _ in range(states)),
            *unused,
            *rate,
            *momentum,
        )

    return Case(op, arguments, lambda weight, *_: current[id(weight)].step())


def training_cases() -> Iterator[Case]:
    def clip(arrays: list[Tensor], most: float) -> list[Tensor]:
        scale = (most / torch.nn.utils.get_total_norm(arrays)).clamp(max=1)
        return [array * scale for array in arrays]

    optim = torch.optim
    yield recurrent_case("rnn", 1, torch.rnn_tanh)
    yield recurrent_case("gru", 3, torch.gru)
    yield recurrent_case("lstm", 4, torch.lstm)
    yield update_case("sgd_update", 1, optim.SGD, momentum=0.9, fused=True)
    yield update_case("nag_update", 1, optim.SGD, momentum=0.9, nesterov=True, fused=True)
    yield update_case("adam_update", 2, optim.Adam, fused=True)
    yield update_case("adagrad_update", 1, optim.Adagrad, fused=True)
    yield update_case("adadelta_update", 2, optim.Adadelta)
    yield update_case("rmsprop_update", 1, optim.RMSprop)
    yield Case(
        "update_loss_scale",
        lambda m: (torch.ones(()), torch.zeros((), dtype=torch.int64), [m.matrix()]),
        lambda _scale, _steps, gradients: gradients[0].isfinite().all(),
    )
    yield Case("clip_by_global_norm", lambda m: ([m.matrix(), m.array(COLUMNS)], 1.0), clip)


def image_cases() -> Iterator[Case]:
    def pictures(m: Inputs) -> Tensor:
        return m.array(2 * m.scale, 200, 200, 3, low=0, high=255)

    def interpolate(x: Tensor, size: list[int], mode: str = "linear") -> Tensor:
        return functional.interpolate(x, size, mode=mode if mode == "nearest" else f"bi{mode}")

    def flip(images: Tensor) -> Tensor:
        return torch.where(torch.rand(len(images), 1, 1, 1) < 0.5, images.flip(2), images)

    for mode in ("nearest", "linear", "cubic"):
        yield Case(
            "interpolate",
            lambda m, mode=mode: (m.images(batch=2), [64, 64], mode),
            interpolate,
            note=mode,
        )
    yield Case(
        "resize_image",
        lambda m: (pictures(m), [224, 224]),
        lambda x, size: interpolate(x.permute(0, 3, 1, 2), size),
    )
    yield Case(
        "grid_sample",
        lambda m: (m.images(), m.array(8 * m.scale, 32, 32, 2, low=-1, high=1)),
        lambda x, grid: functional.grid_sample(x, grid, align_corners=False),
    )
    yield Case("random_flip", lambda m: (pictures(m),), flip)
    yield Case("random_color_jitter", lambda m: (pictures(m), 0.4, 0.4, 0.4, 0.1), None)


def detection_cases() -> Iterator[Case]:
    """PyTorch itself has none of these, so only their growth is judged."""
    anchors, classes = 8732, 21

    def boxes(m: Inputs, count: int) -> Tensor:
        """They get smaller as there are more, as a finer feature map's anchors do."""
        corners = m.array(count, 2, low=0, high=0.9)
        return torch.cat((corners, corners + m.positive(count, 2) * 3 / math.sqrt(count)), 1)

    def detection(m: Inputs) -> tuple[Tensor, ...]:
        count = anchors * m.scale
        return m.array(1, classes, count).softmax(1), m.array(1, 4 * count), boxes(m, count)[None]

    def target(m: Inputs) -> tuple[Tensor, ...]:
        count = anchors * m.scale
        labels = torch.cat((torch.ones(8, 1), boxes(m, 8)), 1)
        return boxes(m, count)[None], labels[None], m.array(1, classes, count)

    def regions(m: Inputs) -> tuple[object, ...]:
        count = 32 * m.scale
        return (
            m.array(1, 32, 64, 64),
            boxes(m, 32).repeat(m.scale, 1) * 32,
            m.indices(1, count),
            [7, 7],
        )

    yield Case(
        "nms", lambda m: (boxes(m, anchors * m.scale), m.array(anchors * m.scale), 0.5), None
    )
    yield Case("multibox_detection", detection, None)
    yield Case("multibox_target", target, None)
    yield Case("multibox_prior", lambda m: ([64 * m.scale, 64], [0.1, 0.2], [1.0, 2.0, 0.5]), None)
    yield Case("roi_align", regions, None)


def network_cases() -> Iterator[Case]:
    for family in (
        layer_cases,
        norm_cases,
        pooling_cases,
        training_cases,
        image_cases,
        detection_cases,
    ):
        yield from family()
