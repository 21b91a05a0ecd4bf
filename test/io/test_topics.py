from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from moving_bg_ros import Calibration, Detection, Result, State
from moving_bg_ros.io.messages import calibration_of, track_rows

RESULT = Result(State.OK, np.zeros((240, 320), np.uint8), (Detection((250, 110, 20, 20), 3, 0.5, (4.0, -2.0)),))


def camera_info(roi=(0, 0, 0, 0)):
    return SimpleNamespace(
        width=640,
        height=480,
        k=[500, 0, 320, 0, 500, 240, 0, 0, 1],
        d=[-0.2, 0, 0, 0, 0],
        p=[450, 0, 330, 0, 0, 450, 250, 0, 0, 0, 1, 0],
        distortion_model="plumb_bob",
        roi=SimpleNamespace(**dict(zip(("x_offset", "y_offset", "width", "height"), roi, strict=True))),
    )


def test_a_track_row_without_a_calibration_has_no_bearing():
    (row,) = track_rows(RESULT).tolist()
    assert row[:6] == (3, 260, 120, 4, -2, 0.5)
    assert np.isnan(row[6:9]).all() and np.isnan(row[10:]).all()


def test_the_bearing_comes_from_the_lens_in_force():
    (row,) = track_rows(replace(RESULT, calibration=Calibration(320, 240, 100, 100, 160, 120))).tolist()
    assert row[6:9] == pytest.approx((0.5**0.5, 0, 0.5**0.5), abs=1e-6)


def test_no_detections_make_an_empty_table():
    assert len(track_rows(Result(State.OK, RESULT.mask, calibration=Calibration(320, 240, 100, 100, 160, 120)))) == 0


@pytest.mark.parametrize(
    ("info", "topic", "expected"),
    [
        (camera_info(), "/cam/image_raw", Calibration(640, 480, 500, 500, 320, 240, (-0.2, 0, 0, 0, 0))),
        (camera_info(), "/cam/image_rect_color", Calibration(640, 480, 450, 450, 330, 250)),
        (camera_info((100, 40, 200, 160)), "", Calibration(200, 160, 500, 500, 220, 200, (-0.2, 0, 0, 0, 0))),
    ],
    ids=["raw", "rectified", "cropped"],
)
def test_the_calibration_fits_the_images_that_are_sent(info, topic, expected):
    assert calibration_of(info, topic) == expected
