"""Depth as drivers and compressed_depth_image_transport send it."""

import itertools
import struct
from types import SimpleNamespace

import cv2
import numpy as np


def plain(values, encoding):
    height, width = values.shape
    sizes = {"height": height, "width": width, "step": values[0].nbytes}
    return SimpleNamespace(
        encoding=encoding, is_bigendian=int(values.dtype.byteorder == ">"), data=values.tobytes(), **sizes
    )


def rvl(values):
    numbers, previous = [0] * bool(values.flat[0]), 0
    for known, run in itertools.groupby(values.ravel().tolist(), bool):
        run = list(run)
        numbers.append(len(run))
        for value in run if known else ():
            numbers.append(2 * (value - previous) if value >= previous else 2 * (previous - value) - 1)
            previous = value
    digits = ""
    for number in numbers + [0] * (not values.flat[-1]):
        *lower, highest = (int(each) for each in f"{number:o}"[::-1])
        digits += "".join(f"{each + 8:x}" for each in lower) + str(highest)
    words = [int(digits[at : at + 8].ljust(8, "0"), 16) for at in range(0, len(digits), 8)]
    return struct.pack(f"<{2 + len(words)}I", *values.shape[::-1], *words)


def compressed(values, codec, farthest_m=10.0):
    """`codec` is png or rvl; Humble names none."""
    encoding, a, b = "16UC1", 0.0, 0.0
    if values.dtype.kind == "f":
        encoding, a = "32FC1", 100.0 * 101
        b = 1 - a / farthest_m
        values = np.where(values < farthest_m, a / values + b, 0).astype(np.uint16)
    picture = rvl(values) if codec == "rvl" else cv2.imencode(".png", values)[1].tobytes()
    return SimpleNamespace(
        format=f"{encoding}; compressedDepth {codec}".strip(), data=struct.pack("<i2f", 0, a, b) + picture
    )


def of_level_ground(calibration, pose, shrink=2):
    """In millimetres."""
    rows, columns = np.mgrid[: calibration.height // shrink, : calibration.width // shrink]
    rays = calibration.normalised((np.dstack([columns, rows]) + 0.5) * shrink - 0.5)
    metres = -pose[2, 3] / (rays @ pose[2, :2] + pose[2, 2])
    return np.where((metres > 0) & (metres < 65), 1000 * metres, 0).astype(np.uint16).reshape(rows.shape)
