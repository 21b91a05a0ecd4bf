"""Random draws, in the forms that worlds are made of."""

from __future__ import annotations

import math
import random

Colour = tuple[float, float, float]  # blue, green and red, from 0 to 1


class Chance(random.Random):
    def happens(self, probability: float) -> bool:
        return self.random() < probability

    def scale(self, low: float, high: float) -> float:
        """Log-uniform: each doubling is as likely as the next."""
        return low * (high / low) ** self.random()

    def within(self, reach: float) -> float:
        return self.uniform(-reach, reach)

    def sign(self) -> int:
        return self.choice((-1, 1))

    def angle(self) -> float:
        return self.within(math.pi)

    def weighted(self, **weights: float) -> str:
        return self.choices(list(weights), list(weights.values()))[0]

    def colour(self, vivid: float = 0.35) -> Colour:
        """Nearly grey, but for a share that is `vivid`."""
        grey = self.uniform(0.06, 0.95)
        return self.near((grey, grey, grey), 0.45 if self.happens(vivid) else 0.05)

    def near(self, colour: Colour, reach: float) -> Colour:
        blue, green, red = (min(max(each + self.within(reach), 0.02), 1.0) for each in colour)
        return blue, green, red

    def shade_of(self, colour: Colour, contrast: float) -> Colour:
        gain = math.exp(self.within(contrast))
        return self.near((colour[0] * gain, colour[1] * gain, colour[2] * gain), 0.06 * contrast)
