"""The network's shape, which the trainer and the detector both build from: a U-Net on the cells."""

from __future__ import annotations

from typing import NamedTuple

from .cues import PIXEL_CUES

# The channels of the layer "verdict". The first weigh the pixel cues, which with the bias gives a pixel's logit.
BIAS = PIXEL_CUES
BOX = BIAS + 1  # four: asinh of the distances, in cells, from the cell's middle to its object's sides
MOVING = BOX + 4  # the logit that the cell is on a mover that is not pausing
OUTPUTS = MOVING + 1
GATE_LEVEL = 2  # The first channel of "gate" is the logit that a block of 4x4 cells holds any mover.


class Layer(NamedTuple):
    """A convolution. One of size 2 has a stride of 2."""

    name: str
    source: str
    width: int
    size: int = 1
    addend: str = ""  # a layer to add, enlarged if it is coarser
    rectified: bool = True


UNGATED = (
    Layer("stem", "cues", 32),
    Layer("down1", "stem", 32, 2),
    Layer("encode1", "down1", 32, 3, "down1"),
    Layer("down2", "encode1", 48, 2),
    Layer("encode2", "down2", 48, 3, "down2"),
    Layer("down3", "encode2", 64, 2),
    Layer("encode3", "down3", 64, 3, "down3"),
    Layer("decode3", "encode3", 64, 3, "encode3"),
    Layer("up2", "decode3", 48, rectified=False),
    Layer("merge2", "encode2", 48, 1, "up2"),
    Layer("decode2", "merge2", 48, 3, "merge2"),
    Layer("gate", "decode2", 16, rectified=False),
    Layer("up1", "decode2", 32, rectified=False),
    Layer("merge1", "encode1", 32, 1, "up1"),
)
GATED = (  # needed only round the blocks in which the gate is open
    Layer("decode1", "merge1", 32, 3, "merge1"),
    Layer("up0", "decode1", 16, rectified=False),
    Layer("merge0", "stem", 16, 1, "up0"),
    Layer("decode0", "merge0", 16, 3, "merge0"),
    Layer("verdict", "decode0", OUTPUTS, rectified=False),
)
LAYERS = UNGATED + GATED
