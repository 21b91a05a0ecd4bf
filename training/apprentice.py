"""The detector with weights that are still being trained. It shows what its networks saw, and can be misled."""

from __future__ import annotations

from typing import Any, NamedTuple

import cv2
import numpy as np

from moving_bg_ros import Detector, Result
from moving_bg_ros.core.arrays import Image, Mask
from moving_bg_ros.core.close.cues import Scene, Window
from moving_bg_ros.core.close.layers import MOVER
from moving_bg_ros.core.close.look import Candidate, Looker
from moving_bg_ros.core.close.stage import CloseLook
from moving_bg_ros.core.compiled.fixed_point import ONE
from moving_bg_ros.core.compiled.patch import SHORT_ONE
from moving_bg_ros.core.compiled.planes import picture
from moving_bg_ros.core.depth.image import Depth
from moving_bg_ros.core.frame.feed import Feed
from moving_bg_ros.core.judge.measurements import Measurements
from moving_bg_ros.core.judge.stage import Judge, Verdict
from moving_bg_ros.core.network.layers import Weights
from moving_bg_ros.core.objects.objects import Objects

from .weights import random_close_look


class Look(NamedTuple):
    window: Window
    logits: np.ndarray  # for each anchor, that it is at a mover


class _MisledJudge(Judge):
    """A false alarm feeds itself: the background and the camera's fit avoid it. The judge must learn to drop one."""

    false_alarm: Mask | None = None
    verdict: Verdict | None = None

    def judge(self, measured: Measurements) -> Verdict:
        self.verdict = verdict = super().judge(measured)
        if self.false_alarm is None:
            return verdict
        grid = verdict.cells.shape[:2]
        for planes, shape, full in (self._confidence, self.false_alarm.shape, 255 * SHORT_ONE), (self._moving, grid, 1):
            memory = picture(planes, *shape)[0]
            memory[:] = memory.clip(cv2.blur(cv2.resize(self.false_alarm, shape[::-1]), (3, 3)) * (0.85 * full / 255))
        return verdict._replace(movers=verdict.movers | cv2.compare(self.false_alarm, 127, cv2.CMP_GT))


class _NotingLooker(Looker):
    def __init__(self, weights: Weights | None) -> None:
        super().__init__(weights or random_close_look())
        self._is_blind = weights is None
        self.scene: Scene | None = None
        self.looks: list[Look] = []

    def look(self, scene: Scene, window: Window) -> tuple[list[Candidate], float]:
        if self._is_blind:
            return [], -1.0
        found, self.scene = super().look(scene, window), scene
        self.looks.append(Look(window, self.objects[..., MOVER] / ONE))
        return found


class Apprentice(Detector):
    """Without weights for the close look, it finds no objects, but the judge works as ever."""

    def __init__(self, judge: Weights, close_look: Weights | None, **settings: object) -> None:
        self._weights, self.looker = judge, _NotingLooker(close_look)
        self._judge: _MisledJudge | None = None
        super().__init__("default", **settings)

    def process(self, *arguments: Any, **named: Any) -> Result:
        self.looker.scene, self.looker.looks = None, []
        if self._judge:
            self._judge.verdict = None
        return super().process(*arguments, **named)

    @property
    def verdict(self) -> Verdict | None:
        """If the last frame was a key frame."""
        return self._judge.verdict if self._judge else None

    @property
    def objects(self) -> Objects | None:
        sighting = self._report.sighting
        return sighting.objects if sighting else None

    def mislead(self, false_alarm: Mask | None) -> None:
        """From the next frame on, the judge ends up flagging `false_alarm`."""
        if self._judge:
            self._judge.false_alarm = false_alarm

    def _usable(self, depth: Depth | None, *_: Any) -> Depth | None:
        """The networks must cope with whatever depth gets past the check."""
        return depth

    def _new_judge(self, height: int, width: int) -> Judge:
        self._judge = _MisledJudge(height, width, self._weights, self._workers)
        return self._judge

    def _new_close_look(self, feed: Feed, first_frame: Image) -> CloseLook:
        return CloseLook(feed, first_frame, self.looker, self._workers)
