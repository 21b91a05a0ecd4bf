"""A camera's intrinsics, as sensor_msgs/CameraInfo gives them, without ROS."""

from __future__ import annotations

import functools
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import cv2
import numpy as np

from .compiled import kernel

# Drivers' names for two lens models, in lower case and without punctuation.
_PINHOLE_NAMES = {"", "plumbbob", "rationalpolynomial", "rational", "radtan", "radtan8", "radialtangential"}
_PINHOLE_NAMES |= {"brownconrady", "brown", "pinhole", "opencv", "fullopencv"}
_FISHEYE_NAMES = {"equidistant", "equi", "fisheye", "opencvfisheye", "kannalabrandt", "kannalabrandt4", "kb4"}
_PINHOLE_COUNTS, _FISHEYE_COUNTS = (5, 8, 12, 14), (4,)  # of coefficients, as OpenCV takes them
_ANGLES = np.linspace(0, np.pi, 8193)  # from a fisheye's axis
_ALMOST_SIDEWAYS = np.radians(89.9)
SHAPE_SLACK = 0.02  # by which two images' aspect ratios may differ, beyond the rounding of their sides
OFF_CENTRE = 0.11  # of a side; no lens is mounted further off its sensor's middle
_SENSOR_SHAPES = 1.15, 2.0  # aspect ratios


def is_same_shape(width: int, height: int, other_width: int, other_height: int) -> bool:
    rounding = 1 / min(width, height, other_width, other_height)
    return abs(width * other_height / (height * other_width) - 1) <= SHAPE_SLACK + rounding


