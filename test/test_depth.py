"""With depth, an object is placed where it is. Depth that is plainly wrong is not used, and the result says why."""

import math
from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from room import FPS, LENS, Person, as_stereo, box_of, pose_at, view

from moving_bg_ros import Detection, Detector, Result, State
from moving_bg_ros.core.depth.image import checked_depth
from moving_bg_ros.core.ground.view import GroundView

BYSTANDERS = Person(3.5, -1.6, clothes=1), Person(4.5, -0.7, clothes=2), Person(4, 2.2, clothes=1)


def result_of(depth, pose=None, ground_z=0.0):
    ground = GroundView(LENS, pose_at() if pose is None else pose, ground_z, depth=checked_depth(depth, 180, 240))
    return Result(State.OK, np.zeros((180, 240), np.uint8), ground=ground)


def as_lidar(depth):
    rows, columns = np.indices(depth.shape)
    return np.where((rows + columns // 40) % 6 + columns % 2, np.nan, depth)


def walked(depth_of, z=0.0, ground_z=0.0, count=14, **settings):
    detector, results = Detector(**settings), []
    detector.calibration = LENS
    for number in range(count):
        pose, walker = pose_at(0.3 * number / FPS), Person(3.0, 1.3 - number / FPS, z)
        image, depth = view(pose, [walker, *BYSTANDERS], number)
        results.append(detector.process(image, number / FPS, pose, ground_z, depth_of(depth, number)))
    return results, walker


@settings(max_examples=30)
@given(st.floats(1, 5.5), st.floats(-0.4, 0.4), st.floats(0, 0.6), st.floats(-0.2, 0.4), st.booleans(), st.booleans())
def test_any_walker_is_placed_wherever_the_floor_is(x, aside, z, pitch, is_lidar, knows_ground):
    pose, person = pose_at(pitch=pitch), Person(x, aside * x, z)
    depth = view(pose, [person])[1]
    result = result_of(as_lidar(depth) if is_lidar else as_stereo(depth), pose, 0.0 if knows_ground else math.nan)
    (position,), (covariance,) = result.places_of([box_of(person, pose)])
    off = position[:2] - person[:2]
    assert np.hypot(*off) < 0.3 and off @ np.linalg.inv(covariance[:2, :2]) @ off < 5.99


@pytest.mark.parametrize("change", [(-10, -8, 20, 16), (8, 0, 0, 0), (0, 0, 0, -50), (0, 60, 0, -60)])
def test_a_loose_late_or_partial_box_finds_the_object_behind_a_pole(change):
    person = Person(3, 0)
    depth = view(pose_at(), [person])[1].copy()
    depth[:, 122:125] = 1.5
    (position,), _ = result_of(as_stereo(depth)).places_of([np.add(box_of(person, pose_at()), change)])
    assert position[0] == pytest.approx(3.1, abs=0.2)


@pytest.mark.parametrize("fault", ["holes", "saturated", "absent"])
def test_an_object_that_depth_misses_is_placed_by_its_feet_and_not_on_the_wall(fault):
    person, empty = Person(3, 0), view(pose_at())[1]
    depth, box = as_stereo(empty), np.add(box_of(person, pose_at()), (-4, 0, 8, 0))
    if fault != "absent":
        depth[(view(pose_at(), [person])[1] < empty)[::2, ::2]] = 0 if fault == "holes" else 65535
    assert result_of(depth).places_of([box])[0][0, 0] == pytest.approx(3.3, abs=0.3)


def test_the_nearer_of_two_in_one_box_is_marked():
    near, far = Person(2, 0.1, height_m=0.6), Person(4, 0)
    result, box = result_of(as_stereo(view(pose_at(), [near, far])[1])), (90, 50, 42, 108)
    prints = result.ground.footprints(np.array([box]))
    found = Detection(box, 1, 1.0, (0, 0), position=(*prints.position[0], 0), size=prints.size[0])
    assert replace(result, detections=(found,)).obstacles[:, 0].min() == pytest.approx(2, abs=0.2)


@pytest.mark.parametrize(
    ("depth_of", "z", "ground_z"),
    [
        (as_stereo, 0.9, 0.0),  # on a stage, with the feet above the horizon
        (lambda depth, _: as_lidar(depth), 0.0, math.nan),
        (as_stereo, 0.0, 1.5),  # The robot has driven down a ramp.
    ],
)
def test_a_detection_has_its_place_and_velocity_without_level_ground(depth_of, z, ground_z):
    results, walker = walked(depth_of, z, ground_z)
    assert not any(each.depth_reason or each.pose_reason for each in results)
    (found,) = results[-1].detections_of([box_of(walker, results[-1].ground.world_from_camera)])
    assert found.position == pytest.approx(walker[:3], abs=0.25)
    assert found.world_velocity == pytest.approx((0, -1, 0), abs=0.35)
    points = results[-1].obstacles
    assert np.hypot(*(points[:, :2] - walker[:2]).T).min() < 0.1 and ((points[:, 2] > 0) & (points[:, 2] < 0.5)).all()


def warped(scale, shift):
    return lambda depth, _: cv2.warpAffine(
        as_stereo(depth),
        np.array([(scale, 0, 60 * (1 - scale) + shift), (0, scale, 45 * (1 - scale))]),
        (120, 90),
        flags=0,
    )


@pytest.mark.parametrize(
    ("depth_of", "words"),
    [
        (lambda depth, _: 0 * depth, "no measurements"),
        (lambda depth, _: 1000 * depth, "floats metres"),
        (lambda depth, _: depth.astype(np.uint16), "millimetres"),
        (lambda depth, _: (5000 * depth).astype(np.uint16), "above the floor"),
        (lambda *_: view(pose_at(), BYSTANDERS)[1], "stays the same"),
        (warped(0.72, 1), "not aligned"),  # a RealSense's own, wider view
        (warped(1.0, 9), "not aligned"),
        (lambda depth, _: depth[:, ::-1], "not aligned"),
    ],
)
def test_depth_that_is_plainly_wrong_is_named_and_the_feet_are_used(depth_of, words):
    results, walker = walked(depth_of, count=10)
    assert words in results[-1].depth_reason and results[-1].ground.depth is None
    assert np.hypot(*(results[-1].obstacles[:, :2] - walker[:2]).T).min() < 0.2


def test_a_result_keeps_its_depth_when_the_driver_reuses_the_buffer():
    buffer = np.empty((90, 120), np.uint16)
    results, _ = walked(lambda depth, number: np.add(as_stereo(depth, number), 0, out=buffer), count=6)
    buffer[:] = 500
    box = box_of(BYSTANDERS[0], results[-1].ground.world_from_camera)
    assert results[-1].places_of([box])[0][0, :2] == pytest.approx(BYSTANDERS[0][:2], abs=0.25)
