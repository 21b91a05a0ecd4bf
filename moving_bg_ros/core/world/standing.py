"""Remembers near objects, so that one that stops stays an obstacle until it is seen to have gone."""

from __future__ import annotations

import math
from collections import deque
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from ..arrays import Image, Mask, Matrix, Table
from ..ground.obstacles import NO_AREAS, areas_of
from ..ground.view import GroundView
from ..results import Detection, Result, State
from .likeness import Likeness, Shot
from .memory import ALIKE, SAME, Memory, Seen, ranges_m

WITHIN_M, MOST_OBJECTS = 8.0, 10  # of the camera; the nearest are remembered
LOOK_S = 0.09  # between looks
AT_EACH_LOOK, TURNS = 3, 3  # The nearest movers are remembered anew at each look, and the others take turns.
STEP_BACK_M, GUARDED_M = 0.25, 2.0  # A near box that recedes further between two has lost a part of its object.
ON_FLOOR = 0.06  # of the range, by which the floor's depth may be off
SLIVER = 0.15  # of its length; a box at the picture's edge that is thinner may have lost its object
EARLIER_S, EARLIER_EVERY_S = 1.0, 0.25  # Frames are kept, to tell whether something has come.


class _Frame(NamedTuple):
    shot: Shot
    mask: Mask  # at the working size
    detections: tuple[Detection, ...]
    is_poor: bool
    is_guess: bool  # Its pose is doubted. That will do to remember an object, but not to give one up.


