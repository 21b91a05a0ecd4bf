"""Log lines that could repeat at frame rate."""

from __future__ import annotations

import math
import re
import time
from typing import Any

_PERIOD_S = 10.0
_NAMES_AND_NUMBERS = re.compile(r"""['"].*['"]|[0-9]+""")


class ThrottledLog:
    """Says each kind of thing once in a while. rclpy throttles by line of code, so one cause would hide another."""

    def __init__(self, logger: Any) -> None:
        self._logger = logger
        self._logged_at_s: dict[str, float] = {}

    def warning(self, text: str) -> None:
        if self._is_due(text):
            self._logger.warning(text)

    def error(self, text: str) -> None:
        if self._is_due(text):
            self._logger.error(text)

    def _is_due(self, text: str) -> bool:
        kind, now = _NAMES_AND_NUMBERS.sub("", text), time.monotonic()
        if now - self._logged_at_s.get(kind, -math.inf) < _PERIOD_S:
            return False
        self._logged_at_s[kind] = now
        return True
