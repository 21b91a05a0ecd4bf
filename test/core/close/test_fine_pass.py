import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from moving_bg_ros.core.background.model import SceneMotion
from moving_bg_ros.core.close.history import AGES_S, History
from moving_bg_ros.core.close.peaks import FinePass
from moving_bg_ros.core.compiled import Workers
from moving_bg_ros.core.flow.ground_shift import flat_ground
from moving_bg_ros.core.frame.ignored import Ignored
from moving_bg_ros.core.frame.scaling import Scaling

SHAPE = HEIGHT, WIDTH = 250, 333
GROUND = cv2.resize(np.random.default_rng(0).uniform(40, 200, (60, 90)), (540, 360), interpolation=cv2.INTER_CUBIC)


def flown(fps, walker=None, error_px=0.0, seconds=1.0):
    """At 40 pixels a second. The ground's shift is given with an error, each second."""

    def image(t):
        frame = cv2.warpAffine(GROUND, np.array([(1, 0, -40 * t), (0, 1, 0.0)]), SHAPE[::-1], flags=cv2.INTER_CUBIC)
        if walker:
            cv2.rectangle(frame, (round(walker[0] - 30 * t), walker[1], 3, 8), 255, -1)
        return np.atleast_3d(frame.clip(0, 255).round().astype(np.uint8))

    scaling = Scaling(*SHAPE, HEIGHT * WIDTH // 4)
    history, step = History(image(0), scaling, False), np.eye(3)
    step[0, 2] = (40 + error_px) / fps / scaling.factor
    motion = SceneMotion(step, flat_ground(step, *scaling.shape), (1.0, 0.0), 1 / fps, 1.0)
    for number in range(1, round(seconds * fps) + 1):
        earlier = history.advance(image(number / fps), motion, np.zeros(scaling.shape, np.uint8))
    return history, earlier


def proposals(history, earlier, ignore_mask=None):
    fine_pass = FinePass(Ignored(ignore_mask, SHAPE, SHAPE), Workers(2))
    fine_pass.search(history.latest, earlier, 40.0)
    return fine_pass, fine_pass.proposals(np.empty((0, 4)))


@pytest.mark.parametrize("fps", [10, 14, 24, 30])
def test_the_earlier_frames_have_the_same_ages_at_any_rate_and_few_are_kept(fps):
    history, earlier = flown(fps, seconds=2)
    assert [each.age_s for each in earlier] == pytest.approx(AGES_S, abs=0.11)
    assert len(history._kept) + len(history._spares) <= 10


def test_errors_that_have_added_up_are_matched_away():
    _, earlier = flown(10, error_px=2.5)
    assert earlier[-1].alignment.nodes[2:-2, 2:-4, 0] == pytest.approx(40 * earlier[-1].age_s, abs=0.25)


@settings(max_examples=10)
@given(st.integers(60, 280), st.integers(10, 230))
def test_a_walker_is_the_first_proposal(x, y):
    _, boxes = proposals(*flown(10, (x, y)))
    assert (boxes[0, :2] + boxes[0, 2:]) / 2 == pytest.approx((x - 30 + 1.5, y + 4), abs=4)


def test_still_ground_gives_none():
    assert not len(proposals(*flown(10))[1])


def test_what_is_ignored_or_was_just_proposed_is_not_proposed():
    walking, hidden = flown(10, (150, 100)), np.zeros(SHAPE, np.uint8)
    fine_pass, boxes = proposals(*walking)
    assert len(boxes) and not len(fine_pass.proposals(np.empty((0, 4))))
    fine_pass.follow(np.eye(3), 0.3)
    assert len(fine_pass.proposals(np.empty((0, 4))))
    hidden[80:130, 100:150] = 255
    assert not len(proposals(*walking, hidden)[1])
