"""Follows blobs from frame to frame, and decides which of them have earned a report.

A track earns up to one credit in each frame in which it moves, and spends credit while it rests or is hidden.
With none left it sleeps: it is not reported, but has its old id if it earns a report again.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ...arrays import Integers, Matrix
from ..camera.projection import project
from ..compiled import inline, kernel
from ..judge.stage import SURE_LOGIT
from .association import NOBODY, associate, earlier_self, guess_leap, is_scrap
from .blobs import Blobs
from .boxes import BOX, Boxed, area, copy_box, cover, move, offset, overlap, push_inside

MOST_CREDIT = 5.0  # frames' worth
PATIENCE_S = 1.5  # in which a track that rests or is hidden spends all of that
PATIENCE_OF_MOVING = 2.0  # but at most this many times as long as it has moved
VELOCITY_MEMORY_S = 0.1  # short, so that a planner hears of braking
LEAP = 0.7  # of its side: flow that misses a blob's progress by more has lost it
STOPPED_S = 2.0  # Flow seldom reads as 0, so what would need longer than this for its own length has stopped.
RESTING_PX_S = 3.0  # the flow's own error
SETTLED_S = 0.3  # of rest, after which a box no longer shrinks
SIZE_MEMORY_S = 2.0
SCORE_MEMORY_S = 0.3  # long enough for one frame's phantom to score low


class Lifetime(NamedTuple):
    confirm: float  # the credit that a report needs
    hidden_s: float  # for how long a track outlives its last sighting, if it was under way
    standing_s: float  # and if it had stopped


JUDGED = Lifetime(confirm=2.0, hidden_s=5.0, standing_s=65.0)  # a passing bus; a red light
AS_PUBLISHED = Lifetime(confirm=0.0, hidden_s=0.0, standing_s=0.0)

TRACK = np.dtype(
    [
        *BOX,
        ("velocity_x", float),  # working pixels a second, over the ground
        ("velocity_y", float),
        ("whole_area", float),  # its box's largest of late, since it shrinks as it goes behind something
        ("credit", float),
        ("score", float),  # how sure its blobs have been of late
        ("age_s", float),  # since it was first seen
        ("moving_s", float),  # for how long it has been seen to move
        ("shared_s", float),  # and, since it last had a blob to itself, to share one
        ("resting_s", float),
        ("unseen_s", float),
        ("awake", np.int64),
        ("id", np.int64),  # 0 until confirmed
        ("blob", np.int64),  # in this frame
        ("sharing", np.int64),
    ]
)
Tracks = np.ndarray


class _Step(NamedTuple):
    frame_from_previous: Matrix
    step_s: float
    lifetime: Lifetime


class Tracker:
    def __init__(self, first_id: int, lifetime: Lifetime) -> None:
        self.next_id = first_id
        self._lifetime = lifetime
        self._tracks = np.empty(0, TRACK)

    def update(self, blobs: Blobs, frame_from_previous: Matrix, step_s: float) -> tuple[Tracks, Integers]:
        """The tracks to report, and for each blob its track's id: 0 if it is not awake, and NOBODY if it has none."""
        tracks, reported = np.zeros((2, len(self._tracks) + len(blobs)), TRACK)
        ids, step = np.empty(len(blobs), np.int64), _Step(frame_from_previous, step_s, self._lifetime)
        alive, awake, self.next_id = _advance(self._tracks, blobs, step, self.next_id, tracks, reported, ids)
        self._tracks = tracks[:alive]
        return reported[:awake], ids


@kernel
def _advance(
    old: Tracks, blobs: Blobs, step: _Step, next_id: int, room: Tracks, reported: Tracks, ids: Integers
) -> tuple[int, int, int]:
    """Fills the last three. Returns how many tracks are left, how many are reported, and the next id."""
    (frame_from_previous, step_s, lifetime), owners = step, np.empty(len(blobs), np.int64)
    for track in old:
        _predict(track, frame_from_previous, step_s)
    associate(old, blobs, step_s, owners)
    tracks = room[: _start(old, blobs, owners, step_s, room)]
    for track in tracks:
        track.unseen_s, track.score = track.unseen_s + step_s, track.score * math.exp(-step_s / SCORE_MEMORY_S)
        earned = -1.0 if track.blob == NOBODY else _sight(track, blobs[track.blob], step_s, lifetime)
        _settle(track, earned, step_s, lifetime)
    for track in tracks:
        if track.awake and not track.id:
            next_id = _name(track, tracks, lifetime, next_id)

    for b, owner in enumerate(owners):
        ids[b] = (
            tracks[owner].id * tracks[owner].awake if owner != NOBODY and _lives(tracks[owner], lifetime) else NOBODY
        )
    alive = awake = 0
    for track in tracks:
        if track.awake and track.blob != NOBODY:
            reported[awake], awake = track, awake + 1
        if _lives(track, lifetime):
            tracks[alive], alive = track, alive + 1
    return alive, awake, next_id


@inline
def _predict(track: Boxed, frame_from_previous: Matrix, step_s: float) -> None:
    x, y = (track.left + track.right) / 2, (track.top + track.bottom) / 2
    ground_x, ground_y = project(frame_from_previous, x, y)
    move(track, ground_x - x + track.velocity_x * step_s, ground_y - y + track.velocity_y * step_s)
    track.blob, track.sharing, track.age_s = NOBODY, False, track.age_s + step_s


