"""The cases of ops that make, move, fold, order and transform arrays."""

from collections.abc import Callable, Iterator

import torch
from torch import fft, linalg
from torch.nn import functional

from ops_case import (
    BOOL,
    COLUMNS,
    COMPLEX,
    FLOAT32,
    FLOATS,
    NUMBERS,
    SIZES,
    WIDE_FLOATS,
    Case,
    Inputs,
)

KEYS = (torch.float32, torch.int64)


def creation_cases() -> Iterator[Case]:
    yield Case(
        "zeros", lambda m: ([m.elements], m.dtype), lambda s, t: torch.zeros(s, dtype=t), SIZES
    )
    yield Case(
        "ones", lambda m: ([m.elements], m.dtype), lambda s, t: torch.ones(s, dtype=t), SIZES
    )
    yield Case("full", lambda m: ([m.elements], 3.0), torch.full)
    yield Case("eye", lambda m: (m.rows, COLUMNS), torch.eye)
    yield Case(
        "arange",
        lambda m: (0, m.elements, 1, m.dtype),
        lambda a, b, s, t: torch.arange(a, b, s, dtype=t),
        KEYS,
    )
    yield Case("linspace", lambda m: (0.0, 1.0, m.elements), torch.linspace)
    yield Case(
        "one_hot",
        lambda m: (m.indices(COLUMNS, m.rows), COLUMNS, torch.int64),
        lambda i, n, _: functional.one_hot(i, n),
    )
    for dtype in (
        torch.float64,
        torch.float16,
        torch.bfloat16,
        torch.int64,
        torch.int32,
        torch.uint8,
        torch.bool,
    ):
        yield Case(
            "astype", lambda m: (m.matrix(), torch.float32), torch.Tensor.to, (dtype,), "to float32"
        )
        yield Case(
            "astype",
            lambda m: (m.reals([m.elements], 0, 99), m.dtype),
            torch.Tensor.to,
            (dtype,),
            "from float32",
        )


def random_cases() -> Iterator[Case]:
    def draws(m: Inputs) -> tuple[object, ...]:
        return [m.elements], 0, 1, m.dtype

    def multinomial(trials: int, chances: torch.Tensor, shape: list[int]) -> torch.Tensor:
        return torch.distributions.Multinomial(trials, chances).sample(shape)

    yield Case("random_uniform", draws, lambda s, _a, _b, t: torch.rand(s, dtype=t), FLOATS)
    yield Case("random_normal", draws, lambda s, _a, _b, t: torch.randn(s, dtype=t), FLOATS)
    yield Case(
        "random_integers",
        lambda m: ([m.elements], 0, 1000),
        lambda s, a, b: torch.randint(a, b, s),
        (torch.int64,),
    )
    yield Case("random_permutation", lambda m: (50_000 * m.scale,), torch.randperm, (torch.int64,))
    yield Case("random_multinomial", lambda m: (100, torch.full([10], 0.1), [m.rows]), multinomial)
    yield Case("sample_normal", lambda m: (m.matrix(), m.matrix(0.5)), torch.normal)
    yield Case(
        "sample_gamma",
        lambda m: (m.positive(m.rows, 64), m.positive(1)),
        lambda a, s: torch.distributions.Gamma(a, 1 / s).sample(),
    )
    yield Case("sample_poisson", lambda m: (m.array(m.rows, 64, low=0, high=30),), torch.poisson)


def view_cases() -> Iterator[Case]:
    rivals: dict[str, tuple[Callable[..., object], tuple[object, ...]]] = {
        "copy": (torch.clone, ()),
        "diagonal": (torch.diagonal, ()),
        "expand_dims": (torch.unsqueeze, (0,)),
        "flip": (torch.flip, ([1],)),
        "reshape": (torch.reshape, ([-1],)),
        "rot90": (torch.rot90, ()),
        "slice": (lambda x, starts, stops: x[starts[0] : stops[0]], ([1], [99])),
        "split": (torch.tensor_split, ([10, 20, 30],)),
        "squeeze": (torch.squeeze, ()),
        "stop_gradient": (torch.detach, ()),
        "transpose": (torch.permute, ([1, 0],)),
    }
    for op, (rival, rest) in rivals.items():
        yield Case(op, lambda m, rest=rest: (m.matrix(), *rest), rival)
    yield Case("broadcast_to", lambda m: (m.array(COLUMNS), [m.rows, COLUMNS]), torch.broadcast_to)
    yield Case("view_as_complex", lambda m: (m.array(m.elements, 2),), torch.view_as_complex)
    for op in ("real", "imag", "view_as_real"):
        yield Case(op, lambda m: (m.matrix(),), getattr(torch, op), COMPLEX)


