"""Scores a folder of results against labels."""

from __future__ import annotations

import math
from dataclasses import asdict, dataclass, field
from statistics import fmean

from ..core.overlaps import box_iou
from ..core.results import State
from ..io.errors import InputError
from ..io.results.folder import Record, ResultFolder, json_number
from .identity import IdentityScorer
from .labels import Labels, Truth
from .metrics import (
    OVERLAPS,
    STANDARD_OVERLAP,
    Counts,
    as_boxes,
    box_counts_by_overlap,
    match_boxes,
    pixel_counts,
)

_STANDARD = OVERLAPS.index(STANDARD_OVERLAP)
_NO_MASKS = "only boxes are judged: the results were made with --no-masks"


@dataclass(frozen=True)
class FrameScore:
    number: int
    pixels: Counts | None  # None where the labels are boxes only
    boxes: Counts
    blind: bool

    @property
    def finest(self) -> Counts:
        return self.boxes if self.pixels is None else self.pixels


@dataclass
class Scores:
    format: str
    notes: list[str]
    frames: list[FrameScore] = field(default_factory=list)
    by_overlap: list[Counts] = field(default_factory=lambda: [Counts()] * len(OVERLAPS))
    identity: IdentityScorer | None = field(default_factory=IdentityScorer)  # None where the labels have no ids

    @property
    def boxes(self) -> Counts:
        return self.by_overlap[_STANDARD]

    @property
    def pixels(self) -> Counts | None:
        counted = [each.pixels for each in self.frames if each.pixels is not None]
        return sum(counted, Counts()) if counted else None

    @property
    def mean_iou(self) -> float:
        """Each frame weighs the same, and one that is rightly empty scores 1, as in DAVIS."""
        return fmean(1.0 if math.isnan(each.finest.iou) else each.finest.iou for each in self.frames)

    @property
    def caption(self) -> str:
        blind = sum(each.blind for each in self.frames)
        return f"{self.format} labels, {len(self.frames)} frames judged ({blind} of them warming up or lost)"

    def table(self) -> list[tuple[str, ...]]:
        """For people: a heading row, then a row for pixels and one for boxes."""
        rows: list[tuple[str, ...]] = [("", "precision", "recall", "F", "IoU", "mean IoU", "PCC")]
        if (pixels := self.pixels) is not None:
            rows.append(_row("pixels", pixels.precision, pixels.recall, pixels.f, pixels.iou, self.mean_iou, None))
        boxes = self.boxes
        rows.append(
            _row(f"boxes at IoU {STANDARD_OVERLAP}", boxes.precision, boxes.recall, boxes.f, None, None, boxes.pcc)
        )
        return rows

    def identity_table(self) -> list[tuple[str, ...]]:
        if self.identity is None:
            return []
        counts = self.identity.counts()
        figures = _row("tracks", counts.precision, counts.recall, counts.f)
        return [("", "id precision", "id recall", "IDF1", "id switches"), (*figures, str(self.identity.switches))]

    def as_json(self) -> Record:
        pixels, boxes, tracks = self.pixels, self.boxes, None
        if self.identity is not None:
            counts = self.identity.counts()
            tracks = _figures(counts, idf1=counts.f) | {"id_switches": self.identity.switches}
        return {
            "labels": self.format,
            "frames": len(self.frames),
            "blind_frames": sum(each.blind for each in self.frames),
            "pixels": pixels and _figures(pixels, f=pixels.f, iou=pixels.iou, mean_iou=self.mean_iou),
            "boxes": _figures(boxes, f1=boxes.f, pcc=boxes.pcc, overlap=STANDARD_OVERLAP),
            "tracks": tracks,
            "pcc_by_overlap": {
                f"{at:.2f}": json_number(each.pcc) for at, each in zip(OVERLAPS, self.by_overlap, strict=True)
            },
            "notes": self.notes,
        }


