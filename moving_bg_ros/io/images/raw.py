"""sensor_msgs/Image: rows of bytes, perhaps padded, perhaps big-endian, in any standard encoding."""

from __future__ import annotations

import re
from typing import Any

import cv2
import numpy as np

from ...core.arrays import Image
from ...core.limits import FrameError, check_size
from .colour import LAYOUTS, to_bgr_or_grey, usual_layout

_DTYPES = {"8u": "u1", "8s": "i1", "16u": "u2", "16s": "i2", "32s": "i4", "32f": "f4", "64f": "f8"}
_NAMED = re.compile(rf"({'|'.join(LAYOUTS)})(8|16)")
_NUMBERED = re.compile(rf"({'|'.join(_DTYPES)})c([0-9]?)")
_PACKED_YUV = {
    "uyvy": cv2.COLOR_YUV2BGR_UYVY,
    "yuv422": cv2.COLOR_YUV2BGR_UYVY,
    "yuyv": cv2.COLOR_YUV2BGR_YUY2,
    "yuv422_yuy2": cv2.COLOR_YUV2BGR_YUY2,
}
_HALF_CHROMA_PLANES = {"nv12": cv2.COLOR_YUV2BGR_NV12, "nv21": cv2.COLOR_YUV2BGR_NV21}


def decode_raw(message: Any) -> np.ndarray:
    """BGR or grey pixels, at the message's own bit depth."""
    check_size(message.width, message.height)
    encoding = message.encoding.lower()
    if named := _NAMED.fullmatch(encoding):
        return _interleaved(message, named[1], _DTYPES[f"{named[2]}u"])
    if numbered := _NUMBERED.fullmatch(encoding):
        return _interleaved(message, usual_layout(int(numbered[2] or 1)), _DTYPES[numbered[1]])
    if encoding in _PACKED_YUV:
        return _packed_yuv(message, _PACKED_YUV[encoding])
    if encoding in _HALF_CHROMA_PLANES:
        return _half_chroma_planes(message, _HALF_CHROMA_PLANES[encoding])
    if encoding == "nv24":
        return _full_chroma_planes(message)
    raise FrameError(
        f"the encoding {message.encoding!r} is not one of raw pixels (mono, rgb, bgr, bayer, yuv, nv12, 16UC1, ...); "
        "decode the stream first, for example with image_transport's republish, or set the camera to one of these"
    )


def _interleaved(message: Any, layout: str, type_code: str) -> np.ndarray:
    dtype = np.dtype((">" if message.is_bigendian else "<") + type_code)
    rows = _rows(message, message.height, message.width * LAYOUTS[layout][0] * dtype.itemsize, message.step)
    pixels = np.ascontiguousarray(rows).view(dtype).astype(type_code, copy=False)
    return to_bgr_or_grey(pixels.reshape(message.height, message.width, -1), layout)


def _packed_yuv(message: Any, conversion: int) -> np.ndarray:
    rows = _rows(message, message.height, 2 * message.width, message.step)
    pixels = rows.reshape(message.height, message.width, 2)
    if message.width % 2:  # Pixels share their colour in pairs: the last one borrows half of its neighbour's.
        pixels = np.pad(pixels, ((0, 0), (0, 1), (0, 0)), "reflect")
    return cv2.cvtColor(pixels, conversion)[:, : message.width]


def _half_chroma_planes(message: Any, conversion: int) -> np.ndarray:
    height, width = message.height, message.width
    luma, chroma = _planes(message, (height + 1) // 2, width + width % 2, chroma_steps=1)
    even_luma = np.pad(luma, ((0, height % 2), (0, width % 2)), "edge")
    return cv2.cvtColor(np.vstack([even_luma, chroma]), conversion)[:height, :width]


def _full_chroma_planes(message: Any) -> np.ndarray:
    luma, chroma = _planes(message, message.height, 2 * message.width, chroma_steps=2)
    # OpenCV lacks NV24. Each pixel, written twice, is a YUYV pair.
    pairs = np.dstack([luma, chroma[:, 0::2], luma, chroma[:, 1::2]]).reshape(message.height, -1, 2)
    return cv2.cvtColor(pairs, cv2.COLOR_YUV2BGR_YUY2)[:, ::2]


def _planes(message: Any, chroma_rows: int, chroma_row_bytes: int, chroma_steps: int) -> tuple[Image, Image]:
    """The luma plane and the chroma plane after it. Drivers disagree on `step`, so unpadded data overrules it."""
    unpadded = len(message.data) == message.height * message.width + chroma_rows * chroma_row_bytes
    step = message.width if unpadded else message.step
    luma = _rows(message, message.height, message.width, step)
    chroma_step = max(chroma_steps * step, chroma_row_bytes)
    return luma, _rows(message, chroma_rows, chroma_row_bytes, chroma_step, start=step * message.height)


def _rows(message: Any, count: int, row_bytes: int, step: int, start: int = 0) -> Image:
    """A view of `count` rows without their padding."""
    data = np.frombuffer(message.data, np.uint8)
    described = f"a {message.width}x{message.height} {message.encoding} frame"
    if step < row_bytes:
        raise FrameError(f"{described} needs a step of at least {row_bytes} bytes, not {step}")
    end = start + count * step
    if len(data) < end:
        raise FrameError(f"{described} with a step of {step} needs {end} bytes of data, but has only {len(data)}")
    return data[start:end].reshape(count, step)[:, :row_bytes]
