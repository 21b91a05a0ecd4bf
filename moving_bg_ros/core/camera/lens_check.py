"""Holds the focal length against the picture and the poses: follows a zoom, and doubts a lens of the wrong scale.

It adds up a few seconds' motion of the picture's middle, and of level ground by the poses, whose noise cancels in the
sums. Near a floor, the picture's motion need not be the ground's, so there only a camera that stands still is judged.
"""

from __future__ import annotations

import math
from collections import deque

import cv2
import numpy as np

from ..arrays import Image, Matrix, Table
from ..calibration import Calibration
from ..compiled import inline, kernel
from ..compiled.vectors import Vector3, dot, origin, plus, rotated, vector
from ..frame.resampling import resampled
from . import homography
from .pose import Pose
from .projection import projected
from .registration import FEWEST_PAIRS, CameraMotion

WINDOW_S, ZOOMING_S = 3.0, 0.5  # of the sums; and of each, while it zooms
HIGH_M = 4.0  # From here up, the picture is taken to show the ground, ...
LEAST_DIP = math.sin(math.radians(6))  # ... if its middle is this far under the horizon.
STILL_M = 0.01  # by which the pose of a camera that stands still may wander
SLOPE_RAD = math.radians(2)  # of real ground
LEAST_ZOOM, GOING_ON, UNZOOMED = 0.03, 0.01, 0.05  # logarithms: that begins one; that continues it; that is none
DRIFT_M = 0.7  # of a GPS or a barometer, in that time
SHARE = 0.3  # of the motion, by which ground that is higher or lower may move otherwise
NOISE_RAD, LAG_S = math.radians(1.7), 0.15  # of the poses
TRACKING_PX = 0.2
MOST_AT_ONCE, ALIKE = 6.0, 0.7  # a zoom across a cut; and the correlation that shows it

SCALE = (
    "the picture moves {ratio:.1f} times as far as the pose says: "
    "check the calibration's focal length, and the ground's height"
)
TURNED = (
    "the picture moves {degrees:.0f} degrees off the way that the pose says: "
    "check the heading, the camera's mounting, and that the image is turned as in its calibration"
)
LAGGING = "the picture zooms, and the calibration does not keep up with it"

# What a step adds to the sums. Growths are logarithms, and shifts are x and y in radians. The first two of each are
# what is left without the pose's turn.
_GROWTH, _GROUND_GROWTH, _SLACK, _SHIFT, _GROUND_SHIFT, _TURN, _SECONDS, _RATE, _COLUMNS = 0, 1, 2, 3, 5, 7, 9, 10, 11
_CROSS = np.array([(-1, 0), (1, 0), (0, -1), (0, 1)]) * 0.2  # of the picture's shorter side
_THUMBNAIL_PX, _SEARCH_PX = 48, 4