def moving_cases() -> Iterator[Case]:
    def set_slice(x: torch.Tensor, value: float, starts: list[int], stops: list[int]) -> object:
        return x.clone()[starts[0] : stops[0]].fill_(value)

    def pad(x: torch.Tensor, before: list[int], after: list[int], mode: str) -> torch.Tensor:
        return functional.pad(x, (before[1], after[1], before[0], after[0]), mode)

    yield Case("conj", lambda m: (m.matrix(),), torch.conj_physical, COMPLEX)
    yield Case(
        "assign",
        lambda m: (m.matrix(), m.array(COLUMNS)),
        lambda x, v: torch.empty_like(x).copy_(v),
    )
    yield Case("reshape", lambda m: (m.matrix().T, [-1]), torch.reshape, SIZES, "transposed")
    yield Case("set_slice", lambda m: (m.matrix(), 1.0, [1], [99]), set_slice)
    yield Case(
        "split",
        lambda m: (m.array(1000 * m.scale, 256), list(range(1, 1000 * m.scale))),
        lambda x, _: x.split(1),
        note="into rows, with its gradient",
        gradient=True,
    )
    for axis in (0, 1):
        yield Case(
            "concatenate",
            lambda m, axis=axis: ([m.matrix(), m.matrix()], axis),
            torch.cat,
            note=f"axis {axis}",
        )
        yield Case(
            "roll", lambda m, axis=axis: (m.matrix(), [3], [axis]), torch.roll, note=f"axis {axis}"
        )
        yield Case(
            "repeat",
            lambda m, axis=axis: (m.matrix(), 2, axis),
            torch.repeat_interleave,
            note=f"axis {axis}",
        )
    yield Case("stack", lambda m: ([m.matrix(), m.matrix()], 0), torch.stack, note="axis 0")
    yield Case("stack", lambda m: ([m.matrix(), m.matrix()], 2), torch.stack, note="axis 2")
    yield Case("tile", lambda m: (m.matrix(), [2, 2]), torch.tile)
    for mode in ("constant", "reflect"):
        yield Case(
            "pad",
            lambda m, mode=mode: (m.array(8 * m.scale, 8, 64, 64), [2, 2], [2, 2], mode),
            pad,
            note=mode,
        )
    for op in ("tril", "triu", "trace"):
        yield Case(op, lambda m: (m.matrix(),), getattr(torch, op))


