"""The metadata of STANAG 4609 video: MISB's local set (ST 0601), and the universal set that it replaced (EG 0104).

It is read here, since klvdata's last release is from 2018 and pymisb needs Python 3.12.
"""

from __future__ import annotations

import math
import struct
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ...core.flight.angles import aviation_angles, from_aviation
from ..earth import Earth
from .samples import Sample, focal_of

_KEY_BYTES, _PREFIX = 16, bytes.fromhex("060e2b34")
_LOCAL_SET, _UNIVERSAL_SET = bytes.fromhex("0e01030101000000"), bytes.fromhex("0e01010201010000")  # a key's second half
_LONGEST_BYTES = 2**20
_VALID_S = 30.0  # A sender may leave out what has not changed for this long.
_FURTHEST_M, _AGREEING_DEG = 100_000, 10.0  # for the picture's stated centre, against the stated angles


class _Item(NamedTuple):
    name: str
    tag: int  # in the local set, where a whole number spans ...
    lowest: float  # ... from this ...
    highest: float  # ... to this, and has a sign if they are symmetric
    key: str = ""  # in the universal set, where it is a float


_ITEMS = (
    _Item("heading", 5, 0, 360, "0701100106000000"),
    _Item("pitch", 6, -20, 20, "0701100105000000"),
    _Item("roll", 7, -50, 50, "0701100104000000"),
    _Item("latitude", 13, -90, 90, "0701020102040200"),
    _Item("longitude", 14, -180, 180, "0701020102060200"),
    _Item("altitude", 15, -900, 19_000, "0701020102020000"),
    _Item("horizontal_view", 16, 0, 180, "0420020101080000"),
    _Item("vertical_view", 17, 0, 180, "04200201010a0100"),
    _Item("relative_azimuth", 18, 0, 360),
    _Item("relative_elevation", 19, -180, 180),
    _Item("relative_roll", 20, 0, 360),
    _Item("slant_range", 21, 0, 5e6, "0701080101000000"),
    _Item("centre_latitude", 23, -90, 90, "0701020103020000"),
    _Item("centre_longitude", 24, -180, 180, "0701020103040000"),
    _Item("centre_altitude", 25, -900, 19_000, "0701020103160000"),
    _Item("ellipsoid_height", 75, -900, 19_000),
    _Item("centre_ellipsoid_height", 78, -900, 19_000),
    _Item("full_pitch", 90, -90, 90),
    _Item("full_roll", 91, -90, 90),
    _Item("sensor_roll", 0, 0, 0, "0701100101000000"),
    _Item("angle_to_north", 0, 0, 0, "0701100102000000"),
    _Item("obliquity", 0, 0, 0, "0701100103000000"),
)
_BY_TAG = {each.tag: each for each in _ITEMS if each.tag}
_BY_KEY = {bytes.fromhex(each.key): each for each in _ITEMS if each.key}
_CHECKSUM_TAG, _TIME_TAG, _TIME_KEY = 1, 2, bytes.fromhex("0702010101050000")


class _Values(dict[str, float]):
    def __missing__(self, name: str) -> float:
        return math.nan


class KlvReader:
    """For one stream's packets, in order. A set may span several, and a damaged one is passed over."""

    def __init__(self) -> None:
        self._rest = b""
        self._latest: dict[str, tuple[float, float]] = {}  # each item's time and value

    def samples(self, time_s: float, packet: bytes) -> Iterator[Sample]:
        for values in self._sets(packet):
            utc_s = values.pop("utc_s", math.nan)
            self._latest |= {name: (time_s, value) for name, value in values.items()}
            valid = _Values({name: value for name, (at_s, value) in self._latest.items() if time_s - at_s <= _VALID_S})
            yield _sample(time_s, valid)._replace(utc_s=utc_s)

    def _sets(self, packet: bytes) -> Iterator[dict[str, float]]:
        begins_a_set = packet[8:_KEY_BYTES] in (_LOCAL_SET, _UNIVERSAL_SET)  # Then the rest of the last was lost.
        data, self._rest, at = packet if begins_a_set else self._rest + packet, b"", 0
        while (at := data.find(_PREFIX, at)) >= 0:
            kind, (start, end) = data[at + 8 : at + _KEY_BYTES], _value_at(data, at + _KEY_BYTES)
            if len(kind) == 8 and (kind not in (_LOCAL_SET, _UNIVERSAL_SET) or end - start > _LONGEST_BYTES):
                at += len(_PREFIX)
            elif end > len(data):
                self._rest = data[at:]
                return
            else:
                if (
                    values := _local_set(data[at:end], start - at)
                    if kind == _LOCAL_SET
                    else _universal_set(data[start:end])
                ):
                    yield values
                at = end


def _value_at(data: bytes, at: int) -> tuple[int, int]:
    """Where the value whose BER length stands there starts and ends. Past the data, if that is cut off."""
    first = data[at] if at < len(data) else 1
    start = at + 1 + (first & 0x7F if first & 0x80 else 0)
    return start, start + (int.from_bytes(data[at + 1 : start], "big") if first & 0x80 else first)


