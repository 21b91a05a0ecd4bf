"""Pictures of the frames that scored worst, showing what was found and what was missed."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice

import cv2
import numpy as np

from ...core.arrays import Image, Mask
from ...io.recordings.recording import RecordedFrame, UnreadableFrame
from ...io.results.folder import Record, ResultFolder
from ..labels import Truth
from ..metrics import Boxes, as_boxes, match_boxes
from ..scoring import FrameScore, Scores

COLOURS = {"found": (115, 190, 0), "false": (0, 94, 255), "missed": (255, 160, 40)}  # BGR
_COUNT, _WIDTH = 6, 640


def worst_frames(scores: Scores) -> list[FrameScore]:
    """Lowest F first, and no two from one moment. Blind frames are left to the timeline."""
    flawed = [each for each in scores.frames if each.finest.f < 1 and not each.blind]
    apart = len(scores.frames) // (4 * _COUNT)
    chosen: list[FrameScore] = []
    for each in sorted(flawed, key=lambda each: (each.finest.f, -each.finest.fp - each.finest.fn)):
        if len(chosen) < _COUNT and all(abs(each.number - other.number) > apart for other in chosen):
            chosen.append(each)
    return chosen


def pictures(
    numbers: set[int], folder: ResultFolder, scores: Scores, frames: Iterable[RecordedFrame | UnreadableFrame]
) -> Iterator[tuple[int, bytes]]:
    """A JPEG for each number: drawn on the frame, or on grey where `frames` does not have it."""
    remaining = iter(frames)
    for record in islice(folder.read_frames(), max(numbers, default=0)):
        frame, number = next(remaining, None), record["frame"]
        if number in numbers and (truth := scores.aligned.truth(number)) is not None:
            mask = folder.read_mask(number) if folder.has_masks else np.zeros(record["size"][::-1], np.uint8)
            truth = truth if folder.has_masks else replace(truth, moving=None)
            image = frame.image if isinstance(frame, RecordedFrame) else np.full_like(mask, 60)
            yield number, cv2.imencode(".jpg", _drawn(image, mask, record, truth, scores.iou))[1].tobytes()


def _drawn(image: Image, mask: Mask, record: Record, truth: Truth, iou: float) -> np.ndarray:
    grey = image if image.ndim == 2 else cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
    picture = cv2.cvtColor(grey, cv2.COLOR_GRAY2BGR)
    if truth.moving is not None:
        _tint(picture, mask != 0, truth.moving, True if truth.judged is None else truth.judged)
    scale = _WIDTH / max(mask.shape)
    picture = cv2.resize(picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    if truth.moving is None:
        for kind, boxes in _sorted_boxes(as_boxes([each["xywh"] for each in record["detections"]]), truth, iou).items():
            for box in np.rint(boxes * scale).astype(int).tolist():
                cv2.rectangle(picture, box, COLOURS[kind], 2)
    return picture


def _tint(picture: np.ndarray, found: np.ndarray, moving: np.ndarray, judged: np.ndarray | bool) -> None:
    for kind, where in {"found": found & moving, "false": found & ~moving, "missed": ~found & moving}.items():
        picture[where & judged] = 0.3 * picture[where & judged] + 0.7 * np.array(COLOURS[kind])


def _sorted_boxes(found: Boxes, truth: Truth, iou: float) -> dict[str, Boxes]:
    hit = match_boxes(found, truth.boxes) >= iou
    missed = match_boxes(truth.boxes, found) < iou
    return {"missed": truth.boxes[missed], "false": found[~hit & ~truth.ignores(found, iou)], "found": found[hit]}
