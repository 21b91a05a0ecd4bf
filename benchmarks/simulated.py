"""Accuracy where only a simulator knows the truth: `make accuracy`, or `python -m benchmarks.simulated NAME ...`.

The networks were trained on none of these clips.
"""

from __future__ import annotations

import functools
import itertools
import math
import sys
from dataclasses import replace

import cv2
import numpy as np

from moving_bg_ros import Detector, Result
from moving_bg_ros.core.network.layers import shipped_weights
from moving_bg_ros.core.overlaps import pair_boxes
from moving_bg_ros.detector import CLOSE_WEIGHTS, JUDGE_WEIGHTS
from training.files import FOOTAGE
from training.simulator.camera import Camera, wobble
from training.simulator.chance import Chance
from training.simulator.filming import LabelledFrame, Shoot, film
from training.simulator.fixtures import KINDS
from training.simulator.scenes import SCENES, add_car, hovering, street, town
from training.simulator.sensor import Sensor
from training.simulator.solids import Solid, plain
from training.simulator.world import Route
from training.validation import CLIPS, validate

WARM_UP = 5
HIT_IOU = 0.3
FPS = 10  # of the long clips that try ids


def run(
    frames: list[LabelledFrame], camera: Camera | None = None, poses: list | None = None, **settings
) -> list[Result]:
    detector = Detector(**settings)
    detector.calibration = camera and camera.calibration()
    pairs = zip(frames, poses or itertools.repeat(None), strict=False)
    return [detector.process(frame.image, frame.stamp, pose) for frame, pose in pairs]


def noisy_poses(frames: list[LabelledFrame], seed: int = 0) -> list[np.ndarray]:
    """A drift of some 0.3 m and 0.5 degrees, and a jitter of 3 cm and 0.1 degrees."""
    random, drifts = np.random.default_rng(seed), (wobble(Chance(seed), 0.6), wobble(Chance(seed + 1), np.radians(1)))
    poses = [frame.pose.copy() for frame in frames]
    for pose, frame in zip(poses, frames, strict=True):
        pose[:3, 3] += drifts[0](frame.stamp) + random.normal(0, 0.03, 3)
        pose[:3, :3] = cv2.Rodrigues(drifts[1](frame.stamp) + random.normal(0, np.radians(0.1), 3))[0] @ pose[:3, :3]
    return poses


def place_errors(frames: list[LabelledFrame], results: list[Result]) -> np.ndarray:
    """For each detection of a true mover: metres off, m/s off, and squared deviations off."""
    rows = []
    for frame, result in zip(frames, results, strict=True):
        boxes = frame.boxes
        for thing, found in zip(boxes, result.detections_of(list(boxes.values())), strict=True):
            if found:
                off = (found.position - frame.places[thing])[:2]
                deviations = off @ np.linalg.inv(np.array(found.covariance)[:2, :2]) @ off
                rows.append(
                    (np.hypot(*off), np.linalg.norm(found.world_velocity - frame.velocities[thing]), deviations)
                )
    return np.array(rows).T


def id_of(thing: int, frame: LabelledFrame, result: Result) -> int:
    """Of the detection that hits it, or 0."""
    box = frame.boxes.get(thing)
    if box is None:
        return 0
    (row,), (iou,) = pair_boxes([box], [each.xywh for each in result.detections])
    return result.detections[row].id if iou >= HIT_IOU else 0


@functools.lru_cache(maxsize=1)
def _empty_town(seed: int, frames: int) -> list[LabelledFrame]:
    return film(replace(SCENES["fly_over"]((960, 540)), world=town(seed)), frames, 30)


