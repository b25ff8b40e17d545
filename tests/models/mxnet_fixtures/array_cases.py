"""Cases for MXNet's operators on plain arrays."""

from collections.abc import Iterator

import mxnet as mx
import numpy as np

from case import Case, flat, given, positive, x

S, C, I = mx.sym, mx.sym.contrib, mx.sym._internal  # noqa: E741
HALVES = [-2.5, -1.5, -0.5, -0.3, 0, 0.49999997, 0.5, 1.5, 2.5, 2.7]
ANYWHERE = (
    "abs arcsinh arctan cbrt cos cosh degrees erf exp expm1 negative radians rcbrt reciprocal relu "
    "sigmoid sin sinh softsign square tan tanh identity gamma"
)
POSITIVE = "gammaln log log10 log1p log2 rsqrt sqrt"
SMALL = "arccos arcsin arctanh erfinv"
STEPPED = "ceil fix floor rint round sign trunc logical_not"
COMPARISONS = "equal not_equal greater greater_equal lesser lesser_equal"
LOGIC = "logical_and logical_or logical_xor"


def unary() -> Iterator[Case]:
    yield from (Case(getattr(S, name)(x(2, 3))) for name in ANYWHERE.split())
    yield from (Case(getattr(S, name)(positive(2, 3))) for name in POSITIVE.split())
    yield from (Case(getattr(S, name)(x(4, low=-0.9, high=0.9))) for name in SMALL.split())
    yield from (flat(getattr(S, name)(given(HALVES))) for name in STEPPED.split())
    yield Case(S.arccosh(x(4, low=1.1, high=3)))
    yield Case(S.clip(x(8), -1, 0.5))
    yield flat(S.clip(given([-7, 1, 9], "int32"), -2, 3))
    yield Case(S.hard_sigmoid(x(8, low=-4, high=4)))
    yield Case(S.hard_sigmoid(x(8), alpha=0.5, beta=0.25))
    yield Case(S.smooth_l1(x(8), scalar=1.5))
    data = x(3)
    yield Case(S.BlockGrad(data) * data)
    yield Case(I._identity_with_attr_like_rhs(x(3), x(3)), gradients=False)
    for dtype in ("int32", "float64", "float16", "uint8", "int64"):
        yield flat(S.cast(positive(4), dtype))
    yield flat(S.amp_cast(x(3), dtype="float16"))
    for narrow in (False, True):
        yield flat(S.amp_multicast(x(3), x(2, dtype="float16"), num_outputs=2, cast_narrow=narrow))


def binary() -> Iterator[Case]:
    for name in ("add", "sub", "mul", "div"):
        yield Case(getattr(S, f"elemwise_{name}")(x(2, 3), x(2, 3)))
        yield Case(getattr(S, f"broadcast_{name}")(x(2, 1, 3), x(1, 2, 1)))
    for name in ("power", "mod", "hypot", "maximum", "minimum"):
        first = positive if name == "power" else x
        yield Case(getattr(I, f"_{name}")(first(2, 3), x(2, 3)))
        yield Case(getattr(S, f"broadcast_{name}")(first(2, 1), x(1, 3)))
    with_number = "plus minus rminus mul div rdiv power rpower mod rmod hypot maximum minimum"
    for name in with_number.split():
        data = positive(5) if name == "power" else x(5)
        yield Case(getattr(I, f"_{name}_scalar")(data, scalar=0.7))
    for name in f"{COMPARISONS} {LOGIC}".split():
        yield flat(getattr(I, f"_{name}")(given([0, 1, 2, 0]), given([1, 1, 0, 0])))
        yield flat(getattr(S, f"broadcast_{name}")(given([[0], [1]]), given([[-1, 0, 1]])))
        yield flat(getattr(I, f"_{name}_scalar")(given([0, 1, 2]), scalar=1))
    whole = [-7, 7, 16777219]
    yield flat(S.broadcast_div(given(whole, "int32"), given([2], "int32")))
    yield flat(S.broadcast_mod(given([5, -5, 5, 3]), given([0, 3, -3, 3])))
    yield flat(given(whole, "int32") * 3)
    yield flat(given(whole, "int32") + 0.5)
    yield flat(given(whole, "int64") > 0)
    yield flat(x(3, dtype="float16") * 0.5)
    yield Case(S.add_n(x(3), x(3), x(3)))
    for condition in (given([[1, 0], [0, -2]]), given([0, 1])):
        yield Case(S.where(condition, x(2, 2), x(2, 2)), fixed=[condition])


