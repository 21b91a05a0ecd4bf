"""The detector: takes frames as they come, runs the pipeline on them, and restarts it when the video breaks."""

from __future__ import annotations

import copy
from collections.abc import Callable
from dataclasses import replace

import cv2
import numpy as np
from numpy.typing import ArrayLike

from .core.arrays import Image
from .core.background.codebook import Codebook
from .core.background.gaussian import Gaussian
from .core.background.gmm import Gmm
from .core.background.model import BackgroundModel
from .core.background.vibe import Vibe
from .core.calibration import Calibration
from .core.camera.pose import checked_pose
from .core.camera.registration import Registration
from .core.clock import Clock, Tick
from .core.close.layers import WEIGHTS_FILE as CLOSE_WEIGHTS
from .core.close.look import Looker
from .core.close.stage import CloseLook
from .core.compiled import Workers
from .core.depth.image import Depth, checked_depth
from .core.frame.feed import Feed
from .core.frame.ignored import read_ignore_mask
from .core.judge.layers import WEIGHTS_FILE as JUDGE_WEIGHTS
from .core.judge.stage import Judge
from .core.limits import checked_frame
from .core.network.layers import shipped_weights
from .core.pipeline import Given, JudgedPipeline, LostError, Pipeline, PublishedPipeline
from .core.rehearsal import CAMERA, rehearsal
from .core.reporting import Report, detections_of
from .core.results import Result, State
from .core.settings import Settings
from .core.stopwatch import Stopwatch
from .core.world.world import World

MODELS: dict[str, Callable[[Image, Settings, Workers], BackgroundModel]] = {
    "gaussian": Gaussian,
    "codebook": Codebook,
    "vibe": Vibe,
    "gmm": Gmm,
}
LONGEST_WARM_UP = 5  # frames, repeats included
FROZEN = "the camera is frozen: its picture does not change (for a simulator, set frozen_after_s to 0)"


