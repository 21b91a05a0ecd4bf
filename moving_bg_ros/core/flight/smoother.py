"""Robust least squares over a chain of states, in which each residual ties one state to the one before."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

_MOST_ITERATIONS, _MOST_HALVINGS = 12, 4
_SETTLED = 0.05  # of the cost, which counts squared deviations
_DAMPING = 1e-5  # keeps what nothing measures from making the equations singular


class Term(NamedTuple):
    """Residuals that are wrong together or not at all, in standard deviations: ... x states x residuals."""

    residuals: np.ndarray
    tail: float = math.inf  # Cauchy's loss halves their weight where their squares add up to this.


class Prior(NamedTuple):
    """All that is known of a chain's first state. It stands in for that state's residuals."""

    mean: np.ndarray
    information: np.ndarray


class Solution(NamedTuple):
    states: np.ndarray
    cost: float
    covariance: np.ndarray  # of the last state
    weights: dict[str, np.ndarray]  # of each term at each state, from 0 for an outlier to 1
    second: Prior | None  # what the second state keeps if the first is let go


class Chain(NamedTuple):
    terms: Callable[[np.ndarray, np.ndarray], dict[str, Term]]  # of the states before and the states, ... x N x D
    prior: Prior | None
    nudges: np.ndarray  # for derivatives
    strides: np.ndarray  # the longest steps over which those hold

    def solve(self, states: np.ndarray) -> Solution:
        """By Gauss-Newton, from these N x D states."""
        for _ in range(_MOST_ITERATIONS):
            solution, step, gain = self._step(states)
            if gain < _SETTLED:
                break
            step = step / max(np.abs(step / self.strides).max(), 1)
            tried = states + step * 0.5 ** np.arange(_MOST_HALVINGS)[:, None, None]
            costs = self._weigh(self.terms(_before(tried), tried), tried)[0]
            if not costs.min() < solution.cost:
                break
            states = tried[costs.argmin()]
        return solution

    def _weigh(self, terms: dict[str, Term], states: np.ndarray) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        """The cost of each of some chains of states, and the terms' weights."""
        cost, weights = np.zeros(len(states)), {}
        for name, (residuals, tail) in terms.items():
            squares = np.square(residuals[: len(states)]).sum(axis=-1)
            squares[:, 0] *= self.prior is None
            cost += (squares if math.isinf(tail) else tail * np.log1p(squares / tail)).sum(axis=-1)
            weights[name] = 1 / (1 + squares[0] / tail)
        if self.prior:
            off = states[:, 0] - self.prior.mean
            cost += ((off @ self.prior.information) * off).sum(axis=-1)
        return cost, weights

    def _step(self, states: np.ndarray) -> tuple[Solution, np.ndarray, float]:
        """How these states fare, the step from them, and by how much that should lower the cost."""
        size, nudged, still = states.shape[1], np.diag(self.nudges), np.zeros((1 + states.shape[1], states.shape[1]))
        before, after = np.r_[still[:1], nudged, still[1:]][:, None], np.r_[still, nudged][:, None]
        terms = self.terms(_before(states) + before, states + after)
        (cost,), weights = self._weigh(terms, states[None])
        rows = np.concatenate([each.residuals * np.sqrt(weights[name])[:, None] for name, each in terms.items()], -1)
        slopes = np.moveaxis((rows[1:] - rows[0]) / np.tile(self.nudges, 2)[:, None, None], 0, 1)
        hessians, pulls = slopes @ slopes.transpose(0, 2, 1), -(slopes @ rows[0][..., None])[..., 0]

        # The equations are block tridiagonal: eliminate each state in turn, as a Kalman filter would, and go back.
        information, pull = hessians[0, size:, size:], pulls[0, size:]
        if self.prior:
            information, pull = self.prior.information, self.prior.information @ (self.prior.mean - states[0])
        damping, eliminated, second, gain = _DAMPING * np.eye(size), [], None, 0.0
        for index in range(1, len(states)):
            tie, pull = hessians[index, :size, size:], pull + pulls[index, :size]
            solved = np.linalg.solve(information + hessians[index, :size, :size] + damping, np.c_[tie, pull])
            eliminated.append(solved)
            gain += pull @ solved[:, -1]
            information = hessians[index, size:, size:] - tie.T @ solved[:, :-1]
            information, pull = (information + information.T) / 2, pulls[index, size:] - tie.T @ solved[:, -1]
            second = second or Prior(states[1] + np.linalg.solve(information + damping, pull), information)
        covariance = np.linalg.inv(information + damping)
        steps = [covariance @ pull]
        for solved in reversed(eliminated):
            steps.append(solved[:, -1] - solved[:, :-1] @ steps[-1])
        return Solution(states, float(cost), covariance, weights, second), np.array(steps[::-1]), gain + pull @ steps[0]


def _before(states: np.ndarray) -> np.ndarray:
    """The first has none, and stands in for it."""
    return np.concatenate([states[..., :1, :], states[..., :-1, :]], axis=-2)
