"""One run: film, detect, ask the monitor, and drive, frame by frame in simulated time."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, field

import cv2
import numpy as np

from moving_bg_ros import Detector, Result
from training.simulator.chance import Chance
from training.simulator.depth_camera import DepthCamera
from training.simulator.filming import LabelledFrame, exposed

from .scenes import FPS, ROBOT_RADIUS_M, WALKER_RADIUS_M, WARM_UP_S, Case, Robot, scene

# From the robot, and the result for a frame with its stamp: the speed that it may drive at.
Monitor = Callable[[Robot, Result, float], float]

SEEN_FOR_S = 1.0
MARKED_WITHIN_M, MARKED_UP_TO_M = 0.2, 6.0
_STANDING = 0.02  # m/s
_IN_VIEW = 0.25  # of a walker's width times the height that the picture could show


@dataclass
class Outcome:
    case: Case
    nearest_m: float = math.inf  # the least gap, while driving, to a walker who had been in view for SEEN_FOR_S
    was_seen: bool = False
    speed_share: float = 1.0
    marks: list[tuple[bool, bool]] = field(default_factory=list)  # see `_marks`; for each frame with a walker near


def drive(case: Case, monitor: Monitor | None, trace: bool = False) -> Outcome:
    """A result takes one frame to reach the monitor. Without a monitor the robot never slows down."""
    shoot, robot, believed, frames = scene(case)
    detector, depth_camera, outcome = Detector(), DepthCamera(Chance(case.seed)), Outcome(case)
    detector.calibration = believed.calibration()
    route, in_view_s, speeds, last = shoot.world.things[-1].route, 0.0, [], None
    for frame in exposed(shoot, frames, FPS):
        t, pose = frame.stamp, believed.pose(frame.stamp)
        result = detector.process(frame.image, t, pose, depth=depth_camera.measure(frame) if case.has_depth else None)
        command = monitor(robot, *last) if monitor and last else robot.cruise
        last, counts = (result, t), t >= WARM_UP_S
        if case.walker:
            offset = (route.place(t) - robot.place(t))[:2]
            gap_m = float(np.hypot(*offset)) - ROBOT_RADIUS_M - WALKER_RADIUS_M
            shown = _shown(frame, shoot.camera.matrix(t), shoot.world.things[-1].body.size[2])
            in_view_s += (len(shown) > 0) / FPS
            outcome.was_seen = in_view_s >= SEEN_FOR_S
            if counts and outcome.was_seen and robot.speed > _STANDING:
                outcome.nearest_m = min(outcome.nearest_m, gap_m)
            marks = _marks(result, shown, frame.places[-1, :2], pose[:2, 3]) if len(shown) else None
            if counts and marks and np.hypot(*offset) <= MARKED_UP_TO_M:
                outcome.marks.append(marks)
            if trace:
                print(f"{t:5.2f} s {robot.speed:.2f} m/s, walker at {offset.round(2)}, {marks}, {_told(result, robot)}")
            if gap_m <= 0 or offset[0] < -1:
                break
        elif trace:
            print(f"{t:5.2f} s {robot.speed:.2f} m/s, {_told(result, robot)}")
        robot.drive(command if counts else robot.cruise, 1 / FPS)
        speeds += [robot.speed] * counts
    outcome.speed_share = float(np.mean(speeds)) / robot.cruise
    return outcome


def _shown(frame: LabelledFrame, matrix: np.ndarray, height_m: float) -> np.ndarray:
    """The x and y of the walker's visible surface. Empty if too little of it is in view."""
    covered = frame.share(np.arange(len(frame.places)) == len(frame.places) - 1)
    rows, columns = np.nonzero(cv2.erode(covered, np.ones((2, 2), np.uint8), anchor=(0, 0)) == 255)
    depth = frame.depth[rows, columns]
    pixels_a_metre = matrix[0, 0] / np.median(depth) if len(depth) else math.inf
    whole = 2 * WALKER_RADIUS_M * pixels_a_metre * min(height_m * pixels_a_metre, len(covered))
    if covered.sum() / 255 < _IN_VIEW * whole:
        return np.empty((0, 2))
    rays = np.c_[columns, rows, np.ones(len(rows))] @ np.linalg.inv(matrix).T
    return ((rays * depth[:, None]) @ frame.pose[:3, :3].T + frame.pose[:3, 3])[:, :2]


def _marks(result: Result, shown: np.ndarray, middle: np.ndarray, camera: np.ndarray) -> tuple[bool, bool]:
    """Whether a point is at the walker; and whether, too, the nearest point in that direction is.

    A walker reaches from the nearest limb to the body's middle.
    """
    if result.obstacles is None:
        return False, False
    distance_m = float(np.hypot(*(middle - camera)))
    way = (middle - camera) / distance_m
    along, aside = ((result.obstacles[:, :2] - camera) @ axis for axis in (way, (-way[1], way[0])))
    along = along[(np.abs(aside) <= WALKER_RADIUS_M + MARKED_WITHIN_M) & (along > 0)]
    front_m = min(float(((shown - camera) @ way).min()), distance_m)
    is_marked = bool(((along >= front_m - MARKED_WITHIN_M) & (along <= distance_m + MARKED_WITHIN_M)).any())
    return is_marked, is_marked and bool(along.min() >= front_m - MARKED_WITHIN_M)


def _told(result: Result, robot: Robot) -> str:
    points = result.obstacles
    if points is None:
        cloud = "no cloud"
    elif len(points):
        offsets = points[:, :2] - (robot.x, robot.y)
        cloud = f"nearest point {offsets[np.hypot(*offsets.T).argmin()].round(2)}"
    else:
        cloud = "clear"
    reasons = " ".join(filter(None, (result.reason, result.pose_reason, result.depth_reason)))
    return f"{cloud}, {result.state}, boxes {[each.xywh for each in result.detections]} {reasons}"
