"""The detector with weights that are still being trained, whose judge can be misled."""

from __future__ import annotations

import cv2

from moving_bg_ros import Detector
from moving_bg_ros.arrays import Mask
from moving_bg_ros.core.compiled.patch import SHORT_ONE
from moving_bg_ros.core.compiled.planes import picture
from moving_bg_ros.core.judge.measurements import Measurements
from moving_bg_ros.core.judge.network import Weights
from moving_bg_ros.core.judge.stage import Judge, Verdict
from moving_bg_ros.core.objects.finder import Objects


class _MisledJudge(Judge):
    """A phantom feeds itself: the background and the camera's fit avoid it. The judge must learn to shake one off."""

    phantom: Mask | None = None

    def judge(self, measured: Measurements) -> Verdict:
        verdict = super().judge(measured)
        if self.phantom is None:
            return verdict
        grid = verdict.cells.shape[:2]
        for planes, shape, full in (self._belief, self.phantom.shape, 255 * SHORT_ONE), (self._moving, grid, 1):
            memory = picture(planes, *shape)[0]
            memory[:] = memory.clip(cv2.blur(cv2.resize(self.phantom, shape[::-1]), (3, 3)) * (0.85 * full / 255))
        return verdict._replace(movers=verdict.movers | cv2.compare(self.phantom, 127, cv2.CMP_GT))


class Apprentice(Detector):
    def __init__(self, weights: Weights, **settings: object) -> None:
        self._weights = weights
        self._judge: _MisledJudge | None = None
        super().__init__("default", **settings)

    @property
    def verdict(self) -> Verdict | None:
        sighting = self._report.sighting
        return sighting.verdict if sighting else None

    @property
    def objects(self) -> Objects | None:
        sighting = self._report.sighting
        return sighting.objects if sighting else None

    def mislead(self, phantom: Mask | None) -> None:
        """From the next frame on, the judge ends up believing in `phantom`."""
        if self._judge:
            self._judge.phantom = phantom

    def _new_judge(self, height: int, width: int) -> Judge:
        self._judge = _MisledJudge(height, width, self._weights, self._workers)
        return self._judge
