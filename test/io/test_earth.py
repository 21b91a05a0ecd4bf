import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from moving_bg_ros.io.earth import Earth


def test_a_degree_has_its_length_on_the_ellipsoid():
    earth = Earth(45.0, 7.0, point=(10.0, 20.0, 5.0))
    north, east = earth.degrees([[10, 20 + 111.132, 0], [10 + 78.847, 20, 0]])
    assert north == pytest.approx([45.001, 7.0], abs=1e-7)
    assert east == pytest.approx([45.0, 7.001], abs=1e-7)


@given(st.floats(-89, 89), st.floats(-180, 180), st.floats(-1e5, 1e5), st.floats(-1e5, 1e5))
def test_points_come_back_from_degrees(latitude, longitude, x, y):
    earth = Earth(latitude, longitude, point=(3.0, -4.0, 0.0))
    assert earth.points(earth.degrees([[x, y]]))[0] == pytest.approx([x, y], abs=1e-4)


def test_unknown_points_and_no_points():
    assert np.isnan(Earth(1.0, 2.0).degrees([[np.nan] * 3])).all()
    assert Earth(1.0, 2.0).degrees([]).shape == (0, 2)


def test_north_leans_towards_the_pole():
    earth = Earth(60.0, 0.0)
    here, further = earth.points([[60.0, 1.0], [60.001, 1.0]])
    assert earth.north_rad([[60.0, 1.0], [60.0, 0.0]]) == pytest.approx([np.arctan2(*(further - here)), 0], abs=1e-5)
