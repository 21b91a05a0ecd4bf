"""The close look's network: a U-Net on a window's cells."""

from __future__ import annotations

from pathlib import Path

from ..network.layers import Layer

WEIGHTS_FILE = Path(__file__).with_name("weights.npz")

SIDE = 48  # of a window, in its own pixels
CELLS = SIDE // 2  # a side; each holds the cues of 2x2 pixels
STRIDE = 4  # pixels from one anchor to the next
ANCHORS = SIDE // STRIDE

# The channels of the layer "objects", which speak of the object that an anchor is at the middle of.
MOVER = 0  # the logit that there is a mover, even one that pauses
MOVING = 1  # and that it moves now
BOX = 2  # four: asinh of the distances to its left, top, right and bottom, in STRIDEs
BOX_ERROR = 6  # the logarithm of those edges' mean error, as a share of the box's size
SHIFT = 7  # two: asinh of how far it has moved over the ground since the nearest earlier frame, in pixels
SHIFT_ERROR = 9  # the logarithm of their mean error
SNOW = 10  # the logit that snow or rain falls, whatever is at the anchor
# The first four channels of the layer "bodies" are added to the judge's logits for a cell's pixels.

LAYERS = (
    Layer("stem", "cues", 48),
    Layer("down1", "stem", 48, 2),
    Layer("encode1", "down1", 48, 3, "down1"),
    Layer("down2", "encode1", 64, 2),
    Layer("encode2", "down2", 64, 3, "down2"),
    Layer("deepen2", "encode2", 64, 3, "encode2"),
    Layer("down3", "deepen2", 96, 2),
    Layer("encode3", "down3", 96, 3, "down3"),
    Layer("up2", "encode3", 64, rectified=False),
    Layer("merge2", "deepen2", 64, 1, "up2"),
    Layer("decode2", "merge2", 64, 3, "merge2"),
    Layer("up1", "decode2", 48, rectified=False),
    Layer("merge1", "encode1", 48, 1, "up1"),
    Layer("decode1", "merge1", 48, 3, "merge1"),
    Layer("objects", "decode1", 16, rectified=False),
    Layer("up0", "decode1", 16, rectified=False),
    Layer("merge0", "stem", 16, 1, "up0"),
    Layer("decode0", "merge0", 16, 3, "merge0"),
    Layer("bodies", "decode0", 16, rectified=False),
)
