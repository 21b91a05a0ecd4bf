import json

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


MATRIX = np.array([[500.5, 0, 320], [0, 501, 240], [0, 0, 1]])
FOUR = (0.02, -0.01, 0.003, -0.001)
FISHEYE = Calibration(640, 480, 500.5, 501, 320, 240, FOUR, fisheye=True)
PLUMB_BOB = Calibration(640, 480, 500.5, 501, 320, 240, (*FOUR, 0))
SIZE = "image_width: 640\nimage_height: 480\n"


def saved_by_opencv(path, **entries):
    storage = cv2.FileStorage(str(path), cv2.FILE_STORAGE_WRITE)
    for name, value in ({"image_width": 640, "image_height": 480, "camera_matrix": MATRIX} | entries).items():
        storage.write(name, np.array([value]) if isinstance(value, tuple) else value)
    storage.release()
    return path


@pytest.mark.parametrize("name", ["a.yml", "a.xml", "a.json"])
@pytest.mark.parametrize(
    ("entries", "expected"),
    [
        ({"distortion_coefficients": LENS.distortion}, LENS),
        ({"fisheye_model": 1, "distortion_coefficients": FOUR}, FISHEYE),
        ({"fisheye_model": 0, "Distortion_Coefficients": FOUR}, PLUMB_BOB),
        ({"model": "fisheye", "distCoeffs": FOUR}, FISHEYE),
    ],
)
def test_files_that_opencv_saved(tmp_path, name, entries, expected):
    assert read_calibration(saved_by_opencv(tmp_path / name, **entries)) == expected


def kalibr(name="cam0", model="pinhole", intrinsics=(500.5, 501, 320, 240), distortion="radtan", coefficients=FOUR):
    return (
        f"{name}:\n  T_cam_imu:\n  - [1.0, 0.0, 0.0, 0.0]\n  cam_overlaps: []\n  camera_model: {model}\n"
        f"  distortion_coeffs: {list(coefficients)}\n  distortion_model: {distortion}\n"
        f"  intrinsics: {list(intrinsics)}\n  resolution: [640, 480]\n  rostopic: /{name}/image_raw\n"
    )


def lines(prefix, names, values):
    return "".join(f"{prefix}{name}: {value}\n" for name, value in zip(names.split(), values, strict=True))


def orb_slam(kind, names):
    lens = lines("Camera1.", f"fx fy cx cy {names}", (500.5, 501, 320, 240, *FOUR))
    return f'%YAML:1.0\nCamera.type: "{kind}"\n{lens}Camera.width: 640\nCamera.height: 480\n'


def vins(kind, names, values):
    return f"%YAML:1.0\n---\nmodel_type: {kind}\n{SIZE}projection_parameters:\n{lines('  ', names, values)}"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (kalibr(), PLUMB_BOB),
        ("%YAML:1.0\n" + kalibr(distortion="equidistant"), FISHEYE),
        (kalibr(distortion="none", coefficients=()), Calibration(640, 480, 500.5, 501, 320, 240)),
        (kalibr(distortion="radial-tangential").removeprefix("cam0:").replace("\n  ", "\n"), PLUMB_BOB),  # EuRoC
        (orb_slam("PinHole", "k1 k2 p1 p2"), PLUMB_BOB),
        (orb_slam("KannalaBrandt8", "k1 k2 k3 k4"), FISHEYE),
        (vins("PINHOLE", "k1 k2 p1 p2 fx fy cx cy", (*FOUR, 500.5, 501, 320, 240)), PLUMB_BOB),
        (vins("KANNALA_BRANDT", "k2 k3 k4 k5 mu mv u0 v0", (*FOUR, 500.5, 501, 320, 240)), FISHEYE),
        (json.dumps({"mtx": MATRIX.tolist(), "dist": [LENS.distortion], "image_size": [640, 480]}, indent="\t"), LENS),
    ],
)
def test_the_files_of_other_tools(file, text, expected):
    file.write_text(text)
    assert read_calibration(file) == expected


