"""The size that an image file states. OpenCV cannot tell it without decoding, and a small file can hold gigabytes."""

from __future__ import annotations

import re
import struct

from ...limits import FrameError

Size = tuple[int, int]  # width, height

_JPEG_MARKER = re.compile(rb"\xff([^\x00\x01\xd0-\xd8\xff])")  # of a segment that has a length
_JPEG_FRAME_HEADERS = set(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
_JPEG_END = b"\xff\xd9"
_TIFF_WIDTH, _TIFF_HEIGHT, _TIFF_SHORT = 256, 257, 3


def stated_size(data: bytes) -> Size | None:
    """None if `data` is in no format known here."""
    for signature, read_size in _READERS.items():
        if data.startswith(signature):
            try:
                return read_size(data)
            except (struct.error, KeyError) as error:
                raise FrameError("the compressed frame's header is damaged or cut off") from error
    return None


def _jpeg(data: bytes) -> Size:
    position = 0
    while marker := _JPEG_MARKER.search(data, position):
        position = marker.end()
        if marker[1][0] in _JPEG_FRAME_HEADERS:
            if data.rfind(_JPEG_END) < position:  # OpenCV would fill the missing rows with grey.
                break
            height, width = struct.unpack_from(">HH", data, position + 3)
            return width, height
        position += struct.unpack_from(">H", data, position)[0]
    raise FrameError("the JPEG is cut off")


def _png(data: bytes) -> Size:
    width, height = struct.unpack_from(">II", data, 16)
    return width, height


def _bmp(data: bytes) -> Size:
    width, height = struct.unpack_from("<ii", data, 18)
    return width, abs(height)


def _tiff(data: bytes) -> Size:
    order = "<" if data.startswith(b"II") else ">"
    (directory,) = struct.unpack_from(order + "I", data, 4)
    (entries,) = struct.unpack_from(order + "H", data, directory)
    values: dict[int, int] = {}
    for entry in range(directory + 2, directory + 2 + 12 * entries, 12):
        tag, kind = struct.unpack_from(order + "HH", data, entry)
        values.setdefault(tag, struct.unpack_from(order + ("H" if kind == _TIFF_SHORT else "I"), data, entry + 8)[0])
    return values[_TIFF_WIDTH], values[_TIFF_HEIGHT]


def _webp(data: bytes) -> Size:
    if data[12:16] == b"VP8X":
        return int.from_bytes(data[24:27], "little") + 1, int.from_bytes(data[27:30], "little") + 1
    if data[12:16] == b"VP8L":
        (bits,) = struct.unpack_from("<I", data, 21)
        return (bits & 0x3FFF) + 1, (bits >> 14 & 0x3FFF) + 1
    width, height = struct.unpack_from("<HH", data, 26)
    return width & 0x3FFF, height & 0x3FFF


_READERS = {b"\xff\xd8": _jpeg, b"\x89PNG": _png, b"BM": _bmp, b"II*\0": _tiff, b"MM\0*": _tiff, b"RIFF": _webp}
