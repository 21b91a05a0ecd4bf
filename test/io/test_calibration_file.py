import cv2
import numpy as np
import pytest
from sample_recordings import images, write_images

from moving_bg_ros import Calibration
from moving_bg_ros.io.calibration_file import read_calibration
from moving_bg_ros.io.errors import InputError
from moving_bg_ros.io.recordings.opening import open_recording
from moving_bg_ros.io.recordings.selection import Selection

LENS = Calibration(640, 480, 500.5, 501, 320, 240, (-0.2, 0.1, 1e-05, 0, 0))
SAVED = """\
image_width: 640
image_height: 480
camera_name: narrow_stereo
camera_matrix:
  rows: 3
  cols: 3
  data: [500.5,   0.     , 320.,
           0.     , 501., 240.,
           0.     ,   0.     ,   1.     ]
distortion_model: plumb_bob
distortion_coefficients:
  rows: 1
  cols: 5
  data: [-0.2, 0.1, 1e-05, 0, 0]
projection_matrix:
  rows: 3
  cols: 4
  data: [450, 0, 330, 0, 0, 450, 250, 0, 0, 0, 1, 0]
"""
ECHOED = "height: 480\nwidth: 640\nd: [-0.2, 0.1, 1.0e-05]\nk: [500.5, 0, 320, 0, 501, 240, 0, 0, 1]\n---\n"


@pytest.fixture
def file(tmp_path):
    return tmp_path / "cam.yaml"


@pytest.mark.parametrize("text", [SAVED, "\ufeff" + SAVED.replace("\n", "\r\n"), ECHOED, ECHOED * 2])
def test_files_as_ros_saves_and_prints_them(file, text):
    file.write_bytes(text.encode())
    assert read_calibration(file) == LENS


def test_a_file_that_opencv_saved(file):
    storage = cv2.FileStorage(str(file), cv2.FILE_STORAGE_WRITE)
    matrix = np.array([[500.5, 0, 320], [0, 501, 240], [0, 0, 1]])
    entries = {"image_width": 640, "image_height": 480, "camera_matrix": matrix}
    for name, value in (entries | {"distortion_coefficients": np.array([LENS.distortion])}).items():
        storage.write(name, value)
    storage.release()
    assert read_calibration(file) == LENS


def test_a_rectified_topic_gets_the_projection(file):
    file.write_text(SAVED)
    assert read_calibration(file, "/cam/image_rect") == Calibration(640, 480, 450, 450, 330, 250)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "expected the YAML file"),
        ("a: [", "cannot use"),
        (SAVED.replace("camera_matrix", "matrix"), "no camera_matrix"),
        (SAVED.replace("500.5", "500,5"), "camera_matrix must hold 9"),
        (SAVED.replace("500.5", "0"), "uncalibrated"),
        (SAVED.replace("plumb_bob", "double_sphere"), "double_sphere"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(file, text, cause):
    file.write_text(text)
    with pytest.raises(InputError, match=cause):
        read_calibration(file)


@pytest.mark.parametrize(("width", "warnings"), [(320, 0), (240, 1)])
def test_frames_of_another_shape_get_one_warning(tmp_path, file, width, warnings):
    file.write_text(SAVED)
    folder = write_images(tmp_path / "frames", [image[:, :width] for image in images()[:2]])
    recording = open_recording(folder, Selection(camera_info=str(file)))
    assert [frame.calibration for frame in recording.frames()] == [LENS] * 2
    assert len(recording.warnings) == warnings
