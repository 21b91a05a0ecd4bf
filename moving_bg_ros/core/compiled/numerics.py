"""Small numerical routines whose numpy forms need scipy inside a kernel, or cost more than the work itself."""

from __future__ import annotations

import numpy as np

from ..arrays import Integers
from .decorators import inline


@inline
def solve_least_squares(terms: np.ndarray, equations: np.ndarray) -> None:
    """Fit the last row of `terms` by the others. The weights end in the last column of `equations` (N x N+1)."""
    unknowns = len(equations)
    for row in range(unknowns):
        for column in range(row, unknowns + 1):
            first, second, total = terms[row], terms[column], 0.0
            for index in range(len(first)):
                total += first[index] * second[index]
            equations[row, column] = total + 1e-6 * (row == column)
            if column < unknowns:
                equations[column, row] = equations[row, column]
    for pivot in range(unknowns):
        scale = 1 / equations[pivot, pivot]
        for column in range(pivot, unknowns + 1):
            equations[pivot, column] *= scale
        for row in range(unknowns):
            factor = equations[row, pivot] * (row != pivot)
            for column in range(pivot, unknowns + 1):
                equations[row, column] -= factor * equations[pivot, column]


@inline
def quantile(values: np.ndarray, share: float) -> float:
    """The value that `share` of `values` lie below; 0 if there are none. It reorders them."""
    low, high, rank = 0, len(values) - 1, int(share * (len(values) - 1))
    while low < high:
        pivot, left, right = values[rank], low, high
        while left <= right:
            while values[left] < pivot:
                left += 1
            while values[right] > pivot:
                right -= 1
            if left <= right:
                values[left], values[right], left, right = values[right], values[left], left + 1, right - 1
        low, high = left if right < rank else low, right if rank < left else high
    return values[rank] if len(values) else 0.0


@inline
def sort_order(keys: Integers, order: Integers) -> None:
    """Fill `order` with what would sort `keys`, which are not negative. Equal ones stay in order."""
    earlier, starts, all_bits = np.empty(len(keys), np.int64), np.empty(257, np.int64), 0
    for index in range(len(keys)):
        order[index], all_bits = index, all_bits | keys[index]
    shift = 0
    while all_bits >> shift:  # a byte at a time
        for byte in range(257):
            starts[byte] = 0
        for index in range(len(keys)):
            earlier[index] = order[index]
            starts[(keys[index] >> shift & 255) + 1] += 1
        for byte in range(256):
            starts[byte + 1] += starts[byte]
        for number in earlier:
            byte = keys[number] >> shift & 255
            order[starts[byte]] = number
            starts[byte] += 1
        shift += 8
