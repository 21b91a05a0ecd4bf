"""The shifts that a static point could have made.

They lie on a stretch of the point's epipolar line, round the shift of the ground there. Positions on that line are
in pixels from the ground's shift, and grow towards nearer things. The ground's *travel* is the part of its shift
that the camera's turn does not explain.
"""

from __future__ import annotations

import math

import numpy as np

from ...arrays import Flags, Floats
from ..camera.egomotion import Egomotion, travel_direction, turn_shift
from ..camera.registration import CameraMotion
from ..compiled import inline, kernel
from ..compiled.numerics import quantile
from ..compiled.patch import SIDE, Patch, larger, root
from ..compiled.planes import blend, clamp, load, load_pair, store, store_pair
from .cells import GROUND_X, NEAR_MOVER, PROOF, SHIFT_X, STATIC_X
from .lens import RAY_X, X_BY_X, Y_BY_X, Lens
from .matching import across_edges, tensor_at

# How far a static point may outrun open ground, or lag behind it, in units of the ground's travel.
ALWAYS_TALL = 0.25  # the top of something that reaches up a fifth of the way to the camera
TALLEST = 0.8  # a corner that is faster than this is on a mover
DEEPEST = 0.031
# Taller things are believed in when this share of the corners shows them, spread this widely beside all corners.
TALL_SHARE, TALL_SPREAD = 0.035, 0.5
TALL_MARGIN = 1.3
TALL_MEMORY_S = 1.0
# Where many corners stand off the homography, things may stand this many times as far off.
RELIEF_TIMES = 3.0
RELIEF_QUANTILE = 0.7
RELIEF_NOISE_PX = 0.3

# A scene is 3D when this share of its corners is off the plane but on its epipolar line, and the camera goes ahead.
FLAT_SHARE, DEEP_SHARE = 0.15, 0.35
DEPTH_MEMORY_S = 0.5
NEAREST_TIMES = 9.0  # the nearness of the scene's usual corner
ROAD_MARGIN = 0.66  # of the road's nearness, to allow for its slope
BESIDE_MOVER = 0.33  # of the ground's travel, either way

# The error to expect in a shift.
ERROR_OF_SWEEP = 0.011  # of the ground's whole shift
ERROR_OF_TRAVEL = 0.028  # of the point's travel, in a 3D scene


class Parallax:
    def __init__(self) -> None:
        self.depth = 0.0
        self._egomotion = Egomotion()
        self._frames = 0
        self._off_plane_share = self._tall = self._nearest = self._road = 0.0

    def observe(self, camera: CameraMotion, lens: Lens, step_s: float) -> None:
        """Learn from the corners how the camera travels, and through what kind of scene."""
        rays = lens.rays(camera.corners)
        along, across, dx, dy = self._egomotion.fit(
            rays, (lens.rays(camera.matches) - rays) * lens.focal, camera.weights
        )
        reach, ahead = np.hypot(dx, dy) + 0.05, float(self._egomotion.heading[2])
        errors, free = camera.errors_px, camera.weights == 1

        self._frames += 1
        raised = (errors > RELIEF_NOISE_PX) & (across < 0.3 * errors) & (along > 0)
        rate = min(max(1 / self._frames, step_s / DEPTH_MEMORY_S), 1.0)
        self._off_plane_share += rate * (
            np.count_nonzero(raised) / max(len(errors), 1) * ahead**2 - self._off_plane_share
        )
        self.depth = min(max((self._off_plane_share - FLAT_SHARE) / (DEEP_SHARE - FLAT_SHARE), 0.0), 1.0)

        self._nearest = RELIEF_TIMES * max(quantile(((errors - RELIEF_NOISE_PX) / reach)[free], RELIEF_QUANTILE), 0.0)
        self._observe_heights(camera, along, raised, step_s)
        if self.depth:
            nearness, below = along / reach, dy * ahead
            self._nearest += self.depth * NEAREST_TIMES * max(quantile(nearness, RELIEF_QUANTILE), 0.0)
            # A road's nearness grows in proportion to how far below the heading it is seen.
            on_road = free & (below > 0.05) & (below > 0.5 * np.abs(dx)) & (across < 0.5)
            road = quantile(nearness[on_road] / below[on_road], 0.5) if np.count_nonzero(on_road) > 5 else 0.0
            self._road = (self._road + road) / 2

    def _observe_heights(self, camera: CameraMotion, along: Floats, raised: Flags, step_s: float) -> None:
        """Corners all over the frame that outrun the ground along its own way are on tall things."""
        errors = camera.errors_px
        ground = along - errors
        tall = raised & (errors < TALLEST * ground) & (along > quantile(along, 0.5))
        self._tall *= math.exp(-step_s / TALL_MEMORY_S)
        many = np.count_nonzero(tall) > TALL_SHARE * len(tall)
        if many and _narrowest_spread(camera.corners[tall]) > TALL_SPREAD * _narrowest_spread(camera.corners):
            self._tall = max(self._tall, TALL_MARGIN * quantile(errors[tall] / ground[tall], 0.8))

    def explain(self, flow: Floats, lens: Lens, shape: tuple[int, int], cells: Floats, error_px: Floats) -> None:
        """Write each cell's static shift, its distance from any (as PROOF, in pixels), and the error to expect."""
        scene = self.depth, max(self._tall, ALWAYS_TALL), self._nearest, ROAD_MARGIN * self._road
        _explain(flow, lens.planes, self._egomotion.heading, self._egomotion.turn, *scene, *shape, cells, error_px)


