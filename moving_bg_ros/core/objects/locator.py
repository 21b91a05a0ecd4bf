"""Gives detections their places on the ground, in the frames whose pose can be trusted."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from ...calibration import Calibration
from ...ground import Footprints, GroundView
from ...results import Detection
from ..camera.pose import Pose
from ..camera.pose_check import NOT_OPTICAL, PoseCheck
from ..camera.registration import CameraMotion
from ..frame.feed import Feed
from .world_tracks import WorldTracks

VAGUEST_M_S = 3.0  # A velocity with a larger deviation is not given.
FLOW_ERROR_PX_S = 4.0  # of a track's velocity in the picture, at the working size, ...
FLOW_ERROR = 0.15  # ... plus this share of it
FAR_ABOVE = 4.0  # times an object's height; from there on, its pixels move much as its footprint does
_SKYWARD = math.sin(math.radians(70))
_MOMENT_S = 0.02


class Locator:
    def __init__(self) -> None:
        self._check, self._tracks = PoseCheck(), WorldTracks()
        self._time_s = 0.0

    def restart(self) -> None:
        """The next frame does not follow the last."""
        self._check.restart()
        self._tracks.forget()

    def down(self, pose: Pose | None) -> np.ndarray | None:
        """Gravity's direction in the optical frame, if poses have agreed with the picture so far."""
        if pose is None or self._check.doubt or not np.isfinite(pose.world_from_camera).all():
            return None
        return -pose.rotation[2] if pose.rotation[2, 2] <= _SKYWARD else None

    def view(
        self, pose: Pose | None, calibration: Calibration | None, camera: CameraMotion, feed: Feed, step_s: float
    ) -> tuple[GroundView | None, str]:
        """For every frame: its view of the ground, or else why its pose gives none."""
        self._time_s += step_s
        if calibration is None:
            self.restart()
            return None, "places need the camera's calibration" if pose else ""
        finite = pose if pose and np.isfinite(pose.world_from_camera).all() else None
        self._check.update(finite, camera, calibration.scaled_to(*feed.frame.shape[::-1]), step_s)
        if pose is None:
            return None, ""
        if finite is None:
            return None, "the pose holds NaN or infinity"
        if doubt := self._doubt(pose):
            self._tracks.forget()
            return None, doubt
        lens = calibration.scaled_to(*feed.scaling.input_shape[::-1])
        return GroundView(lens, *pose, feed.scaling.factor, feed.ignored.allowed), ""

    def place(self, view: GroundView, detections: tuple[Detection, ...], timed: bool) -> tuple[Detection, ...]:
        if not detections:
            return detections
        prints = view.footprints(np.array([each.xywh for each in detections], float))
        rows = np.flatnonzero(np.isfinite(prints.position).all(axis=1))
        prints, chosen = Footprints(*(each[rows] for each in prints)), [detections[row] for row in rows]
        flow, flow_noise = self._flow(view, chosen, prints)
        measured, ids = np.c_[prints.position, flow], [each.id for each in chosen]
        state, covariance = self._tracks.update(self._time_s, ids, measured, prints.scatter, flow_noise)
        of_place = view.covariances(covariance[:, :2, :2] + prints.bias).tolist()
        of_velocity = np.zeros((len(rows), 3, 3))
        of_velocity[:, :2, :2] = covariance[:, 2:, 2:] + self._scale_error(view, state, prints)
        known = timed & (np.linalg.eigvalsh(covariance[:, 2:, 2:])[:, -1] < VAGUEST_M_S**2)

        placed = list(detections)
        for index, (row, (x, y, along_x, along_y)) in enumerate(zip(rows, state.tolist(), strict=True)):
            size, spread = tuple(prints.size[index].tolist()), tuple(map(tuple, of_place[index]))
            placed[row] = replace(placed[row], position=(x, y, view.ground_z), size=size, covariance=spread)
            if known[index]:
                spread = tuple(map(tuple, of_velocity[index].tolist()))
                placed[row] = replace(placed[row], world_velocity=(along_x, along_y, 0.0), velocity_covariance=spread)
        return tuple(placed)

    def _doubt(self, pose: Pose) -> str:
        if self._check.doubt:
            return self._check.doubt
        if math.isnan(pose.ground_z):
            return "the ground's height is unknown"
        if pose.place[2] <= pose.ground_z:
            return "the pose puts the camera at or under the ground: check the ground's height, and that z is up"
        # A level camera's body frame has z up, which shows even at rest.
        return f"the camera would look at the sky: {NOT_OPTICAL}" if pose.rotation[2, 2] > _SKYWARD else ""

    def _flow(self, view: GroundView, found: list[Detection], prints: Footprints) -> tuple[np.ndarray, np.ndarray]:
        """Velocities from how the objects slide over the ground in the picture, which no pose's noise enters."""
        centres = np.reshape([each.centre for each in found], (-1, 2))
        slides = np.reshape([each.velocity for each in found], (-1, 2))
        steps = [(0, 0), _MOMENT_S * np.nan_to_num(slides), (1, 0), (0, 1)]
        here, soon, *beside = view.on_ground(np.array([centres + step for step in steps])).reshape(4, -1, 2)
        velocity, lift = (soon - here) / _MOMENT_S, prints.size[:, 2] / view.height_m
        metres_by_pixel = np.stack([each - here for each in beside], axis=2)
        error_px_s = FLOW_ERROR_PX_S * view.factor + FLOW_ERROR * np.linalg.norm(slides, axis=1)
        # At the frame's edge, and without texture, pixels cannot be matched, and seem to rest.
        matched = prints.whole & (np.linalg.norm(slides, axis=1) > error_px_s)
        velocity[~(matched & (lift < 1 / FAR_ABOVE) & np.isfinite(metres_by_pixel).all(axis=(1, 2)))] = np.nan
        parallax = lift * np.linalg.norm(velocity - self._check.velocity[:2], axis=1)
        noise = metres_by_pixel @ metres_by_pixel.transpose(0, 2, 1) * error_px_s[:, None, None] ** 2
        return velocity, noise + np.eye(2) * parallax[:, None, None] ** 2

    def _scale_error(self, view: GroundView, state: np.ndarray, prints: Footprints) -> np.ndarray:
        """A range that is off by some share puts the velocity against the camera off by the same."""
        squared_range = ((state[:, :2] - view.world_from_camera[:2, 3]) ** 2).sum(axis=1) + view.height_m**2
        share = np.trace(prints.bias, axis1=1, axis2=2) / squared_range
        relative = state[:, 2:] - self._check.velocity[:2]
        return np.eye(2) * (share * (relative**2).sum(axis=1))[:, None, None]
