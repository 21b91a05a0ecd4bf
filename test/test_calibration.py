import cv2
import numpy as np
import pytest

from moving_bg_ros import Calibration

K = (250.0, 0, 424, 0, 251, 400, 0, 0, 1)
PINHOLE, FISHEYE = (-0.03, 0.03, 1e-4, 1e-4, -0.01), (-0.007, 0.04, -0.038, 0.008)


def lens(model, d):
    return Calibration.from_camera_info(848, 800, K, d, model)


@pytest.mark.parametrize("zeros", [0, 1, 3, 10])
@pytest.mark.parametrize(
    ("usual", "d", "others"),
    [
        ("plumb_bob", PINHOLE, ["rational_polynomial", "radtan", "Brown Conrady", "radial-tangential", ""]),
        ("equidistant", FISHEYE, ["fisheye", "Kannala Brandt4", "kannala_brandt", "KB4"]),
    ],
)
def test_padding_and_other_names_give_the_same_lens(usual, d, others, zeros):
    assert {lens(name, d + (0,) * zeros) for name in [usual, *others]} == {lens(usual, d)}
    assert (lens(usual, d).distortion, lens(usual, d).fisheye) == (d, usual == "equidistant")


@pytest.mark.parametrize(("model", "d"), [("equidistant", PINHOLE), ("Inverse Brown Conrady", PINHOLE), ("", [1] * 15)])
def test_another_model_is_not_guessed_at(model, d):
    with pytest.raises(ValueError, match="lens model"):
        lens(model, d)


def test_a_fisheyes_rays_are_those_that_opencv_projects():
    rays = np.array([[0, 0, 1], [0.6, 0, 0.8], [-0.48, 0.64, 0.6], [0, -0.96, 0.28]])
    pixels = cv2.fisheye.projectPoints(rays[None], np.zeros(3), np.zeros(3), np.reshape(K, (3, 3)), np.array(FISHEYE))[
        0
    ]
    assert lens("equidistant", FISHEYE).bearings(pixels[0]) == pytest.approx(rays, abs=1e-6)
    assert lens("equidistant", FISHEYE).normalised(pixels[0]) == pytest.approx(rays[:, :2] / rays[:, 2:], abs=1e-5)


@pytest.mark.parametrize("d", [(), FISHEYE])
@pytest.mark.parametrize("degrees", [89, 90, 100, 115])
def test_a_ray_beyond_90_degrees_stays_on_its_own_side(d, degrees):
    angle = np.radians(degrees)
    radius = angle * (1 + sum(k * angle ** (2 * power) for power, k in enumerate(d, 1)))
    pixel = np.array([[424 + 250 * radius, 400]])
    assert lens("equidistant", d).bearings(pixel)[0] == pytest.approx([np.sin(angle), 0, np.cos(angle)], abs=1e-6)
    assert lens("equidistant", d).normalised(pixel)[0, 0] > 50


def test_a_pixel_that_the_model_never_reaches_has_no_bearing():
    assert np.isnan(lens("equidistant", [-0.3]).bearings(np.array([[0, 0]]))).all()
    assert lens("equidistant", [-0.3]).bearings(np.empty((0, 2))).shape == (0, 3)
