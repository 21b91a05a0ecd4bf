"""One line of telemetry, whatever its format."""

from __future__ import annotations

import array
import itertools
import math
from collections.abc import Iterable
from datetime import datetime, timedelta, timezone
from typing import NamedTuple

import numpy as np

DATED_S = 1e8  # Later times count from 1970, and earlier ones from a boot or a simulation's start.
_EPOCH = datetime(1970, 1, 1)


class Sample(NamedTuple):
    """NaN is unknown. Angles are the camera's, in degrees, in aviation's order: yaw, pitch, roll."""

    time_s: float  # from the video's start
    latitude: float = math.nan
    longitude: float = math.nan
    rounding_deg: float = 0.0  # the last digit of those two
    altitude_m: float = math.nan  # above any level, which stays the same
    ground_m: float = math.nan  # the ground's altitude above that level, as far as it can be assumed
    yaw: float = math.nan  # clockwise from north
    pitch: float = math.nan  # -90 is straight down
    roll: float = math.nan  # right side down
    focal: float = math.nan  # the focal length, in the picture's long side
    short_focal: float = math.nan  # and in its short side, where pixels may not be square
    ranged_m: float = math.nan  # the altitude of the ground in the picture's centre, where that is measured
    utc_s: float = math.nan  # since 1970
    local_s: float = math.nan  # the same, by a clock whose zone is unknown

    @property
    def has_place(self) -> bool:
        """A receiver without a fix writes zeros."""
        return abs(self.latitude) <= 90 and abs(self.longitude) <= 180 and bool(self.latitude or self.longitude)

    def clock_at(self, time_s: float) -> datetime | None:
        clock_s = self.local_s if math.isnan(self.utc_s) else self.utc_s
        if not DATED_S < clock_s < 1e11:
            return None
        clock = _EPOCH + timedelta(seconds=clock_s + time_s - self.time_s)
        return clock if math.isnan(self.utc_s) else clock.replace(tzinfo=timezone.utc)


def table_of(samples: Iterable[Sample]) -> np.ndarray:
    """A row for each, in the order of time: an hour's take a fifth of the memory so."""
    table = np.array(array.array("d", itertools.chain.from_iterable(samples))).reshape(-1, len(Sample._fields))
    return table[np.argsort(table[:, 0], kind="stable")]


def seconds_of(clock: datetime) -> float:
    """Since 1970. Without a zone, by its own clock rather than this machine's."""
    return clock.timestamp() if clock.tzinfo else (clock - _EPOCH).total_seconds()


def focal_of(view_deg: float) -> float:
    """The focal length, in the side of the picture that spans this angle."""
    return 0.5 / math.tan(math.radians(view_deg) / 2) if 0 < view_deg < 180 else math.nan


def rounding_of(*numbers: str) -> float:
    return 10.0 ** -max(len(each.partition(".")[2]) for each in numbers)
