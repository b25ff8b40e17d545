"""Cases for MXNet's layers, and for its detectors' operators."""

from collections.abc import Iterator
from typing import Any

import mxnet as mx
import numpy as np

from case import Case, flat, given, positive, random, x

S, C, I = mx.sym, mx.sym.contrib, mx.sym._internal  # noqa: E741


def dense() -> Iterator[Case]:
    yield Case(S.FullyConnected(x(2, 2, 2), x(3, 4), x(3), num_hidden=3))
    yield Case(S.FullyConnected(x(2, 2, 2), x(3, 2), num_hidden=3, no_bias=True, flatten=False))
    for kind in ("relu", "sigmoid", "softrelu", "softsign", "tanh"):
        yield Case(S.Activation(x(2, 3), kind))
    yield Case(S.LeakyReLU(x(2, 3)))
    for kind in ("leaky", "elu", "gelu"):
        yield Case(S.LeakyReLU(x(2, 3), act_type=kind, slope=0.1))
    # MXNet's gradient of selu is not that function's derivative, so it is taken through elu.
    data = x(2, 3)
    selu = S.LeakyReLU(data, act_type="selu")
    yield flat(selu)
    yield Case(selu, equivalent=S.LeakyReLU(data, act_type="elu", slope=1.6732632) * 1.050701)
    yield Case(S.LeakyReLU(x(2, 3, 2), x(3), act_type="prelu"))
    yield Case(S.LeakyReLU(x(2, 3), x(1), act_type="prelu"))
    yield flat(S.LeakyReLU(x(2, 3), act_type="rrelu")[0])
    yield flat(S.Dropout(x(2, 3), p=0.5))


def convolutions() -> Iterator[Case]:
    yield Case(S.Convolution(x(1, 2, 4, 4), x(2, 2, 3, 3), x(2), kernel=(3, 3), num_filter=2))
    settings: dict[str, Any] = {"kernel": (2, 2), "num_filter": 2, "no_bias": True}
    strided = {"stride": (2, 1), "pad": (1, 0), "dilate": (1, 2), "num_group": 2}
    yield Case(S.Convolution(x(1, 2, 4, 4), x(2, 1, 2, 2), **settings, **strided))
    yield Case(S.Convolution(x(2, 1, 5), x(2, 1, 2), x(2), kernel=2, num_filter=2, stride=2))
    yield Case(S.Convolution(x(1, 1, 2, 3, 3), x(1, 1, 2, 2, 2), x(1), (2, 2, 2), num_filter=1))
    yield Case(S.Convolution_v1(x(1, 1, 3, 3), x(2, 1, 2, 2), **settings))
    data, weight = x(1, 3, 3, 2), x(2, 2, 2, 2)
    plain = S.Convolution(data.transpose((0, 3, 1, 2)), weight.transpose((0, 3, 1, 2)), **settings)
    yield Case(
        S.Convolution(data, weight, layout="NHWC", **settings),
        equivalent=plain.transpose((0, 2, 3, 1)),
    )
    square: dict[str, Any] = {"kernel": (3, 3), "stride": (2, 2), "num_filter": 2}
    yield Case(S.Deconvolution(x(1, 1, 2, 2), x(1, 2, 3, 3), pad=(1, 1), adj=(1, 0), **square))
    yield flat(S.Deconvolution(x(1, 1, 3, 3), x(1, 2, 3, 3), target_shape=(5, 7), **square))
    yield Case(
        S.Deconvolution(x(1, 2, 2, 2), x(2, 1, 3, 3), x(2), no_bias=False, num_group=2, **square)
    )


