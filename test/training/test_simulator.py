import cv2
import numpy as np
import pytest
from films import film
from measuring import MATRIX, SIZE, true_shifts

from training.simulator import filming
from training.simulator.random_shoots import HARD, RIGS, Brief, random_shoot


def warped_back(earlier, shifts):
    y, x = np.indices(earlier.shape[:2])
    return cv2.remap(earlier, np.float32(x + shifts[0]), np.float32(y + shifts[1]), cv2.INTER_LINEAR, None, 1)


@pytest.mark.parametrize("brief", [*map(Brief, RIGS), *HARD[1:]])
def test_a_seed_always_gives_the_same_clip_and_another_seed_another(brief):
    one, again, other = (filming.film(random_shoot(seed, (96, 64), 0.2, brief), 3, 15)[-1] for seed in (1, 1, 2))
    assert np.array_equal(one.image, again.image) and np.array_equal(one.fine_ids, again.fine_ids)
    assert not np.array_equal(one.image, other.image)


@pytest.mark.parametrize(("name", "on_movers"), [("parallax", True), ("parallax", False), ("street", False)])
def test_depth_poses_and_places_carry_one_frame_onto_another(name, on_movers):
    earlier, frame = film(name, 30, SIZE)[5:12:6]
    where = (frame.mask > 0) == on_movers
    carried = cv2.absdiff(warped_back(earlier.image, true_shifts(frame, earlier)), frame.image)
    assert carried[where].mean() < 0.6 * cv2.absdiff(earlier.image, frame.image)[where].mean()


def test_the_homography_is_the_grounds():
    earlier, frame = film("fly_over", 30, SIZE)[5:7]
    pixel = np.array([30.0, 20.0])
    before = pixel + true_shifts(frame, earlier)[:, 20, 30]
    assert cv2.perspectiveTransform(before[None, None], frame.homography)[0, 0] == pytest.approx(pixel, abs=0.02)


def test_boxes_places_and_velocities_tell_one_story():
    earlier, frame = film("crossing", 75, SIZE)[5:7]
    assert len(frame.boxes) == 2
    for number, (left, top, width, height) in frame.boxes.items():
        seen = MATRIX @ ((frame.places[number] + (0, 0, 0.7) - frame.pose[:3, 3]) @ frame.pose[:3, :3])
        assert seen[:2] / seen[2] == pytest.approx((left + width / 2, top + height / 2), abs=2)
        assert frame.velocities[number] == pytest.approx(30 * (frame.places - earlier.places)[number], abs=0.01)


def test_a_car_that_pauses_stays_a_mover_but_a_parked_one_is_none():
    paused = film("stop_and_go", 80, SIZE)[45]
    assert len(paused.boxes) == 1 and not paused.is_moving.any()
    assert len(film("street", 30, SIZE)[0].boxes) == 1
