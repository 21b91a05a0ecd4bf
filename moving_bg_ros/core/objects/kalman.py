"""A Kalman filter for boxes: a middle that moves steadily over the ground, and a size that drifts.

Both axes share one covariance. Places are in input pixels, and noise grows with an object's size.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ..arrays import Flags, Integers, Matrix, Table
from ..camera.projection import project
from ..compiled import inline, kernel

STEADY = 0.2  # times the usual wandering of a velocity, where that is known, or the object is out of sight
GROWTH = 0.25  # by how much a size's logarithm wanders in a second
VELOCITY_MEMORY_S = 0.1  # short, so that a planner hears of braking
LEAST_SIZE_PX = 8.0  # for the noise of what is smaller
MISFIT = 0.15  # of a size: what two boxes of one thing may differ by, beyond their known errors, as limbs swing
TAIL = 4.0  # nats, beyond which a misfit grows only as a logarithm, since a box may gain or lose a part

STATE = np.dtype(
    [
        ("middle", float, 2),
        ("velocity", float, 2),  # a second, against the ground
        ("log_size", float, 2),
        ("middle_variance", float),
        ("covariance", float),  # of the middle and the velocity
        ("velocity_variance", float),
        ("size_variance", float),
    ]
)
States = np.ndarray  # records with at least those fields; a measurement has them too
State = Any


def measurements(boxes: Table, box_errors: np.ndarray, velocities: Table, velocity_errors: np.ndarray) -> States:
    """The boxes' errors are shares of their sizes."""
    states = np.zeros(len(boxes), STATE)
    states["middle"], states["log_size"] = (boxes[:, :2] + boxes[:, 2:]) / 2, np.log(boxes[:, 2:] - boxes[:, :2])
    states["middle_variance"], states["size_variance"] = (box_errors * sizes(states)) ** 2, (2 * box_errors) ** 2
    states["velocity"], states["velocity_variance"] = velocities, velocity_errors**2
    return states


@inline
def _size(state: State) -> float:
    return max(math.exp((state.log_size[0] + state.log_size[1]) / 2), LEAST_SIZE_PX)


@inline
def _speed(state: State) -> float:
    return math.hypot(state.velocity[0], state.velocity[1])


@kernel
def sizes(states: States) -> np.ndarray:
    values = np.empty(len(states))
    for row, state in enumerate(states):
        values[row] = _size(state)
    return values


def boxes_of(states: States) -> Table:
    half, middles = np.exp(states["log_size"]) / 2, states["middle"]
    return np.concatenate([middles - half, middles + half], axis=1)


@kernel
def predict(
    states: States, frame_from_previous: Matrix, steps_s: np.ndarray, hidden: Flags, velocities: Table,
    ground_error_px: float,
) -> None:  # fmt: skip
    """What has a step of 0 only moves with the ground. `velocities` are those over the step, or NaN.

    In a second, a velocity wanders by the box's size and half its own speed.
    """
    for row, state in enumerate(states):
        size, step, ground = _size(state), steps_s[row], project(frame_from_previous, state.middle[0], state.middle[1])
        is_known = not math.isnan(velocities[row, 0])
        kept = math.exp(-step / VELOCITY_MEMORY_S) if is_known else 1.0
        for axis in range(2):
            velocity = velocities[row, axis] if is_known else state.velocity[axis]
            state.middle[axis] = ground[axis] + velocity * step
            state.velocity[axis] = velocity + kept * (state.velocity[axis] - velocity)
        state.velocity_variance, state.covariance = state.velocity_variance * kept**2, state.covariance * kept**2
        wander = ((size + _speed(state) / 2) * (STEADY if is_known or hidden[row] else 1)) ** 2 * step
        spread = 2 * state.covariance + step * (state.velocity_variance + wander / 3) + (MISFIT * size) ** 2
        state.middle_variance += step * spread + ground_error_px**2 * (step > 0)
        state.covariance += step * (state.velocity_variance + wander / 2)
        state.velocity_variance += wander
        state.size_variance += GROWTH**2 * step


def crop(states: States, shape: tuple[int, int]) -> None:
    """To what the frame will show of each. A box that shrinks at the edge would otherwise seem to brake."""
    boxes = boxes_of(states).clip(0, shape[::-1] * 2)
    states["middle"] = (boxes[:, :2] + boxes[:, 2:]) / 2
    states["log_size"] = np.log(np.maximum(boxes[:, 2:] - boxes[:, :2], 1))


def forget_velocities(states: States, sizes_a_second: float, step_s: float) -> None:
    """As if the last step had been predicted with next to no knowledge of them."""
    variances = (sizes_a_second * sizes(states)) ** 2
    states["velocity_variance"], states["covariance"] = variances, variances * step_s
    states["middle_variance"] += variances * step_s**2


@kernel
def correct(states: States, rows: Integers, measurements: States, columns: Integers) -> None:
    for index in range(len(rows)):
        state, measured = states[rows[index]], measurements[columns[index]]
        state.middle_variance, state.covariance, state.velocity_variance = _observe(
            state.middle, state.velocity, measured.middle, measured.middle_variance,
            (state.middle_variance, state.covariance, state.velocity_variance),
        )  # fmt: skip
        state.velocity_variance, state.covariance, state.middle_variance = _observe(
            state.velocity, state.middle, measured.velocity, measured.velocity_variance + (_speed(state) / 2) ** 2,
            (state.velocity_variance, state.covariance, state.middle_variance),
        )  # fmt: skip
        gain = state.size_variance / (state.size_variance + measured.size_variance)
        for axis in range(2):
            state.log_size[axis] += gain * (measured.log_size[axis] - state.log_size[axis])
        state.size_variance *= 1 - gain


@inline
def _observe(
    one: np.ndarray, other: np.ndarray, measured: np.ndarray, noise: float, spread: tuple[float, float, float]
) -> tuple[float, float, float]:
    """Corrects both by a measurement of `one`. Takes and gives its variance, the covariance, and the other's."""
    variance, covariance, others = spread
    total = variance + noise
    for axis in range(2):
        surprise = measured[axis] - one[axis]
        one[axis], other[axis] = one[axis] + variance / total * surprise, other[axis] + covariance / total * surprise
    return variance * noise / total, covariance * noise / total, others - covariance**2 / total


@kernel
def costs(states: States, measurements: States, most_misfit: float) -> Table:
    """Of taking each state and each measurement for one thing, in nats; infinite if they differ by too much.

    A state that could be anywhere explains a measurement less well than one that expected it.
    """
    table = np.full((len(states), len(measurements)), np.inf)
    for row, state in enumerate(states):
        size = _size(state)
        vagueness = math.log1p(state.middle_variance / (MISFIT * size) ** 2)
        for column, measured in enumerate(measurements):
            spread = state.middle_variance + measured.middle_variance + (MISFIT * size) ** 2
            misfit = _misfit(state.middle, measured.middle, spread)
            if misfit < most_misfit:
                spread = state.size_variance + measured.size_variance + (2 * MISFIT) ** 2
                misfit += _misfit(state.log_size, measured.log_size, spread)
                spread = state.velocity_variance + measured.velocity_variance + (size + _speed(state)) ** 2
                misfit += _misfit(state.velocity, measured.velocity, spread)
                table[row, column] = misfit + vagueness if misfit < most_misfit else np.inf
    return table


@inline
def _misfit(one: np.ndarray, other: np.ndarray, variance: float) -> float:
    return TAIL * math.log1p(((one[0] - other[0]) ** 2 + (one[1] - other[1]) ** 2) / variance / (2 * TAIL))
