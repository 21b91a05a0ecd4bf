"""A Kalman filter for boxes: a middle that moves steadily over the ground, and a size that drifts.

Both axes share one covariance. Places are in input pixels, and noise grows with an object's size.
"""

from __future__ import annotations

import numpy as np

from ...arrays import Matrix, Table
from ..camera.projection import projected

WOBBLE = 0.15  # sizes: by how much a middle wanders in a second, as limbs swing
GROWTH = 0.25  # by how much a size's logarithm does
VELOCITY_MEMORY_S = 0.1  # short, so that a planner hears of braking
LEAST_SIZE_PX = 8.0  # for the noise of what is smaller
MISFIT = 0.15  # of a size: what two boxes of one thing may differ by, beyond their known errors
TAIL = 4.0  # nats, beyond which a misfit grows only as a logarithm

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
States = np.ndarray  # records with those fields; a measurement has them too


def measurements(boxes: Table, box_errors: np.ndarray, velocities: Table, velocity_errors: np.ndarray) -> States:
    """The boxes' errors are shares of their sizes."""
    states = np.zeros(len(boxes), STATE)
    states["middle"], states["log_size"] = (boxes[:, :2] + boxes[:, 2:]) / 2, np.log(boxes[:, 2:] - boxes[:, :2])
    states["middle_variance"], states["size_variance"] = (box_errors * sizes(states)) ** 2, (2 * box_errors) ** 2
    states["velocity"], states["velocity_variance"] = velocities, velocity_errors**2
    return states


def sizes(states: States) -> np.ndarray:
    return np.maximum(np.exp(states["log_size"].sum(axis=1) / 2), LEAST_SIZE_PX)


def speeds(states: States) -> np.ndarray:
    return np.hypot(*states["velocity"].T)


def boxes_of(states: States) -> Table:
    half = np.exp(states["log_size"]) / 2
    return np.concatenate([states["middle"] - half, states["middle"] + half], axis=1)


def predict(
    states: States, frame_from_previous: Matrix, step_s: float | np.ndarray, ground_error_px: float,
    agility: float | np.ndarray, velocities: Table | None = None,
) -> None:  # fmt: skip
    """What has a step of 0 only moves with the ground. `velocities` are those over the step, where not NaN.

    In a second, a velocity wanders by `agility` times the box's size and half its own speed.
    """
    size, step = sizes(states), step_s * np.ones(len(states))
    wander = agility**2 * (size + speeds(states) / 2) ** 2 * step
    known = states["velocity"] if velocities is None else np.where(np.isnan(velocities), states["velocity"], velocities)
    states["middle"] = projected(frame_from_previous, states["middle"]) + known * step[:, None]
    states["velocity"] += (known - states["velocity"]) * (1 - np.exp(-step / VELOCITY_MEMORY_S))[:, None]
    spread = 2 * states["covariance"] + step * (states["velocity_variance"] + wander / 3) + (WOBBLE * size) ** 2
    states["middle_variance"] += step * spread + ground_error_px**2 * (step > 0)
    states["covariance"] += step * (states["velocity_variance"] + wander / 2)
    states["velocity_variance"] += wander
    states["size_variance"] += GROWTH**2 * step


def correct(states: States, measured: States) -> None:
    """Row by row."""
    for name, other in ("velocity", "middle"), ("middle", "velocity"):
        variance, covariance = states[f"{name}_variance"].copy(), states["covariance"].copy()
        total, surprise = variance + measured[f"{name}_variance"], measured[name] - states[name]
        states[name] += (variance / total)[:, None] * surprise
        states[other] += (covariance / total)[:, None] * surprise
        states[f"{other}_variance"] -= covariance**2 / total
        states[f"{name}_variance"] *= 1 - variance / total
        states["covariance"] *= 1 - variance / total
    gain = states["size_variance"] / (states["size_variance"] + measured["size_variance"])
    states["log_size"] += gain[:, None] * (measured["log_size"] - states["log_size"])
    states["size_variance"] *= 1 - gain


def misfits(states: States, measured: States) -> Table:
    """For each state and each measurement, how unlikely it is that they are one thing, in nats; 0 if they agree.

    The tails are heavy, since a box may gain or lose a part.
    """
    size, total = sizes(states)[:, None], np.zeros((len(states), len(measured)))
    for name, variance, floor in (
        ("middle", "middle_variance", (MISFIT * size) ** 2),
        ("log_size", "size_variance", (2 * MISFIT) ** 2),
        ("velocity", "velocity_variance", size**2),
    ):
        squared = ((states[name][:, None] - measured[name]) ** 2).sum(axis=2)
        total += TAIL * np.log1p(squared / (states[variance][:, None] + measured[variance] + floor) / (2 * TAIL))
    return total


def vagueness(states: States) -> np.ndarray:
    """In nats too: a state that could be anywhere explains a measurement less well than one that expected it."""
    return np.log1p(states["middle_variance"] / (MISFIT * sizes(states)) ** 2)