def pooling() -> Iterator[Case]:
    window: dict[str, Any] = {"kernel": (3, 2), "stride": (2, 2), "pad": (1, 0)}
    for kind in ("max", "avg", "sum"):
        yield Case(S.Pooling(x(1, 1, 3, 4), kernel=(2, 2), pool_type=kind))
        yield Case(S.Pooling(x(1, 1, 4, 5), pool_type=kind, pooling_convention="full", **window))
        yield Case(S.Pooling(x(2, 2, 2, 2), pool_type=kind, global_pool=True, kernel=(1, 1)))
        # The last window lies wholly in padding.
        beyond = {"kernel": (2, 2), "stride": (2, 2), "pad": (1, 1), "pooling_convention": "full"}
        yield flat(S.Pooling(x(1, 1, 3, 3), pool_type=kind, **beyond))
    yield Case(S.Pooling(x(1, 1, 4, 4), pool_type="avg", count_include_pad=False, **window))
    yield Case(S.Pooling(x(1, 1, 4, 4), pool_type="lp", p_value=2, **window))
    yield flat(S.Pooling(x(1, 2, 2, 2), pool_type="lp", p_value=2, global_pool=True))
    yield Case(S.Pooling(x(1, 2, 5), kernel=3, stride=2, pad=(0, 0, 0), pooling_convention="same"))
    yield Case(S.Pooling(x(1, 1, 2, 3, 3), kernel=(2, 2, 2), pool_type="avg"))
    yield Case(S.Pooling(x(1, 4, 4, 2), layout="NHWC", **window))
    yield flat(S.Pooling_v1(x(1, 1, 3, 3), kernel=(2, 2)))
    yield Case(C.AdaptiveAvgPooling2D(x(1, 1, 5, 4), output_size=(2, 3)))
    yield Case(C.AdaptiveAvgPooling2D(x(1, 1, 3, 3), output_size=2))
    yield flat(C.AdaptiveAvgPooling2D(x(1, 2, 2, 2)))


def resizing() -> Iterator[Case]:
    yield Case(S.UpSampling(x(1, 1, 2, 3), scale=2, sample_type="nearest"))
    for mode in ("concat", "sum"):
        parts = x(1, 1, 1, 2), x(1, 1, 2, 4)
        yield Case(S.UpSampling(*parts, scale=2, sample_type="nearest", multi_input_mode=mode))
    for scale, side in ((2, 4), (3, 5)):
        parts = x(1, 2, 2, 2), x(2, 1, side, side)
        yield Case(S.UpSampling(*parts, scale=scale, sample_type="bilinear", num_filter=2))
    resize = C.BilinearResize2D
    yield Case(resize(x(1, 1, 2, 3), height=4, width=5))
    yield Case(resize(x(1, 1, 2, 3), height=3, width=5, align_corners=False))
    yield flat(resize(x(1, 1, 4, 3), scale_height=0.5, scale_width=1.5))
    yield flat(resize(x(1, 1, 3, 2), scale_height=2, scale_width=2, mode="odd_scale"))
    yield flat(resize(x(1, 1, 2, 2), x(1, 1, 3, 4), mode="like"))
    for mode in ("to_even_down", "to_even_up", "to_odd_down", "to_odd_up"):
        yield flat(resize(x(1, 1, 3, 4), mode=mode))


def normalization() -> Iterator[Case]:
    def vectors() -> tuple[mx.sym.Symbol, ...]:
        return x(3), x(3), x(3), positive(3)

    yield flat(S.BatchNorm(x(2, 3, 2), *vectors()))
    yield flat(S.BatchNorm(x(2, 2, 3), *vectors(), fix_gamma=False, eps=0.1, axis=-1))
    yield Case(S.BatchNorm(x(2, 3, 2), *vectors(), fix_gamma=False, momentum=0.7), training=True)
    yield Case(S.BatchNorm(x(4, 3), *vectors()), training=True)
    frozen = S.BatchNorm(x(2, 3), *vectors(), fix_gamma=False, use_global_stats=True)
    yield Case(frozen, training=True)
    yield flat(C.SyncBatchNorm(x(2, 3, 1, 2), *vectors(), fix_gamma=False, key="a"))
    data, parts = x(2, 3, 2, 2), vectors()
    apart = S.relu(S.BatchNorm(data, *parts))
    yield Case(C.BatchNormWithReLU(data, *parts), gradients=False, equivalent=apart)
    yield flat(S.BatchNorm(x(2, 3, dtype="float16"), *vectors()))
    yield Case(S.LayerNorm(x(2, 4), x(4), x(4)))
    yield Case(S.LayerNorm(x(2, 3, 2), x(3), x(3), axis=1, eps=0.1))
    yield Case(S.InstanceNorm(x(2, 2, 3), x(2), x(2)))
    yield Case(S.GroupNorm(x(2, 4, 2), x(2), x(2), num_groups=2))
    for mode in ("instance", "channel", "spatial"):
        yield Case(S.L2Normalization(x(2, 2, 3), mode=mode, eps=0.01))
    yield Case(S.LRN(x(1, 5, 2, 1), nsize=3, alpha=0.5))
    yield flat(S.image.to_tensor(given(random.randint(0, 256, (2, 2, 3)), "uint8")))
    yield flat(S.image.normalize(x(2, 3, 1, 2), mean=(0, 1, 2), std=(3, 2, 1)))


