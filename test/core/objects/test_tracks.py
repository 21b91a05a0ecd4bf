import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from moving_bg_ros.core.objects import kalman
from moving_bg_ros.core.objects.tracks import JUDGED, Tracker

STILL_CAMERA, STEP_S = np.eye(3), 0.1


def seen(left, top=10, width=20, height=10, speed=60.0, speed_error=5.0, logit=5.0):
    return left, top, left + width, top + height, 0.05, speed, 0.0, speed_error, logit


def follow(looks, camera=STILL_CAMERA, step_s=STEP_S):
    """For each look, the tracks that it saw and that have ids."""
    tracker, reports = Tracker(1, JUDGED), []
    for rows in (np.reshape(each, (-1, 9)) for each in looks):
        tracker.predict(camera, step_s, 0.0)
        measured = kalman.measurements(rows[:, :4], rows[:, 4], rows[:, 5:7], rows[:, 7])
        tracker.update(measured, rows[:, 8], np.ones(len(tracker.awake), bool))
        reports.append(tracker.awake[(tracker.awake["id"] > 0) & (tracker.awake["sighting"] >= 0)])
    return reports


def ids_in(reports):
    return {int(number) for tracks in reports for number in tracks["id"]}


def driving(start, looks, **how):
    return [[seen(start + 6 * number, **how)] for number in range(looks)]


def test_one_sighting_is_not_reported_nor_is_what_seems_not_to_move():
    assert not ids_in(follow([[seen(10, logit=20)], [], [seen(180)], []]))
    assert not ids_in(follow([[seen(10, speed=0, logit=-0.5)]] * 50))


def test_faint_evidence_adds_up_to_a_later_report_and_sooner_if_the_track_goes_somewhere():
    def first_report(logit, speed):
        looks = [[seen(speed * STEP_S * number, speed=speed, logit=logit - JUDGED.bias)] for number in range(30)]
        return [*map(len, follow(looks))].index(1)

    assert 1 == first_report(5, 3) < first_report(0.3, 60) < first_report(0.3, 3) < 15


def test_looks_that_follow_closely_count_for_less():
    def seconds(step_s):
        looks = [[seen(60 * step_s * number, logit=0.5 - JUDGED.bias)] for number in range(100)]
        return [*map(len, follow(looks, step_s=step_s))].index(1) * step_s

    assert seconds(1 / 30) > seconds(0.1) / 2


def test_an_id_survives_a_short_occlusion_but_not_a_long_one():
    def ids(hidden):
        return ids_in(follow([[] if 10 <= number < 10 + hidden else [seen(6 * number)] for number in range(75)]))

    assert ids(hidden=30) == {1} and ids(hidden=55) == {1, 2}


def test_what_slows_while_hidden_has_its_id_again():
    assert ids_in(follow([*driving(0, 10), *[[]] * 20, *driving(135, 10)])) == {1}


def test_what_comes_the_other_way_does_not_take_the_id_of_what_has_left():
    oncoming = [[seen(66 - 6 * number, top=20, speed=-60)] for number in range(5)]
    assert ids_in(follow([*driving(0, 10), *[[]] * 5, *oncoming])) == {1, 2}


def test_a_newcomer_far_from_a_hidden_track_does_not_get_its_id():
    assert ids_in(follow([*driving(0, 10), *[[]] * 20, *driving(180, 10, top=150)])) == {1, 2}


@pytest.mark.parametrize(("seconds", "later_id"), [(60, 1), (70, 2)])
def test_what_stops_is_not_reported_but_has_its_id_when_it_goes_on(seconds, later_id):
    standing = [[seen(60, speed=0, logit=1)]] * 25
    reports = follow([*driving(0, 10), *standing, *[[]] * (10 * seconds - 10), *driving(63, 10)])
    assert len(reports[14]) == 1 and not ids_in(reports[30:-10]) and reports[-1]["id"].tolist() == [later_id]


def test_a_car_that_passes_one_that_stands_keeps_its_own_id():
    standing = [[seen(100, speed=0)]] * 5 + [[]] * 20
    assert ids_in(follow(standing + driving(0, 35, top=13))[25:]) == {2}


