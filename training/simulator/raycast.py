"""Which solid each ray meets first."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from moving_bg_ros.core.arrays import Floats, Single
from moving_bg_ros.core.compiled import inline, kernel

from .world import Posed

NEAREST_M = 0.05
SKY = -1
FACES = 4  # a box's three axes, and the ellipsoid


class View(NamedTuple):
    """Rays through (u, v, 1) in the optical frame. u grows along rows, and v down columns."""

    eye: np.ndarray
    world_from_eye: np.ndarray  # 3 x 3
    u: Floats
    v: Floats


class Hits(NamedTuple):
    depth: Floats
    face: np.ndarray  # FACES times the solid's index, plus its face; or SKY


def cast(view: View, posed: Posed, chosen: np.ndarray, onto: Hits | None = None) -> Hits:
    """Cast the rays at the `chosen` solids."""
    hits = onto or Hits(np.full(view.u.shape, np.inf, np.float32), np.full(view.u.shape, SKY, np.int32))
    rough_u, rough_v = view.u[:: len(view.u) // 4 or 1], view.v[:, :: view.v.shape[1] // 4 or 1]
    bounds = rough_u.max(axis=0), rough_u.min(axis=0), rough_v.max(axis=1), rough_v.min(axis=1)
    _cast(view, posed, chosen, *bounds, hits)
    return hits


@inline
def _outline(corners: np.ndarray) -> tuple[float, float, float, float]:
    """The range of u and v of a box's corners (8 x 3), with its edges cut at the near plane."""
    left, right, top, bottom = math.inf, -math.inf, math.inf, -math.inf
    for one in range(8):
        for bit in (0, 1, 2, 4):
            near, far = corners[one, 2], corners[one ^ bit, 2]
            if near > NEAREST_M and (bit == 0 or far <= NEAREST_M):
                share = (near - NEAREST_M) / (near - far) if bit else 0.0
                z = near + share * (far - near)
                u = (corners[one, 0] + share * (corners[one ^ bit, 0] - corners[one, 0])) / z
                v = (corners[one, 1] + share * (corners[one ^ bit, 1] - corners[one, 1])) / z
                left, right, top, bottom = min(left, u), max(right, u), min(top, v), max(bottom, v)
    return left, right, top, bottom


@inline
def _slab(origin: Single, direction: Single) -> tuple[Single, Single]:
    inverse = np.float32(1) / direction
    return -origin * inverse - abs(inverse), -origin * inverse + abs(inverse)


@inline
def _larger(a: Single, b: Single) -> Single:
    return a if a > b else b


@kernel
def _cast(
    view: View, posed: Posed, chosen: np.ndarray, most_u: Floats, least_u: Floats, most_v: Floats, least_v: Floats,
    hits: Hits,
) -> None:  # fmt: skip
    corners, edges, middle = np.empty((8, 3)), np.empty((3, 3)), np.empty(3)
    unit_from_eye, origin = np.empty((3, 3), np.float32), np.empty(3, np.float32)
    for index in chosen:
        solid, axes, half = posed.solids[index], posed.axes[index], posed.halves[index]
        if half[0] == 0:
            continue
        middle[:], edges[:], origin[:] = 0, 0, 0
        for i in range(3):
            for k in range(3):
                away = posed.middles[index, k] - view.eye[k]
                middle[i] += view.world_from_eye[k, i] * away
                origin[i] -= axes[k, i] * away / half[i]
                for j in range(3):
                    edges[i, j] += axes[k, i] * view.world_from_eye[k, j]
        for j in range(3):
            for corner in range(8):
                corners[corner, j] = middle[j]
                for i in range(3):
                    corners[corner, j] += edges[i, j] * half[i] * (2 * (corner >> i & 1) - 1)
            for i in range(3):
                unit_from_eye[i, j] = edges[i, j] / half[i]
        left, right, top, bottom = _outline(corners)
        if right < least_u[0] or left > most_u[-1] or bottom < least_v[0] or top > most_v[-1]:
            continue
        first, end = max(int(np.searchsorted(most_u, left)) - 2, 0), int(np.searchsorted(least_u, right)) + 2
        end = first + (end - first + 15) // 16 * 16  # whole vectors
        for y in range(
            max(int(np.searchsorted(most_v, top)) - 2, 0), min(int(np.searchsorted(least_v, bottom)) + 2, len(most_v))
        ):
            rays, seen = (
                (view.u[y, first:end], view.v[y, first:end]),
                (hits.depth[y, first:end], hits.face[y, first:end]),
            )
            _cast_row(*rays, unit_from_eye, origin, half, solid, np.int32(index * FACES), *seen)


@inline
def _cast_row(
    u: Floats, v: Floats, m: Floats, origin: Floats, half: Floats, solid: np.record, first_face: np.int32,
    depth: Floats, face: np.ndarray,
) -> None:  # fmt: skip
    """In the frame in which the solid's box runs from -1 to 1."""
    ox, oy, oz, radius = origin[0], origin[1], origin[2], solid.roundness
    m00, m01, m02, m10, m11, m12, m20, m21, m22 = (
        m[0, 0],
        m[0, 1],
        m[0, 2],
        m[1, 0],
        m[1, 1],
        m[1, 2],
        m[2, 0],
        m[2, 1],
        m[2, 2],
    )
    holes, cells_x, cells_y, cells_z = (
        np.int32(solid.holes * 1024),
        half[0] / solid.hole_m,
        half[1] / solid.hole_m,
        half[2] / solid.hole_m,
    )
    for x in range(len(u)):
        dx, dy, dz = m00 * u[x] + m01 * v[x] + m02, m10 * u[x] + m11 * v[x] + m12, m20 * u[x] + m21 * v[x] + m22
        (in_x, out_x), (in_y, out_y), (in_z, out_z) = _slab(ox, dx), _slab(oy, dy), _slab(oz, dz)
        inverse = np.float32(1) / (dx * dx + dy * dy + dz * dz)
        closest = -(ox * dx + oy * dy + oz * dz) * inverse
        px, py, pz = ox + closest * dx, oy + closest * dy, oz + closest * dz
        room = radius * radius - px * px - py * py - pz * pz
        chord = np.sqrt(_larger(room, np.float32(0)) * inverse)
        enter = _larger(_larger(in_x, in_y), _larger(in_z, closest - chord))
        leave = -_larger(_larger(-out_x, -out_y), _larger(-out_z, -closest - chord))
        met = (room > 0) & (enter <= leave) & (enter > np.float32(NEAREST_M)) & (enter < depth[x])
        if holes > 0:
            a = np.int32((ox + enter * dx) * cells_x + np.float32(999.3))
            b = np.int32((oy + enter * dy) * cells_y + np.float32(999.3))
            c = np.int32((oz + enter * dz) * cells_z + np.float32(999.3))
            mixed = np.int32(np.int32(a * 7385609) ^ np.int32(b * 19349663) ^ np.int32(c * 83492791))
            met &= np.int32(mixed * 1274126177) >> 20 & 1023 >= holes
        side = (
            np.int32(0)
            if enter == in_x
            else np.int32(1)
            if enter == in_y
            else np.int32(2)
            if enter == in_z
            else np.int32(3)
        )
        face[x] = np.int32(first_face + side) if met else face[x]
        depth[x] = enter if met else depth[x]
