import math

import cv2
import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from moving_bg_ros import Calibration, Detection
from moving_bg_ros.core.ground.obstacles import areas_of, points_of
from moving_bg_ros.core.ground.view import GroundView
from training.simulator.camera import looking

LENS = Calibration(640, 480, 500, 500, 319.5, 239.5)


def view_of(eye, target, roll=0.0, **more):
    pose = np.eye(4)
    pose[:3, :3] = looking(np.array(eye, float), np.array(target, float)) @ cv2.Rodrigues(np.array([0.0, 0, roll]))[0]
    pose[:3, 3] = eye
    return GroundView(LENS, pose, 0.0, **more)


def box_of_walker(view, x, y):
    points = [(x + 0.3 * math.cos(a), y + 0.3 * math.sin(a), z, 1) for a in np.arange(0, 6.3, 0.2) for z in (0, 1.7)]
    seen = np.array(points) @ np.linalg.inv(view.world_from_camera).T
    pixels = seen[:, :2] / seen[:, 2:3] * 500 + (320, 240)
    low, high = pixels.min(axis=0).clip(0), np.minimum(pixels.max(axis=0), (640, 480))
    return np.array([[*low, *(high - low)]])


def deviations(prints, x, y):
    off = prints.position[0] - (x, y)
    return off @ np.linalg.inv(prints.scatter[0] + prints.bias[0]) @ off


@given(st.floats(1, 40), st.floats(6, 15), st.floats(-2, 2), st.sampled_from([0, 0.2, math.pi / 2, math.pi]))
def test_a_walker_is_placed_from_any_height_and_roll(height_m, x, y, roll):
    view = view_of((0, 0, height_m), (x, 0, 0.8), roll)
    prints = view.footprints(box_of_walker(view, x, y))
    assert np.hypot(*(prints.position[0] - (x, y))) < 0.08 * math.hypot(x, height_m)
    assert deviations(prints, x, y) < 5.99


def test_a_walker_seen_from_the_side_has_a_walkers_size():
    view = view_of((0, 0, 1), (10, 0, 1))
    assert view.footprints(box_of_walker(view, 8, 0)).size[0] == pytest.approx((0.6, 0.6, 1.7), rel=0.15)


def test_feet_at_the_horizon_or_above_it_give_no_place():
    prints = view_of((0, 0, 1), (10, 0, 1)).footprints(np.array([(300, 200, 20, 45), (300, 50, 20, 40.0)]))
    assert np.isnan(prints.position).all() and np.isnan(prints.bias).all()


@pytest.mark.parametrize("bonnet", [False, True])
def test_feet_out_of_view_give_a_wide_covariance(bonnet):
    allowed = np.repeat(np.uint8([[255], [255], [255], [255], [0]]), 96, axis=0).repeat(640, axis=1)
    view = view_of((0, 0, 1.5), (10, 0, 1.5), allowed=allowed if bonnet else None)
    box = box_of_walker(view, 2, 0)
    box[0, 3] -= 96 * bonnet
    prints = view.footprints(box)
    assert prints.position[0, 0] > 3 and deviations(prints, 2, 0) < 2
    found = Detection(box[0], 1, 1.0, (0, 0), position=(*prints.position[0], 0), size=prints.size[0])
    assert 0 < points_of(areas_of([found], view))[:, 0].min() < 2


@given(st.tuples(*[st.floats(-1000, 1000)] * 2, *[st.floats(0.5, 2000)] * 2), st.floats(0.01, 50))
def test_any_place_has_a_proper_covariance_and_size(box, ahead_m):
    prints = view_of((0, 0, 5), (ahead_m, 0, 0)).footprints(np.array([box]))
    assume(np.isfinite(prints.position).all())
    assert (np.linalg.eigvalsh(prints.scatter) > 0).all() and (prints.size > 0).all()
