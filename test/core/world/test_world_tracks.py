import numpy as np
import pytest

from moving_bg_ros.core.world.world_tracks import WorldTracks


def followed(places, noise_m):
    tracks, noise = WorldTracks(), np.eye(2)[None] * noise_m**2
    return [
        tracks.update(n / 10, np.array([7]), np.array([[*xy, np.nan, np.nan]]), noise, noise)
        for n, xy in enumerate(places)
    ]


def test_noisy_places_give_the_velocity_within_its_covariance():
    places = np.arange(40)[:, None] * (0.3, -0.1) + np.random.default_rng(0).normal(0, 0.2, (40, 2))
    (state,), (covariance,) = followed(places, 0.2)[-1]
    off = state[2:] - (3, -1)
    assert off @ np.linalg.inv(covariance[2:, 2:]) @ off < 5.99 and covariance[2, 2] < 1


def test_a_box_that_leaps_moves_the_place_and_not_the_velocity():
    (state,), _ = followed([(0.1 * n + 5 * (n >= 20), 0) for n in range(22)], 0.1)[-1]
    assert state == pytest.approx((7.1, 0, 1, 0), abs=0.05)
