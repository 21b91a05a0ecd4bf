import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from moving_bg_ros.core.close.bodies import Body, fitted_box
from moving_bg_ros.core.close.framing import _is_shown, window_round
from moving_bg_ros.core.close.look import Candidate
from moving_bg_ros.core.close.merging import merged

NONE = np.empty((0, 4))


def kept(*found, settled=NONE):
    candidates = [Candidate(box, logit, logit, 0.05, (0, 0), 1, 5, window_round(box), None) for box, logit in found]
    return {each.box for each in merged(candidates, settled)}


def test_of_two_looks_at_one_object_the_surer_is_kept():
    assert kept(((0, 0, 20, 10), 1), ((1, 0, 22, 11), 4)) == {(1, 0, 22, 11)}


def test_a_lamp_gives_way_to_its_car_but_not_to_a_doubtful_box():
    car, lamp = (0, 0, 40, 20), (32, 2, 40, 10)
    assert kept((car, 3), (lamp, 4)) == {car} and lamp in kept((car, -1), (lamp, 4))
    assert not kept((lamp, 4), settled=np.array([car], float))


def test_neighbours_win_over_a_box_round_both():
    left, right = (0, 0, 10, 30), (11, 0, 21, 30)
    assert kept((left, 4), (right, 4), ((0, 0, 21, 30), 2)) == {left, right}


@given(st.floats(-50, 4000), st.floats(-50, 4000), st.floats(1, 3000), st.floats(1, 3000))
def test_the_window_round_a_box_shows_it_well(left, top, width, height):
    box = left, top, left + width, top + height
    assert _is_shown(box, np.array([window_round(box)]), NONE)


def test_a_box_grows_over_its_limbs_but_not_into_a_neighbour_or_a_loose_part():
    levels = np.zeros((60, 60), np.uint8)
    levels[10:50, 20:40] = levels[30:34, 12:48] = levels[52:56, 20:40] = 255
    grown = fitted_box((20, 10, 40, 50), Body(levels, 0, 0, 1), np.array([(40, 0, 60, 60)]))
    assert grown == (12, 10, 40, 50)
