import numpy as np
import pytest

from moving_bg_ros import SettingError
from moving_bg_ros.core.given_boxes import checked_boxes, in_frame_pixels, picture_shape

FRAME, BOX = (720, 1280), (400, 100, 80, 200)


@pytest.mark.parametrize("as_fractions", [False, True])
@pytest.mark.parametrize(
    ("size", "fit", "theirs"),
    [
        ("", "letterbox", BOX),
        ("640x640", "letterbox", (200, 190, 40, 100)),
        ("640x640", "letterbox_top_left", (200, 50, 40, 100)),
        ("320 X 360", "stretch", (100, 50, 20, 100)),
        ("360x360", "crop", (60, 50, 40, 100)),
    ],
)
def test_boxes_of_another_picture_come_back_to_the_frame(size, fit, theirs, as_fractions):
    height, width = shape = picture_shape(size) or FRAME
    given = np.divide([theirs], (width, height, width, height) if as_fractions else 1)
    assert in_frame_pixels(checked_boxes(given, shape), shape, fit, FRAME)[0] == pytest.approx(BOX)


def test_a_broken_box_does_not_hide_fractions_and_a_tiny_one_makes_none():
    assert checked_boxes([(0.5, 0.5, 0.1, 0.1), (np.nan, 700, 9, 9)], FRAME)[0] == pytest.approx((640, 360, 128, 72))
    assert checked_boxes([(0, 0, 1, 1), BOX], FRAME)[0].tolist() == [0, 0, 1, 1]


@pytest.mark.parametrize("size", ["640", "0x640", "640x640x3"])
def test_a_size_that_is_none_is_refused(size):
    with pytest.raises(SettingError, match="640x640,"):
        picture_shape(size)
