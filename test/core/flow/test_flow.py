import numpy as np
import pytest
from films import film
from measuring import HEIGHT, SIZE, WIDTH, by_cell, measured, true_shifts

from moving_bg_ros.core.compiled.planes import picture
from moving_bg_ros.core.flow.cells import ALONG, STATIC_X, XX, YY


def last_of(name, frames):
    """The flow's planes; the true shifts; and the cells with texture that are wholly static, and wholly moving."""
    clip = film(name, frames, SIZE)[:10]
    *_, last = measured(clip)
    flow = last.flow._make([*(picture(each, HEIGHT // 4, WIDTH // 4) for each in last.flow[:4]), last.flow.noise])
    textured, share = flow.matches[XX] + flow.matches[YY] > 2 * flow.noise, by_cell(clip[-1].mask / 255)
    return flow, by_cell(true_shifts(*clip[:-3:-1])), textured & (share == 0), textured & (share == 1)


def error_px(shifts, truth, cells):
    assert cells.sum() > 20
    return np.median(np.hypot(*(shifts[:2] - truth))[cells])


@pytest.mark.parametrize(("name", "most_px"), [("fly_over", 0.1), ("parallax", 0.1), ("street", 0.35)])
def test_shifts_are_the_simulators(name, most_px):
    flow, truth, static, moving = last_of(name, 30)
    assert error_px(flow.origins, truth, static) < most_px and error_px(flow.origins, truth, moving) < 0.5


def test_the_ground_is_not_dragged_along_by_movers():
    flow, truth, static, moving = last_of("fly_over", 30)
    assert error_px(flow.ground, truth, static) < 0.05 and error_px(flow.ground, truth, moving) > 1


def test_parallax_explains_the_street_where_the_ground_does_not():
    flow, truth, static, _ = last_of("street", 30)
    standing = static & (np.hypot(*(flow.ground - truth)) > 1)
    assert error_px(flow.parallax[STATIC_X:], truth, standing) < 0.5 * error_px(flow.ground, truth, standing)


def test_a_car_that_keeps_its_distance_shifts_as_if_it_were_at_infinity():
    flow, _, static, moving = last_of("street", 30)
    along = flow.parallax[ALONG]
    assert np.mean(along[static] > 0) > 0.85 and abs(np.median(along[moving])) < 0.1 * np.median(along[static])
