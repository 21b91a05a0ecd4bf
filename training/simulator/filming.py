"""Films a world, and labels each frame."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import cv2
import numpy as np

from moving_bg_ros.core.arrays import Flags, Floats, Image, Integers, Mask, Matrix
from moving_bg_ros.core.compiled import kernel

from . import textures
from .camera import Camera
from .chance import Chance
from .raycast import FACES, Hits, View, cast
from .sensor import Exposure, Sensor, through_h264
from .shading import Light, shade
from .weather import Weather
from .world import BRAKING_S, Posed, Stage, World

PAUSE_S = 1.0  # A mover that stops is still a mover for this long,
GIVEN_UP_S = 1.6  # and is background from then on. Between the two, it is not judged.
SLOWEST_PX_S = 1.5  # Nor is one whose own motion shifts its image by less than this,
SLOWEST_OF_PARALLAX = 0.06  # plus this share of what the camera's does.


@dataclass
class Shoot:
    """All that a clip is made from."""

    world: World
    camera: Camera
    seed: int = 0
    weather: str = "overcast"
    sensor: Sensor = field(default_factory=Sensor)
    pace: float = 1.0  # of the world's time; under 1, everything is slower
    rig: str = ""  # what carries the camera


@dataclass(frozen=True)
class LabelledFrame:
    """A frame and its truth. The arrays from `is_mover` on have an entry for each thing in the world, by its id."""

    image: Image
    stamp: float
    pose: np.ndarray  # world_from_camera
    homography: Matrix | None  # of the ground, from the previous frame to this one, for a lens without distortion
    depth: Floats  # metres along the optical axis
    fine_ids: Integers  # the thing that each quarter of a pixel shows; 0 for the ground and the sky
    flakes: Floats  # how much of each pixel snow covers
    is_mover: Flags
    is_unsure: Flags
    is_moving: Flags  # a mover that is not pausing
    is_body: Flags  # of a kind that may move, whether or not it does
    middles: np.ndarray  # x and y in the picture, hidden or not
    places: np.ndarray
    velocities: np.ndarray

    def share(self, chosen: Flags) -> Mask:
        """How much of each pixel the chosen things cover, up to 255."""
        fine = (chosen * np.uint8(255)).take(self.fine_ids)
        return cv2.resize(fine, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)

    @property
    def mask(self) -> Mask:
        return (self.share(self.is_mover) > 127) * np.uint8(255)

    @property
    def boxes(self) -> dict[int, tuple[int, int, int, int]]:
        """Left, top, width and height of what shows of each mover, by its id."""
        edges = np.rint(self.extents()[:, :4]).astype(int)
        boxes = np.c_[edges[:, :2], edges[:, 2:] - edges[:, :2]]
        shown = np.flatnonzero(self.is_mover & (boxes[:, 2:] > 0).all(axis=1)).tolist()
        return {number: tuple(boxes[number].tolist()) for number in shown}

    def extents(self) -> np.ndarray:
        """For each thing: the left, top, right and bottom of what shows of it, and its area. Zeros if nothing does."""
        return _extents(self.fine_ids, len(self.is_mover)) / (2, 2, 2, 2, 4)


@kernel
def _extents(ids: Integers, things: int) -> np.ndarray:
    extents = np.zeros((things, 5), np.int64)
    for y in range(len(ids)):
        for x in range(ids.shape[1]):
            n = ids[y, x]
            if not extents[n, 4]:
                extents[n, 0], extents[n, 1] = x, y
            extents[n, 0], extents[n, 2] = min(extents[n, 0], x), max(extents[n, 2], x + 1)
            extents[n, 3], extents[n, 4] = y + 1, extents[n, 4] + 1
    return extents


def film(shoot: Shoot, frames: int, fps: float) -> list[LabelledFrame]:
    clip = list(exposed(shoot, frames, fps))
    if not shoot.sensor.quantiser:
        return clip
    images = through_h264([frame.image for frame in clip], shoot.sensor.quantiser)
    return [replace(frame, image=image) for frame, image in zip(clip, images, strict=True)]


def exposed(shoot: Shoot, frames: int, fps: float) -> Iterator[LabelledFrame]:
    chance, camera, things = Chance(shoot.seed), shoot.camera, shoot.world.things
    stage, exposure = Stage(things), Exposure(shoot.sensor, chance, camera.size)
    weather = Weather(chance, shoot.weather, *_lit_area(camera, shoot.pace * frames / fps))
    # Holes smaller than a pixel would only sparkle.
    distances = np.linalg.norm(stage.at(0).middles - camera.eye(0), axis=1)
    stage.solids["hole_m"] = np.maximum(stage.solids["hole_m"], 1.3 * distances / camera.focal)
    owners = np.r_[np.repeat(stage.owners, FACES), 0].astype(np.int16)  # The sky's index is the last.
    sizes = np.array([max(thing.body.size[1:]) if thing.body else 0.0 for thing in things])
    lifts = np.array([(0, 0, thing.body.size[2] / 2 if thing.body else 0.0) for thing in things])
    first_velocities = (
        stage.routes.speed[:, None] * np.c_[np.cos(stage.routes.heading), np.sin(stage.routes.heading), 0 * sizes]
    )
    previous = None
    for stamp in (number / fps for number in range(frames)):
        t = shoot.pace * stamp
        posed, view, focal = stage.at(t), camera.view(t), camera.focal_at(t)
        light, hits = weather.at(t, things, stage, posed), cast(view, posed, np.arange(len(stage.owners)))
        radiance = shade(view, hits, posed, light, textures.bank(), 1 / focal)
        if shoot.world.mirror:
            radiance = _with_reflections(radiance, shoot.world.mirror, view, hits, posed, light, focal)
        pitch, yaw, _ = camera.turn_rate(t)
        image = exposure.take(radiance, t, focal * np.array([yaw, -pitch]))

        pose, ids = camera.pose(t), exposure.shaken(owners.take(hits.face), t, cv2.INTER_NEAREST)
        if shoot.sensor.fixture:
            ids[cv2.resize(exposure.cover, None, fx=2, fy=2) > 0.8] = 0
        frame_from_ground = camera.matrix(t) @ np.linalg.inv(pose)[:3, [0, 1, 3]]
        homography = None if previous is None else frame_from_ground @ np.linalg.inv(previous)
        previous, places = frame_from_ground, stage.routes.place(t).T
        velocities = (stage.routes.place(t + 1e-3).T - places) / 1e-3
        cruising = np.where(velocities.any(axis=1, keepdims=True), velocities, first_velocities)
        own, parallax = (_image_speed(places - view.eye, each, sizes, focal) for each in (cruising, camera.velocity(t)))
        depth = 1 / np.maximum(cv2.resize(1 / hits.depth, camera.size, interpolation=cv2.INTER_AREA), 1e-6)
        labels = _labels(
            stage,
            t,
            (sizes > 0) & (stage.routes.speed > 0),
            own < SLOWEST_PX_S / shoot.pace + SLOWEST_OF_PARALLAX * parallax,
        )
        middles = camera.pixels_of(places + lifts, t)
        yield LabelledFrame(
            image,
            stamp,
            pose,
            homography,
            depth,
            ids,
            exposure.flakes,
            *labels,
            sizes > 0,
            middles,
            places,
            shoot.pace * velocities,
        )


def padded(clip: list[LabelledFrame], times: int, quantiser: int) -> list[LabelledFrame]:
    """Each frame several times over, and then compressed, as a recorder or a relay fills up a higher rate."""
    repeats, step_s = [frame for frame in clip for _ in range(times)], (clip[1].stamp - clip[0].stamp) / times
    images = through_h264([frame.image for frame in repeats], quantiser)
    return [replace(frame, image=images[number], stamp=number * step_s) for number, frame in enumerate(repeats)]


def _image_speed(offsets: np.ndarray, velocities: np.ndarray, sizes: np.ndarray, focal: float) -> np.ndarray:
    """Pixels a second, of things at `offsets` from the camera: by crossing the view, and by growing."""
    squared = (offsets**2).sum(axis=1)
    across, along = np.linalg.norm(np.cross(offsets, velocities), axis=1), np.abs((offsets * velocities).sum(axis=1))
    return np.asarray(focal * (across + along * sizes / 2 / np.sqrt(squared)) / squared)


def _labels(stage: Stage, t: float, travels: Flags, crawls: Flags) -> tuple[Flags, Flags, Flags]:
    routes = stage.routes
    stood_s = np.where(t < routes.start_s + BRAKING_S / 3, t - routes.stop_s - BRAKING_S, -1)
    moving = travels & (stood_s < 0)
    lately = moving | (travels & (routes.stop_s > 0) & (stood_s < GIVEN_UP_S))
    unsure = lately & (crawls | (stood_s > PAUSE_S))
    return lately & ~unsure, unsure, moving


def _lit_area(camera: Camera, seconds: float) -> tuple[np.ndarray, float]:
    start, end = camera.target(0), camera.target(seconds)
    distance = np.linalg.norm(start - camera.eye(0))
    return (start + end) / 2 * (1, 1, 0), float(
        distance * (0.3 + camera.size[0] / camera.focal * 0.7) + np.linalg.norm(end - start) / 2
    )


def _with_reflections(
    radiance: Floats, strength: float, view: View, hits: Hits, posed: Posed, light: Light, focal: float
) -> Floats:
    """What a camera under the ground would see, rippled by the ground's own pattern."""
    below = View(
        view.eye * (1, 1, -1), view.world_from_eye * [[1], [1], [-1]], view.u[::2, ::2].copy(), view.v[::2, ::2].copy()
    )
    standing = np.flatnonzero(posed.solids["half"][:, 2] > 0.02)[1:]
    mirrored = shade(below, cast(below, posed, standing), posed, light, textures.bank(), 2 / focal)
    ripples = radiance[..., 1] - cv2.blur(radiance[..., 1], (9, 9))
    y, x = np.indices(ripples.shape, np.float32) / 2
    mirrored = cv2.remap(
        mirrored, x + 25 * ripples, y + 40 * ripples, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE
    )
    ground = cv2.resize((hits.face // FACES == 0).astype(np.float32), ripples.shape[::-1], interpolation=cv2.INTER_AREA)
    return radiance + (strength * ground)[..., None] * (mirrored - radiance)
