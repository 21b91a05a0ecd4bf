"""ViBe's kernels against a plain transcription of Barnich and Van Droogenbroeck's algorithm, given the same draws."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from moving_bg_ros import Settings
from moving_bg_ros.core.background import vibe
from moving_bg_ros.core.compiled import Workers

HEIGHT, WIDTH = 36, 90  # More than one strip.
VIEW = np.uint32([(0, 0)] + [(1 + y % 4, WIDTH - 1 - y % 5) for y in range(HEIGHT - 2)] + [(0, 0)])
PLACES = [(y, x) for y, (left, right) in enumerate(VIEW.tolist()) for x in range(left, right)]
cases = given(seed=st.integers(0, 2**32), channels=st.sampled_from([1, 3]))
quick = settings(max_examples=6, deadline=None, derandomize=True)


def random_state(random, channels):
    pixels = random.integers(0, 256, (channels, HEIGHT, WIDTH), np.uint8)
    spread = random.uniform(10, 200, (HEIGHT, WIDTH))
    samples = random.normal(pixels, spread, (vibe.SAMPLES, *pixels.shape)).clip(0, 255).astype(np.uint8)
    return pixels, samples, samples.sum(axis=0, dtype=np.uint16)


@quick
@given(seed=st.integers(0, 2**32), channels=st.sampled_from([1, 3]), radius=st.sampled_from([7.3, 20.0, 80.0]))
def test_background_has_two_samples_within_the_radius(seed, channels, radius):
    pixels, samples, _ = random_state(np.random.default_rng(seed), channels)
    foreground, expected = np.zeros((2, HEIGHT, WIDTH), np.uint8)
    for y, x in PLACES:
        distances = np.sqrt(np.mean((samples[..., y, x].astype(float) - pixels[:, y, x]) ** 2, axis=1))
        expected[y, x] = 0 if np.count_nonzero(distances < radius) >= 2 else 255
    vibe.classify(0, HEIGHT, VIEW, pixels, samples, radius, foreground)
    assert np.array_equal(foreground, expected)


@quick
@cases
def test_background_pixels_replace_their_own_and_their_neighbours_samples(seed, channels):
    random = np.random.default_rng(seed)
    pixels, samples, totals = random_state(random, channels)
    movers, lottery = random.choice(np.uint8([0, 255]), (HEIGHT, WIDTH)), random.integers(0, 2, 300, np.uint8)
    draws = random.integers((vibe.SAMPLES, 200, 8), size=(HEIGHT, 2, 3), dtype=np.int32)
    expected = samples.copy()
    for y, x in PLACES:
        (own_sample, own_ticket, _), (sample, ticket, neighbour) = draws[y]
        if lottery[own_ticket + x] and not movers[y, x]:
            expected[own_sample, :, y, x] = pixels[:, y, x]
        dx, dy = vibe.NEIGHBOURS[neighbour]
        if lottery[ticket + x] and not movers[y + dy, x + dx]:
            expected[sample, :, y, x] = pixels[:, y + dy, x + dx]
    vibe.update(0, HEIGHT, VIEW, pixels, samples, totals, movers, lottery, draws)
    assert np.array_equal(samples, expected)
    assert np.array_equal(totals, expected.sum(axis=0))


@quick
@cases
def test_a_new_pixel_samples_its_neighbours_and_the_image_is_their_mean(seed, channels):
    random = np.random.default_rng(seed)
    pixels, samples, totals = random_state(random, channels)
    neighbours, image = random.integers(8, size=(HEIGHT, vibe.SAMPLES), dtype=np.int32), np.zeros_like(pixels)
    vibe.start(0, HEIGHT, VIEW, pixels, samples, totals, neighbours)
    vibe.draw(0, HEIGHT, VIEW, totals, image)
    for y, x in PLACES:
        dx, dy = vibe.NEIGHBOURS[neighbours[y]].T
        assert np.array_equal(samples[..., y, x].T, pixels[:, y + dy, x + dx])
        assert np.abs(image[:, y, x] - samples[..., y, x].mean(axis=0)).max() <= 0.5


@pytest.mark.parametrize("subsampling", [4, 16])
def test_samples_are_replaced_at_the_papers_rate(subsampling):
    dark, light, frames = np.zeros((64, 64, 1), np.uint8), np.full((64, 64, 1), 200, np.uint8), 5 * subsampling
    model = vibe.Vibe(dark, Settings(vibe_subsampling=subsampling), Workers(1))
    for _ in range(frames):
        model.foreground(light, np.eye(3))
        model.learn(np.zeros((64, 64), np.uint8))
    surviving = (1 - 1 / (subsampling * vibe.SAMPLES)) ** (2 * frames)
    assert model.image()[8:-8, 8:-8].mean() == pytest.approx(200 * (1 - surviving), rel=0.1)
