"""No cloud says "clear" with a person in front of the robot."""

import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from measuring import SIZE

from moving_bg_ros import Calibration, Detection, Detector, Result, State
from moving_bg_ros.core.ground.view import GroundView
from training.simulator import filming, things
from training.simulator.camera import Camera, looking
from training.simulator.chance import Chance
from training.simulator.scenes import street
from training.simulator.world import Route

FPS = 10
LENS = Calibration(640, 480, 500, 500, 319.5, 239.5)


def view_from(height_m, pitch_degrees):
    pose, eye = np.eye(4), np.array([0, 0, height_m])
    pose[:3, :3], pose[:3, 3] = looking(eye, eye + (1, 0, math.tan(math.radians(pitch_degrees)))), eye
    return GroundView(LENS, pose, 0.0)


def result_with(view, *boxes, state=State.OK):
    prints = view.footprints(np.reshape(boxes, (-1, 4)))
    rows = zip(boxes, prints.position, prints.size, strict=True)
    found = tuple(Detection(box, 1, 1.0, (0, 0), position=(*place, 0), size=size) for box, place, size in rows)
    return Result(state, np.zeros((480, 640), np.uint8), found, ground=view)


@given(st.floats(0.3, 1.5), st.floats(-15, 30), st.floats(0.6, 4), st.floats(0, 0.12))
def test_a_walker_is_marked_at_least_as_near_as_they_are(height_m, pitch_degrees, range_m, missed_share):
    view = view_from(height_m, pitch_degrees)
    corners = np.array([(range_m, y, z) for y in (-0.25, 0.25) for z in (1.75 * missed_share, 1.75)])
    seen = (corners - view.world_from_camera[:3, 3]) @ view.world_from_camera[:3, :3]
    assume(seen[:, 2].min() > 0.05)
    pixels = (seen[:, :2] / seen[:, 2:] * 500 + (320, 240)).clip(0, (640, 480))
    box = (*pixels.min(axis=0), *np.ptp(pixels, axis=0))
    assume(box[3] > 20)
    points = result_with(view, box).obstacles
    assert np.hypot(*points[:, :2].T).min() < range_m + 0.2
    assert np.hypot(*(points[:, :2] - (range_m, 0)).T).min() < 0.3


@given(st.floats(0.4, 1.0), st.floats(2.5, 5), st.floats(0.2, 0.5))
def test_a_box_of_the_upper_body_alone_is_marked_as_near_too(height_m, range_m, missed_share):
    top, bottom = (240 + 500 * (height_m - z) / range_m for z in (1.75, 1.75 * missed_share))
    assume(top > 5)
    points = result_with(view_from(height_m, 0), (320 - 125 / range_m, top, 250 / range_m, bottom - top)).obstacles
    assert np.hypot(*(points[:, :2] - (range_m, 0)).T).min() < 0.2


@given(st.floats(1, 4.5), st.floats(0.1, 0.3))
def test_a_head_that_is_all_that_a_tilted_camera_sees_is_marked_where_it_is(range_m, shown_m):
    view = view_from(0.3, 40)
    lowest = view.rays(np.array([(319.5, 479.5)]))[0]
    scale = 500 / (range_m / lowest[0] * (lowest @ view.world_from_camera[:3, 2]))  # pixels a metre
    points = result_with(view, (320 - 0.09 * scale, 480 - shown_m * scale, 0.18 * scale, shown_m * scale)).obstacles
    assert np.hypot(*(points[:, :2] - (range_m, 0)).T).min() < 0.2


def test_only_ok_says_clear_but_what_is_found_always_goes_out():
    view, walker = view_from(1.0, 0), (290, 140, 60, 220)
    assert result_with(view).obstacles.shape == (0, 3)
    assert result_with(view, state=State.DEGRADED).obstacles is None
    assert len(result_with(view, walker, state=State.DEGRADED).obstacles)
    assert replace(result_with(view, walker), ground=None).obstacles is None


@pytest.mark.parametrize(("robot_m_s", "height_m"), [(0, 0.5), (0, 1.2), (0.2, 0.8)])
def test_someone_who_stops_is_marked_while_they_stand_and_no_longer(robot_m_s, height_m):
    shoot, walker = street(SIZE), things.person(Chance(3))
    shoot.world.things.pop()  # the car ahead
    shoot.world.add_body(walker, Route(3.6, 1.7, 0.02, -math.pi / 2, 1.1, stop_s=1.4, start_s=6.5, cadence=1))

    def eye(t):
        return np.array([robot_m_s * t, 0, height_m])

    camera = Camera(eye, lambda t: eye(t) + (5, 0, 0), SIZE, 250)
    detector, nearest_m, reported = Detector(), [], []
    detector.calibration = camera.calibration()
    for frame in filming.film(replace(shoot, camera=camera), 10 * FPS, FPS):
        result = detector.process(frame.image, frame.stamp, frame.pose)
        points = np.empty((0, 3)) if result.obstacles is None else result.obstacles
        nearest_m.append(np.hypot(*(points[:, :2] - (3.6, 0)).T).min(initial=math.inf))
        reported.append(len(result.detections))
    assert max(nearest_m[15:65]) < 0.4 and not any(reported[45:65])
    assert min(nearest_m[85:]) > 0.6
