import numpy as np
import pytest

from moving_bg_ros import Detection, Result, State
from moving_bg_ros.io.drawing import Overlay, colour_of

FRAME = np.full((120, 160, 3), 90, np.uint8)


def result_with_box(left, camera_shift=0):
    mask = np.zeros(FRAME.shape[:2], np.uint8)
    mask[50:70, left : left + 20] = 255
    homography = np.array([[1.0, 0, camera_shift], [0, 1, 0], [0, 0, 1]])
    return Result(State.OK, mask, (Detection((left, 50, 20, 20), 7, 0.9, (0.0, 0.0)),), homography)


@pytest.mark.parametrize("frame", [FRAME, FRAME[..., 0].copy()], ids=["colour", "grey"])
def test_the_mask_is_tinted_and_the_box_drawn_on_a_copy(frame):
    picture = Overlay().draw(frame, result_with_box(100))
    assert (frame == 90).all()
    assert picture[55, 105, 2] > 150 > picture[55, 105, 0]
    assert tuple(picture[69, 110]) == colour_of(7)
    assert (picture[:, :95] == 90).all()


@pytest.mark.parametrize(("camera_shift", "has_trail"), [(0, True), (80, False)])
def test_a_trail_shows_motion_over_the_ground_only(camera_shift, has_trail):
    overlay = Overlay()
    overlay.follow(result_with_box(20))
    picture = overlay.draw(FRAME, result_with_box(100, camera_shift))
    assert (picture[60, 40:90] != 90).any() == has_trail


def test_a_blind_frame_says_so():
    picture = Overlay().draw(FRAME, Result(State.LOST, np.zeros(FRAME.shape[:2], np.uint8), reason="too dark"))
    assert (picture[:12] != 90).any() and (picture[30:] == 90).all()
