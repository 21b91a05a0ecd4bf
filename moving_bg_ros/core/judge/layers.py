"""The judge's network: a U-Net on the cells."""

from __future__ import annotations

from pathlib import Path

from ..network.layers import Layer
from .cues import PIXEL_CUES

WEIGHTS_FILE = Path(__file__).with_name("weights.npz")

# The channels of the layer "verdict". The first weigh the pixel cues, which with the bias gives a pixel's logit.
BIAS = PIXEL_CUES
MOVING = BIAS + 1  # the logit that the cell is on a mover that is not pausing
OUTPUTS = 16  # The kernels compute channels in sixteens.

LAYERS = (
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
    Layer("decode1", "merge1", 32, 3, "merge1", gated=True),
    Layer("up0", "decode1", 16, rectified=False),
    Layer("merge0", "stem", 16, 1, "up0"),
    Layer("decode0", "merge0", 16, 3, "merge0"),
    Layer("verdict", "decode0", OUTPUTS, rectified=False),
)