def square_found(seed: int, frames: int = 40) -> float:
    """The share of frames in which an 8x8 square is found, 25 grey levels from the ground under it, at 1080p."""
    chance = Chance(seed)
    place, course = np.array([[(chance.uniform(600, 1300), chance.uniform(300, 800))]]), chance.angle()
    step, levels = chance.uniform(1.5, 5) * np.array([math.cos(course), math.sin(course)]), 25 * chance.sign()
    detector, found = Detector(), []
    for frame in _empty_town(seed % 4, frames):
        if frame.homography is not None:
            place = 2 * cv2.perspectiveTransform(place / 2, frame.homography) + step
        image, (left, top) = cv2.resize(frame.image, (1920, 1080)), place[0, 0].round().astype(int)
        square = image[top : top + 8, left : left + 8]
        square[:] = (square.mean(axis=(0, 1)) + levels).clip(0, 255)
        found.append(detector.process(image, frame.stamp).mask[top : top + 8, left : left + 8].any())
    return float(np.mean(found[WARM_UP:]))


def squares() -> None:
    shares = [square_found(seed) for seed in sorted(range(24, 72), key=lambda seed: seed % 4)]
    print(f"An 8x8 mover at 1080p: found in {np.mean(shares):.0%} of frames; by clip {np.round(shares, 2).tolist()}")


def oncoming_found(seed: int) -> tuple[list[bool], list[bool]]:
    """For each frame in which a car nears from 30 m to 5, whether it is found: with odometry, and without."""
    chance, shoot = Chance(seed), street((480, 272), seed)
    ours, theirs = chance.uniform(3, 12), chance.uniform(4, 12)
    shoot.world.things.pop()  # the car ahead
    add_car(shoot.world, Route(30 + (ours + theirs) / 3, chance.uniform(1.5, 2.5), 0.02, math.pi, theirs))
    camera = replace(shoot.camera, eye=lambda t: np.array([ours * t, -1.2, 1.5]), shake=wobble(chance, 0.008, 0.002))
    camera.target = lambda t: camera.eye(t) + (18, 0, -0.5)
    frames = film(replace(shoot, camera=camera), WARM_UP + int(25 / (ours + theirs) * 15), 15)

    def hits(poses: list | None) -> list[bool]:
        pairs = list(zip(frames, run(frames, camera, poses), strict=True))[WARM_UP:]
        return [id_of(len(shoot.world.things) - 1, frame, result) > 0 for frame, result in pairs]

    return hits([frame.pose for frame in frames]), hits(None)


def oncoming() -> None:
    posed, unposed = (np.mean(np.hstack(each)) for each in zip(*map(oncoming_found, range(60, 140)), strict=True))
    print(f"An oncoming car within 30 m: found in {posed:.0%} of frames with odometry, {unposed:.0%} without")


def _kept_ids(
    frames: list[LabelledFrame], results: list[Result], moments: dict[int, tuple[float, float]]
) -> list[bool]:
    """For each thing, whether its id at the first moment is the first that it has in the 1.5 s from the second."""
    kept = []
    for thing, both in moments.items():
        before, after = (int(FPS * each) for each in both)
        later = (id_of(thing, *each) for each in list(zip(frames, results, strict=True))[after : after + 15])
        kept.append(id_of(thing, frames[before], results[before]) == next(filter(None, later), None))
    return kept


def _standing(seed: int) -> tuple[list[bool], list[bool]]:
    """Whether each car keeps its id; and whether it is reported, for each frame from 2.5 s after it has stopped."""
    chance, world, starts = Chance(seed), town(seed % 4), {}
    for number, (x, y) in enumerate(itertools.product((-3, 3), np.linspace(-19, 19, 10))):
        starts[len(world.things)] = start_s = 1.5 + (60, 45, 30, 15, 5, 3)[number % 6]
        add_car(world, Route(x, y, 0.02, math.pi * (x < 0), chance.uniform(3, 6), stop_s=1.5, start_s=start_s))
    frames = film(Shoot(world, hovering((320, 240), 1.2)), 65 * FPS, FPS)
    results, reported = run(frames), []
    for number, (frame, result) in list(enumerate(zip(frames, results, strict=True)))[4 * FPS :]:
        owners = {frame.fine_ids[int(2 * y), int(2 * x)] for x, y in (each.centre for each in result.detections)}
        reported += [thing in owners for thing, start_s in starts.items() if number < FPS * start_s]
    return _kept_ids(frames, results, {thing: (1.2, start_s + 1.2) for thing, start_s in starts.items()}), reported


