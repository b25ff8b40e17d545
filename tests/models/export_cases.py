"""Calls of every op that can be exported.

A case is a function of the inputs, and their shapes, in which B stands for the batch. Its result
may be an array or a list of them.
"""

import numpy as np

from binding import FLOAT16, FLOAT64, INT64, of_dtype
from exporting import B, Draw, constant, ops, shape, weight

o = ops
INT32, UINT8, BOOL = of_dtype(4), of_dtype(3), of_dtype(7)
END = 2**63 - 1

ROWS = Draw((B, 6))
CUBE = Draw((B, 3, 4))
POSITIVE = Draw((B, 6), low=0.1, high=3)
UNIT = Draw((B, 6), low=-0.9, high=0.9)
IMAGES = Draw((B, 4, 7, 8))
INTEGERS = Draw((B, 6), low=-4, high=5, dtype=np.int32)
BYTES = Draw((B, 6), low=0, high=256, dtype=np.uint8)
FLAGS = Draw((B, 6), low=0, high=2, dtype=np.bool_)
SEQUENCES = Draw((B, 5, 3))


def places(*sizes, below):
    return Draw((B, *sizes), low=0, high=below, dtype=np.int64)


def each(names, make, *inputs):
    return {name: (make(getattr(o, name)), *inputs) for name in names.split()}


def both_ways(op):
    return lambda a, b: [op(a, b), op(a, 0.5), op(2, b), op(a, weight(6))]


def over_axes(op):
    return lambda x: [op(x), op(x, 1), op(x, [0, -1], True), op(x, [])]


POINTWISE = {
    **each(
        "abs asinh atan cbrt ceil cos cosh erf exp expm1 floor gelu gelu_tanh negative relu round"
        " relu6 hard_swish"
        " selu sigmoid sign silu sin sinh softplus softsign square tanh trunc",
        lambda op: op,
        ROWS,
    ),
    **each("log log10 log1p log2 rsqrt sqrt", lambda op: op, POSITIVE),
    **each("acos asin atanh tan", lambda op: op, UNIT),
    "acosh": (lambda x: o.acosh(o.add(x, 1)), POSITIVE),
    **each("add subtract multiply divide maximum minimum remainder atan2", both_ways, ROWS, ROWS),
    **each("fmod floor_divide trunc_divide", both_ways, ROWS, ROWS),
    **each("equal not_equal less less_equal greater greater_equal", both_ways, INTEGERS, INTEGERS),
    **each("logical_and logical_or logical_xor", both_ways, FLAGS, INTEGERS),
    "logical_not": (o.logical_not, INTEGERS),
    **each("isnan isinf", lambda op: lambda a, b: op(o.divide(a, b)), FLAGS, FLAGS),
    "power": (lambda a, b: [o.power(a, b), o.power(b, 3), o.power(2, b)], POSITIVE, ROWS),
    "xlogy": (lambda a, b: o.xlogy(a, o.multiply(o.abs(a), b)), INTEGERS, POSITIVE),
    "atan2 on the axes": (o.atan2, INTEGERS, INTEGERS),
    "clip": (lambda x, y: [o.clip(x, -0.5, 1), o.clip(x, -1, y)], ROWS, POSITIVE),
    "where": (lambda c, x: [o.where(c, x, 2), o.where(x, c, False)], FLAGS, ROWS),
    **each("elu leaky_relu", lambda op: lambda x: [op(x, 0.3), op(x, weight(6))], ROWS),
    "integers": (
        lambda a, b: [o.remainder(a, b), o.relu(a), o.floor(a), o.divide(a, 4), o.abs(a)],
        INTEGERS,
        INTEGERS,
    ),
    "whole quotients": (
        lambda a, b: [o.fmod(a, b), o.floor_divide(a, b), o.trunc_divide(a, b)],
        INTEGERS,
        INTEGERS,
    ),
    "bytes wrap": (lambda x: [o.add(x, 200), o.multiply(x, x), o.less(x, 300)], BYTES),
    "bools": (lambda a, b: [o.add(a, b), o.multiply(a, b), o.add(a, 1.5)], FLAGS, FLAGS),
    "float16": (
        lambda x: [o.multiply(o.multiply(x, 1e-3), 1e5), o.equal(x, 0.1)],
        Draw((B, 6), dtype=np.float16),
    ),
    "float64": (lambda a, b: o.add(a, b), Draw((B, 6), dtype=np.float64), ROWS),
    "astype": (
        lambda x: [o.astype(x, dtype) for dtype in (INT32, BOOL, of_dtype(FLOAT16))],
        ROWS,
    ),
}

