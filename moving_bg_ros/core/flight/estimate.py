"""One frame's camera, and how far off the places that it gives may be."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ..arrays import Matrix, Table, Tables
from ..calibration import Calibration
from .angles import rotations
from .model import ANGLES, HEADING, HEIGHT, NUDGED, NUDGES, PITCH, PLACE, ROLL, ZOOM, Z, offsets_m
from .stretch import grid_px

SURE_RAD = math.radians(4)  # the most by which lines of sight may be off, as a standard deviation
_LEEWAY = 1.2  # times that, once it has been sure, so that places do not come and go
NO_GROUND = "ground"
_SHARE_AS_RAD = 0.4  # how far a wrong scale turns a typical line of sight


class Estimate(NamedTuple):
    state: np.ndarray
    covariance: np.ndarray
    stated: Calibration

    @property
    def world_from_camera(self) -> Matrix:
        pose = np.eye(4)
        pose[:3, :3], pose[:3, 3] = rotations(self.state[ANGLES]), self.state[PLACE]
        return pose

    @property
    def ground_z(self) -> float:
        return float(self.state[Z] - math.exp(self.state[HEIGHT]))

    @property
    def calibration(self) -> Calibration:
        return self.stated.zoomed(math.exp(self.state[ZOOM]))

    def in_view(self) -> Table:
        """The x and y of some ground all over the picture."""
        return np.asarray(self.state[:2] + offsets_m(self.state, self.stated.normalised(grid_px(self.stated)))[:, :2])

    def covariances(self, pixels: Table, slides: Table) -> tuple[Tables, Tables]:
        """What it adds, N x 2 x 2, to the places at N pixels, and to the velocities of what slides there."""
        states, moment_s = self.state + NUDGED, 0.02
        points = self.stated.normalised(np.r_[pixels, pixels + moment_s * np.nan_to_num(slides)])
        here, soon = np.split(offsets_m(states, points)[..., :2], 2, axis=1)
        return self._spread(here + states[:, None, :2]), self._spread((soon - here) / moment_s)

    def missing(self, was_sure: bool) -> tuple[str, ...]:
        """Nothing if it is sure. Otherwise the least known of heading, pitch, focal and height, or NO_GROUND."""
        error_rad = self._sight_error_rad()
        if error_rad <= SURE_RAD * (_LEEWAY if was_sure else 1):
            return ()
        heading, pitch, roll, zoom, height = np.sqrt(np.abs(self.covariance.diagonal()))[
            [HEADING, PITCH, ROLL, ZOOM, HEIGHT]
        ]
        errors = {
            "heading": heading,
            "pitch": max(pitch, roll),
            "focal": zoom * _SHARE_AS_RAD,
            "height": height * _SHARE_AS_RAD,
        }
        if math.isnan(error_rad) and errors["pitch"] < SURE_RAD:
            return (NO_GROUND,)
        return tuple(name for name, error in errors.items() if error >= min(SURE_RAD, 0.7 * max(errors.values()))) or (
            "pitch",
        )

    def _sight_error_rad(self) -> float:
        """The typical angle between where the ground is taken to be, and where it is. NaN if little is in view."""
        offsets = offsets_m(self.state + NUDGED, self.stated.normalised(grid_px(self.stated)))
        lengths = np.linalg.norm(offsets, axis=-1, keepdims=True)
        in_view = -offsets[0, :, 2] > math.sin(SURE_RAD) * lengths[0, :, 0]
        offsets[..., 2] = offsets[0, :, 2]  # Only the place on the map counts.
        spreads = self._spread(offsets / np.linalg.norm(offsets, axis=-1, keepdims=True))[in_view]
        return math.sqrt(np.median(np.trace(spreads, axis1=1, axis2=2))) if len(spreads) else math.nan

    def _spread(self, nudged: np.ndarray) -> np.ndarray:
        slopes = np.moveaxis((nudged[1:] - nudged[0]) / NUDGES[:, None, None], 0, -1)
        return np.asarray(slopes @ self.covariance @ slopes.transpose(0, 2, 1))
