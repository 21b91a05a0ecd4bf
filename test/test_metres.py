"""The API with poses and with another detector's boxes, on simulated flights."""

import math

import numpy as np
import pytest
from posed_films import FPS, flight, run_posed

from benchmarks.simulated import noisy_poses, oncoming_found, place_errors
from moving_bg_ros import Detector, FrameError


@pytest.fixture(scope="module")
def results():
    return run_posed(*flight())


def boxes(result):
    return [each.xywh for each in result.detections]


def test_a_drone_with_noisy_poses_places_the_traffic():
    calibration, frames = flight()
    results = run_posed(calibration, frames, noisy_poses(frames))
    metres, m_s, deviations = place_errors(frames, results)
    assert len(metres) > 30 and not any(result.pose_reason for result in results)
    assert np.median(metres) < 1.5 and np.median(np.nan_to_num(m_s, nan=99)) < 1.0
    assert np.mean(deviations < 5.99) >= 0.9


def test_cars_have_the_size_of_cars_and_grow_older(results):
    assert np.median([each.size[:2] for each in results[-1].detections], axis=0) == pytest.approx((4.3, 2.1), rel=0.35)
    before = {each.id: each.age_s for each in results[-2].detections}
    steps = [each.age_s - before[each.id] for each in results[-1].detections if each.id in before]
    assert steps and steps == pytest.approx([1 / FPS] * len(steps), abs=1e-4)


def test_a_higher_ground_under_a_higher_camera_changes_only_z(results):
    calibration, frames = flight()
    lift = np.eye(4) + np.diag([100.0], 3)[[1, 2, 0, 3]]
    lifted = run_posed(calibration, frames, [lift @ frame.pose for frame in frames], ground_z=100.0)
    expected = [np.add(each.position, (0, 0, 100)) for each in results[-1].detections]
    np.testing.assert_allclose([each.position for each in lifted[-1].detections], expected, atol=1e-6)


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"calibration": None}, "calibration"),
        ({"ground_z": math.nan}, "height is unknown"),
        ({"ground_z": 50.0}, "under the ground"),
        ({"poses": [np.full((4, 4), np.nan)] * 8}, "NaN"),
        ({"poses": [None] * 8}, ""),
    ],
)
def test_without_what_places_need_there_are_none(change, reason):
    given = {"calibration": flight()[0], "frames": flight()[1][:8]} | change
    last = run_posed(**given)[-1]
    assert last.ground is None and reason in last.pose_reason and bool(reason) == bool(last.pose_reason)
    assert last.detections and np.isnan([each.position + each.world_velocity for each in last.detections]).all()


@pytest.mark.parametrize("fault", [np.eye(4), np.diag([1.0, -1, -1, 1]), np.eye(4)[[2, 0, 1, 3]]])
def test_no_pose_right_or_wrong_makes_a_phantom_or_hides_a_car(fault):
    calibration, frames = flight()
    unposed = run_posed(calibration, frames, [None] * len(frames))
    posed = run_posed(calibration, frames, [frame.pose @ fault for frame in frames])
    found, usual = (sum(np.count_nonzero(each.mask) for each in results) for results in (posed, unposed))
    assert found == pytest.approx(usual, rel=0.1)
    for frame, result in zip(frames, posed, strict=True):
        assert all(frame.mask[y : y + height, x : x + width].any() for x, y, width, height in boxes(result))


def test_odometry_shows_an_oncoming_car_sooner():
    posed, unposed = oncoming_found(seed=0)
    assert sum(posed) > sum(unposed) + 2 and all(posed[-5:])


def test_a_jump_gives_no_velocity_that_nothing_has():
    calibration, frames = flight()
    poses = [frame.pose + np.diag([3.0 * (number >= 6)], 3) for number, frame in enumerate(frames)]
    results = run_posed(calibration, frames, poses)
    assert "jumped" in results[6].pose_reason and results[6].ground is None and results[-1].ground
    assert np.nanmax(place_errors(frames, results)[1]) < 4


def test_without_stamps_there_are_places_but_no_velocities():
    detector = Detector()
    detector.calibration, frames = flight()
    found = [detector.process(frame.image, pose=frame.pose) for frame in frames[:8]][-1].detections
    assert found and all(each.is_placed and math.isnan(each.speed) for each in found)


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({"pose": np.eye(3)}, "4x4"),
        ({"pose": "odom"}, "numbers"),
        ({"pose": np.diag([1, 1, -1, 1])}, "mirroring"),
        ({"pose": np.eye(4) + np.diag([5], -3)}, "transposed"),
        ({"pose": np.eye(4), "ground_z": None}, "ground_z"),
    ],
)
def test_a_malformed_pose_is_refused(given, words):
    with pytest.raises(FrameError, match=words):
        Detector().process(np.zeros((32, 32), np.uint8), 0.0, **given)


@pytest.mark.parametrize("preset", ["default", "dobm_vibe"])
def test_motion_of_tells_movers_from_the_ground_after_later_frames_too(preset):
    calibration, frames = flight()
    result, movers = run_posed(calibration, frames[:14], preset=preset)[8], list(frames[8].boxes.values())
    assert np.median(result.motion_of(movers)) > 0.5
    assert (result.motion_of([(left, 10, 30, 20) for left in range(20, 280, 40)]) < 0.5).all()


def test_boxes_that_cannot_be_judged_get_nan(results):
    odd = [(400, 10, 20, 20), (-50, -50, 20, 20), (10, 10, 0, 5), (10, 10, -5, 5), (math.nan, 0, 5, 5)]
    assert np.isnan(results[-1].motion_of(odd)).all() and np.isnan(results[-1].places_of(odd[2:])[0]).all()
    assert results[-1].detections_of(odd) == [None] * 5
    assert np.isnan(results[0].motion_of([(10, 10, 20, 20)])).all(), "it is still warming up"
    assert results[-1].motion_of([]).shape == (0,) and results[-1].places_of([])[1].shape == (0, 3, 3)
    with pytest.raises(ValueError, match="N x 4"):
        results[-1].motion_of([(1, 2, 3)])
