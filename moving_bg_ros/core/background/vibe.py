"""ViBe (Barnich and Van Droogenbroeck, 2011): each pixel keeps samples of what it and its neighbours have shown.

Its authors state that it is patented.

Whether a pixel is updated is drawn for each pixel. The neighbour is drawn for each row, and the sample for each
frame: any one pixel sees the paper's odds, and the loops vectorise.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..arrays import Image, Integers, Mask
from ..compiled import Workers, inline, kernel
from ..settings import Settings
from .canvas import CanvasModel, Spans
from .warp import Channels

SAMPLES = 20
MATCHES = 2
NEIGHBOURS = np.array([(-1, -1), (0, -1), (1, -1), (-1, 0), (1, 0), (-1, 1), (0, 1), (1, 1)])  # right, down
Samples = NDArray[np.uint8]  # samples x channels x height x width
Totals = NDArray[np.uint16]  # channels x height x width: the samples' sum, kept for the background image
_LOTTERY_PERIODS = 1024
_STRIP = 32  # Rows that are compared with one sample at a time: long reads are quicker than many short ones.


class Vibe(CanvasModel):
    def __init__(self, first_frame: Image, settings: Settings, workers: Workers) -> None:
        super().__init__(first_frame, settings, workers)
        self._radius = settings.vibe_radius * settings.threshold_scale
        self._random = np.random.default_rng(0)
        self._samples = self._canvas.add_layers((SAMPLES, len(self._pixels)), np.uint8)
        self._totals = self._canvas.add_layers((len(self._pixels),), np.uint16)
        rows, columns = self._canvas.shape
        self._first_neighbours = self._random.integers(len(NEIGHBOURS), size=(rows, SAMPLES), dtype=np.int32)
        tickets = np.arange(settings.vibe_subsampling * _LOTTERY_PERIODS) < _LOTTERY_PERIODS
        self._lottery = np.resize(self._random.permutation(tickets), len(tickets) + columns).astype(np.uint8)
        self._take_in(first_frame)

    def learn(self, movers: Mask) -> None:
        rows, columns = self._canvas.shape
        choices = (SAMPLES, len(self._lottery) - columns, len(NEIGHBOURS))
        draws = (self._random.random((rows, 2, 3)) * choices).astype(np.int32)
        draws[:, :, 0] = draws[0, :, 0]
        state = self._samples.array, self._totals.array
        self._run(update, self._canvas.view, self._pixels, *state, self._on_canvas(movers), self._lottery, draws)

    def _start(self, opened: Spans) -> None:
        self._run(start, opened, self._pixels, self._samples.array, self._totals.array, self._first_neighbours)

    def _classify(self, foreground: Mask) -> None:
        self._run(classify, self._canvas.view, self._pixels, self._samples.array, self._radius, foreground)

    def _draw(self, background: Channels) -> None:
        self._run(draw, self._canvas.view, self._totals.array, background)


@kernel
def start(
    first: int, end: int, spans: Spans, pixels: Channels, samples: Samples, totals: Totals, neighbours: Integers
) -> None:
    """Each sample is the value of a random neighbour: `neighbours` says which, by row and sample."""
    for y in range(first, end):
        left, right = spans[y, 0], spans[y, 1]
        for channel in range(len(pixels) if left < right else 0):
            for x in range(left, right):
                totals[channel, y, x] = 0
            for sample in range(SAMPLES):
                dx, dy = NEIGHBOURS[neighbours[y, sample], 0], NEIGHBOURS[neighbours[y, sample], 1]
                for x in range(left, right):
                    value = pixels[channel, y + dy, np.uint64(x + dx)]
                    samples[sample, channel, y, x] = value
                    totals[channel, y, x] += value


@inline
def _squared_difference(one: Any, other: Any) -> Any:
    """Capped far beyond any radius, so that the sum of three fits in 16 bits."""
    difference = min(np.uint8(max(one, other) - min(one, other)), np.uint8(147))
    return np.uint16(difference * difference)


@kernel
def classify(
    first: int, end: int, view: Spans, pixels: Channels, samples: Samples, radius: float, foreground: Mask
) -> None:
    """Foreground has under `MATCHES` samples within `radius`, as a root mean square over the channels."""
    green, red = len(pixels) // 2, len(pixels) - 1  # A grey plane serves as all three.
    limit = np.uint16(np.ceil(3 * min(radius, 84.0) ** 2))
    for top in range(first, end, _STRIP):
        rows = range(top, min(top + _STRIP, end))
        matches = np.zeros((_STRIP, pixels.shape[2]), np.uint8)
        for sample in range(SAMPLES):
            for y in rows:
                for x in range(view[y, 0], view[y, 1]):
                    distance = np.uint16(
                        _squared_difference(pixels[0, y, x], samples[sample, 0, y, x])
                        + _squared_difference(pixels[green, y, x], samples[sample, green, y, x])
                        + _squared_difference(pixels[red, y, x], samples[sample, red, y, x])
                    )
                    matches[y - top, x] += distance < limit
        for y in rows:
            for x in range(view[y, 0], view[y, 1]):
                foreground[y, x] = 255 if matches[y - top, x] < MATCHES else 0


@kernel
def update(
    first: int,
    end: int,
    view: Spans,
    pixels: Channels,
    samples: Samples,
    totals: Totals,
    movers: Mask,
    lottery: Mask,
    draws: Integers,
) -> None:
    """A lucky pixel replaces a sample with its own value, then with a neighbour's, unless that value is a mover's.

    For each row and each of these two turns, `draws` has the sample, a place in the lottery, and the neighbour.
    """
    for y in range(first, end):
        for turn in range(2):
            sample, lucky = draws[y, turn, 0], lottery[draws[y, turn, 1] :]
            dx, dy = turn * NEIGHBOURS[draws[y, turn, 2], 0], turn * NEIGHBOURS[draws[y, turn, 2], 1]
            for channel in range(len(pixels)):
                for x in range(view[y, 0], view[y, 1]):
                    source = np.uint64(x + dx)
                    old, offered = samples[sample, channel, y, x], pixels[channel, y + dy, source]
                    new = offered if (lucky[x] != 0) & (movers[y + dy, source] == 0) else old
                    samples[sample, channel, y, x] = new
                    totals[channel, y, x] += new - old


@kernel
def draw(first: int, end: int, view: Spans, totals: Totals, background: Channels) -> None:
    """The background image is the samples' mean."""
    for y in range(first, end):
        for channel in range(len(totals)):
            for x in range(view[y, 0], view[y, 1]):
                background[channel, y, x] = np.uint16(totals[channel, y, x] + SAMPLES // 2) // SAMPLES
