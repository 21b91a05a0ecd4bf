"""What the close look's network is scored by."""

from __future__ import annotations

import torch
from torch import Tensor
from torch.nn import functional

from moving_bg_ros.core.close.cues import CUE, LARGEST
from moving_bg_ros.core.close.layers import BOX, BOX_ERROR, LAYERS, MOVER, MOVING, SHIFT, SHIFT_ERROR, SNOW, STRIDE
from moving_bg_ros.core.compiled.fixed_point import ONE
from moving_bg_ros.core.judge.stage import SURE_LOGIT

from ..forward import QUICK_TYPE, Parameters, forward
from .batches import Batch
from .spoiling import pixels_of

USUAL_ERROR = 0.11  # of a box's edges, as a share of its size


def losses(parameters: Parameters, batch: Batch) -> dict[str, Tensor]:
    (cues, truth, is_late), entropy = batch, functional.binary_cross_entropy_with_logits
    maps = forward(LAYERS, parameters, (cues * (2 / ONE)).to(QUICK_TYPE))
    objects, confidences = maps["objects"], (pixels_of(cues, CUE.confidence) * (4 / LARGEST) - 1) * SURE_LOGIT
    bodies = (pixels_of(maps["bodies"], 0) + confidences)[:, 0]
    # Bodies are read only round the objects that are found.
    near = functional.max_pool2d(functional.max_pool2d(truth["cover"][:, None], 4), 3, 1, 1) > 0
    body_weight = truth["cover_weight"] / 255 * (0.1 + functional.interpolate(near.float(), scale_factor=4)[:, 0])
    chances = torch.stack([truth["mover"], truth["moving"]], dim=3)
    chance_loss = entropy(objects[..., MOVER : MOVING + 1], chances, truth["weight"][..., None], reduction="sum")
    snow = objects[..., SNOW]
    closely = 1.3 * (USUAL_ERROR / objects[..., BOX_ERROR].detach().exp()).clamp(0.3, 3)
    return {
        "chances": chance_loss / 3 / len(cues),
        "bodies": 8 * entropy(bodies, truth["cover"] / 255, body_weight),
        # Only the mean is read. Wild values at single anchors would need weights that magnify rounding.
        "snow": 0.5 * entropy(snow.mean(dim=(1, 2)), truth["snow"]) + 5e-4 * snow.var(dim=(1, 2)).mean(),
        **_geometry(objects, truth, truth["box_weight"] * torch.where(is_late, closely, 1.0)),
    }


def _geometry(objects: Tensor, truth: dict[str, Tensor], box_weight: Tensor) -> dict[str, Tensor]:
    raw, box, count = objects[..., BOX : BOX + 4], truth["box"], len(objects)
    reaches, sizes = raw.clamp(-4, 4).sinh() * STRIDE, (box[..., :2] + box[..., 2:] + 2).clamp(min=1).tile(2)
    box_error = ((reaches - box).abs() / sizes).mean(dim=3)
    box_loss = 2 * box_error.clamp(max=0.5) + 0.5 * (raw - (box / STRIDE).asinh()).abs().mean(dim=3)
    raw, shift = objects[..., SHIFT : SHIFT + 2], truth["shift"]
    shift_error = (raw.clamp(-6, 6).sinh() - shift).abs().mean(dim=3)
    box_doubt = box_weight * _laplace(objects[..., BOX_ERROR], box_error + 0.005)
    shift_doubt = truth["shift_weight"] * _laplace(objects[..., SHIFT_ERROR], shift_error + 0.05)
    return {
        "boxes": (box_weight * box_loss).sum() / count,
        "shifts": 0.25 * (truth["shift_weight"] * (raw - shift.asinh()).abs().mean(dim=3)).sum() / count,
        "errors": 0.04 * (box_doubt + shift_doubt).sum() / count,
    }


def _laplace(logarithm: Tensor, error: Tensor) -> Tensor:
    """Least where the first is the logarithm of the mean error; but an outlier pulls only so hard."""
    excess = error.detach().log() - logarithm
    return excess.clamp(max=2).exp() * (1 + (excess - 2).relu()) - excess - 1
