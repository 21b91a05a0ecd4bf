import numpy as np
import pytest

from moving_bg_ros.core.objects.blobs import BLOB
from moving_bg_ros.core.objects.tracks import CONFIRM, Tracker

STILL_CAMERA = np.eye(3)


def blob(left, top=10, width=20, height=10, own_x=2.0, support=1.0):
    return left, top, left + width, top + height, width * height, own_x, 0.0, support, 0, 0


def follow(frames, camera=STILL_CAMERA):
    tracker = Tracker(1, CONFIRM)
    return [tracker.update(np.array(blobs, BLOB), camera, 1 / 30)[0] for blobs in frames]


def test_one_sighting_is_not_reported_nor_is_what_never_moves():
    assert not any(map(len, follow([[blob(10)], [], [blob(80)], []])))
    assert not any(map(len, follow([[blob(10, own_x=0, support=-0.5)]] * 20)))


def test_an_id_survives_a_short_occlusion_but_not_a_long_one():
    def ids(hidden):
        reports = follow([[] if 30 <= number < 30 + hidden else [blob(2 * number)] for number in range(150)])
        return {int(number) for tracks in reports for number in tracks["id"]}

    assert ids(hidden=15) == {1} and ids(hidden=90) == {1, 2}


@pytest.mark.parametrize("own_x", [2.0, np.nan])
def test_velocity_is_against_the_background(own_x):
    panning = np.array([(1.0, 0, -2), (0, 1, 0), (0, 0, 1)])
    (track,) = follow([[blob(50, own_x=own_x)]] * 20, panning)[-1]
    assert (track["velocity_x"], track["velocity_y"]) == pytest.approx((60, 0), abs=1)


def test_steady_evidence_scores_higher():
    tracks = follow([[blob(2 * number), blob(2 * number, top=50, support=0.3)] for number in range(30)])[-1]
    assert 1 >= tracks["score"][0] > tracks["score"][1] > 0