REDUCTIONS = {
    **each("sum mean prod max min logsumexp var std", over_axes, CUBE),
    **each("all any", over_axes, FLAGS),
    **each("argmax argmin", lambda op: lambda x: [op(x), op(x, 0), op(x, -1, True)], CUBE),
    "sums of integers": (lambda x: [o.sum(x, 1), o.mean(x, 0), o.max(x, 1)], BYTES),
    "unbiased variance": (lambda x: o.var(x, [0, 1], False, 1), CUBE),
    "vector_norm": (
        lambda x: [o.vector_norm(x, order, 1) for order in (0, 1, 2, 3, np.inf, -np.inf)],
        CUBE,
    ),
    "matrix_norm": (lambda x: [o.matrix_norm(x, order) for order in (None, 1, -np.inf)], CUBE),
    "normalize": (o.normalize, CUBE),
    "cumsum": (lambda x: [o.cumsum(x), o.cumsum(x, 0), o.cumsum(x, -1, INT32)], CUBE),
    "cumprod": (lambda x: o.cumprod(x, -1), ROWS),
    "diff": (lambda x, flags: [o.diff(x, 2), o.diff(flags)], CUBE, FLAGS),
    **each("sort argsort", lambda op: lambda x: [op(x), op(x, 0, True)], ROWS),
    "argsort with ties": (o.argsort, INTEGERS),
    "top_k": (lambda x: [*o.top_k(x, 2, results=2), *o.top_k(x, 1, 1, False, results=2)], CUBE),
    "median": (lambda x: [o.median(x, 1), o.median(x, [1, 2], True)], CUBE),
    "percentile": (lambda x: o.percentile(x, 30, -1), CUBE),
}


def batch(x):
    return shape(x)[0]


SHAPES = {
    **each("copy stop_gradient", lambda op: op, ROWS),
    "to_device": (lambda x: x.to(0), ROWS),
    "assign": (lambda x, y: [o.assign(x, 3), o.assign(x, weight(6)), o.assign(y, x)], ROWS, BYTES),
    **each("zeros ones", lambda op: lambda x: op([batch(x), 2], of_dtype(INT64)), ROWS),
    "full": (lambda x: o.full([2 * batch(x) + 1], batch(x), of_dtype(FLOAT64)), ROWS),
    "arange": (lambda x: [o.arange(1, 2 * batch(x), 2), o.arange(0.5, batch(x), 0.5)], ROWS),
    "linspace": (lambda x: [o.linspace(-1, 2, batch(x), end) for end in (True, False)], ROWS),
    "eye": (lambda x: o.eye(batch(x), 3, -1), ROWS),
    "reshape": (
        lambda x: [o.reshape(x, [batch(x), -1]), o.reshape(x, [2, 3 * batch(x), 2])],
        CUBE,
    ),
    "two free sizes": (
        lambda x: o.reshape(o.matmul(x, o.transpose(x)), [batch(x), 1, batch(x)]),
        ROWS,
    ),
    "transpose": (lambda x: [o.transpose(x), o.transpose(x, [1, -1, 0])], CUBE),
    "broadcast_to": (lambda x: o.broadcast_to(weight(1, 4), [batch(x), 3, 4]), CUBE),
    "expand_dims": (lambda x: o.expand_dims(x, -2), CUBE),
    "squeeze": (lambda x: o.squeeze(x, 1), Draw((B, 1, 3, 1))),
    "flip": (lambda x: [o.flip(x), o.flip(x, 1)], CUBE),
    "rot90": (lambda x: [o.rot90(x), o.rot90(x, -1, [2, 1])], CUBE),
    **each("concatenate stack", lambda op: lambda a, b: [op([a, b]), op([b, a], -1)], ROWS, BYTES),
    "tile": (lambda x: [o.tile(x, 2), o.tile(x, [batch(x), 2, 1])], ROWS),
    "repeat": (lambda x: [o.repeat(x, 2), o.repeat(x, 3, 0), o.repeat(x, [1, 0, 2], 1)], CUBE),
    "pad": (
        lambda x: [
            o.pad(x, [1, 0], [2, 5], mode, 7)
            for mode in ("constant", "edge", "reflect", "symmetric", "wrap")
        ],
        CUBE,
    ),
    "roll": (lambda x: [o.roll(x, 5), o.roll(x, [1, -2], [0, 2])], CUBE),
    **each("tril triu", lambda op: lambda x: [op(x), op(x, 1)], ROWS),
    **each("diagonal trace", lambda op: lambda x: [op(x, 1, 1, 2), op(x, 0, 2, 0)], CUBE),
}

