"""The online codebook of Gong, Yu and Gordon: each pixel keeps a few colours, each with a range of brightness."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..arrays import Floats, Image, Mask, Matrix
from ..compiled import Workers, inline, kernel
from ..settings import Settings
from .canvas import CanvasModel, Spans
from .warp import Channels

WORDS = 3
# A codeword's planes: its set; the paper's min I, max I, f, lambda, p and q; then v, one for each channel.
SET, DIMMEST, BRIGHTEST, FREQUENCY, IDLE, FIRST_SEEN, LAST_SEEN, COLOUR = range(8)
UNUSED, CACHE, BACKGROUND = range(3)
Words = NDArray[np.uint16]  # words x planes x height x width. Memory traffic sets the speed, hence 16 bits.
LEVEL = 128  # One grey level, in the units of v and I.
MOST = 65535  # f stops here. p and q wrap round, but nothing depends on them.
UNMATCHED = 4  # Added to the number of the most expendable codeword, in `chosen`, where none matches.
_BLOCK = 64  # Pixels that search their windows together, until all of them have a match.


class Rules(NamedTuple):
    alpha: np.float32
    beta: np.float32
    distortion: np.float32  # In the units of v. It also widens the brightness bounds, which would close near black.
    reach: int  # The window is 2 * reach + 1 wide.
    promote_after: np.uint16  # th1
    forget_after: np.uint16  # th2


class Codebook(CanvasModel):
    def __init__(self, first_frame: Image, settings: Settings, workers: Workers) -> None:
        super().__init__(first_frame, settings, workers)
        self._rules = Rules(
            alpha=np.float32(settings.codebook_alpha**settings.threshold_scale),
            beta=np.float32(settings.codebook_beta**settings.threshold_scale),
            distortion=np.float32(settings.codebook_distortion * settings.threshold_scale * LEVEL),
            reach=settings.codebook_search_radius,
            promote_after=np.uint16(settings.codebook_promote_after),
            forget_after=np.uint16(settings.codebook_forget_after),
        )
        self._words = self._canvas.add_layers((WORDS, COLOUR + len(self._pixels)), np.uint16)
        self._chosen = np.zeros(self._canvas.shape, np.uint8)
        self._time = 1
        self._take_in(first_frame)

    def foreground(self, frame: Image, previous_from_frame: Matrix) -> Mask:
        self._time += 1
        return super().foreground(frame, previous_from_frame)

    def learn(self, movers: Mask) -> None:
        """`movers` is not needed: the cache keeps them out of the background."""
        self._run(update, self._canvas.view, self._pixels, self._words.array, self._rules, self._chosen, self._time)

    def _start(self, opened: Spans) -> None:
        self._run(start, opened, self._pixels, self._words.array, self._time)

    def _classify(self, foreground: Mask) -> None:
        state = self._pixels, self._words.array, self._rules
        self._run(classify, self._canvas.view, *state, self._canvas.known, self._chosen, foreground)

    def _draw(self, background: Channels) -> None:
        self._run(draw, self._canvas.view, self._words.array, background)


@inline
def _read_row(pixels: Channels, y: int, left: int, right: int, colours: Floats) -> None:
    """Blue, green, red and the intensity |p|, in the units of v. A grey plane serves as all three."""
    for x in range(left, right):
        blue = np.float32(LEVEL) * np.float32(pixels[0, y, x])
        green = np.float32(LEVEL) * np.float32(pixels[len(pixels) // 2, y, x])
        red = np.float32(LEVEL) * np.float32(pixels[len(pixels) - 1, y, x])
        colours[0, x], colours[1, x], colours[2, x] = blue, green, red
        colours[3, x] = np.sqrt(blue * blue + green * green + red * red)


@inline
def _rounded(value: Any) -> Any:
    return np.uint16(np.int32(value + np.float32(0.5)))


@kernel
def start(first: int, end: int, spans: Spans, pixels: Channels, words: Words, time: int) -> None:
    """One background codeword, and an empty cache."""
    colours = np.empty((4, pixels.shape[2]), np.float32)
    for y in range(first, end):
        _read_row(pixels, y, spans[y, 0], spans[y, 1], colours)
        for x in range(spans[y, 0], spans[y, 1]):
            for k in range(WORDS):
                words[k, SET, y, x] = UNUSED if k else BACKGROUND
            words[0, DIMMEST, y, x] = words[0, BRIGHTEST, y, x] = _rounded(colours[3, x])
            words[0, FREQUENCY, y, x], words[0, IDLE, y, x] = 1, 0
            words[0, FIRST_SEEN, y, x] = words[0, LAST_SEEN, y, x] = time
            for channel in range(len(pixels)):
                words[0, COLOUR + channel, y, x] = _rounded(colours[channel, x])


@inline
def _matches(colours: Floats, x: int, words: Words, k: int, row: int, column: Any, rules: Rules) -> Any:
    """Equations 3 and 4, for the pixel `x` of `colours`."""
    channels, intensity = words.shape[1] - COLOUR, colours[3, x]
    blue = np.float32(words[k, COLOUR, row, column])
    green = np.float32(words[k, COLOUR + channels // 2, row, column])
    red = np.float32(words[k, COLOUR + channels - 1, row, column])
    v_squared = blue * blue + green * green + red * red
    p_dot_v = colours[0, x] * blue + colours[1, x] * green + colours[2, x] * red
    same_colour = (intensity * intensity - rules.distortion * rules.distortion) * v_squared <= p_dot_v * p_dot_v

    dimmest, brightest = np.float32(words[k, DIMMEST, row, column]), np.float32(words[k, BRIGHTEST, row, column])
    low, high = rules.alpha * brightest, min(rules.beta * brightest, dimmest / rules.alpha)
    return same_colour & (low - rules.distortion <= intensity) & (intensity <= high + rules.distortion)


@inline
def _worth(words: Words, k: int, y: int, x: int) -> Any:
    """Lowest for an unused place, then for cache codewords, and within a set for the longest idle."""
    return np.int32(words[k, SET, y, x] * (2 * MOST - words[k, IDLE, y, x]))


@inline
def _match_own(
    colours: Floats, words: Words, rules: Rules, y: int, left: int, right: int, chosen: Mask, foreground: Mask
) -> None:
    """Choose each pixel's first matching codeword, and clear the pixels that match one of the background."""
    for x in range(left, right):
        worth0, worth1, worth2 = _worth(words, 0, y, x), _worth(words, 1, y, x), _worth(words, 2, y, x)
        chosen[y, x] = UNMATCHED + (0 if worth0 <= min(worth1, worth2) else 1 if worth1 <= worth2 else 2)
        foreground[y, x] = 255
    for k in range(WORDS - 1, -1, -1):
        for x in range(left, right):
            matched, held_in = _matches(colours, x, words, k, y, x, rules), words[k, SET, y, x]
            chosen[y, x] = k if matched & (held_in != UNUSED) else chosen[y, x]
            foreground[y, x] = 0 if matched & (held_in == BACKGROUND) else foreground[y, x]


