"""Events that a robot meets, made of a simulated car on simulated ground."""

import functools
from dataclasses import replace

import cv2
import numpy as np
import pytest
from films import film
from measuring import HEIGHT, SIZE, WIDTH

from benchmarks.simulated import square_found
from moving_bg_ros import Detector, State
from training.simulator import filming
from training.simulator.scenes import SCENES, street, town


@functools.cache
def ground():
    return filming.film(replace(SCENES["still_camera"]((640, 480)), world=town(houses=True)), 1, 30)[0].image


@functools.cache
def car():
    """With its outline as a fourth channel."""
    frame = film("street", 1, (640, 480))[0]
    left, top, width, height = cv2.boundingRect(frame.mask)
    return np.dstack([frame.image, frame.mask])[top : top + height, left : left + width]


def panned(shift):
    return cv2.getRectSubPix(ground(), SIZE, (200 + shift, 240))


def with_car(image, x, y, width):
    scale = width / car().shape[1]
    place = np.array([(scale, 0, x - width / 2), (0, scale, y - scale * len(car()) / 2)])
    layer = cv2.warpAffine(cv2.GaussianBlur(car(), (0, 0), 0.4 / scale), place, SIZE)
    return image + (layer[..., :3] - np.float32(image)) * (layer[..., 3:] / 255), layer[..., 3] > 127


def watched(shots, fps=30):
    detector, random = Detector(), np.random.default_rng(0)
    for number, (image, mover) in enumerate(shots):
        noisy = np.uint8((image + random.normal(0, 1, image.shape)).clip(0, 255))
        yield detector.process(noisy, number / fps), mover


def is_found(result, mover):
    return np.mean(result.mask[mover] > 0) > 0.3 and np.mean(result.mask[~mover] > 0) < 0.05


def share_found(shots, first=6, fps=30):
    return np.mean([is_found(*each) for each in list(watched(shots, fps))[first:]])


@pytest.mark.parametrize("width", [20, 70])
@pytest.mark.parametrize("strip", [0, 30])
def test_a_flyer_over_a_strip_of_ground_or_none(width, strip):
    sky = panned(0)
    sky[: HEIGHT - strip] = np.linspace((230, 170, 120), (245, 210, 180), HEIGHT - strip)[:, None]
    assert share_found(with_car(sky, 90 + 2 * number, 90, width) for number in range(20)) >= 0.8


@pytest.mark.parametrize(("width", "speed"), [(10, 15), (16, 25)])
def test_what_goes_its_own_width_in_a_frame(width, speed):
    shots = (with_car(panned(number / 2), speed * (number - 6), 130, width) for number in range(6 + WIDTH // speed))
    assert share_found(shots, first=10) >= 0.8


def test_what_comes_head_on_at_a_hovering_camera():
    assert share_found(with_car(panned(0), 150, 130, 50 / (2 - number / 30)) for number in range(50)) >= 0.8


def test_what_comes_head_on_while_driving():
    shoot = street(SIZE)
    shoot.world.things.pop()  # the car ahead
    frames = filming.film(shoot, 24, 15)
    nearness = 1 / (1 - np.arange(24) / 27)
    shots = (with_car(each.image, 160, 112 + 4 * near, 14 * near) for each, near in zip(frames, nearness, strict=True))
    assert share_found(shots, first=12, fps=15) >= 0.8


def test_a_target_that_the_gimbal_holds_stays_found():
    assert share_found((with_car(panned(3 * number), 160, 120, 35) for number in range(80)), fps=10) >= 0.9


@pytest.mark.parametrize("speed", [0.7, 2])
def test_a_mover_that_fills_half_the_view_is_found_or_the_state_is_not_ok(speed):
    for result, mover in list(watched(with_car(panned(0), 130 + speed * number, 120, 240) for number in range(16)))[6:]:
        assert mover.mean() > 0.4 and (result.state is not State.OK or is_found(result, mover))


@pytest.mark.parametrize("speed", [0.7, 0.9])
def test_a_textured_mover_that_creeps_over_half_the_view_is_found_or_the_state_is_not_ok(speed):
    mover = np.zeros((HEIGHT, WIDTH), bool)
    mover[40:200, 40:280] = True
    shots = ((np.where(mover[..., None], panned(speed * number)[::-1], panned(0)), mover) for number in range(16))
    for result, _ in list(watched(shots))[6:]:
        assert result.state is not State.OK or is_found(result, mover)


@pytest.mark.parametrize("seed", [0, 4])
def test_a_faint_mover_of_8_pixels_is_found_at_1080p(seed):
    assert square_found(seed, frames=16) >= 0.6
