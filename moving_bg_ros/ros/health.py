"""Whether the node is doing its job, judged on a steady clock."""

from __future__ import annotations

import math
from dataclasses import dataclass, field

from ..core.results import State
from ..io.messages import FrameStats

LOST_WITHOUT = {"pose": "no objects in metres", "depth": "depth is not used", "fix": "no latitudes and longitudes"}
SILENT_AFTER_S = 2.0
_SILENT_AFTER_FRAMES = 3  # for cameras slower than that
_BLIND_AFTER_S = 2.0
_REASON_S = 1.5  # longer than between two reports, so that one of them tells of it


@dataclass
class Health:
    """What has happened since the node became active. Times are `time.monotonic`'s."""

    started_s: float
    arrived_s: float | None = None
    blind_since_s: float | None = None
    received: int = 0
    results: int = 0
    malformed: int = 0
    state: State = State.WARMING_UP
    reason: str = ""
    problem: str = ""  # why the detector last went blind, or a frame was last skipped
    stats: FrameStats = FrameStats(math.nan)
    unused: dict[str, tuple[str, float]] = field(default_factory=dict)  # by input: why it last was not used, and when

    def arrived(self, now_s: float) -> None:
        self.received += 1
        self.arrived_s = now_s

    def processed(self, state: State, reason: str, stats: FrameStats, now_s: float) -> None:
        self.results += 1
        self.state, self.reason, self.stats = state, reason, stats
        if state.can_see:
            self.blind_since_s, self.problem = None, ""
        elif self.blind_since_s is None:
            self.blind_since_s = now_s
        if state is State.LOST:
            self.problem = f"lost: {reason}"

    def recent_reason(self, name: str, now_s: float) -> str:
        why, then_s = self.unused.get(name, ("", now_s))
        return why if now_s - then_s < _REASON_S else ""

    def skipped(self, why: str) -> None:
        self.malformed += 1
        self.problem = f"frames cannot be used: {why}"
        if self.blind_since_s is None:
            self.blind_since_s = self.arrived_s

    def silence_s(self, now_s: float, interval_s: float) -> float:
        """For how long no frame has come, or 0 while that is no cause for alarm."""
        quiet_s = now_s - (self.started_s if self.arrived_s is None else self.arrived_s)
        return 0.0 if quiet_s < SILENT_AFTER_S or quiet_s < _SILENT_AFTER_FRAMES * interval_s else quiet_s

    def level_and_message(self, now_s: float, interval_s: float, newly_dropped: int) -> tuple[str, str]:
        """A DiagnosticStatus level's name, and a message."""
        if silence_s := self.silence_s(now_s, interval_s):
            return "ERROR", f"no frames for {silence_s:.0f} s"
        if self.arrived_s is None:
            return "WARN", "waiting for the first frame"
        # A detector that keeps restarting is lost and warming up by turns, and is as blind as one that stays lost.
        if self.blind_since_s is not None and now_s - self.blind_since_s >= _BLIND_AFTER_S:
            return "ERROR", self.problem or self._state_and_reason()
        if self.state is not State.OK:
            return "WARN", self._state_and_reason()
        for name, lost in LOST_WITHOUT.items():
            if why := self.recent_reason(name, now_s):
                return "WARN", f"{lost}: {why}"
        if newly_dropped:
            return "WARN", f"dropping frames: {newly_dropped} since the last report"
        return "OK", str(self.state)

    def _state_and_reason(self) -> str:
        return f"{self.state}: {self.reason}" if self.reason else str(self.state)
