"""Batches of windows from stored examples."""

from __future__ import annotations

from typing import NamedTuple

from torch import Tensor

from moving_bg_ros.core.close.cues import CUE

from ..store import Store, uniform
from .labels import LABELS
from .spoiling import spoil

RECOLOURED = 0.3  # of the windows have each colour difference negated
# From this share of the rounds on, the network knows the judge's confidence and its own errors. The first is then
# spoilt, and what can be boxed closely weighs more: most simulated movers are harder than most real ones.
LATE = 0.325
PREFERRED = 0.35  # of the late windows are the first of several draws that has a large mover in its middle


class Batch(NamedTuple):
    cues: Tensor  # as bytes are
    truth: dict[str, Tensor]  # LABELS
    is_late: Tensor


def draw_batch(count: int, late: float, store: Store, progress: Tensor) -> Batch:
    """The first half of the windows are mirrored."""
    is_late, draws = progress >= late, store.draw(count, 8)
    is_central = store["mover"][draws][..., 3:-3, 3:-3].sum(dim=(2, 3)) >= 3
    column = is_central.byte().argmax(dim=1) * (is_late & (uniform(0, 1, count) < PREFERRED))
    chosen = draws.gather(1, column[:, None])[:, 0]
    cues, truth = store["cues"][chosen].float(), {name: store[name][chosen].float() for name in LABELS.names or ()}
    spoil(cues, truth["cover"] / 255, is_late)
    for pair in (CUE.redness, CUE.redder), (CUE.greenness, CUE.greener):
        sign = (uniform(0, 1, count, 1, 1) - RECOLOURED).sign()
        for cue in pair:
            cues[..., cue].mul_(sign)
    _mirror(cues[: count // 2], {name: each[: count // 2] for name, each in truth.items() if name != "snow"})
    return Batch(cues, truth, is_late)


def _mirror(cues: Tensor, truth: dict[str, Tensor]) -> None:
    for each in cues, *truth.values():
        each.copy_(each.flip(2))
    left_and_right = cues[..., : CUE.redness].unflatten(3, (-1, 2)), truth["box"][..., ::2]
    for each in left_and_right:
        each.copy_(each.flip(-1))
    for each in cues[..., CUE.ground_x], cues[..., CUE.own_lately_x], cues[..., CUE.travel_x], truth["shift"][..., 0]:
        each.neg_()
