"""The codebook's kernels against a plain transcription of the paper, one frame at a time from random states."""

import itertools
import math
from dataclasses import dataclass

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from moving_bg_ros import Settings
from moving_bg_ros.core.background import codebook
from moving_bg_ros.core.background.codebook import BACKGROUND, CACHE, LEVEL, MOST, UNUSED, WORDS
from moving_bg_ros.core.compiled import Workers

HEIGHT, WIDTH, NOW = 5, 90, 77
ALPHA, BETA, EPSILON, TH1, TH2 = 0.83, 1.17, 5.03, 4, 6


@dataclass
class Codeword:
    held_in: int
    dimmest: float
    brightest: float
    f: int
    idle: int
    p: int
    q: int
    v: np.ndarray

    @classmethod
    def read(cls, stored):
        held_in, dimmest, brightest, f, idle, p, q = stored[:7].tolist()
        return cls(held_in, dimmest / LEVEL, brightest / LEVEL, f, idle, p, q, np.resize(stored[7:] / LEVEL, 3))

    @classmethod
    def new(cls, held_in, rgb):
        return cls(held_in, math.hypot(*rgb), math.hypot(*rgb), 1, 0, NOW, NOW, rgb)

    def matches(self, rgb):
        """Equations 3 and 4, with the noise floor."""
        intensity = math.hypot(*rgb)
        along = (rgb @ self.v) ** 2 / (self.v @ self.v) if self.v.any() else intensity**2
        distortion = math.sqrt(max(intensity**2 - along, 0))
        low, high = ALPHA * self.brightest, min(BETA * self.brightest, self.dimmest / ALPHA)
        return self.held_in != UNUSED and distortion <= EPSILON and low - EPSILON <= intensity <= high + EPSILON

    def update(self, rgb):
        """Equation 5."""
        self.v = (self.f * self.v + rgb) / (self.f + 1)
        self.dimmest, self.brightest = min(math.hypot(*rgb), self.dimmest), max(math.hypot(*rgb), self.brightest)
        self.f, self.idle, self.q = min(self.f + 1, MOST), 0, NOW
        if self.f > TH1:
            self.held_in = BACKGROUND

    def numbers(self):
        return [self.held_in, self.dimmest, self.brightest, self.f, self.idle, self.p, self.q, *self.v]


def learn(book, rgb):
    matched = next((word for word in book if word.matches(rgb)), None)
    if matched:
        matched.update(rgb)
    else:
        spare = min(range(WORDS), key=lambda k: (book[k].held_in, -book[k].idle) if book[k].held_in else (0, 0))
        matched = book[spare] = Codeword.new(CACHE, rgb)
    for word in book:
        if word is not matched:
            word.idle += 1
            word.held_in = UNUSED if word.idle > TH2 else word.held_in


def book_at(words, y, x):
    return [Codeword.read(stored) for stored in words[:, :, y, x]]


def rgb_at(pixels, y, x):
    return np.resize(pixels[:, y, x].astype(float), 3)


def assert_same(book, expected):
    for word, expected_word in zip(book, expected, strict=True):
        assert word.held_in == expected_word.held_in
        if word.held_in != UNUSED:
            assert word.numbers() == pytest.approx(expected_word.numbers(), abs=1 / LEVEL)


def random_state(seed, channels):
    random, shape = np.random.default_rng(seed), (WORDS, HEIGHT, WIDTH)
    palette = np.vstack([random.integers(0, 256, (9, channels)), np.zeros(channels), np.full(channels, 255)])

    def colours(shape):
        return (palette[random.integers(len(palette), size=shape)] + random.normal(0, 4, (*shape, channels))).clip(
            0, 255
        )

    v = colours(shape)
    intensity = np.linalg.norm(v, axis=-1) * math.sqrt(3 / channels)
    brightness = [LEVEL * intensity * random.uniform(*ratios, shape) for ratios in ((0.85, 1), (1, 1.1))]
    held_in, f = random.integers(3, size=shape), random.choice([1, 2, 3, 4, 5, 300, MOST], shape)
    idle, p, q = random.integers(TH2 + 1, size=(3, *shape))
    words = np.stack([held_in, *brightness, f, idle, p, q, *np.moveaxis(LEVEL * v, -1, 0)], axis=1).astype(np.uint16)
    view = np.uint32([(random.integers(3, 9), random.integers(WIDTH - 9, WIDTH - 2)) for _ in range(HEIGHT)])
    return np.moveaxis(colours((HEIGHT, WIDTH)), -1, 0).astype(np.uint8, order="C"), words, view


