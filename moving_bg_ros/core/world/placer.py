"""Gives tracks their places and velocities in the world."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ..arrays import Integers, Matrix, Table, Tables
from ..compiled import kernel
from ..ground.view import Footprints, GroundView, on_ground
from ..results import UNKNOWN
from .world_tracks import WorldTracks

VAGUEST_M_S = 3.0  # A velocity with a larger deviation is not given.
FLOW_ERROR_PX_S = 4.0  # of a track's velocity in the picture, at the working size, ...
FLOW_ERROR = 0.15  # ... plus this share of it
FAR_ABOVE = 4.0  # times an object's height; from there on, its pixels move much as its footprint does
_MOMENT_S = 0.02

PLACE = np.dtype(  # in the world's axes
    [
        *((name, float) for name in ("x", "y", "z")),  # NaN if it has no place
        *((name, float) for name in ("along_x", "along_y")),  # m/s; the first is NaN if unknown
        *((name, float) for name in ("length", "width", "height")),
        *((name, float) for name in ("xx", "xy", "yy", "zz", "along_xx", "along_xy", "along_yy")),  # covariances
    ]
)
Places = np.ndarray
Boxes = np.ndarray


class _Viewpoint(NamedTuple):
    world_from_camera: Matrix
    height_m: float
    factor: float
    velocity: tuple[float, float]


class Placer:
    def __init__(self) -> None:
        self._tracks = WorldTracks()
        self.time_s = 0.0
        self.velocity = [0.0, 0.0, 0.0]  # the camera's

    def forget(self) -> None:
        self._tracks.forget()

    def place(self, view: GroundView, ids: Integers, boxes: Boxes, slides: Table) -> list[tuple[Any, ...]]:
        """Each detection's fields in metres. `slides` are the velocities in the picture, NaN without stamps."""
        prints, (along_x, along_y, _) = view.footprints(boxes), self.velocity
        camera = _Viewpoint(view.world_from_camera, view.height_m, view.factor, (along_x, along_y))
        bearings = view.calibration.bearings(_round_the_middles(boxes, slides)).reshape(-1, 4, 3)
        measured, flow_noise = _measure(camera, prints, bearings, slides)
        # Places by depth have filters of their own, as a step from one kind to the other would pass for speed.
        keys = np.where(np.isnan(prints.nearest_m), ids, -ids)
        states, covariances = self._tracks.update(self.time_s, keys, measured, prints.scatter, flow_noise)
        places = np.empty(len(boxes), PLACE)
        _summarise(camera, prints, states, np.ascontiguousarray(covariances), places)
        places["along_x"][np.isnan(slides[:, 0])] = math.nan
        return [_fields(place) for place in places.tolist()]


def _fields(place: Sequence[Any]) -> tuple[Any, ...]:
    x, y, z, along_x, along_y, length, width, height, xx, xy, yy, zz, along_xx, along_xy, along_yy = place
    if math.isnan(x):
        return ()
    position, size = (x, y, z), (length, width, height)
    covariance = (xx, xy, 0.0), (xy, yy, 0.0), (0.0, 0.0, zz)
    if math.isnan(along_x):
        return position, UNKNOWN, size, covariance
    spread = (along_xx, along_xy, 0.0), (along_xy, along_yy, 0.0), (0.0, 0.0, 0.0)
    return position, (along_x, along_y, 0.0), size, covariance, spread


@kernel
def _round_the_middles(boxes: Boxes, slides: Table) -> np.ndarray:
    """Each box's middle; where that is a moment later; and a pixel to the right of it, and one below."""
    pixels = np.empty((len(boxes), 4, 2))
    for row in range(len(boxes)):
        for axis in range(2):
            middle = boxes[row, axis] + boxes[row, axis + 2] / 2
            pixels[row, 0, axis], pixels[row, 2 + axis, axis], pixels[row, 3 - axis, axis] = middle, middle + 1, middle
            pixels[row, 1, axis] = middle if math.isnan(slides[row, axis]) else middle + _MOMENT_S * slides[row, axis]
    return pixels


@kernel
def _measure(camera: _Viewpoint, prints: Footprints, bearings: Tables, slides: Table) -> tuple[np.ndarray, np.ndarray]:
    """N x 4 places and velocities, and the latter's covariances.

    They come from how the objects slide over the ground in the picture, which no pose's noise enters.
    """
    pose, height_m, factor, own = camera
    measured, noise = np.empty((len(slides), 4)), np.empty((len(slides), 2, 2))
    for row, rays in enumerate(bearings):
        here, soon = on_ground(pose, height_m, rays[0]), on_ground(pose, height_m, rays[1])
        right, below = on_ground(pose, height_m, rays[2]), on_ground(pose, height_m, rays[3])
        velocity = (soon[0] - here[0]) / _MOMENT_S, (soon[1] - here[1]) / _MOMENT_S
        slide, lift = math.hypot(slides[row, 0], slides[row, 1]), prints.size[row, 2] / height_m
        error_px_s = FLOW_ERROR_PX_S * factor + FLOW_ERROR * slide
        # At the frame's edge, and without texture, pixels cannot be matched, and seem to rest.
        usable = prints.whole[row] and slide > error_px_s and lift < 1 / FAR_ABOVE
        usable = usable and math.isnan(prints.nearest_m[row])
        parallax = lift * math.hypot(velocity[0] - own[0], velocity[1] - own[1])
        for a in range(2):
            measured[row, a], measured[row, a + 2] = prints.position[row, a], velocity[a] if usable else math.nan
            for b in range(2):
                by_pixel = (right[a] - here[a]) * (right[b] - here[b]) + (below[a] - here[a]) * (below[b] - here[b])
                noise[row, a, b] = by_pixel * error_px_s**2 + (a == b) * parallax**2
    return measured, noise


@kernel
def _summarise(camera: _Viewpoint, prints: Footprints, states: Table, covariances: Tables, places: Places) -> None:
    pose, _, _, own = camera
    for row, place in enumerate(places):
        state, covariance, bias = states[row], covariances[row], prints.bias[row]
        place.x, place.y, place.along_x, place.along_y = state[0], state[1], state[2], state[3]
        place.length, place.width, place.height = prints.size[row, 0], prints.size[row, 1], prints.size[row, 2]
        place.xx, place.xy = covariance[0, 0] + bias[0, 0], covariance[0, 1] + bias[0, 1]
        place.yy, place.z, place.zz = covariance[1, 1] + bias[1, 1], prints.base[row, 0], prints.base[row, 1]
        # A range that is off by some share puts the velocity against the camera off by the same.
        squared_range = (place.x - pose[0, 3]) ** 2 + (place.y - pose[1, 3]) ** 2 + (place.z - pose[2, 3]) ** 2
        relative = (place.along_x - own[0]) ** 2 + (place.along_y - own[1]) ** 2
        scale_error = (bias[0, 0] + bias[1, 1]) / squared_range * relative
        xx, xy, yy = covariance[2, 2], covariance[2, 3], covariance[3, 3]
        place.along_xx, place.along_xy, place.along_yy = xx + scale_error, xy, yy + scale_error
        if (xx + yy) / 2 + math.hypot((xx - yy) / 2, xy) >= VAGUEST_M_S**2:
            place.along_x = math.nan
