"""The cases of pointwise ops, which follow from their schemas."""

from collections.abc import Callable, Iterator, Sequence

import torch
from torch.nn import functional

from ops_case import BOOL, COLUMNS, COMPLEX, FLOATS, INTEGERS, NUMBERS, WIDE_FLOATS, Case, Inputs

# Where PyTorch's function has another name.
RIVALS: dict[str, Callable[..., object]] = {
    "cbrt": lambda x: x.pow(1 / 3),
    "equal": torch.eq,
    "gammaln": torch.lgamma,
    "gelu_tanh": lambda x: functional.gelu(x, approximate="tanh"),
    "hard_swish": functional.hardswish,
    "left_shift": torch.bitwise_left_shift,
    "power": torch.pow,
    "right_shift": torch.bitwise_right_shift,
    "trunc_divide": lambda a, b: torch.div(a, b, rounding_mode="trunc"),
}

RANGES = {
    **dict.fromkeys(("asin", "acos", "atanh", "erfinv"), (-0.99, 0.99)),
    **dict.fromkeys(("log", "log2", "log10", "log1p", "sqrt", "rsqrt", "cbrt"), (0.01, 8)),
    **dict.fromkeys(("power", "xlogy", "gammaln"), (0.01, 4)),
    "acosh": (1, 8),
}

ON_INTEGERS_TOO = {
    *("add", "subtract", "multiply", "negative", "abs", "sign", "square", "maximum", "minimum"),
    *("remainder", "fmod", "floor_divide", "trunc_divide", "clip", "where"),
    *("equal", "not_equal", "less", "less_equal", "greater", "greater_equal"),
}

SETTINGS = {"clip": (1, 50), "elu": (1.0,), "leaky_relu": (0.1,)}


def usual_dtypes(op: str) -> Sequence[torch.dtype]:
    if op.startswith("logical_"):
        return BOOL
    if op.startswith("bitwise_"):
        return INTEGERS + BOOL
    if op.endswith("_shift"):
        return INTEGERS
    return NUMBERS if op in ON_INTEGERS_TOO else FLOATS


def usual_case(op: str, arity: int) -> Case:
    def arguments(make: Inputs) -> Sequence[object]:
        if op in SETTINGS:
            return make.matrix(), *SETTINGS[op]
        if op == "where":
            return make.mask(make.rows, COLUMNS), make.matrix(), make.matrix()
        return [make.matrix(*RANGES.get(op, ())) for _ in range(arity)]

    rival = RIVALS.get(op) or getattr(torch, op, None) or getattr(functional, op, None)
    return Case(op, arguments, rival, usual_dtypes(op))


def power_case(exponent: float) -> Case:
    return Case(
        "power", lambda m: (m.matrix(0.01, 4), exponent), torch.pow, WIDE_FLOATS, f"to {exponent}"
    )


def pointwise_cases(schemas: dict[str, str]) -> Iterator[Case]:
    for op, schema in schemas.items():
        if schema.count(": operand") == schema.count(":"):
            yield usual_case(op, schema.count(":"))
    yield from map(power_case, (2, 3, 0.5, -1, 1.7))
    yield Case("add", lambda m: (m.matrix(), m.array(COLUMNS)), torch.add, FLOATS, "a row")
    yield Case("add", lambda m: (m.matrix(), m.array(m.rows, 1)), torch.add, note="a column")
    yield Case(
        "add", lambda m: (m.matrix(), m.array(COLUMNS, m.rows).T), torch.add, note="transposed"
    )
    yield Case("multiply", lambda m: (m.matrix(), 3), torch.mul, NUMBERS, "by a number")
    yield Case("multiply", lambda m: (m.matrix(), m.matrix()), torch.mul, COMPLEX)
    yield Case("abs", lambda m: (m.matrix(),), torch.abs, COMPLEX)
    yield Case("greater", lambda m: (m.matrix(), 1), torch.gt, NUMBERS, "than a number")
