import cv2
import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from moving_bg_ros.core.compiled import kernel
from moving_bg_ros.core.compiled.numerics import quantile, solve_least_squares, sort_order
from moving_bg_ros.core.compiled.patch import MARGIN, SHORT_ONE, columns, larger, mean, root, rows, smaller
from moving_bg_ros.core.compiled.planes import extend_edges, load, new_planes, new_shorts, picture, sample, store

HEIGHT, WIDTH = 21, 30


@kernel
def extended(planes):
    extend_edges(planes, HEIGHT, WIDTH, MARGIN)


def random_planes(seed):
    planes = new_planes(2, HEIGHT, WIDTH)
    picture(planes, HEIGHT, WIDTH)[:] = np.random.default_rng(seed).uniform(1, 255, (2, HEIGHT, WIDTH))
    extended(planes)
    return planes


@kernel
def every_operation(planes, x, y, out):
    a, b = load(planes, 0, x, y), load(planes, 1, x, y)
    result = root(abs(a - b)) * 2 + smaller(a, 100) / larger(50.0, b) - (a > b) + 3 * (a < 9) + columns() * rows()
    store(out, 0, 0, 0, result + mean(a))


@kernel
def sampled(planes, x, y, out):
    store(out, 0, 0, 0, sample(planes, 1, x, y))


@given(st.integers(0, 99), st.integers(0, WIDTH - 8), st.integers(0, HEIGHT - 8))
def test_patches_compute_as_arrays_do(seed, x, y):
    planes, out = random_planes(seed), new_planes(1, 8, 8)
    every_operation(planes, x, y, out)
    a, b = picture(planes, HEIGHT, WIDTH)[:, y : y + 8, x : x + 8]
    expected = np.sqrt(abs(a - b)) * 2 + a.clip(max=100) / b.clip(min=50) - (a > b) + 3 * (a < 9)
    assert picture(out, 8, 8)[0] == pytest.approx((expected + np.indices((8, 8)).prod(axis=0)) + a.mean(), rel=1e-5)


@given(st.floats(-10, WIDTH), st.floats(-10, HEIGHT))
def test_sampling_is_bilinear_and_repeats_the_edge(x, y):
    planes, out = random_planes(0), new_planes(1, 8, 8)
    sampled(planes, x, y, out)
    padded = np.pad(picture(planes, HEIGHT, WIDTH)[1], 20, "edge")
    assert picture(out, 8, 8)[0] == pytest.approx(cv2.getRectSubPix(padded, (8, 8), (x + 23.5, y + 23.5)), abs=0.01)


@given(st.integers(-(2**62), 2**62), st.integers(-(2**62), 2**62))
def test_no_position_reads_outside_its_layer(x, y):
    planes, out = random_planes(0), new_planes(1, 8, 8)
    planes[0] = np.nan
    sampled(planes, float(x), float(y), out)
    assert picture(out, 8, 8).min() >= 1


@kernel
def copied(source, target):
    store(target, 0, 0, 0, load(source, 0, 0, 0))


@given(st.integers(0, 99))
def test_fixed_point_planes_round_and_saturate(seed):
    floats, shorts, back = new_planes(1, 8, 8), new_shorts(1, 8, 8), new_planes(1, 8, 8)
    picture(floats, 8, 8)[:] = np.random.default_rng(seed).uniform(-400, 400, (8, 8))
    copied(floats, shorts)
    copied(shorts, back)
    assert np.array_equal(back, np.rint(floats * SHORT_ONE).clip(-(2**15), 2**15 - 1) / SHORT_ONE)


@kernel
def solved(terms, equations):
    solve_least_squares(terms, equations)


@given(st.integers(0, 99))
def test_least_squares_equal_numpys(seed):
    terms, equations = np.random.default_rng(seed).normal(size=(5, 41)), np.empty((4, 5))
    solved(terms, equations)
    assert equations[:, -1] == pytest.approx(np.linalg.lstsq(terms[:-1].T, terms[-1], rcond=None)[0], abs=1e-6)


@kernel
def ordered(keys, share, order):
    sort_order(keys, order)
    return quantile(keys.copy(), share)


@given(st.lists(st.integers(0, 3) | st.integers(0, 2**40), max_size=50), st.floats(0, 1))
def test_orders_and_quantiles_equal_numpys(keys, share):
    order = np.empty(len(keys), np.int64)
    value = ordered(np.array(keys, np.int64), share, order)
    assert order.tolist() == np.argsort(keys, kind="stable").tolist()
    assert value == (sorted(keys)[int(share * (len(keys) - 1))] if keys else 0)


def test_the_type_of_a_long_tuple_is_not_worked_out_in_each_call(monkeypatch):
    total, looked_at = kernel(lambda values: sum(values)), []
    assert (total((1,) * 60), total((0.5,) * 60)) == (60, 30)
    monkeypatch.setattr(total.dispatcher, "typeof_pyval", lambda value: looked_at.append(value) or numba.typeof(value))
    assert {total((number,) * 60) / 60 - number for number in range(50) if np.ones(number).size} == {0}
    assert not looked_at
