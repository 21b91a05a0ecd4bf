"""Ties the world frame to the Earth."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

if TYPE_CHECKING:
    from pyproj import Geod


@dataclass(frozen=True)
class Earth:
    """A world frame whose x is east and whose y is north at `point`, which has this latitude and longitude (WGS 84).

    Distances and directions from `point` are true, and z is height, so level ground stays level far away.
    """

    latitude: float
    longitude: float
    altitude_m: float = 0.0
    point: tuple[float, float, float] = (0.0, 0.0, 0.0)
    heading_rad: float = 0.0  # of the world's y, clockwise from north, where it does not point north

    def degrees(self, points: ArrayLike) -> NDArray[np.float64]:
        """N x 2 latitudes and longitudes of N world points, with or without z. NaN gives NaN."""
        east, north = (np.atleast_2d(points)[:, :2] - self.point[:2]).T if np.size(points) else np.empty((2, 0))
        azimuths, distances_m = np.degrees(np.arctan2(east, north) + self.heading_rad), np.hypot(east, north)
        longitudes, latitudes, _ = _wgs84().fwd(*self._repeated(len(east)), azimuths.tolist(), distances_m.tolist())
        return np.where(np.isfinite(distances_m)[:, None], np.column_stack([latitudes, longitudes]), np.nan)

    def points(self, degrees: ArrayLike) -> NDArray[np.float64]:
        """N x 2 world x and y of N latitudes and longitudes."""
        azimuths, _, distances_m = self._geodesics(degrees)
        return np.column_stack([np.sin(azimuths), np.cos(azimuths)]) * distances_m[:, None] + self.point[:2]

    def north_rad(self, degrees: ArrayLike) -> NDArray[np.float64]:
        """How far clockwise of the world's y true north lies at these places, since meridians converge."""
        azimuths, back, _ = self._geodesics(degrees)
        return np.asarray((azimuths - back) % (2 * np.pi) - np.pi)

    def _geodesics(self, degrees: ArrayLike) -> tuple[NDArray[np.float64], ...]:
        latitudes, longitudes = np.reshape(degrees, (-1, 2)).T.tolist()
        there, back, distances_m = _wgs84().inv(*self._repeated(len(latitudes)), longitudes, latitudes)
        return np.radians(there) - self.heading_rad, np.radians(back), np.array(distances_m)

    def _repeated(self, count: int) -> tuple[list[float], list[float]]:
        return [self.longitude] * count, [self.latitude] * count


class Whereabouts(NamedTuple):
    """Where on the Earth a frame was taken, and when, as far as that is known."""

    earth: Earth | None = None
    camera: tuple[float, ...] = (math.nan, math.nan)  # its x and y in the world
    clock: datetime | None = None

    def degrees(self, points: Sequence[Sequence[float]]) -> list[list[float | None]]:
        """Each world point's latitude and longitude, as files hold them: to a centimetre, or None."""
        if self.earth is None:
            return [[None, None]] * len(points)
        degrees = self.earth.degrees([each[:2] for each in points]).round(7).tolist()
        return [[None, None] if math.isnan(each[0]) else each for each in degrees]


NOWHERE = Whereabouts()


@functools.cache
def _wgs84() -> Geod:
    from pyproj import Geod  # here, so that a node without a fix does not load it

    return Geod(ellps="WGS84")
