"""The flow stage: match each cell, fit the ground, and split off what parallax explains."""

from __future__ import annotations

from ..arrays import Floats, Mask
from ..camera.egomotion import Egomotion
from ..camera.registration import CameraMotion
from ..compiled import Workers, kernel
from ..compiled.patch import MARGIN
from ..compiled.planes import new_planes
from ..frame.frame import Frame
from .cells import CELL, ON_MOVER, PLANE_X, PLANE_Y, RESIDUAL_X, RESIDUAL_Y, SEEN, SHIFT_X, SHIFT_Y, Flow
from .ground_shift import fit_ground
from .matching import Matcher
from .parallax import Parallax


class FlowStage:
    def __init__(self, frame: Frame, unusable: Mask, workers: Workers) -> None:
        self._unusable, self._matcher = unusable, Matcher(frame, workers)
        self._grid = self._matcher.shape
        self._parallax = Parallax(self._grid)
        self._origins, self._ground = new_planes(4, *self._grid), new_planes(2, *self._grid)

    def measure(self, frame: Frame, previous: Frame, camera: CameraMotion, egomotion: Egomotion, movers: Mask) -> Flow:
        """`movers` are those of the previous frame."""
        matches, noise = self._matcher.match(frame, previous, camera.previous_from_frame)
        _trace_back(matches, *self._grid, movers, self._unusable, self._origins)
        fit_ground(matches, self._origins, self._grid, camera.agreement.typical_error_px, noise, self._ground)
        parallax = self._parallax.split(matches, self._origins, self._ground, egomotion)
        return Flow(matches, self._origins, self._ground, parallax, noise)


@kernel
def _trace_back(matches: Floats, rows: int, columns: int, movers: Mask, unusable: Mask, origins: Floats) -> None:
    last_y, last_x = len(movers) - 1, movers.shape[1] - 1
    for row in range(rows):
        for column in range(columns):
            r, c, x, y = MARGIN + row, MARGIN + column, column * CELL + CELL // 2, row * CELL + CELL // 2
            plane_x, plane_y = matches[PLANE_X, r, c], matches[PLANE_Y, r, c]
            shift_x, shift_y = plane_x + matches[RESIDUAL_X, r, c], plane_y + matches[RESIDUAL_Y, r, c]
            from_x, from_y = min(max(int(x + shift_x), 0), last_x), min(max(int(y + shift_y), 0), last_y)
            still_x, still_y = min(max(int(x + plane_x), 0), last_x), min(max(int(y + plane_y), 0), last_y)
            origins[SHIFT_X, r, c], origins[SHIFT_Y, r, c] = shift_x, shift_y
            origins[SEEN, r, c] = (unusable[min(y, last_y), min(x, last_x)] | unusable[still_y, still_x]) == 0
            origins[ON_MOVER, r, c] = movers[from_y, from_x] > 0