class Detector:
    """Finds what moves in one camera's video. Use one detector for each camera, from one thread at a time."""

    def __init__(self, preset: str = "default", **settings: object) -> None:
        """Raises SettingError, which names the setting, for one that is unknown or out of range."""
        self.settings = Settings.resolve(preset=preset, **settings)
        self.calibration: Calibration | None = None
        self.stage_seconds: dict[str, float] = {}  # of the last frame
        self._ignore_mask = read_ignore_mask(self.settings.ignore_mask) if self.settings.ignore_mask else None
        self._workers = Workers(self.settings.threads)
        self.reset()

    def reset(self) -> None:
        """Forget the video so far. Ids start from 1 again."""
        self._clock = Clock()
        self._feed: Feed | None = None
        self._pipeline: Pipeline | None = None
        self._world = World()
        self._report = Report(State.WARMING_UP)
        self._next_id, self._frames_since_start, self._repeated_s = 1, 0, 0.0

    def process(
        self,
        frame: Image,
        stamp: float | None = None,
        pose: ArrayLike | None = None,
        ground_z: float = 0.0,
        depth: np.ndarray | None = None,
        *,
        pose_stamp: float | None = None,
    ) -> Result:
        """Look at the next frame: uint8, BGR or grey. `stamp` is in seconds.

        `pose` is 4x4, from the optical frame to a world whose z is up, and in which the ground is level at `ground_z`.
        `pose_stamp` is when it was measured, if that was before the frame.
        `depth` is aligned with the frame, at any size: uint16 millimetres or float metres, 0 or NaN where unknown.
        Raises FrameError for a frame, pose or depth that cannot be used, and then goes on as if none had come.
        """
        watch = Stopwatch()
        given = None if pose is None else checked_pose(pose, ground_z, stamp, pose_stamp)
        image = checked_frame(frame)
        ranges = None if depth is None else checked_depth(depth, *image.shape[:2])
        tick = self._clock.tick(stamp)
        if self._feed is None or self._feed.input_shape != image.shape:
            tick = replace(tick, broken_by="the frame's size or channels changed") if self._feed else tick
            self._feed, self._pipeline = Feed(image.shape, self.settings, self._ignore_mask, self._workers), None
        is_fresh = self._feed.take(image, tick.step_s, bool(tick.broken_by) or self._takes_repeats(self._feed))
        self._world.begin(self._feed, tick, self.calibration, given)
        watch.lap("shrink")
        self._frames_since_start += 1
        if self._feed.freeze.is_frozen:
            self._pipeline, self._report = None, Report(State.LOST, FROZEN, repeated=not is_fresh)
        else:
            self._report = self._detect(self._feed, image, ranges, tick, watch) if is_fresh else self._repeat(tick)
        result = self._world.finish(self._report.as_result(self._feed), self._feed)
        watch.lap("result")
        self.stage_seconds = watch.seconds
        return result

    def place(
        self, result: Result, pose: ArrayLike, ground_z: float, calibration: Calibration, velocity: list[float]
    ) -> Result:
        """The last frame's result in metres, by a pose that was fitted to that very frame, and so is not checked.

        `calibration` is at the frame's size, and `velocity` is the camera's.
        """
        return self._world.place_unchecked(result, checked_pose(pose, ground_z), calibration, velocity)

    def background(self) -> Image | None:
        """The scene without its movers, as the last frame saw it; None while there is no model."""
        if self._pipeline is None or self._feed is None:
            return None
        return cv2.resize(self._pipeline.model.image(), self._feed.scaling.input_shape[::-1])

    def compile(self) -> None:
        """Compile the kernels, or load them from the cache, now rather than during the first frames."""
        spare = copy.copy(self)
        spare._workers = Workers(1)
        spare.settings, spare.calibration, spare._ignore_mask = replace(self.settings, working_pixels=0), CAMERA, None
        spare.reset()
        for frame, pose, depth in rehearsal():
            World.rehearse(frame, spare.process(frame, pose=pose, depth=depth))
            spare.background()

    def _detect(self, feed: Feed, image: Image, depth: Depth | None, tick: Tick, watch: Stopwatch) -> Report:
        world, step_s, self._repeated_s = self._world, tick.step_s + self._repeated_s, 0.0
        depth = self._usable(depth, feed, step_s)
        if feed.is_blank():
            self._pipeline = None
            return Report(State.LOST, "the picture is all black or all white")
        if self._pipeline is None or tick.broken_by:
            self._restart(feed, image)
            return Report(State.WARMING_UP, tick.broken_by or "starting")
        try:
            sighting = self._pipeline.advance(Given(image, step_s, world.lens, world.down, depth), watch)
        except LostError as error:
            world.bridge(feed)
            self._restart(feed, image)
            return Report(State.LOST, str(error))
        self._next_id = self._pipeline.tracker.next_id
        ground = world.view(sighting.camera, sighting.frame_from_previous, depth, feed, step_s)
        if not self._pipeline.could_report and self._frames_since_start <= LONGEST_WARM_UP:
            return Report(State.WARMING_UP, "starting", sighting)
        detections = detections_of(sighting.objects, tick.measured, world.placer, ground)
        return Report(State.DEGRADED if sighting.doubt else State.OK, sighting.doubt, sighting, detections, ground)

    def _usable(self, depth: Depth | None, feed: Feed, step_s: float) -> Depth | None:
        return self._world.usable(depth, feed, step_s)

    def _takes_repeats(self, feed: Feed) -> bool:
        """A simulator's may be all there is; and so may those of a still scene, between its encoder's key frames."""
        is_starting = not (self._pipeline and self._pipeline.could_report)
        return not self.settings.frozen_after_s or (is_starting and feed.freeze.key_interval_s > 0)

    def _repeat(self, tick: Tick) -> Report:
        self._repeated_s += tick.step_s
        if self._report.state is State.WARMING_UP and self._frames_since_start > LONGEST_WARM_UP:
            return Report(State.DEGRADED, "the frames repeat", repeated=True)
        return replace(self._report, repeated=True)

    def _restart(self, feed: Feed, image: Image) -> None:
        parts = feed, self.settings, self._new_registration(), self._new_model(feed.frame.pixels), self._next_id
        if self.settings.motion_check:
            networks = self._new_judge(*feed.frame.shape), self._new_close_look(feed, image)
            self._pipeline = JudgedPipeline(*parts, *networks, self._workers)
        else:
            self._pipeline = PublishedPipeline(*parts)
        self._frames_since_start, feed.is_key = 1, True
        self._world.restart()

    def _new_judge(self, height: int, width: int) -> Judge:
        return Judge(height, width, shipped_weights(JUDGE_WEIGHTS), self._workers)

    def _new_close_look(self, feed: Feed, first_frame: Image) -> CloseLook:
        return CloseLook(feed, first_frame, Looker(shipped_weights(CLOSE_WEIGHTS)), self._workers)

    def _new_registration(self) -> Registration:
        return Registration(self.settings)

    def _new_model(self, first_frame: Image) -> BackgroundModel:
        return MODELS[self.settings.model](first_frame, self.settings, self._workers)
