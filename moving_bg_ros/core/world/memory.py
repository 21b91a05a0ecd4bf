"""One near object, after it was last seen to move: whether it is still there, and for how long it stays marked."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from enum import Enum, auto

import numpy as np

from ..arrays import Matrix, Table
from ..ground.obstacles import ACROSS, ALONG, MIDDLE
from .likeness import Comparison, Likeness, Shot

SAME, ALIKE, CHANGED, PARTLY_ALIKE = 0.2, 0.4, 0.6, 0.8  # of the mismatch that the background beside it leaves
SETTLED_S, STEP_M = 0.3, 0.1  # What has been seen for this long, within a step of one place, stands there.
PART = 0.6  # A box in a remembered one, and under this share of it, is a part that still moves.
LIMB = 0.1  # of a mover's box. One that is smaller, within a stride of it and not long at rest, was a limb of it.
STRIDE_M, STRIDE_S = 0.3, 1.0
CLOSE_M, NEARING_M_S = 1.5, 0.3
ROBOT_M = 4.0  # Heights below this are no part of a range.

# For how long it stays marked: ...
LONGEST_S = 60.0  # while it is seen to stand, or stands close by and out of view
HIDDEN_S = 5.0  # when it stood, and is hidden or out of view
UNSURE_S = 2.0  # when it was lost on its way to the camera, or out of view close by; or the picture is poor
MISSED_S = 0.5  # when it seems gone
SOUGHT_S = 3.0  # For this long it is looked for where it seems gone.


class Seen(Enum):
    THERE = auto()
    GONE = auto()
    HIDDEN = auto()
    OUT_OF_VIEW = auto()


def ranges_m(areas: np.ndarray, camera: np.ndarray) -> np.ndarray:
    """To the nearest end of each object's areas; infinite if it has none."""
    offsets = areas[..., MIDDLE] - camera
    level_m = np.linalg.norm(offsets[..., :2], axis=-1) - np.linalg.norm(areas[..., ALONG], axis=-1) / 2
    ranges = np.hypot(level_m.clip(0), offsets[..., 2] * (np.abs(offsets[..., 2]) > ROBOT_M))
    return np.fmin.reduce(ranges, axis=-1, initial=math.inf)


