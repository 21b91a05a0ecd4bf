"""Puts a flight's detections on the map, from the telemetry that comes with its frames."""

from __future__ import annotations

import math
from collections import deque
from dataclasses import replace

import numpy as np

from ...core.calibration import Calibration
from ...core.camera.registration import FEWEST_PAIRS
from ...core.flight.angles import angles_of, from_aviation
from ...core.flight.estimate import NO_GROUND, Estimate
from ...core.flight.estimator import CONFLICT, NO_PLACE, Estimator
from ...core.flight.log import Log
from ...core.flight.model import Start
from ...core.results import Detection, Result
from ...detector import Detector
from ..earth import Earth, Whereabouts
from ..recordings.recording import RecordedFrame
from ..recordings.selection import Selection
from .samples import Sample, focal_of

WORLD_FRAME = "map"  # in a bag of the results
# How far off each source's focal length may be. Video is often cropped from the sensor that a logged one is for.
_FOCAL_ERRORS = {"calibration": 0.01, "option": 0.03, "log": 0.07, "none": 0.3}
_USUAL_FOCAL = 0.75  # in the picture's long side: a drone's wide camera
_DEGREE_M = 111_000
_MISSING = {
    "heading": ("heading", "--heading"),
    "pitch": ("pitch", "--pitch"),
    "focal": ("focal length", "--fov (or --camera-info)"),
    "height": ("height above the ground", "--height"),
}
_REASONS = {
    NO_PLACE: "the telemetry has no position at this time; if it is not in step with the video, give --video-start",
    NO_GROUND: "the camera looks at the horizon or above it; "
    "if the telemetry's angles are the aircraft's, give --mount-pitch",
    CONFLICT: "the telemetry disagrees with the picture: check that it is this video's and in step with it "
    "(--video-start), and that its angles are the camera's (--mount-pitch)",
}