def figure_text(value: float) -> str:
    return "n/a" if math.isnan(value) else f"{value:.3f}"


def _row(name: str, *values: float | None) -> tuple[str, ...]:
    return (name, *("" if value is None else figure_text(value) for value in values))


def _figures(counts: Counts, **others: float) -> Record:
    figures = {"precision": counts.precision, "recall": counts.recall, **others}
    return {name: json_number(value) for name, value in figures.items()} | asdict(counts)


def score(folder: ResultFolder, labels: Labels, first: int = 1, last: int | None = None) -> Scores:
    """Judge frames `first` to `last`. A frame in which the detector was blind counts as one where it found nothing."""
    scores, sizes = Scores(labels.format, _check_length(folder, labels, last)), set()
    for record in folder.read_frames():
        if (size := tuple(record["size"])) not in sizes:
            labels.check_size(*size)
            sizes.add(size)
        if first <= record["frame"] <= (last or math.inf) and (truth := labels.truth(record["frame"])) is not None:
            _add_frame(scores, folder, record, truth)
    if not scores.frames:
        raise InputError("the labels judge none of these frames")
    return scores


def _add_frame(scores: Scores, folder: ResultFolder, record: Record, truth: Truth) -> None:
    number, pixels = record["frame"], None
    if truth.moving is not None and not folder.has_masks:
        if _NO_MASKS not in scores.notes:
            scores.notes.append(_NO_MASKS)
    elif truth.moving is not None:
        mask = folder.read_mask(number)
        if mask.shape != truth.moving.shape:
            sizes = *truth.moving.shape[::-1], *mask.shape[::-1]
            raise InputError("in frame {}, the label's size is {}x{}, but the mask's is {}x{}".format(number, *sizes))
        pixels = pixel_counts(mask, truth.moving, truth.judged)
    found = as_boxes([each["xywh"] for each in record["detections"]])
    excused = truth.excuses(found)
    by_overlap = box_counts_by_overlap(found, truth.boxes, excused=excused)
    if truth.ids is None:
        scores.identity = None
    elif scores.identity is not None:
        counted = ~excused | (match_boxes(found, truth.boxes) >= STANDARD_OVERLAP)
        ids = [each["id"] for each, counts in zip(record["detections"], counted, strict=True) if counts]
        scores.identity.add(truth.ids, ids, box_iou(truth.boxes, found[counted]))
    scores.by_overlap = [total + new for total, new in zip(scores.by_overlap, by_overlap, strict=True)]
    scores.frames.append(FrameScore(number, pixels, by_overlap[_STANDARD], not State(record["state"]).can_see))


def _check_length(folder: ResultFolder, labels: Labels, last: int | None) -> list[str]:
    """Refuse labels that cannot be for these frames. Returns what the user should know of those that can."""
    run, count = folder.read_run(), sum(1 for _ in folder.read_frames())
    if not run.complete:
        raise InputError(f"the results in {folder.path} are incomplete ({run.cause}); run `moving-bg detect` again")
    if count != run.frames:
        raise InputError(f"{folder.frames_file} has {count} of the run's {run.frames} frames")
    if last is not None and last > count:
        raise InputError(f"frames up to {last} were asked for, but the results have {count}")
    if count == labels.last_frame:
        return []
    mismatch = f"the labels cover {labels.last_frame} frames, but the results have {count}"
    if run.request.get("start_s") or run.request.get("duration_s"):
        raise InputError(f"{mismatch}, from only a part of the recording; detect without --start and --duration")
    if labels.length_known or labels.last_frame > count:
        raise InputError(mismatch)
    if last is not None:
        return []
    choice = f"give --frames 1-{labels.last_frame} if the rest is unlabelled"
    if labels.last_frame < count / 2:
        raise InputError(f"{mismatch}; {choice}, or --frames 1-{count} if nothing moves there")
    return [f"{mismatch}: nothing is taken to move after that; {choice}"]