def test_of_a_rig_the_camera_on_the_images_topic_is_taken(file):
    file.write_text(kalibr() + kalibr("cam1", distortion="equidistant"))
    assert read_calibration(file, "/cam1/image_raw/compressed") == FISHEYE
    for topic in ("", "/other"):
        with pytest.raises(InputError, match="cam0 on /cam0/image_raw, cam1 on"):
            read_calibration(file, topic)


def projected(model, parameters, coefficients, x, y, z):
    """A unit ray, by each paper's own equations."""
    if model == "omni":
        rays, none = np.c_[x, y, z + parameters[0]], np.zeros(3)
        return cv2.projectPoints(rays, none, none, np.eye(3), np.array(coefficients))[0].reshape(-1, 2)
    if model == "ds":
        xi, alpha = parameters
        divisor = alpha * np.sqrt(x**2 + y**2 + (xi + z) ** 2) + (1 - alpha) * (xi + z)
    elif model == "eucm":
        alpha, beta = parameters
        divisor = alpha * np.sqrt(beta * (x**2 + y**2) + z**2) + (1 - alpha) * z
    else:
        (w,), radius = coefficients, np.hypot(x, y)
        divisor = radius * w / np.arctan(2 * radius / z * np.tan(w / 2))
    return np.c_[x, y] / divisor[:, None]


@pytest.mark.parametrize(
    ("model", "parameters", "focal", "distortion", "coefficients"),
    [
        ("omni", (1.7,), 540, "radtan", (-0.05, 0.2, 0.0004, -0.0003)),
        ("ds", (-0.18, 0.59), 165, "none", ()),
        ("eucm", (0.63, 1.04), 200, "none", ()),
        ("pinhole", (), 200, "fov", (0.93,)),
    ],
)
def test_wide_lenses_give_the_bearings_of_their_own_models(file, model, parameters, focal, distortion, coefficients):
    file.write_text(kalibr("cam0", model, (*parameters, focal, focal + 1, 322, 238), distortion, coefficients))
    angles, azimuths = np.radians(np.linspace(1, 85, 50)), np.linspace(0, 20, 50)
    rays = np.c_[np.sin(angles) * np.cos(azimuths), np.sin(angles) * np.sin(azimuths), np.cos(angles)]
    pixels = projected(model, parameters, coefficients, *rays.T) * (focal, focal + 1) + (322, 238)
    seen = ((pixels > 0) & (pixels < (640, 480))).all(axis=1)
    assert seen.sum() > 35
    assert np.linalg.norm(read_calibration(file).bearings(pixels) - rays, axis=1)[seen].max() < np.radians(0.2)


def test_the_archive_of_camera_calibration_is_to_be_unpacked(tmp_path):
    (tmp_path / "calibrationdata.tar.gz").write_bytes(b"\x1f\x8b")
    with pytest.raises(InputError, match="ost.yaml"):
        read_calibration(tmp_path / "calibrationdata.tar.gz")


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
        (f"{SIZE}K: {MATRIX.tolist()}\nD: {list(FOUR)}", "may be of a fisheye"),
        (f"{SIZE}K: {MATRIX.T.tolist()}\nD: []", "transposed"),
        (f"K: {MATRIX.tolist()}\nD: []", "no image_width"),
        (f"{SIZE}fx: 1\nfy: 1\ncx: 1\ncy: 1\nlens: [0.1]", "no distortion_coefficients"),
        (f"{SAVED}fisheye_model: 1", "remove the wrong one"),
        (kalibr(model="omni"), "intrinsics must hold 5"),
        (kalibr(model="omni", intrinsics=(1.7, 540, 540, 320, 240), coefficients=(0, 0, 0.02, 0)), "pinhole-equi"),
        (orb_slam("PinHole", "k1 k2 p1 p2") + "Camera2.fx: 1", "two cameras"),
        ("<opencv_storage>", "cannot use"),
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
