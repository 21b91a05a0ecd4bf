"""Tells a frozen picture from a still scene, behind a video encoder too.

An encoder retouches a frozen picture, and drops a live one's noise, so changes alone prove little. Its key frames
tell: a live one brings fresh noise all over, and a frozen one comes out much as before.
"""

from __future__ import annotations

import math

import cv2

from ..arrays import Image

SAMPLED_ROWS = 32  # of the input, whose noise shrinking would hide
WIDESPREAD = 0.15  # of those pixels: noise changes more, and retouching fewer
STRONG = 12  # grey levels, in any pixel of the working size
ONGOING_S = 0.25  # Changes that follow each other this closely are no key frames.
FRESH_NOISE = 1.3, 8.0  # the mean change that a live key frame brings, in grey levels; more is another picture
LONGEST_WAIT_S = 5.0  # for a key frame


class FreezeWatch:
    def __init__(self, frozen_after_s: float) -> None:
        self._frozen_after_s = frozen_after_s or math.inf
        self._rows: Image | None = None
        self._still_s, self._since_change_s, self._since_key_s = 0.0, math.inf, 0.0
        self._since_widespread_s, self._may_be_retouched = math.inf, False
        self.key_interval_s = 0.0  # once live key frames have come in a still scene

    @property
    def is_frozen(self) -> bool:
        return self._still_s >= max(self._frozen_after_s, 1.25 * self.key_interval_s)

    def update(self, image: Image, largest_change: float, step_s: float) -> None:
        """`largest_change` is at the working size."""
        rows = image[:: max(len(image) // SAMPLED_ROWS, 1)]
        rows = cv2.cvtColor(rows, cv2.COLOR_BGR2GRAY) if rows.shape[2] == 3 else rows[..., 0].copy()
        last, self._rows = self._rows, rows
        if last is None:
            return
        changes, was_frozen = cv2.absdiff(rows, last), self.is_frozen
        is_widespread = cv2.countNonZero(changes) > WIDESPREAD * changes.size
        # A few strong changes after a key frame only mend it.
        is_ongoing = self._since_change_s < ONGOING_S and (is_widespread or self._since_widespread_s >= ONGOING_S)
        self._since_change_s, self._since_key_s = self._since_change_s + step_s, self._since_key_s + step_s
        self._since_widespread_s = 0.0 if is_widespread else self._since_widespread_s + step_s
        if not (is_widespread or largest_change >= STRONG):
            is_alive = largest_change > 0 and not (self._may_be_retouched or was_frozen)
        else:
            mean, self._since_change_s = cv2.mean(changes)[0], 0.0
            if is_ongoing or mean > FRESH_NOISE[1]:
                is_alive = True
                if is_widespread:  # A stream that shows noise or motion all over has no reason to fall still.
                    self.key_interval_s, self._since_key_s = 0.0, math.inf
            elif mean > FRESH_NOISE[0]:  # The first key frame of a frozen picture does that too, so it takes two.
                if self._since_key_s <= LONGEST_WAIT_S:
                    self.key_interval_s = max(self._since_key_s, self.key_interval_s)
                is_alive, self._since_key_s = self._since_key_s < math.inf or not was_frozen, 0.0
            else:
                is_alive, self._since_key_s = False, math.inf if is_widespread else self._since_key_s
            self._may_be_retouched = not is_alive
        self._still_s = 0.0 if is_alive else self._still_s + step_s
