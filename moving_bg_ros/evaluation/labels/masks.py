"""Labels that are an image per frame: CDnet and DAVIS."""

from __future__ import annotations

import re
from pathlib import Path

import cv2
import numpy as np
import PIL.Image

from ...core.arrays import Flags, Mask
from ...core.limits import FrameError, check_size
from ...io.errors import InputError
from ...io.text_files import read_text
from ..metrics import Boxes, as_boxes, boxes_of
from .truth import Truth

_CDNET_SHADOW, _CDNET_OUTSIDE, _CDNET_UNKNOWN, _CDNET_MOVING = 50, 85, 170, 255
_DAVIS_VOID = 255


def numbered_files(folder: Path, prefix: str = "") -> dict[int, Path]:
    pattern = re.compile(prefix + r"(\d+)\.(png|bmp)", re.IGNORECASE)
    files: dict[int, Path] = {}
    for path in sorted(folder.glob("*")):
        if (match := pattern.fullmatch(path.name)) and files.setdefault(int(match[1]), path) != path:
            raise InputError(f"{files[int(match[1])]} and {path.name} are labels of the same frame")
    return files


class _MaskFiles:
    length_known = True

    def __init__(self, files: dict[int, Path], first: int) -> None:
        numbers = range(first, first + len(files))
        self._folder = next(iter(files.values())).parent
        if missing := [number for number in numbers if number not in files]:
            raise InputError(f"the labels in {self._folder} count from {first}, but number {missing[0]} is missing")
        self._files = [files[number] for number in numbers]
        self.last_frame = len(files)

    def check_size(self, width: int, height: int) -> None:
        rows, columns = _read(self._files[0])[0].shape
        if (columns, rows) != (width, height):
            raise InputError(f"the labels' size is {columns}x{rows}, but the results' is {width}x{height}")


class Cdnet(_MaskFiles):
    """Shadows are background. Outlines, and all outside the regions of interest in space and time, are not judged."""

    format = "CDnet"

    def __init__(self, files: dict[int, Path]) -> None:
        super().__init__(files, first=1)
        sequence = self._folder.resolve().parent
        self._judged_frames = _temporal_roi(sequence / "temporalROI.txt") or range(1, self.last_frame + 1)
        self._roi = _read(sequence / "ROI.bmp", indices=False)[0] if (sequence / "ROI.bmp").is_file() else None

    def truth(self, number: int) -> Truth | None:
        if number not in self._judged_frames:
            return None
        path = self._files[number - 1]
        values = _read(path, indices=False)[0]
        if 0 < values.max() < _CDNET_SHADOW:
            raise InputError(f"{path} has values up to {values.max()}, but CDnet marks motion with {_CDNET_MOVING}")
        outside = values == _CDNET_OUTSIDE
        if self._roi is not None and self._roi.shape == values.shape:  # else the labels' own grey has to do
            outside |= self._roi == 0
        if outside.all():
            return None
        moving = (values == _CDNET_MOVING) & ~outside
        return Truth(boxes_of(moving), moving, ~outside & (values != _CDNET_UNKNOWN), outside)


def _temporal_roi(path: Path) -> range | None:
    if not path.is_file():
        return None
    match = re.fullmatch(r"\s*(\d+)[\s,;]+(\d+)\s*", read_text(path))
    if not match or int(match[1]) > int(match[2]):
        raise InputError(f"{path} must hold two numbers: the first and the last frame to judge")
    return range(int(match[1]), int(match[2]) + 1)


class Davis(_MaskFiles):
    """2016's masks are black and white. 2017's hold a palette index for each object, and 255 where unsure."""

    format = "DAVIS"

    def __init__(self, files: dict[int, Path]) -> None:
        super().__init__(files, first=min(min(files), 1))  # from 1, as our own masks count, will do too

    def truth(self, number: int) -> Truth:
        path = self._files[number - 1]
        values, indexed = _read(path)
        present = [int(each) for each in np.flatnonzero(np.bincount(values.ravel())) if each]
        if not indexed and 255 in present:
            if len(present) > 1:
                raise InputError(
                    f"{path} has grey ({present[0]}) beside white; DAVIS has black and white, or a palette"
                )
            return Truth(_boxes_of_wholes(values != 0), values != 0)
        void = values == _DAVIS_VOID
        ids = [each for each in present if each != _DAVIS_VOID]
        boxes = [cv2.boundingRect((values == each).astype(np.uint8)) for each in ids]
        return Truth(as_boxes(boxes), (values != 0) & ~void, ~void, void, ids=ids)


def _boxes_of_wholes(moving: Flags) -> Boxes:
    """Black and white cannot say which parts are one object behind a fence. Parts near for their size are joined."""
    reach = np.zeros(moving.shape, np.uint8)
    for left, top, width, height in boxes_of(moving).astype(int):
        gap = max(width, height) // 4
        reach[max(top - gap, 0) : top + height + gap, max(left - gap, 0) : left + width + gap] = 1
    count, wholes = cv2.connectedComponents(reach)
    return as_boxes([cv2.boundingRect((moving & (wholes == each)).astype(np.uint8)) for each in range(1, count)])


def _read(path: Path, indices: bool = True) -> tuple[Mask, bool]:
    """An image's grey levels, or its palette indices if it has a palette of colours; and which of the two."""
    try:
        with PIL.Image.open(path) as image:
            check_size(*image.size)
            palette = np.array(image.getpalette() or []).reshape(-1, 3)
            indexed = indices and image.mode == "P" and bool((palette != palette[:, :1]).any())
            if image.mode.startswith(("I", "F")):
                raise InputError(f"the label {path} must have 8 bits a pixel")
            return np.asarray(image if indexed else image.convert("L")), indexed
    except (OSError, SyntaxError, FrameError, PIL.Image.DecompressionBombError) as error:  # Pillow raises all of these
        raise InputError(f"cannot read the label {path}: {error}") from None
