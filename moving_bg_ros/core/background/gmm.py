"""A mixture of three Gaussians for each pixel (Stauffer and Grimson, 1999)."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..arrays import Floats, Image, Mask
from ..compiled import Workers, inline, kernel
from ..settings import Settings
from .canvas import CanvasModel, Spans
from .warp import Channels

GAUSSIANS = 3
WEIGHT, VARIANCE, MEAN = range(3)  # A Gaussian's planes. The mean takes one for each channel.
FIRST_VARIANCE = np.float32(12**2)
LEAST_VARIANCE = np.float32(7**2)  # Registration is never exact, so no Gaussian may shrink to the sensor's noise.
MOVER_RATE = np.float32(0.1)  # Objects are learned this much slower. Were they never, a ghost would stay for good.
UNMATCHED = 4  # Added to the number of the least probable Gaussian, in `chosen`, where none matches.
_ZERO, _ONE = np.float32(0), np.float32(1)


class Gmm(CanvasModel):
    def __init__(self, first_frame: Image, settings: Settings, workers: Workers) -> None:
        super().__init__(first_frame, settings, workers)
        self._deviations = np.float32(settings.gmm_deviations * settings.threshold_scale)
        self._background_share = np.float32(settings.gmm_background_share)
        self._rate = np.float32(settings.gmm_learning_rate)
        self._mixture = self._canvas.add_layers((GAUSSIANS, MEAN + len(self._pixels)), np.float32)
        self._chosen = np.zeros(self._canvas.shape, np.uint8)
        self._take_in(first_frame)

    def learn(self, movers: Mask) -> None:
        movers = self._on_canvas(movers)
        self._run(update, self._canvas.view, self._pixels, self._mixture.array, self._chosen, movers, self._rate)

    def _start(self, opened: Spans) -> None:
        self._run(start, opened, self._pixels, self._mixture.array)

    def _classify(self, foreground: Mask) -> None:
        limits = self._deviations, self._background_share
        self._run(classify, self._canvas.view, self._pixels, self._mixture.array, *limits, self._chosen, foreground)

    def _draw(self, background: Channels) -> None:
        self._run(draw, self._canvas.view, self._mixture.array, background)


@kernel
def start(first: int, end: int, spans: Spans, pixels: Channels, mixture: Floats) -> None:
    """One Gaussian at the pixel's value has all the weight."""
    for y in range(first, end):
        for k in range(GAUSSIANS):
            for x in range(spans[y, 0], spans[y, 1]):
                mixture[k, WEIGHT, y, x] = k == 0
                mixture[k, VARIANCE, y, x] = FIRST_VARIANCE
            for channel in range(len(pixels)):
                for x in range(spans[y, 0], spans[y, 1]):
                    mixture[k, MEAN + channel, y, x] = pixels[channel, y, x]


@inline
def _squared_distance(pixels: Channels, mixture: Floats, k: int, y: int, x: int) -> Any:
    """From a pixel to a Gaussian's mean, averaged over the channels. A grey plane serves as all three."""
    middle, last = len(pixels) // 2, len(pixels) - 1
    blue = np.float32(pixels[0, y, x]) - mixture[k, MEAN, y, x]
    green = np.float32(pixels[middle, y, x]) - mixture[k, MEAN + middle, y, x]
    red = np.float32(pixels[last, y, x]) - mixture[k, MEAN + last, y, x]
    return (blue * blue + green * green + red * red) * np.float32(1 / 3)


@inline
def _judge(pixels: Channels, mixture: Floats, k: int, y: int, x: int, deviations: Any) -> tuple[Any, Any, Any]:
    """A Gaussian's weight, its rank (weight / deviation, squared), and that rank if it matches, else 0."""
    weight, variance = mixture[k, WEIGHT, y, x], mixture[k, VARIANCE, y, x]
    rank = weight * weight / variance
    return weight, rank, rank if _squared_distance(pixels, mixture, k, y, x) < deviations**2 * variance else _ZERO


@kernel
def classify(
    first: int,
    end: int,
    view: Spans,
    pixels: Channels,
    mixture: Floats,
    deviations: Any,
    background_share: Any,
    chosen: Mask,
    foreground: Mask,
) -> None:
    """Choose the best-ranked match. It is background unless those above it already weigh `background_share`."""
    for y in range(first, end):
        for x in range(view[y, 0], view[y, 1]):
            weight0, rank0, match0 = _judge(pixels, mixture, 0, y, x, deviations)
            weight1, rank1, match1 = _judge(pixels, mixture, 1, y, x, deviations)
            weight2, rank2, match2 = _judge(pixels, mixture, 2, y, x, deviations)
            best, worst = max(match0, match1, match2), min(rank0, rank1, rank2)
            matched = 0 if match0 == best else 1 if match1 == best else 2
            least_probable = 0 if rank0 == worst else 1 if rank1 == worst else 2
            above = weight0 * (rank0 > best) + weight1 * (rank1 > best) + weight2 * (rank2 > best)
            chosen[y, x] = matched if best > 0 else UNMATCHED + least_probable
            foreground[y, x] = 0 if (best > 0) & (above <= background_share) else 255


@kernel
def update(
    first: int, end: int, view: Spans, pixels: Channels, mixture: Floats, chosen: Mask, movers: Mask, rate: Any
) -> None:
    """The chosen Gaussian gains weight and moves to the pixel; where none matched, it starts afresh there."""
    columns = pixels.shape[2]
    alpha, rho, total = np.empty(columns, np.float32), np.empty(columns, np.float32), np.empty(columns, np.float32)
    for y in range(first, end):
        left, right = view[y, 0], view[y, 1]
        for x in range(left, right):
            alpha[x], total[x] = rate * MOVER_RATE if movers[y, x] else rate, _ZERO
        for k in range(GAUSSIANS):
            for x in range(left, right):
                matched, replaced = chosen[y, x] == k, chosen[y, x] == UNMATCHED + k
                kept = _ZERO if replaced else (_ONE - alpha[x]) * mixture[k, WEIGHT, y, x]
                weight = kept + alpha[x] if matched | replaced else kept if kept > np.float32(1e-9) else _ZERO
                rho[x] = _ONE if replaced else alpha[x] / weight if matched else _ZERO
                mixture[k, WEIGHT, y, x] = weight
                total[x] += weight
            for channel in range(len(pixels)):
                for x in range(left, right):
                    mean = mixture[k, MEAN + channel, y, x]
                    mixture[k, MEAN + channel, y, x] = mean + rho[x] * (np.float32(pixels[channel, y, x]) - mean)
            for x in range(left, right):
                variance = mixture[k, VARIANCE, y, x]
                variance += rho[x] * (_squared_distance(pixels, mixture, k, y, x) - variance)
                replaced = chosen[y, x] == UNMATCHED + k
                mixture[k, VARIANCE, y, x] = FIRST_VARIANCE if replaced else max(variance, LEAST_VARIANCE)
        for k in range(GAUSSIANS):
            for x in range(left, right):
                mixture[k, WEIGHT, y, x] /= total[x]


@kernel
def draw(first: int, end: int, view: Spans, mixture: Floats, background: Channels) -> None:
    """The background image is the weighted sum of the means: DOBM's equation 1."""
    for y in range(first, end):
        for channel in range(len(background)):
            for x in range(view[y, 0], view[y, 1]):
                value = np.float32(0.5)
                for k in range(GAUSSIANS):
                    value += mixture[k, WEIGHT, y, x] * mixture[k, MEAN + channel, y, x]
                background[channel, y, x] = np.int32(value)
