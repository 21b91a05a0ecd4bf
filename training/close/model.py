"""Batches of windows, and what the close look's network is scored by."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from moving_bg_ros.core.close.cues import CUE, INPUTS, LARGEST
from moving_bg_ros.core.close.layers import BOX, BOX_ERROR, LAYERS, MOVER, MOVING, SHIFT, SHIFT_ERROR, SNOW, STRIDE
from moving_bg_ros.core.compiled import kernel
from moving_bg_ros.core.compiled.fixed_point import ONE
from moving_bg_ros.core.judge.stage import SURE_LOGIT

from ..forward import QUICK_TYPE, Parameters, forward
from .examples import EXAMPLE
from .labels import LABELS
from .misbelief import spoil

WINDOWS = 64  # in a batch
RECOLOURED = 0.3  # of the windows have each colour difference negated
_ALONG_X = [CUE.ground_x, CUE.own_lately_x, CUE.travel_x]
# From this share of the rounds on, the network knows the judge's belief and its own errors. The belief is then spoilt,
# and what can be boxed closely weighs more: most simulated movers are harder than most real ones.
LATE = 0.325
USUAL_ERROR = 0.11
PREFERRED = 0.35  # of the late windows without a large mover in their middle are drawn again


class Batch(NamedTuple):
    cues: np.ndarray
    labels: np.ndarray
    is_late: bool


def draw_batch(stores: list[np.ndarray], random: np.random.Generator, progress: float) -> Batch:
    """The first half of the windows are mirrored."""
    cues, labels = np.empty(WINDOWS, EXAMPLE["cues"]), np.empty(WINDOWS, LABELS)
    signs, half = np.ones((WINDOWS, INPUTS), np.int8), WINDOWS // 2
    signs[:half, _ALONG_X] = -1
    for pair in [CUE.redness, CUE.redder], [CUE.greenness, CUE.greener]:
        signs[:, pair] = np.where(random.random((WINDOWS, 1)) < RECOLOURED, -1, 1)
    for index, number in enumerate(random.integers(len(stores), size=WINDOWS)):
        example = stores[number][random.integers(len(stores[number]))]
        window = example["cues"]
        if progress >= LATE:
            if not _is_central(example) and random.random() < PREFERRED:
                draws = stores[number][random.integers(len(stores[number])) :][:8]
                example = next(filter(_is_central, draws), example)
            window = example["cues"].copy()
            spoil(window, example["labels"]["cover"], random)
        _copy(window, index < half, signs[index], cues[index])
        labels[index] = example["labels"]
    for name in set(LABELS.names or ()) - {"snow"}:
        labels[name][:half] = labels[name][:half, :, ::-1].copy()
    labels["box"][:half] = labels["box"][:half, ..., [2, 1, 0, 3]]
    labels["shift"][:half, ..., 0] *= -1
    return Batch(cues, labels, progress >= LATE)


def _is_central(example: np.ndarray) -> bool:
    return bool(np.count_nonzero(example["labels"]["mover"][3:-3, 3:-3]) >= 3)


@kernel
def _copy(cues: np.ndarray, mirrored: bool, signs: np.ndarray, target: np.ndarray) -> None:
    for r in range(len(cues)):
        for c in range(cues.shape[1]):
            source, cell = cues[r, cues.shape[1] - 1 - c if mirrored else c], target[r, c]
            for k in range(INPUTS):
                cell[k] = source[k] * signs[k]
            for k in range(CUE.redness if mirrored else 0):
                cell[k] = source[k ^ 1]


def losses(parameters: Parameters, batch: Batch) -> dict[str, Tensor]:
    cues = torch.from_numpy(batch.cues)
    truth = {name: torch.from_numpy(np.ascontiguousarray(batch.labels[name])).float() for name in LABELS.names or ()}
    maps = forward(LAYERS, parameters, cues.to(QUICK_TYPE).mul_(2 / ONE))
    objects, entropy = maps["objects"], functional.binary_cross_entropy_with_logits
    beliefs = (cues[..., CUE.belief : CUE.belief + 4] * (4 / LARGEST) - 1) * SURE_LOGIT
    bodies = functional.pixel_shuffle((maps["bodies"][..., :4] + beliefs).permute(0, 3, 1, 2), 2)[:, 0]
    chances = torch.stack([truth["mover"], truth["moving"]], dim=3)
    snow = objects[..., SNOW].mean(dim=(1, 2))
    # Bodies are read only round the objects that are found.
    near = functional.max_pool2d(functional.max_pool2d(truth["cover"][:, None], 4), 3, 1, 1) > 0
    body_weight = truth["cover_weight"] / 255 * (0.1 + functional.interpolate(near.float(), scale_factor=4)[:, 0])
    placed = truth["box_weight"] > 0
    if batch.is_late:
        truth["box_weight"] *= 1.3 * (USUAL_ERROR / objects[..., BOX_ERROR].detach().exp()).clamp(0.3, 3)
    chance_loss = entropy(objects[..., [MOVER, MOVING]], chances, truth["weight"][..., None], reduction="sum")
    placements = {name: truth[name][placed] for name in ("box", "box_weight", "shift", "shift_weight")}
    return {
        "chances": chance_loss / 3 / len(cues),
        "bodies": 8 * entropy(bodies, truth["cover"] / 255, body_weight),
        "snow": 0.5 * entropy(snow, truth["snow"]),
        **_geometry(objects[placed], placements, len(cues)),
    }


def _geometry(objects: Tensor, truth: dict[str, Tensor], count: int) -> dict[str, Tensor]:
    """Of the anchors that have a box."""
    raw, box = objects[:, BOX : BOX + 4], truth["box"]
    reaches, sizes = raw.clamp(max=4).sinh() * STRIDE, (box[:, :2] + box[:, 2:] + 2).repeat(1, 2)
    box_error = ((reaches - box).abs() / sizes).mean(dim=1)
    box_loss = 2 * box_error.clamp(max=0.5) + 0.5 * (raw - (box / STRIDE).asinh()).abs().mean(dim=1)
    raw, shift = objects[:, SHIFT : SHIFT + 2], truth["shift"]
    shift_error = (raw.clamp(-6, 6).sinh() - shift).abs().mean(dim=1)
    box_doubt = truth["box_weight"] * _laplace(objects[:, BOX_ERROR], box_error + 0.005)
    shift_doubt = truth["shift_weight"] * _laplace(objects[:, SHIFT_ERROR], shift_error + 0.05)
    return {
        "boxes": (truth["box_weight"] * box_loss).sum() / count,
        "shifts": 0.25 * (truth["shift_weight"] * (raw - shift.asinh()).abs().mean(dim=1)).sum() / count,
        "errors": 0.04 * (box_doubt + shift_doubt).sum() / count,
    }


def _laplace(logarithm: Tensor, error: Tensor) -> Tensor:
    """Least where the first is the logarithm of the mean error; but an outlier pulls only so hard."""
    excess = error.detach().log() - logarithm
    return excess.clamp(max=2).exp() * (1 + (excess - 2).relu()) - excess - 1
