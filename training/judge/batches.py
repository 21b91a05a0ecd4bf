"""Batches of crops from stored examples."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from moving_bg_ros.core.compiled import kernel
from moving_bg_ros.core.flow.cells import CELL
from moving_bg_ros.core.judge.cues import CELL_CUE, CELL_CUES, INPUTS, PIXEL_CUE, PIXEL_CUES

from .examples import COLUMNS, ROWS

# Crops, and their rows and columns of cells. Whole frames teach the coarse layers what lies far from any edge.
SHAPES = ((10, 32, 40), (10, 32, 40), (6, 48, 48), (4, ROWS, COLUMNS))
SPOTS = 3  # of each cell's 16 pixels are scored in one step
FORGETS = 0.2  # of the crops lose their memory cues: the judge must also find what it has not found before


class Batch(NamedTuple):
    """Arrays are crops x rows x columns, with any channels last. `cues` and `cover` are those for each of `spots`."""

    inputs: np.ndarray
    spots: np.ndarray  # a row and a column within the cell
    cues: np.ndarray
    cover: np.ndarray
    occupied: np.ndarray
    weight: np.ndarray
    box: np.ndarray
    box_weight: np.ndarray
    moving: np.ndarray


def draw_batch(stores: list[np.ndarray], random: np.random.Generator, progress: float) -> Batch:
    count, rows, columns = SHAPES[random.integers(len(SHAPES))]
    spots = np.array(np.divmod(random.choice(CELL * CELL, SPOTS, replace=False), CELL)).T
    inputs, labels = np.empty((count, rows, columns, INPUTS), np.float32), []
    cues = np.empty((SPOTS, count, rows, columns, PIXEL_CUES), np.float32)
    for index in range(count):
        example, cells, pixels = _crop(stores, rows, columns, random)
        cell_cues, pixel_cues = example["cells"][cells].copy(), example["pixels"][pixels].copy()
        if random.random() < FORGETS:
            pixel_cues[..., PIXEL_CUE.likeness] = pixel_cues[..., PIXEL_CUE.belief] = 0
            cell_cues[..., CELL_CUE.moved_lately] = 0
        _lay_out(cell_cues.view(np.uint16), _HALF_FLOATS, pixel_cues, spots, inputs[index], cues[:, index])
        cover = example["cover"][pixels].reshape(rows, CELL, columns, CELL)
        by_cell = (example[name][cells] for name in ("weight", "box", "box_weight", "moving"))
        labels.append((cover[:, spots[:, 0], :, spots[:, 1]], cover.max(axis=1).max(axis=2), *by_cell))
    cover, occupied, weight, box, box_weight, moving = (
        np.array(each, np.float32) for each in zip(*labels, strict=True)
    )
    return Batch(inputs, spots, cues, cover.swapaxes(0, 1) / 255, occupied / 255, weight, box, box_weight, moving / 255)


def _crop(
    stores: list[np.ndarray], rows: int, columns: int, random: np.random.Generator
) -> tuple[np.void, tuple, tuple]:
    """Most crops are round a mover."""
    store = stores[random.integers(len(stores))]
    example = store[random.integers(len(store))]
    top, left = random.integers((ROWS - rows + 1, COLUMNS - columns + 1)).tolist()
    on_movers = np.flatnonzero(example["moving"])
    if len(on_movers) and random.random() < 0.6:
        row, column = divmod(random.choice(on_movers), COLUMNS)
        top = min(max(row - random.integers(4, rows - 4), 0), ROWS - rows)
        left = min(max(column - random.integers(4, columns - 4), 0), COLUMNS - columns)
    cells = np.s_[top : top + rows, left : left + columns]
    return example, cells, tuple(slice(each.start * CELL, each.stop * CELL) for each in cells)


_HALF_FLOATS = np.arange(1 << 16, dtype=np.uint16).view(np.float16).astype(np.float32)  # numba has no float16


@kernel
def _lay_out(
    cells: np.ndarray,
    half_floats: np.ndarray,
    pixels: np.ndarray,
    spots: np.ndarray,
    inputs: np.ndarray,
    cues: np.ndarray,
) -> None:
    for r in range(inputs.shape[0]):
        for c in range(inputs.shape[1]):
            for cue in range(CELL_CUES):
                inputs[r, c, cue] = half_floats[cells[r, c, cue]]
            for quarter in range(4):
                y, x = np.uint64(CELL * r + quarter // 2 * 2), np.uint64(CELL * c + quarter % 2 * 2)
                below, beside = y + np.uint64(1), x + np.uint64(1)
                for cue in range(PIXEL_CUES):
                    total = (
                        pixels[y, x, cue] + pixels[y, beside, cue] + pixels[below, x, cue] + pixels[below, beside, cue]
                    )
                    inputs[r, c, CELL_CUES + 4 * cue + quarter] = total * np.float32(1 / (4 * 127))
            for spot in range(len(spots)):
                y, x = np.uint64(CELL * r + spots[spot, 0]), np.uint64(CELL * c + spots[spot, 1])
                for cue in range(PIXEL_CUES):
                    cues[spot, r, c, cue] = pixels[y, x, cue] * np.float32(1 / 127)
