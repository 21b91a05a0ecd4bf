import numpy as np
import pytest

from moving_bg_ros.core.objects.blobs import BLOB
from moving_bg_ros.core.objects.tracks import JUDGED, Tracker

STILL_CAMERA = np.eye(3)


def blob(left, top=10, width=20, height=10, own_x=2.0, support=1.0, still=0):
    return left, top, left + width, top + height, width * height, own_x, 0.0, support, 2 + support, still, 0, 0, 0


def follow(frames, camera=STILL_CAMERA):
    tracker = Tracker(1, JUDGED)
    return [tracker.update(np.array(blobs, BLOB), camera, 1 / 30)[0] for blobs in frames]


def test_one_sighting_is_not_reported_nor_is_what_never_moves():
    assert not any(map(len, follow([[blob(10)], [], [blob(80)], []])))
    assert not any(map(len, follow([[blob(10, own_x=0, support=-0.5)]] * 20)))


def test_an_id_survives_a_short_occlusion_but_not_a_long_one():
    def ids(hidden):
        reports = follow([[] if 30 <= number < 30 + hidden else [blob(2 * number)] for number in range(220)])
        return {int(number) for tracks in reports for number in tracks["id"]}

    assert ids(hidden=90) == {1} and ids(hidden=165) == {1, 2}


@pytest.mark.parametrize(("seconds", "later_id"), [(60, 1), (70, 2)])
def test_what_stops_is_not_reported_but_has_its_id_when_it_goes_on(seconds, later_id):
    arriving, leaving = ([[blob(start + 2 * number)] for number in range(20)] for start in (0, 40))
    reports = follow([*arriving, *[[blob(40, own_x=0)]] * 15, *[[]] * (30 * seconds), *leaving])
    assert not any(map(len, reports[35:-19])) and reports[-1]["id"].tolist() == [later_id]


def test_a_car_that_passes_one_that_stands_keeps_its_own_id():
    standing = [[blob(100, own_x=0)]] * 15 + [[]] * 60
    reports = follow(standing + [[blob(2 * number, top=13)] for number in range(100)])
    assert {int(number) for tracks in reports[75:] for number in tracks["id"]} == {2}


@pytest.mark.parametrize("own_x", [2.0, np.nan])
def test_velocity_is_against_the_background(own_x):
    panning = np.array([(1.0, 0, -2), (0, 1, 0), (0, 0, 1)])
    (track,) = follow([[blob(50, own_x=own_x)]] * 20, panning)[-1]
    assert (track["velocity_x"], track["velocity_y"]) == pytest.approx((60, 0), abs=1)


def test_what_leaps_its_own_width_is_followed_without_flow():
    reports = follow([[blob(45 * number, own_x=0.1)] for number in range(8)])
    assert [tracks["id"].tolist() for tracks in reports[2:]] == [[1]] * 6
    assert reports[-1]["velocity_x"] == pytest.approx(45 * 30)


def test_a_flicker_nearby_gives_a_slow_newcomer_no_false_velocity():
    reports = follow([[blob(60)], *([blob(100 + 2 * number)] for number in range(4))])
    assert np.hstack([tracks["velocity_x"] for tracks in reports]) == pytest.approx([60] * 3)


def test_a_fragment_that_is_left_behind_does_not_take_the_id():
    walking = [[blob(2 * number)] for number in range(10)]
    (*_, split) = follow([*walking, [blob(20, width=5), blob(33, width=30)], [blob(22, width=5), blob(24)]])
    assert split[split["id"] == 1]["right"].tolist() == [44]


def test_leaps_in_line_make_up_for_a_doubtful_judge():
    assert len(follow([[blob(45 * number, own_x=0.1, support=-0.5)] for number in range(4)])[-1]) == 1


def test_the_tracker_keeps_one_row_for_each_thing():
    tracker = Tracker(1, JUDGED)
    for number in range(10):
        tracker.update(np.array([blob(2 * number), blob(2 * number, top=50)], BLOB), STILL_CAMERA, 1 / 30)
    assert len(tracker._tracks) == 2


def test_what_the_flow_finds_at_rest_is_dropped_though_the_judge_believes_in_it():
    arriving, leaving = ([[blob(start + 2 * number)] for number in range(20)] for start in (0, 40))
    reports = follow([*arriving, *[[blob(40, own_x=0, still=1)]] * 300, *leaving])
    assert not any(map(len, reports[80:320])) and reports[-1]["id"].tolist() == [1]


def test_flickers_that_are_not_in_line_are_no_leaps():
    assert not any(map(len, follow([[blob(left, own_x=0.1)] for left in (0, 45, 0, 45, 140, 95, 190)])))


def test_what_slows_while_hidden_has_its_id_again():
    reports = follow([[] if 30 <= number < 90 else [blob(2 * number - 45 * (number >= 90))] for number in range(120)])
    assert reports[-1]["id"].tolist() == [1]


def test_steady_evidence_scores_higher():
    tracks = follow([[blob(2 * number), blob(2 * number, top=50, support=0.3)] for number in range(30)])[-1]
    assert 1 >= tracks["score"][0] > tracks["score"][1] > 0


def test_scraps_of_what_stands_are_not_reported_and_do_not_take_its_place():
    arriving, leaving = ([[blob(start + 2 * number)] for number in range(20)] for start in (0, 40))
    standing = [[blob(40, own_x=0, still=1)]] * 70
    shrinking = [[blob(40, width=width, own_x=0, still=1)] for width in (15, 11, 8, 6, 4, 3) for _ in range(60)]
    reports = follow([*arriving, *standing, *shrinking, *leaving])
    assert not any(map(len, reports[85:-20])) and reports[-1]["id"].tolist() == [1]


def test_what_stands_is_dropped_though_it_shimmers():
    arriving = [[blob(2 * number)] for number in range(20)]
    reports = follow([*arriving, *[[blob(40, own_x=0, still=number % 5 < 3)] for number in range(300)]])
    assert len(reports[25]) == 1 and not any(map(len, reports[160:]))


def test_a_track_that_begins_on_a_sleeping_one_gets_its_id():
    arriving, standing = [[blob(2 * number)] for number in range(20)], [[blob(40, own_x=0, still=1)]] * 90
    doubted_back = blob(40, width=10, own_x=0, support=-0.5, still=1)
    reports = follow([*arriving, *standing, *([doubted_back, blob(52 + 2 * step, width=8)] for step in range(5))])
    assert reports[-1]["id"].tolist() == [1]
