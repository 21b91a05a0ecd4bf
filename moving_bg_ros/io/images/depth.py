"""Depth images: sensor_msgs/Image, and CompressedImage as compressed_depth_image_transport writes it."""

from __future__ import annotations

import struct
from typing import Any

import cv2
import numpy as np

from ...core.compiled import kernel
from ...core.limits import FrameError, check_size
from .raw import decode_raw

COMPRESSED_DEPTH = "/compressedDepth"  # what that plug-in adds to the topic's name
_MILLIMETRES, _METRES = ("16uc1", "mono16"), ("32fc1", "64fc1")  # as REP 118 has it
_PARAMETERS = struct.Struct("<4x2f")  # before the picture; metres were sent as the whole number a / depth + b
_RVL_SIZE = struct.Struct("<2I")
_PNG = b"\x89PNG"


def decode_depth(message: Any) -> np.ndarray:
    """uint16 millimetres or float metres, which may share the message's memory. Raises FrameError."""
    compressed = hasattr(message, "format")
    encoding = message.format.partition(";")[0].strip() if compressed else message.encoding
    if encoding.lower() not in _MILLIMETRES + _METRES:
        raise FrameError(f"its encoding is {encoding!r}, not 16UC1 or mono16 (millimetres) or 32FC1 (metres)")
    if not compressed:
        return decode_raw(message)[..., 0]
    data, in_metres = bytes(message.data), encoding.lower() in _METRES
    if data.startswith(_PNG) and not in_metres:  # The ordinary compressed transport keeps 16 bits as PNG.
        return _png(data)
    if "compressedDepth" not in message.format and ";" in message.format:
        raise FrameError(f"{message.format!r} does not keep depth's values; use the compressedDepth topic")
    picture = data[_PARAMETERS.size :]
    values = _rvl(picture) if message.format.strip().endswith("rvl") else _png(picture)
    if not in_metres:
        return values
    a, b = _PARAMETERS.unpack_from(data)
    with np.errstate(all="ignore"):
        metres = np.float32(a) / (np.arange(2**16, dtype=np.float32) - np.float32(b))
    metres[0] = np.nan
    return np.asarray(metres[values])


def compile_depth_decoder() -> None:
    _rvl(_RVL_SIZE.pack(1, 1) + bytes([0, 0, 0, 0x10]))


def _png(data: bytes) -> np.ndarray:
    from .headers import stated_size  # Only now, so that a node on raw images never loads Pillow.

    if size := data.startswith(_PNG) and stated_size(data):
        check_size(*size)
        values = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED)
        if values is not None and values.ndim == 2 and values.dtype == np.uint16:
            return np.asarray(values)
    raise FrameError("its data is not a whole PNG of 16-bit values")


def _rvl(data: bytes) -> np.ndarray:
    if len(data) >= _RVL_SIZE.size:
        width, height = _RVL_SIZE.unpack_from(data)
        check_size(width, height)
        values = np.zeros((height, width), np.uint16)
        if _expand(np.frombuffer(data, "<u4", (len(data) - _RVL_SIZE.size) // 4, _RVL_SIZE.size), values.ravel()):
            return values
    raise FrameError("its RVL data is damaged or cut off")


@kernel
def _expand(words: np.ndarray, values: np.ndarray) -> bool:
    """Wilson's RVL (2017) repeats: a count of zeros, a count of other values, and each one's step from the last.

    Each number is sent in nibbles: three of its bits, the lowest first, under one that says that more follow.
    """
    done, previous, number, shift = 0, 0, 0, 0
    to_come = -1  # values in this run; 0 before its count, and -1 before that of the zeros
    for index in range(8 * len(words)):
        nibble = (int(words[index >> 3]) >> (28 - 4 * (index & 7))) & 15
        number, shift = number | (nibble & 7) << shift, shift + 3
        if nibble & 8:
            if shift > 30:
                return False
            continue
        if to_come < 0:
            done, to_come = done + number, 0
        elif to_come == 0:
            to_come = number if number else -1
        else:
            previous += (number >> 1) ^ -(number & 1)
            values[done] = previous
            done, to_come = done + 1, to_come - 1 if to_come > 1 else -1
        if done >= len(values):
            return done == len(values)
        number, shift = 0, 0
    return False