INDEXING = {
    "slice": (
        lambda x: [
            o.slice(x, [0, 1], [batch(x), -1]),
            o.slice(x, [batch(x) - 1, END], [batch(x), -END], [1, -2]),
        ],
        CUBE,
    ),
    "split": (lambda x: o.split(x, [1, 4], 1, results=3), ROWS),
    "take": (lambda x, i: [o.take(x, i), o.take(x, o.negative(i), 2)], CUBE, places(2, below=4)),
    "embedding": (lambda i: o.embedding(o.multiply(i, 1.0), weight(9, 4)), places(5, below=9)),
    "take_along_axis": (lambda x, i: o.take_along_axis(x, i, 2), CUBE, places(1, 2, below=4)),
    "gather": (lambda x, i: o.gather(x, i, 2), CUBE, places(3, 2, below=4)),
    "gather_nd": (lambda i: o.gather_nd(weight(3, 3, 2), o.transpose(i)), places(2, below=3)),
    "index": (
        lambda x, i, j: [
            o.index(x, [i], 1),
            o.index(x, [i], 2, True),
            o.index(x, [i, j], [1, 2]),
            o.index(x, [j, i], [1, 3]),
        ],
        IMAGES,
        places(2, below=4),
        places(1, below=4),
    ),
    "one_hot": (lambda i: o.one_hot(i, 5), places(2, below=5)),
    "sequence_mask": (lambda x, n: o.sequence_mask(x, n, -1), SEQUENCES, places(below=6)),
    "set_slice": (
        lambda x: [o.set_slice(x, v, [0, 0], [END, 3], [1, 2]) for v in (5, weight(4))],
        CUBE,
    ),
    "set_index": (
        lambda x, mask: [
            o.set_index(x, 9, [mask]),
            o.set_index(x, weight(2), [constant([4, 1])], 1),
            o.set_index(x, 2, [constant([4, 4])], 1, False, True),
        ],
        ROWS,
        FLAGS,
    ),
    "put": (lambda x: o.put(x, constant([5, 0, -1]), weight(3)), ROWS),
    "put_along_axis": (
        lambda x, i: [o.put_along_axis(x, i, 3, 2), o.put_along_axis(x, i, weight(2), 2, True)],
        CUBE,
        places(1, 2, below=4),
    ),
    "scatter": (lambda x, i, y: o.scatter(x, i, y, 1, True), ROWS, places(3, below=6), ROWS),
}


def recurrent(op, gates, states, layers=1, directions=1, biases=True, *more):
    def forward(x):
        parameters = []
        for unit in range(layers * directions):
            inputs = 3 if unit < directions else 2 * directions
            sizes = [(inputs,), (2,), (), ()][: 4 if biases else 2]
            parameters += [weight(gates * 2, *s, seed=(unit, i)) for i, s in enumerate(sizes)]
        start = o.broadcast_to(
            weight(layers * directions, 1, 2), [layers * directions, batch(x), 2]
        )
        given = [start if biases else None] * states
        return op(x, parameters, *given, layers, directions == 2, True, *more, results=1 + states)

    return forward, SEQUENCES


def pooled(op, *more):
    return lambda x: [
        op(x, 2),
        op(x, [3, 2], 2, 1, False, *more),
        op(x, 3, [3, 2], [0, 1], True, *more),
    ]


def resized(op):
    return lambda x: [
        op(x, size, mode, corners, antialias)
        for size in ([14, 16], [3, 11])
        for mode, corners, antialias in [
            ("nearest", False, False),
            ("linear", False, False),
            ("linear", True, False),
            ("linear", False, True),
            ("cubic", False, False),
            ("area", False, False),
        ]
    ]


def statistics(count):
    return weight(count, seed=1), o.exp(weight(count, seed=2))


