"""Scores weights on simulated clips of several seconds, which are never trained on."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from moving_bg_ros import Result
from moving_bg_ros.core.network.layers import Weights
from moving_bg_ros.core.overlaps import box_iou, pair_boxes
from moving_bg_ros.evaluation.metrics import Counts, pixel_counts

from .apprentice import Apprentice
from .close.footage import Clip, Still, stored

FIRST_CLIP, CLIPS, SECONDS = 900_000, 160, 3.0
WARM_UP = 5  # frames
SMALLEST_PX = 40  # A mover whose box is smaller is not judged.
HIT_IOU = 0.5
NEAR_IOU = 0.1  # A box that overlaps no mover by this much is a false alarm, and not only a poor box.
_Totals = tuple[Counts, Counts, list[int]]  # of a clip: pixels, boxes, and each frame's false alarms


class Marks(NamedTuple):
    """Of one frame."""

    boxes: Counts
    is_real: np.ndarray  # for each detection


def validation_clip(footage: Path, number: int) -> Clip:
    return stored(FIRST_CLIP + number, footage, SECONDS)


def watched(
    clip: Clip, judge: Weights, close_look: Weights | None, **settings: object
) -> Iterator[tuple[Still, Apprentice, Result]]:
    """Frames are halved, as they are by default at 640x480."""
    detector = Apprentice(judge, close_look, working_pixels=clip.stills[0].ids.size // 4, **settings)
    detector.calibration = None if clip.stills[0].depth is None else clip.calibration
    for number, still in enumerate(clip.stills):
        result = detector.process(still.image, number / clip.fps, depth=still.depth)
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
    footage: Path, count: int, judge: Weights, close_look: Weights | None = None,
    each: Callable[..., Iterator[_Totals]] = map, **settings: object,
) -> dict[str, float]:  # fmt: skip
    """The judge's pixels, if it is alone; otherwise the detector's pixels and boxes. `each` maps over the clips."""
    pixels, boxes, alarms = zip(
        *each(partial(_totals, footage, judge, close_look, settings), range(count)), strict=True
    )
    scores, by_clip = {"pixel_f": sum(pixels, Counts()).f}, [one.f for one in boxes if one.tp + one.fn]
    if close_look:
        scores |= {"box_f1": sum(boxes, Counts()).f, "box_f1_by_clip": sum(by_clip) / max(len(by_clip), 1)}
        scores["false_alarms_a_frame"] = float(np.concatenate(alarms).mean())
    return {name: round(value, 3) for name, value in scores.items()}


def _totals(
    footage: Path, judge: Weights, close_look: Weights | None, settings: dict[str, object], number: int
) -> _Totals:
    pixels, boxes, false_alarms = Counts(), Counts(), []
    for still, detector, result in watched(validation_clip(footage, number), judge, close_look, **settings):
        truth, marked = (still.bodies["is_mover"] * np.uint8(255)).take(still.ids), marks(still, result)
        if close_look:
            pixels += pixel_counts(result.mask, truth)
        elif detector.verdict:
            movers = cv2.resize(detector.verdict.movers, truth.shape[::-1], interpolation=cv2.INTER_NEAREST)
            pixels += pixel_counts(movers, truth)
        boxes += marked.boxes
        false_alarms.append(int(np.count_nonzero(~marked.is_real)))
    return pixels, boxes, false_alarms
