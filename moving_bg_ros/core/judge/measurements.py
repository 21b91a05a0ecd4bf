"""What the earlier stages have measured of a frame, from which the cues are made."""

from __future__ import annotations

from typing import NamedTuple

from ..arrays import Floats
from ..background.model import Difference, SceneMotion
from ..camera.egomotion import Egomotion
from ..flow.cells import Flow
from ..frame.frame import Frame


class Measurements(NamedTuple):
    frame: Frame
    previous: Frame
    egomotion: Egomotion
    flow: Flow
    fixed: Floats  # see Fixtures
    approach: Floats  # see Approach
    motion: SceneMotion
    difference: Difference