@pytest.mark.parametrize("speed", [(60, 5), (0, 300)])
def test_velocity_is_against_the_background_whether_or_not_it_is_measured(speed):
    panning = np.array([(1.0, 0, -6), (0, 1, 0), (0, 0, 1)])
    (track,) = follow([[seen(50, speed=speed[0], speed_error=speed[1])]] * 15, panning)[-1]
    assert track["velocity"] == pytest.approx((60, 0), abs=1)


@pytest.mark.parametrize("speed_error", [80, 800])
def test_what_leaps_its_own_width_is_followed(speed_error):
    reports = follow([[seen(45 * number, speed=0, speed_error=speed_error)] for number in range(8)], step_s=1 / 30)
    assert [tracks["id"].tolist() for tracks in reports[2:]] == [[1]] * 6
    assert reports[-1]["velocity"][0, 0] == pytest.approx(45 * 30, rel=0.02)


def test_flickers_that_are_not_in_line_are_no_leaps():
    assert not ids_in(
        follow([[seen(left, speed=0, speed_error=80)] for left in (0, 45, 0, 45, 140, 95, 190)], step_s=1 / 30)
    )


def test_what_goes_behind_something_comes_out_with_its_id():
    going = [[seen(60 + 6 * number, width=20 - 6 * number, speed=40)] for number in range(4)]
    coming = [[seen(200, width=6 * number, speed=40)] for number in range(1, 4)]
    assert ids_in(follow([*driving(0, 10), *going, *[[]] * 17, *coming, *driving(204, 5)])) == {1}


def test_what_rests_is_dropped_though_it_shimmers():
    reports = follow([*driving(0, 10), *[[seen(60, speed=0, logit=2)]] * 60])
    assert len(reports[18]) == 1 and sum(map(len, reports[40:])) < 8


def test_a_flicker_nearby_gives_a_newcomer_no_false_velocity():
    reports = follow([[seen(60)], *driving(100, 4)])
    assert np.concatenate(reports)["velocity"][:, 0] == pytest.approx([60] * 3)


def test_a_fragment_that_is_left_behind_does_not_take_the_id():
    (*_, split) = follow([*driving(0, 10), [seen(60, width=5), seen(62)], [seen(66, width=5), seen(68)]])
    assert np.exp(split[split["id"] == 1]["log_size"][0, 0]) == pytest.approx(20)


def test_two_that_cross_keep_their_ids():
    reports = follow([[seen(6 * number), seen(120 - 6 * number, top=12, speed=-60)] for number in range(21)])
    assert all((tracks["velocity"][:, 0] > 0).tolist() == (tracks["id"] == 1).tolist() for tracks in reports)
    assert ids_in(reports) == {1, 2}


def test_a_track_that_no_window_showed_loses_no_evidence():
    tracker, nothing = Tracker(1, JUDGED), kalman.measurements(np.empty((0, 4)), np.empty(0), np.empty((0, 2)), 1.0)
    one = kalman.measurements(np.array([(0.0, 0, 20, 10)]), np.array([0.05]), np.zeros((1, 2)), np.ones(1))
    tracker.predict(STILL_CAMERA, STEP_S, 0.0)
    tracker.update(one, np.array([5.0]), np.empty(0, bool))
    before = tracker.awake["evidence"].tolist()
    tracker.predict(STILL_CAMERA, STEP_S, 0.0)
    tracker.update(nothing, np.empty(0), np.zeros(1, bool))
    assert tracker.awake["evidence"].tolist() == before


@given(st.lists(st.lists(st.tuples(st.floats(0, 200), st.floats(1, 60), st.floats(-3, 9)), max_size=6), max_size=25))
def test_whatever_is_seen_no_id_is_given_twice_and_every_state_is_sound(looks):
    for tracks in follow([[seen(left, width=width, logit=logit) for left, width, logit in each] for each in looks]):
        assert len(set(tracks["id"])) == len(set(tracks["sighting"])) == len(tracks)
        assert np.isfinite(kalman.boxes_of(tracks)).all() and (tracks["middle_variance"] > 0).all()