def indexing_cases() -> Iterator[Case]:
    def along_rows(m: Inputs) -> tuple[torch.Tensor, torch.Tensor]:
        return m.matrix(), m.indices(COLUMNS, m.rows, COLUMNS)

    def points(m: Inputs) -> list[torch.Tensor]:
        return [m.indices(m.rows, 1000), m.indices(COLUMNS, 1000)]

    def transposed(m: Inputs) -> torch.Tensor:
        return m.array(COLUMNS, m.rows).T

    def index(x: torch.Tensor, indices: list[torch.Tensor]) -> torch.Tensor:
        return x[tuple(indices)]

    def sequence_mask(x: torch.Tensor, lengths: torch.Tensor) -> torch.Tensor:
        return x.masked_fill(torch.arange(x.shape[1]) >= lengths[:, None], 0)

    for axis, size in ((0, 256), (1, COLUMNS)):
        yield Case(
            "take",
            lambda m, axis=axis, size=size: (
                m.matrix(),
                m.indices(size, m.matrix().shape[axis]),
                axis,
            ),
            lambda x, i, axis: x.index_select(axis, i),
            SIZES,
            f"axis {axis}",
        )
    yield Case(
        "take",
        lambda m: (transposed(m), m.indices(m.elements, 1000)),
        torch.take,
        note="1,000 from a transposed array",
    )
    yield Case("index", lambda m: (m.matrix(), points(m)), index, note="1,000 points")
    yield Case(
        "index", lambda m: (transposed(m), points(m)), index, note="1,000 from a transposed array"
    )
    yield Case("index", lambda m: (m.matrix(), [m.mask(m.rows, COLUMNS)]), index, note="a mask")
    yield Case("gather_nd", lambda m: (m.matrix(), torch.stack(points(m))), index)
    yield Case("nonzero", lambda m: (m.matrix(),), torch.nonzero, FLOAT32 + BOOL)
    yield Case(
        "nonzero", lambda m: (m.reals([m.rows, COLUMNS]) > 1.96,), torch.nonzero, BOOL, "one in 100"
    )
    yield Case(
        "set_index",
        lambda m: (m.matrix(), m.array(1000), points(m)),
        lambda x, v, i: x.index_put(i, v),
        note="1,000 points",
    )
    yield Case(
        "set_index",
        lambda m: (m.matrix(), 0.0, [m.mask(m.rows, COLUMNS)]),
        lambda x, v, i: x.masked_fill(i[0], v),
        note="a mask",
    )
    yield Case(
        "put", lambda m: (m.matrix(), m.indices(m.elements, m.elements), m.vector()), torch.put
    )
    for op in ("gather", "take_along_axis"):
        yield Case(op, lambda m: (*along_rows(m), 1), lambda x, i, axis: x.gather(axis, i))
    yield Case(
        "scatter",
        lambda m: (*along_rows(m), m.matrix(), 1),
        lambda x, i, v, axis: x.scatter(axis, i, v),
    )
    yield Case(
        "put_along_axis",
        lambda m: (*along_rows(m), m.matrix(), 1, True),
        lambda x, i, v, axis, _: x.scatter_add(axis, i, v),
    )
    yield Case("sequence_mask", lambda m: (m.matrix(), m.indices(COLUMNS, m.rows)), sequence_mask)


def folding_cases() -> Iterator[Case]:
    rivals = {
        "sum": (torch.sum, NUMBERS + BOOL),
        "mean": (torch.mean, FLOATS),
        "prod": (torch.prod, FLOAT32),
        "max": (torch.amax, NUMBERS),
        "min": (torch.amin, FLOAT32),
        "all": (torch.all, BOOL),
        "any": (torch.any, BOOL),
        "argmax": (torch.argmax, KEYS),
        "argmin": (torch.argmin, FLOAT32),
        "var": (torch.var, FLOAT32),
        "std": (torch.std, FLOAT32),
        "logsumexp": (torch.logsumexp, FLOAT32),
        "cumsum": (torch.cumsum, (*WIDE_FLOATS, torch.int64)),
        "cumprod": (torch.cumprod, FLOAT32),
    }
    for op, (rival, dtypes) in rivals.items():
        yield Case(
            op, lambda m: (m.array(m.elements, low=0.99, high=1.01), 0), rival, dtypes, "a vector"
        )
        for axis in (0, 1):
            yield Case(
                op, lambda m, axis=axis: (m.matrix(0.99, 1.01), axis), rival, dtypes, f"axis {axis}"
            )
    yield Case("diff", lambda m: (m.matrix(),), torch.diff)
    for order in (2, 1, float("inf")):
        yield Case(
            "vector_norm",
            lambda m, order=order: (m.vector(), order),
            linalg.vector_norm,
            WIDE_FLOATS,
            f"order {order}",
        )
    for axis in (0, 1):
        yield Case(
            "vector_norm",
            lambda m, axis=axis: (m.matrix(), 2, axis),
            linalg.vector_norm,
            note=f"axis {axis}",
        )
    yield Case("normalize", lambda m: (m.matrix(),), functional.normalize)
    yield Case("matrix_norm", lambda m: (m.matrix(),), linalg.matrix_norm)


