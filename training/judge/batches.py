"""Batches of crops from stored examples."""

from __future__ import annotations

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from moving_bg_ros.core.compiled.fixed_point import BYTE_ONE
from moving_bg_ros.core.flow.cells import CELL
from moving_bg_ros.core.judge.cues import CELL_CUE, PIXEL_CUE

from ..forward import DEVICE
from ..store import Store, uniform
from .examples import COLUMNS, ROWS

# Crops, and their rows and columns of cells. Whole frames teach the coarse layers what lies far from any edge.
SHAPES = ((24, 32, 40), (14, 48, 48), (24, 32, 40), (9, ROWS, COLUMNS))
ON_MOVERS = 0.6  # of the crops
FORGETS = 0.2  # of the crops lose their memory cues: the judge must also find what it has not found before


class Batch(NamedTuple):
    """Each is crops x rows x columns, with any channels last."""

    inputs: Tensor
    weight: Tensor
    moving: Tensor
    pixel_cues: Tensor  # These two are by pixel, and the others by cell.
    cover: Tensor


def draw_batch(shape: tuple[int, int, int], store: Store, progress: Tensor) -> Batch:
    count, rows, columns = shape
    chosen = store.draw(count)
    odds = (store["moving"][chosen] > 0).flatten(1) * uniform(1, 2, count, ROWS * COLUMNS)
    best, cell = odds.max(dim=1)
    on_mover = (best > 0) & (uniform(0, 1, count) < ON_MOVERS)
    top, left = _start(cell // COLUMNS, on_mover, rows, ROWS), _start(cell % COLUMNS, on_mover, columns, COLUMNS)

    def crop(name: str, times: int = 1) -> Tensor:
        down, across = (torch.arange(times * side, device=DEVICE) for side in (rows, columns))
        first_row, first_column = times * top[:, None, None], times * left[:, None, None]
        return store[name][chosen[:, None, None], first_row + down[:, None], first_column + across].float()

    cells, pixels, kept = crop("cells"), crop("pixels", CELL) / BYTE_ONE, uniform(0, 1, count, 1, 1) >= FORGETS
    for cues, cue in (pixels, PIXEL_CUE.likeness), (pixels, PIXEL_CUE.confidence), (cells, CELL_CUE.moved_lately):
        cues[..., cue].mul_(kept)
    quarters = functional.pixel_unshuffle(functional.avg_pool2d(pixels.permute(0, 3, 1, 2), 2), 2)
    inputs = torch.cat([cells, quarters.permute(0, 2, 3, 1)], dim=3)
    return Batch(inputs, crop("weight"), crop("moving") / 255, pixels, crop("cover", CELL) / 255)


def _start(mover: Tensor, on_mover: Tensor, side: int, extent: int) -> Tensor:
    """Of crops along one axis."""
    round_it, anywhere = mover - uniform(4, side - 4, len(mover)), uniform(0, extent - side + 1, len(mover))
    return torch.where(on_mover, round_it, anywhere).long().clamp(0, extent - side)
