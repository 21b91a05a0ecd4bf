"""A folder with an image file for each frame."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Generator
from decimal import Decimal
from pathlib import Path
from types import SimpleNamespace

from ...core.clock import ASSUMED_STEP_S
from ...core.limits import FrameError
from ..errors import InputError
from ..images import ImageDecoder
from ..images.compressed import FILE_FORMAT
from .listing import files_in
from .recording import NS_PER_S, WHOLE, Offset, RecordedFrame, TimeWindow, UnreadableFrame

SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".webp", ".pgm", ".ppm", ".pnm")
_DATA_SET_FOLDERS = ("input", "img1")  # where CDnet and MOTChallenge keep a sequence's frames


class ImageFolder:
    """Frames have stamps only if `fps` is given."""

    topic: str | None = None

    def __init__(self, path: Path, window: TimeWindow = WHOLE, fps: float | None = None) -> None:
        images = next(filter(None, (files_in(path / name, SUFFIXES) for name in (*_DATA_SET_FOLDERS, "."))), [])
        if not images:
            raise InputError("the folder holds no images and no bag; to take several recordings, name each")
        strays = _strays(images)
        self.warnings = [f"left out, as not named like the frames: {', '.join(strays)}"] if strays else []
        images = _in_time_order([each for each in images if each.name not in strays])
        self._stamped = fps is not None
        offsets = (Offset(index + 1, index / (fps or 1 / ASSUMED_STEP_S)) for index in range(len(images)))
        numbered = zip(offsets, images, strict=True)
        self._files = [
            (offset, each) for offset, each in numbered if window.start_s <= round(offset.time_s, 9) < window.end_s
        ]
        self.expected_frames: int | None = len(self._files)

    def frames(self) -> Generator[RecordedFrame | UnreadableFrame]:
        decoder = ImageDecoder()
        for offset, path in self._files:
            try:  # As a camera would send it, so that files get the node's checks and its tone mapping.
                image = decoder.decode(SimpleNamespace(format=FILE_FORMAT, data=path.read_bytes()))
            except (FrameError, OSError) as error:
                yield UnreadableFrame(f"{path.name}: {error}", offset)
            else:
                stamp = offset.time_s if self._stamped else None
                yield RecordedFrame(image, stamp, round(offset.time_s * NS_PER_S), offset=offset)


def _strays(images: list[Path]) -> list[str]:
    """Images such as a thumbnail, each named like no other where most follow one pattern."""
    patterns = [re.sub(r"\d[\d.]*", "#", each.stem.casefold()) for each in images]
    counts = Counter(patterns)
    if max(counts.values()) <= max(len(images) / 2, 1):
        return []
    return [each.name for each, pattern in zip(images, patterns, strict=True) if counts[pattern] == 1]


def _in_time_order(images: list[Path]) -> list[Path]:
    """Natural order suits all but names that are decimal stamps, where 1.25 comes before 1.5."""
    if all(re.fullmatch(r"\d+(\.\d+)?", each.stem) for each in images):
        return sorted(images, key=lambda each: Decimal(each.stem))
    return images
