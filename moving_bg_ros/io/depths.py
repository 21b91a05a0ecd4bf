"""Pairs each frame with the depth image that is nearest by stamp. The node and the bag reader both do it here."""

from __future__ import annotations

import math
from collections import deque
from typing import Any, NamedTuple

import numpy as np

from ..core.depth.image import checked_depth
from ..core.limits import FrameError
from .images.depth import decode_depth
from .transforms import RESTART_NS, nanoseconds, plain_name

NEAR_NS = 50 * 10**6  # so that depth at 10 Hz serves every frame
_FEWEST_KEPT, _MOST_KEPT = 8, 64  # messages; the fewest serve the frames that wait in the node, and two on their way
_JITTER = 1.25  # The next one may come this many times sooner than is expected.


class FoundDepth(NamedTuple):
    values: np.ndarray | None = None
    missing: str = ""  # why there are none, though some were looked for


class Depths:
    """Keeps messages for images that come late, as far as `most_bytes` allows. It decodes only those that are used."""

    def __init__(self, topic: str, most_bytes: float = math.inf) -> None:
        self._topic, self._most_bytes = topic, most_bytes
        self._messages: deque[tuple[int, Any]] = deque(maxlen=_MOST_KEPT)
        self._steps_ns: deque[int] = deque(maxlen=5)
        self._decoded: tuple[Any, np.ndarray] | None = None

    def add(self, message: Any) -> None:
        stamp_ns = nanoseconds(message.header.stamp)
        if self._messages and (step_ns := stamp_ns - self._messages[-1][0]) > 0:
            self._steps_ns.append(step_ns)
        self._messages.append((stamp_ns, message))
        while (kept := len(self._messages)) > _FEWEST_KEPT and kept * len(message.data) > self._most_bytes:
            self._messages.popleft()

    def lag_s(self, stamp_ns: int) -> float:
        """By how much depth lags behind a frame. 0 if none that is yet to come would serve; infinite if none comes."""
        if not self._messages or abs(age_ns := stamp_ns - self._messages[-1][0]) > RESTART_NS:
            return math.inf
        next_ns = min(self._steps_ns, default=0) - age_ns  # from the frame to the next one
        return 0.0 if age_ns <= 0 or next_ns > _JITTER * min(age_ns, NEAR_NS) else max(-next_ns, 1) / 1e9

    def nearest(self, stamp_ns: int) -> Any:
        """That message, if there is any. Those that came before it are let go."""
        if not self._messages:
            return None
        found = min(reversed(self._messages), key=lambda each: abs(each[0] - stamp_ns))
        while self._messages[0] is not found:
            self._messages.popleft()
        return found[1]

    def depth_in(self, message: Any, stamp_ns: int, camera_frame: str, height: int, width: int) -> FoundDepth:
        """From what `nearest` gave, for a frame of that size. Another thread may `add` meanwhile."""
        if message is None:
            return FoundDepth(missing=f"no depth has come on {self._topic}")
        frame, age_ns = message.header.frame_id, stamp_ns - nanoseconds(message.header.stamp)
        if frame and camera_frame and plain_name(frame) != plain_name(camera_frame):
            return FoundDepth(
                missing=f"depth's frame_id is {frame!r}, and the image's {camera_frame!r}: "
                "it must be aligned with the image, as by the driver or depth_image_proc's register"
            )
        if abs(age_ns) > NEAR_NS:
            way = "before" if age_ns > 0 else "after"
            cause = "it comes late or seldom" if age_ns > 0 else "some is missing, or the images come late"
            if abs(age_ns) > RESTART_NS:
                cause = "the two have different clocks, or it has stopped"
            return FoundDepth(
                missing=f"the nearest depth is stamped {abs(age_ns) / 1e9:.3f} s {way} the image: {cause}"
            )
        try:
            if self._decoded is None or self._decoded[0] is not message:
                self._decoded = message, decode_depth(message)
        except FrameError as error:
            return FoundDepth(missing=f"the depth on {self._topic} cannot be read: {error}")
        try:
            return FoundDepth(checked_depth(self._decoded[1], height, width).values)
        except FrameError as error:
            return FoundDepth(missing=str(error))
