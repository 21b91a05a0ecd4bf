"""Tells the log how many frames got no result, and what to do about it."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Mapping
from typing import Any

from .middleware import large_image_advice

_PERIOD_S = 10.0
_FOR_A_BAG = "For a bag, give the launch file bag:=, which waits for the detector."


class Losses:
    """Unlike a throttled line, each one counts all since the last, so the lines add up to the whole loss."""

    def __init__(self, logger: Any, middleware: str) -> None:
        self._logger = logger
        self._causes = {
            "early": "they were sent before the publisher had found this node",
            "on_the_way": f"they were sent, but did not arrive; {large_image_advice(middleware)}",
            "waiting": "they came faster than the detector works; "
            "lower the camera's rate or size, or give the node more processor time",
        }
        self._told: Counter[str] = Counter()
        self._told_at_s = -math.inf

    def update(self, now_s: float, totals: Mapping[str, int]) -> None:
        """`totals` are the frames that were lost so far, by cause."""
        new = Counter(totals) - self._told
        if new and now_s - self._told_at_s >= _PERIOD_S:
            self._told, self._told_at_s = self._told + new, now_s
            for cause, count in new.items():
                self._logger.warning(
                    f"lost {count} frame{'s' * (count != 1)} ({self._told.total()} in all): "
                    f"{self._causes[cause]}. {_FOR_A_BAG}"
                )

    def finish(self, totals: Mapping[str, int]) -> None:
        """Tell the rest at once, and start from zero."""
        self._told_at_s = -math.inf
        self.update(0.0, totals)
        self._told, self._told_at_s = Counter(), -math.inf
