"""A tree of coordinate frames through time, by tf2's rules and without ROS. Use it from one thread at a time."""

from __future__ import annotations

import bisect
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

HISTORY_NS = 10 * 10**9  # as in tf2
RESTART_NS = 10**9  # A link whose stamps go back by more belongs to a bag that loops, or a simulation that was reset.
MOST_SAMPLES, MOST_FRAMES = 4096, 1024  # for each link, and in all
_UNIT_TOLERANCE = 0.01  # of a quaternion's squared length, as in tf2
_NAMES_SHOWN = 12


class TransformError(ValueError):
    """A transform is refused, or cannot be given. The message says why."""


class LateError(TransformError):
    """A link has not reached the stamp that was asked for. `step_ns` is between its last two samples."""

    def __init__(self, message: str, newest_ns: int, step_ns: int) -> None:
        super().__init__(message)
        self.newest_ns, self.step_ns = newest_ns, step_ns


class _Sample(NamedTuple):
    stamp_ns: int
    parent: str
    translation: tuple[float, ...]
    rotation: tuple[float, ...]  # x, y, z, w
    rank: int = 0


class TransformBuffer:
    def __init__(self) -> None:
        self._static: dict[str, _Sample] = {}  # by child
        self._moving: dict[str, list[_Sample]] = {}  # likewise, in the order of their stamps

    def add(
        self, parent: str, child: str, stamp_ns: int, translation: Sequence[float], rotation: Sequence[float],
        static: bool = False, rank: int = 0,
    ) -> None:  # fmt: skip
        """`parent_from_child`, with its rotation as x, y, z, w. A static one holds at all times.

        Where several sources give a link, that of the lowest `rank` counts.
        """
        parent, child = plain_name(parent), plain_name(child)
        if not parent or not child or parent == child:
            raise TransformError(f"a transform needs two different frames, not {parent!r} and {child!r}")
        if not all(map(math.isfinite, [*translation, *rotation])):
            raise TransformError(f"the transform from {parent!r} to {child!r} holds NaN or infinity")
        if abs(sum(each * each for each in rotation) - 1) >= _UNIT_TOLERANCE:
            raise TransformError(f"the quaternion from {parent!r} to {child!r} is not of length 1")
        sample, last = _Sample(stamp_ns, parent, tuple(translation), tuple(rotation), rank), self._last(child)
        if last and last.rank < rank:
            return
        self._static.pop(child, None)
        samples = self._moving.pop(child, [])  # It goes back in last, so that the first link is the stalest.
        if static:
            self._static[child] = sample
        else:
            self._moving[child] = _with(samples if last and last.rank == rank else [], sample)
        if len(self._static) + len(self._moving) > MOST_FRAMES:
            links = self._moving if len(self._moving) > len(self._static) else self._static
            del links[next(iter(links))]

    def lookup(self, target: str, source: str, stamp_ns: int) -> np.ndarray:
        """`target_from_source`, 4 x 4. It interpolates, and never extrapolates. A stamp of 0 means the latest."""
        target, source = plain_name(target), plain_name(source)
        (of_target, target_gap), (of_source, source_gap) = (self._upwards(each, stamp_ns) for each in (target, source))
        for name, above_from_source in of_source.items():
            if name in of_target:  # Links above the nearest common frame do not matter, however late they are.
                return np.asarray(np.linalg.inv(of_target[name]) @ above_from_source)
        known = {*self._static, *self._moving, *(each.parent for each in self._static.values())}
        known |= {samples[-1].parent for samples in self._moving.values()}
        for name in (name for name in (target, source) if name not in known):
            listed = ", ".join(sorted(known)[:_NAMES_SHOWN]) + ", ..." * (len(known) > _NAMES_SHOWN)
            raise TransformError(f"tf has no frame {name!r}; it has {listed or 'none at all'}")
        if (gap := source_gap or target_gap) and (self.joins(target, source) or not isinstance(gap, LateError)):
            raise gap
        raise TransformError(f"no chain of transforms joins {target!r} and {source!r}")

    def ancestors(self, name: str) -> list[str]:
        """From the frame itself to its root, by the latest transforms."""
        names = [plain_name(name)]
        while (last := self._last(names[-1])) and last.parent not in names:
            names.append(last.parent)
        return names

    def joins(self, one: str, other: str) -> bool:
        return not set(self.ancestors(one)).isdisjoint(self.ancestors(other))

    def _last(self, child: str) -> _Sample | None:
        return self._moving[child][-1] if child in self._moving else self._static.get(child)

    def _upwards(self, name: str, stamp_ns: int) -> tuple[dict[str, np.ndarray], TransformError | None]:
        """The transforms to a frame's ancestors, and why they end before the root, if they do."""
        found = {name: np.eye(4)}
        while name in self._static or name in self._moving:
            try:
                sample = self._static.get(name) or _at(self._moving[name], stamp_ns, name)
            except TransformError as error:
                return found, error.with_traceback(None)
            if sample.parent in found:
                return found, TransformError(f"tf has a loop through {name!r}")
            found[sample.parent], name = _matrix(sample) @ found[name], sample.parent
        return found, None


