"""The same scene gives the same objects, however it is cut into frames."""

import functools

import numpy as np
import pytest
from films import run
from measuring import SIZE

from moving_bg_ros import Detector, State
from moving_bg_ros.evaluation.metrics import Counts, box_counts
from training.simulator import filming, things
from training.simulator.camera import Camera
from training.simulator.chance import Chance
from training.simulator.scenes import scene, town
from training.simulator.world import Route


@functools.cache
def at_120():
    return scene("fly_over", 216, SIZE, 120)


def f_and_ids(frames):
    """From 0.8 s on."""
    results, counts = run(Detector(), frames), Counts()
    later = [(frame, result) for frame, result in zip(frames, results, strict=True) if frame.stamp >= 0.8]
    for frame, result in later:
        assert result.state is State.OK
        counts += box_counts([each.xywh for each in result.detections], list(frame.boxes.values()))
    ids = {each.id for _, result in later for each in result.detections}
    return counts.f, len(ids) / len({thing for frame, _ in later for thing in frame.boxes})


@pytest.mark.parametrize("fps", [5, 10, 15, 24, 30, 60, 120])
def test_any_rate(fps):
    f, ids_a_car = f_and_ids(at_120()[:: 120 // fps])
    assert f > 0.9 and ids_a_car <= 1


@pytest.mark.parametrize(("fps", "times"), [(5, 6), (10, 3), (15, 2), (30, 2)])
def test_frames_that_repeat_through_an_encoder(fps, times):
    frames = filming.padded(at_120()[:: 120 // fps], times, quantiser=23)
    assert any(not np.array_equal(a.image, b.image) for a, b in zip(frames[::times], frames[1::times], strict=True))
    f, ids_a_car = f_and_ids(frames)
    assert f > 0.85 and ids_a_car <= 1


def test_a_large_walker_at_2_frames_a_second():
    world, walker = town(), things.person(Chance(0))
    world.add_body(walker, Route(-3, 10, 0.02, 0, 1.2, cadence=walker.cadence))
    camera = Camera(lambda t: np.array([0.2 * t, 3, 3]), lambda t: np.array([0.2 * t, 10, 0.8]), SIZE, 290)
    frames = filming.film(filming.Shoot(world, camera), 10, 2)
    for frame, result in list(zip(frames, run(Detector(), frames), strict=True))[5:]:
        assert box_counts([each.xywh for each in result.detections], list(frame.boxes.values())).f == 1