class Flight:
    """Give it every frame of a recording. Its world has x east and y north.

    As a robot's odometry does, that world runs on smoothly. A correction of the camera's pose moves the world over the
    Earth instead, or it would count as the speed of every object.
    """

    def __init__(self, selection: Selection) -> None:
        self._selection, self._log = selection, Log()
        self._earth: Earth | None = None
        self._coming: deque[Sample] = deque()
        self._latest: Sample | None = None  # with the last focal length that was logged
        self._estimator: Estimator | None = None
        self._shift = np.zeros(2)  # of the world over the Earth
        self._lens_kind = "", 0, 0  # where its focal length comes from, and its size
        self._estimate: Estimate | None = None
        self._reason = ""  # why there is none

    def place(self, detector: Detector, frame: RecordedFrame, result: Result) -> tuple[Result, Whereabouts | None]:
        """The detector's last result, with places or the reason for none. Unchanged while there is no telemetry."""
        time_s = frame.offset.time_s if frame.offset else frame.time_ns / 1e9
        self._take(frame.telemetry, time_s)
        if self._latest is None:
            return result, None
        if not result.repeated:  # A picture that is shown again was taken where it first was.
            self._estimate, self._reason = self._estimated(frame, result, time_s)
        logged, estimate, shift = self._log.at(time_s), self._estimate, self._shift
        if result.state.can_see and estimate:
            pose = estimate.world_from_camera
            pose[:2, 3] -= shift
            result = detector.place(result, pose, estimate.ground_z, estimate.calibration, logged.rates[:3].tolist())
            result = replace(result, detections=_with_its_error(result.detections, estimate))
        elif result.state.can_see:
            result = replace(result, pose_reason=self._reason)
        earth = self._earth and replace(self._earth, point=(-float(shift[0]), -float(shift[1]), 0.0))
        camera = (estimate.state if estimate else logged.values)[:2] - shift
        return result, Whereabouts(earth, tuple(camera.tolist()), self._latest.clock_at(time_s))

    def _estimated(self, frame: RecordedFrame, result: Result, time_s: float) -> tuple[Estimate | None, str]:
        try:
            source, lens = self._stated_lens(frame)
        except ValueError as error:
            return None, str(error)
        if self._estimator is None or self._lens_kind != (source, lens.width, lens.height):
            self._estimator = Estimator(self._log, Start(_FOCAL_ERRORS[source], self._given()))
            self._lens_kind = source, lens.width, lens.height
        estimate = self._estimator.step(time_s, result.homography, result.inliers < FEWEST_PAIRS, lens)
        self._shift += self._estimator.correction_m
        return estimate, "" if estimate else _reason(self._estimator.missing)

    def _given(self) -> tuple[float, ...]:
        """The options are for the first frame. A gimbal that is set by its pitch keeps the horizon level."""
        chosen = self._selection
        heading, pitch, height = (
            math.nan if each is None or self._estimator else each
            for each in (chosen.heading, chosen.pitch, chosen.height)
        )
        return math.radians(heading), math.radians(pitch), 0 * pitch, math.log(height)

    def _take(self, samples: tuple[Sample, ...], time_s: float) -> None:
        for sample in samples:
            self._log_sample(sample)
        self._coming.extend(samples)
        while self._coming and (self._latest is None or self._coming[0].time_s <= time_s + 1e-3):
            sample, latest = self._coming.popleft(), self._latest
            if latest and math.isnan(sample.focal):
                sample = sample._replace(focal=latest.focal, short_focal=latest.short_focal)
            self._latest = sample

    def _log_sample(self, sample: Sample) -> None:
        place, (heading, pitch, roll) = [math.nan] * 2, _gimbal_angles(sample, self._selection.mount_pitch)
        if sample.has_place:
            degrees = sample.latitude, sample.longitude
            self._earth = self._earth or Earth(*degrees)
            place = self._earth.points(degrees)[0].tolist()
            heading += 0.0 if math.isnan(heading) else float(self._earth.north_rad(degrees)[0])
        grounds = (sample.ground_m, sample.ranged_m) if self._selection.height is None else (math.nan, math.nan)
        values = *place, sample.altitude_m, heading, pitch, roll, *grounds
        self._log.add(sample.time_s, values, sample.rounding_deg * _DEGREE_M)

    def _stated_lens(self, frame: RecordedFrame) -> tuple[str, Calibration]:
        """Where it comes from, and the lens at the frame's size. Raises ValueError for another camera's calibration."""
        assert self._latest is not None
        height, width = frame.image.shape[:2]
        if frame.calibration:
            return "calibration", frame.calibration.fitted_to(width, height)
        source, focal, short_focal = "log", self._latest.focal, self._latest.short_focal
        if self._selection.fov is not None:
            source, focal, short_focal = "option", focal_of(self._selection.fov), math.nan
        elif math.isnan(focal):
            source, focal, short_focal = "none", _USUAL_FOCAL, math.nan
        long_px = focal * max(width, height)
        focals = long_px, long_px if math.isnan(short_focal) else short_focal * min(width, height)
        fx, fy = focals if width >= height else focals[::-1]
        return source, Calibration(width, height, fx, fy, (width - 1) / 2, (height - 1) / 2)


def _gimbal_angles(sample: Sample, mount_pitch: float | None) -> tuple[float, float, float]:
    if math.isnan(sample.pitch):
        return math.radians(sample.yaw), math.nan, math.radians(sample.roll) if mount_pitch is None else math.nan
    yaw, roll = (0.0 if math.isnan(each) else each for each in (sample.yaw, sample.roll))
    heading, pitch, roll = angles_of(from_aviation((yaw, sample.pitch, roll), (0.0, mount_pitch or 0.0, 0.0)))
    return math.nan if math.isnan(sample.yaw) else heading, pitch, roll


def _reason(missing: tuple[str, ...]) -> str:
    if missing[0] in _REASONS:
        return _REASONS[missing[0]]
    names, options = (_listed(each) for each in zip(*(_MISSING[name] for name in missing), strict=True))
    return f"the drone has not yet travelled and turned enough to show the camera's {names}; give {options}"


def _listed(words: tuple[str, ...]) -> str:
    return " and ".join(filter(None, (", ".join(words[:-1]), words[-1])))


def _with_its_error(detections: tuple[Detection, ...], estimate: Estimate) -> tuple[Detection, ...]:
    if not detections:
        return ()
    added = estimate.covariances(*np.array([(each.centre, each.velocity) for each in detections]).transpose(1, 0, 2))
    covariances = np.array([(each.covariance, each.velocity_covariance) for each in detections])
    covariances[..., :2, :2] += np.stack(added, axis=1)
    return tuple(
        replace(found, covariance=tuple(map(tuple, place)), velocity_covariance=tuple(map(tuple, velocity)))
        for found, (place, velocity) in zip(detections, covariances.tolist(), strict=True)
    )