LAYERS = {
    "linear": (
        lambda x, y: [
            o.linear(x, weight(5, 6), weight(5)),
            o.linear(y, weight(2, 4), weight(2)),
            o.linear(x, weight(5, 6)),
        ],
        ROWS,
        CUBE,
    ),
    "matmul": (lambda x: [o.matmul(x, weight(4, 2)), o.matmul(weight(3), x)], CUBE),
    "dot": (lambda x: [o.dot(x, weight(4)), o.dot(x, weight(2, 4, 5))], CUBE),
    "det": (o.det, Draw((B, 3, 3))),
    "einsum": (
        lambda x: [o.einsum("bij,bkj->bik", [x, x]), o.einsum("...j,j", [x, weight(4)])],
        CUBE,
    ),
    "convolution": (
        lambda x, y: [
            o.convolution(x, weight(6, 2, 3, 2), weight(6), [2, 1], 1, [1, 2], 2),
            o.convolution(y, weight(2, 3, 2)),
        ],
        IMAGES,
        CUBE,
    ),
    "transposed_convolution": (
        lambda x: o.transposed_convolution(x, weight(4, 3, 3, 2), weight(3), 2, [1, 0], [0, 1]),
        IMAGES,
    ),
    "batch_norm": (
        lambda x: [
            o.batch_norm(x, *statistics(4), weight(4, seed=3), weight(4, seed=4), 0.01),
            o.batch_norm(x, *statistics(8), None, None, None, -1),
        ],
        IMAGES,
    ),
    "layer_norm": (
        lambda x: [o.layer_norm(x, [3, 4]), o.layer_norm(x, 4, *statistics(4), 0.1)],
        CUBE,
    ),
    "rms_norm": (lambda x: [o.rms_norm(x, [3, 4]), o.rms_norm(x, 4, weight(4), 0.1)], CUBE),
    "attention": (
        lambda x, seen: [
            o.attention(x, x, x, weight(7, 7)),
            o.attention(x, x, x, seen, False, 0.25),
            o.attention(x, *[o.slice(x, [0, 0], [END, 2])] * 2, None, True, None, 0, -2),
        ],
        IMAGES,
        Draw((B, 1, 7, 7), low=0, high=2, dtype=np.bool_),
    ),
    "fused_linear": (
        lambda x: [
            o.fused_linear(x, weight(6, 6), weight(6), x, name)
            for name in ("relu", "sigmoid", "tanh", "gelu", None)
        ],
        ROWS,
    ),
    "fused_convolution": (
        lambda x: o.fused_convolution(
            x, weight(4, 4, 3, 3), None, 1, 1, 1, 1, *statistics(4), x, "hard_swish"
        ),
        IMAGES,
    ),
    "group_norm": (lambda x: o.group_norm(x, 2, *statistics(4)), IMAGES),
    "instance_norm": (o.instance_norm, IMAGES),
    **each("softmax log_softmax", lambda op: lambda x: [op(x), op(x, 0)], CUBE),
    "prelu": (lambda x: [o.prelu(x, weight(4)), o.prelu(x, weight(1))], IMAGES),
    "dropout": (lambda x: o.dropout(x, 0), ROWS),
    "rotary_embedding": (
        lambda x: [
            o.rotary_embedding(x, weight(7, 3), weight(7, 3, seed=1), i) for i in (False, True)
        ],
        IMAGES,
    ),
    **each("max_pool avg_pool", pooled, IMAGES),
    "avg_pool without its padding": (pooled(o.avg_pool, False), IMAGES),
    "lp_pool": (lambda x: [o.lp_pool(x, 2, 2), o.lp_pool(x, 1, 3, 3, 1, True)], IMAGES),
    **each("global_avg_pool global_max_pool", lambda op: op, IMAGES),
    "global_lp_pool": (lambda x: o.global_lp_pool(x, 2), IMAGES),
    **each(
        "adaptive_avg_pool adaptive_max_pool",
        lambda op: lambda x: [op(x, 1), op(x, [3, 4])],
        IMAGES,
    ),
    "grid_sample": (
        lambda x, grid: [
            o.grid_sample(x, grid),
            o.grid_sample(x, grid, "nearest", "border", True),
            o.grid_sample(x, grid, "cubic", "reflection"),
        ],
        IMAGES,
        Draw((B, 2, 3, 2), low=-1.2, high=1.2),
    ),
    "interpolate": (resized(o.interpolate), IMAGES),
    "resize_image": (resized(o.resize_image), Draw((B, 7, 8, 3))),
    "rnn": recurrent(o.rnn, 1, 1),
    "rnn with relu": recurrent(o.rnn, 1, 1, 2, 2, False, 0, "relu"),
    "gru": recurrent(o.gru, 3, 1, 2, 2),
    "lstm": recurrent(o.lstm, 4, 2, 2, 2),
    "lstm without biases": recurrent(o.lstm, 4, 2, 1, 1, False),
}

CASES = POINTWISE | REDUCTIONS | SHAPES | INDEXING | LAYERS
