import cv2
import numpy as np
import pytest
from films import film
from hypothesis import given, settings
from hypothesis import strategies as st

from moving_bg_ros import Settings
from moving_bg_ros.core.camera import homography
from moving_bg_ros.core.camera.registration import Registration
from moving_bg_ros.core.frame.frame import Frame

CORNERS = np.array([[(0, 0), (320, 0), (320, 240), (0, 240)]], float)
NOWHERE = np.zeros((240, 320), np.uint8)
seeds = st.integers(0, 999)


def distance_px(one, other):
    return np.abs(cv2.perspectiveTransform(CORNERS, one) - cv2.perspectiveTransform(CORNERS, other)).max()


def random_homography(random, reach_px):
    moved = CORNERS + random.uniform(-reach_px, reach_px, 2) + random.uniform(-3, 3, (4, 2))
    return cv2.getPerspectiveTransform(np.float32(CORNERS), np.float32(moved))


def estimate(image, reference, **chosen):
    return Registration(Settings(**chosen)).estimate(Frame.of(image), Frame.of(reference), NOWHERE, NOWHERE)


@given(seeds)
def test_least_squares_is_the_codebook_papers_equation_2(seed):
    now, before = (np.vstack([each, np.ones(40)]) for each in np.random.default_rng(seed).uniform(0, 300, (2, 2, 40)))
    expected = before @ now.T @ np.linalg.inv(now @ now.T)
    assert homography.fit_least_squares(now[:2].T, before[:2].T) == pytest.approx(expected, abs=1e-6)


@given(seeds)
def test_ransac_ignores_a_large_mover_and_wild_pairs(seed):
    random = np.random.default_rng(seed)
    true, points = random_homography(random, 20), random.uniform(0, (320, 240), (200, 2))
    matches = cv2.perspectiveTransform(points[None], true)[0] + random.normal(0, 0.05, (200, 2))
    matches[:45] += (6, 2)
    matches[45:70] += random.normal(0, 30, (25, 2))
    assert distance_px(homography.fit_ransac(points, matches, np.ones(200), np.eye(3)), true) < 0.3


@pytest.mark.parametrize(
    ("matrix", "plausible"),
    [
        ([(1.1, 0.2, 40), (-0.2, 1.1, -9), (1e-4, 0, 1)], True),
        ([(-1, 0, 320), (0, 1, 0), (0, 0, 1)], False),
        ([(1, 0, 0), (0, 1, 0), (-0.005, 0, 1)], False),
        ([(3, 0, 0), (0, 3, 0), (0, 0, 1)], False),
        ([(1, 0, 0), (0, 0.1, 0), (0, 0, 1)], False),
        (np.full((3, 3), np.nan), False),
    ],
)
def test_mirrored_folded_and_wild_homographies_are_rejected(matrix, plausible):
    assert homography.is_plausible(np.array(matrix, float), 240, 320) == plausible


@settings(max_examples=20)
@given(seeds, st.floats(0.6, 1.3), st.sampled_from(["shi_tomasi", "fast"]))
def test_a_large_motion_and_a_change_of_exposure_are_both_recovered(seed, gain, corners):
    reference, true = film("fly_over", 6, (320, 240))[0].image, random_homography(np.random.default_rng(seed), 12)
    moved = cv2.warpPerspective(reference, true, (320, 240), None, cv2.WARP_INVERSE_MAP | cv2.INTER_CUBIC, 1)
    camera = estimate(cv2.convertScaleAbs(moved, alpha=gain), reference, corners=corners)
    assert not camera.doubt and distance_px(camera.previous_from_frame, true) < 0.6
    assert camera.exposure[0] * 100 + camera.exposure[1] == pytest.approx(gain * 100, abs=3)


def test_dobm_restarts_under_30_pairs_where_the_default_goes_on():
    sky = cv2.circle(np.full((240, 320, 3), 150, np.uint8), (100, 100), 8, (0, 0, 0), -1)
    assert estimate(sky, sky, register_to="background") is None
    assert "corners" in estimate(sky, sky).doubt
