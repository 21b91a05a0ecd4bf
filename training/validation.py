"""Scores weights on simulated clips of several seconds, which are never trained on."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from moving_bg_ros import Result
from moving_bg_ros.core.network.layers import Weights
from moving_bg_ros.core.overlaps import box_iou, pair_boxes
from moving_bg_ros.evaluation.metrics import Counts, pixel_counts

from .apprentice import Apprentice
from .close.footage import PLAIN_CLIPS, Clip, Still, stored

FIRST_CLIP, CLIPS, SECONDS = 900_000, 160, 3.0
WARM_UP = 5  # frames
SMALLEST_PX = 40  # A mover whose box is smaller is not judged.
HIT_IOU = 0.5
NEAR_IOU = 0.1  # A box that overlaps no mover by this much is a false alarm, and not only a poor box.


class Marks(NamedTuple):
    """Of one frame."""

    boxes: Counts
    is_real: np.ndarray  # for each detection


def validation_clips(footage: Path, count: int = CLIPS) -> Iterator[Clip]:
    """Every fourth is of the hard kinds."""
    numbers = (PLAIN_CLIPS + each // 4 if each % 4 == 3 else each - each // 4 for each in range(count))
    return (stored(FIRST_CLIP + number, footage, SECONDS) for number in numbers)


def watched(
    clip: Clip, judge: Weights, close_look: Weights | None, **settings: object
) -> Iterator[tuple[Still, Apprentice, Result]]:
    """Frames are halved, as they are by default at 640x480."""
    detector = Apprentice(judge, close_look, working_pixels=clip.stills[0].ids.size // 4, **settings)
    for number, still in enumerate(clip.stills):
        result = detector.process(still.image, number / clip.fps)
        if number >= WARM_UP:
            yield still, detector, result


def marks(still: Still, result: Result) -> Marks:
    bodies = still.bodies[(still.bodies["is_mover"] | still.bodies["is_unsure"]) & (still.bodies["area"] > 0)]
    boxes = np.c_[bodies["box"][:, :2], bodies["box"][:, 2:] - bodies["box"][:, :2]]
    found = [each.xywh for each in result.detections]
    judged = bodies["is_mover"] & (boxes[:, 2:].prod(axis=1) >= SMALLEST_PX)
    hit = pair_boxes(found, boxes[judged])[1] >= HIT_IOU
    excused = pair_boxes(found, boxes[~judged])[1] >= NEAR_IOU
    counts = Counts(int(hit.sum()), int((~hit & ~excused).sum()), int(judged.sum() - hit.sum()))
    return Marks(counts, box_iou(found, boxes).max(axis=1, initial=0) >= NEAR_IOU)


def validate(
    footage: Path, count: int, judge: Weights, close_look: Weights | None = None, **settings: object
) -> dict[str, float]:
    """The judge's pixels, if it is alone; otherwise the detector's pixels and boxes."""
    pixels, boxes, by_clip, false_alarms = Counts(), Counts(), [], []
    for clip in validation_clips(footage, count):
        in_clip = Counts()
        for still, detector, result in watched(clip, judge, close_look, **settings):
            truth, marked = (still.bodies["is_mover"] * np.uint8(255)).take(still.ids), marks(still, result)
            if close_look:
                pixels += pixel_counts(result.mask, truth)
            elif detector.verdict:
                pixels += pixel_counts(
                    cv2.resize(detector.verdict.movers, truth.shape[::-1], interpolation=cv2.INTER_NEAREST), truth
                )
            in_clip += marked.boxes
            false_alarms.append(np.count_nonzero(~marked.is_real))
        boxes += in_clip
        by_clip += [in_clip.f] * bool(in_clip.tp + in_clip.fn)
    scores = {"pixel_f": pixels.f}
    if close_look:
        scores |= {"box_f1": boxes.f, "box_f1_by_clip": sum(by_clip) / max(len(by_clip), 1)}
        scores["false_alarms_a_frame"] = float(np.mean(false_alarms))
    return {name: round(value, 3) for name, value in scores.items()}
