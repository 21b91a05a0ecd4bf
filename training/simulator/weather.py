"""The light that a world is filmed in: sunny, harsh (dark, sharp shadows), cloudy, windy, hazy, overcast or night."""

from __future__ import annotations

import math

import cv2
import numpy as np

from .camera import looking
from .chance import Chance
from .raycast import Hits, View, cast
from .shading import Light, Triple
from .world import Posed, Stage, Thing

SHADOW_SIDE, LAMPS_SIDE = 640, 192
SUN_DISTANCE = 12.0  # times the lit area's radius


def _tinted(strength: float, warmth: float) -> Triple:
    return strength * (1 - warmth), strength, strength * (1 + warmth)


class Weather:
    """Shadows and lamps cover `radius_m` round `middle`."""

    def __init__(self, chance: Chance, kind: str, middle: np.ndarray, radius_m: float) -> None:
        cloudy, harsh, windy = kind == "cloudy", kind == "harsh", kind in ("windy", "hazy")
        haze = chance.scale(0.15, 2) if kind == "hazy" else 0.0
        kind, radius_m = "sunny" if cloudy or harsh or windy else kind, 0.65 * radius_m if harsh else radius_m
        height, bearing = (chance.scale(0.22, 1.3) if kind == "sunny" else chance.uniform(0.8, 1.5)), chance.angle()
        sun = math.cos(height) * math.cos(bearing), math.cos(height) * math.sin(bearing), math.sin(height)
        direct = {"sunny": chance.uniform(0.6, 1) / sun[2] ** 0.6, "overcast": chance.uniform(0.1, 0.5), "night": 0.02}[
            kind
        ]
        ambient = {"sunny": chance.scale(0.06, 0.4), "overcast": 0.6, "night": chance.scale(0.015, 0.15)}[kind]
        ambient *= 0.6 if harsh else 1
        sky = chance.uniform(0.05, 0.25) if kind == "night" else chance.uniform(0.7, 1.3)
        eye = middle + SUN_DISTANCE * radius_m * np.array(sun)
        u, v = np.meshgrid(*[np.linspace(-1, 1, SHADOW_SIDE, dtype=np.float32) / np.float32(SUN_DISTANCE)] * 2)
        self._light = Light(
            t=0.0,
            towards_sun=sun,
            sun=_tinted(direct, chance.uniform(0, 0.2)),
            ambient=_tinted(ambient, chance.uniform(-0.35, 0.05) if kind != "overcast" else chance.within(0.1)),
            horizon=_tinted(sky, chance.uniform(-0.1, 0.04)),
            zenith=_tinted(0.8 * sky, chance.uniform(-0.35, 0)),
            clouds=chance.choice((0.0, 0.05, 0.2)),
            cloud_drift=chance.scale(1e-5, 1e-3) if windy else 0.0,
            cloud_shadow=chance.uniform(0.4, 0.9) * (chance.happens(0.08) or cloudy),
            cloud_m=radius_m * chance.uniform(2, 6),
            haze_m=radius_m * (haze or chance.scale(6, 200)),
            night=chance.scale(2, 60) * (kind == "night"),
            sun_view=View(eye, looking(eye, middle), u, v),
            sun_depth=u,
            lamps=np.zeros((LAMPS_SIDE, LAMPS_SIDE, 3), np.float32),
            lamps_corner=(float(middle[0] - radius_m), float(middle[1] - radius_m)),
            lamps_cell_m=2 * radius_m / LAMPS_SIDE,
        )
        self._beam = chance.scale(0.03, 2), chance.uniform(4, 12)  # strength, length
        self._still_shadows: Hits | None = None
        if kind == "night":
            self._place_street_lamps(chance)

    def _place_street_lamps(self, chance: Chance) -> None:
        lamps, warmth = self._light.lamps, chance.uniform(-0.2, 0.8)
        for _ in range(chance.randint(5, 50)):
            colour = chance.colour(1) if chance.happens(0.25) else _tinted(chance.scale(0.15, 1), warmth)
            cv2.circle(
                lamps, (chance.randrange(LAMPS_SIDE), chance.randrange(LAMPS_SIDE)), chance.randint(3, 14), colour, -1
            )
        lamps[:] = cv2.GaussianBlur(lamps, (0, 0), 5)

    def at(self, t: float, things: list[Thing], stage: Stage, posed: Posed) -> Light:
        view, moves = self._light.sun_view, (stage.routes.cadence + stage.routes.speed)[stage.owners] > 0
        casts = (posed.solids["half"][:, 2] > 0.02) & (stage.owners > 0) & (stage.routes.born_s[stage.owners] < -1e3)
        if self._still_shadows is None:
            self._still_shadows = cast(view, posed, np.flatnonzero(casts & ~moves))
        shadows = Hits(self._still_shadows.depth.copy(), self._still_shadows.face)
        light = self._light._replace(
            t=float(t), sun_depth=cast(view, posed, np.flatnonzero(casts & moves), shadows).depth
        )
        return (
            light._replace(lamps=light.lamps + self._headlights(things, stage.routes.state(t)))
            if light.night
            else light
        )

    def _headlights(self, things: list[Thing], states: np.ndarray) -> np.ndarray:
        beams, (strength, length), cell_m = (
            np.zeros(self._light.lamps.shape, np.uint8),
            self._beam,
            self._light.lamps_cell_m,
        )
        for thing, (x, y, _, heading, *_) in zip(things, states.T, strict=True):
            if thing.body and thing.body.headlights and thing.route.speed:
                ahead = (thing.body.size[0] + length) / 2 * np.array([math.cos(heading), math.sin(heading)])
                middle = ((x, y) + ahead - self._light.lamps_corner) / cell_m
                size = length / cell_m, 1.3 * thing.body.size[1] / cell_m
                cv2.ellipse(beams, (tuple(middle), size, math.degrees(heading)), (230, 255, 255), -1, cv2.LINE_AA)
        return cv2.GaussianBlur(beams * np.float32(strength / 255), (0, 0), min(0.8 / cell_m + 0.3, 5))