class LensCheck:
    def __init__(self) -> None:
        self.doubt = ""
        self._zoom = self._growth = 0.0  # logarithms: what is settled, and what the sums add while it zooms
        self._focal, self._since_told_s = math.nan, math.inf  # since the calibration's focal length last changed
        self._is_high, self._rest = False, np.zeros(3)
        self.restart()

    @property
    def zoom(self) -> float:
        """The true focal length, over the calibration's."""
        total = self._zoom + self._growth
        return math.exp(total) if self._zooms or abs(total) > UNZOOMED else 1.0

    @property
    def was_just_told(self) -> bool:
        """Whether the calibration's focal length has changed in this frame."""
        return self._since_told_s == 0

    def restart(self) -> None:
        """The next frame does not follow the last."""
        self._last: Pose | None = None
        self._last_from_frame, self._gap_s = np.eye(3), 0.0
        self._settle(zooms=False)

    def bridge(self, before: Image, now: Image) -> None:
        """Across a cut, which may be a zoom that was too sudden to track."""
        if self._is_high and self._since_told_s > WINDOW_S:
            (closer, growth), (wider, shrinking) = _magnification(before, now), _magnification(now, before)
            if max(closer, wider) > ALIKE:
                self._zoom += growth if closer > wider else -shrinking

    def update(
        self, pose: Pose | None, camera: CameraMotion, frame_from_previous: Matrix, is_key: bool, lens: Calibration,
        step_s: float,
    ) -> None:  # fmt: skip
        """For every frame. `lens` is the calibration as it was given, at the working size."""
        self._since_told_s, self._gap_s = self._since_told_s + step_s, self._gap_s + step_s
        if not math.isclose(focal := lens.fx / lens.width, self._focal, rel_tol=1e-3):
            self.restart()
            self._since_told_s = math.inf if math.isnan(self._focal) else 0.0
            self.doubt, self._zoom, self._focal = "", 0.0, focal
        elif self.doubt == LAGGING and self._since_told_s > WINDOW_S:
            self.doubt = ""
        self._last_from_frame = self._last_from_frame @ cv2.invert(frame_from_previous)[1]
        if pose is None:
            return
        last, self._is_high = self._last, pose.height_m > HIGH_M
        has_moved = last is not None and math.dist(pose.place, self._rest) > STILL_M
        self._rest = pose.place if has_moved or last is None else self._rest
        if has_moved and not self._is_high:
            # A robot stops for what comes close. Only a whole window at rest tells that from a zoom.
            self._settle(zooms=False)
            self._add(np.eye(_COLUMNS)[_SLACK] + self._gap_s * np.eye(_COLUMNS)[_SECONDS])
        elif last and self._gap_s < WINDOW_S and camera.agreement.inliers >= FEWEST_PAIRS:
            self._add(self._step(last, pose, camera if is_key else None, lens.zoomed(self.zoom)))
            self._judge(pose)
        elif self._steps:
            self._settle(zooms=False)
        self._last, self._last_from_frame, self._gap_s = pose, np.eye(3), 0.0

    def _settle(self, zooms: bool) -> None:
        self._zoom, self._growth, self._zooms = self._zoom + self._growth, 0.0, zooms
        self._steps: deque[list[float]] = deque()
        self._sums = np.zeros(_COLUMNS)

    def _step(self, last: Pose, pose: Pose, camera: CameraMotion | None, lens: Calibration) -> np.ndarray:
        pixels = _CROSS * min(lens.width, lens.height) + (lens.cx, lens.cy)
        step = _motion(last, pose, lens.bearings(np.vstack([projected(self._last_from_frame, pixels), pixels])))
        step[_SECONDS], step[_RATE] = self._gap_s, step[_RATE] / self._gap_s
        if camera:  # What is not flat fits no homography; nor does a thing that comes close, until it fills the view.
            error_px, weight = camera.agreement.parallax_px, 0.4  # Much of it is noise, which does not add up.
            if not self._is_high:
                errors = homography.errors_px(camera.previous_from_frame, camera.corners, camera.matches)
                error_px, weight = float(np.sort(errors)[len(errors) * 9 // 10]), 4.0
            step[_SLACK] += weight * max(error_px - TRACKING_PX, 0) / lens.fx
        return step

    def _add(self, step: np.ndarray) -> None:
        if math.isfinite(step.sum()):
            self._steps.append(step.tolist())
            self._sums += step
        while self._sums[_SECONDS] > WINDOW_S:
            self._sums -= self._steps.popleft()

    def _judge(self, pose: Pose) -> None:
        sums = self._sums.tolist()
        shift, ground, turn = (complex(*sums[first : first + 2]) for first in (_SHIFT, _GROUND_SHIFT, _TURN))
        per_metre = 1 / pose.height_m if self._is_high else 0.0
        noise_rad = NOISE_RAD + DRIFT_M * per_metre
        # Ground that is nearer than it should be both slides and grows faster.
        nearness = 1 + ((shift - ground) * ground.conjugate()).real / (abs(ground) ** 2 + noise_rad**2)
        expected = nearness * sums[_GROUND_GROWTH]
        growth, slack = sums[_GROWTH] - expected, SHARE * abs(expected) + 0.1 * abs(turn) + 1.5 * sums[_SLACK]
        if self._zooms:
            self._growth = growth
            if sums[_SECONDS] >= ZOOMING_S:
                self._growth *= abs(growth) > slack / 2
                self._settle(zooms=abs(growth) > GOING_ON + slack)
        elif abs(growth) <= LEAST_ZOOM + DRIFT_M * per_metre + slack:
            if self._is_high and self.doubt != LAGGING:
                motion_rad = min(abs(ground), abs(shift)) + abs(turn)
                self._judge_scale(shift + turn, ground + turn, motion_rad, noise_rad + sums[_SLACK])
        elif self._since_told_s < WINDOW_S:
            self.doubt = LAGGING
        else:
            self._growth = growth
            self._settle(zooms=True)

    def _judge_scale(self, seen: complex, expected: complex, motion_rad: float, noise_rad: float) -> None:
        miss_rad, allowed_rad = abs(seen - expected), math.hypot(SHARE * motion_rad, noise_rad)
        if miss_rad > allowed_rad and miss_rad > allowed_rad + LAG_S * max(each[_RATE] for each in self._steps):
            ratio = seen / (expected + 1e-9)
            degrees = abs(math.degrees(math.atan2(ratio.imag, ratio.real)))
            if min(abs(seen), abs(expected)) < noise_rad:  # One of them stands still, which is no fault of the lens.
                return
            if degrees > 15:
                self.doubt = TURNED.format(degrees=degrees)
            elif self.zoom != 1:  # The zoom was followed badly.
                self._zoom += math.log(abs(ratio))
                self._settle(zooms=False)
            else:
                self.doubt = SCALE.format(ratio=abs(ratio))
        elif motion_rad > 2 * noise_rad and miss_rad < SHARE / 2 * motion_rad:
            self.doubt = ""


@kernel
def _motion(before: Pose, now: Pose, rays: Table) -> np.ndarray:
    """`rays` are those to the four ends of a cross in the earlier frame, and then in this one."""
    travel, height_m = plus(origin(now.world_from_camera), -1.0, origin(before.world_from_camera)), _height_m(now)
    crosses = np.empty((4, 4, 2))  # as it was seen; by the turn alone; on level ground; and as it is seen now
    for end in range(4):
        ray = rotated(now.world_from_camera, rays[4 + end])
        _put(crosses[0, end], vector(rays[end]))
        _put(crosses[1, end], _in_camera(before.world_from_camera, ray))
        _put(crosses[2, end], _in_camera(before.world_from_camera, plus(ray, max(-ray[2], 0.0) / height_m, travel)))
        _put(crosses[3, end], vector(rays[4 + end]))
    step, dip = np.zeros(_COLUMNS), -now.world_from_camera[2, 2]
    step[_GROWTH], step[_GROUND_GROWTH] = _size(crosses[1]) - _size(crosses[0]), _size(crosses[1]) - _size(crosses[2])
    for axis in range(2):
        for end in range(4):
            step[_SHIFT + axis] += (crosses[1, end, axis] - crosses[0, end, axis]) / 4
            step[_GROUND_SHIFT + axis] += (crosses[1, end, axis] - crosses[2, end, axis]) / 4
            step[_TURN + axis] += (crosses[3, end, axis] - crosses[1, end, axis]) / 4
    step[_RATE] = math.hypot(step[_SHIFT] + step[_TURN], step[_SHIFT + 1] + step[_TURN + 1])
    sloping = math.hypot(step[_GROUND_SHIFT], step[_GROUND_SHIFT + 1]) * SLOPE_RAD / max(dip, LEAST_DIP)
    step[_SLACK] = sloping if dip > LEAST_DIP else math.sqrt(dot(travel, travel)) / height_m
    return step


@inline
def _height_m(pose: Pose) -> float:
    height_m = pose.world_from_camera[2, 3] - pose.ground_z
    return height_m if height_m > 0 else math.inf


@inline
def _in_camera(world_from_camera: Matrix, ray: Vector3) -> Vector3:
    axes = world_from_camera.T
    return dot(vector(axes[0]), ray), dot(vector(axes[1]), ray), dot(vector(axes[2]), ray)


@inline
def _put(point: np.ndarray, ray: Vector3) -> None:
    point[0], point[1] = ray[0] / ray[2], ray[1] / ray[2]


@inline
def _size(cross: Table) -> float:
    """A logarithm."""
    across_x, across_y = cross[1, 0] - cross[0, 0], cross[1, 1] - cross[0, 1]
    return math.log(abs(across_x * (cross[3, 1] - cross[2, 1]) - across_y * (cross[3, 0] - cross[2, 0]))) / 2


def _magnification(wide: np.ndarray, close: np.ndarray) -> tuple[float, float]:
    """How well `close` correlates with some middle part of `wide`, and the logarithm of that part's magnification."""
    wide, close = (each[..., each.shape[2] // 2].astype(np.float32) for each in (wide, close))
    step = max(wide.shape) / (_THUMBNAIL_PX + 2 * _SEARCH_PX)
    rows, columns = (max(int(side / step) - 2 * _SEARCH_PX, 2) for side in wide.shape)
    template, best = _details(cv2.GaussianBlur(close, (0, 0), step / 2), step, rows, columns), (0.0, 0.0)
    for growths in np.array_split(np.linspace(0, math.log(MOST_AT_ONCE), 60), 4):
        smooth = cv2.GaussianBlur(wide, (0, 0), step / 2 / math.exp(growths.mean()))
        for growth in growths.tolist():
            part = _details(smooth, step / math.exp(growth), rows + 2 * _SEARCH_PX, columns + 2 * _SEARCH_PX)
            best = max(best, (float(cv2.matchTemplate(part, template, cv2.TM_CCOEFF_NORMED).max()), growth))
    return best if template.std() > 0.5 else (0.0, 0.0)


def _details(image: np.ndarray, step: float, rows: int, columns: int) -> np.ndarray:
    """Of its middle."""
    part = resampled(
        image, (image.shape[1] - step * columns) / 2, (len(image) - step * rows) / 2, step, (rows, columns)
    )
    return part - cv2.blur(part, (7, 7))
