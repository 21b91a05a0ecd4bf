"""Remembers near objects, so that one that stops stays an obstacle until it is seen to have gone."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from enum import Enum, auto

import cv2
import numpy as np

from ..arrays import Image, Matrix, Table
from ..ground.obstacles import ACROSS, ALONG, MIDDLE, NO_AREAS, areas_of
from ..results import Detection, Result, State
from .likeness import Comparison, Likeness, Shot

WITHIN_M, MOST_OBJECTS = 8.0, 16  # of the camera; the nearest are remembered
LONGEST_S = 60.0  # since it was last seen to move
LOOK_S = 0.09  # between looks
ALIKE, PARTLY_ALIKE = 0.4, 0.8  # of the mismatch that the background beside it leaves
SETTLED_S = 0.3  # What has been seen in its place for this long stands there.
PART = 0.6  # A box in a remembered one, and under this share of it, is a part that still moves.
CLOSE_M = 1.5
# For how long an object is still marked: when it seems gone; when it is hidden or out of view; when it has walked out
# of view close by; and when the picture is poor. What stands close by and out of view is marked to the end.
MISSED_S, HIDDEN_S, LEFT_S, POOR_S = 0.5, 5.0, 1.5, 2.0
SOUGHT_S = 3.0  # For this long it is looked for where it seems gone.


class _Seen(Enum):
    THERE = auto()
    GONE = auto()
    HIDDEN = auto()
    OUT_OF_VIEW = auto()


@dataclass
class _Memory:
    areas: Table
    likeness: Likeness
    world_from_camera: Matrix  # when it was last seen
    is_cut: bool  # by the picture's edge
    age_s: float = 0.0
    seen_s: float = 0.0
    unseen_s: float = 0.0
    gone_s: float = 0.0
    is_marked: bool = True

    def move(self, transform: Matrix) -> None:
        """The areas stay level, and at their height."""
        self.likeness, turn, areas = self.likeness.moved(transform), transform[:2, :2].T, self.areas.copy()
        areas[:, :2] = areas[:, MIDDLE] @ transform[:2, :3].T + transform[:2, 3]
        areas[:, ALONG], areas[:, ACROSS] = areas[:, ALONG] @ turn, areas[:, ACROSS] @ turn
        self.areas = areas


class Standing:
    def __init__(self) -> None:
        self._memories: dict[int, _Memory] = {}
        self._passed: tuple[Shot, Result] | None = None  # the last frame, unless it was looked at
        self._unlooked_s, self._was_blind = math.inf, False

    def follow_jump(self, world_from_old: Matrix) -> None:
        self._passed = None
        for memory in self._memories.values():
            memory.move(world_from_old)
            memory.world_from_camera = world_from_old @ memory.world_from_camera

    def update(self, pixels: Image, result: Result, step_s: float) -> Table:
        """For every frame, at the working size. Returns the areas of those that are still where they were."""
        view, passed, self._passed = result.ground, self._passed, None
        if passed and {each.id for each in passed[1].detections} - {each.id for each in result.detections}:
            self._look(*passed)  # It is the last in which something moved.
        for memory in self._memories.values():
            memory.age_s += step_s
        self._memories = {number: each for number, each in self._memories.items() if each.age_s < LONGEST_S}
        if view is None:
            self._was_blind, self._unlooked_s = True, math.inf
            return NO_AREAS
        self._unlooked_s += step_s
        if self._memories or (result.detections and (view.depth or view.height_m < WITHIN_M)):
            shot = Shot(pixels, cv2.resize(result.mask, pixels.shape[1::-1], interpolation=cv2.INTER_NEAREST), view)
            if self._unlooked_s >= LOOK_S:
                self._look(shot, result)
            else:
                self._passed = shot, result
        marked = (each.areas for each in self._memories.values() if each.is_marked and each.age_s)
        return np.concatenate([NO_AREAS, *marked])

    def _look(self, shot: Shot, result: Result) -> None:
        elapsed_s = self._unlooked_s if math.isfinite(self._unlooked_s) else LOOK_S
        areas = areas_of(result.detections, shot.view)
        ranges = _ranges_m(areas, shot)
        near = {result.detections[row].id: row for row in np.argsort(ranges)[:MOST_OBJECTS] if ranges[row] < WITHIN_M}
        edges = np.reshape([each.xywh for each in result.detections], (-1, 4))
        edges[:, 2:] += edges[:, :2]
        for number, memory in list(self._memories.items()):
            # The box of what has stopped shrinks, and so seems to go away. Only a nearer one replaces it at once.
            is_nearer = number in near and ranges[near[number]] <= _ranges_m(memory.areas, shot)
            seen = _Seen.GONE if is_nearer else self._find(memory, shot, edges, number in near)
            _count(memory, seen, elapsed_s, _ranges_m(memory.areas, shot) < CLOSE_M, result.state)
            if (number in near and seen is not _Seen.THERE) or memory.gone_s > SOUGHT_S:
                del self._memories[number]
        for number in near.keys() - self._memories.keys():
            self._memories[number] = _remembered(result.detections[near[number]], areas[near[number]], shot)
        if len(self._memories) > 2 * MOST_OBJECTS:
            ranked = sorted(
                self._memories.items(), key=lambda each: (not each[1].is_marked, _ranges_m(each[1].areas, shot))
            )
            self._memories = dict(ranked[: 2 * MOST_OBJECTS])
        self._unlooked_s, self._was_blind = 0.0, False

    def _find(self, memory: _Memory, shot: Shot, movers: Table, is_tracked: bool) -> _Seen:
        seen = _find(memory, shot, movers, is_tracked)
        if seen is not _Seen.THERE and self._was_blind:  # The poses may have gone on while the robot did not.
            other = replace(memory)
            other.move(shot.view.world_from_camera @ np.linalg.inv(memory.world_from_camera))
            if (found := other.likeness.compared(shot)) and found.mismatch < ALIKE / 2:
                memory.areas, memory.likeness = other.areas, other.likeness
                return _Seen.THERE
        return seen


def _ranges_m(areas: np.ndarray, shot: Shot) -> np.ndarray:
    """To the middle of the nearest of each object's areas; infinite if it has none."""
    offsets = areas[..., MIDDLE] - shot.camera
    offsets[..., 2] *= np.abs(offsets[..., 2]) > WITHIN_M / 2  # A robot's own height does not count.
    return np.fmin.reduce(np.linalg.norm(offsets, axis=-1), axis=-1, initial=math.inf)