def _hidden(speed: float) -> list[bool]:
    chance, world, moments, half_m = Chance(int(speed)), town(), {}, (3 * speed + 4.4) / 2
    world.add([Solid((0, 0, 3), (half_m, 30, 0.2), plain((0.5, 0.5, 0.5)))], Route())  # a roof
    for y in np.linspace(-18, 18, 7):
        moments[len(world.things)] = 1.0, 1.6 + (2 * half_m + 5) / speed
        add_car(world, Route(-half_m - 2.5 - 1.3 * speed, y, 0.02, 0, speed * chance.uniform(1, 1.1)))
    frames = film(Shoot(world, hovering((320, 240), 1.2)), 10 * FPS, FPS)
    return _kept_ids(frames, run(frames), moments)


def ids() -> None:
    stopped, reported = (np.hstack(each) for each in zip(*map(_standing, range(4, 8)), strict=True))
    hidden = np.hstack([_hidden(speed) for speed in range(3, 9)])
    print(f"Ids kept by cars that stand for 3 to 60 s: {stopped.sum()} of {len(stopped)}")
    print(f"They are reported in {reported.mean():.1%} of the frames in which they stand")
    print(f"Ids kept by cars that are hidden for 3 s: {hidden.sum()} of {len(hidden)}")


def metres() -> None:
    errors = []
    for behind_m in 1, 15, 40:
        shoot = SCENES["fly_over"]((480, 360))
        camera = replace(shoot.camera, eye=lambda t, y=-behind_m, target=shoot.camera.target: target(t) + (0, y, 40))
        frames = film(replace(shoot, camera=camera), 45, 15)
        errors += [place_errors(frames, run(frames, camera, noisy_poses(frames, seed))) for seed in (0, 2, 4)]
    off_m, off_m_s, deviations = np.hstack(errors)
    medians = f"{np.median(off_m):.2f} m and {np.median(np.nan_to_num(off_m_s, nan=np.inf)):.2f} m/s"
    print(f"From a drone at 40 m: median errors {medians}; {np.mean(deviations < 5.99):.0%} inside the 95% ellipse")


def false_alarms_of(fixture: str, seed: int, frames: int = 90) -> float:
    """False boxes a frame, over a town in which nothing moves."""
    shoot = replace(SCENES["fly_over"]((320, 240)), world=town(seed % 4), sensor=Sensor(fixture=fixture), seed=seed)
    return float(np.mean([len(result.detections) for result in run(film(shoot, frames, 30))[WARM_UP:]]))


def false_alarms() -> None:
    for fixture in "", *KINDS:
        counts = [false_alarms_of(fixture, seed) for seed in range(20, 32)]
        print(
            f"With {fixture or 'no fixture'}: {np.mean(counts):.2f} false boxes a frame; median {np.median(counts):.2f}"
        )


def sensitivity() -> None:
    judge, close_look = shipped_weights(JUDGE_WEIGHTS), shipped_weights(CLOSE_WEIGHTS)
    for value in 0.25, 0.5, 0.75:
        print(f"Sensitivity {value}: {validate(FOOTAGE, CLIPS, judge, close_look, sensitivity=value)}")


MEASUREMENTS = {each.__name__: each for each in (squares, oncoming, ids, metres, false_alarms, sensitivity)}

if __name__ == "__main__":
    if not set(sys.argv[1:]) <= set(MEASUREMENTS):
        sys.exit(f"choose among {', '.join(MEASUREMENTS)}")
    for name in sys.argv[1:] or MEASUREMENTS:
        MEASUREMENTS[name]()
