"""The simulated clips that windows are cut from. They are filmed once, and kept compressed."""

from __future__ import annotations

import pickle
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from moving_bg_ros import Calibration
from moving_bg_ros.core.arrays import Image, Mask

from ..files import write_whole
from ..simulator.chance import Chance
from ..simulator.depth_camera import carried_by
from ..simulator.filming import LabelledFrame, film
from ..simulator.random_shoots import ANYTHING, Brief, random_shoot

FIRST_SEED = 100_000  # The judge's clips lie below.
FRAMES = 12
WIDE, NEAR = (512, 320), (416, 256)  # Near things are large enough in the smaller frame.
SHARP = 0.55  # of the clips; half as many from a robot, which works in any light
# Each kind of scene, and how often it is drawn.
BRIEFS = {
    Brief("drone", "country", "person", (22, 110), "harsh", filling="groups"): 7,
    Brief("drone", "country", "person", (8, 90), filling="groups"): 5,
    Brief("drone", "country", "person", (8, 26)): 4,
    Brief("drone", "country", "athlete", (20, 110), "sunny"): 2,
    Brief("drone", "country", subject_px=(8, 90)): 3,
    Brief("drone", "street", "rider", (20, 100), "harsh"): 3,
    Brief("drone", "street", "vehicle", (18, 90), "harsh", filling="jam"): 5,
    Brief("drone", "street", "vehicle", (14, 90)): 5,
    Brief("drone", "street", "vehicle", (14, 70), "night"): 6,
    Brief("drone", "street", "vehicle", (6, 24), filling="town"): 5,
    Brief("drone", event="held"): 3,
    Brief("drone", "water"): 4,
    Brief("drone", "water", "bird", (12, 70)): 2,
    Brief("drone", "water", "athlete", (7, 50)): 1,
    Brief("mast", event="distant", weather="windy"): 3,
    Brief("hand", event="distant"): 2,
    Brief("mast"): 3,
    Brief("mast", event="hovering"): 2,
    Brief("drone", "country", "slab", (3, 24)): 4,
    Brief("drone", "country", subject_px=(10, 70), filling="blank"): 2,
    Brief("robot"): 5,
    Brief("robot", "corridor"): 6,
    Brief("robot", "street", event="walkers"): 3,
    Brief("robot", "street", weather="harsh", event="walkers"): 3,
    Brief("car"): 6,
    Brief("car", event="oncoming"): 2,
    Brief("car", event="head_on"): 1,
    Brief("hand"): 9,
    Brief("hand", "country", filling="rocks"): 2,
    Brief("hand", "water"): 3,
    Brief("roaming"): 4,
    Brief("roaming", foreground=True): 3,
    Brief(event="head_on"): 2,
    Brief(event="fast"): 2,
    Brief(event="large"): 2,
    Brief(fixture="dirt"): 2,
    Brief(fixture="text"): 2,
    ANYTHING: 3,
}
# Every fourth clip is of the kinds that need practice.
HARD_BRIEFS = {
    Brief("drone", "country", "person", (45, 140), "harsh", filling="groups"): 9,
    Brief("drone", "country", "person", (30, 120), "harsh"): 4,
    Brief("drone", "street", "vehicle", (35, 110), "night"): 5,
    Brief("drone", "street", "vehicle", (35, 110), filling="jam"): 3,
    Brief("drone", "street", "vehicle", (7, 24), "sunny", filling="town"): 3,
    Brief("drone", "water", "boat", (40, 150)): 3,
    Brief("drone", "water", "bird", (20, 80), "windy", foreground=True): 2,
    Brief("mast", event="distant", weather="windy"): 4,
    Brief("mast", event="distant", weather="hazy"): 4,
    Brief("mast", "street", event="distant"): 2,
    Brief("hand", "country", "animal"): 2,
    Brief("hand", "country", "athlete"): 2,
    Brief("hand", "street", "vehicle"): 1,
    Brief("hand", "water"): 2,
    Brief("roaming"): 2,
    Brief("hand", event="hovering"): 2,
    Brief("robot", "street", weather="harsh", event="walkers"): 3,
    Brief("car"): 2,
}
SLOW = 0.45  # of those run in slow motion, and for half as long again
DEEP_SHADOWS = 0.5  # of those by day
STARVED = 0.35  # of those are soft, and compressed hard
BODY = np.dtype(
    [
        ("box", np.float32, 4),  # the edges of what shows
        ("area", np.float32),
        ("middle", np.float32, 2),
        *((name, np.bool_) for name in ("is_mover", "is_unsure", "is_moving")),
    ]
)