@inline
def _search_window(
    colours: Floats, words: Words, rules: Rules, known: Spans, y: int, left: int, right: int, foreground: Mask
) -> None:
    """Clear the pixels that match a neighbour's background codeword."""
    for k in range(WORDS):
        for row in range(max(y - rules.reach, 0), min(y + rules.reach + 1, len(known))):
            remaining = np.uint8(0)
            for x in range(np.uint32(left), np.uint32(right)):
                remaining = np.uint8(remaining | foreground[y, x])
            if not remaining:
                return
            for dx in range(-rules.reach, rules.reach + 1):
                low, high = max(left, known[row, 0] - dx), max(min(right, known[row, 1] - dx), 0)
                for x in range(np.uint32(low), np.uint32(high)):
                    column = np.uint64(x + dx)
                    matched = _matches(colours, x, words, k, row, column, rules)
                    foreground[y, x] = 0 if matched & (words[k, SET, row, column] == BACKGROUND) else foreground[y, x]


@kernel
def classify(
    first: int,
    end: int,
    view: Spans,
    pixels: Channels,
    words: Words,
    rules: Rules,
    known: Spans,
    chosen: Mask,
    foreground: Mask,
) -> None:
    """Foreground matches no background codeword of any pixel in its window."""
    colours = np.empty((4, pixels.shape[2]), np.float32)
    for y in range(first, end):
        left, right = view[y, 0], view[y, 1]
        _read_row(pixels, y, left, right, colours)
        _match_own(colours, words, rules, y, left, right, chosen, foreground)
        for block in range(left, right, _BLOCK):
            _search_window(colours, words, rules, known, y, block, min(block + _BLOCK, right), foreground)


