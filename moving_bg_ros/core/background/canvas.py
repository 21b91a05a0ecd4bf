"""The patch of scene that the papers' models live on.

The papers resample the model to every frame, which costs more than using it, and blurs it. Here the model stays
put, and the frame is warped onto it. It follows the camera by whole pixels, which copies nothing, and is
resampled only when the view has turned or zoomed too far.
"""

from __future__ import annotations

import math
from abc import abstractmethod
from typing import Any

import cv2
import numpy as np
from numpy.typing import DTypeLike, NDArray

from ..arrays import Flags, Image, Integers, Mask, Matrix
from ..compiled import Workers, kernel
from ..settings import Settings
from .model import YesNoModel
from .warp import Box, Channels, Warp, translation

Spans = NDArray[np.uint32]  # For each row, its first column and the one past its last. Unsigned indices vectorise.
_MOST_ZOOM = 1.12  # Of any edge of the view, either way, before the model is resampled.
_BORDER = 2  # Pixels round the canvas that are never in view, so that kernels may look at neighbours.
_RIM = 3  # Pixels round the frame that are left out: cameras often darken them, and all new ground passes them.


class Layers:
    """Channels of per-pixel state, in `array`, whose last two axes are the canvas's.

    The array is a window into a longer buffer. Sliding the window shifts every plane at once. What wraps round an
    edge is rubbish, but lands only where the canvas knows nothing yet.
    """

    def __init__(self, shape: tuple[int, ...], dtype: DTypeLike) -> None:
        self._shape, self._size = shape, math.prod(shape)
        self._slack = shape[-2] * shape[-1]
        self._buffer = np.zeros(self._size + 2 * self._slack, dtype)
        self._start = self._slack
        _gather(np.empty((0, 0), dtype), np.empty(0, np.uint32))  # Compile now, and not at the first turn or zoom.

    @property
    def array(self) -> NDArray[Any]:
        return self._buffer[self._start : self._start + self._size].reshape(self._shape)

    def shift(self, right: int, down: int) -> None:
        """Bring the state at (x + right, y + down) to (x, y). The step must be smaller than the canvas."""
        step = down * self._shape[-1] + right
        if not 0 <= self._start + step <= 2 * self._slack:
            self._buffer[self._slack : self._slack + self._size] = self.array.ravel()
            self._start = self._slack
        self._start += step

    def resample(self, sources: Integers) -> None:
        """Give each pixel the state of the pixel whose flat index is in `sources`."""
        _gather(self.array.reshape(-1, sources.size), np.maximum(sources, 0).ravel().view(np.uint32))


@kernel
def _gather(planes: NDArray[Any], sources: NDArray[np.uint32]) -> None:
    old = np.empty(len(sources), planes.dtype)
    for plane in planes:
        for index in range(len(sources)):
            old[index] = plane[index]
        for index in range(len(sources)):
            plane[index] = old[sources[index]]


