"""Vectors in space, as tuples, which kernels keep in registers."""

from __future__ import annotations

import math

import numpy as np

from .decorators import inline

Vector3 = tuple[float, float, float]


@inline
def vector(values: np.ndarray) -> Vector3:
    return values[0], values[1], values[2]


@inline
def dot(a: Vector3, b: Vector3) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@inline
def scaled(a: Vector3, times: float) -> Vector3:
    return a[0] * times, a[1] * times, a[2] * times


@inline
def plus(a: Vector3, times: float, b: Vector3) -> Vector3:
    return a[0] + times * b[0], a[1] + times * b[1], a[2] + times * b[2]


@inline
def normalised(a: Vector3) -> Vector3:
    return scaled(a, 1 / (math.sqrt(dot(a, a)) + 1e-12))


@inline
def angle_rad(a: Vector3, b: Vector3) -> float:
    """Between unit vectors."""
    return math.acos(min(max(dot(a, b), -1.0), 1.0))


@inline
def rotated(transform: np.ndarray, values: np.ndarray) -> Vector3:
    """By the upper left 3x3."""
    a = vector(values)
    return dot(vector(transform[0]), a), dot(vector(transform[1]), a), dot(vector(transform[2]), a)


@inline
def origin(transform: np.ndarray) -> Vector3:
    return transform[0, 3], transform[1, 3], transform[2, 3]
