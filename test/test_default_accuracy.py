"""The default detector on simulated scenes with known answers.

The baseline holds the best that each figure has been. `make baseline` raises it.
"""

import functools
import itertools
import json
from pathlib import Path

import cv2
import numpy as np
import pytest
from films import film, run
from measuring import SIZE

from moving_bg_ros import Detector, State
from moving_bg_ros.evaluation.metrics import Counts, box_counts, pixel_counts
from training.close.footage import as_still
from training.simulator import filming
from training.simulator.random_shoots import RIGS, Brief, random_shoot
from training.validation import marks

BASELINE = Path(__file__).with_name("accuracy_baseline.json")
KEPT_SHARE = 0.95  # of each figure. Other CPUs and library versions round differently.
HELD_OUT = range(10**6, 10**6 + 5)  # Training and validation use lower seeds.
HELD_OUT_FRAMES = 24
FRAMES = {"fly_over": 40, "parallax": 30, "exposure_step": 40, "cloud_shadow": 30, "grey": 20, "slow_mover": 50}
FRAMES |= {"stop_and_go": 80, "crossing": 75, "still_camera": 45, "low_texture": 22, "crowd": 16, "street": 30}


@functools.lru_cache(maxsize=1)
def watched(name):
    frames = film(name, FRAMES[name], (640, 480) if name == "low_texture" else SIZE)
    return frames, run(Detector(), frames)


def figures(*clips):
    pixels, boxes = Counts(), Counts()
    for frames, results in clips:
        for frame, result in list(zip(frames, results, strict=True))[5:]:
            pixels += pixel_counts(result.mask, frame.mask)
            boxes += marks(as_still(frame), result).boxes
    return {"pixel_f": round(pixels.f, 2), "box_f1": round(boxes.f, 2)}


def held_out(fps):
    for number, (rig, seed) in enumerate(itertools.product(RIGS, HELD_OUT)):
        shoot = random_shoot(seed + 100 * number + fps, (320, 192), HELD_OUT_FRAMES / fps, Brief(rig))
        shoot.sensor.quantiser = 0  # Encoders differ from one version to the next.
        frames = filming.film(shoot, HELD_OUT_FRAMES, fps)
        yield frames, run(Detector(), frames)


def assert_no_worse(name, measured):
    baseline = json.loads(BASELINE.read_text())[name]
    for figure, value in measured.items():
        assert value >= KEPT_SHARE * baseline[figure], figure


def id_at(result, box):
    """Of the detection that fits a true box."""
    return next(each.id for each in result.detections if box_counts([each.xywh], [box]).recall == 1)


def check_fly_over(frames, results):
    corners = np.array([[(0, 0), (319, 0), (319, 239), (0, 239)]], float)
    for frame, result in zip(frames[1:], results[1:], strict=True):
        found, true = (cv2.perspectiveTransform(corners, each.homography) for each in (result, frame))
        assert np.abs(found - true).max() < 0.25


def check_nothing_static_is_reported(frames, results):
    for frame, result in zip(frames[5:], results[5:], strict=True):
        near_movers = cv2.dilate(frame.mask, np.ones((21, 21), np.uint8))
        assert result.state is State.OK and np.mean(result.mask > near_movers) < 0.002


def check_slow_mover(frames, results):
    check_nothing_static_is_reported(frames, results)
    assert all((result.mask & frame.mask).any() for frame, result in zip(frames[30:], results[30:], strict=True))


def check_low_texture(frames, results):
    assert all(result.state is State.DEGRADED and len(result.detections) == 1 for result in results[6:])


def check_stop_and_go(frames, results):
    assert len({id_at(results[number], *frames[number].boxes.values()) for number in (25, 40, 79)}) == 1


def check_crossing(frames, results):
    before, after = ([id_at(results[number], box) for box in frames[number].boxes.values()] for number in (20, 74))
    assert before == after and before[0] != before[1]


def check_still_camera(frames, results):
    earlier, frame, result = frames[30], frames[40], results[40]
    for car in frame.boxes.keys() & earlier.boxes.keys():
        if frame.boxes[car][2] == pytest.approx(earlier.boxes[car][2], abs=1):  # It is whole in both.
            (found,) = (each for each in result.detections if each.id == id_at(result, frame.boxes[car]))
            speed = (frame.boxes[car][0] - earlier.boxes[car][0]) / (frame.stamp - earlier.stamp)
            assert found.velocity == pytest.approx((speed, 0), abs=0.12 * abs(speed))


def check_street(frames, results):
    """The car ahead is found, and no pole, house or parked car is an object."""
    assert {each.id for result in results for each in result.detections} == {1}
    assert all((result.mask & frame.mask).any() for frame, result in zip(frames[10:], results[10:], strict=True))


@pytest.mark.parametrize("aspect", ["behaviour", "pixel_f", "box_f1"])
@pytest.mark.parametrize("name", FRAMES)
def test_scene(name, aspect):
    if aspect == "behaviour":
        globals().get(f"check_{name}", check_nothing_static_is_reported)(*watched(name))
    else:
        assert_no_worse(name, {aspect: figures(watched(name))[aspect]})


@pytest.mark.parametrize("fps", [10, 30])
def test_random_worlds_that_training_never_saw(fps):
    assert_no_worse(f"held_out_at_{fps}_fps", figures(*held_out(fps)))


def test_a_cut_is_lost_and_then_recovered_from():
    images = [each.image for each in film("fly_over", 40, SIZE)[:15] + film("another_town", 8, SIZE)]
    detector = Detector()
    results = [detector.process(image if number < 15 else image[::-1]) for number, image in enumerate(images)]
    assert results[15].state is State.LOST and results[21].state is State.OK
    assert all(np.mean(result.mask > 0) < 0.03 for result in results)


@pytest.mark.parametrize("model", ["codebook", "vibe", "gmm"])
def test_the_papers_models_can_take_the_gaussians_place(model):
    frames, usual = watched("fly_over")
    assert figures((frames, run(Detector(model=model), frames)))["box_f1"] > 0.85 * figures((frames, usual))["box_f1"]


@pytest.mark.parametrize("colour", [(240, 240, 240), (20, 20, 20), (40, 40, 200)])
def test_a_body_of_one_colour_is_found_whole(colour):
    detector = Detector()
    for number, frame in enumerate(film("slow_mover", 50, SIZE)[:25]):
        body = np.s_[30:60, 50 + 2 * number : 100 + 2 * number]
        image = frame.image.copy()
        image[body] = colour
        result = detector.process(image, frame.stamp)
    assert np.mean(result.mask[body] > 0) > 0.9


def test_sensitivity_steadily_finds_fainter_movers():
    frames, found = film("crowd", 16, SIZE), []
    faint = [cv2.addWeighted(frame.image, 0.25, frame.image, 0, 96) for frame in frames]
    for sensitivity in np.linspace(0, 1, 5):
        detector = Detector(sensitivity=sensitivity)
        found.append(sum(np.count_nonzero(detector.process(image).mask) for image in faint))
    assert all(less < more for less, more in itertools.pairwise(found))


if __name__ == "__main__":
    rows = {name: figures(watched(name)) for name in FRAMES}
    rows |= {f"held_out_at_{fps}_fps": figures(*held_out(fps)) for fps in (10, 30)}
    for name, best in json.loads(BASELINE.read_text()).items():
        rows[name] = {figure: max(value, best[figure]) for figure, value in rows[name].items()}
    BASELINE.write_text("{\n" + ",\n".join(f'  "{name}": {json.dumps(row)}' for name, row in rows.items()) + "\n}\n")