class Canvas:
    """Where the frame lies on the model (`view`), and where the model holds anything (`known`)."""

    def __init__(self, frame_size: tuple[int, int], scale: float) -> None:
        self._last_pixel = np.array(frame_size) - 1
        self._corners = np.array([(0, 0), (1, 0), (1, 1), (0, 1)], float) * self._last_pixel
        self._scale = scale
        margin = np.ceil(self._last_pixel * (max(scale, _MOST_ZOOM) - 1) / 2).astype(int) + _BORDER + 1
        self._size = frame_size + 2 * margin
        self.shape = (int(self._size[1]), int(self._size[0]))
        self.from_frame = self._centred = translation(*margin)
        self.to_frame = translation(*-margin)
        self.known = self.view = np.zeros((self.shape[0], 2), np.uint32)
        self._layers: list[Layers] = []

    def add_layers(self, planes: tuple[int, ...], dtype: DTypeLike) -> Layers:
        self._layers.append(Layers((*planes, *self.shape), dtype))
        return self._layers[-1]

    def follow(self, previous_from_frame: Matrix) -> tuple[Spans, Spans]:
        """Move to the next frame. Returns what has come into view on the left and right, and needs a new model."""
        self.from_frame = self.from_frame @ previous_from_frame
        step = self._centring_step()
        if step is None:
            self._resample()
        else:
            self._shift(step)
        self.from_frame = self.from_frame / self.from_frame[2, 2]
        self.to_frame = np.asarray(np.linalg.inv(self.from_frame), np.float64)
        self.view = self._spans(1.0)
        return self._open_view()

    def box(self) -> Box:
        """A box round the view and its neighbours."""
        corners = self._footprint()
        left, top = np.maximum(np.floor(corners.min(axis=0)) - _BORDER, 0).astype(int).tolist()
        right, bottom = np.minimum(np.ceil(corners.max(axis=0)) + _BORDER + 1, self._size).astype(int).tolist()
        return left, top, right, bottom

    def _footprint(self) -> NDArray[np.float64]:
        return np.asarray(cv2.perspectiveTransform(self._corners[None], self.from_frame)[0], np.float64)

    def _centring_step(self) -> NDArray[np.intp] | None:
        """The whole-pixel shift that centres the view, or None if no shift makes it fit."""
        corners = self._footprint()
        low, high = corners.min(axis=0), corners.max(axis=0)
        step = np.rint((low + high + 1 - self._size) / 2)
        zooms = np.hypot(*(corners - corners[[1, 2, 3, 0]]).T) / np.tile(self._last_pixel, 2)
        fits = (high - low <= self._size - 2 * _BORDER - 2).all() and (abs(step) < self._size).all()
        return step.astype(int) if fits and zooms.min() > 1 / _MOST_ZOOM and zooms.max() < _MOST_ZOOM else None

    def _shift(self, step: NDArray[np.intp]) -> None:
        right, down = step.tolist()
        self.from_frame = translation(-right, -down) @ self.from_frame
        for layers in self._layers:
            layers.shift(right, down)
        rows = self.shape[0]
        padded = np.zeros((3 * rows, 2), int)
        padded[rows : 2 * rows] = self.known
        self.known = np.clip(padded[rows + down : 2 * rows + down] - right, 0, self.shape[1]).astype(np.uint32)

    def _resample(self) -> None:
        """Anchor the canvas to this frame. Each pixel takes its nearest source's state: states cannot be blended."""
        (rows, columns), old_from_new = self.shape, self.from_frame @ np.linalg.inv(self._centred)
        numbers = np.arange(rows * columns, dtype=np.int32).reshape(self.shape)
        column = np.arange(columns)
        numbers[(column < self.known[:, :1]) | (column >= self.known[:, 1:])] = -1
        sources = _warp_numbers(numbers, old_from_new)
        for layers in self._layers:
            layers.resample(sources)
        self.from_frame, self.known = self._centred, _middle_runs(sources >= 0)

    def _spans(self, scale: float) -> Spans:
        """The pixels inside the frame's rim, were it `scale` times as large."""
        margin = self._last_pixel * (scale - 1) / 2 - _RIM + 1e-3
        (left, top), (right, bottom) = -margin, self._last_pixel + margin
        edges = np.array([(1, 0, -left), (-1, 0, right), (0, 1, -top), (0, -1, bottom)])
        a, b, c = (edges @ self.to_frame).T[..., None]  # Inside each edge, ax + by + c >= 0.
        crossings = -(b * np.arange(self.shape[0]) + c) / np.where(a == 0, 1e-12, a)
        start = np.ceil(np.where(a >= 0, crossings, 0).max(axis=0))
        end = np.floor(np.where(a < 0, crossings, np.inf).min(axis=0)) + 1
        return np.stack([start, np.maximum(start, end)], axis=1).clip(0, self.shape[1]).astype(np.uint32)

    def _open_view(self) -> tuple[Spans, Spans]:
        (start, end), (first_kept, end_kept) = self.view.T, self._spans(self._scale).T
        low, high = np.maximum(self.known[:, 0], first_kept), np.minimum(self.known[:, 1], end_kept)
        in_view = start < end
        unknown = (low >= high) | (in_view & ((low > end) | (high < start)))  # A row keeps one run, with no gap.
        low, high = np.where(unknown, end, low), np.where(unknown, end, high)
        start, end = np.where(in_view, start, low), np.where(in_view, end, low)
        self.known = np.stack([np.minimum(start, low), np.maximum(end, high)], axis=1)
        return np.stack([start, np.maximum(start, low)], axis=1), np.stack([np.minimum(end, high), end], axis=1)


