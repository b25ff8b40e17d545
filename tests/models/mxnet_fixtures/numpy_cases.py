"""Cases for the operators of mxnet.numpy. They are made and run in MXNet's NumPy mode."""

from collections.abc import Iterator
from typing import Any

import mxnet as mx
from array_cases import HALVES

import case
from case import Case, flat

N = mx.sym.np
I = mx.sym.numpy._internal  # noqa: E741


def x(*shape: int, low: float = -2, high: float = 2) -> mx.sym.Symbol:
    return case.x(*shape, low=low, high=high).as_np_ndarray()


def given(data: Any, dtype: str = "float32") -> mx.sym.Symbol:
    return case.given(data, dtype).as_np_ndarray()


def pointwise() -> Iterator[Case]:
    smooth = (
        "absolute arccos arcsin arcsinh arctan arctanh cbrt cos cosh degrees exp expm1 log log10 "
        "log1p log2 negative radians reciprocal sin sinh sqrt square tan tanh copy"
    )
    yield from (Case(getattr(N, name)(x(3, low=0.1, high=0.9))) for name in smooth.split())
    yield Case(N.arccosh(x(3, low=1.1, high=3)))
    for name in ("ceil", "fix", "floor", "rint", "sign", "trunc", "logical_not"):
        yield flat(getattr(N, name)(given(HALVES)))
    for name in ("isnan", "isinf"):
        yield flat(getattr(N, name)(given([1, float("nan"), float("inf")])))
    yield Case(mx.sym.npx.relu(x(4)))
    yield Case(mx.sym.npx.sigmoid(x(4)))
    for name in ("add", "subtract", "multiply", "true_divide", "mod", "power"):
        function = getattr(N, name)
        yield Case(function(x(2, 1, low=0.2), x(3)))
        yield Case(function(x(3, low=0.2), 0.7))
        yield Case(function(0.7, x(3)))
    yield flat(given([1, 2], "int32") / 2)
    for name in ("equal", "not_equal", "greater", "greater_equal", "less", "less_equal"):
        yield flat(getattr(N, name)(given([[0], [1]]), given([-1, 0, 1])))
        yield flat(getattr(N, name)(given([0, 1, 2]), 1))
    yield flat(N.where(given([True, False], "bool"), x(2, 1), x(2)))
    yield flat(N.where(given([True, False], "bool"), x(2), 3.0))
    yield flat(N.where(given([True, False], "bool"), 3.0, x(2)))


def others() -> Iterator[Case]:
    for name in ("sum", "mean", "prod", "max", "min"):
        yield Case(getattr(x(2, 3), name)())
        yield Case(getattr(x(2, 3), name)(axis=1, keepdims=True))
    yield flat(N.var(x(2, 3), axis=1, ddof=1))
    yield flat(N.std(x(2, 3)))
    yield flat(N.all(given([[1, 0], [1, 2]]), axis=1))
    yield flat(N.any(given([[1, 0], [0, 0]]), axis=1))
    yield flat(N.argmax(x(2, 3)))
    yield flat(N.argmin(x(2, 3), axis=0))
    yield Case(x(2, 3).reshape((3, -1)))
    for shape in ((-2, -1), (-5, -4), (-3, -6, 2, -1, -2)):
        yield flat(mx.sym.npx.reshape(x(1, 4, 2), shape))
    yield Case(N.transpose(x(2, 3)))
    yield Case(N.transpose(x(2, 3, 1), (2, 0, 1)))
    yield Case(N.squeeze(x(1, 1)))
    yield flat(I.broadcast_to(x(2), shape=(2, 2)))
    yield Case(N.concatenate([x(1, 2), x(2, 2)]))
    yield flat(N.concatenate([x(1, 2), x(2, 1)], axis=None))
    yield Case(N.stack([x(2), x(2)], axis=-1))
    yield Case(N.tril(x(3, 3), -1))
    yield Case(N.dot(x(2, 3), x(3)))
    yield Case(N.matmul(x(2, 2, 3), x(3, 2)))
    yield Case(N.einsum("ij,kj->ik", x(2, 3), x(2, 3)))
    yield flat(N.zeros((2, 0)))
    yield flat(N.ones((2,), dtype="int32"))
    yield flat(N.full_like(x(2), 3.5))
    yield flat(N.arange(1, 4))


FAMILIES = (pointwise, others)