def _narrowest_spread(points: Floats) -> float:
    """Small for traffic, which keeps to a road, and large for buildings."""
    return float(points.std(axis=0).min())


@inline
def _in_pixels(lens: Floats, c: int, r: int, shift: tuple[Patch, Patch]) -> tuple[Patch, Patch]:
    (x_by_x, x_by_y), (y_by_x, y_by_y) = load_pair(lens, X_BY_X, c, r), load_pair(lens, Y_BY_X, c, r)
    return x_by_x * shift[0] + x_by_y * shift[1], y_by_x * shift[0] + y_by_y * shift[1]


@inline
def _best_on_line(xx: Patch, xy: Patch, yy: Patch, dx: Patch, dy: Patch, x: Patch, y: Patch) -> Patch:
    """Where along (dx, dy) a patch matches most as it does at (x, y). An edge slides along itself at no cost."""
    ridge = 0.05 * (xx + yy) + 0.01
    stiff_x, stiff_y = (xx + ridge) * dx + xy * dy, xy * dx + (yy + ridge) * dy
    return (stiff_x * x + stiff_y * y) / (stiff_x * dx + stiff_y * dy)


@kernel
def _explain(
    flow: Floats, lens: Floats, heading: Floats, turn: Floats, depth: float, tall: float, nearest: float, road: float,
    rows: int, columns: int, cells: Floats, error_px: Floats,
) -> None:  # fmt: skip
    for r in range(0, rows, SIDE):
        for c in range(0, columns, SIDE):
            x, y = load_pair(lens, RAY_X, c, r)
            turn_x, turn_y = _in_pixels(lens, c, r, turn_shift(turn, x, y))
            direction = travel_direction(heading, x, y)
            dx, dy = _in_pixels(lens, c, r, direction)
            reach = root(dx * dx + dy * dy) + 1e-6  # pixels for each unit of nearness
            dx, dy = dx / reach, dy / reach
            (ground_x, ground_y), (shift_x, shift_y) = load_pair(cells, GROUND_X, c, r), load_pair(cells, SHIFT_X, c, r)
            # In a street the mesh is no better than the line itself, and far worse where it has to guess.
            aside = depth * ((ground_x - turn_x) * dy - (ground_y - turn_y) * dx)
            ground_x, ground_y = ground_x - aside * dy, ground_y + aside * dx
            infinity = (turn_x - ground_x) * dx + (turn_y - ground_y) * dy
            travel = larger(0 - infinity, 0)

            # Things stand on the ground, so little lies beyond it. In a street, all lies this side of the road.
            far = blend(-DEEPEST * travel, infinity + road * larger(direction[1] * heading[2], 0) * reach, depth)
            base = larger(larger(far, infinity), 0)
            (xx, xy, yy), off_x, off_y = tensor_at(flow, c, r), shift_x - ground_x, shift_y - ground_y
            along = _best_on_line(xx, xy, yy, dx, dy, off_x, off_y)
            along = clamp(along, far, base + tall * travel + nearest * reach)
            unexplained = across_edges(xx, xy, yy, off_x - along * dx, off_y - along * dy)
            store(cells, PROOF, c, r, root(unexplained / (xx + yy + 0.1)))
            sweep = root(ground_x * ground_x + ground_y * ground_y)
            store(error_px, 0, c, r, ERROR_OF_SWEEP * sweep + ERROR_OF_TRAVEL * depth * larger(along - infinity, 0))

            # Beside a known mover in a street, what stands out from the ground is more likely its body than a pole.
            held = clamp(along, -BESIDE_MOVER * travel, base + BESIDE_MOVER * (base - infinity))
            along = blend(along, held, depth * load(cells, NEAR_MOVER, c, r))
            store_pair(cells, STATIC_X, c, r, ground_x + along * dx, ground_y + along * dy)
