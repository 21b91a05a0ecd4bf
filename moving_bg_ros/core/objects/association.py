"""Which blob continues which track."""

from __future__ import annotations

import math

import numpy as np

from ...arrays import Integers
from ..compiled import inline
from .blobs import Blobs
from .boxes import Boxed, area, offset, overlap

LEAST_IOU = 0.1  # low, since outlines change from frame to frame
FRAGMENT = 3.0  # times smaller than a track: a foot or a shadow that has come apart, and must not take the id
SENIORITY = 0.2  # added to a confirmed track's IoU, so that a newcomer does not take its blob

ALIKE_SPEEDS = 0.5  # velocities that differ by under this share of the speed move together
ALIKE_PX = 0.3  # plus this much a frame

SHARER_INSIDE = 0.5  # of the track's box, within the blob's
SHARER_SMALLEST = 0.25  # of the other track's box
SHARER_AGE_S = 0.4
CROSSING_S = 1.5  # for how long two tracks may share a blob
SPLINTER_S = 1.5  # A track this young that joins an older one had split off it, and gives the id back.
MERGING_S = 0.2  # or, if they move together and so may be one thing

LEAP_PX, LEAP_SIDES = 30.0, 2.0  # A newcomer may have come from this far, plus this many times its own side.
STRAY = 0.6  # of the way that it went unseen: how far a lost track may be from where it is expected
LONGEST_STRAY_S = 4.0
SLIVER = 10.0  # times smaller than the whole: what first shows of a thing that comes out from cover
ALIKE_AREAS = 2.5  # One thing's boxes differ by less than this factor.

NOBODY = -1


@inline
def associate(tracks: np.ndarray, blobs: Blobs, step_s: float, owners: Integers) -> None:
    """Set each track's `blob` and `sharing`, and in `owners` each blob's track, or NOBODY."""
    _pair(tracks, blobs, step_s, owners)
    for track in tracks:
        if track.awake and track.blob == NOBODY and track.moving_s > SHARER_AGE_S:
            _share(track, tracks, blobs, step_s, owners)


@inline
def is_scrap(blob: Boxed, tracks: np.ndarray) -> bool:
    """Whether it is a still part of something that has stopped."""
    for track in tracks[: len(tracks) if blob.still else 0]:
        if track.id and not track.awake and overlap(track, blob, 0.0, 0.0) > SHARER_INSIDE * area(blob):
            return True
    return False


@inline
def guess_leap(newcomer: Boxed, tracks: np.ndarray, step_s: float) -> None:
    """What goes its own width in a frame overlaps nothing, and has no flow. Its last place is a track just lost."""
    nearest = LEAP_PX + LEAP_SIDES * math.sqrt(area(newcomer))
    for lost in tracks:
        just_seen = not lost.unseen_s or lost.age_s <= step_s
        if lost.blob == NOBODY and just_seen and not lost.id and _same_size(lost, newcomer):
            x, y = offset(lost, newcomer)
            x, y = x + lost.velocity_x * step_s, y + lost.velocity_y * step_s
            if math.hypot(x, y) < nearest:
                nearest, newcomer.velocity_x, newcomer.velocity_y = math.hypot(x, y), x / step_s, y / step_s


@inline
def earlier_self(newcomer: Boxed, tracks: np.ndarray) -> int:
    """The track that sleeps beneath `newcomer`, or else has most likely strayed to it unseen; or NOBODY."""
    best, least = NOBODY, 1.0
    for index, lost in enumerate(tracks):
        beneath = not lost.awake and overlap(lost, newcomer, 0.0, 0.0) > 0
        opposed = lost.velocity_x * newcomer.velocity_x + lost.velocity_y * newcomer.velocity_y < 0
        if lost.id and (beneath or (lost.blob == NOBODY and lost.unseen_s > newcomer.age_s and not opposed)):
            if not lost.whole_area / SLIVER < area(newcomer) < lost.whole_area * ALIKE_AREAS:
                continue
            x, y = offset(lost, newcomer)
            way_px = math.hypot(newcomer.velocity_x, newcomer.velocity_y) * min(lost.unseen_s, LONGEST_STRAY_S)
            misfit = math.hypot(x, y) / (math.sqrt(lost.whole_area) + STRAY * way_px)
            if misfit < least:
                best, least = index, misfit
    return best


