"""What one case of the op benchmark is, and the arrays that it is given."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch

FLOAT32 = (torch.float32,)
WIDE_FLOATS = (torch.float32, torch.float64)
FLOATS = (*WIDE_FLOATS, torch.float16, torch.bfloat16)
INTEGERS = (torch.int64, torch.int32, torch.uint8)
NUMBERS = FLOATS + INTEGERS
BOOL = (torch.bool,)
COMPLEX = (torch.complex64,)
# For ops that only move elements: one dtype of each size.
SIZES = (torch.float32, torch.int64, torch.float16, torch.uint8)

# The usual size is a matrix of a megabyte in float32.
ROWS, COLUMNS = 256, 1024
ELEMENTS = ROWS * COLUMNS


@functools.lru_cache(maxsize=12)
def uniform(shape: tuple[int, ...], low: float, high: float, turn: int) -> torch.Tensor:
    source = torch.Generator().manual_seed(turn)
    return torch.empty(shape).uniform_(low, high, generator=source)


class Inputs:
    """Makes a case's arrays. `scale` is 1 for the usual size, and otherwise the factor."""

    def __init__(self, dtype: torch.dtype, scale: int) -> None:
        self.dtype = dtype
        self.scale = scale
        self.rows = ROWS * scale
        self.elements = ELEMENTS * scale
        self.turn = 0

    def reals(self, shape: Sequence[int], low: float = -2, high: float = 2) -> torch.Tensor:
        self.turn += 1
        return uniform(tuple(shape), low, high, self.turn)

    def array(self, *shape: int, low: float = -2, high: float = 2) -> torch.Tensor:
        """Of the case's dtype. Integers are from 1 to 99, whatever the range."""
        if self.dtype == torch.bool:
            return self.mask(*shape)
        if self.dtype.is_complex:
            return torch.complex(self.reals(shape, low, high), self.reals(shape, low, high))
        if not self.dtype.is_floating_point:
            low, high = 1, 100
        return self.reals(shape, low, high).to(self.dtype, copy=True)

    def matrix(self, low: float = -2, high: float = 2) -> torch.Tensor:
        return self.array(self.rows, COLUMNS, low=low, high=high)

    def vector(self) -> torch.Tensor:
        return self.array(self.elements)

    def positive(self, *shape: int) -> torch.Tensor:
        return self.array(*shape, low=0.5)

    def images(self, channels: int = 32, side: int = 32, batch: int = 8) -> torch.Tensor:
        images = self.array(batch * self.scale, channels, side, side)
        return images.contiguous(memory_format=torch.channels_last)

    def mask(self, *shape: int) -> torch.Tensor:
        return self.reals(shape) > 0

    def indices(self, size: int, *shape: int) -> torch.Tensor:
        return self.reals(shape, 0, size).long().clamp(max=size - 1)


@dataclass(frozen=True)
class Case:
    op: str
    # Tenon's arguments. `rival` is given the same.
    arguments: Callable[[Inputs], Sequence[object]]
    # None where PyTorch has no such op.
    rival: Callable[..., object] | None
    dtypes: Sequence[torch.dtype] = FLOAT32
    # Tells an op's cases apart.
    note: str = ""
    # Whether to time the gradient for the first argument too.
    gradient: bool = False