@inline
def _start(old: Tracks, blobs: Blobs, owners: Integers, step_s: float, tracks: Tracks) -> int:
    """Fill `tracks` with the old ones, and a new one for each blob that may move and has none."""
    count = len(old)
    for index in range(count):
        tracks[index] = old[index]
    for b, blob in enumerate(blobs):
        if owners[b] == NOBODY and blob.support > -1 and not is_scrap(blob, old):
            copy_box(tracks[count], blob)
            if not math.isnan(blob.own_x):
                guess_leap(tracks[count], old, step_s)
            tracks[count].blob, owners[b] = b, count
            count += 1
    return count


@inline
def _sight(track: Boxed, blob: Boxed, step_s: float, lifetime: Lifetime) -> float:
    """Takes in the track's blob. Returns the credit that this earns."""
    earned = max(blob.support, -1.0)
    if track.sharing:
        push_inside(track, blob)
    elif _follow(track, blob, step_s) and earned > -1 and track.age_s:
        earned = 1.0  # Chance seldom puts a blob just where a leap would land.
    if _has_come_to_rest(track, blob, step_s):
        earned, track.credit = -1.0, 0.0
    track.score += min(blob.logit / SURE_LOGIT, 1.0) * (1 - math.exp(-step_s / SCORE_MEMORY_S))
    track.shared_s = (track.shared_s + step_s) * track.sharing
    track.moving_s += step_s * (earned > 0)
    if earned > 0 or (track.resting_s and not _stays_put(track, lifetime)):  # or it is just setting off
        track.unseen_s = 0.0
    return earned


@inline
def _settle(track: Boxed, earned: float, step_s: float, lifetime: Lifetime) -> None:
    if earned < 0 and track.awake:
        earned *= MOST_CREDIT * step_s / min(PATIENCE_S, PATIENCE_OF_MOVING * track.moving_s)
    track.credit = min(max(track.credit + earned, 0.0), MOST_CREDIT)
    track.awake = track.credit > 0 and (track.awake or track.credit >= lifetime.confirm)
    if track.blob == NOBODY and _stays_put(track, lifetime):
        track.velocity_x = track.velocity_y = 0.0


@inline
def _name(track: Boxed, tracks: Tracks, lifetime: Lifetime, next_id: int) -> int:
    """Gives it the id of its earlier self, or else the next. Returns the one that is next then."""
    index = earlier_self(track, tracks) if lifetime.hidden_s else NOBODY
    if index == NOBODY:
        track.id = next_id
        return next_id + 1
    lost = tracks[index]
    track.id, track.age_s, lost.id, lost.credit, lost.awake = lost.id, lost.age_s, 0, 0.0, False
    return next_id


@inline
def _lives(track: Boxed, lifetime: Lifetime) -> bool:
    kept_s = lifetime.standing_s if _stays_put(track, lifetime) else lifetime.hidden_s
    may_leap = track.blob != NOBODY and not track.age_s  # even without credit, for one frame
    return track.credit > 0 or may_leap or (track.id > 0 and track.unseen_s < kept_s)


@inline
def _has_come_to_rest(track: Boxed, blob: Boxed, step_s: float) -> bool:
    """The background does not learn movers, so the judge can go on believing in one that has stopped."""
    rate = 1.0 if blob.still else -0.5  # Sharp edges shimmer, so what stands does not seem still in every frame.
    if math.hypot(track.velocity_x, track.velocity_y) >= RESTING_PX_S:
        rate = -2.0
    track.resting_s = min(max(track.resting_s + rate * step_s, 0.0), PATIENCE_S + 0.5)
    return track.resting_s > PATIENCE_S


@inline
def _stays_put(track: Boxed, lifetime: Lifetime) -> bool:
    """Whether it would not soon get clear of its own box."""
    reach_px = math.hypot(track.velocity_x, track.velocity_y) * STOPPED_S
    return lifetime.standing_s > 0 and reach_px < math.sqrt(area(track))


@inline
def _follow(track: Boxed, blob: Boxed, step_s: float) -> bool:
    """Returns whether it has leapt: its velocity has led to the blob, and the blob's flow would not have."""
    change_x, change_y = blob.own_x / step_s - track.velocity_x, blob.own_y / step_s - track.velocity_y
    disputed = math.hypot(change_x, change_y) * step_s > LEAP * math.sqrt(area(blob))
    leapt = disputed and overlap(track, blob, 0.0, 0.0) > 0
    if leapt or math.isnan(blob.own_x):  # The box's own progress then tells the change.
        change_x, change_y = offset(track, blob)
        change_x, change_y = change_x / step_s, change_y / step_s
    rate = max(1 - math.exp(-step_s / VELOCITY_MEMORY_S), step_s / (track.moving_s + step_s))
    if track.id:  # The flow of a sliver is mostly that of what hides the rest.
        rate *= min(2 * area(blob) / track.whole_area, 1.0) ** 3
    elif disputed:  # Nothing of a guessed leap must linger.
        rate = 1.0
    track.velocity_x, track.velocity_y = track.velocity_x + rate * change_x, track.velocity_y + rate * change_y
    stands = track.resting_s > SETTLED_S or not track.awake
    if track.id and stands and area(blob) < area(track):  # The judge sees only scraps of it.
        cover(track, blob)
    else:
        copy_box(track, blob)
        track.whole_area = max(area(blob), track.whole_area * math.exp(-step_s / SIZE_MEMORY_S))
    return leapt
