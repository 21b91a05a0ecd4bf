"""Reads labelled clips: folders with `video.mp4`, `clip.json`, and `boxes.csv` or `masks/`. See docs/papers.md."""

import csv
import itertools
import json
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from moving_bg_ros import Result
from moving_bg_ros.evaluation.metrics import STANDARD_OVERLAP, Counts, as_boxes, box_counts, match_boxes, pixel_counts
from moving_bg_ros.io.recordings.video import read_video
from training.simulator.scenes import scene

Judge = Callable[[Result], Counts]
MOST_UNLABELLED_SMALL = 20


@dataclass(frozen=True)
class LabelledFrame:
    image: np.ndarray
    stamp: float
    judge: Judge


Clip = Iterator[LabelledFrame]


def clips_with_boxes(folder: Path, most_frames: int) -> list[Clip]:
    clips = [_read(path.parent, _box_judges(path)) for path in sorted(folder.glob("*/boxes.csv"))]
    return [itertools.islice(clip, most_frames) for clip in clips]


def clips_with_masks(folder: Path) -> list[Clip]:
    return [_read(path.parent, _mask_judges(path)) for path in sorted(folder.glob("*/masks"))]


def synthetic_clip(frames: int) -> Clip:
    for frame in scene("fly_over", frames):
        truth = list(frame.boxes.values())
        yield LabelledFrame(frame.image, frame.stamp, lambda result, truth=truth: box_counts(_boxes(result), truth))


def _read(clip: Path, judges: Iterator[Judge]) -> Clip:
    for frame, judge in zip(read_video(clip / "video.mp4"), judges, strict=False):
        yield LabelledFrame(frame.image, frame.stamp, judge)


def _boxes(result: Result) -> np.ndarray:
    return as_boxes([each.xywh for each in result.detections])


def _unjudged(result: Result) -> Counts:
    return Counts()


def _mask_judges(folder: Path) -> Iterator[Judge]:
    for number in itertools.count(1):
        if (path := folder / f"{number:06}.png").exists():
            truth = cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)
            yield lambda result, truth=truth: pixel_counts(result.mask, truth == 255, truth != 128)
        else:
            yield _unjudged


def _box_judges(table: Path) -> Iterator[Judge]:
    about, labels = json.loads(table.with_name("clip.json").read_text(encoding="utf-8-sig")), defaultdict(list)
    for row in csv.DictReader(table.read_text(encoding="utf-8-sig").splitlines()):
        labels[int(row["frame"]), row["kind"]].append([float(row[name]) for name in ("left", "top", "width", "height")])
    for number in itertools.count(1):
        moving, unsure = labels[number, "moving"], labels[number, "unsure"] + labels[number, "region"]
        target_out_of_sight = "unlabelled_movers" in about and not moving
        yield _unjudged if target_out_of_sight else _BoxJudge(as_boxes(moving), as_boxes(unsure), about)


@dataclass(frozen=True)
class _BoxJudge:
    moving: np.ndarray
    unsure: np.ndarray
    about: dict

    def __call__(self, result: Result) -> Counts:
        found = _boxes(result)
        hit = match_boxes(found, self.moving) >= STANDARD_OVERLAP
        false_areas = [box[2] * box[3] for box in found[~hit] if self._share_unsure(box) < 0.5]
        small = sum(area < self.about.get("unlabelled_below_area", 0) for area in false_areas)
        excused = min(small, MOST_UNLABELLED_SMALL) + self.about.get("unlabelled_movers", 0)
        return Counts(int(hit.sum()), max(len(false_areas) - excused, 0), len(self.moving) - int(hit.sum()))

    def _share_unsure(self, box: np.ndarray) -> float:
        starts, ends = self.unsure[:, :2], self.unsure[:, :2] + self.unsure[:, 2:]
        shared = np.minimum(ends, box[:2] + box[2:]) - np.maximum(starts, box[:2])
        return shared.clip(0).prod(axis=1).sum() / box[2:].prod()
