"""The estimator on flights without pictures: the ground's homographies are exact, but for a little noise."""

import math
from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from moving_bg_ros import Calibration
from moving_bg_ros.core.flight.angles import angles_of, aviation_angles, from_aviation, rotations
from moving_bg_ros.core.flight.estimator import CONFLICT, NO_PLACE, Estimator
from moving_bg_ros.core.flight.log import Log
from moving_bg_ros.core.flight.model import Start, offsets_m
from training.simulator.flights import COURSES, flown

SIZE, FPS, NAN = (640, 360), 4, math.nan
PIXELS = np.array([(320, 180), (80, 120), (560, 300)], float)
NO_ANGLES = (NAN,) * 3


def ground_to_picture(camera, t):
    return camera.matrix(t) @ np.linalg.inv(camera.pose(t))[:3, [0, 1, 3]]


def fly(camera, seconds, angles=lambda true: true, focal=1.0, focal_error=0.07, given=(NAN,) * 4, **faults):
    """For each frame: the worst of three places' errors, and that in deviations; or else what is missing."""
    log, random, rows = Log(), np.random.default_rng(0), []
    lens = Calibration(*SIZE, focal * camera.focal, focal * camera.focal, 319.5, 179.5)
    estimator = Estimator(log, Start(focal_error, given))
    for t in np.arange(seconds * FPS) / FPS:
        pose = faults.get("logged", camera).pose(t - 0.1)
        log.add(t, (*pose[:3, 3], *angles(np.array(angles_of(pose))), faults.get("ground_z", 0.0), NAN), 0.1)
        homography = ground_to_picture(camera, t) @ np.linalg.inv(ground_to_picture(camera, t - 1 / FPS))
        homography = np.c_[np.eye(3, 2), [*random.normal(0, 0.05, 2), 1]] @ homography
        estimate = estimator.step(t, None if t == faults.get("lost_s") else homography, False, lens)
        if estimate is None:
            rows.append(estimator.missing)
            continue
        true = cv2.perspectiveTransform(PIXELS[None], np.linalg.inv(ground_to_picture(camera, t)))[0]
        off = (estimate.state[:3] + offsets_m(estimate.state, lens.normalised(PIXELS)))[:, :2] - true
        covariances = estimate.covariances(PIXELS, 0 * PIXELS)[0]
        deviations = [
            math.sqrt(each @ np.linalg.solve(spread, each)) for each, spread in zip(off, covariances, strict=True)
        ]
        rows.append([np.linalg.norm(off, axis=1).max(), max(deviations)])
    return rows


def placed(rows):
    return np.array([each for each in rows if isinstance(each, list)]).reshape(-1, 2)


def hovering(t):
    return 0, 0, 130, -50


@pytest.mark.parametrize("name", COURSES)
def test_the_angles_follow_from_the_travel(name):
    rows = fly(flown(COURSES[name], SIZE), 6, lambda _: (NAN, NAN, 0))
    assert {"heading"} <= set(rows[0]) and len(placed(rows[-10:])) == 10
    assert placed(rows)[-1, 0] < 4 and placed(rows)[:, 1].max() < 2.5


def test_the_focal_length_follows_from_a_turn_and_the_height_from_the_travel():
    rows = fly(flown(COURSES["round a corner"], SIZE), 14, lambda _: NO_ANGLES, 1.4, 0.3, ground_z=NAN)
    assert rows[-1][0] < 4 and placed(rows)[:, 1].max() < 3


def test_a_hill_and_a_wrong_compass_are_found_out():
    rows = fly(
        flown(COURSES["straight, looking 60 degrees down"], SIZE), 7, lambda true: true + (0.6, 0, 0), ground_z=30
    )
    assert rows[0][0] > 30 and rows[-1][0] < 4


def test_a_hover_never_passes_noise_off_as_a_heading_but_takes_one_that_is_given():
    camera = flown(hovering, SIZE)
    assert all("heading" in each for each in fly(camera, 20, lambda _: NO_ANGLES))
    given = (math.radians(130), math.radians(-50), 0, NAN)
    assert placed(fly(camera, 10, lambda _: NO_ANGLES, given=given))[:, 0] == pytest.approx(np.zeros(40), abs=2)


def test_a_zoom_that_is_not_logged_is_followed():
    camera = replace(flown(COURSES["straight, looking 60 degrees down"], SIZE), zoom_rate=0.2)
    assert placed(fly(camera, 6))[:, 0] == pytest.approx(np.zeros(24), abs=3)


def test_after_a_lost_frame_the_angles_are_worked_out_again():
    turning = flown(lambda t: (9 * t, 0, 90 + 20 * (t >= 4), -60), SIZE)
    rows = fly(turning, 9, lambda _: (NAN, NAN, 0), lost_s=4)
    assert isinstance(rows[15], list) and "heading" in rows[16]
    assert rows[-1][0] < 4 and placed(rows)[:, 1].max() < 2.5


def test_the_log_of_another_flight_gives_no_places():
    panning = flown(lambda t: (0, 0, 15 * t, -50), SIZE)
    rows = fly(panning, 12, logged=flown(hovering, SIZE))
    assert (CONFLICT,) in rows and len(placed(rows[10:])) == 0


def test_ground_that_rests_does_so_too_once_the_corrections_are_taken_out():
    log, lens, seen = Log(), Calibration(*SIZE, 448, 448, 319.5, 179.5), []
    estimator, corrected_m = Estimator(log, Start(0.07, (NAN,) * 4)), 0
    for t in np.arange(12) / FPS:  # The picture is still, and the logged pitch sinks.
        log.add(t, (0, 0, 100, 0, math.radians(-45 - t / 3), 0, 0, NAN), 0.1)
        seen.append(estimator.step(t, np.eye(3), False, lens).in_view()[4])
        corrected_m += estimator.correction_m
    assert np.linalg.norm(seen[-1] - seen[0]) > 0.5
    assert seen[-1] - corrected_m == pytest.approx(seen[0], abs=0.2)


def test_without_a_position_there_is_no_estimate():
    estimator = Estimator(Log(), Start(0.07, (NAN,) * 4))
    assert estimator.step(0, None, False, Calibration(*SIZE, 400, 400, 320, 180)) is None
    assert estimator.missing == (NO_PLACE,)


def test_the_log_interpolates_held_values_and_the_short_way_round():
    log = Log()
    for tenth in range(31):
        second = tenth // 10
        log.add(tenth / 10, (8 * second, 0, 50, math.radians([350, 10, 30, 50][second]), NAN, NAN, 0, NAN), 0.1)
    half = log.at(0.5)
    assert (half.values[0], half.rates[0], math.degrees(half.values[3])) == pytest.approx((4, 8, 360))
    assert math.isnan(half.values[4])
    late = log.at(4)
    assert late.values[0] == pytest.approx(32) and late.errors[0] > 3 * half.errors[0]
    assert math.isnan(log.at(5.5).values[0])


@given(st.floats(-180, 180), st.sampled_from([-90, -89.9]) | st.floats(-89, 30), st.floats(-60, 60))
def test_both_orders_of_angles_give_the_same_camera_back(yaw, pitch, roll):
    camera = from_aviation((yaw, pitch, roll))
    assert rotations(np.array(angles_of(camera))) == pytest.approx(camera, abs=1e-6)
    assert from_aviation(aviation_angles(camera)) == pytest.approx(camera, abs=1e-6)


def test_a_camera_that_faces_east_with_its_right_side_down():
    right, _, ahead = from_aviation((90, 0, 30)).T
    assert ahead == pytest.approx([1, 0, 0]) and right == pytest.approx([0, -math.sqrt(0.75), -0.5])
