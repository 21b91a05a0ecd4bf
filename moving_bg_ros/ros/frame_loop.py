"""Decodes, detects and publishes, on a thread of its own, so that the node answers however long a frame takes."""

from __future__ import annotations

import math
import threading
import time
import traceback
from collections.abc import Mapping
from typing import Any

from rclpy.node import Node

from ..core.clock import ASSUMED_STEP_S
from ..core.limits import FrameError
from ..core.results import State
from ..detector import Detector
from ..io.images import ImageDecoder
from ..io.messages import FrameStats, seconds
from ..io.tf_poses import NO_POSE, FoundPose, process_with
from .backlog import Backlog
from .boxes_input import BoxesInput
from .camera_input import CameraInput
from .health import Health
from .outputs import Outputs
from .tf_input import TfInput
from .throttled_log import ThrottledLog
from .viewer import Viewer

_LONGEST_WAIT_S = 0.5  # for a pose, however slow the camera: closing waits for it too


class FrameLoop:
    """Lives for as long as the node is active."""

    def __init__(
        self, node: Node, detector: Detector, outputs: Outputs, viewer: Viewer, options: Mapping[str, str]
    ) -> None:
        self._clock, self._outputs, self._viewer = node.get_clock(), outputs, viewer
        self._log = ThrottledLog(node.get_logger())
        self._decoder = ImageDecoder()
        self._backlog: Backlog[tuple[Any, float]] = Backlog()
        self._between_frames = threading.Lock()
        self.health = Health(started_s=time.monotonic())
        # Before the image: once that is subscribed, a bag's player is told which topics to play.
        self._tf = TfInput(node, options["world_frame"], options["ground_frame"]) if options["world_frame"] else None
        self.boxes = BoxesInput(node, outputs.boxes)
        self.restart(detector)
        self.camera = CameraInput(node, options["image_transport"], options["reliability"], self._on_image)
        self._thread = threading.Thread(target=self._work, name="detector", daemon=True)
        self._thread.start()

    def restart(self, detector: Detector) -> None:
        """Go on with this detector, as if no frame had come before."""
        with self._between_frames:
            self._detector = detector
            self._detector.reset()
            self._decoder.reset()
            self.boxes.forget()

    def close(self) -> None:
        """Nothing is published after this."""
        self.camera.close()
        self.boxes.subscription.close()
        if self._tf:
            self._tf.close()
        self._backlog.close()
        self._thread.join()
        self._viewer.finish()

    @property
    def dropped(self) -> int:
        return self._backlog.dropped + self.camera.images.lost + self.health.malformed

    @property
    def interval_s(self) -> float:
        return self._backlog.interval_s

    def _on_image(self, message: Any) -> None:
        now = time.monotonic()
        self.health.arrived(now)
        self._backlog.put((message, now), now)

    def _work(self) -> None:
        while (waiting := self._backlog.take()) is not None:
            self._handle(*waiting)
            del waiting  # Or this frame would be held while the next one arrives.

    def _handle(self, message: Any, arrived_s: float) -> None:
        with self._between_frames:
            try:
                self._process(message, self._pose_of(message.header, arrived_s))
            except FrameError as error:
                self._skip(str(error))
            except Exception:  # noqa: BLE001 - A fault of ours must cost one frame, not the robot's perception.
                self._detector.reset()
                self._skip(f"an internal error; please report it\n{traceback.format_exc()}")

    def _pose_of(self, header: Any, arrived_s: float) -> FoundPose:
        """The wait counts from the frame's arrival, so waits never add up."""
        if self._tf is None:
            return NO_POSE
        interval_s = ASSUMED_STEP_S if math.isnan(self.interval_s) else self.interval_s
        return self._tf.find(header, arrived_s + min(interval_s, _LONGEST_WAIT_S))

    def _process(self, message: Any, pose: FoundPose) -> None:
        started, header, calibration = time.monotonic(), message.header, self.camera.calibration
        frame = self._decoder.decode(message)
        if self._decoder.encoding_changed:
            self._detector.reset()
        if calibration != self._detector.calibration:
            self._detector.calibration = calibration
        stamp = seconds(header.stamp.sec, header.stamp.nanosec)
        result = process_with(self._detector, frame, stamp, pose)
        processing_s = time.monotonic() - started

        if result.state.can_see:
            self._outputs.publish_objects(header, result, calibration)
        latency_s = self._clock.now().nanoseconds * 1e-9 - stamp if stamp else math.nan
        stats = FrameStats(processing_s, latency_s, self.dropped, self.health.malformed)
        self._outputs.publish_status(header, result, stats)
        self._viewer.show(header, frame, result, self._detector.background)
        self.boxes.remember(header, result)

        self._backlog.worked(time.monotonic() - started)
        self.health.processed(result.state, result.reason, stats, started)
        if result.pose_reason:
            self.health.pose_missing(result.pose_reason, started)
            self._log.warning(f"no objects in metres: {result.pose_reason}")
        if result.state is State.LOST:
            self._log.warning(f"lost: {result.reason}")

    def _skip(self, why: str) -> None:
        self.health.skipped(why)
        self._log.error(f"dropped a frame from {self.camera.images.topic}: {why}")
