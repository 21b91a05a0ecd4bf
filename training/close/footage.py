"""The simulated clips that windows are cut from. They are filmed once, and kept compressed."""

from __future__ import annotations

import pickle
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from moving_bg_ros import Calibration
from moving_bg_ros.arrays import Image, Mask

from ..files import write_whole
from ..simulator.chance import Chance
from ..simulator.filming import LabelledFrame, film
from ..simulator.random_shoots import ANYTHING, Brief, random_shoot

FIRST_SEED = 100_000  # The judge's clips lie below.
FRAMES = 12
WIDE, NEAR = (512, 320), (416, 256)  # Near things are large enough in the smaller frame.
SHARP = 0.55  # of the clips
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
    Brief("drone", event="held"): 2,
    Brief("drone", "water"): 4,
    Brief("drone", "water", "bird", (12, 70)): 2,
    Brief("drone", "water", "athlete", (7, 50)): 1,
    Brief("mast", event="distant", weather="windy"): 3,
    Brief("hand", event="distant"): 2,
    Brief("mast"): 3,
    Brief("robot"): 7,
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
    (brief,) = chance.choices(list(BRIEFS), list(BRIEFS.values()))
    near = brief.rig in ("hand", "robot", "roaming", "car") or brief.event in ("fast", "large", "head_on")
    fps = chance.choice((10, 10, 12, 15, 24, 30) if near else (10, 10, 10, 10, 12, 15, chance.choice((5, 7, 30))))
    frames = round(seconds * fps) or FRAMES
    shoot = random_shoot(FIRST_SEED + seed, NEAR if near else WIDE, frames / fps, brief)
    if chance.happens(SHARP):
        shoot.sensor = shoot.sensor.sharpened(chance)
    return Clip(brief, fps, shoot.camera.calibration(), [as_still(each) for each in film(shoot, frames, fps)])


def as_still(frame: LabelledFrame) -> Still:
    things = np.r_[0, np.flatnonzero(frame.is_body)]
    bodies, extents = np.zeros(len(things), BODY), frame.extents()[things]
    bodies["box"][1:], bodies["area"][1:], bodies["middle"] = extents[1:, :4], extents[1:, 4], frame.middles[things]
    for name in "is_mover", "is_unsure", "is_moving":
        bodies[name] = getattr(frame, name)[things]
    rows = (np.cumsum(frame.is_body) * frame.is_body).astype(np.uint16)
    flakes = cv2.convertScaleAbs(frame.flakes, alpha=255)
    return Still(frame.image, rows.take(frame.fine_ids[::2, ::2]), flakes, bodies, frame.pose)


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
