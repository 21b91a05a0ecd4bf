import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from moving_bg_ros.core.overlaps import box_iou
from moving_bg_ros.evaluation.metrics import Counts, box_counts, box_counts_by_overlap, boxes_of, pixel_counts

box = st.tuples(st.integers(0, 20), st.integers(0, 20), st.integers(1, 12), st.integers(1, 12))


def painted(left, top, width, height):
    mask = np.zeros((32, 32), np.uint8)
    mask[top : top + height, left : left + width] = 255
    return mask


def test_figures():
    counts = Counts(4, 1, 1) + Counts(2, 1, 3)
    assert (counts.precision, counts.recall, counts.f, counts.pcc) == pytest.approx((6 / 8, 6 / 10, 2 / 3, 1 / 2))
    assert all(map(math.isnan, (Counts().precision, Counts().recall, Counts().f, Counts().iou)))


def test_unjudged_pixels_count_for_nothing():
    assert pixel_counts(painted(0, 0, 4, 2), painted(2, 0, 4, 2), painted(1, 0, 9, 1)) == Counts(2, 1, 2)


@pytest.mark.parametrize(
    ("found", "truth", "expected"),
    [
        ([], [], Counts()),
        ([(0, 0, 4, 4)], [], Counts(fp=1)),
        ([], [(0, 0, 4, 4)], Counts(fn=1)),
        ([(0, 0, 4, 2)], [(0, 0, 4, 4)], Counts(tp=1)),
        ([(0, 0, 7, 1)], [(0, 0, 15, 1)], Counts(fp=1, fn=1)),
        ([(0, 0, 4, 4), (0, 0, 4, 3)], [(0, 0, 4, 4)], Counts(tp=1, fp=1)),
        ([(0, 0, 0, 0)], [(0, 0, 0, 0)], Counts(fp=1, fn=1)),
    ],
)
def test_boxes_match_one_to_one(found, truth, expected):
    assert box_counts(found, truth) == expected


def test_an_ignored_box_can_hit_but_is_never_false():
    assert box_counts([(0, 0, 4, 4), (9, 9, 4, 4)], [(0, 0, 4, 4)], ignored=[True, True]) == Counts(tp=1)


@given(box, box)
def test_box_iou_is_that_of_the_painted_boxes(first, second):
    assert box_iou(first, second)[0, 0] == pytest.approx(pixel_counts(painted(*first), painted(*second)).iou)
    assert boxes_of(painted(*first)).tolist() == [list(first)]


@given(st.lists(box, max_size=6), st.lists(box, max_size=6))
def test_every_box_is_counted_once_and_a_stricter_overlap_never_helps(found, truth):
    curve = box_counts_by_overlap(found, truth)
    assert {(each.tp + each.fp, each.tp + each.fn) for each in curve} == {(len(found), len(truth))}
    assert [each.tp for each in curve] == sorted((each.tp for each in curve), reverse=True)
