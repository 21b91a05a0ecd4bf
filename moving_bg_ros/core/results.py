"""What the detector says about one frame."""

from __future__ import annotations

import functools
import math
from dataclasses import dataclass, field
from enum import Enum

import numpy as np
from numpy.typing import ArrayLike

from .arrays import Mask, Matrix, Table
from .calibration import Calibration
from .given_boxes import SAME_IOU, Belief, checked_boxes
from .ground.obstacles import NO_AREAS, areas_of, points_of
from .ground.view import GroundView
from .overlaps import pair_boxes

Vector = tuple[float, ...]  # x, y, z
UNKNOWN: Vector = (math.nan,) * 3  # One object, so that detections which hold it compare equal.


class State(str, Enum):
    """How far a result can be trusted."""

    WARMING_UP = "warming_up"
    OK = "ok"
    DEGRADED = "degraded"
    LOST = "lost"

    def __str__(self) -> str:
        return str(self.value)

    @property
    def can_see(self) -> bool:
        """Whether an empty result means "nothing moves" rather than "blind"."""
        return self in (State.OK, State.DEGRADED)


@dataclass(frozen=True)
class Detection:
    """One moving object: in input pixels and, given a pose, in the world's metres."""

    xywh: tuple[int, int, int, int]  # left, top, width, height
    id: int  # the same for as long as the object is tracked
    score: float  # 0 to 1; with the judge, the chance that it is real
    velocity: tuple[float, float]  # pixels a second against the background; NaN without usable stamps
    age_s: float = 0.0  # since it was first seen
    position: Vector = UNKNOWN  # the middle of its footprint
    world_velocity: Vector = UNKNOWN  # m/s
    size: Vector = UNKNOWN  # along the world's axes
    covariance: tuple[Vector, ...] = (UNKNOWN,) * 3  # of the position
    velocity_covariance: tuple[Vector, ...] = (UNKNOWN,) * 3

    @property
    def is_placed(self) -> bool:
        return math.isfinite(self.position[0])

    @property
    def speed(self) -> float:
        """Over the ground, in m/s."""
        return math.hypot(*self.world_velocity)

    @property
    def centre(self) -> tuple[float, float]:
        left, top, width, height = self.xywh
        return left + width / 2, top + height / 2


@dataclass(frozen=True, eq=False)
class Result:
    """One frame's outcome. Its arrays are the caller's to keep."""

    state: State
    mask: Mask  # the frame's size; 255 where something moves
    detections: tuple[Detection, ...] = ()
    homography: Matrix | None = None  # previous frame to this one, input pixels
    reason: str = ""  # why the state is not plain `ok`, in words for a log
    inliers: int = 0  # tracked corners that agree with the homography
    fit_error_px: float = math.nan  # their median distance from it, input pixels
    repeated: bool = False  # the frame equals the last one, so this is that frame's outcome again
    ground: GroundView | None = None  # None unless the frame had a usable pose
    pose_reason: str = ""  # why the pose that was given is not used
    depth_reason: str = ""  # and why the depth is not
    belief: Belief | None = None  # what `motion_of` reads
    standing: Table = field(default_factory=NO_AREAS.copy)  # the areas of the movers that have stopped
    calibration: Calibration | None = None  # the lens in force, at the frame's size and zoom

    @functools.cached_property
    def obstacles(self) -> Table | None:
        """N x 3 points in the world, over all that a robot must keep off. None unless an empty cloud means "clear"."""
        if self.ground is None:
            return None
        points = points_of(np.concatenate([self.standing, *areas_of(self.detections, self.ground)]))
        return points if len(points) or self.state is State.OK else None

    def motion_of(self, boxes: ArrayLike) -> np.ndarray:
        """For N x 4 boxes (left, top, width, height), the chance that each holds a mover; NaN where blind."""
        given = checked_boxes(boxes, self.mask.shape)
        return np.array([self.belief.chance(*box) if self.belief else math.nan for box in given.tolist()])

    def detections_of(self, boxes: ArrayLike) -> list[Detection | None]:
        """For each such box, the detection that is the same object, or None. No detection is given twice."""
        rows, overlaps = pair_boxes(checked_boxes(boxes, self.mask.shape), [each.xywh for each in self.detections])
        return [self.detections[row] if iou >= SAME_IOU else None for row, iou in zip(rows, overlaps, strict=True)]

    def places_of(self, boxes: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        """For each such box, moving or not, its position and that one's covariance; NaN where unknown."""
        given = checked_boxes(boxes, self.mask.shape)
        positions, covariances = np.full((len(given), 3), np.nan), np.full((len(given), 3, 3), np.nan)
        if self.ground:
            positions, covariances = self.ground.places(given)
            for row, ours in enumerate(self.detections_of(given)):
                if ours and ours.is_placed:
                    positions[row], covariances[row] = ours.position, ours.covariance
        return positions, covariances
