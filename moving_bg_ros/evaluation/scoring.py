"""Scores a folder of results against labels."""

from __future__ import annotations

import math
from dataclasses import asdict, dataclass, field, replace
from statistics import fmean

from ..core.overlaps import box_iou
from ..core.results import State
from ..io.errors import InputError
from ..io.results.folder import Record, ResultFolder, json_number
from .alignment import Aligned, align
from .identity import IdentityScorer
from .labels import Labels, Truth
from .metrics import (
    OVERLAPS,
    STANDARD_OVERLAP,
    Counts,
    as_boxes,
    box_counts_by_overlap,
    is_hit,
    match_boxes,
    pixel_counts,
)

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
    aligned: Aligned
    format: str
    iou: float  # at which a box is a hit
    notes: list[str]
    frames: list[FrameScore] = field(default_factory=list)
    by_overlap: list[Counts] = field(default_factory=lambda: [Counts()] * len(OVERLAPS))
    tracks: Counts | None = None  # of boxes with the right id; None where the labels have no ids
    id_switches: int = 0
    mean_ms: float = math.nan  # of the detector, in the judged frames

    @property
    def boxes(self) -> Counts:
        return sum((each.boxes for each in self.frames), Counts())

    @property
    def pixels(self) -> Counts | None:
        return _total([each.pixels for each in self.frames])

    @property
    def span(self) -> tuple[int, int]:
        """The first and the last judged frame, as the labels count."""
        return self.aligned.numbers[self.frames[0].number - 1], self.aligned.numbers[self.frames[-1].number - 1]

    @property
    def mean_iou(self) -> float:
        """Each frame weighs the same, and one that is rightly empty scores 1, as in DAVIS."""
        return fmean(1.0 if math.isnan(each.finest.iou) else each.finest.iou for each in self.frames)

    @property
    def caption(self) -> str:
        blind = sum(each.blind for each in self.frames)
        judged = "{} frames judged, from {} to {}".format(len(self.frames), *self.span)
        return f"{self.format} labels, {judged} ({blind} of them warming up or lost)"

    def table(self) -> list[tuple[str, ...]]:
        """For people: a heading row, then a row for pixels and one for boxes."""
        rows: list[tuple[str, ...]] = [("", "precision", "recall", "F", "IoU", "mean IoU", "PCC")]
        if (pixels := self.pixels) is not None:
            rows.append(_row("pixels", pixels.precision, pixels.recall, pixels.f, pixels.iou, self.mean_iou, None))
        boxes = self.boxes
        rows.append(_row(f"boxes at IoU {self.iou:g}", boxes.precision, boxes.recall, boxes.f, None, None, boxes.pcc))
        return rows

    def identity_table(self) -> list[tuple[str, ...]]:
        if (counts := self.tracks) is None:
            return []
        figures = _row("tracks", counts.precision, counts.recall, counts.f)
        return [("", "id precision", "id recall", "IDF1", "id switches"), (*figures, str(self.id_switches))]

    def as_json(self) -> Record:
        pixels, boxes, tracks = self.pixels, self.boxes, self.tracks
        return {
            "labels": self.format,
            "frames": len(self.frames),
            "blind_frames": sum(each.blind for each in self.frames),
            "pixels": pixels and _figures(pixels, f=pixels.f, iou=pixels.iou, mean_iou=self.mean_iou),
            "boxes": _figures(boxes, f1=boxes.f, pcc=boxes.pcc, overlap=self.iou),
            "tracks": tracks and _figures(tracks, idf1=tracks.f) | {"id_switches": self.id_switches},
            "mean_ms": json_number(self.mean_ms),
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


def _total(counts: list[Counts | None]) -> Counts | None:
    """None if any is: the sum of only some would pass for that of all."""
    return sum(filter(None, counts), Counts()) if all(counts) else None


def pooled(several: list[Scores]) -> Scores:
    """Of several sequences, as if they were one. It has figures, but no `span` or labels of its own."""
    frames = [frame for each in several for frame in each.frames]
    return replace(
        several[0],
        format=", ".join(dict.fromkeys(each.format for each in several)),
        notes=[],
        frames=frames,
        by_overlap=[sum(counts, Counts()) for counts in zip(*(each.by_overlap for each in several), strict=True)],
        tracks=_total([each.tracks for each in several]),
        id_switches=sum(each.id_switches for each in several),
        mean_ms=sum(each.mean_ms * len(each.frames) for each in several) / len(frames),
    )


def score(
    folder: ResultFolder, labels: Labels, first: int = 1, last: int | None = None, iou: float = STANDARD_OVERLAP
) -> Scores:
    """Judge the labels' frames `first` to `last`. One in which the detector was blind has no detections."""
    aligned, identity, sizes = align(folder, labels, last), IdentityScorer(iou), set()
    scores, has_ids = Scores(aligned, labels.format, iou, list(aligned.notes)), True
    for record, number in zip(folder.read_frames(), aligned.numbers, strict=False):  # A live run may still grow.
        if (size := tuple(record["size"])) not in sizes:
            labels.check_size(*size)
            sizes.add(size)
        if first <= number <= (last or math.inf) and (truth := labels.truth(number)) is not None:
            _add_frame(scores, identity, folder, record, truth)
            has_ids &= truth.ids is not None
    if not scores.frames:
        raise InputError(f"the labels judge none of these frames, {aligned.numbers[0]} to {aligned.numbers[-1]}")
    if has_ids:
        scores.tracks, scores.id_switches = identity.counts(), identity.switches
    times_ms = dict(enumerate(folder.read_milliseconds() if folder.timing_file.exists() else [], 1))
    scores.mean_ms = fmean(times_ms.get(each.number, math.nan) for each in scores.frames)
    return scores


def _add_frame(scores: Scores, identity: IdentityScorer, folder: ResultFolder, record: Record, truth: Truth) -> None:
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
    ignored = truth.ignores(found, scores.iou)
    boxes, *by_overlap = box_counts_by_overlap(found, truth.boxes, (scores.iou, *OVERLAPS), ignored)
    if truth.ids is not None:
        counted = ~ignored | is_hit(match_boxes(found, truth.boxes), scores.iou)
        ids = [each["id"] for each, counts in zip(record["detections"], counted, strict=True) if counts]
        identity.add(truth.ids, ids, box_iou(truth.boxes, found[counted]))
    scores.by_overlap = [total + new for total, new in zip(scores.by_overlap, by_overlap, strict=True)]
    scores.frames.append(FrameScore(number, pixels, boxes, not State(record["state"]).can_see))