@inline
def _same_size(one: Boxed, other: Boxed) -> bool:
    return 1 / ALIKE_AREAS < area(one) / area(other) < ALIKE_AREAS


@inline
def _iou(track: Boxed, blob: Boxed, step_s: float) -> float:
    """With the track where its velocity puts it, or where the blob's own shift would."""
    shared = overlap(blob, track, 0.0, 0.0)
    if not math.isnan(blob.own_x):
        dx, dy = blob.own_x - track.velocity_x * step_s, blob.own_y - track.velocity_y * step_s
        shared = max(shared, overlap(blob, track, dx, dy))
    return shared / (area(blob) + area(track) - shared)


@inline
def _alike(track: Boxed, velocity_x: float, velocity_y: float, step_s: float) -> bool:
    apart = math.hypot(track.velocity_x - velocity_x, track.velocity_y - velocity_y)
    return apart < ALIKE_SPEEDS * math.hypot(track.velocity_x, track.velocity_y) + ALIKE_PX / step_s


@inline
def _pair(tracks: np.ndarray, blobs: Blobs, step_s: float, owners: Integers) -> None:
    """Pair those that are each other's best fit, round after round."""
    choices, best_of_blob, best_of_track = np.empty(len(tracks), np.int64), np.empty(len(blobs)), np.empty(len(tracks))
    owners[:] = NOBODY
    for _ in range(3):
        best_of_blob[:], best_of_track[:], choices[:] = 0, 0, NOBODY
        for t in range(len(tracks)):
            if tracks[t].blob != NOBODY:
                continue
            for b in range(len(blobs)):
                iou = _iou(tracks[t], blobs[b], step_s)
                # A track that has earned nothing yet gets only what the others leave.
                rank = iou + SENIORITY * tracks[t].awake + (tracks[t].credit > 0 or tracks[t].id > 0)
                if owners[b] == NOBODY and iou > LEAST_IOU and area(blobs[b]) > area(tracks[t]) / FRAGMENT:
                    best_of_blob[b] = max(best_of_blob[b], rank)
                    if rank > best_of_track[t]:
                        best_of_track[t], choices[t] = rank, b
        for t, choice in enumerate(choices):
            if choice != NOBODY and owners[choice] == NOBODY and best_of_track[t] >= best_of_blob[choice]:
                tracks[t].blob, owners[choice] = choice, t


@inline
def _share(track: Boxed, tracks: np.ndarray, blobs: Blobs, step_s: float, owners: Integers) -> None:
    """Two tracks that run into one blob both go on, for a while, so that each keeps its id when they part."""
    for b, blob in enumerate(blobs):
        if owners[b] == NOBODY or overlap(blob, track, 0.0, 0.0) <= SHARER_INSIDE * area(track):
            continue
        other = tracks[owners[b]]
        together = _alike(other, track.velocity_x, track.velocity_y, step_s)
        if other.awake and together and other.age_s < min(SPLINTER_S, track.age_s) and other.id > track.id:
            track.id, other.id, track.age_s, other.age_s = other.id, track.id, other.age_s, track.age_s
        is_splinter = track.age_s < min(SPLINTER_S, other.age_s - SHARER_AGE_S)
        in_time = track.shared_s < (MERGING_S if together or is_splinter else CROSSING_S)
        if other.awake and other.blob == b and in_time and area(track) > SHARER_SMALLEST * area(other):
            track.blob, track.sharing, other.sharing = b, True, True
            return