def _local_set(data: bytes, at: int) -> dict[str, float]:
    values = {}
    while at < len(data):
        tag, more = 0, True
        while more and at < len(data) and tag < 2**21:
            tag, more, at = tag << 7 | data[at] & 0x7F, data[at] >= 0x80, at + 1
        start, at = _value_at(data, at)
        value = data[start:at]
        if at > len(data) or (tag == _CHECKSUM_TAG and value != _checksum(data[:start])):
            return {}
        if tag == _TIME_TAG and len(value) == 8:
            values["utc_s"] = int.from_bytes(value, "big") / 1e6
        elif (item := _BY_TAG.get(tag)) and len(value) <= 8:
            values[item.name] = _scaled(item, value)
    return values


def _checksum(data: bytes) -> bytes:
    return ((256 * sum(data[::2]) + sum(data[1::2])) % 2**16).to_bytes(2, "big")


def _scaled(item: _Item, value: bytes) -> float:
    """An empty value is unknown, and so is the lowest of one with a sign."""
    signed = item.lowest == -item.highest
    number, largest = int.from_bytes(value, "big", signed=signed), 2 ** (8 * len(value) - signed) - 1
    if not value or number < -largest:
        return math.nan
    return item.highest * number / largest if signed else item.lowest + (item.highest - item.lowest) * number / largest


def _universal_set(data: bytes) -> dict[str, float]:
    values, at = {}, 0
    while at < len(data):
        key, (start, at) = data[at : at + _KEY_BYTES], _value_at(data, at + _KEY_BYTES)
        value = data[start:at]
        if at > len(data) or not key.startswith(_PREFIX):
            return {}
        if key[8:] == _TIME_KEY and len(value) == 8:
            values["utc_s"] = int.from_bytes(value, "big") / 1e6
        elif (item := _BY_KEY.get(key[8:])) and len(value) in (4, 8):
            (number,) = struct.unpack(">f" if len(value) == 4 else ">d", value)
            values[item.name] = number if abs(number) < 1e7 else math.nan
    return values


def _sample(time_s: float, values: _Values) -> Sample:
    by_ellipsoid = math.isnan(values["altitude"])
    altitude_m = values["ellipsoid_height" if by_ellipsoid else "altitude"]
    height_m = altitude_m - values["centre_ellipsoid_height" if by_ellipsoid else "centre_altitude"]
    sample = Sample(time_s, values["latitude"], values["longitude"])
    (yaw, pitch, roll), (azimuth, distance_m) = _angles(values), _to_centre(sample, values)
    range_m = values["slant_range"] or math.nan
    heights_m = (
        height_m,
        math.sqrt(max(range_m**2 - distance_m**2, 0)) if pitch > -80 or math.isnan(pitch) else math.nan,
        range_m * -math.sin(math.radians(pitch)),
        distance_m * -math.tan(math.radians(pitch)) if pitch > -80 else math.nan,
    )
    height_m = next((each for each in heights_m if each > 0), math.nan)
    # The stated centre is the sender's own best aim, which may rest on a range finder and a model of the terrain.
    aimed = azimuth, -math.degrees(math.atan2(height_m, distance_m)), 0.0
    if math.isnan(yaw + pitch):
        yaw, pitch, roll = aimed if aimed[1] > -80 else (math.nan,) * 3
    elif math.isfinite(sum(aimed)):
        yaw, pitch, roll = _turned_to(from_aviation((yaw, pitch, roll)), from_aviation(aimed)[:, 2])
    focals = focal_of(values["horizontal_view"]), focal_of(values["vertical_view"])
    return Sample(*sample[:4], altitude_m, math.nan, yaw, pitch, roll, *focals, altitude_m - height_m)


def _angles(values: _Values) -> tuple[float, float, float]:
    """The camera's own yaw, pitch and roll."""

    def first(*names: str) -> float:
        return next((values[each] for each in names if not math.isnan(values[each])), 0.0)

    if not math.isnan(values["angle_to_north"]):
        # Some senders count the obliquity from straight ahead, and others from behind.
        pitch = math.degrees(math.asin(math.sin(math.radians(values["obliquity"]))))
        return values["angle_to_north"], pitch, first("sensor_roll")
    platform = values["heading"], first("full_pitch", "pitch"), first("full_roll", "roll")
    return aviation_angles(
        from_aviation(platform, (values["relative_azimuth"], values["relative_elevation"], first("relative_roll")))
    )


def _to_centre(sample: Sample, values: _Values) -> tuple[float, float]:
    """The direction and the distance over the ground to the picture's stated centre."""
    centre = Sample(0, values["centre_latitude"], values["centre_longitude"])
    if sample.has_place and centre.has_place:
        ((east, north),) = Earth(sample.latitude, sample.longitude).points([centre.latitude, centre.longitude]).tolist()
        if math.hypot(east, north) < _FURTHEST_M:
            return math.degrees(math.atan2(east, north)), math.hypot(east, north)
    return math.nan, math.nan


def _turned_to(world_from_camera: np.ndarray, ahead: np.ndarray) -> tuple[float, float, float]:
    """By the least turn, unless that is so large that the centre must be stale or wrong."""
    if world_from_camera[:, 2] @ ahead > math.cos(math.radians(_AGREEING_DEG)):
        right = world_from_camera[:, 0] - ahead * (world_from_camera[:, 0] @ ahead)
        right /= np.linalg.norm(right)
        world_from_camera = np.column_stack([right, np.cross(ahead, right), ahead])
    return aviation_angles(world_from_camera)
