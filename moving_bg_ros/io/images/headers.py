"""The size that an image file states. OpenCV cannot tell it without decoding, and a small file can hold gigabytes."""

from __future__ import annotations

import io
import struct
from typing import Any

from PIL import BmpImagePlugin, JpegImagePlugin, PngImagePlugin, PpmImagePlugin, TiffImagePlugin, WebPImagePlugin
from PIL.Image import DecompressionBombError

from ...core.limits import PAST_THE_LIMIT, FrameError

# Not `Image.open`, which loads every plug-in.
_FORMATS: dict[bytes, Any] = {
    b"\xff\xd8": JpegImagePlugin.JpegImageFile,
    b"\x89PNG": PngImagePlugin.PngImageFile,
    b"BM": BmpImagePlugin.BmpImageFile,
    b"RIFF": WebPImagePlugin.WebPImageFile,
    b"P": PpmImagePlugin.PpmImageFile,
}
_JPEG_END = b"\xff\xd9"


def stated_size(data: bytes) -> tuple[int, int] | None:
    """Width and height. None if `data` is in no format known here."""
    file = io.BytesIO(data)
    kind = next((kind for signature, kind in _FORMATS.items() if data.startswith(signature)), None)
    try:
        if kind is None:
            return _tiff_size(file) if data.startswith((b"II*\0", b"MM\0*")) else None
        width, height = kind(file).size
    except DecompressionBombError as error:  # Pillow's own limit, far above ours
        raise FrameError(f"the frame is {PAST_THE_LIMIT}") from error
    except (OSError, SyntaxError, ValueError, KeyError, TypeError, struct.error) as error:  # Pillow raises all of these
        raise FrameError("the compressed frame's header is damaged or cut off") from error
    if kind is JpegImagePlugin.JpegImageFile and data.rfind(_JPEG_END) < file.tell():
        raise FrameError("the JPEG is cut off")  # OpenCV would fill the missing rows with grey.
    return width, height


def _tiff_size(file: io.BytesIO) -> tuple[int, int]:
    """From the tags alone: Pillow does not open all the pixel types that OpenCV does, such as float64."""
    tags = TiffImagePlugin.ImageFileDirectory_v2(file.read(8))
    file.seek(tags.next)
    tags.load(file)
    return int(tags[TiffImagePlugin.IMAGEWIDTH]), int(tags[TiffImagePlugin.IMAGELENGTH])