def reductions() -> Iterator[Case]:
    for name in ("sum", "mean", "prod", "max", "min"):
        reduce = getattr(S, name)
        yield Case(reduce(x(2, 3)))
        yield Case(reduce(x(2, 3, 2), axis=(0, -1), keepdims=True))
        yield Case(reduce(x(2, 3, 2), axis=1, exclude=True))
    yield flat(S.sum(x(3), axis=0, exclude=True))
    yield flat(S.sum(x(2, 3), axis=()))
    yield flat(S.sum(given([[1, 2], [3, 4]], "int32"), axis=1))
    yield flat(S.nansum(given([[1, np.nan], [2, 3]]), axis=1))
    yield flat(S.nanprod(given([[4, np.nan], [2, 3]]), axis=1))
    yield Case(S.norm(x(2, 3)))
    yield Case(S.norm(x(2, 3), ord=1, axis=1, keepdims=True))
    yield Case(S.moments(x(2, 3), axes=(1,)))
    yield flat(S.argmax(x(2, 3), axis=1))
    yield flat(S.argmax(x(4), axis=0))
    yield flat(S.argmin(x(2, 3), axis=-2, keepdims=True))
    yield flat(S.argmax_channel(x(2, 3)))
    yield Case(S.cumsum(x(2, 3), axis=1))
    yield Case(S.cumsum(x(2, 3)))
    for name in ("softmax", "softmin", "log_softmax"):
        yield Case(getattr(S, name)(x(2, 3)))
        yield Case(getattr(S, name)(x(3, 2), axis=0, temperature=2))
    lengths = given([[1, 3], [4, 2]], "int32")
    yield Case(S.softmax(x(2, 2, 4), length=lengths, use_length=True))
    yield flat(S.softmax(x(2, 3), dtype="float64"))


def orderings() -> Iterator[Case]:
    yield flat(S.sort(x(2, 4)))
    yield Case(S.sort(x(3, 2), axis=0, is_ascend=False))
    yield flat(S.argsort(x(2, 4)))
    yield flat(S.argsort(given([1, 3, 1, 3]), is_ascend=False, dtype="int32"))
    yield flat(I._copy(S.argsort(x(2, 2), axis="None")))
    yield flat(S.topk(x(2, 4)))
    yield Case(S.topk(x(2, 4), k=2, ret_typ="value"))
    yield flat(S.topk(x(4, 2), axis=0, k=3, ret_typ="both", is_ascend=True))
    yield flat(S.topk(x(2, 4), k=2, ret_typ="mask"))
    yield flat(S.topk(x(2, 3), k=0))


def shapes() -> Iterator[Case]:
    for shape in ((0, -1), (-1, 0), (-2,), (-3, -2), (0, -3), (2, -4, -1, 3, 0), (4, 0, 2)):
        yield flat(S.reshape(x(2, 3, 4), shape))
    yield Case(S.reshape(x(2, 3, 2), (-1, 0), reverse=True))
    yield flat(S.reshape(x(2, 6), (-4, 1, 2, -2)))
    yield flat(S.reshape(x(2, 3, 2), target_shape=(0, 4)))
    yield flat(S.reshape(x(2, 3, 2), target_shape=(7, 0), keep_highest=True))
    yield flat(S.reshape_like(x(2, 3), x(3, 2)))
    yield flat(S.reshape_like(x(6, 2), x(1, 2, 3), lhs_begin=0, lhs_end=1, rhs_begin=-2))
    yield Case(S.flatten(x(2, 3, 2)))
    yield flat(S.flatten(x(3)))
    yield Case(S.expand_dims(x(2, 3), -1))
    yield Case(S.squeeze(x(1, 3, 1)))
    yield flat(S.squeeze(x(1, 3, 1), axis=2))
    yield flat(S.squeeze(x(1, 1)))
    yield Case(S.transpose(x(2, 3, 2)))
    yield Case(S.transpose(x(2, 3, 2), (1, 2, 0)))
    yield Case(S.swapaxes(x(2, 3, 1), 0, 2))
    yield Case(S.reverse(x(2, 3), axis=1))
    yield Case(S.depth_to_space(x(1, 8, 1, 2), 2))
    yield Case(S.space_to_depth(x(1, 2, 2, 4), 2))
    yield Case(S.broadcast_to(x(2, 1), (0, 3)))
    yield Case(S.broadcast_axis(x(1, 2, 1), axis=(0, 2), size=(2, 3)))
    yield flat(S.broadcast_like(x(2, 1), x(2, 3)))
    yield flat(S.broadcast_like(x(1, 2), x(1, 1, 3), lhs_axes=(0,), rhs_axes=(2,)))
    yield Case(S.repeat(x(2, 2), 2))
    yield Case(S.repeat(x(2, 2), 3, axis=-1))
    yield Case(S.tile(x(2, 2), (2, 1, 2)))
    yield flat(S.shape_array(x(2, 3)))
    yield flat(S.size_array(x(2, 3)))