class Still(NamedTuple):
    """One frame."""

    image: Image
    ids: np.ndarray  # each pixel's row in `bodies`; 0 where there is none
    flakes: Mask
    depth: np.ndarray | None  # as a depth camera gives it
    bodies: np.ndarray
    pose: np.ndarray


class Clip(NamedTuple):
    brief: Brief
    fps: float
    calibration: Calibration | None
    stills: list[Still]


def filmed(seed: int, seconds: float = 0.0) -> Clip:
    """Of FRAMES frames, unless its length is given."""
    chance = Chance(f"footage {seed}")
    is_hard = seed % 4 == 3
    briefs = HARD_BRIEFS if is_hard else BRIEFS
    (brief,) = chance.choices(list(briefs), list(briefs.values()))
    near = brief.rig in ("hand", "robot", "roaming", "car") or brief.event in ("fast", "large", "head_on")
    fps = chance.choice((10, 10, 12, 15, 24, 30) if near else (10, 10, 10, 10, 12, 15, chance.choice((5, 7, 30))))
    pace = chance.scale(0.08, 0.5) if is_hard and chance.happens(SLOW) else 1.0
    frames = round(seconds * fps) or (FRAMES if pace == 1 else 3 * FRAMES // 2)
    size = NEAR if near or (is_hard and brief.event in ("distant", "hovering")) else WIDE
    shoot = replace(random_shoot(FIRST_SEED + seed, size, pace * frames / fps, brief), pace=pace)
    if chance.happens(SHARP / 2 if shoot.rig == "robot" else SHARP):
        shoot.sensor = shoot.sensor.sharpened(chance)
    if is_hard and not shoot.sensor.bloom and chance.happens(DEEP_SHADOWS):
        shoot.sensor = replace(shoot.sensor, gain=chance.uniform(1.2, 1.5), veil=chance.uniform(-55, -20))
    if is_hard and chance.happens(STARVED):
        shoot.sensor = replace(
            shoot.sensor, quantiser=chance.randint(23, 33), blur_px=chance.uniform(0.4, 1.1), snow=False
        )
    depth_camera = carried_by(shoot.rig, chance)
    stills = [as_still(each, depth_camera.measure(each) if depth_camera else None) for each in film(shoot, frames, fps)]
    return Clip(brief, fps, shoot.camera.calibration(), stills)


def as_still(frame: LabelledFrame, depth: np.ndarray | None = None) -> Still:
    things = np.r_[0, np.flatnonzero(frame.is_body)]
    bodies, extents = np.zeros(len(things), BODY), frame.extents()[things]
    bodies["box"][1:], bodies["area"][1:], bodies["middle"] = extents[1:, :4], extents[1:, 4], frame.middles[things]
    for name in "is_mover", "is_unsure", "is_moving":
        bodies[name] = getattr(frame, name)[things]
    rows = (np.cumsum(frame.is_body) * frame.is_body).astype(np.uint16)
    flakes = cv2.convertScaleAbs(frame.flakes, alpha=255)
    return Still(frame.image, rows.take(frame.fine_ids[::2, ::2]), flakes, depth, bodies, frame.pose)


def stored(seed: int, folder: Path, seconds: float = 0.0) -> Clip:
    """From `folder`, into which it is filmed if it is not there yet."""
    path = folder / f"{seed:07}.pickle"
    if not path.exists():
        clip, quality = filmed(seed, seconds), Chance(seed).choice((80, 90, 95, 98, 98, 98))
        stills = [
            each._replace(
                image=cv2.imencode(".jpg", each.image, (cv2.IMWRITE_JPEG_QUALITY, quality))[1],
                ids=cv2.imencode(".png", each.ids)[1],
                flakes=cv2.imencode(".png", each.flakes)[1],
            )
            for each in clip.stills
        ]
        write_whole(path, pickle.dumps(clip._replace(stills=stills)))
    clip = pickle.loads(path.read_bytes())
    stills = [
        Still(*(cv2.imdecode(part, cv2.IMREAD_UNCHANGED) for part in each[:3]), *each[3:]) for each in clip.stills
    ]
    return clip._replace(stills=stills)