def nanoseconds(stamp: Any) -> int:
    return int(stamp.sec * 10**9 + stamp.nanosec)


def plain_name(frame: str) -> str:
    """ROS 1 allowed a leading slash."""
    return frame.removeprefix("/")


def _with(samples: list[_Sample], sample: _Sample) -> list[_Sample]:
    if samples and sample.stamp_ns < samples[-1].stamp_ns - RESTART_NS:
        return [sample]
    first, end = (bisect.bisect_left(samples, (sample.stamp_ns + more,)) for more in (0, 1))
    samples[first:end] = [sample]
    del samples[: max(bisect.bisect_left(samples, (samples[-1].stamp_ns - HISTORY_NS,)), len(samples) - MOST_SAMPLES)]
    return samples


def _at(samples: list[_Sample], stamp_ns: int, child: str) -> _Sample:
    stamp_ns = stamp_ns or samples[-1].stamp_ns
    index = bisect.bisect_left(samples, (stamp_ns,))
    after = samples[min(index, len(samples) - 1)]
    if after.stamp_ns == stamp_ns:
        return after
    if index in (0, len(samples)):
        gap_s, link = abs(stamp_ns - after.stamp_ns) / 1e9, f"the transform from {after.parent!r} to {child!r}"
        cause = "the two have different clocks, or it has stopped" if gap_s > 1 else "it comes late, or too seldom"
        if index:
            step_ns = after.stamp_ns - samples[max(index - 2, 0)].stamp_ns
            raise LateError(f"{link} ends {gap_s:.3f} s before the image's stamp: {cause}", after.stamp_ns, step_ns)
        raise TransformError(f"{link} begins {gap_s:.3f} s after the image's stamp: it is new, or on another clock")
    before = samples[index - 1]
    if before.parent != after.parent:
        return before
    share = (stamp_ns - before.stamp_ns) / (after.stamp_ns - before.stamp_ns)
    translation = tuple(a + share * (b - a) for a, b in zip(before.translation, after.translation, strict=True))
    return _Sample(stamp_ns, before.parent, translation, _slerp(before.rotation, after.rotation, share))


def _slerp(start: Sequence[float], end: Sequence[float], share: float) -> tuple[float, ...]:
    """Along the shorter arc, and not of unit length."""
    one, other = (np.divide(each, math.hypot(*each)) for each in (start, end))
    cos = float(one @ other)
    arc = max(math.acos(min(abs(cos), 1.0)), 1e-6)
    return tuple(math.sin((1 - share) * arc) * one + math.copysign(math.sin(share * arc), cos) * other)


def _matrix(sample: _Sample) -> np.ndarray:
    x, y, z, w = np.divide(sample.rotation, math.hypot(*sample.rotation)).tolist()
    cross, matrix = np.array([(0, -z, y), (z, 0, -x), (-y, x, 0)]), np.eye(4)
    matrix[:3, :3] += 2 * (w * cross + cross @ cross)
    matrix[:3, 3] = sample.translation
    return matrix


def quaternion_of(matrix: np.ndarray) -> tuple[float, ...]:
    """x, y, z and w of a transform's rotation."""
    rotation, products = matrix[:3, :3], np.empty((4, 4))  # four times those of the quaternion's parts
    skew, trace = rotation - rotation.T, np.trace(rotation)
    products[:3, :3], products[3, 3] = rotation + rotation.T + (1 - trace) * np.eye(3), 1 + trace
    products[3, :3] = products[:3, 3] = skew[2, 1], skew[0, 2], skew[1, 0]
    row = products[products.diagonal().argmax()]
    return tuple((row / np.linalg.norm(row)).tolist())
