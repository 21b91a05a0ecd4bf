"""Kalibr's other models of wide lenses, as the equidistant model that fits each best.

They are the unified model (Mei and Rives, 2007), its extension (Khomutenko et al., 2016), the double sphere (Usenko
et al., 2018), and the field-of-view model (Devernay and Faugeras, 2001).
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..core.calibration import Calibration

PARAMETER_COUNTS = {"omni": 1, "eucm": 2, "ds": 2, "fov": 1}
_ANGLES = np.radians(np.linspace(0.25, 110, 440))[:, None]  # from the axis
_AZIMUTHS = np.linspace(0, 2 * np.pi, 48, endpoint=False)
_MOST_ERROR_DEGREES = 0.25  # as an angle at the image's centre; a gimbal or an autopilot is off by more


def as_equidistant(pinhole: Calibration, model: str, parameters: Sequence[float]) -> Calibration:
    """`pinhole` has the model's focal lengths and centre and, for omni, its radial-tangential distortion."""
    with np.errstate(all="ignore"):
        points = _distorted(_radii(model, parameters) * np.exp(1j * _AZIMUTHS), pinhole.distortion)
    across, down = points.real * pinhole.fx + pinhole.cx, points.imag * pinhole.fy + pinhole.cy
    outward = np.diff((points * np.exp(-1j * _AZIMUTHS)).real, axis=0, prepend=0) > 0
    in_image = (across >= 0) & (across <= pinhole.width) & (down >= 0) & (down <= pinhole.height)
    seen = np.logical_and.accumulate(outward, axis=0) & in_image
    if seen.sum() < len(_AZIMUTHS):
        raise ValueError(f"the numbers of its {model} model describe no lens")
    angles, directions = (each[seen] for each in np.broadcast_arrays(_ANGLES, np.exp(1j * _AZIMUTHS)))
    powers = angles[:, None] ** np.arange(1, 10, 2)
    scale, *terms = fitted = np.linalg.lstsq(powers, (points[seen] / directions).real, rcond=None)[0]
    error = math.degrees(np.abs(powers @ fitted * directions - points[seen]).max() / scale)
    if not 0 <= error <= _MOST_ERROR_DEGREES:
        raise ValueError(
            f"its {model} model is up to {abs(error):.1f} degrees from the nearest equidistant one, which is what we "
            "use; calibrate the camera with that (Kalibr's pinhole-equi)"
        )
    fx, fy, distortion = float(pinhole.fx * scale), float(pinhole.fy * scale), [float(each / scale) for each in terms]
    return replace(pinhole, fx=fx, fy=fy, distortion=tuple(distortion), fisheye=True)


def _radii(model: str, parameters: Sequence[float]) -> np.ndarray:
    """At which each of the angles is seen, in focal lengths from the centre."""
    aside, ahead = np.sin(_ANGLES), np.cos(_ANGLES)
    if model == "omni":
        return np.asarray(aside / (ahead + parameters[0]))
    if model == "eucm":
        alpha, beta = parameters
        return np.asarray(aside / (alpha * np.sqrt(beta * aside**2 + ahead**2) + (1 - alpha) * ahead))
    if model == "ds":
        xi, alpha = parameters
        return np.asarray(aside / (alpha * np.hypot(aside, ahead + xi) + (1 - alpha) * (ahead + xi)))
    field = parameters[0] or 1e-9
    return np.asarray(np.arctan2(2 * aside * math.tan(field / 2), ahead) / field)


def _distorted(points: np.ndarray, coefficients: Sequence[float]) -> np.ndarray:
    """The points are complex numbers, x + iy."""
    k1, k2, p1, p2 = (*coefficients, 0, 0, 0, 0)[:4]
    squares, tangential = np.abs(points) ** 2, complex(p2, p1)
    radial = points * (1 + k1 * squares + k2 * squares**2)
    return np.asarray(radial + 2 * tangential * squares + tangential.conjugate() * points**2)
