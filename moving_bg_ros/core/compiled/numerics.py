"""Small numerical routines whose numpy forms need scipy inside a kernel, or cost more than the work itself."""

from __future__ import annotations

import numpy as np

from .cache import inline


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


def quantile(values: np.ndarray, share: float) -> float:
    """The value that `share` of `values` lie below; 0 if there are none."""
    flat, rank = values.flatten(), int(share * (values.size - 1))
    if not len(flat):
        return 0.0
    flat.partition(rank)
    return flat.item(rank)
