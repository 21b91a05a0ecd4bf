"""Decodes, detects and publishes, on a thread of its own, so that the node answers however long a frame takes."""

from __future__ import annotations

import math
import threading
import time
import traceback
from collections.abc import Callable, Mapping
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
from .depth_input import DEPTH_LAG_S, DepthInput
from .health import LOST_WITHOUT, Health
from .outputs import Outputs
from .subscription import remapping_of
from .tf_input import TfInput, gives_metres
from .throttled_log import ThrottledLog
from .viewer import Viewer

_LONGEST_WAIT_S = 0.5  # for a pose or depth, however slow the camera: closing waits for it too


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
        self.tell_player: Callable[[], None] | None = None  # that a frame is done, if a bag's player waits for that
        frames = options["world_frame"], options["ground_frame"]
        self._tf = TfInput(node, *frames) if gives_metres(node, frames[0]) else None
        self._depth = DepthInput(node)
        self.boxes = BoxesInput(node, outputs.boxes, options["boxes_size"], options["boxes_fit"])
        self.restart(detector)
        self.camera = CameraInput(node, options["image_transport"], options["reliability"], self._on_image)
        self._subscriptions = {
            "image": self.camera.images,
            "camera_info": self.camera.info,
            "depth": self._depth.subscription,
            "boxes": self.boxes.subscription,
            **(self._tf.subscriptions if self._tf else {}),
        }
        # Under its default name, a topic of another type may be meant for another node. Diagnostics tells of images.
        self._meant = {"boxes", *(name for name in self._subscriptions if remapping_of(node, name))} - {"image"}
        if remapping_of(node, "fix") and not self._tf:
            self._log.warning("fix is not used: it needs a world_frame or a pose, which give objects their places")
        self._thread = threading.Thread(target=self._work, name="detector", daemon=True)
        self._thread.start()

    def restart(self, detector: Detector) -> None:
        """Go on with this detector, as if no frame had come before."""
        with self._between_frames:
            self._detector = detector
            self._detector.reset()
            self._decoder.reset()
            self.boxes.forget()

    def follow(self) -> None:
        """Keep each subscription suited to its publishers."""
        for name, subscription in self._subscriptions.items():
            subscription.follow()
            if subscription.mismatch and name in self._meant:
                self._log.warning(f"{name} is not used: {subscription.mismatch}")

    def close(self) -> None:
        """Nothing is published after this."""
        for subscription in self._subscriptions.values():
            subscription.close()
        if self._tf:
            self._tf.close()
        self._backlog.close()
        self._thread.join()
        self._viewer.finish()

    @property
    def dropped(self) -> int:
        return self._backlog.dropped + self.camera.images.lost + self.health.malformed

    @property
    def losses(self) -> dict[str, int]:
        """The frames that never got to the detector, by cause."""
        images = self.camera.images
        return {"early": images.missed_at_start, "on_the_way": images.lost, "waiting": self._backlog.dropped}

    @property
    def is_idle(self) -> bool:
        return self.health.received <= self.health.results + self.health.malformed + self._backlog.dropped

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
            if self.tell_player:
                self.tell_player()

    def _handle(self, message: Any, arrived_s: float) -> None:
        with self._between_frames:
            try:
                self._process(message, *self._wait_for_inputs(message.header, arrived_s))
            except FrameError as error:
                self._skip(str(error))
            except Exception:  # noqa: BLE001 - A fault of ours must cost one frame, not the robot's perception.
                self._detector.reset()
                self._skip(f"an internal error; please report it\n{traceback.format_exc()}")

    def _wait_for_inputs(self, header: Any, arrived_s: float) -> tuple[FoundPose, Any]:
        """The frame's pose and its depth message. Waits count from its arrival, so they never add up."""
        if self.tell_player:  # It has sent them before the frame, and sends nothing until that is done.
            arrived_s = -math.inf
        wait_s = min(ASSUMED_STEP_S if math.isnan(self.interval_s) else self.interval_s, _LONGEST_WAIT_S)
        depth = self._depth.wait_for(header, arrived_s + max(wait_s, DEPTH_LAG_S))
        return self._tf.find(header, arrived_s + wait_s) if self._tf else NO_POSE, depth

    def _process(self, message: Any, pose: FoundPose, depth_message: Any) -> None:
        started, header, calibration = time.monotonic(), message.header, self.camera.calibration
        frame = self._decoder.decode(message)
        if self._decoder.encoding_changed:
            self._detector.reset()
        if calibration != self._detector.calibration:
            self._detector.calibration = calibration
        stamp = seconds(header.stamp.sec, header.stamp.nanosec)
        depth = self._depth.depth_in(depth_message, header, *frame.shape[:2])
        result = process_with(self._detector, frame, stamp, pose, depth)
        processing_s = time.monotonic() - started

        if result.state.can_see:
            self._outputs.publish_objects(header, result, pose)
        latency_s = self._clock.now().nanoseconds * 1e-9 - stamp if stamp else math.nan
        counts = self.dropped, self.health.malformed
        stats = FrameStats(processing_s, latency_s, *counts, depth.values is not None, pose.earth_missing)
        self._outputs.publish_status(header, result, stats)
        self._viewer.show(header, frame, result, self._detector.background)
        self.boxes.remember(header, result)

        self._backlog.worked(time.monotonic() - started)
        self.health.processed(result.state, result.reason, stats, started)
        for name, why in (("pose", result.pose_reason), ("depth", result.depth_reason), ("fix", pose.earth_missing)):
            if why:
                self.health.unused[name] = why, started
                self._log.warning(f"{LOST_WITHOUT[name]}: {why}")
        if result.state is State.LOST:
            self._log.warning(f"lost: {result.reason}")

    def _skip(self, why: str) -> None:
        self.health.skipped(why)
        self._log.error(f"dropped a frame from {self.camera.images.topic}: {why}")