def losses() -> Iterator[Case]:
    yield flat(S.SoftmaxOutput(x(2, 3), given([0, 1])))
    yield flat(S.SoftmaxOutput(x(2, 3, 2), given([[0, 1, 0], [1, 1, 0]])))
    yield flat(S.SoftmaxOutput(x(2, 3, 2), given([[0, 1], [1, 1]]), multi_output=True))
    yield flat(S.SoftmaxOutput(x(1, 2, 3), given([[0, 1]]), preserve_shape=True))
    for name in ("LinearRegressionOutput", "LogisticRegressionOutput", "MAERegressionOutput"):
        yield flat(getattr(S, name)(x(2, 2), x(2, 2)))
    yield flat(S.SVMOutput(x(2, 3), given([0, 1])))
    yield flat(S.MakeLoss(x(3)))
    yield flat(S.make_loss(x(3)))
    yield Case(S.SoftmaxActivation(x(2, 3)))
    # MXNet's gradient would be along another axis than this softmax is.
    yield flat(S.SoftmaxActivation(x(2, 2, 2)))
    yield Case(S.SoftmaxActivation(x(2, 2, 2), mode="channel"))
    labels = given([2, 0])
    yield Case(S.softmax_cross_entropy(x(2, 3), labels), fixed=[labels])


def sequences() -> Iterator[Case]:
    for mode, gates in (("rnn_relu", 1), ("rnn_tanh", 1), ("gru", 3), ("lstm", 4)):
        for layers, directions in ((1, 1), (2, 2)):
            inputs = 3 + (layers - 1) * 2 * directions
            size = directions * gates * 2 * (inputs + layers * 4)
            states = [x(layers * directions, 2, 2) for _ in range(2 if mode == "lstm" else 1)]
            yield Case(
                S.RNN(
                    x(3, 2, 3),
                    x(size, low=-0.7, high=0.7),
                    *states,
                    mode=mode,
                    state_size=2,
                    num_layers=layers,
                    bidirectional=directions == 2,
                    state_outputs=layers == 2,
                )
            )
    # MXNet infers the batch of a first state from the data.
    packed = I._rnn_param_concat(x(10), x(4), dim=0)
    first = S.zeros((1, 0, 2))
    yield Case(S.RNN(x(2, 3, 3), packed, first, mode="rnn_tanh", state_size=2, num_layers=1))
    for name in ("SequenceMask", "SequenceLast", "SequenceReverse"):
        lengths = given([2, 3])
        yield Case(getattr(S, name)(x(3, 2, 2)))
        yield Case(getattr(S, name)(x(4, 2, 2), lengths, use_sequence_length=True), fixed=[lengths])
    lengths = given([1, 2], "int32")
    yield Case(S.SequenceMask(x(2, 3), lengths, use_sequence_length=True, axis=1, value=-9))
    yield Case(S.SequenceLast(x(2, 3, 2), lengths, use_sequence_length=True, axis=1))


def corners(*shape: int, scale: float = 1) -> np.ndarray:
    low = random.uniform(0, 0.4, (*shape, 2))
    return (np.concatenate([low, low + random.uniform(0.3, 0.6, low.shape)], -1) * scale).round(2)


