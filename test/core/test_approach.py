import math

import numpy as np
import pytest
from measuring import SIZE, by_cell

from moving_bg_ros import Detector
from moving_bg_ros.core.judge.layers import WEIGHTS_FILE
from moving_bg_ros.core.network.layers import shipped_weights
from training.apprentice import Apprentice
from training.simulator import rigs, things
from training.simulator.chance import Chance
from training.simulator.depth_camera import DepthCamera
from training.simulator.filming import Shoot, film
from training.simulator.places import Builder
from training.simulator.scenes import scene
from training.simulator.world import Route


def corridor(walker_speed):
    """The robot drives and turns, towards someone who stands or walks on its own line."""
    chance = Chance(4)
    camera = rigs.wheels(chance, SIZE, Route(speed=1.0, turn_rate=0.15), 0.8, 0.001, ahead=True)
    builder = Builder(chance, camera, 1.0, 0.0)
    builder.corridor(2.0)
    heading = math.pi * (walker_speed > 0)
    builder.world.add_body(things.person(chance), Route(5, 0.3, heading=heading, speed=abs(walker_speed)))
    return camera, film(Shoot(builder.world, camera), 8, 10)


def cues_after(camera, frames, depths):
    detector = Apprentice(shipped_weights(WEIGHTS_FILE), None)
    detector.calibration = camera.calibration()
    for frame, depth in zip(frames, depths, strict=True):
        detector.process(frame.image, frame.stamp, depth=depth)
    return detector.verdict.cues.by_name(*SIZE[::-1])


@pytest.mark.parametrize("kind", ["stereo", "lidar"])
@pytest.mark.parametrize(("speed", "low", "high"), [(1.2, 0.25, 1), (0, -0.05, 0.05), (-1.2, -1, -0.1)])
def test_it_tells_who_comes_stands_or_goes(kind, speed, low, high):
    camera, frames = corridor(speed)
    cues = cues_after(camera, frames, map(DepthCamera(Chance(0), kind).measure, frames))
    walker = by_cell(frames[-1].share(np.arange(len(frames[-1].is_body)) == len(frames[-1].is_body) - 1) / 255)
    assert low < cues["approach"][walker > 0.9].mean() < high
    assert np.abs(cues["approach"][walker == 0]).mean() < 0.03
    assert np.mean(cues["depth_quality"][walker == 0] > 0) < 0.2


def test_units_and_a_missing_frame_make_no_difference_and_old_depth_is_not_used():
    camera, frames = corridor(1.2)
    depths = list(map(DepthCamera(Chance(0)).measure, frames))
    whole = cues_after(camera, frames, depths)["approach"]
    metres = [np.where(each > 0, each / 1000, np.nan) for each in depths]
    np.testing.assert_allclose(cues_after(camera, frames, metres)["approach"], whole, atol=0.02)
    assert np.abs(cues_after(camera, frames, [*depths[:5], None, *depths[6:]])["approach"] - whole).mean() < 0.01
    assert not cues_after(camera, frames, [*depths[:-1], None])["depth_quality"].any()


def test_depth_from_high_up_hides_no_mover():
    frames = scene("crowd", 6, SIZE, 10)
    detectors = Detector(), Detector()
    for frame in frames:
        plain = detectors[0].process(frame.image, frame.stamp)
        with_depth = detectors[1].process(frame.image, frame.stamp, depth=frame.depth)
    assert not with_depth.depth_reason and len(with_depth.detections) >= len(plain.detections) > 20