def ordering_cases() -> Iterator[Case]:
    def line(m: Inputs) -> torch.Tensor:
        return m.array(50_000 * m.scale)

    for op in ("sort", "argsort"):
        yield Case(op, lambda m: (line(m),), getattr(torch, op), KEYS, "a vector")
        yield Case(op, lambda m: (m.array(m.rows, 200),), getattr(torch, op), note="rows of 200")
    yield Case(
        "top_k", lambda m: (line(m), 5), torch.topk, (*KEYS, torch.bfloat16), "5 of a vector"
    )
    yield Case("top_k", lambda m: (line(m), 2000), torch.topk, note="2,000 of a vector")
    yield Case("top_k", lambda m: (m.matrix(), 5), torch.topk, note="5 of each row")
    yield Case("median", lambda m: (m.vector(),), torch.median, note="a vector")
    yield Case("median", lambda m: (m.matrix(), 1), torch.median, note="rows")
    yield Case("percentile", lambda m: (line(m), 90.0), lambda x, q: x.quantile(q / 100))
    yield Case(
        "unique",
        lambda m: (line(m),),
        lambda x: x.unique(return_inverse=True, return_counts=True),
        KEYS,
    )


def fourier_cases() -> Iterator[Case]:
    def stft(x: torch.Tensor, length: int, hop: int, window: torch.Tensor) -> torch.Tensor:
        return torch.stft(x, length, hop, window=window, return_complex=True)

    for op, dtypes in (("fft", COMPLEX + FLOAT32), ("ifft", COMPLEX), ("rfft", FLOAT32)):
        yield Case(op, lambda m: (m.matrix(),), getattr(fft, op), dtypes, "rows")
    yield Case("fft", lambda m: (m.vector(),), fft.fft, COMPLEX, "a vector")
    yield Case("fft", lambda m: (m.array(m.rows // 4, 1009),), fft.fft, COMPLEX, "a prime length")
    yield Case("irfft", lambda m: (m.array(m.rows, 513),), fft.irfft, COMPLEX)
    for op in ("fft2", "ifft2"):
        yield Case(op, lambda m: (m.array(4 * m.scale, 256, 256),), getattr(fft, op), COMPLEX)
    yield Case("stft", lambda m: (m.array(160_000 * m.scale), 400, 160, m.array(400)), stft)


def algebra_cases() -> Iterator[Case]:
    def squares(m: Inputs) -> torch.Tensor:
        factors = m.array(4 * m.scale, 64, 64)
        return factors @ factors.mT / 64 + torch.eye(64)

    def bytes_of(m: Inputs, *shape: int) -> torch.Tensor:
        return m.reals(shape, -100, 100).to(torch.int8)

    yield Case("dot", lambda m: (m.vector(), m.vector()), torch.dot, WIDE_FLOATS)
    yield Case(
        "matmul", lambda m: (m.array(m.rows, 256), m.array(256, 256)), torch.matmul, WIDE_FLOATS
    )
    yield Case("matmul", lambda m: (m.matrix(), m.array(COLUMNS)), torch.matmul, note="by a vector")
    yield Case(
        "integer_matmul",
        lambda m: (bytes_of(m, m.rows, 256), bytes_of(m, 256, 256)),
        torch._int_mm,
        (torch.int8,),
    )
    yield Case(
        "einsum", lambda m: ("bik,bjk->bij", [m.array(8 * m.scale, 128, 64)] * 2), torch.einsum
    )
    for op in ("cholesky", "det", "eigh", "inv", "qr", "svd"):
        yield Case(op, lambda m: (squares(m),), getattr(linalg, op))
    yield Case("solve", lambda m: (squares(m), squares(m)), linalg.solve)


def array_cases() -> Iterator[Case]:
    for family in (
        creation_cases,
        random_cases,
        view_cases,
        moving_cases,
        indexing_cases,
        folding_cases,
        ordering_cases,
        fourier_cases,
        algebra_cases,
    ):
        yield from family()