def boxes() -> Iterator[Case]:
    deviations = {"std0": 0.1, "std1": 0.1, "std2": 0.2, "std3": 0.2}
    yield flat(C.box_decode(x(2, 3, 4), positive(1, 3, 4), **deviations))
    yield flat(C.box_decode(x(1, 3, 4), given(corners(1, 3)), format="corner", clip=0.5))
    matched = given([[1, 0, 1]]), given([[1, 0, 0]]), given(corners(1, 3)), given(corners(1, 2))
    yield flat(C.box_encode(*matched, x(4), positive(4)))
    yield flat(C.box_iou(given(corners(2, 2)), given([[0.1, 0.1, 0.5, 0.5], [2, 2, 3, 3]])))
    yield flat(C.box_iou(given(corners(2)), given(corners(3)), format="center"))

    def rows(*shape: int) -> mx.sym.Symbol:
        scores = random.permutation(int(np.prod(shape))).reshape(*shape, 1) / np.prod(shape)
        return given(
            np.concatenate([random.randint(0, 3, (*shape, 1)), scores, corners(*shape)], -1)
        )

    yield Case(C.box_nms(rows(2, 8), overlap_thresh=0.3, id_index=0, valid_thresh=0.25))
    yield flat(C.box_nms(rows(8), overlap_thresh=0.4, id_index=0, force_suppress=True, topk=4))
    yield flat(C.box_nms(rows(1, 2, 5), id_index=0, background_id=0, out_format="center"))
    yield flat(C.box_nms(rows(6), overlap_thresh=0.2, in_format="center"))
    yield flat(C.box_nms(rows(3), valid_thresh=2))
    # The overlap is exactly the threshold, which does not suppress.
    halves = given([[0.5, 0, 0, 1, 1], [0.9, 0, 0, 2, 1]])
    yield flat(C.box_nms(halves, overlap_thresh=0.5, score_index=0, coord_start=1))

    yield flat(C.MultiBoxPrior(x(1, 1, 2, 3), sizes=(0.5, 0.25), ratios=(1, 2)))
    yield flat(C.MultiBoxPrior(x(1, 1, 2, 2), clip=True, steps=(0.3, 0.4), offsets=(0.2, 0.7)))
    labels = given([[[1, 0.1, 0.1, 0.6, 0.6], [0, 0.3, 0.3, 0.9, 0.8], [-1] * 5]])
    yield flat(C.MultiBoxTarget(given(corners(1, 6)), labels, x(1, 3, 6)))
    mining = {"negative_mining_ratio": 1, "overlap_threshold": 0.8}
    yield flat(C.MultiBoxTarget(given(corners(1, 8)), labels, x(1, 3, 8), **mining))
    found = x(2, 3, 5).softmax(axis=1), x(2, 20), given(corners(1, 5))
    yield flat(C.MultiBoxDetection(*found, threshold=0.3, nms_threshold=0.3))


def regions() -> Iterator[Case]:
    rois = given([[0, 1, 0.5, 7, 6], [1, 2.2, 1, 12, 9], [1, 3, 3, 3.5, 3.5]])
    settings: dict[str, Any] = {"pooled_size": (2, 2), "spatial_scale": 0.5}
    yield Case(C.ROIAlign(x(2, 1, 4, 5), rois, **settings), fixed=[rois])
    yield Case(
        C.ROIAlign(x(2, 1, 4, 5), rois, sample_ratio=2, aligned=True, **settings), fixed=[rois]
    )
    yield flat(C.ROIAlign(x(2, 4, 3, 3), rois, position_sensitive=True, **settings))
    yield Case(S.ROIPooling(x(2, 1, 4, 5), rois, **settings), fixed=[rois])
    yield flat(
        S.ROIPooling(x(1, 1, 3, 3), given([[-1, 0, 0, 2, 2], [0, 2, 2, 20, 20]]), **settings)
    )


FAMILIES = (
    dense,
    convolutions,
    pooling,
    resizing,
    normalization,
    losses,
    sequences,
    boxes,
    regions,
)