@dataclass
class Memory:
    areas: Table
    likeness: Likeness
    as_floor: Likeness | None
    world_from_camera: Matrix  # when it was last seen
    velocity: np.ndarray  # x and y; zeros if unknown
    is_cut: bool  # by the picture's edge
    age_s: float = 0.0
    is_marked: bool = True
    _seen_s: float = 0.0
    _way: complex = 0j  # that it has been followed since then
    _unseen_s: float = 0.0
    _gone_s: float = 0.0
    _stood_in_view: bool = False  # when its place was last in view
    _walked_s: float = 0.0  # for which it may have gone on unseen

    @property
    def is_over(self) -> bool:
        return self.age_s >= LONGEST_S or self._gone_s > SOUGHT_S

    def range_m(self, shot: Shot) -> float:
        return float(ranges_m(self.areas, shot.camera))

    def marks(self) -> Table:
        """Its areas; and for one that was lost on its way, where it may be by now."""
        if not self._walked_s:
            return self.areas
        ahead = np.tile(self.areas, (2, 1, 1))
        ahead[..., :2] += np.outer((0.5, 1), self.velocity * self._walked_s)[:, None]
        return np.concatenate([self.areas, *ahead])

    def move(self, transform: Matrix) -> None:
        """The areas stay level."""
        self.likeness, turn, areas = self.likeness.moved(transform), transform[:2, :2].T, self.areas.copy()
        areas[:, MIDDLE] = areas[:, MIDDLE] @ transform[:3, :3].T + transform[:3, 3]
        areas[:, ALONG], areas[:, ACROSS] = areas[:, ALONG] @ turn, areas[:, ACROSS] @ turn
        self.areas, self.velocity = areas, self.velocity @ turn

    def find(self, shot: Shot, movers: Table, is_tracked: bool, was_blind: bool) -> Seen:
        """Also follows its small changes of place and look. `movers` are the reported boxes' edges and ranges."""
        seen = self._find(shot, movers, is_tracked)
        if seen is not Seen.THERE and was_blind:  # The poses may have gone on while the robot did not.
            other = replace(self)
            other.move(shot.view.world_from_camera @ np.linalg.inv(self.world_from_camera))
            if (found := other.likeness.compared(shot)) and found.mismatch < SAME:
                self.areas, self.likeness, seen = other.areas, other.likeness, Seen.THERE
        if seen is Seen.THERE:
            self.world_from_camera = shot.view.world_from_camera
        return seen

    def count(self, seen: Seen, elapsed_s: float, shot: Shot, is_poor: bool) -> None:
        if seen is Seen.THERE:
            self._seen_s, self.is_marked = self._seen_s + elapsed_s, True
            self._unseen_s = self._gone_s = self._walked_s = 0.0
            # The last strip of someone who walks out of the picture hardly seems to move.
            self._stood_in_view = self._seen_s >= (STRIDE_S if self.is_cut else SETTLED_S)
            return
        stood, range_m = self._seen_s >= SETTLED_S, self.range_m(shot)
        self._unseen_s += elapsed_s
        self._gone_s += elapsed_s * (not stood or (seen is Seen.GONE and not is_poor))
        self._stood_in_view &= seen is Seen.OUT_OF_VIEW
        away = self.areas[0, :2] - shot.camera[:2]
        nearing_m_s = -float(self.velocity @ away) / (math.hypot(*away) + 1e-9)
        has_left = range_m < CLOSE_M and (self.is_cut or seen is Seen.OUT_OF_VIEW)
        if stood and seen is Seen.OUT_OF_VIEW and self._stood_in_view:
            allowed_s = LONGEST_S if range_m < CLOSE_M else HIDDEN_S
        elif stood and seen is Seen.HIDDEN:
            allowed_s = HIDDEN_S
        elif not stood and (has_left or nearing_m_s > NEARING_M_S):
            allowed_s, self._walked_s = UNSURE_S, min(self._unseen_s, range_m / max(nearing_m_s, 1e-9))
        else:
            allowed_s = UNSURE_S if is_poor or has_left else MISSED_S
        self.is_marked &= self._unseen_s < allowed_s

    def _find(self, shot: Shot, movers: Table, is_tracked: bool) -> Seen:
        found = self.likeness.compared(shot)
        if found is None:
            return Seen.OUT_OF_VIEW
        if not is_tracked and len(movers):
            gaps_m = movers[:, 4] - self.range_m(shot)
            if _overlap(found, movers[gaps_m < STRIDE_M])[0] > 0.5:  # It was not lost on its way, but is in that box.
                self.velocity = np.zeros(2)
            if self._seen_s < STRIDE_S and _is_limb(found, movers[np.abs(gaps_m) < STRIDE_M]):
                self.age_s = LONGEST_S
                return Seen.GONE
        if found.beyond > 0.7:
            return Seen.GONE
        if self._is_floor(shot, found):
            self.age_s = LONGEST_S
            return Seen.GONE
        covered, is_part = _overlap(found, movers)
        by_depth = found.on_it >= 0.5 and (is_part or not is_tracked)
        # What is still tracked is soon remembered anew; what has stood may change more before it is given up.
        allowed = PARTLY_ALIKE if is_part else SAME if is_tracked else CHANGED if self._stood_in_view else ALIKE
        if not (found.mismatch < allowed or by_depth):
            is_hidden = 1 - found.on_it - found.beyond > 0.5 or (covered > 0.3 and math.isnan(found.on_it))
            return Seen.HIDDEN if is_hidden else Seen.GONE
        way = self._way + complex(*found.shift[:2])
        if abs(way) > STEP_M:
            self._seen_s, way = 0.0, 0j
        if is_part or not covered:
            shift = np.eye(4)
            shift[:3, 3], self._way = found.shift, way
            self.likeness, self.areas = self.likeness.moved(shift), self.areas.copy()
            self.areas[:, :2] += found.shift[:2]
            if found.mismatch > SAME:
                renewed = self.likeness.renewed(shot)
                # One that has become like its background may be just that.
                self.likeness = renewed if renewed.unlike > ALIKE * self.likeness.unlike else self.likeness
        return Seen.THERE

    def _is_floor(self, shot: Shot, upright: Comparison) -> bool:
        """Whether it was a false alarm, which shows once the robot has driven on."""
        if self.as_floor is None or upright.mismatch < SAME / 2 or not (flat := self.as_floor.compared(shot)):
            return False
        return (
            flat.mismatch < SAME and flat.mismatch * self.as_floor.unlike < upright.mismatch * self.likeness.unlike / 2
        )


def _is_limb(found: Comparison, movers: Table) -> bool:
    are_large = np.prod(found.box[2:] - found.box[:2]) < LIMB * (movers[:, 2:4] - movers[:, :2]).prod(axis=1)
    return _overlap(found, movers[are_large])[0] > 0.5


def _overlap(found: Comparison, movers: Table) -> tuple[float, bool]:
    """The largest share of its box that a mover's covers, and whether all that touch it are small and within it."""
    starts, ends = movers[:, :2], movers[:, 2:4]
    shared = (np.minimum(ends, found.box[2:]) - np.maximum(starts, found.box[:2])).clip(0).prod(axis=1)
    own, theirs = np.prod(found.box[2:] - found.box[:2] + 1), (ends - starts).prod(axis=1)
    are_parts = (theirs < PART * own) & (shared > theirs / 2)
    return float(shared.max(initial=0) / own), bool(are_parts.any() and are_parts[shared > 0].all())
