"""The mixture's kernels against a plain transcription of Stauffer and Grimson's equations."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from moving_bg_ros.core.background import gmm

HEIGHT, WIDTH = 4, 90
VIEW = np.uint32([(2, 88), (5, 70), (9, 9), (0, 90)])
PLACES = [(y, x) for y, (left, right) in enumerate(VIEW.tolist()) for x in range(left, right)]
DEVIATIONS, T, ALPHA = 2.5, 0.7, 0.05


def random_state(seed, channels):
    random, shape = np.random.default_rng(seed), (gmm.GAUSSIANS, 1, HEIGHT, WIDTH)
    pixels = random.integers(0, 256, (channels, HEIGHT, WIDTH), np.uint8)
    weights = random.random(shape) ** 3
    means = (pixels + random.normal(0, 30, (gmm.GAUSSIANS, *pixels.shape))).clip(0, 255)
    mixture = np.concatenate(
        [weights / weights.sum(axis=0), random.uniform(gmm.LEAST_VARIANCE, 200, shape), means], axis=1
    )
    return pixels, mixture.astype(np.float32), random.choice(np.uint8([0, 255]), (HEIGHT, WIDTH))


def step(gaussians, pixel, alpha):
    """Whether the pixel is foreground, and the Gaussians after it."""
    w, variance, mean = gaussians[:, 0], gaussians[:, 1], gaussians[:, 2:]
    ranked = sorted(range(len(w)), key=lambda k: -w[k] / np.sqrt(variance[k]))
    background = ranked[: next(b for b in range(1, len(w) + 1) if w[ranked[:b]].sum() > T)]
    k = next((k for k in ranked if np.mean((pixel - mean[k]) ** 2) < DEVIATIONS**2 * variance[k]), None)
    w *= 1 - alpha
    if k is None:
        gaussians[ranked[-1]] = (alpha, gmm.FIRST_VARIANCE, *pixel)
    else:
        w[k] += alpha
        rho = alpha / w[k]
        mean[k] = (1 - rho) * mean[k] + rho * pixel
        variance[k] = max((1 - rho) * variance[k] + rho * np.mean((pixel - mean[k]) ** 2), gmm.LEAST_VARIANCE)
    w /= w.sum()
    return k not in background, gaussians


@settings(max_examples=12, deadline=None, derandomize=True)
@given(seed=st.integers(0, 2**32), channels=st.sampled_from([1, 3]))
def test_a_frame_is_classified_and_learned_as_the_paper_says(seed, channels):
    pixels, mixture, movers = random_state(seed, channels)
    expected, expected_foreground = mixture.astype(float), np.zeros((HEIGHT, WIDTH), np.uint8)
    for y, x in PLACES:
        alpha = ALPHA * (gmm.MOVER_RATE if movers[y, x] else 1)
        is_foreground, expected[..., y, x] = step(expected[..., y, x].copy(), pixels[:, y, x], alpha)
        expected_foreground[y, x] = 255 * is_foreground

    chosen, foreground = np.zeros((2, HEIGHT, WIDTH), np.uint8)
    gmm.classify(0, HEIGHT, VIEW, pixels, mixture, np.float32(DEVIATIONS), np.float32(T), chosen, foreground)
    gmm.update(0, HEIGHT, VIEW, pixels, mixture, chosen, movers, np.float32(ALPHA))
    assert np.array_equal(foreground, expected_foreground)
    assert 0 < np.count_nonzero(foreground) < len(PLACES)
    np.testing.assert_allclose(mixture, expected, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("channels", [1, 3])
def test_the_image_is_the_weighted_sum_of_the_means(channels):
    image, mixture, _ = random_state(1, channels)
    gmm.draw(0, HEIGHT, VIEW, mixture, image)
    for y, x in PLACES:
        assert image[:, y, x] == pytest.approx(mixture[:, 0, y, x] @ mixture[:, 2:, y, x], abs=0.501)


@pytest.mark.parametrize("channels", [1, 3])
def test_a_new_pixel_has_one_gaussian(channels):
    pixels, mixture, _ = random_state(2, channels)
    gmm.start(0, HEIGHT, VIEW, pixels, mixture)
    for y, x in PLACES:
        assert mixture[0, :, y, x].tolist() == [1, gmm.FIRST_VARIANCE, *pixels[:, y, x]]
        assert not mixture[1:, gmm.WEIGHT, y, x].any()
