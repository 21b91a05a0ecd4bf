from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from films import film
from hypothesis import given, settings
from hypothesis import strategies as st
from measuring import FOCAL, HEIGHT, MATRIX, SIZE, WIDTH, measured

from moving_bg_ros.core.camera.egomotion import fit_egomotion
from moving_bg_ros.core.camera.lens import Lens
from moving_bg_ros.core.camera.registration import Agreement


def degrees_between(one, other):
    return np.degrees(np.arccos(min(one @ other / np.linalg.norm(one) / np.linalg.norm(other), 1)))


@settings(max_examples=30)
@given(st.integers(0, 999))
def test_the_heading_through_a_3d_scene_is_found_during_a_fast_turn(seed):
    random, lens, egomotion = np.random.default_rng(seed), Lens(None, HEIGHT, WIDTH), None
    rays, travel = random.uniform(-0.4, 0.4, (300, 2)), np.r_[random.uniform(-0.3, 0.3, 2), 1] * 0.3
    points = np.c_[rays, np.ones(300)] * random.uniform(5, 40, (300, 1))
    earlier = points @ cv2.Rodrigues(random.uniform(-0.02, 0.02, 3))[0] + travel
    corners, matches = ((each / each[:, 2:] @ MATRIX.T)[:, :2] for each in (points, earlier))
    camera = SimpleNamespace(corners=corners, matches=matches, weights=np.ones(300), agreement=Agreement(300, 1, 1, 1))
    for _ in range(3):
        egomotion = fit_egomotion(camera, lens, egomotion, None)
    assert degrees_between(-egomotion.heading, travel) < 3
    assert egomotion.nearness > 0 and egomotion.epipolar_error_px < 0.1


def test_a_pose_gives_the_level_grounds_nearness_at_the_pictures_scale():
    frames = film("street", 30, SIZE)[:10]
    *_, last = measured(frames)
    ground = fit_egomotion(last.camera, last.egomotion.lens, last.egomotion, -frames[-1].pose[2, :3]).level_ground
    travel_m, height_m = np.linalg.norm(frames[-1].pose[:3, 3] - frames[-2].pose[:3, 3]), frames[-1].pose[2, 3]
    assert np.linalg.norm(ground) == pytest.approx(FOCAL * travel_m / height_m, rel=0.2)
    assert not last.egomotion.level_ground.any()


def test_the_heading_and_turn_in_a_street_are_the_simulators():
    frames = film("street", 30, SIZE)[:10]
    *_, last = measured(frames)
    travel = (frames[-1].pose[:3, 3] - frames[-2].pose[:3, 3]) @ frames[-1].pose[:3, :3]
    assert degrees_between(-last.egomotion.heading, travel) < 2
    assert np.degrees(last.egomotion.turn / FOCAL) == pytest.approx([0, 0, 0], abs=0.05)
    assert last.egomotion.parallax_px > 3 * last.egomotion.epipolar_error_px