def _remembered(found: Detection, areas: Table, shot: Shot) -> _Memory:
    areas, view = areas[np.isfinite(areas).all(axis=1)], shot.view
    distances_m = np.linalg.norm(areas[:, :2] - shot.camera[:2], axis=1)
    is_ranged = view.depth and math.isfinite(view.footprints(np.array([found.xywh])).nearest_m[0])
    likeness = Likeness.of(found.xywh, distances_m[0] - found.size[0] / 4 if is_ranged else distances_m.min(), shot)
    return _Memory(areas, likeness, view.world_from_camera, bool(view.edge_bearings([found.xywh])[1].any()))


def _find(memory: _Memory, shot: Shot, movers: Table, is_tracked: bool) -> _Seen:
    """Also follows its small changes of place and look."""
    found = memory.likeness.compared(shot)
    if found is None:
        return _Seen.OUT_OF_VIEW
    if found.beyond > 0.7:
        return _Seen.GONE
    covered, is_part = _overlap(found, movers)
    by_depth = found.on_it >= 0.5 and (is_part or not is_tracked)
    if not (found.mismatch < (PARTLY_ALIKE if is_part else ALIKE) or by_depth):
        is_hidden = 1 - found.on_it - found.beyond > 0.5 or (covered > 0.3 and math.isnan(found.on_it))
        return _Seen.HIDDEN if is_hidden else _Seen.GONE
    if is_part or not covered:
        shift = np.eye(4)
        shift[:3, 3] = found.shift * (found.mismatch < PARTLY_ALIKE or by_depth)
        memory.move(shift)
        if found.mismatch > ALIKE / 2:
            renewed = memory.likeness.renewed(shot)
            # One that has become like its background may be just that.
            memory.likeness = renewed if renewed.unlike > ALIKE * memory.likeness.unlike else memory.likeness
    memory.world_from_camera = shot.view.world_from_camera
    return _Seen.THERE


def _overlap(found: Comparison, movers: Table) -> tuple[float, bool]:
    """The largest share of its box that a mover's covers, and whether all that touch it are small and within it."""
    shared = (np.minimum(movers[:, 2:], found.box[2:]) - np.maximum(movers[:, :2], found.box[:2])).clip(0).prod(axis=1)
    own, theirs = np.prod(found.box[2:] - found.box[:2] + 1), (movers[:, 2:] - movers[:, :2]).prod(axis=1)
    are_parts = (theirs < PART * own) & (shared > theirs / 2)
    return float(shared.max(initial=0) / own), bool(are_parts.any() and are_parts[shared > 0].all())


def _count(memory: _Memory, seen: _Seen, elapsed_s: float, is_close: np.ndarray, state: State) -> None:
    if seen is _Seen.THERE:
        memory.seen_s, memory.unseen_s, memory.gone_s, memory.is_marked = memory.seen_s + elapsed_s, 0.0, 0.0, True
        return
    stands = memory.seen_s >= SETTLED_S
    memory.unseen_s += elapsed_s
    memory.gone_s += elapsed_s * (not stands or (seen is _Seen.GONE and state is State.OK))
    if stands and seen is _Seen.OUT_OF_VIEW:
        allowed_s = LONGEST_S if is_close else HIDDEN_S
    elif stands and seen is _Seen.HIDDEN:
        allowed_s = HIDDEN_S
    elif state is not State.OK:
        allowed_s = POOR_S
    else:
        allowed_s = LEFT_S if is_close and (memory.is_cut or seen is _Seen.OUT_OF_VIEW) else MISSED_S
    memory.is_marked &= memory.unseen_s < allowed_s