def _warp_numbers(numbers: NDArray[np.int32], old_from_new: Matrix) -> Integers:
    """Nearest-neighbour warp of whole numbers, with -1 outside. OpenCV has none, but can move their four bytes."""
    four_bytes, flags = numbers[..., None].view(np.uint8), cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP
    warped = cv2.warpPerspective(four_bytes, old_from_new, numbers.shape[::-1], flags=flags, borderValue=(255,) * 4)
    return warped.view(np.int32).reshape(numbers.shape)


def _middle_runs(mask: Flags) -> Spans:
    """In each row, the run of true pixels that touches the middle."""
    middle = mask.shape[1] // 2
    halves = mask[:, middle - 1 :: -1], mask[:, middle:]
    left, right = (np.where(half.all(axis=1), half.shape[1], half.argmin(axis=1)) for half in halves)
    return np.stack([middle - left, middle + right], axis=1).astype(np.uint32)


class CanvasModel(YesNoModel):
    """A model whose kernels work on the canvas, where the frame is `_pixels`, as if the camera stood still.

    A subclass adds its layers to `_canvas`, and then calls `_take_in` with the first frame.
    """

    def __init__(self, first_frame: Image, settings: Settings, workers: Workers) -> None:
        super().__init__(first_frame, settings, workers)
        height, width, channels = first_frame.shape
        self._frame_box, self._frame_shape = (0, 0, width, height), (height, width)
        self._workers = workers
        self._canvas = Canvas((width, height), settings.canvas_scale)
        self._pixels: Channels = np.zeros((channels, *self._canvas.shape), np.uint8)
        self._mask: Mask = np.zeros(self._canvas.shape, np.uint8)
        self._background = np.zeros_like(self._pixels)
        self._background_in_frame = np.zeros((channels, height, width), np.uint8)
        self._warp = Warp(workers)

    def foreground(self, frame: Image, previous_from_frame: Matrix) -> Mask:
        self._take_in(frame, previous_from_frame)
        self._mask.fill(0)
        self._classify(self._mask)
        foreground = np.empty(self._frame_shape, np.uint8)
        self._warp.mask(self._mask, self._canvas.from_frame, foreground, self._frame_box)
        rim = _RIM + 1  # And one for rounding. Objects at the frame's edge reach across it.
        foreground[:rim], foreground[-rim:] = foreground[rim], foreground[-rim - 1]
        foreground[:, :rim], foreground[:, -rim:] = foreground[:, [rim]], foreground[:, [-rim - 1]]
        return foreground

    def image(self) -> Image:
        self._background[:] = self._pixels  # The frame stands in just outside the view, where the warp's edge reaches.
        self._draw(self._background)
        self._warp.planes(self._background, self._canvas.from_frame, self._background_in_frame, self._frame_box)
        return np.atleast_3d(cv2.merge(list(self._background_in_frame)))

    @abstractmethod
    def _start(self, opened: Spans) -> None:
        """Make a new model from `_pixels` in these spans."""

    @abstractmethod
    def _classify(self, foreground: Mask) -> None:
        """Set the pixels in view that the model does not explain to 255."""

    @abstractmethod
    def _draw(self, background: Channels) -> None:
        """Write the background image of the pixels in view."""

    def _take_in(self, frame: Image, previous_from_frame: Matrix | None = None) -> None:
        opened = self._canvas.follow(np.eye(3) if previous_from_frame is None else previous_from_frame)
        self._warp.image(frame, self._canvas.to_frame, self._pixels, self._canvas.box())
        for spans in opened:
            self._start(spans)

    def _on_canvas(self, mask: Mask) -> Mask:
        self._warp.mask(mask, self._canvas.to_frame, self._mask, self._canvas.box())
        return self._mask

    def _run(self, kernel: Any, spans: Spans, *arguments: Any) -> None:
        self._workers.over_rows(kernel, len(spans), spans, *arguments)