@dataclass(frozen=True)
class Calibration:
    """Pinhole intrinsics and lens distortion for images of `width` x `height` pixels."""

    width: int
    height: int
    fx: float
    fy: float
    cx: float
    cy: float
    distortion: tuple[float, ...] = ()
    fisheye: bool = False
    cropped: bool = field(default=False, compare=False)  # Then the optical centre may be anywhere.

    @classmethod
    def from_camera_info(
        cls, width: int, height: int, k: Sequence[float], d: Sequence[float] = (), distortion_model: str = "plumb_bob"
    ) -> Calibration | None:
        """None for an uncalibrated camera; ValueError for numbers that no camera has."""
        if len(k) != 9:
            raise ValueError(f"camera_info's k must have 9 numbers, not {len(k)}")
        if k[0] == 0:
            return None
        if not all(map(math.isfinite, [*k, *d])) or min(width, height, k[0], k[4]) <= 0:
            raise ValueError("camera_info needs finite numbers, and a positive size and focal length")
        model = re.sub(r"[\W_]", "", distortion_model.lower())
        if any(d) and model not in _PINHOLE_NAMES | _FISHEYE_NAMES:
            raise ValueError(
                f"camera_info has an unknown lens model, {distortion_model!r}; "
                "known are plumb_bob, rational_polynomial and equidistant"
            )
        fx, fy, cx, cy = (float(k[index]) for index in (0, 4, 2, 5))
        fisheye = model in _FISHEYE_NAMES
        return cls(int(width), int(height), fx, fy, cx, cy, _padded(d, fisheye) if any(d) else (), fisheye)

    @property
    def distorts(self) -> bool:
        return bool(self.distortion) or self.fisheye

    def scaled_to(self, width: int, height: int) -> Calibration:
        """The same camera, with its images resized."""
        across, down = width / self.width, height / self.height
        cx, cy = (self.cx + 0.5) * across - 0.5, (self.cy + 0.5) * down - 0.5
        return replace(self, width=width, height=height, fx=self.fx * across, fy=self.fy * down, cx=cx, cy=cy)

    def fitted_to(self, width: int, height: int) -> Calibration:
        """For frames of that size. Raises ValueError if it cannot be theirs."""
        stated, implied = f"{self.width}x{self.height}", (2 * self.cx + 1, 2 * self.cy + 1)
        if not (self.cropped or self._is_centred_in(self.width, self.height)) and min(implied) > 0:
            shape = implied[0] / implied[1]
            if self._is_centred_in(width, height):  # It was measured on these frames, and states the sensor's size.
                return replace(self, width=width, height=height)
            if _SENSOR_SHAPES[0] < shape < _SENSOR_SHAPES[1] or 0.85 < shape * self.height / self.width < 1.15:
                raise ValueError(
                    f"the calibration states {stated}, but its optical centre is that of an image of about "
                    f"{implied[0]:.0f}x{implied[1]:.0f}: mend its size; or, for a cropped image, give camera_info's "
                    "roi (in Python, cropped=True)"
                )
        if not is_same_shape(self.width, self.height, width, height):
            raise ValueError(
                f"the calibration is for {stated}, which is another shape than the image's {width}x{height}: "
                "give one for the image as it is, after any cropping, turning or stretching"
            )
        return self.scaled_to(width, height)

    def zoomed(self, times: float) -> Calibration:
        return self if times == 1 else replace(self, fx=self.fx * times, fy=self.fy * times)

    def pixels(self, rays: np.ndarray) -> np.ndarray:
        """Where N x 3 rays in the optical frame show. Far outside the picture, a lens model means nothing."""
        if self.fisheye:
            angles, radii = _fisheye_curve(_padded(self.distortion, fisheye=True))
            aside = np.linalg.norm(rays[:, :2], axis=1, keepdims=True) + 1e-12
            centred = rays[:, :2] / aside * np.interp(np.arctan2(aside, rays[:, 2:]), angles, radii)
        else:
            centred = rays[:, :2] / np.maximum(rays[:, 2:], 1e-3)
            if self.distorts:
                points, none = np.c_[centred, np.ones(len(rays))], np.zeros(3)
                coefficients = np.array(_padded(self.distortion, fisheye=False))
                centred = cv2.projectPoints(points, none, none, np.eye(3), coefficients)[0].reshape(-1, 2)
        return centred * (self.fx, self.fy) + (self.cx, self.cy)

    def normalised(self, pixels: np.ndarray) -> np.ndarray:
        """Where the rays through N x 2 pixel positions meet the plane one unit ahead of the camera.

        A fisheye's ray that never does is put far out on its own side.
        """
        points = np.ascontiguousarray(pixels, np.float64).reshape(-1, 2)
        if self.fisheye:
            outward, angles, _ = self._fisheye_rays(points)
            return outward * np.tan(np.minimum(angles, _ALMOST_SIDEWAYS))
        if not len(points) or not self.distorts:
            return self._centred(points)
        coefficients = np.array(_padded(self.distortion, fisheye=False))
        return cv2.undistortPoints(points[:, None], self._matrix, coefficients).reshape(-1, 2)

    def bearings(self, pixels: np.ndarray) -> np.ndarray:
        """Unit rays in the optical frame (x right, y down, z ahead) through N x 2 pixel positions.

        A fisheye's may point backwards, and are NaN outside the circle that its model covers.
        """
        points = np.ascontiguousarray(pixels, np.float64).reshape(-1, 2)
        if self.fisheye:
            outward, angles, covered = self._fisheye_rays(points)
            return np.where(covered, np.c_[outward * np.sin(angles), np.cos(angles)], np.nan)
        return _unit_rays(self.normalised(points))

    def _is_centred_in(self, width: int, height: int) -> bool:
        return max(abs(self.cx / width - 0.5), abs(self.cy / height - 0.5)) <= OFF_CENTRE

    def _centred(self, points: np.ndarray) -> np.ndarray:
        return (points - (self.cx, self.cy)) / (self.fx, self.fy)

    def _fisheye_rays(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each point's direction from the centre, its ray's angle from the axis, and whether the model reaches it.

        OpenCV's own inverse stops at 90 degrees, or reverses the ray.
        """
        centred, (angles, radii) = self._centred(points), _fisheye_curve(_padded(self.distortion, fisheye=True))
        radius = np.linalg.norm(centred, axis=1, keepdims=True)
        return centred / np.maximum(radius, 1e-12), np.interp(radius, radii, angles), radius <= radii[-1]

    @property
    def _matrix(self) -> np.ndarray:
        return np.array([[self.fx, 0, self.cx], [0, self.fy, self.cy], [0, 0, 1]])


@kernel
def _unit_rays(points: np.ndarray) -> np.ndarray:
    rays = np.empty((len(points), 3))
    for index in range(len(points)):
        x, y = points[index, 0], points[index, 1]
        ahead = 1 / math.sqrt(x * x + y * y + 1)
        rays[index, 0], rays[index, 1], rays[index, 2] = x * ahead, y * ahead, ahead
    return rays


def _padded(coefficients: Sequence[float], fisheye: bool) -> tuple[float, ...]:
    """In the shortest form that OpenCV takes, however many zeros the driver added or left out."""
    used = np.trim_zeros([float(each) for each in coefficients], "b")
    counts = _FISHEYE_COUNTS if fisheye else _PINHOLE_COUNTS
    if len(used) > counts[-1]:
        kind = "a fisheye" if fisheye else "a pinhole"
        raise ValueError(f"the lens model of {kind} has at most {counts[-1]} coefficients, not {len(used)}")
    return (*used, *[0.0] * (next(count for count in counts if count >= len(used)) - len(used)))


@functools.lru_cache(maxsize=8)
def _fisheye_curve(coefficients: tuple[float, ...]) -> tuple[np.ndarray, np.ndarray]:
    """Angles, and the distances from the centre at which they are seen, for as long as those grow."""
    radii = _ANGLES * np.polynomial.polynomial.polyval(_ANGLES**2, (1, *coefficients))
    count = np.append(np.diff(radii) <= 0, True).argmax() + 1
    return _ANGLES[:count], radii[:count]
