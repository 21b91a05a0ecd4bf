"""`moving-bg demo`"""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Generator
from dataclasses import dataclass
from pathlib import Path

from ..evaluation.fly_over import fly_over
from ..evaluation.labels import Truth
from ..evaluation.metrics import as_boxes
from ..evaluation.report.page import Evaluation, write_report
from ..evaluation.scoring import score
from ..io.earth import Earth
from ..io.recordings.recording import NS_PER_S, RecordedFrame, Recording
from ..io.results.folder import ResultFolder
from ..io.tf_poses import FoundPose
from .batch import run_batch
from .chosen_settings import chosen_settings
from .evaluate import as_text
from .exits import ExitCode
from .job import RecordingJob

_FRAMES = 120
_EARTH = Earth(47.4, 8.5)  # The scene is made up, and so is its place.


class _FlyOver:
    """The synthetic scene, as a recording and as its labels."""

    format = "Synthetic"
    topic: str | None = None
    length_known = True
    last_frame = _FRAMES
    expected_frames: int | None = _FRAMES

    def __init__(self) -> None:
        self.warnings: list[str] = []
        self._scene = list(fly_over(frames=_FRAMES))

    def frames(self) -> Generator[RecordedFrame]:
        for each in self._scene:
            time_ns = round(each.stamp * NS_PER_S)
            yield RecordedFrame(
                each.image, each.stamp, time_ns, calibration=each.calibration, pose=FoundPose(each.pose, earth=_EARTH)
            )

    def check_size(self, width: int, height: int) -> None:
        """The frames are the labels' own, so they always fit."""

    def truth(self, number: int) -> Truth:
        frame = self._scene[number - 1]
        return Truth(as_boxes(frame.boxes.tolist()), frame.mask != 0)


@dataclass(frozen=True, kw_only=True)
class _DemoJob(RecordingJob):
    scene: _FlyOver

    def open(self) -> Recording:
        return self.scene

    def report(self, folder: ResultFolder) -> None:
        """It is written with the scores, once those are known."""


def run(arguments: Namespace) -> ExitCode:
    settings, scene, folder = chosen_settings(arguments), _FlyOver(), ResultFolder(arguments.out)
    name = Path("the synthetic fly-over")
    code = run_batch([_DemoJob(name, folder.path, settings, overlay=True, overwrite=arguments.overwrite, scene=scene)])
    if code is ExitCode.DONE:
        scores = score(folder, scene)
        write_report(folder.report_file, folder, Evaluation(scores, scene.frames()))
        print(f"\n{as_text(scores)}\n\nWatch {folder.overlay_file}\nOpen  {folder.report_file}")
    return code
