import itertools

import numpy as np
import pytest

from moving_bg_ros.core.overlaps import box_iou
from moving_bg_ros.evaluation.identity import IdentityScorer, _assignment
from moving_bg_ros.evaluation.metrics import Counts


def followed(*frames):
    """Each frame is the true and the found boxes' left edges, by id."""
    identity = IdentityScorer()
    for true, found in frames:
        boxes = ([(left, 0, 10, 10) for left in side.values()] for side in (true, found))
        identity.add(list(true), list(found), box_iou(*boxes))
    return identity.counts(), identity.switches


def test_two_ids_that_swap():
    true = {1: 0, 2: 50}
    assert followed(*[(true, {7: 0, 8: 50})] * 3, (true, {8: 0, 7: 50})) == (Counts(6, 2, 2), 2)


def test_a_gap_is_no_switch_but_a_new_id_after_one_is():
    seen = [{7: 0}, {}, {7: 0}, {}, {8: 0}]
    assert followed(*(({1: 0}, found) for found in seen)) == (Counts(2, 1, 3), 1)


def test_a_pair_is_kept_although_another_box_fits_better():
    assert followed(({1: 0}, {7: 2}), ({1: 0}, {7: 2, 8: 0})) == (Counts(2, 1, 0), 0)


def test_nothing_to_follow():
    assert followed(({}, {})) == (Counts(), 0)


@pytest.mark.parametrize("shape", [(1, 1), (3, 5), (5, 5), (5, 2)])
def test_the_pairing_is_the_best_of_all(shape):
    for gains in np.random.default_rng(0).integers(-3, 6, (30, *shape)).clip(0):
        pairs = _assignment({pair: int(gain) for pair, gain in np.ndenumerate(gains) if gain}).items()
        wide = gains if shape[0] <= shape[1] else gains.T
        choices = itertools.permutations(range(max(shape)), min(shape))
        assert sum(gains[pair] for pair in pairs) == max(wide[range(min(shape)), each].sum() for each in choices)
        assert len({row for row, _ in pairs}) == len({column for _, column in pairs}) == len(pairs)
