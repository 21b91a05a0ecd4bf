"""Spoils the judge's confidence in windows, as real footage does.

The judge has learned the simulator's shadows and legs. Without this, the close look would trust it about them.
"""

from __future__ import annotations

import math

import torch
from torch import Tensor
from torch.nn import functional

from moving_bg_ros.core.close.cues import CUE, LARGEST
from moving_bg_ros.core.close.layers import SIDE

from ..forward import DEVICE
from ..store import uniform

SPILLED, CLIPPED = 0.5, 0.12  # of the windows in which it has found a mover
_FULL = LARGEST // 2  # as a byte of a cue


def spoil(cues: Tensor, cover: Tensor, allowed: Tensor) -> None:
    """`cues` are windows x rows x columns x cues, as bytes are; `cover` is by movers, up to 1."""
    confidence, mover, draw = pixels_of(cues, CUE.confidence), cover[:, None], _each(cues, 0, 1)
    found = allowed & (_total(confidence * mover) > 0.35 * _FULL * _total(mover))
    spilled = _spilled(cues, mover) * (found & (draw < SPILLED))
    kept = torch.where(found & (draw > 1 - CLIPPED), _one_side(mover), 1.0)
    lately = functional.avg_pool2d(spilled, 6, 2, 2) * _each(cues, 0.5, 1)
    cues[..., CUE.moved_lately] = torch.maximum(cues[..., CUE.moved_lately], lately[:, 0]) * kept[:, 0, ::2, ::2]
    confidence = torch.maximum(confidence, spilled) * kept
    cues[..., CUE.confidence : CUE.confidence + 4] = functional.pixel_unshuffle(confidence, 2).permute(0, 2, 3, 1)


def pixels_of(cells: Tensor, first: int) -> Tensor:
    """Four channels as a picture: windows x 1 x SIDE x SIDE."""
    return functional.pixel_shuffle(cells[..., first : first + 4].permute(0, 3, 1, 2), 2)


def _spilled(cues: Tensor, mover: Tensor) -> Tensor:
    """A mask that takes in all of the mover, and all that is dark and changes."""
    change = torch.maximum(pixels_of(cues, CUE.earlier).abs(), pixels_of(cues, CUE.earliest).abs())
    changing = functional.avg_pool2d(functional.max_pool2d((change > 40).float(), 7, 1, 3), 3, 1, 1)
    dark = ((-pixels_of(cues, CUE.brightness) - _each(cues, 5, 40)) / 15).clamp(0, 1)
    spilled, places = (
        torch.maximum(dark * changing, mover * _each(cues, 0, 1).sqrt()),
        torch.arange(SIDE, device=DEVICE),
    )
    blur = (-(((places[:, None] - places) / _each(cues, 0.4, 1.3)) ** 2) / 2).softmax(dim=3)
    return blur @ spilled @ blur.mT * _each(cues, 0.65, 1) * _FULL


def _one_side(mover: Tensor) -> Tensor:
    """What is left of a mask that misses all beyond a line through the mover."""
    angle, places = _each(mover, 0, 2 * math.pi), torch.arange(SIDE, device=DEVICE)
    along = places[:, None] * angle.cos() + places * angle.sin()
    line = _total(along * mover) / (_total(mover) + 1e-6) + _each(mover, -3, 6)
    return torch.maximum((line - along) / 4, _each(mover, 0, 0.4)).clamp(max=1)


def _each(windows: Tensor, low: float, high: float) -> Tensor:
    return uniform(low, high, len(windows), 1, 1, 1)


def _total(pictures: Tensor) -> Tensor:
    return pictures.sum(dim=(2, 3), keepdim=True)