def slices() -> Iterator[Case]:
    yield Case(S.slice(x(3, 4), begin=(None, 1), end=(2, -1)))
    yield Case(S.slice(x(3, 4), begin=(None, 3), end=(None, 0), step=(-1, -2)))
    yield flat(S.slice(x(3, 4), begin=(1, 0), end=(None, 4), step=(None, 3)))
    yield Case(S.slice_axis(x(3, 4), axis=-1, begin=1, end=None))
    yield Case(S.slice_axis(x(3, 2), axis=0, begin=-3, end=-1))
    yield flat(S.slice_like(x(3, 4), x(2, 2)))
    yield flat(S.slice_like(x(3, 4), x(2, 2), axes=(-1,)))
    yield Case(S.Crop(x(1, 1, 4, 5), h_w=(2, 2), offset=(1, 2)))
    yield flat(S.Crop(x(1, 1, 4, 5), x(1, 1, 2, 2), center_crop=True))
    yield Case(S.split(x(2, 4), num_outputs=2))
    yield Case(S.split(x(2, 3), num_outputs=2, axis=0, squeeze_axis=True))
    yield flat(S.split(x(2, 3), num_outputs=1))
    yield Case(S.split_v2(x(2, 5), (1, 3), axis=1))
    yield Case(S.split_v2(x(2, 2), 2, axis=0, squeeze_axis=True))
    yield Case(S.concat(x(2, 1), x(2, 2)))
    yield Case(S.concat(x(1, 2), x(2, 2), dim=-2))
    yield Case(S.stack(x(2), x(2), axis=1))
    for mode in ("constant", "edge", "reflect"):
        widths = (0, 0, 0, 0, 1, 0, 2, 1)
        yield Case(S.pad(x(1, 1, 2, 3), mode=mode, pad_width=widths, constant_value=3))


def picks() -> Iterator[Case]:
    for mode in ("clip", "wrap"):
        indices = given([[0, 2.7], [-1, 4]])
        yield Case(S.take(x(2, 3), indices, axis=1, mode=mode), fixed=[indices])
        indices = given([1, 4, -1])
        yield Case(S.pick(x(3, 3), indices, mode=mode), fixed=[indices])
    yield flat(S.take(x(3, 2), given([2, 0], "int32")))
    yield flat(S.pick(x(2, 3), given([1, 0, 1]), axis=0, keepdims=True))
    yield flat(S.batch_take(x(2, 3), given([2, 0], "int32")))
    words = given([[0, 3], [3, 9]])
    yield Case(S.Embedding(words, x(5, 2), input_dim=5, output_dim=2), fixed=[words])
    yield flat(S.one_hot(given([0, 2, -1, 3]), 3))
    yield flat(S.one_hot(given([[1]], "int32"), 2, on_value=5, off_value=-1, dtype="int32"))
    places = given([[1, 0], [2, 0]])
    yield Case(S.gather_nd(x(2, 3, 2), places), fixed=[places])
    yield Case(S.scatter_nd(x(2), places, shape=(2, 3)), fixed=[places])
    yield flat(C.boolean_mask(x(3, 2), given([1, 0, 1])))
    yield flat(C.index_copy(x(3, 2), given([2, 0], "int64"), x(2, 2)))
    yield Case(S.diag(x(3, 4), k=1))
    yield Case(S.diag(x(2), k=-1))


def creation() -> Iterator[Case]:
    yield flat(S.zeros((2, 3)))
    yield flat(I._zeros_without_dtype(shape=(2,)) + x(2))
    # These draws have no spread, so any generator gives the same.
    yield flat(S.random.uniform(2, 2, shape=(2, 3)))
    yield flat(S.random.normal(3, 1e-20, shape=(2,)))
    yield flat(S.random.uniform_like(x(2, 2), low=2, high=2))
    yield flat(S.random.normal_like(x(2, 2), loc=3, scale=1e-20))
    yield flat(S.ones((2,), dtype="int32"))
    yield flat(S.full((1, 2), 2.5))
    yield flat(S.zeros_like(x(2, 2)))
    yield flat(S.ones_like(given([3], "int32")))
    yield flat(S.arange(4))
    yield flat(S.arange(1, 2, 0.25, repeat=2))
    yield flat(S.arange(5, 0, -2, dtype="int32"))
    yield flat(C.arange_like(x(2, 3)))
    yield flat(C.arange_like(x(2, 4), start=1, step=0.5, axis=-1))
    yield flat(S.eye(2, 3, 1))
    yield flat(S.linspace(0, 1, 4, endpoint=False))


def products() -> Iterator[Case]:
    yield Case(S.dot(x(3), x(3)))
    yield Case(S.dot(x(2, 3), x(3, 2, 2)))
    yield Case(S.dot(x(3, 2, 2), x(2, 3), transpose_a=True, transpose_b=True))
    yield Case(S.batch_dot(x(2, 2, 3), x(2, 3, 1)))
    yield Case(S.batch_dot(x(2, 3, 2), x(2, 1, 3), transpose_a=True, transpose_b=True))
    yield Case(S.linalg.gemm2(x(2, 3), x(2, 3), transpose_b=True, alpha=2))
    yield Case(C.div_sqrt_dim(x(2, 3)))
    yield Case(C.interleaved_matmul_selfatt_qk(x(3, 2, 12), heads=2))
    yield Case(C.interleaved_matmul_selfatt_valatt(x(3, 2, 12), x(4, 3, 3), heads=2))
    yield Case(C.interleaved_matmul_encdec_qk(x(2, 2, 4), x(3, 2, 8), heads=2))
    yield Case(C.interleaved_matmul_encdec_valatt(x(3, 2, 8), x(4, 2, 3), heads=2))


FAMILIES = (unary, binary, reductions, orderings, shapes, slices, picks, creation, products)
