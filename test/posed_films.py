"""Simulated flights with poses as a real drone gives them, and the errors of what is placed in them."""

import functools
from dataclasses import replace

import cv2
import numpy as np

from moving_bg_ros import Detector
from training.simulator.camera import wobble
from training.simulator.chance import Chance
from training.simulator.filming import film
from training.simulator.scenes import SCENES

FPS = 15


@functools.cache
def flight(frames=24, size=(320, 240), height_m=40.0, behind_m=15.0):
    """The calibration and the frames, of traffic from a drone that looks down and ahead."""
    shoot = SCENES["fly_over"](size)
    target = shoot.camera.target
    camera = replace(shoot.camera, eye=lambda t: target(t) + (0, -behind_m, height_m))
    return camera.calibration(), film(replace(shoot, camera=camera), frames, FPS)


def noisy_poses(frames, seed=0):
    """A drift of some 0.3 m and 0.5 degrees, and a jitter of 3 cm and 0.1 degrees."""
    random, drifts = np.random.default_rng(seed), (wobble(Chance(seed), 0.6), wobble(Chance(seed + 1), np.radians(1)))
    poses = [frame.pose.copy() for frame in frames]
    for pose, frame in zip(poses, frames, strict=True):
        pose[:3, 3] += drifts[0](frame.stamp) + random.normal(0, 0.03, 3)
        pose[:3, :3] = cv2.Rodrigues(drifts[1](frame.stamp) + random.normal(0, np.radians(0.1), 3))[0] @ pose[:3, :3]
    return poses


def run_posed(calibration, frames, poses=None, ground_z=0.0, **settings):
    detector = Detector(**settings)
    detector.calibration = calibration
    pairs = zip(frames, poses or [frame.pose for frame in frames], strict=True)
    return [detector.process(frame.image, frame.stamp, pose, ground_z) for frame, pose in pairs]


def errors(frames, results):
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
