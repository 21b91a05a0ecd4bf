"""The colour of what the rays met: patterns, sun and shadow, lamps, gloss and haze."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from moving_bg_ros.core.arrays import Floats
from moving_bg_ros.core.compiled import inline, kernel

from .raycast import FACES, SKY, Hits, View
from .textures import sample
from .world import Posed

Triple = tuple[float, float, float]


class Light(NamedTuple):
    """The light of one moment. Strengths are linear, and colours as displayed."""

    t: float
    towards_sun: Triple
    sun: Triple
    ambient: Triple
    horizon: Triple
    zenith: Triple
    clouds: float  # their contrast in the sky
    cloud_drift: float  # of their pattern, a second
    cloud_shadow: float  # its depth on the ground
    cloud_m: float
    haze_m: float
    night: float  # how brightly lamps glow
    sun_view: View
    sun_depth: Floats
    lamps: Floats  # what lamps shed on the ground, as a map ...
    lamps_corner: tuple[float, float]  # ... which starts here
    lamps_cell_m: float


@inline
def _dot(a: Triple, b: Triple) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@inline
def _along(start: Triple, way: Triple, length: float) -> Triple:
    return start[0] + way[0] * length, start[1] + way[1] * length, start[2] + way[2] * length


@inline
def _unit(a: Triple) -> Triple:
    return _along((0.0, 0.0, 0.0), a, 1 / math.sqrt(_dot(a, a)))


@inline
def _turned(m: np.ndarray, a: Triple) -> Triple:
    x, y, z = a
    return (
        m[0, 0] * x + m[0, 1] * y + m[0, 2] * z,
        m[1, 0] * x + m[1, 1] * y + m[1, 2] * z,
        m[2, 0] * x + m[2, 1] * y + m[2, 2] * z,
    )


@inline
def _seen_from(m: np.ndarray, origin: np.ndarray, point: Triple) -> Triple:
    x, y, z = point[0] - origin[0], point[1] - origin[1], point[2] - origin[2]
    return (
        m[0, 0] * x + m[1, 0] * y + m[2, 0] * z,
        m[0, 1] * x + m[1, 1] * y + m[2, 1] * z,
        m[0, 2] * x + m[1, 2] * y + m[2, 2] * z,
    )


@inline
def _mixed(a: Triple, b: Triple, share: float) -> Triple:
    return a[0] + (b[0] - a[0]) * share, a[1] + (b[1] - a[1]) * share, a[2] + (b[2] - a[2]) * share


@inline
def _sunlit(eye: np.ndarray, turn: np.ndarray, last_u: float, depth: Floats, point: Triple, normal: Triple) -> float:
    side = len(depth)
    texel_m = 2 * last_u * _seen_from(turn, eye, point)[2] / side
    x, y, z = _seen_from(turn, eye, _along(point, normal, 1.5 * texel_m))
    x, y = (x / (z * last_u) + 1) * (side - 1) / 2, (y / (z * last_u) + 1) * (side - 1) / 2
    if not (0 <= x < side - 1 and 0 <= y < side - 1):
        return 1.0
    c, r, z = int(x), int(y), z - texel_m
    upper = (depth[r, c] > z) * (1 + c - x) + (depth[r, c + 1] > z) * (x - c)
    lower = (depth[r + 1, c] > z) * (1 + c - x) + (depth[r + 1, c + 1] > z) * (x - c)
    return upper + (lower - upper) * (y - r)


@inline
def _lamplight(lamps: Floats, x: float, y: float) -> Triple:
    x, y = min(max(x, 0.0), len(lamps) - 1.001), min(max(y, 0.0), len(lamps) - 1.001)
    shed = (0.0, 0.0, 0.0)
    for corner in range(4):
        r, c = int(y) + corner // 2, int(x) + corner % 2
        shed = _along(shed, (lamps[r, c, 0], lamps[r, c, 1], lamps[r, c, 2]), (1 - abs(x - c)) * (1 - abs(y - r)))
    return shed


@kernel
def shade(view: View, hits: Hits, posed: Posed, light: Light, patterns: Floats, pixel_angle: float) -> Floats:
    """An image of half the rays' size each way. Each face that shows in a pixel is shaded once."""
    depth, faces, us, vs, turn = hits.depth, hits.face, view.u, view.v, view.world_from_eye
    solids, middles, all_axes, halves = posed
    sun_eye, sun_turn, sun_u = light.sun_view.eye, light.sun_view.world_from_eye, light.sun_view.u[0, -1]
    sun_depth, lamps, eye = light.sun_depth, light.lamps, (view.eye[0], view.eye[1], view.eye[2])
    image = np.zeros((len(faces) // 2, faces.shape[1] // 2, 3), np.float32)
    for row in range(len(image)):
        for column in range(image.shape[1]):
            done = 0
            for first in range(4):
                if done >> first & 1:
                    continue
                face, count, u, v, z = faces[2 * row + first // 2, 2 * column + first % 2], 0, 0.0, 0.0, 0.0
                for other in range(first, 4):
                    r, c = 2 * row + other // 2, 2 * column + other % 2
                    if faces[r, c] == face:
                        done, count, u, v, z = (
                            done | 1 << other,
                            count + 1,
                            u + us[r, c],
                            v + vs[r, c],
                            z + 1 / depth[r, c],
                        )
                ray = _turned(turn, (u / count, v / count, 1.0))
                way = _unit(ray)
                if face == SKY:
                    up = abs(way[2])
                    x, y = 0.15 * way[0] / (up + 0.2), 0.15 * way[1] / (up + 0.2)
                    cloud = sample(patterns, 2, x + light.cloud_drift * light.t, y, pixel_angle)
                    if light.cloud_drift:  # Such clouds have edges.
                        cloud += min(
                            max(
                                4 * sample(patterns, 5, 6 * x + 6 * light.cloud_drift * light.t, 6 * y, 0.004) - 1, 0.0
                            ),
                            1.5,
                        )
                    colour = _along(
                        _mixed(light.horizon, light.zenith, math.sqrt(up)), light.horizon, light.clouds * cloud
                    )
                else:
                    index, side, z = face // FACES, face % FACES, count / z
                    material, axes, point = solids[index].material, all_axes[index], _along(eye, ray, z)
                    local = _seen_from(axes, middles[index], point)
                    if side == 3:
                        a, b, d = halves[index, 0], halves[index, 1], halves[index, 2]
                        outward = local[0] / (a * a), local[1] / (b * b), local[2] / (d * d)
                        side = (
                            2
                            if abs(outward[2]) > max(abs(outward[0]), abs(outward[1]))
                            else int(abs(outward[1]) > abs(outward[0]))
                        )
                    else:
                        outward = local[0] * (side == 0), local[1] * (side == 1), local[2] * (side == 2)
                    normal = _unit(_turned(axes, outward))
                    facing = abs(_dot(normal, way))
                    footprint = z * pixel_angle / (facing + 0.01) ** 0.5
                    s, t, slid = (
                        local[1] if side == 0 else local[0],
                        local[1] if side == 2 else local[2],
                        material.ripple_m_s * light.t,
                    )
                    colour = _albedo(patterns, material, s, t, slid, footprint, index)

                    direct = max(_dot(normal, light.towards_sun), 0.0)
                    if direct:
                        direct *= _sunlit(sun_eye, sun_turn, sun_u, sun_depth, point, normal)
                    if light.cloud_shadow:
                        cloud = sample(
                            patterns, 17, point[0] / light.cloud_m + 0.02 * light.t, point[1] / light.cloud_m, 0.03
                        )
                        direct *= 1 - light.cloud_shadow * (0.5 + 0.5 * cloud)
                    shed = _along(_along((0.0, 0.0, 0.0), light.ambient, 0.7 + 0.3 * normal[2]), light.sun, direct)
                    if light.night:
                        x, y = point[0] - light.lamps_corner[0], point[1] - light.lamps_corner[1]
                        shed = _along(
                            shed,
                            _lamplight(lamps, x / light.lamps_cell_m, y / light.lamps_cell_m),
                            0.6 + 0.4 * normal[2],
                        )
                        shed = _along(shed, (1.0, 1.0, 1.0), material.glow * light.night)
                    colour = (
                        colour[0] * math.sqrt(shed[0]),
                        colour[1] * math.sqrt(shed[1]),
                        colour[2] * math.sqrt(shed[2]),
                    )
                    if material.gloss:
                        mirrored = _along(way, normal, 2 * facing)
                        x, y = (
                            mirrored[0] + 0.5 * mirrored[2] + 0.03 * point[0],
                            mirrored[1] - 0.7 * mirrored[2] + 0.03 * point[2],
                        )
                        around = 0.55 + 0.55 * sample(
                            patterns, 16 + index % 8, 0.3 * x, 0.3 * y, 0.01 + 0.1 * footprint
                        )
                        around += 3 * light.sun[1] * max(_dot(mirrored, light.towards_sun), 0.0) ** 32
                        colour = _mixed(
                            colour, _along((0.0, 0.0, 0.0), light.horizon, around), material.gloss * (1 - 0.6 * facing)
                        )
                    colour = _mixed(colour, light.horizon, z / (z + light.haze_m))
                for channel in range(3):
                    image[row, column, channel] += colour[channel] * count / 4
    return image


@inline
def _albedo(
    patterns: Floats, material: np.record, s: float, t: float, slid: float, footprint: float, salt: int
) -> Triple:
    one = material.colour[0] + 0.0, material.colour[1] + 0.0, material.colour[2] + 0.0
    other = material.other_colour[0] + 0.0, material.other_colour[1] + 0.0, material.other_colour[2] + 0.0
    if not material.grain_strength:
        return one
    scale = 1 / material.tile_m
    pattern = sample(patterns, material.pattern, (s + slid) * scale + 0.37 * salt, t * scale, footprint * scale)
    scale = 1 / material.grain_tile_m
    grain = sample(patterns, material.grain, (s - 0.4 * slid) * scale, (t + 0.8 * slid) * scale, footprint * scale)
    return _along((0.0, 0.0, 0.0), _mixed(one, other, 0.5 + 0.5 * pattern), 1 + material.grain_strength * grain)
