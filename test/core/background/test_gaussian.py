import cv2
import numpy as np
import pytest
from films import film
from measuring import HEIGHT, SIZE, WIDTH, measured

from moving_bg_ros import Settings
from moving_bg_ros.core.background.gaussian import Gaussian
from moving_bg_ros.core.background.model import SceneMotion
from moving_bg_ros.core.compiled import Workers
from moving_bg_ros.core.compiled.planes import picture


def follow(frames):
    model = Gaussian(frames[0].image, Settings(), Workers(1))
    for frame, each in zip(frames[1:], measured(frames), strict=True):
        motion = SceneMotion(each.camera.previous_from_frame, each.flow.ground, each.camera.exposure, 1 / 30, 2.0)
        changed = picture(model.subtract(each.frame, motion).changed, HEIGHT, WIDTH)[0]
        model.learn(frame.mask)
    return model, changed


@pytest.mark.parametrize("name", ["fly_over", "exposure_step"])
def test_under_a_pan_only_the_movers_differ_and_they_leave_no_ghost(name):
    frames = film(name, 40, SIZE)
    changed, near_movers = follow(frames)[1], cv2.dilate(frames[-1].mask, np.ones((7, 7), np.uint8))
    assert np.mean(changed[frames[-1].mask > 0] > 0) > 0.85 and np.mean(changed[near_movers == 0] > 0) < 0.02


def test_the_model_stays_sharp_as_it_is_carried():
    frames = film("fly_over", 40, SIZE)
    images, ground = (follow(frames)[0].image(), frames[-1].image), cv2.dilate(frames[-1].mask, None, iterations=3) == 0
    model, frame = (np.abs(cv2.Sobel(each[..., 1], cv2.CV_32F, 1, 0))[ground].mean() for each in images)
    assert model > 0.75 * frame and np.mean(cv2.absdiff(*images)[ground]) < 3