class Standing:
    def __init__(self) -> None:
        self._memories: dict[int, Memory] = {}
        self._passed: _Frame | None = None  # the last one, unless it was looked at
        self._earlier: deque[Shot] = deque(maxlen=round(EARLIER_S / EARLIER_EVERY_S))
        self._unlooked_s, self._unkept_s, self._was_blind = LOOK_S, math.inf, False
        self._looks = 0

    def follow_jump(self, world_from_old: Matrix) -> None:
        self._passed = None
        for memory in self._memories.values():
            memory.move(world_from_old)
            memory.world_from_camera = world_from_old @ memory.world_from_camera

    def update(self, pixels: Image, result: Result, step_s: float, guess: GroundView | None = None) -> Table:
        """For every frame, at the working size. Returns the areas of those that are still where they were."""
        view, passed, self._passed = result.ground or (guess if result.state.can_see else None), self._passed, None
        if passed and (ended := {each.id for each in passed.detections} - {each.id for each in result.detections}):
            self._look(passed, ended)  # It is the last in which they moved.
        for memory in self._memories.values():
            memory.age_s += step_s
        self._memories = {number: each for number, each in self._memories.items() if not each.is_over}
        if result.ground is None:
            self._was_blind = True
            self._earlier.clear()
        if view is None:
            self._unlooked_s = LOOK_S
            return NO_AREAS
        self._unlooked_s, self._unkept_s = self._unlooked_s + step_s, self._unkept_s + step_s
        if self._memories or (result.detections and (view.depth or view.height_m < WITHIN_M)):
            mask = cv2.resize(result.mask, pixels.shape[1::-1], interpolation=cv2.INTER_NEAREST)
            found = result.detections if result.ground else _placed(result.detections, view)
            self._passed = _Frame(Shot(pixels, view), mask, found, result.state is not State.OK, not result.ground)
            if self._unlooked_s >= LOOK_S:
                self._look(self._passed)
                self._passed, self._unlooked_s, self._was_blind = None, 0.0, not result.ground
                self._looks += 1
        if result.ground is None:
            return NO_AREAS
        if self._unkept_s >= EARLIER_EVERY_S:
            self._earlier.append(Shot(pixels, replace(view, depth=None)))
            self._unkept_s = 0.0
        marked = (each.marks() for each in self._memories.values() if each.is_marked and each.age_s)
        return np.concatenate([NO_AREAS, *marked])

    def _look(self, frame: _Frame, only: set[int] | None = None) -> None:
        shot, found, memories = frame.shot, frame.detections, self._memories
        areas = areas_of(found, shot.view)
        ranges = ranges_m(areas, shot.camera)
        near = {found[row].id: row for row in np.argsort(ranges)[:MOST_OBJECTS] if ranges[row] < WITHIN_M}
        if not (due := near.keys() & only if only else self._due(list(near), frame.is_guess)):
            return
        boxes = np.reshape([each.xywh for each in found], (-1, 4))
        movers = np.c_[boxes[:, :2], boxes[:, :2] + boxes[:, 2:], ranges]
        for number in due:
            old, row, seen = memories.get(number), near.get(number), Seen.GONE
            # The box of what has stopped shrinks, and so seems to go away. Only a nearer one replaces it at once.
            if old and (row is None or ranges[row] > old.range_m(shot)):
                seen = old.find(shot, movers, row is not None, self._was_blind)
            if row is not None and seen is not Seen.THERE:
                prints = shot.view.footprints(boxes)
                new = _remembered(found[row], areas[row], prints.nearest_m[row] > 0, not prints.whole[row], frame)
                if not self._is_background(new, found[row], old, shot):
                    if old and old.range_m(shot) < min(ranges[row] - STEP_BACK_M, GUARDED_M):
                        self._keep(number, old, shot)
                    memories[number] = new
                    continue
            if old and not frame.is_guess:
                old.count(seen, self._unlooked_s, shot, frame.is_poor)
        if len(memories) > 2 * MOST_OBJECTS:
            by_worth = sorted(memories.items(), key=lambda each: (not each[1].is_marked, each[1].range_m(shot)))
            self._memories = dict(by_worth[: 2 * MOST_OBJECTS])

    def _due(self, near: list[int], is_guess: bool) -> set[int]:
        """`near` are the movers' ids, from the nearest on."""
        waiting = {each for each in near[AT_EACH_LOOK:] if each in self._memories and (each + self._looks) % TURNS}
        return {*near, *(() if is_guess else self._memories)} - waiting

    def _keep(self, number: int, old: Memory, shot: Shot) -> None:
        """Beside its track's new one."""
        kept = self._memories.get(-number)
        if not (kept and kept.is_marked and kept.range_m(shot) < old.range_m(shot)):
            self._memories[-number] = old

    def _is_background(self, new: Memory, found: Detection, old: Memory | None, shot: Shot) -> bool:
        """A false alarm holds nothing else, and nor may the last box of what has left. Those looked the same before."""
        if new.as_floor and abs(new.as_floor.gap_m) < ON_FLOOR * new.range_m(shot):
            return True
        if old and new.is_cut and min(found.xywh[2:]) < SLIVER * max(found.xywh[2:]):
            return True
        is_suspect = new.likeness.unlike < SAME * old.likeness.unlike if old else found.age_s < EARLIER_S
        if not is_suspect or len(self._earlier) < 3:
            return False
        before = new.likeness.compared(self._earlier[0])
        return before is not None and before.mismatch < ALIKE


def _placed(detections: tuple[Detection, ...], view: GroundView) -> tuple[Detection, ...]:
    prints = view.footprints(np.reshape([each.xywh for each in detections], (-1, 4)))
    rows = zip(detections, np.c_[prints.position, prints.base[:, 0]].tolist(), prints.size.tolist(), strict=True)
    return tuple(replace(found, position=tuple(place), size=tuple(size)) for found, place, size in rows)


def _remembered(found: Detection, areas: Table, has_depth: bool, is_cut: bool, frame: _Frame) -> Memory:
    areas, shot, view = areas[np.isfinite(areas).all(axis=1)], frame.shot, frame.shot.view
    middles_m = np.linalg.norm(areas[:, :2] - shot.camera[:2], axis=1)
    if has_depth:
        distance_m = middles_m[0] - found.size[0] / 4
    else:  # Few things are twice as far away as they might be.
        distance_m = min(middles_m.min(), 2 * float(ranges_m(areas, shot.camera)) + 0.1)
    likenesses = Likeness.upright(found.xywh, distance_m, frame.mask, shot), Likeness.flat(found.xywh, frame.mask, shot)
    return Memory(areas, *likenesses, view.world_from_camera, np.nan_to_num(found.world_velocity[:2]), is_cut)