def in_view(view):
    return [(y, x) for y, (left, right) in enumerate(view.tolist()) for x in range(left, right)]


@settings(max_examples=12, deadline=None, derandomize=True)
@given(seed=st.integers(0, 2**32), channels=st.sampled_from([1, 3]), reach=st.integers(0, 2))
def test_a_frame_is_classified_and_learned_as_the_paper_says(seed, channels, reach):
    pixels, before, view = random_state(seed, channels)
    rules = codebook.Rules(*np.float32([ALPHA, BETA, EPSILON * LEVEL]), reach, np.uint16(TH1), np.uint16(TH2))
    words, (chosen, foreground) = before.copy(), np.zeros((2, HEIGHT, WIDTH), np.uint8)
    codebook.classify(0, HEIGHT, view, pixels, words, rules, view, chosen, foreground)
    codebook.update(0, HEIGHT, view, pixels, words, rules, chosen, NOW)

    books = {place: book_at(before, *place) for place in in_view(view)}
    for y, x in books:
        window = itertools.product(range(y - reach, y + reach + 1), range(x - reach, x + reach + 1))
        background = [word for place in window for word in books.get(place, []) if word.held_in == BACKGROUND]
        assert foreground[y, x] == (0 if any(word.matches(rgb_at(pixels, y, x)) for word in background) else 255)
    for (y, x), book in books.items():
        learn(book, rgb_at(pixels, y, x))
        assert_same(book_at(words, y, x), book)
    assert np.array_equal(words[..., :3], before[..., :3])
    assert 0 < np.count_nonzero(foreground) < len(books)


@pytest.mark.parametrize("channels", [1, 3])
def test_a_new_pixel_has_one_background_codeword(channels):
    pixels, words, view = random_state(1, channels)
    codebook.start(0, HEIGHT, view, pixels, words, NOW)
    for y, x in in_view(view):
        rgb = rgb_at(pixels, y, x)
        assert_same(book_at(words, y, x), [Codeword.new(BACKGROUND, rgb)] + [Codeword.new(UNUSED, rgb)] * (WORDS - 1))


@pytest.mark.parametrize("channels", [1, 3])
def test_the_image_is_the_most_frequent_background_codeword(channels):
    image, words, view = random_state(2, channels)
    codebook.draw(0, HEIGHT, view, words, image)
    for y, x in in_view(view):
        best = max(book_at(words, y, x), key=lambda word: (word.held_in, word.f))
        assert rgb_at(image, y, x) == pytest.approx(best.v, abs=0.5)


def test_a_new_colour_is_promoted_past_th1_and_the_old_one_removed_past_th2():
    red, green = (np.full((24, 24, 3), colour, np.uint8) for colour in ((20, 20, 200), (20, 200, 20)))
    model = codebook.Codebook(red, Settings(codebook_promote_after=TH1, codebook_forget_after=TH2), Workers(1))

    def is_foreground(frame):
        mask = model.foreground(frame, np.eye(3))
        model.learn(mask)
        return mask.all()

    assert [is_foreground(green) for _ in range(TH2)] == [True] * (TH1 + 1) + [False] * (TH2 - TH1 - 1)
    assert not is_foreground(red)
    assert not any([is_foreground(green) for _ in range(TH2 + 1)])  # noqa: C419 - all of the frames must be learned
    assert is_foreground(red)
