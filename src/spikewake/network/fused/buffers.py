"""Large arrays that are recycled: fresh ones cost a page fault for every 4 kB, at every step."""

import math
from functools import lru_cache

import numpy as np

from spikewake.units import Array

SMALL = 1024  # floats; the C library recycles smaller blocks by itself
LINE = 16  # floats in a cache line
_Block = tuple[Array, int]  # memory, and the address of its first whole cache line


@lru_cache(maxsize=64)
def _idle(size: int) -> list[_Block]:
    return []


class _Loan:
    """The base of a borrowed array, and so of all its views and tensors. It gives the memory back when they go."""

    def __init__(self, pool: list[_Block], block: _Block, shape: tuple[int, ...]) -> None:
        self.pool, self.block = pool, block
        self.__array_interface__ = {"version": 3, "shape": shape, "typestr": "=f4", "data": (block[1], False)}

    def __del__(self) -> None:
        self.pool.append(self.block)


def _allocate(size: int) -> _Block:
    """From NumPy, which asks Linux for huge pages."""
    memory = np.empty(size + LINE, np.float32)
    return memory, memory.ctypes.data + -memory.ctypes.data % (4 * LINE)


def empty(*shape: int) -> Array:
    """Like `np.empty`, of float32."""
    if (size := math.prod(shape)) < SMALL:
        return np.empty(shape, np.float32)
    pool = _idle(size)
    return np.asarray(_Loan(pool, pool.pop() if pool else _allocate(size), shape))
