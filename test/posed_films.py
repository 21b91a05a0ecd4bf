"""Simulated flights with poses."""

import functools
from dataclasses import replace

from moving_bg_ros import Detector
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


def run_posed(calibration, frames, poses=None, ground_z=0.0, **settings):
    detector = Detector(**settings)
    detector.calibration = calibration
    pairs = zip(frames, poses or [frame.pose for frame in frames], strict=True)
    return [detector.process(frame.image, frame.stamp, pose, ground_z) for frame, pose in pairs]