@kernel
def update(
    first: int, end: int, view: Spans, pixels: Channels, words: Words, rules: Rules, chosen: Mask, time: int
) -> None:
    """Equation 5 for the chosen codeword; the others age. A new cache codeword is one whose f starts from 0."""
    colours, share = np.empty((4, pixels.shape[2]), np.float32), np.empty(pixels.shape[2], np.float32)
    for k in range(WORDS):  # Outermost, or LLVM cannot tell the planes apart, and takes its scalar loops.
        for y in range(first, end):
            left, right = view[y, 0], view[y, 1]
            _read_row(pixels, y, left, right, colours)
            for x in range(left, right):
                opened, hit = chosen[y, x] == UNMATCHED + k, chosen[y, x] % UNMATCHED == k
                f, idle, held_in = words[k, FREQUENCY, y, x], words[k, IDLE, y, x], words[k, SET, y, x]
                f = np.uint16(1 if opened else f + (hit & (f < MOST)))
                idle = np.uint16(0 if hit else idle + 1)
                held_in = np.uint16(CACHE if opened else BACKGROUND if hit & (f > rules.promote_after) else held_in)
                words[k, SET, y, x] = UNUSED if idle > rules.forget_after else held_in
                words[k, FREQUENCY, y, x], words[k, IDLE, y, x] = f, idle
                share[x] = np.float32(hit) / np.float32(max(f, np.uint16(1)))
            for x in range(left, right):
                opened, hit = chosen[y, x] == UNMATCHED + k, chosen[y, x] % UNMATCHED == k
                intensity = _rounded(colours[3, x])
                dimmest, brightest = words[k, DIMMEST, y, x], words[k, BRIGHTEST, y, x]
                words[k, DIMMEST, y, x] = intensity if opened | (hit & (intensity < dimmest)) else dimmest
                words[k, BRIGHTEST, y, x] = intensity if opened | (hit & (intensity > brightest)) else brightest
            for x in range(left, right):
                if chosen[y, x] == UNMATCHED + k:
                    words[k, FIRST_SEEN, y, x] = time
                if chosen[y, x] % UNMATCHED == k:
                    words[k, LAST_SEEN, y, x] = time
            for channel in range(len(pixels)):
                for x in range(left, right):
                    v = np.float32(words[k, COLOUR + channel, y, x])
                    words[k, COLOUR + channel, y, x] = _rounded(v + share[x] * (colours[channel, x] - v))


@kernel
def draw(first: int, end: int, view: Spans, words: Words, background: Channels) -> None:
    """The colour of the most frequent background codeword, or failing that, cache codeword."""
    for y in range(first, end):
        for channel in range(len(background)):
            for x in range(view[y, 0], view[y, 1]):
                best, colour = np.int32(-1), np.uint16(0)
                for k in range(WORDS):
                    standing = np.int32(words[k, SET, y, x] * (MOST + 1) + words[k, FREQUENCY, y, x])
                    v = words[k, COLOUR + channel, y, x]
                    best, colour = max(standing, best), v if standing > best else colour
                background[channel, y, x] = np.uint16(colour + LEVEL // 2) // LEVEL
