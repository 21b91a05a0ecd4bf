"""Maps deep images to 8 bits, without flicker.

A thermal camera uses a few hundred of its 65536 counts, so dividing by 256 leaves no picture. Stretching each frame
by itself makes the whole scene change when something hot comes in. So the window of counts that becomes 0 to 255 is
chosen once, and then only drifts.
"""

from __future__ import annotations

import math

import cv2
import numpy as np

from ...core.arrays import Image

_SAMPLED_PIXELS = 5000
_SCENE_PERCENTILES = (5, 95)  # What lies outside is an object, not the scene.
_MARGIN = 0.5  # on each side, as a share of the scene's span
_DEAD_BAND = 0.2  # An edge stays put until it is wrong by this share of the window,
_DRIFT_RATE = 0.001  # and then moves by this share a frame: a quarter of a grey level.


class ToneMapper:
    def __init__(self) -> None:
        self._window: np.ndarray | None = None  # the counts that become 0 and 255
        self._sample = np.empty(0)

    def to_8_bits(self, pixels: np.ndarray) -> Image:
        sample, last_sample = _sample(pixels), self._sample
        self._sample = sample
        # A repeated frame must stay a repeat, and a blank one says nothing of the scene.
        if not np.array_equal(sample, last_sample) and len(sample) and sample.min() < sample.max():
            self._window = self._next_window(sample, _fitting_window(sample, _full_scale(pixels.dtype)))
        low, high = (0, min(_full_scale(pixels.dtype), 65535)) if self._window is None else self._window
        if pixels.dtype.kind == "f":  # What OpenCV makes of these depends on its version and on the processor.
            pixels = np.nan_to_num(pixels, nan=low, neginf=low, posinf=high)
        gain = 255 / (high - low)
        return np.asarray(cv2.addWeighted(pixels, gain, pixels, 0, -low * gain, dtype=cv2.CV_8U), np.uint8)

    def _next_window(self, sample: np.ndarray, fitting: np.ndarray) -> np.ndarray:
        window = self._window
        if window is None or np.mean((window[0] <= sample) & (sample <= window[1])) < 0.5:
            return fitting
        width, error = window[1] - window[0], fitting - window
        return np.asarray(window + _DRIFT_RATE * width * np.sign(error) * (abs(error) > _DEAD_BAND * width))


def _sample(pixels: np.ndarray) -> np.ndarray:
    stride = math.ceil(math.sqrt(pixels.size / _SAMPLED_PIXELS))
    values = pixels[::stride, ::stride].ravel()
    return np.asarray(values[np.isfinite(values)].astype(np.float64).clip(-1e30, 1e30))


def _full_scale(dtype: np.dtype) -> float:
    return np.iinfo(dtype).max if dtype.kind in "iu" else math.inf


def _fitting_window(sample: np.ndarray, full_scale: float) -> np.ndarray:
    """Round the scene, but never so narrow that one step of the data becomes more than one grey level."""
    levels = np.unique(sample)
    narrowest = min(255 * np.diff(levels).min(), full_scale)
    if levels[0] >= 0 and levels[-1] <= 1.001 * narrowest:  # 8 bits in a deeper form, which come back exactly
        return np.array([0, narrowest])
    low, high = np.percentile(sample, _SCENE_PERCENTILES)
    half_width = max((high - low) * (0.5 + _MARGIN), narrowest / 2)
    window = (low + high) / 2 + np.array([-half_width, half_width])
    return np.asarray(window.clip(0 if levels[0] >= 0 else -math.inf, full_scale))
